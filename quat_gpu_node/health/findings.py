"""Counts to findings, for the node and for recordings alike. `imu/convention.py` adds its verdict.

Live, a tally holds the last few seconds. Of a recording it holds everything.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator

from quat_gpu_node.compute.device import Device
from quat_gpu_node.health.counters import Connection, Count, FrameState, Tally, TopicCounters
from quat_gpu_node.health.status import Finding, Level, Status, param_set
from quat_gpu_node.text import counted

LATE_S, OTHER_CLOCK_S = 0.5, 60.0
_OF_THE_ORIENTATION = ("convention", "disagreement", "jumps", "drift", "second_publisher")
EFFECTS = {
    "not_a_quaternion": (*_OF_THE_ORIENTATION, "not_unit", "degrees_as_radians"),
    "degrees_as_radians": _OF_THE_ORIENTATION,
    "second_publisher": ("jumps", "gaps", "jitter", "backward_stamps", "repeated_stamps", "restarts"),
}
_UNFIT = (
    "convention", "disagreement", "gyro_dead", "accel_dead", "frame_id", "not_unit", "invalid", "zero_stamps",
    "repeated_stamps", "latency",
)  # fmt: skip
_RELATIVE_RMS_DEG = 20.0, 45.0
"""The limits of a warning and of an error."""
_FEWEST_RETURNS = 10
_FEW_UNMATCHED = 4
_FROZEN_DEG = 10.0
_FEWEST_INTERVALS = 20


def fuse_advice(topic: str, node_name: str) -> str:
    how = f"run {param_set(node_name, topic, {'fuse': True})}" if node_name else "set fuse (--fuse)"
    return f"to estimate the orientation from the gyro and accelerometer, {how}"


def usable(tally: Tally) -> float:
    return tally["samples"] - tally["invalid"] - tally["no_orientation"]


def pace(tally: Tally) -> dict[str, float]:
    """The rate and the spread of the intervals, gaps aside; empty while they are unknown."""
    count, seconds, squares = tally["intervals"], tally["interval_seconds"], tally["interval_squares"]
    if seconds <= 0:
        return {}
    period = seconds / count
    return {"rate_hz": 1 / period, "jitter_ms": 1000 * math.sqrt(max(squares / count - period**2, 0))}


def of_samples(
    recent: Tally, total: Tally, *, named: bool, level: Level, remedy: str = ""
) -> Iterator[Finding]:
    """`level` is that of a bad quaternion. A topic that never has one is at fault only if it was `named`."""
    if total["samples"] and not usable(total):
        reasons = {
            "zero or NaN quaternions": total["invalid"],
            "orientation_covariance[0] is -1, or it is always the identity while the IMU moves": total[
                "no_orientation"
            ],
        }
        why = ", or ".join(reason for reason, count in reasons.items() if count)
        message = f"no valid orientation in {counted(total['samples'], 'sample')} ({why})"
        advice = remedy or ": use the output of an orientation filter instead" * named
        numbers = {"samples": total["samples"]}
        yield Finding(Level.ERROR if named else Level.OK, "no_orientation", message + advice, numbers)
    elif bad := recent["invalid"] + recent["no_orientation"]:
        message = f"{counted(bad, 'sample')} had no valid orientation, and gave no result"
        yield Finding(level, "invalid", message, {"samples": bad})
    if count := recent["not_unit"]:
        message = (
            f"{counted(count, 'quaternion')} did not have unit length: "
            "the results are normalised, but tf2 may reject this input"
        )
        yield Finding(level, "not_unit", message, {"samples": count})


def of_stamps(tally: Tally, *, steady: bool, live: bool, is_sensor: bool) -> Iterator[Finding]:
    """A localiser may repeat its last result. A sensor that does so makes a filter count it twice."""
    # The first stamp of a simulation is rightly zero.
    if (count := tally["zero_stamps"]) > 1:
        message = (
            f"{counted(count, 'stamp')} of zero, so the receive time is used: set the stamp in the driver"
        )
        yield Finding(Level.WARN if steady else Level.OK, "zero_stamps", message, {"samples": count})
    if (count := tally["repeated_stamps"]) and count == tally["repeated_samples"] and not is_sensor:
        message = f"{counted(count, 'sample')} repeated the previous stamp and orientation"
        yield Finding(Level.OK, "repeated_stamps", message, {"samples": count})
    elif count:
        message = f"{counted(count, 'repeated stamp')}: check for a second publisher, or a coarse clock"
        yield Finding(Level.WARN if steady else Level.OK, "repeated_stamps", message, {"samples": count})
    yield from _events(
        tally,
        "backward_stamps",
        Level.WARN,
        "backward stamp",
        "{:.3g} s",
        "check for a second publisher, or a clock that is being adjusted",
    )
    # Live, that is a bag played in a loop.
    advice = "time jumped back, so the rate and the unwrapping start again"
    yield from _events(tally, "restarts", Level.OK if live else Level.WARN, "restart", "{:.3g} s", advice)


def of_latency(seconds: float | None) -> Iterator[Finding]:
    """A bag that is played, or a simulator, is on a clock of its own, which is no fault."""
    if seconds is not None and LATE_S < abs(seconds) < OTHER_CLOCK_S:
        when = f"{seconds:.2g} s old" if seconds > 0 else f"{-seconds:.2g} s in the future"
        message = (
            f"its stamps are {when} when they arrive: check the driver's buffer, and synchronise the clocks"
        )
        yield Finding(Level.WARN, "latency", message, {"seconds": seconds})


def holds_angles(tally: Tally) -> bool:
    return tally["angles_as_quaternion"] > tally["samples"] / 2


def of_mixed_up(tally: Tally) -> Iterator[Finding]:
    """Causes that the findings in `EFFECTS` would be blamed for."""
    if holds_angles(tally):
        count = tally["angles_as_quaternion"]
        message = (
            "w is constant while the length changes, so x, y and z contain Euler angles: "
            "convert them to a quaternion in the driver"
        )
        yield Finding(Level.ERROR, "not_a_quaternion", message, {"samples": count})
    elif (count := tally["returns"]) >= max(_FEWEST_RETURNS, tally["samples"] / 100):
        message = (
            f"the orientation jumped away and back {counted(count, 'time')}: "
            "if there are two publishers, stop one of them"
        )
        yield Finding(Level.WARN, "second_publisher", message, {"count": count})


def without_effects(found: list[Finding]) -> list[Finding]:
    effects = {code for finding in found for code in EFFECTS.get(finding.code, ())}
    return [finding for finding in found if finding.code not in effects] if effects else found


def fitness(found: Iterable[Finding], convention: object, *, as_published: bool) -> str:
    """Whether an IMU's messages are as REP 145 and robot_localization expect."""
    # A tilt is the robot's state, not the sensor's. Readings in g are unfit even where they do no harm.
    faults = {f.code for f in found if f.level > (f.code not in _UNFIT) or f.code == "accel_scale"}
    if not as_published or faults - {"tilt"}:
        return "unfit"
    return "fit" if convention == "consistent" else "unchecked"


def of_comparison(rms_deg: float, relative_to: str) -> Iterator[Finding]:
    if level := Level(sum(rms_deg > limit for limit in _RELATIVE_RMS_DEG)):
        message = (
            f"it differs from {relative_to} by an RMS of {rms_deg:.1f}°: if both measure the same body, "
            "check their conventions, mounts and zeroing"
        )
        yield Finding(level, "differs", message, {"rms_deg": rms_deg})


def of_pace(tally: Tally, *, steady: bool, may_pause: bool) -> Iterator[Finding]:
    level, advice = Level.WARN, "check the driver, its connection and the CPU load"
    if may_pause:
        level, advice = Level.OK, "this is normal for a localiser while the robot is at rest"
    yield from _events(tally, "gaps", level, "gap", "{:.3g} s", advice)
    numbers = pace(tally)
    if steady and tally["intervals"] >= _FEWEST_INTERVALS and math.prod(numbers.values()) > 1000:
        message = f"stamps come in bursts ({numbers['jitter_ms']:.3g} ms of jitter): use the sensor's clock"
        yield Finding(Level.OK, "jitter", message, numbers)


def of_jumps(tally: Tally, *, has_gyro: bool, may_jump: bool) -> Iterator[Finding]:
    if may_jump:
        yield from _events(
            tally, "jumps", Level.OK, "jump", "{:.0f}°", "this is normal for a pose in the map frame"
        )
    else:
        evidence = "the gyro" if has_gyro else "the motion before and after"
        advice = f"{evidence} does not explain this, so check for a filter reset or a second publisher"
        yield from _events(tally, "jumps", Level.WARN, "jump", "{:.0f}°", advice)
    if count := tally["resets"]:
        yield Finding(
            Level.OK, "resets", f"the estimator reported {counted(count, 'reset')}", {"count": count}
        )


def of_freezing(tally: Tally) -> Iterator[Finding]:
    if tally["frozen_deg"] >= _FROZEN_DEG:
        seconds, turned, worst = tally["frozen_seconds"], tally["frozen_deg"], tally.worst["frozen_windows"]
        message = (
            f"the orientation was frozen for {seconds:.0f} s while the gyro turned {turned:.0f}°, "
            f"for example {worst.when}: restart its filter. "
            "If it has no filter, set orientation_covariance[0] to -1 in the driver"
        )
        numbers = {"seconds": seconds, "turn_deg": turned, "at_s": worst.at_s}
        yield Finding(Level.ERROR, "frozen", message, numbers)


def of_placeholder(total: Tally, level: Level, remedy: str) -> Finding:
    """A raw IMU topic may leave its quaternion as ROS 2 makes it."""
    message = (
        f"no orientation in {counted(total['samples'], 'sample')}, as the quaternion is always the identity "
        f"(the driver should set orientation_covariance[0] to -1){remedy}"
    )
    return Finding(level, "no_orientation", message, {"samples": total["samples"]})


def of_fusion() -> Finding:
    message = "the orientation is estimated from the gyro and accelerometer, so its heading is relative"
    return Finding(Level.OK, "fused", message)


def of_drift(deg_per_min: float | None, limit: float) -> Iterator[Finding]:
    if deg_per_min is not None and deg_per_min > limit:
        message = f"the heading drifts {deg_per_min:.1f}°/min at rest: calibrate the gyro bias"
        yield Finding(Level.WARN, "drift", message, {"deg_per_min": deg_per_min})


def of_silence(seconds: float, level: Level, *, clock_is_paused: bool | None) -> Finding:
    cause = {
        True: "/clock has stopped, so the simulation or the bag is paused or has ended",
        None: "check whether the simulation or the bag is paused, and then check its publisher",
        False: "check its publisher",
    }[clock_is_paused]
    return Finding(level, "no_data", f"no data for {seconds:.1f} s: {cause}", {"seconds": seconds})


def of_no_sample(level: Level, *, may_come: bool) -> Finding:
    return Finding(
        level, "no_data", "no data yet, although it has a publisher" if may_come else "it has no samples"
    )


def of_connection(connection: Connection, type_name: str, absence: Level) -> Iterator[Finding]:
    """`absence` is the level of having no publisher."""
    if not connection.publishers:
        yield Finding(absence, "no_publisher", "no publisher")
    if connection.problem:
        yield Finding(Level.ERROR, "unreadable", connection.problem)
    elif not connection.hears_all:
        advice = "the publisher is best effort, so nothing arrives: set reliability to auto or best_effort"
        yield Finding(Level.ERROR, "reliability", advice)
    if len(connection.type_names) > 1 and type_name:
        types = f"{' and '.join(connection.type_names)}; only {type_name} is read"
        yield Finding(Level.WARN, "several_types", f"it is published as {types}")


def of_skipping(
    recent: Tally, counters: TopicCounters, relative_to: str, *, named: bool, lost_is_exact: bool
) -> Iterator[Finding]:
    """Messages and samples that gave no result."""
    if count := recent["lost"]:
        message = f"{'' if lost_is_exact else 'at least '}{counted(count, 'message')} lost"
        yield Finding(Level.WARN, "lost", message, {"count": count})
    if count := recent["malformed"]:
        message = f"{counted(count, 'malformed message')} skipped: {counters.why_malformed}"
        yield Finding(Level.WARN, "malformed", message, {"count": count})
    if (unmounted := counters.waiting + recent["unmounted"]) or counters.silent_link:
        message = f"{counted(unmounted, 'sample')} without a result: " if unmounted else ""
        message += counters.silent_link or counters.why_unmounted
        yield Finding(Level.ERROR if named else Level.WARN, "no_transform", message, {"count": unmounted})
    elif count := recent["at_tf_edge"]:
        message = f"{counted(count, 'sample')} without a result: TF starts just after or ends just before"
        yield Finding(Level.OK, "no_transform", message, {"count": count})
    unmounted += recent["at_tf_edge"]
    if unmatched := recent["unmatched"]:
        message = (
            f"{counted(unmatched, 'sample')} without a result: their stamps are outside the time range of "
            f"{relative_to}, or in a gap longer than max_gap"
        )
        # Two streams never start and end at the same instant.
        matched = counters.agreement.matched
        is_few = matched > counters.unmatched and counters.unmatched <= max(_FEW_UNMATCHED, matched / 200)
        yield Finding(Level.OK if is_few else Level.WARN, "unmatched", message, {"count": unmatched})
    if count := unmounted + unmatched:
        message = f"in all, {counted(count, 'sample')} gave no result because of target_frame or relative_to"
        yield Finding(Level.OK, "left_out", message, {"samples": count})


def of_frames(frames: FrameState) -> Iterator[Finding]:
    if frames.unnamed:
        message = f"corrected needs a name for its rotated frame: set {' and '.join(frames.unnamed)}"
        yield Finding(Level.WARN if frames.corrected_was_asked else Level.OK, "unnamed_frame", message)


def of_recording(*, has_samples: bool, has_orientation: bool) -> list[Finding]:
    message = "no topic has a usable orientation: record the output of a filter, or use --fuse for a raw IMU"
    message = message if has_samples else "there are no samples to check"
    return [] if has_orientation else [Finding(Level.ERROR, "no_orientation", message)]


def device_status(device: Device, first_name: str, inputs: int) -> Status:
    """`first_name` is that of the device which the node started on."""
    findings = [Finding(Level.OK, "device", f"computing on {device.name}")]
    level = Level.OK if device.name == first_name else Level.WARN
    findings += [Finding(level, "device_note", note) for note in device.notes]
    if not inputs:
        findings.append(Finding(Level.WARN, "no_input", "no orientation topic has been found yet"))
    return Status("device", findings, {"device": device.name, "kind": device.kind, "inputs": inputs})


def _events(tally: Tally, code: Count, level: Level, noun: str, size: str, advice: str) -> Iterator[Finding]:
    if count := tally[code]:
        worst = tally.worst[code]
        which = f"{', the largest' if count > 1 else ''} of {size.format(worst.size)}"
        message = f"{counted(count, noun)}{which}{',' * bool(worst.seen_at)} {worst.when}: {advice}"
        yield Finding(level, code, message, {"count": count, "largest": worst.size, "at_s": worst.at_s})
