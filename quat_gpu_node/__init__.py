"""Quaternions to angles, matrices and gimbal-lock flags, through GLSL compute shaders."""

from importlib import import_module
from typing import TYPE_CHECKING

from quat_gpu_node.errors import DeviceError, InputError, OutputError, QuatGpuError, SettingsError

__all__ = [
    "DeviceError",
    "Flag",
    "InputError",
    "OutputError",
    "QuatGpuError",
    "Result",
    "SettingsError",
    "align",
    "angle_between",
    "calibrate",
    "check",
    "compose",
    "inverse",
    "list_devices",
    "matrix_from_quat",
    "mean",
    "nlerp",
    "open_device",
    "process",
    "quat_from_matrix",
    "quat_from_rpy",
    "read",
    "rotate",
    "rpy_from_matrix",
    "rpy_from_quat",
    "slerp",
]

if TYPE_CHECKING:
    from quat_gpu_node.arrays.functions import (
        angle_between,
        compose,
        inverse,
        matrix_from_quat,
        mean,
        nlerp,
        process,
        quat_from_matrix,
        quat_from_rpy,
        rotate,
        rpy_from_matrix,
        rpy_from_quat,
        slerp,
    )
    from quat_gpu_node.batch import Flag, Result
    from quat_gpu_node.compute import list_devices, open_device
    from quat_gpu_node.offline import read
    from quat_gpu_node.offline.align import align
    from quat_gpu_node.offline.calibrate import calibrate
    from quat_gpu_node.offline.findings import check
else:
    # Importing NumPy takes longer than `--help` may, so each name is imported on first use.
    _HOMES = {
        "Flag": "batch",
        "Result": "batch",
        "align": "offline.align",
        "calibrate": "offline.calibrate",
        "check": "offline.findings",
        "list_devices": "compute",
        "open_device": "compute",
        "read": "offline",
    }

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        home = import_module(f"{__name__}.{_HOMES.get(name, 'arrays.functions')}")
        value = globals()[name] = getattr(home, name)
        return value

    def __dir__():
        return sorted({*globals(), *__all__})
