"""Tallies to findings. Live a tally holds the last few seconds; of a recording, all of it."""

from __future__ import annotations

import math
from collections.abc import Iterator

from quat_gpu_node.health.status import Finding, Level
from quat_gpu_node.health.tally import Tally

_FROZEN_DEG = 10.0
_FEWEST_INTERVALS = 20
_FEWEST_BURSTS, _LONGEST_BURST_PAUSE_S = 3, 1.0


def counted(count: float, noun: str) -> str:
    """Such as "1 gap" and "1,200 gaps"."""
    return f"{count:,.0f} {noun}{'s' * (count != 1)}"


def usable(tally: Tally) -> float:
    return tally["samples"] - tally["invalid"] - tally["no_orientation"]


def pace(tally: Tally) -> dict[str, float]:
    """The rate and the spread of the intervals, gaps aside; empty while they are unknown."""
    count, seconds, squares = tally["intervals"], tally["interval_seconds"], tally["interval_squares"]
    if _pauses_between_bursts(tally):
        count += tally["gaps"]
        seconds += tally["gap_seconds"]
        squares += tally["gap_squares"]
    if seconds <= 0:
        return {}
    period = seconds / count
    return {"rate_hz": 1 / period, "jitter_ms": 1000 * math.sqrt(max(squares / count - period**2, 0))}


def _pauses_between_bursts(tally: Tally) -> bool:
    """Gaps that are short, alike and most of the time are the topic's rhythm, and no loss."""
    if tally["gaps"] < _FEWEST_BURSTS or tally["gap_seconds"] < tally["interval_seconds"]:
        return False
    return tally.worst["gaps"].size < min(2 * tally["gap_seconds"] / tally["gaps"], _LONGEST_BURST_PAUSE_S)


def of_samples(recent: Tally, total: Tally, *, named: bool, level: Level) -> Iterator[Finding]:
    """`level` is that of a bad quaternion. A topic that never has one is at fault only if it was `named`."""
    if total["samples"] and not usable(total):
        why = "zero or NaN quaternions" if total["invalid"] else "orientation_covariance[0] is -1"
        message = f"no valid orientation in {counted(total['samples'], 'sample')} ({why})"
        advice = ": take the output of an orientation filter instead" if named else ""
        numbers = {"samples": total["samples"]}
        yield Finding(Level.ERROR if named else Level.OK, "no_orientation", message + advice, numbers)
    elif bad := recent["invalid"] + recent["no_orientation"]:
        message = f"{counted(bad, 'sample')} had no valid orientation, and gave no result"
        yield Finding(level, "invalid", message, {"samples": bad})
    if count := recent["not_unit"]:
        message = (
            f"{counted(count, 'quaternion')} not of unit length: normalised here, but tf2 may refuse such"
        )
        yield Finding(level, "not_unit", message, {"samples": count})


def of_stamps(tally: Tally, *, steady: bool, live: bool) -> Iterator[Finding]:
    # The first stamp of a simulation is rightly zero.
    if (count := tally["zero_stamps"]) > 1:
        message = f"{counted(count, 'stamp')} of zero, so the receive time is used: have the driver set them"
        yield Finding(Level.WARN if steady else Level.OK, "zero_stamps", message, {"samples": count})
    if count := tally["repeated_stamps"]:
        message = f"{counted(count, 'repeated stamp')}: look for a second publisher, or a coarse clock"
        yield Finding(Level.WARN if steady else Level.OK, "repeated_stamps", message, {"samples": count})
    yield from _events(
        tally,
        "backward_stamps",
        Level.WARN,
        "backward stamp",
        "{:.3g} s",
        "look for a second publisher, or a clock that is being adjusted",
    )
    # Live, that is a bag played in a loop.
    advice = "time went back, so rates and unwrapping start afresh"
    yield from _events(tally, "restarts", Level.OK if live else Level.WARN, "restart", "{:.3g} s", advice)


def of_pace(tally: Tally, *, steady: bool, may_pause: bool) -> Iterator[Finding]:
    numbers, bursty = pace(tally), _pauses_between_bursts(tally)
    if may_pause:
        yield from _events(tally, "gaps", Level.OK, "gap", "{:.3g} s", "a localiser is silent at rest")
    elif not bursty:
        advice = "look at the driver, its link and the computer's load"
        yield from _events(tally, "gaps", Level.WARN, "gap", "{:.3g} s", advice)
    uneven = steady and tally["intervals"] >= _FEWEST_INTERVALS and math.prod(numbers.values()) > 1000
    if bursty or uneven:
        message = f"stamps come in bursts ({numbers['jitter_ms']:.3g} ms of jitter): use the sensor's clock"
        yield Finding(Level.OK, "jitter", message, numbers)


def of_steps(tally: Tally, *, has_gyro: bool, may_jump: bool) -> Iterator[Finding]:
    if may_jump:
        yield from _events(tally, "jumps", Level.OK, "jump", "{:.0f}°", "a pose in the map frame may do that")
    else:
        witness = "the gyro" if has_gyro else "the motion around it"
        advice = f"{witness} does not explain that, so look for a filter's reset or a second publisher"
        yield from _events(tally, "jumps", Level.WARN, "jump", "{:.0f}°", advice)
    if count := tally["resets"]:
        yield Finding(
            Level.OK, "resets", f"the estimator reported {counted(count, 'reset')}", {"count": count}
        )


def of_freezing(tally: Tally) -> Iterator[Finding]:
    if tally["frozen_deg"] >= _FROZEN_DEG:
        seconds, turned = tally["frozen_seconds"], tally["frozen_deg"]
        message = (
            f"the orientation was frozen for {seconds:.0f} s while the gyro turned {turned:.0f}°: "
            "restart its filter, or, if it has none, have the driver set orientation_covariance[0] to -1"
        )
        numbers = {"seconds": seconds, "turn_deg": turned, "at_s": tally.worst["frozen_windows"].at_s}
        yield Finding(Level.ERROR, "frozen", message, numbers)


def of_placeholder(total: Tally) -> Finding:
    """A raw IMU topic may leave its quaternion as ROS 2 makes it."""
    message = (
        f"no orientation in {counted(total['samples'], 'sample')}, only a quaternion frozen at the identity: "
        "the driver should set orientation_covariance[0] to -1"
    )
    return Finding(Level.OK, "no_orientation", message, {"samples": total["samples"]})


def of_drift(deg_per_min: float | None, limit: float) -> Iterator[Finding]:
    if deg_per_min is not None and deg_per_min > limit:
        message = f"the heading drifts {deg_per_min:.1f}° a minute at rest: calibrate the gyro's bias"
        yield Finding(Level.WARN, "drift", message, {"deg_per_min": deg_per_min})


def of_skipping(tally: Tally, fault: str, relative_to: str) -> Iterator[Finding]:
    """Messages that gave no result. `fault` says why one was malformed."""
    messages = {
        "lost": "{count:,} messages were lost",
        "malformed": "{count:,} malformed messages were skipped: {fault}",
        "unmatched": "{count:,} samples had no match in {other} at their stamps",
    }
    for code, message in messages.items():
        if (count := tally[code]) > 0:
            words = message.format(count=count, fault=fault, other=relative_to)
            yield Finding(Level.WARN, code, words, {"count": count})


def _events(tally: Tally, code: str, level: Level, noun: str, size: str, advice: str) -> Iterator[Finding]:
    if count := tally[code]:
        worst = tally.worst[code]
        which = f"{', the largest' if count > 1 else ''} of {size.format(worst.size)}"
        message = f"{counted(count, noun)}{which} at {worst.at_s:.1f} s: {advice}"
        yield Finding(level, code, message, {"count": count, "largest": worst.size, "at_s": worst.at_s})
