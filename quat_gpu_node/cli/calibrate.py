"""`quat-gpu calibrate`."""

from __future__ import annotations

import argparse
import json
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from quat_gpu_node.cli import inputs, status
from quat_gpu_node.cli.parser import Parser
from quat_gpu_node.cli.terminal import aligned, progress_bar, say, show
from quat_gpu_node.errors import OutputError
from quat_gpu_node.text import printable

if TYPE_CHECKING:
    from quat_gpu_node.calibration.result import Calibration, ImuCalibration
    from quat_gpu_node.offline.request import Request
    from quat_gpu_node.offline.run_summary import Remarks

SUMMARY = "Measure each IMU's conventions, mount, heading, iron and noise, and write a parameter file."
_PAGES, _PARAMETER_FILES = (".html", ".htm"), (".yaml", ".yml")


def add_arguments(parser: Parser) -> None:
    add = parser.add_argument_group("result").add_argument
    add("-o", "--output", metavar="OUT", type=Path, help="Write a parameter file (.yaml), or a page (.html).")
    add("--kalibr", metavar="OUT.yaml", type=Path, help="Write Kalibr's IMU file, from a long rest.")
    add("--json", action="store_true", help="Print the result as JSON.")
    add("--force", action="store_true", help="Replace the output files if they exist.")
    inputs.add_arguments(parser)


def run(options: argparse.Namespace) -> int:
    from quat_gpu_node.calibration.files import kalibr_file
    from quat_gpu_node.health.status import Level
    from quat_gpu_node.offline.calibrate import find_calibration
    from quat_gpu_node.writers.destination import staged

    output, kalibr, request = options.output, options.kalibr, inputs.request_of(options)
    if output and output.suffix.lower() not in _PAGES + _PARAMETER_FILES:
        raise OutputError(f"{output} must end in .yaml for a parameter file, or in .html for a page")
    if output and kalibr and output.resolve() == kalibr.resolve():
        raise OutputError("-o and --kalibr must be different files")
    # Both are staged first, so that a file which cannot be written is refused before the work.
    with ExitStack() as of_kalibr:
        with ExitStack() as of_output:
            scratch = {
                path: stack.enter_context(
                    staged(path, folder=False, force=options.force, inputs=request.inputs)
                )
                for path, stack in ((output, of_output), (kalibr, of_kalibr))
                if path
            }
            with inputs.stating_remarks() as remarks, progress_bar() as on_progress:
                found = find_calibration(request, remarks, on_progress)
            lines = (printable(line) for imu in found.imus for line in _lines(imu))
            show(json.dumps(_as_json(found), indent=2) if options.json else "\n".join(lines).rstrip())
            if output:
                _write(found, scratch[output], request, remarks)
        if output:
            say(f"wrote {output}")
        if kalibr:
            scratch[kalibr].write_text(kalibr_file(found), encoding="utf-8")
    if kalibr:
        say(f"wrote {kalibr}")
    if remarks.damage:
        return status.DAMAGED
    return status.FOUND_A_FAULT if found.level == Level.ERROR else status.DONE


def _write(found: Calibration, path: Path, request: Request, remarks: Remarks) -> None:
    from quat_gpu_node.calibration.files import page_result, parameter_file

    if path.suffix.lower() in _PAGES:
        from quat_gpu_node.monitor.scene import Note
        from quat_gpu_node.offline.report import write_result

        notes = [Note(imu.topic, each.level, each.message) for imu in found.imus for each in imu.remaining]
        write_result(request, page_result(found), path, remarks, notes)
    else:
        source = ", ".join(each.absolute().name for each in request.paths) + " (damaged)" * bool(
            remarks.damage
        )
        path.write_text(parameter_file(found, source), encoding="utf-8")


def _lines(imu: ImuCalibration) -> Iterator[str]:
    yield imu.topic
    for title, is_set in (("Settings, with 95% intervals:", True), ("Also measured:", False)):
        rows = [
            (f"  {name}", each.text)
            for name, each in imu.measurements.items()
            if (name in imu.settings) == is_set
        ]
        yield from (title, *aligned(rows, "<<")) if rows else ()
    yield from (
        ("Left out:", *(f"  {name}: {why}" for name, why in imu.left_out.items())) if imu.left_out else ()
    )
    yield "With these settings, check finds" + (":" if imu.remaining else " nothing.")
    yield from (f"  {each.level.label}: {each.message} [{each.code}]" for each in imu.remaining)
    yield ""


def _as_json(found: Calibration) -> dict[str, object]:
    from quat_gpu_node.offline.check import findings_as_json

    imus = [
        {
            **{name: value for name, value in vars(imu).items() if name != "charts"},
            "measurements": {name: vars(each) for name, each in imu.measurements.items()},
            "remaining": findings_as_json(imu.remaining),
        }
        for imu in found.imus
    ]
    return {"level": found.level.name, "imus": imus}
