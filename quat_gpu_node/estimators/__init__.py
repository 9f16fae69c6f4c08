"""Pure functions of arrays that measure a sensor, for both `check` and `calibrate`."""
