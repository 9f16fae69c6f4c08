"""`quat-gpu align`."""

from __future__ import annotations

import argparse
import json
import math
import shlex
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from quat_gpu_node.cli import inputs, status
from quat_gpu_node.cli.parser import Parser
from quat_gpu_node.cli.terminal import aligned, progress_bar, say, show
from quat_gpu_node.errors import SettingsError
from quat_gpu_node.text import printable

if TYPE_CHECKING:
    from quat_gpu_node.offline.align import Alignment

SUMMARY = "Measure the mounting rotation, world rotation and clock offset between two streams."


def add_arguments(parser: Parser) -> None:
    add = parser.add_argument_group("result").add_argument
    add(
        "--fit",
        choices=("all", "world", "yaw"),
        default="all",
        help="What to fit: the mount, the world rotation and the time offset (all, the default); only the "
        "world rotation, as for an estimator's error in a paper; or only its yaw.",
    )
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
    from quat_gpu_node.offline.align import find_alignment

    request = inputs.request_of(options)
    with inputs.stating_remarks() as remarks, progress_bar() as on_progress:
        outcome = find_alignment(request, remarks, options.fit, on_progress)
    found = outcome.found
    show(json.dumps(asdict(found), indent=2) if options.json else "\n".join(map(printable, _lines(found))))
    if options.output:
        from quat_gpu_node.offline.align_report import write_aligned_report

        write_aligned_report(request, outcome, remarks, Path(options.output), force=options.force)
        say(f"wrote {options.output}")
    if found.rms_deg > limit:
        say(f"the RMS of {found.rms_deg:.4f}° is larger than --max-rms-deg {limit:g}")
    if remarks.damage:
        return status.DAMAGED
    return status.FOUND_A_FAULT if found.rms_deg > limit else status.DONE


def _lines(found: Alignment) -> Iterator[str]:
    from quat_gpu_node.offline import align_text

    yield from (align_text.headline(found), "")
    yield from aligned(align_text.error_rows(found), "<>>>>>>>")
    yield from ("", "Settings, with the uncertainty about X, Y and Z:")
    for name, text, uncertainty in align_text.setting_rows(found):
        yield f"  {name}: {text if name == 'time_offset' else f'[{text}]'}  # {uncertainty}"
    yield from ("As options:", f"  {align_text.options(found.settings)}")
    if found.alternatives:
        yield ""
        yield from aligned(align_text.alternative_rows(found), "><")
    if found.fit == "all":
        yield from _mount_lines(found)
    if found.unobservable:
        yield from ("", f"Unobservable: {', '.join(found.unobservable)}")
    yield from (f"note: {note}" for note in found.notes)


def _mount_lines(found: Alignment) -> Iterator[str]:
    from quat_gpu_node.offline import align_text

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
        yield f"  quaternion (x, y, z, w): [{align_text.numbers(found.mount_xyzw, 8)}]"
    if not hidden:
        yield f"For Kalibr and OpenVINS, if {found.reference} is the camera. Fill in the position:"
        yield "  T_cam_imu:"
        yield from (f"    - [{align_text.numbers(row, 12)}]" for row in found.kalibr["T_cam_imu"])
        yield f"  timeshift_cam_imu: {found.kalibr['timeshift_cam_imu']:.6f}"
    if found.tf_difference_deg is not None:
        apart = f"{found.tf_difference_deg:.2f}° from what was measured"
        apart += f", not counting its {hidden[0]}" if hidden else ""
        yield f"The mount in the recording's TF is {apart}."
