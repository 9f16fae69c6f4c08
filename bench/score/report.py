"""The verdicts as Markdown tables, and as a list of cases."""

from collections import defaultdict

from bench.score.judge_calibrate import judge_calibrate
from bench.score.judge_check import judge_check

QUESTIONS = {
    "read": "Recordings that `check` reads",
    "no crash": "Recordings on which neither command crashes",
    "observation": "Warnings and errors whose observation is true",
    "cause": "Those that name a cause, and a true one",
    "whole": "Those that are true in all that they say",
    "action": "Those that need action",
    "gross": "Gross faults that give an error which sees them",
    "fails": "The same, or any other error on that stream",
    "reported": "Other faults that give a warning or an error",
    "mentioned": "The same, or a note",
    "passes": "Recordings with nothing to act on that pass `--strict`",
    "harmless advice": "Advice of warnings and errors that does no harm",
    "harmless note": "Advice of notes that does no harm",
    "setting": "Usual mistakes that show, and get their right setting",
    "harmless file": "Files of `calibrate` that do no harm",
    "left alone": "Sound IMUs that get no needless correction",
    "setting left alone": "The same, for each of five settings",
    "useful file": "Orientations that settings can mend, and the file brings within 2°",
    "mount and heading": "Five-minute ground drives that get their mount and heading within 2°",
    "gets a mount": "Real drives with GPS or odometry that get a mount",
    "interval": "95% intervals that hold the truth",
}


def judged(trials):
    return [
        (trial, verdict) for trial in trials for verdict in (*judge_check(trial), *judge_calibrate(trial))
    ]


def summary(sets):
    """`sets` has the judged trials under each column's heading."""
    rows = [
        [title, *(_share(_asked(pairs, name)) for pairs in sets.values())]
        for name, title in QUESTIONS.items()
    ]
    return _table(["", *sets], [row for row in rows if any(row[1:])])


def details(pairs):
    """The tables of one set."""
    by_group, by_platform = (lambda _, verdict: verdict.group), (lambda trial, _: trial.platform)
    alarms = {
        name: name.capitalize()
        for name in ("observation", "cause", "whole", "action", "harmless advice", "harmless note")
    }
    faults = {"gross": "Gross: an error", "reported": "Other: a warning or an error"}
    files = ("interval", "harmless file", "useful file", "mount and heading", "gets a mount")
    tables = (
        _breakdown(pairs, "Code", by_group, alarms),
        _breakdown(pairs, "Fault", lambda trial, verdict: trial.witness or verdict.group, faults),
        _breakdown(pairs, "Platform", by_platform, {name: name.capitalize() for name in files}),
        _breakdown(pairs, "Setting", by_group, {"interval": "Interval", "setting left alone": "Left alone"}),
    )
    return "\n\n".join(filter(None, tables))


def cases(pairs, questions):
    """A line for each verdict that is bad or unjudged."""
    for trial, verdict in pairs:
        if verdict.question in questions and not verdict.is_good:
            word = "unjudged" if verdict.is_good is None else "no"
            yield f"{verdict.question}: {word} [{verdict.group}] {trial.title}\n    {verdict.detail}"


def _asked(pairs, question):
    return [verdict for _, verdict in pairs if verdict.question == question]


def _share(verdicts):
    answers = [bool(verdict.is_good) for verdict in verdicts if verdict.is_good is not None]
    unjudged = len(verdicts) - len(answers)
    parts = []
    if answers:
        # Rounded down, so that 100% means all.
        parts.append(f"{sum(answers)} of {len(answers)} ({100 * sum(answers) // len(answers)}%)")
    if unjudged:
        parts.append(f"{unjudged} unjudged")
    return ", ".join(parts)


def _breakdown(pairs, heading, key, columns):
    groups = defaultdict(list)
    for pair in pairs:
        if pair[1].question in columns:
            groups[key(*pair)].append(pair)
    columns = {name: title for name, title in columns.items() if _asked(pairs, name)}
    rows = [
        [name, *(_share(_asked(group, each)) for each in columns)] for name, group in sorted(groups.items())
    ]
    return _table([heading, *columns.values()], rows) if rows else ""


def _table(headings, rows):
    rule = ["---", *["--:"] * (len(headings) - 1)]
    return "\n".join(f"| {' | '.join(row)} |" for row in (headings, rule, *rows))
