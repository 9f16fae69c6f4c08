"""The findings that need a whole drive, with odometry or GPS."""

from quat_gpu_node.finding import Level, error, note, rule, warning

_MOUNT = "driving, by {other}, shows a mount of ({roll_deg:.0f}, {pitch_deg:.0f}, {yaw_deg:.0f})°"
_COURSE = "the yaw is {offset_deg:.0f}° from the GPS course in {other}"

DRIVE_RULES = [
    rule(
        "odometry_broken",
        "Odometry contradicts itself, so no IMU is compared with it",
        warning("the twist in {other} has a peak of {rate:.0f} rad/s", "check its publisher"),
        still=warning(
            "the pose in {other} moves, but its twist does not", "fill in the twist, which filters use"
        ),
        unfit_from=None,
    ),
    rule(
        "odometry_differs",
        "An IMU agrees with itself, but turns or accelerates the other way from odometry, or hardly turns. "
        "A warning if their turns differ by a factor of 1.3",
        error(
            "it turns the other way from {other}",
            "turn the robot to the left, seen from above: the stream whose yaw falls is wrong",
        ),
        scale=warning(
            "{other} turns {factor:.2g} times as far as this IMU",
            "turn the robot through one full circle: the stream that does not give 360° is wrong",
        ),
        still=error(
            "beyond a steady rate, it turns through {own_deg:.0f}°, and {other} through {other_deg:.0f}°",
            "turn the robot through one full circle: the stream that does not give 360° is wrong",
        ),
        speed=error(
            "with the mount in {source}, it accelerates the other way from {other}",
            "drive forwards: both the odometry's speed and the IMU's forward acceleration must rise",
        ),
        force=error(
            "it turns the other way from {other}, but fits that and its mount with the accelerometer negated",
            "{remedy}",
        ),
        plot="angles",
    ),
    rule(
        "mount",
        "Driving shows a mount that is 5° from the one in TF or in `mount_rpy_deg`. An error from 15° of "
        "tilt or 45° of yaw, and a note if no mount is stated",
        warning(_MOUNT + ", which is {off_deg:.0f}° from the one in {source}", "{remedy}"),
        tilt=error(
            "with the mount in {source}, the robot is tilted by {off_deg:.0f}° in all or a part of the drive",
            "unless it was on such a slope, check how the IMU is fastened",
        ),
        unset=note(_MOUNT, "{remedy}"),
        unfit_from=Level.WARN,
        plot="accel",
    ),
    rule(
        "heading_offset",
        "The yaw is 5° from the course of a `NavSatFix`, or drifts from it by 10°. An error from 45°, "
        "and a note if the heading is relative",
        warning(_COURSE, "{remedy}"),
        drifts=warning(
            _COURSE + ", and that drifted by {drift_deg:.0f}°", "do not use its yaw as an absolute heading"
        ),
        relative=note(
            _COURSE + ", and is relative: {cause}", "take the heading for navsat_transform from elsewhere"
        ),
        unfit_from=Level.WARN,
        plot="course",
    ),
    rule(
        "heading_bent",
        "Against the gyro or the GPS course, the yaw has an error of 5° that depends on the direction",
        warning(
            "against {other}, the yaw is off by up to {size_deg:.0f}°, depending on the direction",
            "fuse the gyro's rate, and not the yaw",
        ),
        unfit_from=None,
        plot="rates",
    ),
]
