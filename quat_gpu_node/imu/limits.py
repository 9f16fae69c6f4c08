"""The limits by which an IMU is judged."""

from __future__ import annotations

from dataclasses import dataclass
from math import radians


@dataclass(frozen=True)
class Limits:
    """In SI units. A pair holds the limits of a warning and of an error."""

    resting: float = radians(1)
    moving: float = radians(3)
    least_turn_s: int = 5
    least_turn: float = radians(30)
    """The time and the total turn that are needed before two sources of rotation can be compared."""
    tilted: float = radians(15)
    """Gravity tells of the gyro only if its direction varies by so much."""
    largest_bias: float = radians(12)
    """A steady reading of the gyro below this may be its bias."""

    stuck_axis_s: int = 10
    held_s: float = 0.09
    gyro_bias: tuple[float, float] = (radians(1.5), radians(4))
    gravity_share: tuple[float, float] = (0.1, 0.2)
    largest_offset: float = 6.5
    accel_bias: tuple[float, float] = (1.0, 2.5)
    gyro_noise: tuple[float, float] = (radians(3), radians(8))
    accel_noise: tuple[float, float] = (2.0, 5.0)
    """The limits at rest and in motion, here and for the gyro's noise."""
    understated_noise: float = 3.0

    gyro_miss: tuple[float, float] = (0.2, 0.5)
    """As shares of the turn."""
    gross_tilt: float = 1.5
    """In `gravity_tolerance_deg`."""
    spinning: float = radians(360)
    """A rate above this is doubted if the accelerometer feels no centripetal force."""
    raw_miss: float = radians(20)
    """Between gravity and where the gyro puts it, 2 s later."""
    frozen: float = radians(10)
    delay_s: tuple[float, float] = (0.15, 0.4)
    gross_heading: float = radians(45)
    drift_s: int = 12

    field_tesla: tuple[float, float] = (5e-6, 5e-4)
    """The Earth's field is well within this range."""
    field_share: tuple[float, float] = (0.1, 0.3)
    """Of a note and of a warning."""
    field_dip: float = radians(10)
    iron_error: float = radians(6)


LIMITS = Limits()
