"""Judges what the audit of an IMU has measured."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator
from functools import partial
from typing import Any

import numpy as np

from quat_gpu_node.batch import Array
from quat_gpu_node.estimators.inertial import GRAVITY
from quat_gpu_node.health.catalog import TILT_ALL_WAYS, finding, without_effects
from quat_gpu_node.health.imu.audit import Audit, Measured
from quat_gpu_node.health.imu.convention import Verdict
from quat_gpu_node.health.imu.explanations import advise, axes_in_words, remedy
from quat_gpu_node.health.imu.fields import BAD_VARIANCES, FIELDS, Fields
from quat_gpu_node.health.imu.fit import RIGHT_AXES, is_in_degrees
from quat_gpu_node.health.imu.outages import CLIPPED, DEAD, dead_sensors
from quat_gpu_node.health.imu.remedies import undoing
from quat_gpu_node.health.imu.strapdown import Strapdown, accelerometer_twin
from quat_gpu_node.health.imu.windows import lengths
from quat_gpu_node.health.measure.tally import Count, Tally
from quat_gpu_node.health.status import Advice, Finding, Level
from quat_gpu_node.health.thresholds import LIMITS
from quat_gpu_node.text import counted, in_a_list
from quat_gpu_node.timeline.axis import Placement

_NAMES = {"gyro": "gyro", "accel": "accelerometer"}
_NAN: dict[str, Count] = {"gyro": "gyro_nan", "accel": "accel_nan"}
_NOISE = {"gyro": ("deg_s", LIMITS.gyro_noise_deg_s), "accel": ("m_s2", LIMITS.accel_noise)}
_REFERENCES = {"gravity_error_deg": "gravity by {:.1f}°", "gyro_error_deg": "the gyro by {:.1f}°/s"}
_MOUNTS = {
    1: ("on its end", [0.0, -90.0, 0.0]),
    -1: ("on its end", [0.0, 90.0, 0.0]),
    2: ("on its side", [90.0, 0.0, 0.0]),
    -2: ("on its side", [-90.0, 0.0, 0.0]),
    -3: ("upside down", [180.0, 0.0, 0.0]),
}
"""The mount to suggest, for each axis of the sensor that may point up."""


class ImuJudge:
    """An audit's findings and values. Those of its fits are kept until it measures again."""

    def __init__(self, audit: Audit) -> None:
        self.audit = audit
        self._judged: tuple[Measured | None, bool] | None = None
        self._found: list[Finding] = []
        self._values: dict[str, object] = {}

    def report(
        self, recent: Tally, placement: Placement | None, node_name: str, *, zeroed: bool
    ) -> tuple[list[Finding], dict[str, object]]:
        audit, measured = self.audit, self.audit.measured
        if not self._judged or self._judged[0] is not measured or self._judged[1] != zeroed:
            self._judged, self._values = (measured, zeroed), _values(audit, measured)
            self._found = [*_of_measured(audit, measured, node_name)] if measured else []
            self._found += _of_unchecked(measured, self._values)
            if measured and not zeroed:
                self._found += _of_attitude(audit, measured, node_name)
        found = list(self._found)
        if audit.outages.sums:
            outages = audit.outages.placed(placement)
            found += (
                *_of_outages(outages, audit.fields.unreported, measured),
                *_of_freezing(outages, measured),
            )
        values, drift = dict(self._values), audit.drift.deg_per_min
        if drift is not None:
            values["drift_deg_per_min"] = drift
            if drift > audit.subject.settings.drift_deg_per_min and not audit.verdict.is_alarm:
                found.append(finding("drift", deg_per_min=drift))
        if not (audit.subject.lookback.is_live or any(each.level == Level.ERROR for each in found)):
            found += _of_parts(audit, placement, {each.code for each in found if each.level})
        if audit.subject.source.is_message:
            found += _of_fields(audit.fields, recent)
        return found, values


def _values(audit: Audit, measured: Measured | None) -> dict[str, object]:
    if not measured:
        return {"convention": "unchecked"}
    verdict, scale, bias = measured.verdict, measured.gyro_scale, _bias_deg_s(measured)
    values = {
        "convention": "wrong" if measured.races else verdict.state(audit.own),
        **verdict.numbers,
        "gravity_m_s2": measured.gravity,
        # Gravity shows the scale only roughly.
        "gyro_scale": scale if verdict.gyro_scale or _is_wrong(scale) else None,
        "gyro_bias_deg_s": None if bias is None else float(np.abs(bias).max()),
    }
    for part, (unit, _) in _NOISE.items():
        at_rest, in_motion = _noise(measured, part)
        values[f"{part}_noise_{unit}"] = in_motion if at_rest is None else at_rest
        values[f"{part}_stated_noise_{unit}"] = _stated_noise(audit, part) or None
    return {name: value for name, value in values.items() if value is not None}


class _Fixes:
    """The line to paste for a vector's fault. It includes that vector's axes and scale, if known."""

    def __init__(self, audit: Audit, measured: Measured, node_name: str) -> None:
        self._subject, self._node_name = audit.subject, node_name
        verdict, strapdown, scale = measured.verdict, measured.strapdown, measured.gyro_scale
        self._axes = {"gyro": RIGHT_AXES, "accel": RIGHT_AXES}
        if verdict.state(audit.own) == "wrong" and len(verdict.suspects) == 1:
            self._axes = {"gyro": verdict.suspects[0].gyro_axes, "accel": verdict.suspects[0].accel_axes}
        elif not (strapdown.open_axes or accelerometer_twin(strapdown.axes)):
            self._axes["gyro"] = strapdown.axes
        self._gains = {"gyro": float(f"{scale:.3g}") if scale and _is_wrong(scale) else 1.0, "accel": 1.0}
        if measured.impossible_rate or (scale and is_in_degrees(scale)):
            self._gains["gyro"] = math.degrees(1)

    def advice(self, mistake: str, cause: str, vector: str, **fault: Any) -> Advice:
        """`fault` has any of the `axes`, `gain` and `offset` that `undoing` takes."""
        fault = {"axes": self._axes[vector], "gain": self._gains[vector], **fault}
        settings = undoing(self._subject.settings, vector, **fault)
        return Advice.to_set(self._subject.topic, (mistake,), cause, settings)

    def to_set(self, mistake: str, cause: str, settings: dict[str, object]) -> dict[str, Any]:
        return self.facts(Advice.to_set(self._subject.topic, (mistake,), cause, settings))

    def facts(self, *advice: Advice) -> dict[str, Any]:
        return {"advice": advice, "remedy": advice[0].how(self._subject.topic, self._node_name)}

    def of(self, mistake: str, cause: str, *others: Advice, **fault: Any) -> dict[str, Any]:
        """The facts for a mistake whose name starts with its vector's."""
        return self.facts(self.advice(mistake, cause, mistake.partition("_")[0], **fault), *others)


def _of_measured(audit: Audit, measured: Measured, node_name: str) -> Iterator[Finding]:
    fixes = _Fixes(audit, measured, node_name)
    of_gyro = [*_of_strapdown(measured.strapdown, fixes), *_of_gyro_scale(measured, fixes)]
    if measured.races:
        yield finding("degrees_as_radians")
    elif not (audit.subject.settings.fuse and of_gyro):
        yield from of_verdict(audit, measured.verdict, node_name)
    yield from of_gyro
    if level := Level.of(abs(delay_s := measured.delay_s), LIMITS.delay_s):
        late, early = ("the orientation", "the gyro")[:: 1 if delay_s > 0 else -1]
        yield finding("delay", level=level, late=late, early=early, seconds=abs(delay_s))
    yield from _of_gravity(measured, fixes, is_fused=audit.subject.settings.fuse)
    yield from _of_bias(measured, fixes)
    if rates := measured.sensors.holding():
        is_harmless = 1 / rates[0] < LIMITS.held_s
        yield finding("held_readings", is_harmless=is_harmless, refresh_hz=rates[0], rate_hz=rates[1])
    for part in _NOISE:
        yield from _of_noise(measured, fixes, part, _stated_noise(audit, part))


def of_verdict(audit: Audit, verdict: Verdict, node_name: str, witness: str = "") -> Iterator[Finding]:
    """`witness` says what another stream showed, if that narrowed the suspects."""
    own, topic, numbers = audit.own, audit.subject.topic, verdict.numbers
    advice = [advise(topic, audit.subject.settings, own, suspect) for suspect in verdict.suspects]
    facts: dict[str, Any] = _errors(numbers) | {"witness": f", and {witness}" * bool(witness)}
    if verdict.state(own) == "wrong":
        first, *twins = advice = sorted(advice, key=_place_among_twins)[:2]
        case, to_fix = "", first
        if (
            _sets_convention(first)
            and not (own.z_down and "ned_orientation" in first.mistakes)
            and (twins or not witness)
        ):
            case = "or_accelerometer" if twins else "confirm"
        elif twin := verdict.suspects[0].as_wrong_order():
            case, to_fix = "or_order", advise(topic, audit.subject.settings, own, twin)
            advice = [first, to_fix]
        elif first.settings and "sensor_axes" in first.mistakes:
            case, advice = (
                "or_quaternion",
                [first, Advice(("quaternion_axes",), "the quaternion has other axes")],
            )
        facts |= {f"{name}_after": value for name, value in verdict.after.items()}
        facts |= {"cause": first.cause, "other": advice[-1].cause, "remedy": remedy(to_fix, topic, node_name)}
        yield finding("convention", case, advice=advice, **facts)
    elif advice:
        test = (
            "tilt the sensor by 30° or more about each axis"
            if verdict.has_gravity
            else "repair the accelerometer"
        )
        others = f", or for {counted(len(advice) - 1, 'other reason')}" * (len(advice) > 1)
        suspects = (Advice(each.mistakes, each.cause) for each in advice)
        facts |= {"cause": advice[0].cause, "others": others, "test": test}
        yield finding("convention", "undecided", level=verdict.level, advice=suspects, **facts)
    if (level := verdict.unexplained) is not None:
        case = "slight" if not level else "besides" if advice else ""
        yield finding("disagreement", case, level=level, **_errors(verdict.after if advice else numbers))


def _errors(numbers: dict[str, float]) -> dict[str, Any]:
    words = " and from ".join(_REFERENCES[name].format(value) for name, value in numbers.items())
    return {**numbers, "errors": words}


def _sets_convention(advice: Advice) -> bool:
    return not {"ned_frd", "enu_flu", "ned_orientation"}.isdisjoint(advice.mistakes)


def _place_among_twins(advice: Advice) -> tuple[bool, bool]:
    return not _sets_convention(advice), "negated_accelerometer" not in advice.mistakes


def _of_strapdown(fit: Strapdown, fixes: _Fixes) -> Iterator[Finding]:
    if fit.is_unexplained:
        yield finding("axes_mismatch", "unexplained", gravity_error_deg=fit.error_deg)
    elif fit.axes != RIGHT_AXES:
        advice = [fixes.advice("gyro_axes", f"the gyro's {axes_in_words(fit.axes)}", "gyro", axes=fit.axes)]
        if twin := accelerometer_twin(fit.axes):
            cause = f"the accelerometer's {axes_in_words(twin)}"
            advice.append(fixes.advice("accelerometer_axes", cause, "accel", axes=twin))
        case, cause = (
            "undecided" if fit.open_axes else "either" * bool(twin),
            ", or ".join(a.cause for a in advice),
        )
        suspects = [Advice(each.mistakes, each.cause) for each in advice]
        facts = {"advice": suspects} if fit.open_axes else fixes.facts(*advice)
        yield finding("axes_mismatch", case, cause=cause, gravity_error_deg=fit.error_deg, **facts)


def _is_wrong(scale: float | None) -> bool:
    return scale is not None and abs(math.log(scale)) >= math.log(LIMITS.gyro_scale)


def _of_gyro_scale(measured: Measured, fixes: _Fixes) -> Iterator[Finding]:
    verdict, scale = measured.verdict, measured.gyro_scale
    facts = partial(fixes.of, "gyro_scale", "the gyro's scale is wrong")
    if measured.impossible_rate:
        yield finding("gyro_scale", "too_fast", deg_s=math.degrees(measured.impossible_rate), **facts())
    elif scale and _is_wrong(scale) and not any(suspect.gyro_in_degrees for suspect in verdict.suspects):
        # Gravity vouches for the orientation only where that tilts.
        is_vouched = not verdict.gyro_scale or (verdict.has_gravity and len(verdict.unturned_axes) < 2)
        case = "degrees" if is_in_degrees(scale) else "" if is_vouched else "or_orientation"
        yield finding(
            "gyro_scale",
            case,
            scale=scale,
            reference="the orientation" if verdict.gyro_scale else "gravity",
            **facts(*[Advice(("heading",), "the heading is wrong")] * (case == "or_orientation")),
        )


def _bias_deg_s(measured: Measured) -> Array | None:
    """The gyro's bias in °/s. None if it is unknown, or if the gyro's unit is in doubt."""
    rest_bias, scale, verdict = measured.sensors.rest_bias, measured.gyro_scale, measured.verdict
    bias = verdict.gyro_bias if rest_bias is None else rest_bias / (scale or 1)
    if bias is None or measured.impossible_rate:
        return None
    return np.degrees(bias) if scale or not verdict.is_alarm or lengths(bias) < 3 * LIMITS.moving else None


def _of_bias(measured: Measured, fixes: _Fixes) -> Iterator[Finding]:
    if (bias := _bias_deg_s(measured)) is None:
        return
    if level := Level.of(size := float(np.abs(bias).max()), LIMITS.gyro_bias_deg_s):
        if measured.sensors.bias_may_be_turn and not measured.has_reference:
            yield finding("gyro_bias", "or_turn", deg_s=float(lengths(bias)))
        else:
            case = "" if measured.gyro_scale else "unit_unknown"
            facts = fixes.of("gyro_bias", "the gyro has a bias", offset=np.radians(bias))
            yield finding("gyro_bias", case, level=level, deg_s=size, vector=_spelt(bias), **facts)


def _spelt(vector: Array) -> str:
    return ", ".join(f"{round(each, 1) + 0.0:.1f}" for each in vector.tolist())


def _of_gravity(measured: Measured, fixes: _Fixes, *, is_fused: bool) -> Iterator[Finding]:
    offset, gravity, sensors = measured.offset, measured.gravity, measured.sensors
    if sensors.lacks_gravity:
        yield finding("gravity_removed", gravity_m_s2=gravity)
        return
    if offset and (level := Level.of(size := float(lengths(offset.vector)), LIMITS.accel_bias)):
        if not offset.may_be_tilt:
            facts = fixes.of("accel_bias", "the accelerometer has an offset", offset=offset.vector)
            yield finding("accel_bias", level=level, m_s2=size, vector=_spelt(offset.vector), **facts)
        elif measured.verdict.unexplained:
            tilt_deg = measured.verdict.numbers["gravity_error_deg"]
            yield finding("accel_bias", "or_tilt", m_s2=size, vector=_spelt(offset.vector), tilt_deg=tilt_deg)
    # Without a rest, gravity is not known well enough for a warning.
    if gravity and (level := Level.of(abs(gravity / GRAVITY - 1), LIMITS.gravity_share)) > (
        not sensors.rest_gravity
    ):
        is_in_g = abs(gravity - 1) < LIMITS.gravity_share[1]
        gain = 1 / GRAVITY if is_in_g else gravity / GRAVITY
        others = [] if is_in_g else [Advice(("accel_bias",), "the accelerometer has an offset")]
        facts = fixes.of("accel_scale", "the accelerometer's scale is wrong", *others, gain=gain)
        facts |= {"gravity_m_s2": gravity, "scale": gravity / GRAVITY}
        if is_in_g:
            yield finding("accel_scale", "fused" if is_fused else "in_g", **facts)
        else:
            yield finding("accel_scale", level=level, **facts)


def _noise(measured: Measured, part: str) -> list[float | None]:
    """A sensor's noise at rest and in motion, in true °/s or m/s²."""
    sensors = measured.sensors
    if part == "gyro":
        per_unit = None if measured.impossible_rate else math.degrees(1 / (measured.gyro_scale or 1))
    else:
        per_unit = 1.0 if sensors.lacks_gravity else GRAVITY / sensors.unit
    return [
        None if None in (noise, per_unit) else (noise or 0) * (per_unit or 0) for noise in sensors.noise[part]
    ]


def _stated_noise(audit: Audit, part: str) -> float:
    return audit.fields.deviations[part] * (math.degrees(1) if part == "gyro" else 1)


def _of_noise(measured: Measured, fixes: _Fixes, part: str, stated: float) -> Iterator[Finding]:
    noises, limits = _noise(measured, part), _NOISE[part][1]
    for case, noise, limit in zip(("", "moving"), noises, limits, strict=True):
        if noise and noise > limit:
            is_doubted = part == "gyro" and not measured.gyro_scale
            yield finding(f"{part}_noise", "unit_unknown" if is_doubted else case, noise=noise)
            return
    if noises[0] and noises[0] > LIMITS.understated_noise * stated > 0:
        deviation = float(f"{math.radians(noises[0]) if part == 'gyro' else noises[0]:.2g}")
        facts = fixes.to_set("covariance", "the covariance is too small", {f"{part}_stddev": [deviation] * 3})
        yield finding(f"{part}_noise", "understated", noise=noises[0], stated=stated, **facts)


def _of_attitude(audit: Audit, measured: Measured, node_name: str) -> Iterator[Finding]:
    subject, axis = audit.subject, measured.upward_axis
    axis = -axis if audit.own.z_down and abs(axis) > 1 else axis
    is_rotated = any(subject.settings.mount_rpy_deg + subject.settings.world_rpy_deg)
    if axis in _MOUNTS and subject.takes_a_mount and not is_rotated:
        how, mount = _MOUNTS[axis]
        advice = Advice.to_set(subject.topic, ("mount",), f"the sensor lies {how}", {"mount_rpy_deg": mount})
        yield finding("not_upright", advice=[advice], how=how, remedy=advice.how(subject.topic, node_name))


def _of_unchecked(measured: Measured | None, values: dict[str, object]) -> Iterator[Finding]:
    if not measured:
        yield finding(
            "unchecked",
            parts="its gyro and accelerometer",
            motion="that takes 3 s of stamped samples, at 4 Hz or more",
        )
        return
    sensors, verdict, strapdown = measured.sensors, measured.verdict, measured.strapdown
    works = {"gyro": sensors.has_gyro.any(), "accel": sensors.has_accel.any() and not sensors.lacks_gravity}
    motions = {f"the {_NAMES[part]}, which gives no usable readings": "" for part in works if not works[part]}
    if not measured.has_reference:
        if (parts := [*strapdown.open_axes, *["scale"] * (strapdown.scale is None)]) and not (
            motions or strapdown.is_alarm
        ):
            motions[f"the gyro's {in_a_list(parts)}"] = TILT_ALL_WAYS
    elif works["gyro"] and not verdict.has_turned:
        motions["the gyro's axes and scale, and the direction of yaw"] = "turn it by 30° over 3 s"
    elif works["gyro"] and verdict.unturned_axes and not verdict.is_alarm:
        axes = in_a_list(list(verdict.unturned_axes))
        motions[f"its {axes}"] = f"rotate it by 30° about {axes}"
    for part, value, words in (
        ("gyro", "gyro_bias_deg_s", "the gyro's bias"),
        ("accel", "gravity_m_s2", "the accelerometer's scale"),
    ):
        if works[part] and value not in values:
            motions[words] = "keep it still for 3 s"
    if motions:
        motion = ", and ".join(dict.fromkeys(filter(None, motions.values())))
        case = "partly" * (values["convention"] == "consistent")
        yield finding("unchecked", case, parts="; ".join(motions), motion=motion)


def _of_outages(outages: Tally, unreported: set[str], measured: Measured | None) -> Iterator[Finding]:
    def facts(count: Count) -> dict[str, Any]:
        return {
            "seconds": outages[count],
            "at_s": outages.worst[count].at_s,
            "when": outages.worst[count].when,
        }

    # One NaN is enough to ruin a filter's state.
    dead, with_nan = dead_sensors(outages), {part: count for part, count in _NAN.items() if outages[count]}
    hows = [DEAD[part][count] for part, count in dead.items() if part not in unreported]
    if len(hows) == 2 and hows[0] == hows[1]:
        yield finding(
            "imu_dead", "absent" * dead["gyro"].endswith("zero"), how=hows[0], **facts(dead["gyro"])
        )
    for part, count in (with_nan | dead).items():
        if part not in unreported:
            case = "briefly" if part not in dead else "absent" * count.endswith("zero")
            yield finding(f"{part}_dead", case, how=DEAD[part][count], **facts(count))
    for part, count in CLIPPED.items():
        if outages[count]:
            limit = outages.worst[count].size * (math.degrees(1) if part == "gyro" else 1)
            yield finding(f"{part}_saturated", limit=limit, **facts(count))
    if outages["vibration"] >= LIMITS.fewest_windows:
        # The readings may be in a smaller unit, such as the sensor's counts.
        m_s2 = outages.worst["vibration"].size * min(GRAVITY / measured.sensors.unit if measured else 1, 1)
        if m_s2 > LIMITS.vibration:
            yield finding("vibration", m_s2=m_s2, **facts("vibration"))
    if outages["spikes"]:
        yield finding("spikes", count=outages["spikes"])


def _of_freezing(outages: Tally, measured: Measured | None) -> Iterator[Finding]:
    # Noise in degrees looks like a turn, and so does a gyro that is stuck.
    if outages["frozen_deg"] >= LIMITS.frozen_deg and not (
        "gyro" in dead_sensors(outages) or (measured and (measured.gyro_scale or 1) > 2)
    ):
        worst, seconds = outages.worst["frozen_windows"], outages["frozen_seconds"]
        yield finding(
            "frozen", seconds=seconds, turn_deg=outages["frozen_deg"], at_s=worst.at_s, when=worst.when
        )


def _of_parts(audit: Audit, placement: Placement | None, known: set[str]) -> Iterator[Finding]:
    """Findings on parts of a recording, for a fault that starts late, or that comes and goes."""
    # A part is too short to measure these, and would blame their effects on something else.
    for span, measured in () if known & {"delay", "accel_bias", "vibration"} else audit.parts():
        for inner in without_effects([*_of_measured(audit, measured, "")]):
            if inner.level == Level.ERROR:
                start, end = (placement.of_seconds(span) if placement else span).tolist()
                yield finding(
                    "intermittent",
                    at_s=start,
                    end_s=end,
                    seconds=end - start,
                    fault=inner.fault,
                    inner=inner.code,
                )
                return


def _deviations_of(fields: Collection[str]) -> str:
    """The settings that replace these covariances."""
    return in_a_list([f"{part}_stddev" for part, name in FIELDS.items() if name in fields])


def _of_fields(fields: Fields, recent: Tally) -> Iterator[Finding]:
    if bad := {FIELDS[part]: recent[count] for part, count in BAD_VARIANCES.items() if recent[count]}:
        yield finding(
            "covariance", fields=" and ".join(bad), settings=_deviations_of(bad), samples=max(bad.values())
        )
    elif unknown := fields.unknown:
        yield finding(
            "covariance",
            "zeros",
            fields="the covariances" if len(unknown) == len(FIELDS) else " and ".join(unknown),
            settings=_deviations_of(unknown),
        )
    if recent["frame_changes"] > 2:
        yield finding("frame_id", "changes", count=recent["frame_changes"])
    elif fields.frame_id == "":
        yield finding("frame_id")
