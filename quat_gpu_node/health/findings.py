"""Judges the counts of a stream and of its topic. `imu/findings.py` does the same for the audit of an IMU.

In the node, a tally holds the last few seconds. Of a recording it holds everything.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from quat_gpu_node.batch import Frames, Kind
from quat_gpu_node.compute.device import Device
from quat_gpu_node.health.catalog import RULES, finding
from quat_gpu_node.health.counters import Connection, TfFault, TopicCounters
from quat_gpu_node.health.measure.episodes import Episodes
from quat_gpu_node.health.measure.tally import Count, Tally, Worst
from quat_gpu_node.health.role import Role, Subject
from quat_gpu_node.health.status import Finding, Level, Status, param_set
from quat_gpu_node.health.thresholds import LIMITS
from quat_gpu_node.settings import Settings
from quat_gpu_node.timeline.axis import Placement

_AWAITED = ("no_publisher", "no_data", "no_transform", "tilt_unknown")


def event_facts(count: float, worst: Worst) -> dict[str, Any]:
    """The facts for a finding that counts events and names the largest."""
    which, when = ", the largest" * (count > 1), f"{',' * bool(worst.seen_at)} {worst.when}"
    return {"count": count, "largest": worst.size, "at_s": worst.at_s, "which": which, "when": when}


def _of_events(tally: Tally, code: Count, case: str = "", **more: Any) -> Iterator[Finding]:
    if tally[code]:
        yield finding(code, case, **event_facts(tally[code], tally.worst[code]), **more)


def of_fusion(settings: Settings) -> Finding:
    return finding("fused", "absolute" if settings.mag_topic else "")


def without_orientation(subject: Subject, node_name: str) -> str:
    """What to do about a topic that never gives one."""
    if subject.settings.fuse:
        return "give fuse a gyro, an accelerometer (accel_topic, if it has its own) and stamps that advance"
    if subject.role is not Role.IMU:
        return ""
    how = f"run {param_set(node_name, subject.topic, {'fuse': True})}" if node_name else "set fuse (--fuse)"
    return f"to estimate it from the gyro and accelerometer, {how}"


def of_samples(
    recent: Tally, total: Tally, remedy: str, *, named: bool, is_harmless: bool
) -> Iterator[Finding]:
    """Findings on the samples' values. A topic without any orientation is at fault only if `named`."""
    if total["samples"] and not total.usable:
        reasons = {
            "zero or NaN quaternions": total["invalid"],
            "it is marked as missing, as by a covariance of -1": total["no_orientation"],
        }
        yield finding(
            "no_orientation",
            level=Level.ERROR if named else Level.OK,
            samples=total["samples"],
            why=", or ".join(reason for reason, count in reasons.items() if count),
            remedy=remedy or "use the output of an orientation filter instead" * named,
        )
    elif bad := recent["invalid"] + recent["no_orientation"]:
        yield finding("invalid", is_harmless=is_harmless, samples=bad)
    if count := max(recent["not_unit"], recent["refused"]):
        yield finding("not_unit", is_harmless=is_harmless, samples=count)
    if is_no_quaternion(recent):
        yield finding("not_a_quaternion", samples=recent["not_a_quaternion"])


def is_no_quaternion(tally: Tally) -> bool:
    return tally["not_a_quaternion"] > tally["samples"] / 2


def of_tilt(
    episodes: Episodes, recent: Tally, limit: float, placement: Placement | None
) -> Iterator[Finding]:
    if limit and (episodes.open or recent[episodes.samples_count]):
        worst = recent.worst.get(episodes.episodes_count)
        largest = 180 + worst.size if worst else 180 - episodes.latest[-1].closest_deg
        yield finding("tilt", largest_deg=largest, limit=f"{limit:g}", **episodes.facts(recent, placement))


def of_blind_spots(found: Iterable[Finding], stale_seconds: float) -> list[Finding]:
    """An error if a tilt limit is set, and one of the topic's findings leaves the tilt unknown."""
    for each in found:
        is_brief = each.code == "gaps" and not (each.level and each.numbers["largest"] > stale_seconds)
        is_brief |= each.code == "behind" and each.numbers["seconds"] <= stale_seconds
        if RULES[each.code].blinds_tilt and not is_brief:
            return [finding("tilt_unknown", reason=each.fault, cause=each.code)]
    return []


def of_stamps(tally: Tally, role: Role, *, steady: bool, live: bool) -> Iterator[Finding]:
    # The first stamp of a simulation is rightly zero.
    if (count := tally["zero_stamps"]) > 1:
        yield finding("zero_stamps", is_harmless=not steady, samples=count)
    if count := tally["repeated_stamps"]:
        # A localiser may repeat its last result. An IMU that does so makes a filter count it twice.
        if not (different := count - tally["repeated_samples"]) and role is not Role.IMU:
            yield finding("repeated_stamps", "same", samples=count)
        elif role is Role.LINK:
            yield finding("repeated_stamps", "link", samples=different, link="this link")
        else:
            yield finding("repeated_stamps", is_harmless=not steady, samples=count)
    yield from _of_events(tally, "backward_stamps")
    # In the node, that is a bag played in a loop.
    yield from _of_events(tally, "restarts", is_harmless=live)
    yield from _of_events(tally, "clock_steps")


def of_second_publisher(tally: Tally, role: Role) -> Iterator[Finding]:
    # A sensor's stamps may be a little out of order for other reasons.
    back = tally["restarts"] + tally["backward_stamps"]
    telling = back if role is Role.LINK else tally["restarts"]
    if telling >= max(LIMITS.steps_back, LIMITS.steps_back_hz * tally["log_seconds"]):
        link = "this link" if role is Role.LINK else "it"
        yield finding(
            "second_publisher", "stamps", link=link, count=back, seconds=tally["seconds_back"] / back
        )
    elif tally["returns"] >= max(LIMITS.returns, LIMITS.returns_share * tally["samples"]):
        yield finding("second_publisher", count=tally["returns"])


def of_latency(seconds: float, subject: Subject, *, steady: bool) -> Iterator[Finding]:
    """Findings on the stamps' latency. A localiser may rightly be late."""
    kind = subject.source.kind
    if abs(seconds) < LIMITS.other_clock_s:
        if abs(seconds) > LIMITS.late_s and kind in (Kind.IMU, Kind.ODOMETRY):
            yield finding("latency", "ahead" * (seconds < 0), seconds=seconds)
    elif steady and not (subject.lookback.is_live or subject.source.has_own_clock):
        yield finding("latency", "other_clock", seconds=seconds, side="behind" if seconds > 0 else "ahead of")


def of_pace(tally: Tally, role: Role, min_rate_hz: float, *, steady: bool) -> Iterator[Finding]:
    yield from _of_events(tally, "gaps", "at_rest" * (role is Role.LOCALISER))
    if not (pace := tally.pace):
        return
    if (
        steady
        and tally["intervals"] >= LIMITS.fewest_intervals
        and pace["jitter_ms"] > 1000 / pace["rate_hz"]
    ):
        yield finding("jitter", rate_hz=pace["rate_hz"], jitter_ms=pace["jitter_ms"])
    rate_hz = (tally["intervals"] + tally["gaps"]) / (tally["interval_seconds"] + tally["gap_seconds"])
    if rate_hz < min_rate_hz * (1 - 1e-4):
        yield finding("low_rate", rate_hz=rate_hz, limit=f"{min_rate_hz:g}")


def of_steps(tally: Tally, role: Role, *, may_jump: bool) -> Iterator[Finding]:
    """Findings on the steps from one orientation to the next."""
    evidence = "the gyro" if role is Role.IMU else "the motion before and after"
    yield from _of_events(tally, "jumps", "in_map" * (may_jump and role is not Role.IMU), evidence=evidence)
    if tally["resets"]:
        yield finding("resets", count=tally["resets"])
    if (count := tally["held_steps"]) >= max(LIMITS.held_steps, 0.8 * tally["moving_steps"]) and tally.pace:
        hold_s = tally["held_seconds"] / count
        # Coarse digits also stay the same for a while, but not at a steady pace.
        if math.sqrt(max(tally["held_squares"] / count - hold_s**2, 0)) < hold_s / 3:
            is_harmless = hold_s < LIMITS.held_s or may_jump
            yield finding(
                "held", is_harmless=is_harmless, refresh_hz=1 / hold_s, rate_hz=tally.pace["rate_hz"]
            )


def of_tf_fault(fault: TfFault) -> Finding:
    link, count = Frames(fault.parent, fault.child).label, fault.transforms
    if fault.kind == "own_parent":
        return finding("own_parent", frame=fault.child, samples=count)
    if fault.kind == "second_publisher":
        return finding("second_publisher", "stamps", link=link, count=count, seconds=fault.seconds)
    return finding(
        "not_unit" if fault.kind == "not_unit" else "repeated_stamps", "link", link=link, samples=count
    )


def of_connection(connection: Connection, type_name: str, absence: Level) -> Iterator[Finding]:
    """Findings on the subscription. `absence` is the level of having no publisher."""
    if not connection.publishers:
        yield finding("no_publisher", "tf" * connection.is_of_tf, level=absence, is_harmless=not absence)
    if connection.problem:
        yield finding("unreadable", why=connection.problem)
    elif not connection.hears_all:
        yield finding("reliability")
    if len(connection.type_names) > 1 and type_name:
        yield finding("several_types", types=" and ".join(connection.type_names), read=type_name)


def while_starting(found: Iterable[Finding]) -> list[Finding]:
    """What is still missing is only a warning, since its publisher may start after the node."""
    return [
        replace(each, level=min(each.level, Level.WARN)) if each.code in _AWAITED else each for each in found
    ]


def with_own_delay(found: list[Finding], behind_s: float, stale_seconds: float) -> list[Finding]:
    """`behind` in place of the gaps and the latency that the node's own delay mostly explains."""
    sizes = {"gaps": "largest", "latency": "seconds"}
    kept = [
        each
        for each in found
        if not (each.code in sizes and 0 < each.numbers[sizes[each.code]] < 2 * behind_s)
    ]
    if len(kept) < len(found) or behind_s > stale_seconds:
        kept.append(finding("behind", seconds=behind_s))
    return kept


def of_skipping(
    recent: Tally, counters: TopicCounters, relative_to: str, *, named: bool, lost_is_exact: bool
) -> Iterator[Finding]:
    """Findings on the messages and samples that gave no result."""
    if recent["lost"]:
        yield finding("lost", at_least="" if lost_is_exact else "at least ", count=recent["lost"])
    if recent["malformed"]:
        yield finding("malformed", count=recent["malformed"], why=counters.why_malformed)
    level, why = Level.ERROR if named else Level.WARN, counters.silent_link or counters.why_unmounted
    if unmounted := counters.waiting + recent["unmounted"]:
        yield finding("no_transform", level=level, count=unmounted, why=why)
    elif counters.silent_link:
        yield finding("no_transform", "silent", level=level, count=0, why=why)
    elif recent["at_tf_edge"]:
        yield finding("no_transform", "at_edge", count=recent["at_tf_edge"])
    if unmatched := recent["unmatched"]:
        matched = counters.agreement.matched
        few = min(max(LIMITS.few_unmatched, LIMITS.few_unmatched_share * matched), matched - 1)
        yield finding("unmatched", is_harmless=counters.unmatched <= few, count=unmatched, other=relative_to)
    if count := unmounted + recent["at_tf_edge"] + unmatched:
        yield finding("left_out", samples=count)


def device_status(device: Device, first_name: str, inputs: int) -> Status:
    """The status of the compute device. `first_name` names the device that the node started on."""
    level = Level.OK if device.name == first_name else Level.WARN
    found = [finding("device", name=device.name)]
    found += [finding("device_note", level=level, why=note) for note in device.notes]
    if not inputs:
        found.append(finding("no_input"))
    return Status("device", found, {"device": device.name, "kind": device.kind, "inputs": inputs})
