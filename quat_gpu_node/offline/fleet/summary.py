"""A fleet's health: one summary that ranks the recordings by their findings."""

from __future__ import annotations

import json
import os
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path

from quat_gpu_node.errors import OutputError
from quat_gpu_node.health.status import Level
from quat_gpu_node.offline.check import Checkup, check
from quat_gpu_node.offline.fleet.cache import open_journal
from quat_gpu_node.offline.fleet.jobs import Job, Json, Outcome
from quat_gpu_node.offline.fleet.run import FleetRun, require_known_format, writing
from quat_gpu_node.offline.run_summary import Remarks
from quat_gpu_node.readers.source import FORMAT_VERSION
from quat_gpu_node.writers.destination import staged

AsJson = Callable[[Checkup, Remarks], Json]
"""What `check --json` prints of one recording."""
_VERDICTS = ("failed", "damaged", "error", "warning", "ok")
"""Worst first."""
_KIND = "quat-gpu check"


def check_fleet(run: FleetRun, output: Path | None, as_json: AsJson) -> Json:
    """The summary. If it is kept in `output`, the next run starts from it."""
    work = partial(_check_one, as_json=as_json)
    if output is None:
        run.process(work, _KIND)
        return _summary(run.outcomes)
    with writing(output), open_journal(Path(os.path.realpath(output))) as journal:
        run.process(work, _KIND, [*_stored(output), *journal.outcomes], journal)
        summary = _summary(run.outcomes)
        _stored(output)  # Something else may have appeared there during a long run.
        with staged(output, folder=False, force=True) as path:
            path.write_text(json.dumps(summary, indent=2) + "\n")
    return summary


def _check_one(job: Job, remarks: Remarks, as_json: AsJson) -> Json:
    result = as_json(check(job.request, remarks), remarks)
    # The outcome has these, without the user's folders.
    return {name: value for name, value in result.items() if name not in ("notes", "damage")}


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
        raise OutputError(f"{path} exists and is not a summary of check, so it is never replaced") from None


def _summary(outcomes: list[Outcome]) -> Json:
    rows = sorted(
        map(_row, outcomes),
        key=lambda row: (_VERDICTS.index(row["verdict"]), -row["errors"], -row["warnings"]),
    )
    counts = Counter(row["verdict"] for row in rows)
    return {
        "made_by": _KIND,
        "format_version": FORMAT_VERSION,
        "verdicts": {verdict: counts[verdict] for verdict in _VERDICTS},
        "recordings": rows,
    }


def _row(outcome: Outcome) -> Json:
    topics = outcome.result.get("topics", [])
    found = [("", finding) for finding in outcome.result.get("findings", [])]
    found += [(f"{topic['topic']}: ", finding) for topic in topics for finding in topic["findings"]]
    errors, warnings = (
        [where + finding["message"] for where, finding in found if finding["level"] == level.name]
        for level in (Level.ERROR, Level.WARN)
    )
    causes = [[outcome.error] if outcome.error else [], outcome.damage, errors, warnings, [""]]
    verdict, worst = next((name, each[0]) for name, each in zip(_VERDICTS, causes, strict=True) if each)
    return {
        "recording": outcome.recording,
        "verdict": verdict,
        "errors": len(errors),
        "warnings": len(warnings),
        "samples": sum(topic["values"]["samples"] for topic in topics),
        "worst": worst,
        **vars(outcome),
    }
