"""What an output says about itself: its units, conventions, inputs and settings."""

from __future__ import annotations

import json
from collections.abc import Sequence

from quat_gpu_node.angles import ALL_NAMES
from quat_gpu_node.batch import Flag
from quat_gpu_node.column_names import POSE_COLUMNS, VECTOR_UNITS
from quat_gpu_node.compute import open_device
from quat_gpu_node.offline.request import Request
from quat_gpu_node.offline.run import OfflineRun
from quat_gpu_node.readers.source import FORMAT_VERSION
from quat_gpu_node.settings import DECLARATIONS


def provenance(run: OfflineRun, columns: Sequence[str] = ()) -> dict[str, str]:
    """File metadata: JSON under the key `quat_gpu_node`, with the units of these columns."""
    settings, request = run.settings, run.request
    formulas = {topic: settings.for_topic(topic).angle_convention.formula for topic in run.sources}
    distinct = set(formulas.values()) or {settings.angle_convention.formula}
    about = {
        "format_version": FORMAT_VERSION,
        "units": {name: unit for name in columns if (unit := _unit(name))},
        "conventions": {
            "quaternion": "x, y, z, w; Hamilton product; unit length",
            "angles": distinct.pop() if len(distinct) == 1 else formulas,
            "matrix": "r<row><column>, acting on column vectors",
            "axes": "ned_frd" if settings.angle_convention.is_ned else "enu_flu (REP 103)",
            "flags": {flag.name: flag.value for flag in Flag},
        },
        # Names only: folders would give away more of the user's machine than a shared file should.
        "inputs": [path.absolute().name for path in request.paths],
        **_reference(request),
        "device": open_device(settings.device).name,
        "start": request.start,
        "end": request.end,
        "settings": {
            **{name: getattr(settings, name) for name, declared in DECLARATIONS.items() if declared.offline},
            "per_topic": settings.per_topic,
        },
    }
    return {"quat_gpu_node": json.dumps(about, default=float)}


def _reference(request: Request) -> dict[str, object]:
    """Within one recording, the reference's settings are under `per_topic`."""
    names = [path.absolute().name for path in request.relative_paths]
    return {"reference": {"inputs": names, "settings": request.relative_settings}} if names else {}


def _unit(column: str) -> str:
    if column in (*ALL_NAMES, "angle", "tilt"):
        return "rad"
    if column in POSE_COLUMNS["position"]:
        return "m"
    if column in POSE_COLUMNS["linear_velocity"]:
        return "m/s"
    if (vector := column.rpartition("_")[0]) in VECTOR_UNITS:
        return VECTOR_UNITS[vector]
    return column.rpartition("_")[2] if column.endswith(("_ns", "_deg")) else ""
