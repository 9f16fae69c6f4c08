"""The findings on an IMU by itself. To add one, add a rule here, and judge its measurement in findings.py."""

from __future__ import annotations

from quat_gpu_node.finding import Level, Rule, error, note, rule, warning

SECTIONS: dict[str, list[Rule]] = {}
TILT_ALL_WAYS = "tilt it by 45° in all directions, for 20 s"


def _dead(part: str, name: str, covariance: str) -> Rule:
    outage = f"the {name} was {{how}} for {{seconds}} s{{when}}"
    return rule(
        f"{part}_dead",
        f"For 3 s the {name} is NaN, or is zero or stuck while the other parts show motion. Or one axis is "
        "stuck through {imu.stuck_axis_s} s of motion. A shorter NaN is a warning. Only a note if another "
        "topic has this sensor and lacks the other",
        error(outage, "check the sensor and its driver"),
        absent=error(
            outage,
            f"check the sensor. Split topics need accel_topic, and a missing sensor a {covariance} of -1",
        ),
        fused=error(
            f"the {name} has read only zeros while the sensor tilted, so fuse gives no orientation",
            "if this topic has only the accelerometer, set it as accel_topic of the gyro's topic",
        ),
        briefly=warning(
            f"the {name} had readings that were {{how}}{{when}}",
            "drop such samples in the driver, as one can ruin a filter's state",
        ),
        unfit_from=Level.WARN,
        plot=part,
    )


_NOISE = "the {sensor} has {noise:.3g}{unit} of noise"
_BIAS = "the gyro reads {vector}°/s on x, y and z {where}"
_FORCE = "the accelerometer reads {gravity_m_s2:.3g} m/s² where gravity is 9.81{when}"
SECTIONS["Each sensor of an IMU"] = [
    _dead("gyro", "gyro", "angular_velocity_covariance"),
    _dead("accel", "accelerometer", "linear_acceleration_covariance"),
    rule(
        "held_readings",
        "Most messages repeat the gyro and the accelerometer exactly. A note if for under {imu.held_s} s",
        warning(
            "the gyro and the accelerometer are read at {refresh_hz:.3g} Hz, but sent at {rate_hz:.3g} Hz",
            "raise the sensor's output rate",
        ),
        plot="gyro",
    ),
    rule(
        "saturated",
        "A sensor's readings pile up at the largest value of an axis, or PX4 marks them as clipped",
        warning(
            "the {sensor} saturated at {limit:.1f}{unit} in {seconds:#second}{when}", "choose a wider range"
        ),
        logged=warning(
            "the autopilot says that the {sensor} clipped in {samples:#sample}",
            "unless it crashed, damp its mount against vibration",
        ),
        plot="gyro",
    ),
    rule(
        "noise",
        "Over {imu.gyro_noise[0]:deg}°/s or {imu.accel_noise[0]:g} m/s² at rest, or "
        "{imu.gyro_noise[1]:deg}°/s or {imu.accel_noise[1]:g} m/s² in most of the motion. A note if in less "
        "of it, or if it is {imu.understated_noise:g} times what the covariance states",
        warning(_NOISE + " at rest", "check its unit, its low-pass filter and its power supply"),
        moving=warning(_NOISE + " or vibration{when}", "check its mount and its low-pass filter"),
        understated=note(
            _NOISE + " at rest, but its covariance states {stated:.2g}{unit}",
            "so that no filter trusts it too much, {remedy}",
        ),
        plot="gyro",
    ),
    rule(
        "gyro_bias",
        "An axis is off by {imu.gyro_bias[0]:deg}°/s; an error from {imu.gyro_bias[1]:deg}°/s",
        error(_BIAS, "{remedy}"),
        or_turn=warning(
            "the gyro steadily reads {deg_s:.1f}°/s about the vertical, which is a bias or a turn",
            "record it while it certainly stands still: only a bias stays",
        ),
        plot="gyro",
    ),
    rule(
        "accel_scale",
        "The force differs from gravity by {imu.gravity_share[0]:.0%}, and no motion explains that; an error "
        "from {imu.gravity_share[1]:.0%}. Or several attitudes show an offset of {imu.accel_bias[0]:g} m/s². "
        "With `fuse`, readings in g are a note",
        error(_FORCE, "check the sensor and its driver"),
        explained=error(_FORCE + ": {cause}", "{remedy}"),
        either=error(
            _FORCE + ": its scale is wrong, or it has an offset",
            "record it at rest upside down too: if it then reads the same, {remedy}",
        ),
        fused=note(
            "the accelerometer is in g. The estimate is right, but corrected keeps that unit", "{remedy}"
        ),
        offset=error("the accelerometer has an offset of {m_s2:.1f} m/s² (x, y, z: {vector})", "{remedy}"),
        unfit_from=Level.OK,
        plot="accel",
    ),
    rule(
        "covariance",
        'A variance is NaN, infinite or negative. All zeros mean "unknown", and are a note',
        error("a variance is NaN, infinite or negative in {fields} of {samples:#sample}", "set {settings}"),
        zeros=note(
            'only zeros in {fields}, which means "unknown"', "if a filter uses this topic, set {settings}"
        ),
    ),
    rule(
        "frame_id",
        "It is empty, or keeps changing. Only a note for a few samples",
        warning("frame_id is empty, so TF cannot place the sensor", "set it in the driver"),
        changes=warning(
            "frame_id changed {count:#time}, so TF cannot place the sensor",
            "give the topic one sensor, with one frame name",
        ),
        unfit_from=Level.WARN,
    ),
]

_EITHER = "{seen}: {cause}, or else {other}"
SECTIONS["The parts of an IMU against each other"] = [
    rule(
        "disagreement",
        "For about 12 s, the orientation is `gravity_tolerance_deg` from gravity, or the gyro misses "
        "{imu.gyro_miss[0]:.0%} of its turn. An error from {imu.gross_tilt} times that angle, or from "
        "{imu.gyro_miss[1]:.0%}. In a raw IMU, the gyro does not follow gravity",
        error("{seen}", "check the sensor, its calibration and its driver"),
        unfit_from=Level.WARN,
        plot="gravity",
    ),
    rule(
        "convention",
        "The same, and [a cause](imu-audit.md#causes) has passed the test",
        error("{seen}: {cause}", "{remedy}"),
        undecided=error(_EITHER, f"to decide, {TILT_ALL_WAYS}"),
        or_quaternion=error(
            _EITHER, "point each axis up: unless the accelerometer reads +9.8 on it, {remedy}"
        ),
        or_heading=error(_EITHER, "{remedy}, and then check the angles against a known attitude"),
        twins=error(
            _EITHER,
            "turn the sensor to the left, seen from above: if yaw falls, {remedy}",
        ),
        unfit_from=Level.WARN,
        plot="rates",
    ),
    rule(
        "frozen",
        "The quaternion stayed the same for 2 s or more, while the gyro turned {imu.frozen:deg}°",
        error(
            "the orientation was frozen for {seconds} s while the gyro turned {turn_deg:.0f}°{when}",
            "restart its filter",
        ),
        plot="rates",
    ),
    rule(
        "delay",
        "The orientation and the gyro are {imu.delay_s[0]} s apart; an error from {imu.delay_s[1]} s",
        error("{late} lags {early} by {seconds:.2f} s", "check the filter and the buffers in the driver"),
        plot="rates",
    ),
    rule(
        "drift",
        "The heading changed by more than `drift_deg_per_min` during {imu.drift_s} s or more of rest",
        warning("the heading drifts {deg_per_min:.1f}°/min at rest", "do not rely on it over a longer time"),
        or_bias=warning(
            "the heading drifts {deg_per_min:.0f}°/min from the gyro, unless the gyro has a bias",
            "record it at rest too: only one of the two then moves",
        ),
        plot="angles",
    ),
    rule(
        "not_upright",
        "Gravity stays along another axis of the sensor than its Z, and no mount is set",
        note(
            "the sensor lies {how}, so its roll and pitch are not the robot's",
            "if it is mounted so, `quat-gpu calibrate` finds the mount from a drive",
        ),
        plot="accel",
    ),
    rule(
        "unchecked",
        "What was not checked, and the motion that it needs",
        note("unchecked: {parts}", "{motion}"),
    ),
]

_ON_THE_CLOCK = "check its publisher, and that its stamps are on the gyro's clock"
_LATE = "{topic} is up to {late_s:duration} behind the gyro, which is too late to be used"
_TURNS_OTHERWISE = "the magnetic field does not turn as the gyro does"
_STRENGTH = "the magnetometer reads {tesla:.3g} T, and the Earth's field is about 0.00005 T"
SECTIONS["An IMU's other topics"] = [
    rule(
        "accel_silent",
        "`accel_topic` had no sample near the gyro's stamps for `stale_seconds`, or is late",
        error("{topic} gave no acceleration for {seconds:duration}", _ON_THE_CLOCK),
        late=error(_LATE, _ON_THE_CLOCK),
        blinds_tilt=True,
    ),
    rule(
        "mag_silent",
        "The same for `mag_topic`",
        warning("{topic} gave no magnetic field for {seconds:duration}", _ON_THE_CLOCK),
        late=warning(_LATE, _ON_THE_CLOCK),
        unfit_from=None,
    ),
    rule(
        "mag_field",
        "The field does not turn as the gyro does, which is an error with `fuse`. Or it is not in tesla, or "
        "iron turns it by {imu.iron_error:deg}°. Or for 4 s it is {imu.field_share[1]:.0%} from the usual: a "
        "note from {imu.field_share[0]:.0%} of its strength, or {imu.field_dip:deg}° of dip at rest",
        warning(
            "the magnetic field varied for {seconds} s, by up to {share:.0%}{when}",
            "look for steel, magnets and motor cables near the sensor",
        ),
        turns=warning(_TURNS_OTHERWISE, f"check that it is read. To find its axes, {TILT_ALL_WAYS}"),
        axes=warning(_TURNS_OTHERWISE + ": {cause}", "{remedy}. In the south, the axes are {other}"),
        iron=warning("iron on the robot turns the magnetic field by up to {error_deg:.0f}°", "{remedy}"),
        strength=warning(_STRENGTH, "check the unit in its driver"),
        unit=warning(_STRENGTH + ": {cause}", "{remedy}"),
        plot="mag",
        unfit_from=None,
    ),
]
