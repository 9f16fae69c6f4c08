"""An IMU's orientation against its own gyro and accelerometer."""
