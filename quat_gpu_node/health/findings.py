"""Judges the counts of a stream and of its topic. `imu/findings.py` does the same for the audit of an IMU.

In the node, a tally holds the last few seconds. Of a recording it holds everything.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from typing import Any

from quat_gpu_node.batch import Frames
from quat_gpu_node.compute.device import Device
from quat_gpu_node.finding import Finding, Level, param_set
from quat_gpu_node.health.catalog import RULES, finding
from quat_gpu_node.health.counters import Connection, TfFault, TopicCounters
from quat_gpu_node.health.measure.episodes import Episodes
from quat_gpu_node.health.measure.tally import Tally, Worst
from quat_gpu_node.health.role import Role, Subject
from quat_gpu_node.health.status import Status
from quat_gpu_node.health.thresholds import LIMITS
from quat_gpu_node.settings import Settings
from quat_gpu_node.timeline.axis import Placement


def event_facts(count: float, worst: Worst) -> dict[str, Any]:
    """The facts for a finding that counts events and names the largest."""
    which = ", the largest" if count > 1 else ""
    when = f", {worst.when}" if worst.seen_at else f" {worst.when}"
    return {"count": count, "largest": worst.size, "at_s": worst.at_s, "which": which, "when": when}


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


def of_no_orientation(total: Tally, remedy: str, *, named: bool) -> Finding:
    """A topic without any orientation is at fault only if it is `named`."""
    reasons = {
        "zero or NaN quaternions": total["invalid"],
        "it is marked as missing, as by a covariance of -1": total["no_orientation"],
    }
    if named:
        remedy = remedy or "use the output of an orientation filter instead"
    return finding(
        "no_orientation",
        level=Level.ERROR if named else Level.OK,
        samples=total["samples"],
        why=", or ".join(reason for reason, count in reasons.items() if count),
        remedy=remedy,
    )


def of_quaternions(tally: Tally, subject: Subject, *, named: bool, is_harmless: bool) -> Iterator[Finding]:
    if bad := tally["invalid"] + tally["no_orientation"]:
        level = subject.level_of_absence(tally.seconds * bad / tally["samples"], tally.seconds, named=named)
        yield finding("invalid", level=level, is_harmless=is_harmless, samples=bad)
    if count := max(tally["not_unit"], tally["refused"]):
        yield finding("not_unit", is_harmless=is_harmless, samples=count)


def is_no_quaternion(tally: Tally) -> bool:
    return tally["not_a_quaternion"] > tally["samples"] / 2


def of_tilt(
    episodes: Episodes, recent: Tally, limit: float, placement: Placement | None
) -> Iterator[Finding]:
    if limit and (episodes.open or recent[episodes.samples_count]):
        worst = recent.worst.get(episodes.episodes_count)
        largest = 180 + worst.size if worst else 180 - episodes.latest[-1].closest_deg
        yield finding("tilt", largest_deg=largest, limit=f"{limit:g}", **episodes.facts(recent, placement))


def of_blind_spots(found: Iterable[Finding], stale_seconds: float, level: Level) -> list[Finding]:
    """An error if a tilt limit is set, and one of the topic's findings leaves the tilt unknown."""
    for each in found:
        is_brief = each.code == "gaps" and not (each.level and each.numbers["largest"] > stale_seconds)
        is_brief |= each.code == "behind" and each.numbers["seconds"] <= stale_seconds
        if RULES[each.code].blinds_tilt and not is_brief:
            return [finding("tilt_unknown", level=level, reason=each.fault, cause=each.code)]
    return []


def of_stamps(tally: Tally, subject: Subject, *, steady: bool) -> Iterator[Finding]:
    # The first stamp of a simulation is rightly zero.
    if (count := tally["zero_stamps"]) > 1:
        yield finding("zero_stamps", is_harmless=not steady or tally.is_rare(count), samples=count)
    if count := tally["repeated_stamps"]:
        # A localiser may repeat its last result. An IMU that does so makes a filter count it twice.
        harmful = count if subject.role is Role.IMU else count - tally["duplicates"]
        matters = (steady or subject.role in (Role.IMU, Role.LINK)) and not tally.is_rare(harmful)
        yield finding("repeated_stamps", is_harmless=not matters, samples=count)
    if count := tally["restarts"] + tally["backward_stamps"]:
        # In the node, a rare restart is a bag that is played in a loop.
        matters = not tally.is_rare(count) or (tally["restarts"] > 0 and not subject.lookback.is_live)
        worst = tally.worst.get("restarts") or tally.worst["backward_stamps"]
        yield finding("backward_stamps", is_harmless=not matters, **event_facts(count, worst))


def of_gaps(tally: Tally, subject: Subject, role: Role, *, named: bool, is_aside: bool) -> Finding:
    facts, largest_s = event_facts(tally["gaps"], tally.worst["gaps"]), tally.largest("gaps")
    if role is Role.LOCALISER:
        return finding("gaps", "at_rest", **facts)
    is_rare = tally["gap_seconds"] < LIMITS.rare_share * tally.seconds
    is_often_absent = tally["gap_seconds"] > LIMITS.outage_share * tally.seconds
    absent_s = tally["gap_seconds"] if is_often_absent else largest_s
    level = subject.level_of_absence(absent_s, tally.seconds, named=named)
    is_brief = is_rare and largest_s < subject.settings.stale_seconds / 2
    is_harmless = is_brief or is_aside or subject.source.is_telemetry
    return finding("gaps", level=level, is_harmless=is_harmless, **facts)


def of_rate(tally: Tally, min_rate_hz: float) -> Iterator[Finding]:
    if tally.pace:
        rate_hz = (tally["intervals"] + tally["gaps"]) / tally.seconds
        if rate_hz < min_rate_hz * (1 - 1e-4):
            yield finding("low_rate", rate_hz=rate_hz, limit=f"{min_rate_hz:g}")


def of_latency(seconds: float, subject: Subject) -> Iterator[Finding]:
    """Live, stamps on another clock are those of a bag that is played."""
    if abs(seconds) >= LIMITS.other_clock_s and subject.lookback.is_live:
        return
    if seconds >= LIMITS.other_clock_s:
        yield finding("latency", "other_clock", seconds=seconds)
    elif seconds:
        yield finding("latency", "ahead" if seconds < 0 else "", seconds=seconds)


def of_noise(tally: Tally, period_s: float) -> Iterator[Finding]:
    returns = tally["returns"]
    is_often = returns >= max(LIMITS.returns, 2 * tally["onward_steps"]) and not tally.is_rare(returns)
    if is_often and 0 < period_s < LIMITS.returns_period_s:
        size_deg = math.degrees(math.sqrt(tally["return_squares"] / returns))
        level = Level.ERROR if size_deg > LIMITS.gross_deg else Level.WARN
        yield finding("orientation_noise", level=level, size_deg=size_deg, share=returns / tally["samples"])


def of_steps(tally: Tally, role: Role, *, may_jump: bool) -> Iterator[Finding]:
    """Findings on the steps from one orientation to the next."""
    if hold_s := _hold_seconds(tally):
        sent_hz = tally.pace["rate_hz"] * (1 + tally["duplicates"] / tally["intervals"])
        is_harmless = hold_s < LIMITS.held_s or may_jump
        yield finding("held", is_harmless=is_harmless, refresh_hz=1 / hold_s, rate_hz=sent_hz)
    # The steps of a value that is held for long say nothing of jumps.
    if tally["jumps"] and hold_s < LIMITS.held_s:
        yield finding(
            "jumps",
            "in_map" if may_jump and role is not Role.IMU else "",
            evidence="the gyro" if role is Role.IMU else "the motion before and after",
            **event_facts(tally["jumps"], tally.worst["jumps"]),
        )


def _hold_seconds(tally: Tally) -> float:
    """How long each orientation is repeated; 0 if it is not."""
    count = tally["held_steps"]
    if not tally.pace:
        return 0.0
    if count < max(LIMITS.held_steps, 0.8 * tally["moving_steps"]):
        has_duplicates = tally["duplicates"] > tally["intervals"] >= LIMITS.held_steps
        return 1 / tally.pace["rate_hz"] if has_duplicates else 0.0
    hold_s = tally["held_seconds"] / count
    # Coarse digits also stay the same for a while, but not at a steady pace.
    is_regular = tally["held_squares"] / count - hold_s**2 < (hold_s / 3) ** 2
    return hold_s if is_regular else 0.0


def of_tf_fault(fault: TfFault) -> Finding:
    if fault.kind == "own_parent":
        return finding("own_parent", frame=fault.child, samples=fault.transforms)
    link = Frames(fault.parent, fault.child).label
    if fault.kind == "second_publisher":
        return finding("backward_stamps", "link", link=link, count=fault.transforms, largest=fault.seconds)
    code = "not_unit" if fault.kind == "not_unit" else "repeated_stamps"
    return finding(code, "link", link=link, samples=fault.transforms)


def of_connection(connection: Connection, type_name: str, absence: Level) -> Iterator[Finding]:
    """Findings on the subscription. `absence` is the level of having no publisher."""
    if not connection.publishers:
        case = "tf" if connection.is_of_tf else ""
        yield finding("no_publisher", case, level=absence, is_harmless=not absence)
    if connection.problem:
        yield finding("unreadable", why=connection.problem)
    elif not connection.hears_all:
        yield finding("unreadable", "best_effort")
    elif len(connection.type_names) > 1 and type_name:
        yield finding(
            "unreadable", "several_types", types=" and ".join(connection.type_names), read=type_name
        )


def of_skipping(
    recent: Tally, counters: TopicCounters, relative_to: str, level: Level, *, lost_is_exact: bool
) -> Iterator[Finding]:
    """Findings on the messages and samples that gave no result. `level` is that of a missing transform."""
    if recent["lost"]:
        yield finding("lost", at_least="" if lost_is_exact else "at least ", count=recent["lost"])
    if recent["malformed"]:
        yield finding("malformed", count=recent["malformed"], why=counters.why_malformed)
    why = counters.silent_link or counters.why_unmounted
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


def device_status(device: Device, first_name: str, inputs: int) -> Status:
    """The status of the compute device. `first_name` names the device that the node started on."""
    level = Level.OK if device.name == first_name else Level.WARN
    found = [finding("device", name=device.name)]
    found += [finding("device_note", level=level, why=note) for note in device.notes]
    if not inputs:
        found.append(finding("no_publisher", "any"))
    return Status("device", found, {"device": device.name, "kind": device.kind, "inputs": inputs})
