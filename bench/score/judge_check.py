"""Verdicts on what `check` said."""

from bench.score.claims import CLAIMS, causes_named, is_short
from bench.score.judge_numbers import has_its_numbers
from bench.score.judge_settings import harm_by_label
from bench.score.outputs import harmed, is_mended, worse
from bench.score.product import findings_of
from bench.score.trials import key_of
from bench.score.truth import ASPECT_OF, covers, truth_of
from bench.score.verdict import Verdict, changes


def judge_check(trial):
    is_read = "refused" not in trial.checkup
    yield Verdict("read", is_read, trial.checkup.get("refused", ""))
    crashes = [each["refused"] for each in (trial.checkup, trial.calibration) if each.get("crashed")]
    yield Verdict("no crash", not crashes, "; ".join(crashes))
    findings = findings_of(trial.checkup)
    alarms = [(stream, each) for stream, each in findings if each["level"] != "OK"]
    for stream, finding in alarms:
        yield from _of_alarm(trial, stream, finding)
    for stream, finding in findings:
        yield from _of_advice(trial, stream, finding)
    faults = _faults(trial)
    for rows in faults:
        yield from _of_fault(rows, findings)
    if trial.has_setting and faults:
        yield _of_setting(trial, alarms)
    if not any(row.action for row in truth_of(trial.streams, "").seen):
        yield Verdict("passes", is_read and not alarms, ", ".join(each["code"] for _, each in alarms))


def _of_alarm(trial, stream, finding):
    claim = CLAIMS.get(finding["code"])
    observation = action = None
    truth, rows = truth_of(trial.streams, stream), []
    if claim:
        observations = claim.observations.split()
        seen = truth_of(trial.streams, "").seen if claim.is_between_streams else truth.seen
        rows = [row for row in seen if row.what in observations]
        if rows or all(ASPECT_OF[what] in truth.sound for what in observations):
            observation = any(has_its_numbers(finding, row) for row in rows)
            action = any(row.action for row in rows)

        if not rows and trial.role == "real" and "gaps" in observations and is_short(finding):
            observation = None

    text = f"{finding['level']} {stream}: {finding['message']} | seen: {_described(rows)}"
    yield Verdict("observation", observation, text, finding["code"])
    yield Verdict("action", action, text, finding["code"])
    whole = observation
    if alternatives := causes_named(finding):
        cause = observation and _any(_is_cause(trial, rows, *alternative) for alternative in alternatives)
        yield Verdict("cause", cause, text, finding["code"])
        whole = cause
    yield Verdict("whole", whole, text, finding["code"])


def _any(verdicts):
    verdicts = list(verdicts)
    return True if True in verdicts else None if None in verdicts else False


def _is_cause(trial, rows, parts, settings):
    """Settings that mend the output name the cause in other words. Those that do not help have it wrong."""
    after = trial.errors.get(key_of(settings))
    if after and trial.witness:
        before = trial.errors["before"]
        if is_mended(before, after, trial.errors["sound"]):
            return True
        lasts = not trial.starts_late and any(row.action and not row.faint for row in rows)
        if lasts and not any(name.startswith("mag_") for name in settings) and not worse(after, before):
            return False
    if None in parts:
        return None
    known = {row.cause for row in rows}
    if all(part & known for part in parts):
        return True
    return None if None in known else False


def _of_advice(trial, stream, finding):
    """Of several alternatives, the user is told to test which is right, so only a single one can do harm."""
    if len(finding["advice"]) != 1 or not (settings := finding["advice"][0]["settings"]):
        return
    if all(name.endswith(("_stddev", "euler")) for name in settings):
        return
    text = f"{finding['level']} {stream}: {finding['message']} | "
    if stream == trial.topic:
        before, after = trial.errors["before"], trial.errors[key_of(settings)]
        is_harmless, why = not harmed(before, after), changes(before, after)
    else:
        is_harmless, why = harm_by_label(truth_of(trial.streams, stream), settings)
    question = "harmless note" if finding["level"] == "OK" else "harmless advice"
    yield Verdict(question, is_harmless, text + why, finding["code"])


def _faults(trial):
    """Each fault that must be reported, as its rows with their streams. A simulated robot has at most one."""
    faults = {}
    for key, stream in trial.streams.items():
        for row in stream.seen:
            if row.action:
                is_vague = row.cause is None or (row.cause == "driver" and not row.gross)
                name = row.what if is_vague else row.cause
                faults.setdefault(name if trial.role == "real" else None, []).append((key, row))
    return [rows for rows in faults.values() if not all(row.faint for _, row in rows)]


def _of_fault(rows, findings):
    levels = {
        finding["level"]
        for stream, finding in findings
        for key, row in rows
        if (claim := CLAIMS.get(finding["code"])) and row.what in claim.observations.split()
        if not stream or covers(key, stream) or claim.is_between_streams
        if row.what != "lock" or not row.faint
    }
    said = ", ".join(f"{each['level']} {each['code']}" for _, each in findings)
    text = f"{rows[0][0]}: {_described(row for _, row in rows)} | said: {said}"
    what = max((row for _, row in rows), key=lambda row: (row.gross, not row.faint)).what
    if any(row.gross for _, row in rows):
        yield Verdict("gross", "ERROR" in levels, text, what)
        failed = [stream for stream, finding in findings if finding["level"] == "ERROR"]
        yield Verdict("fails", any(covers(key, stream) for key, _ in rows for stream in failed), text, what)
    else:
        yield Verdict("reported", bool(levels - {"OK"}), text, what)
        yield Verdict("mentioned", bool(levels), text, what)


def _of_setting(trial, alarms):
    offered = [advice["settings"] for _, finding in alarms for advice in finding["advice"]]
    tried = [trial.errors[key_of(settings)] for settings in offered if key_of(settings) in trial.errors]
    is_right = any(is_mended(trial.errors["before"], after, trial.errors["sound"]) for after in tried)
    return Verdict("setting", is_right, f"{[each['code'] for _, each in alarms]} offered {offered}")


def _described(rows):
    marks = ((row, " GROSS" if row.gross else "" if row.action else " no action") for row in rows)
    return "; ".join(f"{row.what} {row.size} ({row.cause}{mark})" for row, mark in marks) or "nothing"
