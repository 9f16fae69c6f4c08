"""Every kind of finding: its level, its words, its next step, and how it bears on the others.

To add one, add a rule here, and call `finding` where its measurement is judged.
Then run `python scripts/findings_page.py > docs/findings.md`.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable

from quat_gpu_node.finding import RULES, SECTIONS, Finding, Level, explained, fill, finding
from quat_gpu_node.finding import error as _error
from quat_gpu_node.finding import note as _note
from quat_gpu_node.finding import rule as _rule
from quat_gpu_node.finding import warning as _warning
from quat_gpu_node.imu.drive_rules import DRIVE_RULES
from quat_gpu_node.imu.rules import SECTIONS as IMU_SECTIONS

__all__ = ["RULES", "SECTIONS", "explained", "fill", "finding"]

_EVENTS = "{count:#%s}{which} of {largest:%s}{when}"
_LOCK = "{what} ({episodes:#episode}{when}, as close as {closest_deg:.2f}° to the lock)"

SECTIONS["The quaternion and its angles"] = [
    _rule(
        "gimbal_lock",
        "The middle angle reached ±90° (`lock_threshold`), at a sample or between two. Only a note on a link "
        "of `/tf`, a path or a marker that is not named: a wheel does that twice in each revolution",
        _warning("gimbal lock: " + _LOCK, "{remedy}"),
        plot="angles",
    ),
    _rule(
        "near_lock",
        "It came close to ±90° (`near_lock_deg`). Only a note if that is rare",
        _warning("near gimbal lock: " + _LOCK, "{remedy}"),
        plot="angles",
    ),
    _rule(
        "tilt",
        "The [tilt](conventions.md#tilt) is above `max_tilt_deg`",
        _error(
            "the tilt reached {largest_deg:.1f}°, above the limit of {limit}° ({episodes:#episode}{when})",
            "check the robot",
        ),
        unfit_from=None,
        plot="tilt",
    ),
    _rule(
        "tilt_unknown",
        "`max_tilt_deg` is set, but data is missing or invalid",
        _error("max_tilt_deg cannot be checked: {reason}", "see the finding {cause}"),
        unfit_from=None,
    ),
    _rule(
        "no_orientation",
        "No sample has an orientation. It is an error if the topic is named, if a recording has "
        "no working gyro either, or if an IMU sends "
        "[only the identity](imu-audit.md#an-imu-that-gives-only-the-identity)",
        _note("no valid orientation in {samples:#sample} ({why})", "{remedy}"),
        identity=_error(
            "no orientation in {samples:#sample}: the quaternion is always the identity, "
            "and orientation_covariance[0] is not -1",
            "{remedy}",
        ),
        recording=_error(
            "no topic has a usable orientation", "check its publisher, or record a raw IMU for 3 s"
        ),
        empty=_error("there are no samples to check", "check --topic, --start and --end"),
        blinds_tilt=True,
    ),
    _rule(
        "invalid",
        "Some quaternions are zero or NaN, or are marked as missing. An error if they add up to an outage. "
        "Only a note in a path or a marker",
        _warning("{samples:#sample} had no valid orientation, and gave no result", "check its source"),
        unfit_from=Level.WARN,
        blinds_tilt=True,
    ),
    _rule(
        "not_unit",
        "The length differs from 1 by more than 1%. On `/tf`, by enough for tf2 to refuse the transform",
        _warning(
            "{samples:#quaternion} did not have unit length, which tf2 refuses",
            "normalise them at their source",
        ),
        link=_warning(
            "{samples:#transform} of {link} did not have unit length, and gave no result, as in tf2",
            "normalise them in the publisher",
        ),
        unfit_from=Level.WARN,
    ),
    _rule(
        "not_a_quaternion",
        "w stays at 0 or 1, while x, y and z are not of a unit quaternion",
        _error(
            "this is not a quaternion: w is constant, and x, y and z hold some vector or angles",
            "publish the orientation as a unit quaternion",
        ),
    ),
    _rule(
        "jumps",
        "A step is `jump_deg` larger than the gyro explains or, without a gyro, than the steps around it. "
        "A sign flip, a gap or a PX4 reset is no jump. Only a note in `map` or `earth`",
        _warning(
            _EVENTS % ("jump", ".0f°") + ", which {evidence} does not explain",
            "check whether its estimator was reset, or lost track",
        ),
        in_map=_note(_EVENTS % ("jump", ".0f°") + ", which is normal for a pose in the map frame"),
        plot="angles",
    ),
    _rule(
        "held",
        "The quaternion is refreshed less often than it is sent, or most samples are duplicates. "
        "A note if it is held for under {t.held_s} s",
        _warning(
            "the orientation is a held value: it is refreshed at {refresh_hz:.3g} Hz, "
            "but sent at {rate_hz:.3g} Hz",
            "raise the rate of its source",
        ),
        plot="angles",
    ),
    _rule(
        "orientation_noise",
        "The orientation often steps {t.return_step:deg}° away and comes straight back. "
        "An error from {t.gross_deg:g}°",
        _warning(
            "the orientation steps away and back in {share:.0%} of its samples, by about {size_deg:.0f}°",
            "check its filter, and that it has only one source",
        ),
        plot="angles",
    ),
    _rule(
        "fused",
        "The orientation is [estimated](raw-imus.md)",
        _note("the orientation is estimated from the gyro and accelerometer, so its heading is relative"),
        absolute=_note("the orientation is estimated from the gyro, accelerometer and magnetometer"),
    ),
]

SECTIONS["Timing"] = [
    _rule(
        "gaps",
        "An interval of a steady stream is longer than five periods and `dropout_seconds`. An error if it is "
        "an outage. Only a note if gaps are rare and shorter than half of `stale_seconds`; and for a "
        "localiser, telemetry, and a link of `/tf` that is not odometry",
        _warning(
            "its stamps have " + _EVENTS % ("gap", "duration"),
            "check its source, its clock, the connection and the CPU load",
        ),
        at_rest=_note(_EVENTS % ("gap", "duration") + ", which is normal for a localiser at rest"),
        everywhere=_note(
            "all streams stopped together: " + _EVENTS % ("gap", "duration"),
            "check what they share, such as the recorder",
        ),
        logger=_note(
            "the logger dropped data: " + _EVENTS % ("gap", "duration"), "use a faster card, or log less"
        ),
        blinds_tilt=True,
        plot="intervals",
    ),
    _rule(
        "no_data",
        "A steady stream, or a named one, has been silent for `stale_seconds`, or a sensor has sent only "
        "duplicates. It is an error if that is an outage, "
        "with `min_rate_hz`, and if a named topic has no sample in a recording",
        _warning("no data for {seconds:.1f} s", "check its publisher"),
        ended=_warning(
            "no data in the last {seconds:duration} of the recording", "check why its source stopped"
        ),
        paused=_warning(
            "no data for {seconds:.1f} s: /clock has stopped", "resume the simulation or the bag"
        ),
        not_yet=_warning("no data yet, although it has a publisher", "check that publisher"),
        never=_error("it has no samples", "check --start and --end"),
        blinds_tilt=True,
    ),
    _rule(
        "low_rate",
        "The mean rate, with the gaps, is below `min_rate_hz`",
        _error("the rate is {rate_hz:.4g} Hz, below the limit of {limit} Hz", "check its source"),
        unfit_from=None,
        plot="intervals",
    ),
    _rule(
        "zero_stamps",
        "Stamps are zero. Only a note if that is rare, or the stream is not steady",
        _warning("{samples:#stamp} of zero, so the receive time is used", "set the stamp at its source"),
        unfit_from=Level.WARN,
    ),
    _rule(
        "repeated_stamps",
        "A stamp equals the one before. Only a note if that is rare; if the samples are duplicates, except "
        "for an IMU; and if the stream is not steady, except on `/tf`",
        _warning("{samples:#repeated stamp}", "send each sample once, with its own stamp"),
        link=_warning(
            "{samples:#transform} of {link} had the stamp of a different one, and the last is used",
            "give each its own stamp, and keep to one publisher",
        ),
        unfit_from=Level.WARN,
    ),
    _rule(
        "backward_stamps",
        "A stamp is before the previous one. Only a note if that is rare, unless a recording has a restart: "
        "a step back of over 0.1 s, as when a bag loops. Nothing is measured across that",
        _warning(
            "its stamps have " + _EVENTS % ("backward step", "duration"),
            "unless it was restarted, check its clock, and that it has only one source",
        ),
        link=_warning(
            "the stamps of {link} went {largest:duration} back and returned, {count:#time}",
            "check its clock, and that it has only one publisher",
        ),
        plot="intervals",
    ),
    _rule(
        "latency",
        "The stamps of an IMU or of odometry are over {t.late_s} s from the receive time. From "
        "{t.other_clock_s:g} s it is reported only in a recording, and old stamps are then only a note",
        _warning("its stamps are {seconds:duration} old when they arrive", "check its buffers and its clock"),
        ahead=_warning("its stamps are {seconds:duration} in the future", "synchronise the clocks"),
        other_clock=_note(
            "its stamps are {seconds:duration} behind the log times",
            "unless it was simulated or played from a bag, synchronise the clocks",
        ),
        unfit_from=Level.WARN,
    ),
    _rule(
        "other_clock",
        "In a recording, the stamps of two IMUs, odometries or steady links of `/tf` are "
        "{t.other_clock_s:g} s apart",
        _warning(
            "the stamps of {stream} are {seconds:duration} {side} those of {other}",
            "to combine them in a filter or in TF, give both one clock and the same use_sim_time",
        ),
    ),
]


SECTIONS.update(IMU_SECTIONS)
SECTIONS["An IMU on a drive"] = DRIVE_RULES

SECTIONS["Several streams"] = [
    _rule(
        "own_parent",
        "A transform has the same frame as its parent and its child",
        _warning(
            "{frame} is its own parent in {samples:#transform}, which TF ignores",
            "fix the frame names in the publisher",
        ),
    ),
    _rule(
        "differs",
        "In a recording, the RMS angle to the `relative_to` stream is over {t.relative_rms_deg[0]:g}°; "
        "an error from {t.relative_rms_deg[1]:g}°",
        _error(
            "it differs from {other} by an RMS of {rms_deg:.1f}°",
            "if both measure the same body, find the mount between them with `quat-gpu align`",
        ),
        unfit_from=None,
        plot="angles",
    ),
]

SECTIONS["Samples without a result"] = [
    _rule(
        "no_transform",
        "A transform for `target_frame` or a frame pair is missing or too old. An error if the topic is "
        "named, and a note at the very start and end of `/tf`",
        _warning("{count:#sample} without a result: {why}"),
        silent=_warning("{why}"),
        at_edge=_note("{count:#sample} without a result: TF starts just after or ends just before"),
        blinds_tilt=True,
    ),
    _rule(
        "unmatched",
        "Samples had no match in the `relative_to` stream (`max_gap`). Only a note for up to "
        "{t.few_unmatched} samples, or {t.few_unmatched_share:.1%}",
        _warning(
            "{count:#sample} without a result: their stamps are outside the time range of {other}, "
            "or in a gap longer than max_gap",
            "if the two clocks differ, `quat-gpu align` finds the offset",
        ),
    ),
    _rule(
        "malformed",
        "Messages could not be decoded",
        _warning("{count:#malformed message} skipped: {why}"),
        blinds_tilt=True,
    ),
]

SECTIONS["Only in the node"] = [
    _rule(
        "no_publisher",
        "An error if the topic is named, and a warning if it was steady. In the first {t.startup_s:g} s, "
        "this and whatever else a topic still waits for are only warnings",
        _error("no publisher", "check the topic's name, and that its driver runs"),
        tf=_error("TF has no publisher", "start what publishes these frames, such as robot_state_publisher"),
        blinds_tilt=True,
    ),
    _rule(
        "unreadable",
        "The message type cannot be read, or the setting `reliability` does not match the publisher. "
        "A warning if only some of several types are not read",
        _error("{why}"),
        best_effort=_error("the publisher is best effort, so nothing arrives", "set reliability to auto"),
        several_types=_warning(
            "it is published as {types}; only {read} is read", "give each type its own topic"
        ),
        blinds_tilt=True,
    ),
    _rule(
        "behind",
        "The node itself was held up for over `stale_seconds`, or for long enough to explain `gaps` or "
        "`latency`",
        _warning("the node was behind by {seconds:duration}", "check the CPU load on its computer"),
        blinds_tilt=True,
    ),
    _rule(
        "lost",
        "Messages were [lost](node.md#delivery)",
        _warning("{at_least}{count:#message} lost", "check the CPU load and the network"),
    ),
    _rule(
        "unnamed_frame",
        "`corrected` waits for a name for its rotated frame. Only a note while it has no subscriber",
        _warning("corrected needs a name for its rotated frame", "set {settings}"),
    ),
    _rule(
        "tf_refused",
        "`publish_tf` sends nothing, because TF would no longer be a tree",
        _error(
            "publish_tf is held back: {child} already has the parent {other}",
            "set target_frame to {root}, the root of its tree",
        ),
        taken=_error(
            "publish_tf is held back: another publisher already gives {child} the parent {other}",
            "turn one of the two off",
        ),
        loop=_error(
            "publish_tf is held back: {child} as a child of {parent} would make a loop",
            "set output_world_frame to a frame that is not below {child}",
        ),
        unnamed=_error("publish_tf is held back: one of its frames has no name", "set {setting}"),
        unfit_from=None,
    ),
    _rule("device", "Which device computes", _note("computing on {name}")),
    _rule("device_note", "Why another device is not used. A warning if it failed in use", _note("{why}")),
    _rule("no_input", "No topic has been found yet", _warning("no orientation topic has been found yet")),
]

SECTIONS["Only in a fleet"] = [
    _rule(
        "missing_sensor",
        "A recording lacks a steady stream that {t.fleet_others} others, and two thirds of all, have",
        _warning("it is missing, while {others} of the {recordings} recordings have it", "check its driver"),
    ),
    _rule(
        "slow_sensor",
        "A stream has less than {t.fleet_slow_share:.0%} of its usual rate",
        _warning("its rate is {rate_hz:.3g} Hz, against {usual_hz:.3g} Hz in the fleet", "check its driver"),
    ),
]


def without_effects(found: list[Finding]) -> list[Finding]:
    effects = {code for each in found for code in RULES[each.code].hides}
    return [each for each in found if each.code not in effects] if effects else found


def ignoring(codes: Collection[str], found: Iterable[Finding]) -> list[Finding]:
    return [explained(each, "ignored") if each.code in codes else each for each in found]


def of_unknown_codes(codes: Iterable[str]) -> list[str]:
    """A note on the codes in `ignore` that no finding has, such as those of an older release."""
    unknown = sorted(set(codes) - RULES.keys())
    return [f"ignore has no effect for {', '.join(unknown)}: no finding has that code"] if unknown else []


def makes_unfit(found: Finding) -> bool:
    lowest = RULES[found.code].unfit_from
    return lowest is not None and found.level >= lowest
