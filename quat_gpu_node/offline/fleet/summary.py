"""A fleet's health: one summary that ranks the recordings by their findings."""

from __future__ import annotations

import json
import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import compress
from operator import itemgetter
from pathlib import Path

from quat_gpu_node.batch import Batch, Source
from quat_gpu_node.errors import OutputError
from quat_gpu_node.finding import Level
from quat_gpu_node.health.catalog import RULES
from quat_gpu_node.offline.check import check
from quat_gpu_node.offline.fleet.cache import open_journal
from quat_gpu_node.offline.fleet.jobs import Job, Json, Outcome
from quat_gpu_node.offline.fleet.run import FleetRun, require_known_format, writing
from quat_gpu_node.offline.fleet.sensors import Pattern, patterns
from quat_gpu_node.offline.run_summary import Remarks
from quat_gpu_node.readers.source import FORMAT_VERSION
from quat_gpu_node.writers.destination import staged

_VERDICTS = ("failed", "damaged", "error", "warning", "unchecked", "ok")
"""Worst first."""
_KIND = "quat-gpu check"
_TABLES = (".csv", ".parquet")
_NOT_THE_SENSOR = {
    *("gaps", "zero_stamps", "repeated_stamps", "backward_stamps", "latency", "other_clock"),
    *("unmatched", "gimbal_lock", "near_lock"),
}
"""Findings on timing, or on the angles. They rank below those that make the orientation itself wrong."""


def check_fleet(run: FleetRun, outputs: Sequence[Path]) -> Json:
    """The summary, which is also written to each output. If one is JSON, the next run starts from it."""
    if not outputs:
        run.process(_check_one, _KIND)
        return _summary(run.outcomes, run.request.settings.ignore)
    real = [Path(os.path.realpath(output)) for output in outputs]
    done = [outcome for output in outputs for outcome in _earlier_outcomes(output)]
    with writing(outputs[0]), open_journal(real[0]) as journal:
        run.process(_check_one, _KIND, [*done, *journal.outcomes], journal, real)
        summary = _summary(run.outcomes, run.request.settings.ignore)
        for output in outputs:
            _write(output, summary)
    return summary


def _check_one(job: Job, remarks: Remarks) -> Json:
    starts_ns: dict[str, int] = {}

    def note_start(batch: Batch, _: Source) -> None:
        if len(batch):
            starts_ns.setdefault(batch.topic, int(batch.samples.log_time_ns[0]))

    result = check(job.request, remarks, on_batch=note_start).as_json(remarks)
    result["start_ns"] = min(filter(None, starts_ns.values()), default=None)
    # The outcome has these, without the user's folders.
    return {name: value for name, value in result.items() if name not in ("notes", "damage")}


def _earlier_outcomes(output: Path) -> list[Outcome]:
    """The outcomes in an earlier summary. Raises `OutputError` if the path holds something else."""
    if output.suffix.lower() not in (*_TABLES, ".json"):
        raise OutputError(
            f"cannot write {output}: name a .csv, .parquet or .json file, or use --json to print"
        )
    with writing(output):
        if not output.parent.is_dir():
            raise OutputError(f"cannot write {output}: its folder does not exist")
        if output.suffix.lower() not in _TABLES:
            return _stored(output)
        from quat_gpu_node.offline.fleet.health_table import require_replaceable

        require_replaceable(output)
        return []


def _write(output: Path, summary: Json) -> None:
    _earlier_outcomes(output)  # Something else may have appeared there during a long run.
    with staged(output, folder=False, force=True) as path:
        if output.suffix.lower() in _TABLES:
            from quat_gpu_node.offline.fleet.health_table import write_table

            write_table(path, summary, as_csv=output.suffix.lower() == ".csv")
        else:
            path.write_text(json.dumps(summary, indent=2) + "\n")


def _stored(path: Path) -> list[Outcome]:
    if not path.exists():
        return []
    try:
        if not path.is_file():
            raise ValueError
        with path.open() as file:
            # Before all is read, as a slip may have named a bag.
            if _KIND not in file.read(100):
                raise ValueError
        summary = json.loads(path.read_bytes())
        require_known_format(summary, path)
        return [Outcome(**{name: row[name] for name in vars(Outcome(""))}) for row in summary["recordings"]]
    except (ValueError, KeyError, TypeError):
        raise OutputError(
            f"{path} exists and is not a summary written by check, so it is not replaced"
        ) from None


def _summary(outcomes: list[Outcome], ignore: Sequence[str]) -> Json:
    own: defaultdict[str, list[Pattern]] = defaultdict(list)
    for pattern in patterns(outcomes):
        own[pattern.sensor.recording].append(pattern)
    ranked = sorted(
        (_ranked(outcome, own[outcome.recording], ignore) for outcome in outcomes), key=itemgetter(0)
    )
    counts = Counter(row["verdict"] for _, row in ranked)
    return {
        "made_by": _KIND,
        "format_version": FORMAT_VERSION,
        "verdicts": {verdict: counts[verdict] for verdict in _VERDICTS},
        "recordings": [row for _, row in ranked],
    }


def _ranked(outcome: Outcome, own: list[Pattern], ignore: Sequence[str]) -> tuple[list[float], Json]:
    """A recording's key in the ranking, and its entry in the summary.

    The order is: failed, damaged, errors, a sensor's warnings, a sensor's patterns, warnings of timing or
    gimbal lock, unchecked, ok. Within each: by errors, by how unusual a sensor is, and by warnings.
    """
    topics = outcome.result.get("topics", [])
    found = [("", finding) for finding in outcome.result.get("findings", [])]
    found += [(f"{topic['topic']}: ", finding) for topic in topics for finding in topic["findings"]]

    def messages(level: Level, of_sensor: bool) -> list[str]:
        return [
            where + finding["message"]
            for where, finding in found
            if finding["level"] == level.name and (finding["code"] not in _NOT_THE_SENSOR) == of_sensor
        ]

    def told(chosen: Iterable[Pattern]) -> list[str]:
        return [f"{each.sensor.label}: {each.message}" for each in chosen]

    lacks = told(each for each in own if each.code in RULES and each.code not in ignore)
    failure = [outcome.error] if outcome.error else []
    errors = messages(Level.ERROR, True), messages(Level.ERROR, False)
    warnings = lacks + messages(Level.WARN, True), messages(Level.WARN, False)
    unchecked = [
        f"{topic['topic']}: {finding['message']}"
        for topic in topics
        for finding in topic["findings"]
        if finding["code"] == "unchecked" == topic.get("state")
    ]
    causes = [failure, outcome.damage, *errors, warnings[0], told(own), warnings[1], unchecked, [""]]
    place, worst = next((place, each[0]) for place, each in enumerate(causes) if each)
    error_count, warning_count = sum(map(len, errors)), sum(map(len, warnings))
    has = failure, outcome.damage, error_count, warning_count, unchecked, True
    size = max((each.size for each in own), default=0.0)
    return [place, -error_count, -size, -len(warnings[0]), -warning_count], {
        "recording": outcome.recording,
        "verdict": next(compress(_VERDICTS, has)),
        "errors": error_count,
        "warnings": warning_count,
        "samples": sum(topic["values"]["samples"] for topic in topics),
        "worst": worst,
        "patterns": [each.as_json() for each in own],
        **vars(outcome),
    }
