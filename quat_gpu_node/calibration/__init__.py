"""From what a recording shows of an IMU to its settings, and the files that hold them."""
