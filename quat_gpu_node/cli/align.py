"""`quat-gpu align`."""

from __future__ import annotations

import argparse
import json
import math
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from quat_gpu_node.cli import inputs, status
from quat_gpu_node.cli.parser import Parser
from quat_gpu_node.cli.terminal import aligned, progress_bar, say, show
from quat_gpu_node.errors import SettingsError
from quat_gpu_node.monitor.extra import require_extra
from quat_gpu_node.text import printable

if TYPE_CHECKING:
    from quat_gpu_node.offline.align import Alignment

SUMMARY = "Measure the mounting rotation, world rotation and clock offset between two streams."


def add_arguments(parser: Parser) -> None:
    add = parser.add_argument_group("result").add_argument
    add("--json", action="store_true", help="Print the result as JSON.")
    add(
        "--max-rms-deg",
        type=float,
        metavar="DEGREES",
        help="Exit with status 1 if the RMS error after alignment is larger than this.",
    )
    add("-o", "--output", metavar="OUT.html", help="Also write a report of the aligned streams.")
    add("--force", action="store_true", help="Replace OUT.html if it exists.")
    inputs.add_arguments(parser)


def run(options: argparse.Namespace) -> int:
    limit = math.inf if options.max_rms_deg is None else options.max_rms_deg
    if not limit >= 0:
        raise SettingsError(f"--max-rms-deg must be 0 or more, not {limit:g}")
    if options.output:
        require_extra("uplot")
    from quat_gpu_node.offline.align import find_alignment

    request = inputs.request_of(options)
    with inputs.stating_remarks() as remarks, progress_bar() as on_progress:
        found = find_alignment(request, remarks, on_progress)
    show(json.dumps(asdict(found), indent=2) if options.json else "\n".join(map(printable, _lines(found))))
    if options.output:
        from quat_gpu_node.offline.align_report import write_aligned_report

        write_aligned_report(request, found, Path(options.output), force=options.force)
        say(f"wrote {options.output}")
    if found.rms_deg > limit:
        say(f"the RMS of {found.rms_deg:.4f}° is larger than --max-rms-deg {limit:g}")
    if remarks.damage:
        return status.DAMAGED
    return status.FOUND_A_FAULT if found.rms_deg > limit else status.DONE


def _lines(found: Alignment) -> Iterator[str]:
    turns = f", as rotations within {found.turn_seconds:.2g} s" if found.turn_seconds else ""
    yield f"{found.topic} against {found.reference}, over {found.samples:,} samples{turns}"
    yield ""
    rows: list[tuple[str, ...]] = [("RMS error", "total", "about X", "about Y", "about Z")]
    for name, total, axes in (
        ("before", found.rms_before_deg, found.rms_axes_before_deg),
        ("after", found.rms_deg, found.rms_axes_deg),
    ):
        rows.append((name, *([f"{x:.3f}°" for x in (total, *axes)] if axes else ["no overlap", "", "", ""])))
    yield from aligned(rows, "<>>>>")

    settings, bounds = found.settings, found.uncertainty
    yield from ("", "Settings, with the uncertainty about X, Y and Z:")
    for name in ("mount", "world"):
        yield f"  {name}_rpy_deg: {settings[f'{name}_rpy_deg']}  # {_bounds(bounds[f'{name}_deg'], '°')}"
    offset = f"{settings['time_offset']:.6f}"
    yield f"  time_offset: {offset}  # {_bounds([bounds['time_offset']], ' s')}"
    mount, world = (" ".join(f"{x:.4f}" for x in settings[f"{name}_rpy_deg"]) for name in ("mount", "world"))
    yield from ("As options:", f"  --mount-rpy-deg {mount} --world-rpy-deg {world} --time-offset {offset}")

    hidden = [name.removeprefix("mount_") for name in found.unobservable if name.startswith("mount_")]
    if len(hidden) < 3:
        roll, pitch, yaw = (f"{angle:.6f}" for angle in found.urdf_rpy)
        body = found.body_frame or "BODY_FRAME"
        sensor = found.sensor_frame if found.sensor_frame not in ("", body) else "SENSOR_FRAME"
        missing = f"{hidden[0]} and position are" if hidden else "position is"
        yield from ("", f"The mount for a URDF or TF. Its {missing} not measured, so use your own:")
        yield f'  <origin rpy="{roll} {pitch} {yaw}"/>'
        yield (
            f"  ros2 run tf2_ros static_transform_publisher --roll {roll} --pitch {pitch} --yaw {yaw} "
            f"--frame-id {shlex.quote(body)} --child-frame-id {shlex.quote(sensor)}"
        )
    if found.tf_difference_deg is not None:
        apart = f"{found.tf_difference_deg:.2f}° from what was measured"
        apart += f", not counting its {hidden[0]}" if hidden else ""
        yield f"The mount in the recording's TF is {apart}."
    if found.unobservable:
        yield from ("", f"Unobservable: {', '.join(found.unobservable)}")
    yield from (f"note: {note}" for note in found.notes)


def _bounds(bounds: Sequence[float | None], unit: str) -> str:
    return ", ".join("unobservable" if bound is None else f"±{bound:.2g}{unit}" for bound in bounds)
