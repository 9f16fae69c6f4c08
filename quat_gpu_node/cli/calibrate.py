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
from quat_gpu_node.text import counted, printable

if TYPE_CHECKING:
    from quat_gpu_node.calibration.result import Calibration, ImuCalibration
    from quat_gpu_node.offline.request import Request
    from quat_gpu_node.offline.run_summary import Remarks

SUMMARY = "Measure each IMU's conventions, mount, heading, iron and noise, and write a parameter file."
_PAGES, _PARAMETER_FILES = (".html", ".htm"), (".yaml", ".yml")
_IN_JSON = ("topic", "rate_hz", "settings", "changed", "left_out", "heading", "allan")


def add_arguments(parser: Parser) -> None:
    add = parser.add_argument_group("result").add_argument
    add(
        "-o",
        "--output",
        action="append",
        default=[],
        metavar="OUT",
        type=Path,
        help="Write a parameter file (.yaml), or a page (.html). Can be repeated.",
    )
    add("--ekf", metavar="OUT.yaml", type=Path, help="Write parameters for robot_localization.")
    add("--kalibr", metavar="OUT.yaml", type=Path, help="Write Kalibr's IMU file, from a long rest.")
    add("--json", action="store_true", help="Print the result as JSON.")
    add("--force", action="store_true", help="Replace the output files if they exist.")
    inputs.add_arguments(parser, witnesses=True)


def run(options: argparse.Namespace) -> int:
    from quat_gpu_node.finding import Level
    from quat_gpu_node.offline.calibrate import find_calibration
    from quat_gpu_node.writers.destination import staged

    request = inputs.request_of(options)
    for path in options.output:
        if path.suffix.lower() not in _PAGES + _PARAMETER_FILES:
            raise OutputError(f"{path} must end in .yaml for a parameter file, or in .html for a page")
    paths = [*options.output, *filter(None, (options.ekf, options.kalibr))]
    if len({path.resolve() for path in paths}) < len(paths):
        raise OutputError("-o, --ekf and --kalibr must all be different files")
    with ExitStack() as every:
        # All are staged first, so that a file which cannot be written is refused before the work.
        stages = {path: every.enter_context(ExitStack()) for path in paths}
        scratch = {
            path: stage.enter_context(staged(path, folder=False, force=options.force, inputs=request.inputs))
            for path, stage in stages.items()
        }
        with inputs.stating_remarks() as remarks, progress_bar() as on_progress:
            found = find_calibration(request, remarks, on_progress, for_filter=bool(options.ekf))
        lines = (printable(line) for imu in found.imus for line in _lines(imu))
        show(json.dumps(_as_json(found), indent=2) if options.json else "\n".join(lines).rstrip())
        for path, stage in stages.items():
            kind = {options.ekf: "ekf", options.kalibr: "kalibr"}.get(path, path.suffix.lower())
            _write(found, kind, scratch[path], request, remarks)
            stage.close()
            say(f"wrote {path}")
    has_file = any(path.suffix.lower() in _PARAMETER_FILES for path in options.output)
    if options.ekf and not has_file and any(imu.changed for imu in found.imus):
        say("note: the filter needs the node to run with these settings: write them with -o robot.yaml")
    if remarks.damage:
        return status.DAMAGED
    return status.FOUND_A_FAULT if found.level == Level.ERROR else status.DONE


def _write(found: Calibration, kind: str, path: Path, request: Request, remarks: Remarks) -> None:
    from quat_gpu_node.calibration.ekf import ekf_file
    from quat_gpu_node.calibration.files import kalibr_file, page_result, parameter_file

    source = ", ".join(each.absolute().name for each in request.paths)
    if remarks.damage:
        source += " (damaged)"
    if kind in _PAGES:
        from quat_gpu_node.monitor.scene import Note
        from quat_gpu_node.offline.report import write_result

        notes = [Note(imu.topic, each.level, each.message) for imu in found.imus for each in imu.remaining]
        write_result(request, page_result(found, source), path, remarks, notes)
    elif kind == "kalibr":
        path.write_text(kalibr_file(found), encoding="utf-8")
    else:
        path.write_text((ekf_file if kind == "ekf" else parameter_file)(found, source), encoding="utf-8")


def _lines(imu: ImuCalibration) -> Iterator[str]:
    """The verdict first: what was wrong, what the file changes, and what remains."""
    rows = {name: (f"  {name}", each.text.replace("\n", "; ")) for name, each in imu.measurements.items()}
    changed = [row for name, row in rows.items() if name in imu.changed]
    others = [row for name, row in rows.items() if name not in imu.changed]
    lasting = {each.code for each in imu.remaining}
    groups = {
        "What was wrong:": [f"  {each.fault}" for each in imu.found if each.code not in lasting],
        "The file changes, with 95% intervals:": [*aligned(changed, "<<")] if changed else [],
        "What remains:": [f"  {each.level.label}: {each.message} [{each.code}]" for each in imu.remaining],
        "To measure the rest, record one drive with:": [f"  {motion}" for motion in imu.next_drive],
        "Also measured:": [*aligned(others, "<<")] if others else [],
        "Left out:": [f"  {name}: {why}" for name, why in imu.left_out.items()],
    }
    changes = f"{counted(len(changed), 'setting')} to change" if changed else "no setting to change"
    yield f"{imu.topic}: {changes}, and check then has {counted(len(imu.remaining), 'finding')}."
    for title, lines in groups.items():
        if lines:
            yield from (title, *lines)
    yield ""


def _as_json(found: Calibration) -> dict[str, object]:
    from quat_gpu_node.offline.check import findings_as_json

    imus = [
        {
            **{name: getattr(imu, name) for name in _IN_JSON},
            "measurements": {name: vars(each) for name, each in imu.measurements.items()},
            "found": findings_as_json(imu.found),
            "remaining": findings_as_json(imu.remaining),
        }
        for imu in found.imus
    ]
    return {"level": found.level.name, "imus": imus}
