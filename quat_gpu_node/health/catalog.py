"""Every kind of finding: its level, its words and its next step.

To add one, add a rule here, and call `finding` where its measurement is judged.
Then run `python scripts/findings_page.py > docs/findings.md`.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable

from quat_gpu_node.finding import (
    RULES,
    SECTIONS,
    Finding,
    Level,
    error,
    explained,
    fill,
    finding,
    note,
    rule,
    warning,
)
from quat_gpu_node.imu.drive_rules import DRIVE_RULES
from quat_gpu_node.imu.rules import SECTIONS as IMU_SECTIONS

__all__ = ["RULES", "SECTIONS", "fill", "finding"]

_EVENTS = "{count:#%s}{which} of {largest:%s}{when}"
_LOCK = "{what} ({episodes:#episode}{when}, as close as {closest_deg:.2f}° to the lock)"

SECTIONS["The quaternion and its angles"] = [
    rule(
        "gimbal_lock",
        "The middle angle reached ±90° (`lock_threshold`), at a sample or between two. Only a note on a link "
        "of `/tf`, a path or a marker that is not named: a wheel does that twice in each revolution",
        warning("gimbal lock: " + _LOCK, "{remedy}"),
        plot="angles",
    ),
    rule(
        "near_lock",
        "It came close to ±90° (`near_lock_deg`). Only a note if that is rare",
        warning("near gimbal lock: " + _LOCK, "{remedy}"),
        plot="angles",
    ),
    rule(
        "tilt",
        "The [tilt](conventions.md#tilt) is above `max_tilt_deg`",
        error(
            "the tilt reached {largest_deg:.1f}°, above the limit of {limit}° ({episodes:#episode}{when})",
            "check the robot",
        ),
        unfit_from=None,
        plot="tilt",
    ),
    rule(
        "tilt_unknown",
        "`max_tilt_deg` is set, but data is missing or invalid",
        error("max_tilt_deg cannot be checked: {reason}", "see the finding {cause}"),
        unfit_from=None,
    ),
    rule(
        "no_orientation",
        "No sample has an orientation. It is an error if the topic is named, if a recording has "
        "no working gyro either, if the field holds some vector in place of a quaternion, or if an IMU sends "
        "[only the identity](imu-audit.md#an-imu-that-gives-only-the-identity)",
        note("no valid orientation in {samples:#sample} ({why})", "{remedy}"),
        identity=error(
            "no orientation in {samples:#sample}: the quaternion is always the identity, "
            "and orientation_covariance[0] is not -1",
            "{remedy}",
        ),
        vector=error(
            "this is not a quaternion: w is constant, and x, y and z hold some vector or angles",
            "publish the orientation as a unit quaternion",
        ),
        recording=error(
            "no topic has a usable orientation", "check its publisher, or record a raw IMU for 3 s"
        ),
        empty=error("there are no samples to check", "check --topic, --start and --end"),
        blinds_tilt=True,
    ),
    rule(
        "invalid",
        "Some quaternions are zero or NaN, or are marked as missing. An error if they add up to an outage. "
        "Only a note in a path or a marker",
        warning("{samples:#sample} had no valid orientation, and gave no result", "check its source"),
        unfit_from=Level.WARN,
        blinds_tilt=True,
    ),
    rule(
        "not_unit",
        "The length differs from 1 by more than 1%. On `/tf`, by enough for tf2 to refuse the transform",
        warning(
            "{samples:#quaternion} did not have unit length, which tf2 refuses",
            "normalise them at their source",
        ),
        link=warning(
            "{samples:#transform} of {link} did not have unit length, and gave no result, as in tf2",
            "normalise them in the publisher",
        ),
        unfit_from=Level.WARN,
    ),
    rule(
        "jumps",
        "A step is `jump_deg` larger than the gyro explains or, without a gyro, than the steps around it. "
        "A sign flip, a gap or a PX4 reset is no jump. Only a note in `map` or `earth`",
        warning(
            _EVENTS % ("jump", ".0f°") + ", which {evidence} does not explain",
            "check whether its estimator was reset, or lost track",
        ),
        in_map=note(_EVENTS % ("jump", ".0f°") + ", which is normal for a pose in the map frame"),
        plot="angles",
    ),
    rule(
        "held",
        "The quaternion is refreshed less often than it is sent, or most samples are duplicates. "
        "A note if it is held for under {t.held_s} s",
        warning(
            "the orientation is a held value: it is refreshed at {refresh_hz:.3g} Hz, "
            "but sent at {rate_hz:.3g} Hz",
            "raise the rate of its source",
        ),
        plot="angles",
    ),
    rule(
        "orientation_noise",
        "The orientation often steps {t.return_step:deg}° away and comes straight back. "
        "An error from {t.gross_deg:g}°",
        warning(
            "the orientation steps away and back in {share:.0%} of its samples, by about {size_deg:.0f}°",
            "check its filter, and that it has only one source",
        ),
        plot="angles",
    ),
    rule(
        "fused",
        "The orientation is [estimated](raw-imus.md)",
        note("the orientation is estimated from the gyro and accelerometer, so its heading is relative"),
        absolute=note("the orientation is estimated from the gyro, accelerometer and magnetometer"),
    ),
]

SECTIONS["Timing"] = [
    rule(
        "gaps",
        "An interval of a steady stream is longer than five periods and `dropout_seconds`, or that of any "
        "IMU or odometry is over {t.outage_s:g} s. An error if it is an outage, or if gaps take "
        "{t.outage_share:.0%} of a recording. "
        "Only a note if gaps are rare and shorter than half of `stale_seconds`; and for a "
        "localiser, telemetry, and a link of `/tf` that is not odometry",
        warning(
            "its stamps have " + _EVENTS % ("gap", "duration"),
            "check its source, its clock, the connection and the CPU load",
        ),
        at_rest=note(_EVENTS % ("gap", "duration") + ", which is normal for a localiser at rest"),
        everywhere=note(
            "all streams stopped together: " + _EVENTS % ("gap", "duration"),
            "check what they share, such as the recorder",
        ),
        logger=note(
            "the logger dropped data: " + _EVENTS % ("gap", "duration"), "use a faster card, or log less"
        ),
        blinds_tilt=True,
        plot="intervals",
    ),
    rule(
        "no_data",
        "A steady stream, or a named one, has been silent for `stale_seconds`, or any IMU or odometry for "
        "{t.outage_s:g} s. Or a sensor has sent only duplicates. It is an error if that is an outage, "
        "with `min_rate_hz`, and if a recording has no sample of a named topic or, when none is named, of "
        "one in `per_topic`. A late start is reported if it takes {t.startup_s:g} s and "
        "{t.outage_share:.0%} of a recording",
        warning("no data for {seconds:.1f} s", "check its publisher"),
        ended=warning(
            "no data in the last {seconds:duration} of the recording", "check why its source stopped"
        ),
        started=error(
            "{stream} has no data in the first {seconds:duration}", "check why its source started late"
        ),
        paused=warning("no data for {seconds:.1f} s: /clock has stopped", "resume the simulation or the bag"),
        not_yet=warning("no data yet, although it has a publisher", "check that publisher"),
        never=error("it has no samples", "check --start and --end"),
        absent=error(
            "{stream} has settings in per_topic, but no samples",
            "check its source, or name the topics that you need with --topic",
        ),
        blinds_tilt=True,
    ),
    rule(
        "low_rate",
        "The mean rate, with the gaps, is below `min_rate_hz`. In a fleet, a warning if a stream has less "
        "than {t.fleet_slow_share:.0%} of its usual rate",
        error("the rate is {rate_hz:.4g} Hz, below the limit of {limit} Hz", "check its source"),
        fleet=warning(
            "its rate is {rate_hz:.3g} Hz, against {usual_hz:.3g} Hz in the fleet", "check its driver"
        ),
        unfit_from=None,
        plot="intervals",
    ),
    rule(
        "zero_stamps",
        "Stamps are zero. Only a note if that is rare, or the stream is not steady",
        warning("{samples:#stamp} of zero, so the receive time is used", "set the stamp at its source"),
        unfit_from=Level.WARN,
    ),
    rule(
        "repeated_stamps",
        "A stamp equals the one before. Only a note if that is rare; if the samples are duplicates, except "
        "for an IMU; and if the stream is not steady, except on `/tf`",
        warning("{samples:#repeated stamp}", "send each sample once, with its own stamp"),
        link=warning(
            "{samples:#transform} of {link} had the stamp of a different one, and the last is used",
            "give each its own stamp, and keep to one publisher",
        ),
        unfit_from=Level.WARN,
    ),
    rule(
        "backward_stamps",
        "A stamp is before the previous one. Only a note if that is rare, unless a recording has a restart: "
        "a step back of over 0.1 s, as when a bag loops. Nothing is measured across that",
        warning(
            "its stamps have " + _EVENTS % ("backward step", "duration"),
            "unless it was restarted, check its clock, and that it has only one source",
        ),
        link=warning(
            "the stamps of {link} went {largest:duration} back and returned, {count:#time}",
            "check its clock, and that it has only one publisher",
        ),
        plot="intervals",
    ),
    rule(
        "latency",
        "The stamps of an IMU or of odometry are over {t.late_s} s from the receive time. From "
        "{t.other_clock_s:g} s it is reported only in a recording, and old stamps are then only a note",
        warning("its stamps are {seconds:duration} old when they arrive", "check its buffers and its clock"),
        ahead=warning("its stamps are {seconds:duration} in the future", "synchronise the clocks"),
        other_clock=note(
            "its stamps are {seconds:duration} behind the log times",
            "unless it was simulated or played from a bag, synchronise the clocks",
        ),
        unfit_from=Level.WARN,
    ),
    rule(
        "other_clock",
        "In a recording, the stamps of two IMUs, odometries or steady links of `/tf` are "
        "{t.other_clock_s:g} s apart",
        warning(
            "the stamps of {stream} are {seconds:duration} {side} those of {other}",
            "to combine them in a filter or in TF, give both one clock and the same use_sim_time",
        ),
    ),
]


SECTIONS.update(IMU_SECTIONS)
SECTIONS["An IMU on a drive"] = DRIVE_RULES

SECTIONS["Several streams"] = [
    rule(
        "own_parent",
        "A transform has the same frame as its parent and its child",
        warning(
            "{frame} is its own parent in {samples:#transform}, which TF ignores",
            "fix the frame names in the publisher",
        ),
    ),
    rule(
        "differs",
        "In a recording, the RMS angle to the `relative_to` stream is over {t.relative_rms_deg[0]:g}°; "
        "an error from {t.relative_rms_deg[1]:g}°",
        error(
            "it differs from {other} by an RMS of {rms_deg:.1f}°",
            "if both measure the same body, find the mount between them with `quat-gpu align`",
        ),
        unfit_from=None,
        plot="angles",
    ),
]

SECTIONS["Samples without a result"] = [
    rule(
        "no_transform",
        "A transform for `target_frame` or a frame pair is missing or too old. An error if the topic is "
        "named, and a note at the very start and end of `/tf`",
        warning("{count:#sample} without a result: {why}"),
        silent=warning("{why}"),
        at_edge=note("{count:#sample} without a result: TF starts just after or ends just before"),
        blinds_tilt=True,
    ),
    rule(
        "unmatched",
        "Samples had no match in the `relative_to` stream (`max_gap`). Only a note for up to "
        "{t.few_unmatched} samples, or {t.few_unmatched_share:.1%}",
        warning(
            "{count:#sample} without a result: their stamps are outside the time range of {other}, "
            "or in a gap longer than max_gap",
            "if the two clocks differ, `quat-gpu align` finds the offset",
        ),
    ),
    rule(
        "malformed",
        "Messages could not be decoded",
        warning("{count:#malformed message} skipped: {why}"),
        blinds_tilt=True,
    ),
]

SECTIONS["Only in the node"] = [
    rule(
        "no_publisher",
        "An error if the topic is named. A warning if it was steady, or if no topic has been found. "
        "In the first {t.startup_s:g} s, "
        "this and whatever else a topic still waits for are only warnings",
        error("no publisher", "check the topic's name, and that its driver runs"),
        any=warning("no orientation topic has been found yet"),
        tf=error("TF has no publisher", "start what publishes these frames, such as robot_state_publisher"),
        blinds_tilt=True,
    ),
    rule(
        "unreadable",
        "The message type cannot be read, or the setting `reliability` does not match the publisher. "
        "A warning if only some of several types are not read",
        error("{why}"),
        best_effort=error("the publisher is best effort, so nothing arrives", "set reliability to auto"),
        several_types=warning(
            "it is published as {types}; only {read} is read", "give each type its own topic"
        ),
        blinds_tilt=True,
    ),
    rule(
        "behind",
        "The node itself was held up for over `stale_seconds`, or for long enough to explain `gaps` or "
        "`latency`",
        warning("the node was behind by {seconds:duration}", "check the CPU load on its computer"),
        blinds_tilt=True,
    ),
    rule(
        "lost",
        "Messages were [lost](node.md#delivery)",
        warning("{at_least}{count:#message} lost", "check the CPU load and the network"),
    ),
    rule(
        "unnamed_frame",
        "`corrected` waits for a name for its rotated frame. Only a note while it has no subscriber",
        warning("corrected needs a name for its rotated frame", "set {settings}"),
    ),
    rule(
        "tf_refused",
        "`publish_tf` sends nothing, because TF would no longer be a tree",
        error(
            "publish_tf is held back: {child} already has the parent {other}",
            "set target_frame to {root}, the root of its tree",
        ),
        taken=error(
            "publish_tf is held back: another publisher already gives {child} the parent {other}",
            "turn one of the two off",
        ),
        loop=error(
            "publish_tf is held back: {child} as a child of {parent} would make a loop",
            "set output_world_frame to a frame that is not below {child}",
        ),
        unnamed=error("publish_tf is held back: one of its frames has no name", "set {setting}"),
        unfit_from=None,
    ),
    rule("device", "Which device computes", note("computing on {name}")),
    rule("device_note", "Why another device is not used. A warning if it failed in use", note("{why}")),
]

SECTIONS["Only in a fleet"] = [
    rule(
        "missing_sensor",
        "A recording lacks a steady stream that {t.fleet_others} others, and two thirds of all, have",
        warning("it is missing, while {others} of the {recordings} recordings have it", "check its driver"),
    ),
]


def ignoring(codes: Collection[str], found: Iterable[Finding]) -> list[Finding]:
    return [explained(each, "ignored") if each.code in codes else each for each in found]


def of_unknown_codes(codes: Iterable[str]) -> list[str]:
    """A note on the codes in `ignore` that no finding has, such as those of an older release."""
    unknown = sorted(set(codes) - RULES.keys())
    return [f"ignore has no effect for {', '.join(unknown)}: no finding has that code"] if unknown else []


def makes_unfit(found: Finding) -> bool:
    lowest = RULES[found.code].unfit_from
    return lowest is not None and found.level >= lowest
