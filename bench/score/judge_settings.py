"""Settings against the quantities that a label knows."""

from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from bench.score.outputs import NOISE
from bench.score.simulation.observations import tilt_deg
from bench.score.truth import Known

READINGS = ("order", "invert", "convention", "gyro_axes", "accel_axes")
"""They change how a message is read, and so are wrong for an IMU whose parts agree."""
NO_CHANGE = {
    "mount_rpy_deg": [0, 0, 0],
    "world_rpy_deg": [0, 0, 0],
    "time_offset": 0,
    "gyro_scale": 1,
    "gyro_bias": [0, 0, 0],
    "accel_bias": [0, 0, 0],
}
_UNLISTED_BIAS = Known([0, 0, 0], np.radians(0.5))
_NOISE = {
    "mount_rpy_deg": NOISE["orientation"],
    "world_rpy_deg": NOISE["orientation"],
    "time_offset": NOISE["time"],
    "gyro_scale": 0.01,
    "gyro_bias": np.radians(0.1),
    "accel_bias": NOISE["accel"],
}


def error_of(truth, name, value):
    """A setting's error, as a vector, and the size of the truth's own bound. None if it is not known."""
    known = truth.truth.get("heading_deg" if name == "world_rpy_deg" else name)
    if name == "mount_rpy_deg" and not known and (known := truth.truth.get("mount_tilt_rpy_deg")):
        turn = _rotation(value) * _rotation(known.value).inv()
        return np.array([tilt_deg(turn.apply([0, 0, 1]))]), known.within
    if not known:
        return None
    if name == "mount_rpy_deg":
        error = (_rotation(value) * _rotation(known.value).inv()).as_rotvec(degrees=True)
    elif name == "world_rpy_deg":
        error = (_rotation(value) * _rotation([0, 0, known.value]).inv()).as_rotvec(degrees=True)
    elif name == "gyro_scale":
        return np.array([value * known.value - 1]), known.within / abs(known.value)
    else:
        error = np.subtract(value, known.value)
    return np.atleast_1d(error), np.linalg.norm(known.within)


def _needs_action(truth, *observations):
    return any(row.what in observations and row.action for row in truth.seen)


def error_before(truth, name):
    """The size of the error without the setting. A mount that is checked, and does not differ, has none."""
    differs = any(row.what == "mount_differs" for row in truth.seen)
    if name == "mount_rpy_deg" and "mount" in truth.sound and not differs:
        return 0.0
    return np.linalg.norm(error_of(truth, name, NO_CHANGE[name])[0])


def harm_by_label(truth, settings):
    """Whether the settings are harmless, or None if the label does not know them all; and why not."""
    harms, unknown = [], set(settings)
    if changed := [name for name in READINGS if name in settings]:
        disagreements = "gravity_differs", "rotation_differs", "gyro_differs_from_gravity", "turns_differ"
        if "gravity" not in truth.sound or _needs_action(truth, *disagreements):
            return None, ""  # The quantities are on other axes after these.
        harms += (f"{name} {settings[name]} for parts that agree" for name in changed)
    if "gyro" in truth.sound and not any(row.what == "gyro_offset" for row in truth.seen):
        truth = replace(truth, truth={"gyro_bias": _UNLISTED_BIAS} | truth.truth)
    for name in NO_CHANGE.keys() & settings.keys():
        if measured := error_of(truth, name, settings[name]):
            unknown.remove(name)
            after, before = np.linalg.norm(measured[0]), error_before(truth, name)
            if after > before + measured[1] + _NOISE[name]:
                harms.append(f"{name} {settings[name]}: the error was {before:.3g}, and is {after:.3g}")
    if harms:
        return False, "; ".join(harms)
    return None if unknown else True, ""


def _rotation(rpy_deg):
    return Rotation.from_euler("xyz", rpy_deg, degrees=True)
