"""One model of an IMU: its table of spans, what that shows, and the findings that follow."""
