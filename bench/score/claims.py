"""What each finding claims, in the words of `truth.py`. Only this file knows the product's codes."""

from typing import NamedTuple


class Claim(NamedTuple):
    observations: str
    """It is true if any of these is seen."""
    causes: str = ""
    """The code itself says that one of these is the cause."""
    is_between_streams: bool = False
    """A label may have it under the other stream."""


_DISAGREES = "gravity_differs rotation_differs gyro_differs_from_gravity"
_OF_THE_ORIENTATION = "quaternion_order quaternion_inverse quaternion_other body_frame world_frame"
CLAIMS = {
    "gimbal_lock": Claim("lock"),
    "near_lock": Claim("lock"),
    "no_orientation": Claim("no_orientation invalid"),
    "invalid": Claim("invalid no_orientation"),
    "not_unit": Claim("not_unit"),
    "not_a_quaternion": Claim("not_unit invalid"),
    "jumps": Claim("jumps"),
    "held": Claim("orientation_held"),
    "second_publisher": Claim("jumps jitters backward_stamps repeated_stamps", "two_publishers"),
    "orientation_noise": Claim("jitters"),
    "gaps": Claim("gaps"),
    "clock_steps": Claim("gaps", "clock"),
    "no_data": Claim("stops gaps"),
    "zero_stamps": Claim("zero_stamps"),
    "repeated_stamps": Claim("repeated_stamps"),
    "backward_stamps": Claim("backward_stamps"),
    "restarts": Claim("backward_stamps"),
    "latency": Claim("stamps_off"),
    "saturated": Claim("gyro_clipped accel_clipped"),
    "noise": Claim("gyro_noisy accel_noisy"),
    "mag_field": Claim("field_varies field_differs field_magnitude"),
    "imu_dead": Claim("gyro_dead accel_dead"),
    "held_readings": Claim("readings_held"),
    "gyro_dead": Claim("gyro_dead"),
    "gyro_saturated": Claim("gyro_clipped"),
    "gyro_noise": Claim("gyro_noisy"),
    "gyro_bias": Claim("gyro_offset"),
    "gyro_scale": Claim("rotation_differs gyro_differs_from_gravity"),
    "accel_dead": Claim("accel_dead"),
    "accel_saturated": Claim("accel_clipped"),
    "accel_noise": Claim("accel_noisy"),
    "vibration": Claim("accel_noisy"),
    "accel_scale": Claim("accel_magnitude"),
    "accel_bias": Claim("gravity_differs accel_magnitude", f"accel_bias {_OF_THE_ORIENTATION}"),
    "gravity_removed": Claim("accel_magnitude", "gravity_removed"),
    "covariance": Claim("bad_covariance"),
    "frame_id": Claim("bad_frame_id"),
    "convention": Claim(_DISAGREES),
    "disagreement": Claim(_DISAGREES),
    "axes_mismatch": Claim("gyro_differs_from_gravity"),
    "degrees_as_radians": Claim("rotation_differs", "quaternion_degrees"),
    "frozen": Claim("frozen"),
    "delay": Claim("rotation_delayed"),
    "drift": Claim("heading_drifts"),
    "intermittent": Claim(f"{_DISAGREES} gyro_differs_from_gravity gyro_offset accel_magnitude"),
    "not_upright": Claim("mount_differs"),
    "accel_silent": Claim("stops gaps stamps_off", is_between_streams=True),
    "mag_silent": Claim("field_dead stops gaps stamps_off", is_between_streams=True),
    "mag_axes": Claim("field_differs", "mag_axes"),
    "mag_uncalibrated": Claim("field_varies field_differs", "mag_iron"),
    "mag_disturbed": Claim("field_varies"),
    "turns_against": Claim("turns_differ", is_between_streams=True),
    "turn_scale": Claim("turns_differ", is_between_streams=True),
    "mount": Claim("mount_differs"),
    "other_clock": Claim("stamps_off", is_between_streams=True),
    "odometry_broken": Claim("odometry_wrong", is_between_streams=True),
    "odometry_differs": Claim("turns_differ odometry_wrong mount_differs", is_between_streams=True),
    "own_parent": Claim("tf_broken"),
    "heading_offset": Claim("heading_off heading_bent"),
    "heading_bent": Claim("heading_bent"),
    "heading_moves": Claim("heading_drifts rotation_differs"),
    "mount_yaw": Claim("mount_differs"),
    "no_transform": Claim("tf_broken", is_between_streams=True),
    "malformed": Claim("damaged"),
}

_BUILT_WRONGLY = "xyz_angles roll_yaw_swapped roll_pitch_swapped yaw_clockwise pitch_negated roll_negated"
MISTAKES = {
    **dict.fromkeys(("wxyz", "xyzw", "yzwx", "shuffled"), "quaternion_order"),
    **dict.fromkeys(("inverse", "not_inverse"), "quaternion_inverse"),
    **dict.fromkeys(_BUILT_WRONGLY.split(), "quaternion_other"),
    **dict.fromkeys(("ned_frd", "enu_flu", "ned_orientation", "y_up", "y_down", "y_up_world"), "world_frame"),
    **dict.fromkeys(("frd_vectors", "sensor_axes", "quaternion_axes"), "body_frame"),
    **dict.fromkeys(("accelerometer_axes", "negated_accelerometer"), "accel_axes"),
    **dict.fromkeys(("mount", "on_end", "on_side"), "mount"),
    **{
        name: name
        for name in ("gyro_axes", "gyro_scale", "gyro_bias", "accel_scale", "accel_bias", "mag_axes")
    },
    "gyro_in_degrees": "gyro_scale",
    "heading": "world_frame quaternion_other estimator mag_iron mag_disturbance mag_other",
    "iron": "mag_iron",
    "turntable": "motion",
    "mag_unit": "mag_other",
    "orientation": f"{_OF_THE_ORIENTATION} quaternion_degrees estimator",
    "misaligned": "gyro_other accel_other",
}
"""The causes that make each of an advice's `mistakes` true."""
NO_MISTAKES = {"euler", "covariance"}
"""Advice that blames nothing."""

STEPS = {
    "calibrate the magnetometer": "mag_iron mag_disturbance mag_axes mag_other",
    "calibrate the gyro's bias": "gyro_bias",
    "calibrate the odometry": "odometry",
    "correct the urdf": "mount",
    "check the recorder": "recorder",
}
"""A next step with these words names a cause too."""


def is_short(finding):
    """Whether it is about a gap that is too short for a label to list."""
    return finding["numbers"].get("largest", 1) < 0.2


def causes_named(finding):
    """The alternatives that it offers, each with its settings. An alternative is a list of parts that must
    all be true, and a part is the set of causes that make it so, or None for an unknown mistake."""
    advice = finding["advice"]
    if any(NO_MISTAKES.issuperset(each["mistakes"]) for each in advice):
        return []
    if advice:
        return [
            ([_causes(MISTAKES.get(name)) for name in each["mistakes"]], each["settings"]) for each in advice
        ]
    implied = [causes for words, causes in STEPS.items() if words in finding["step"].lower()]
    if finding["code"] in CLAIMS and CLAIMS[finding["code"]].causes:
        implied.append(CLAIMS[finding["code"]].causes)
    return [([*map(_causes, implied)], {})] if implied else []


def _causes(words):
    return set(words.split()) if words else None
