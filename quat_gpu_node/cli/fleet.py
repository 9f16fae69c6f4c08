"""`convert` and `check` on many recordings: the options, the notes and the ranking."""

from __future__ import annotations

import argparse
import json
import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from quat_gpu_node.cli import inputs, status
from quat_gpu_node.cli.parser import Parser
from quat_gpu_node.cli.terminal import aligned, progress_bar, say, show
from quat_gpu_node.errors import SettingsError
from quat_gpu_node.text import counted, printable

if TYPE_CHECKING:
    from quat_gpu_node.offline.fleet.jobs import Json
    from quat_gpu_node.offline.fleet.run import Executor, FleetRun

_TIME_LIMIT_S = 3600.0
_LONGEST_LIMIT_S = 1e6
_MOST_PATTERNS = 10
_ORDER = ("missing_sensor", "low_rate", "worsens", "stands_apart")
_COUNTS = ("errors", "warnings", "samples")


def add_arguments(parser: Parser) -> argparse._ArgumentGroup:
    group = parser.add_argument_group(
        "many recordings",
        "Each of these options turns on --each. So does an INPUT that is a folder of recordings.",
    )
    add = group.add_argument
    add("--each", action="store_true", help="Process each INPUT, and each recording inside it, separately.")
    add("-j", "--jobs", type=int, metavar="N", help="Use N processes. Default: one per core, up to 16.")
    add(
        "--scheduler",
        metavar="ADDRESS",
        help="Run on this Dask cluster. Its workers must see the files under the same paths.",
    )
    add(
        "--time-limit",
        type=float,
        metavar="SECONDS",
        help=f"Give up on a recording that takes longer than this. Default: {_TIME_LIMIT_S:g}.",
    )
    return group


def is_wanted(options: argparse.Namespace) -> bool:
    if options.each or (options.jobs, options.scheduler, options.time_limit) != (None, None, None):
        return True
    from quat_gpu_node.offline.fleet.discovery import is_tree

    return any(is_tree(path_of(name)) for name in options.inputs)


def path_of(name: str) -> Path:
    return Path(os.path.expanduser(name))  # noqa: PTH111 - Path's raises on ~unknown


@contextmanager
def running(options: argparse.Namespace) -> Iterator[FleetRun]:
    """A run with a progress bar, whose notes are printed on leaving."""
    from quat_gpu_node.offline.fleet.run import FleetRun

    run = FleetRun(inputs.request_of(options), _executor(options), force=options.force)
    try:
        with progress_bar() as run.on_progress:
            yield run
    finally:
        _say_notes(run)


def exit_status(run: FleetRun) -> int:
    """The exit status of the worst outcome: a recording that failed, then one that is damaged."""
    if any(outcome.error for outcome in run.outcomes):
        return status.UNUSABLE
    return status.DAMAGED if any(outcome.damage for outcome in run.outcomes) else status.DONE


def add_check_arguments(parser: Parser) -> None:
    add = add_arguments(parser).add_argument
    add(
        "-o",
        "--output",
        action="append",
        default=[],
        metavar="OUT",
        help=(
            "Save the results. A .csv or .parquet file gets one row per recording and sensor. A .json file "
            "gets a summary, which lets the next run skip unchanged recordings. Can be repeated."
        ),
    )
    add("--force", action="store_true", help="Also check the unchanged recordings again.")


def is_wanted_by_check(options: argparse.Namespace) -> bool:
    return bool(options.output) or options.force or is_wanted(options)


def check(options: argparse.Namespace) -> int:
    from quat_gpu_node.offline.fleet.summary import check_fleet

    with running(options) as run:
        summary = check_fleet(run, [*map(path_of, options.output)])
    show(json.dumps(summary, indent=2) if options.json else _as_text(summary))
    if run.skipped:
        say(f"{run.skipped:,} of {counted(len(run.outcomes), 'recording')} already done")
    verdicts = summary["verdicts"]
    found_a_fault = verdicts["error"] or (options.strict and verdicts["warning"])
    return exit_status(run) or (status.FOUND_A_FAULT if found_a_fault else status.DONE)


def _as_text(summary: Json) -> str:
    rows: list[tuple[str, ...]] = [("recording", "status", *_COUNTS, "worst finding")]
    for row in summary["recordings"]:
        counts = ("" if row["error"] else f"{row[name]:,}" for name in _COUNTS)
        rows.append((printable(row["recording"]), row["verdict"], *counts, printable(row["worst"])))
    verdicts = ", ".join(f"{count:,} {name}" for name, count in summary["verdicts"].items() if count)
    total = f"{counted(len(rows) - 1, 'recording')}: {verdicts}"
    return "\n".join([*aligned(rows, "<<>>><"), "", *_patterns(summary), total])


def _patterns(summary: Json) -> list[str]:
    """The lines on the fleet's patterns. A long list is cut short, since the JSON and tables have it all."""
    found = [(pattern, row["recording"]) for row in summary["recordings"] for pattern in row["patterns"]]
    # One line for a folder, so that one robot's many runs do not hide the next robot.
    alike = defaultdict(list)
    for each, recording in sorted(found, key=lambda item: _ORDER.index(item[0]["code"])):
        where = recording if each["code"] == "worsens" else Path(recording).parent
        alike[each["code"], where, each["sensor"], each["value"]].append((recording, each["message"]))
    lines = []
    for (code, _, sensor, _), ((recording, message), *others) in alike.items():
        more = f" (and in {len(others):,} more in that folder)" if others else ""
        lines.append(printable(f"{code.replace('_', ' ')}: {recording}: {sensor}: {message}{more}"))
    if len(lines) > _MOST_PATTERNS:
        lines[_MOST_PATTERNS:] = [f"and {len(lines) - _MOST_PATTERNS:,} more, which --json and -o list"]
    return [*lines, ""] if lines else []


def _executor(options: argparse.Namespace) -> Executor:
    from quat_gpu_node.offline.fleet.cluster import require_dask, run_on_cluster
    from quat_gpu_node.offline.fleet.pool import run_locally

    limit = _TIME_LIMIT_S if options.time_limit is None else options.time_limit
    if not limit > 0:
        raise SettingsError(f"--time-limit must be more than 0 seconds, not {limit:g}")
    limit = min(limit, _LONGEST_LIMIT_S)
    if options.scheduler is None:
        if options.jobs is not None and options.jobs < 1:
            raise SettingsError(f"--jobs must be 1 or more, not {options.jobs}")
        return partial(run_locally, processes=options.jobs, time_limit=limit)
    if options.jobs is not None:
        raise SettingsError(
            "--jobs cannot be combined with --scheduler: set the number of workers on the cluster"
        )
    if not options.scheduler.strip():
        raise SettingsError("--scheduler needs an address, such as tcp://head:8786")
    require_dask()
    return partial(run_on_cluster, address=options.scheduler, time_limit=limit, tell=say)


def _say_notes(run: FleetRun) -> None:
    """Print the notes, each only once however many recordings share it."""
    sharers = defaultdict(list)
    for outcome in run.outcomes:
        for note in outcome.notes:
            sharers[note].append(outcome.recording)
    for note, (first, *others) in sharers.items():
        say(f"note: {first}{f' and {len(others):,} more' if others else ''}: {note}")
    for note in run.notes:
        say(f"note: {note}")
    for outcome in run.outcomes:
        for comparison in outcome.comparisons:
            say(f"{outcome.recording}: {comparison}")
