"""The findings and values of an IMU, as pure functions of its model.

A finding states what was observed. Its level follows the harm, and it names a cause only if that has passed
a test.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from quat_gpu_node.batch import Array
from quat_gpu_node.finding import Advice, Finding, Level, finding
from quat_gpu_node.imu.agreement import KEEP_STILL, TURN_IT
from quat_gpu_node.imu.estimate import FEWEST_BLOCKS, Estimate, Observation, Unknown, lengths, median
from quat_gpu_node.imu.fields import FIELDS, Fields
from quat_gpu_node.imu.limits import LIMITS
from quat_gpu_node.imu.model import Model, remedied
from quat_gpu_node.imu.remedies import Cause, undoing, undoing_in_the_field
from quat_gpu_node.imu.rules import TILT_ALL_WAYS
from quat_gpu_node.imu.signals import Noise, holding, measure_noise
from quat_gpu_node.imu.table import GRAVITY
from quat_gpu_node.text import in_a_list
from quat_gpu_node.timeline.axis import Placement, start_text

_RECENT_S = 5
_FEW_CHANGES = 6
_ATTITUDES = {0: "on its end", 1: "on its side", 2: "upside down"}


class _Sensor(NamedTuple):
    name: str
    unit: str
    per_si: float
    value_unit: str
    noise_limits: tuple[float, float]


_SENSORS = {
    "gyro": _Sensor("gyro", "°/s", math.degrees(1), "deg_s", LIMITS.gyro_noise),
    "accel": _Sensor("accelerometer", " m/s²", 1.0, "m_s2", LIMITS.accel_noise),
}


class Context(NamedTuple):
    """What the words of a finding depend on."""

    topic: str
    node_name: str = ""
    placement: Placement | None = None
    is_live: bool = False
    is_message: bool = True
    takes_a_mount: bool = True
    needed_first: Mapping[str, object] | None = {}
    """The settings that any further advice builds on. None if those are open: only a scale holds then."""

    def when(self, seen: Observation, model: Model) -> dict[str, Any]:
        """The facts of an observation's time. Its words are empty if it lasts throughout."""
        ends = np.array([seen.start_s, seen.end_s])
        start, end = (self.placement.of_seconds(ends) if self.placement else ends).clip(0).tolist()
        is_throughout = seen.end_s - seen.start_s > 0.95 * np.ptp(model.table.time) or self.is_live
        when = "" if is_throughout else f", between {start_text(start)} and {start_text(end)}"
        return {"at_s": start, "end_s": end, "seconds": seen.seconds, "when": when}

    def is_over(self, seen: Observation, model: Model) -> bool:
        """The node keeps old motion as evidence, but shows an event only for a while."""
        return self.is_live and seen.end_s < model.table.time[-1] - _RECENT_S

    def advice(self, causes: Sequence[Cause]) -> dict[str, Any]:
        """The facts of these causes, with the first one's remedy."""
        advice = [
            Advice.to_set(self.topic, mistakes, words, {**(self.needed_first or {}), **settings})
            if settings and (self.needed_first is not None or settings.keys() == {"accel_scale"})
            else Advice(mistakes, words)
            for mistakes, words, settings in causes
        ]
        first = advice[0]
        remedy = first.how(self.topic, self.node_name) if first.settings else "mend the other faults first"
        return {"advice": advice, "cause": first.cause, "remedy": remedy}


@np.errstate(all="ignore")
def findings(model: Model | None, fields: Fields, context: Context) -> list[Finding]:
    if not model:
        motion = "record 3 s of stamped samples, at 2 Hz or more"
        return [finding("unchecked", parts="its gyro and accelerometer", motion=motion)]
    found = [*_of_outages(model, fields, context), *_of_disagreement(model, context)]
    found += _of_magnetometer(model, context)
    if model.causes:
        # A sensor's own faults show only on its right axes, and in its right unit.
        context = context._replace(needed_first=model.proven.settings if model.proven else None)
        model = remedied(model, model.causes[0])
    for judge in (_of_orientation, _of_gyro_bias, _of_accelerometer):
        found += judge(model, context)
    found += _of_readings(model, fields, context)
    if not any(each.code in ("convention", "disagreement") for each in found):
        found += (*_of_attitude(model, context), *_of_unchecked(model))
    return found


@np.errstate(all="ignore")
def values(model: Model | None, fields: Fields) -> dict[str, object]:
    if not model:
        return {"convention": "unchecked"}
    agreement = model.agreement
    found: dict[str, object] = {"convention": _state(model)}
    angles = {"gravity_error_deg": agreement.gravity_error, "gyro_error_deg": agreement.gyro_error}
    found |= {name: math.degrees(angle) for name, angle in angles.items() if angle is not None}
    for name, quantity, factor in (
        ("gravity_m_s2", model.gravity, 1),
        ("gyro_scale", model.gyro_scale, 1),
        ("gyro_bias_deg_s", model.gyro_bias, math.degrees(1)),
        ("drift_deg_per_min", model.drift, math.degrees(60)),
    ):
        if isinstance(quantity, Estimate):
            found[name] = factor * float(np.abs(quantity.value).max())
    for part, sensor in _SENSORS.items():
        if (noise := _noise(model, part).calmest) is not None:
            found[f"{part}_noise_{sensor.value_unit}"] = noise * sensor.per_si
        if stated := fields.deviations[part]:
            found[f"{part}_stated_noise_{sensor.value_unit}"] = stated * sensor.per_si
    return found


def _state(model: Model) -> str:
    if model.disagreement:
        is_named = model.proven or _are_twins(model.causes)
        return "wrong" if is_named else "undecided" if model.causes else "unexplained"
    is_compared = model.agreement.is_shown and model.agreement.gravity_error is not None
    return "consistent" if is_compared else "unchecked"


def _are_twins(causes: Sequence[Cause]) -> bool:
    """A world with Z down and a negated accelerometer give the same numbers in any motion."""
    names = [set(cause.mistakes) for cause in causes[:2]]
    return len(causes) > 1 and bool(names[0] & {"ned_frd", "enu_flu"}) and "negated_accelerometer" in names[1]


def _of_outages(model: Model, fields: Fields, context: Context) -> Iterator[Finding]:
    for part, signal in (("gyro", model.gyro), ("accel", model.accel)):
        # What an accel_topic does not give is its silence, which is a finding of its own.
        is_absent = part in fields.unreported or (part == "accel" and model.setup.settings.accel_topic)
        if not signal.outage or (is_absent and "stuck" not in signal.outage.how):
            continue
        how, seen = signal.outage
        if not context.is_over(seen, model):
            case = "briefly" if seen.seconds < FEWEST_BLOCKS else "absent" if how == "all zero" else ""
            yield finding(f"{part}_dead", case, how=how, **context.when(seen, model))


def _of_disagreement(model: Model, context: Context) -> Iterator[Finding]:
    if not model.disagreement:
        return
    tilt, turn, raw, spin, share = model.disagreement
    tolerance = math.radians(model.setup.settings.gravity_tolerance_deg)
    words, numbers, is_gross = [], {}, False
    if tilt:
        words.append(f"{math.degrees(tilt.size):.0f}° from gravity")
        numbers["gravity_error_deg"], is_gross = (
            math.degrees(tilt.size),
            tilt.size > LIMITS.gross_tilt * tolerance,
        )
    if turn:
        miss_deg_s = math.degrees(turn.size)
        # A bias that comes or goes makes the part without it disagree.
        has_bias = model.at_rest.any() and model.gyro_bias.exceeds(LIMITS.gyro_bias[0])
        gyro = "the gyro less its reading at rest" if has_bias else "the gyro"
        words.append(f"{miss_deg_s:.1f}°/s from {gyro}")
        numbers["gyro_error_deg"], is_gross = miss_deg_s, is_gross or share > LIMITS.gyro_miss[1]
    if raw:
        words.append(f"{math.degrees(raw.size):.0f}° from how gravity moves in 2 s")
        numbers["gravity_error_deg"], is_gross = math.degrees(raw.size), raw.size > LIMITS.tilted
    if spin:
        words.append(f"at {math.degrees(spin.size):,.0f}°/s, with no centripetal force")
        numbers["deg_s"], is_gross = math.degrees(spin.size), True
    longest = max(filter(None, (tilt, turn, raw, spin)), key=lambda seen: seen.end_s - seen.start_s)
    facts: dict[str, Any] = context.when(longest, model) | numbers
    facts["plot"] = "gravity" if tilt or raw else "rates"
    subject = "the gyro" if raw or spin else "the orientation"
    facts["seen"] = f"{subject} is {' and '.join(words)}" + ("" if model.causes else facts["when"])
    if model.causes and model.witness.turns_alike is not None:
        facts["seen"] += (
            f", and {model.witness.name} turns the {'same' if model.witness.turns_alike else 'other'} way"
        )
    level = Level.ERROR if is_gross else Level.WARN
    if not model.causes:
        yield finding("disagreement", level=level, **facts)
    elif model.proven:
        yield finding("convention", level=level, **facts, **context.advice(model.causes))
    else:
        others = [cause.words for cause in model.causes[1:]]
        case, other = "undecided", others[0] if len(others) == 1 else f"one of {len(others)} other causes"
        if _are_twins(model.causes):
            case, other = "twins", others[0]
        elif model.agreement.has_tilted:
            is_of_vectors = not {"gyro_axes", "accel_axes"}.isdisjoint(model.causes[0].settings)
            case = "or_quaternion" if is_of_vectors else "or_heading"
        yield finding("convention", case, level=level, other=other, **facts, **context.advice(model.causes))


def _of_orientation(model: Model, context: Context) -> Iterator[Finding]:
    if model.frozen and model.frozen.size > LIMITS.frozen and not context.is_over(model.frozen, model):
        yield finding("frozen", turn_deg=math.degrees(model.frozen.size), **context.when(model.frozen, model))
    if isinstance(delay := model.delay, Estimate) and delay.exceeds(LIMITS.delay_s[0]):
        late, early = "the orientation", "the gyro"
        if delay.value < 0:
            late, early = early, late
        level = Level.of(abs(delay.value), LIMITS.delay_s)
        yield finding("delay", level=level, late=late, early=early, seconds=abs(float(delay.value)))
    limit = math.radians(model.setup.settings.drift_deg_per_min) / 60
    if isinstance(model.drift, Estimate) and model.drift.exceeds(limit):
        yield finding("drift", deg_per_min=math.degrees(abs(model.drift.value)) * 60)


def _of_gyro_bias(model: Model, context: Context) -> Iterator[Finding]:
    bias = model.gyro_bias
    if not (isinstance(bias, Estimate) and bias.exceeds(LIMITS.gyro_bias[0])):
        return
    size, rests = float(np.abs(bias.value).max()), model.at_rest & model.has_gyro
    up = median(model.table.blocks.accel[rests if rests.any() else slice(None)])
    is_vertical = abs(up @ bias.value) > 0.95 * lengths(up) * lengths(bias.value)
    is_witnessed = model.witness.moves is not None and (model.witness.moves[rests] == 0).any()
    if is_vertical and not (is_witnessed or model.agreement.gravity_error is not None):
        yield finding("gyro_bias", "or_turn", deg_s=math.degrees(lengths(bias.value)))
        return
    if is_vertical and not (rests.any() or model.agreement.has_tilted):
        level = Level.of(size * len(rests), (0, LIMITS.gross_heading))
        yield finding("drift", "or_bias", level=level, deg_per_min=math.degrees(size) * 60)
        return
    # Where the parts still disagree, the reading at rest may not be the gyro's bias throughout.
    settings = {} if model.disagreement else undoing(model.setup.settings, "gyro", offset=bias.value)
    yield finding(
        "gyro_bias",
        level=Level.of(size, LIMITS.gyro_bias),
        deg_s=math.degrees(size),
        vector=_spelt(np.degrees(bias.value)),
        where="at rest" if rests.any() else "beyond the orientation's turn",
        **context.advice([Cause(("gyro_bias",), "the gyro has a bias", settings)]),
    )


def _of_accelerometer(model: Model, context: Context) -> Iterator[Finding]:
    settings, weight, scale, offset = (
        model.setup.settings,
        model.weight,
        model.accel_scale,
        model.accel_offset,
    )
    if isinstance(scale, Estimate) and isinstance(offset, Estimate) and offset.exceeds(LIMITS.accel_bias[0]):
        gain = scale.value if scale.exceeds(LIMITS.gravity_share[0], 1) else 1.0
        cause = Cause(
            ("accel_bias",),
            "the accelerometer has an offset",
            undoing(settings, "accel", gain=gain, offset=offset.value),
        )
        size = float(lengths(offset.value))
        level = Level.of(size, LIMITS.accel_bias)
        yield finding(
            "accel_scale",
            "offset",
            level=level,
            m_s2=size,
            vector=_spelt(offset.value),
            **context.advice([cause]),
        )
        return
    if not weight.wrong:
        return
    gain = weight.unit / GRAVITY
    facts: dict[str, Any] = context.when(weight.wrong, model) | {
        "gravity_m_s2": weight.wrong.size,
        "scale": gain,
    }
    level = max(Level.of(abs(weight.wrong.size / GRAVITY - 1), LIMITS.gravity_share), Level.WARN)
    if not (weight.is_steady and weight.shows_gravity) or model.disagreement:
        yield finding("accel_scale", level=level, **facts)
        return
    is_in_g = abs(weight.unit - 1) < LIMITS.gravity_share[1]
    words, gain = ("it is in g", 1 / GRAVITY) if is_in_g else ("its scale is wrong", float(f"{gain:.3g}"))
    causes = [Cause(("accel_scale",), words, undoing(settings, "accel", gain=gain))]
    if is_in_g and settings.fuse:
        yield finding("accel_scale", "fused", **facts, **context.advice(causes))
    elif isinstance(offset, Unknown) and abs(gain - 1) < LIMITS.largest_offset / GRAVITY:
        causes.append(Cause(("accel_bias",), "the accelerometer has an offset", {}))
        yield finding("accel_scale", "either", level=level, **facts, **context.advice(causes))
    else:
        yield finding("accel_scale", "explained", level=level, **facts, **context.advice(causes))


def _spelt(vector: Array) -> str:
    return ", ".join(f"{round(each, 1) + 0.0:.1f}" for each in vector.tolist())


def _noise(model: Model, part: str) -> Noise:
    works = model.has_gyro if part == "gyro" else model.has_accel
    return measure_noise(
        model.table, part, works, model.at_rest, _SENSORS[part].noise_limits[1] * _unit(model, part)
    )


def _unit(model: Model, part: str) -> float:
    """An accelerometer's readings may be in a smaller unit, such as its counts."""
    return max(model.weight.unit / GRAVITY, 1) if part == "accel" and model.weight.wrong else 1.0


def _of_readings(model: Model, fields: Fields, context: Context) -> Iterator[Finding]:
    if rates := holding(model.table.blocks):
        is_harmless = 1 / rates[0] < LIMITS.held_s
        yield finding("held_readings", is_harmless=is_harmless, refresh_hz=rates[0], rate_hz=rates[1])
    for part, signal in (("gyro", model.gyro), ("accel", model.accel)):
        sensor, noise, stated = _SENSORS[part], _noise(model, part), fields.deviations[part]
        facts: dict[str, Any] = {"sensor": sensor.name, "unit": sensor.unit, "plot": part}
        if seen := signal.clipping:
            yield finding("saturated", limit=seen.size * sensor.per_si, **facts, **context.when(seen, model))
        at_rest = (noise.calmest or 0) / _unit(model, part) if noise.is_of_rest else 0
        if at_rest > sensor.noise_limits[0]:
            yield finding("noise", noise=at_rest * sensor.per_si, **facts)
        elif seen := noise.in_motion:
            # Rough ground, a landing or a walk shake a sound sensor for a while.
            level = Level.WARN if seen.seconds > np.count_nonzero(~model.at_rest) / 2 else Level.OK
            facts |= context.when(seen, model)
            yield finding("noise", "moving", level=level, noise=seen.size * sensor.per_si, **facts)
        elif at_rest > LIMITS.understated_noise * stated > 0:
            cause = Cause(
                ("covariance",),
                "the covariance is too small",
                {f"{part}_stddev": [float(f"{at_rest:.2g}")] * 3},
            )
            facts |= context._replace(needed_first={}).advice([cause])
            yield finding(
                "noise", "understated", noise=at_rest * sensor.per_si, stated=stated * sensor.per_si, **facts
            )


def _of_magnetometer(model: Model, context: Context) -> Iterator[Finding]:
    # An autopilot logs zeros for a magnetometer that it does not have.
    if not (field := model.magnetometer) or not (field.strength or context.is_message):
        return
    level = Level.ERROR if model.setup.settings.fuse else Level.WARN
    (lowest, highest), iron = LIMITS.field_tesla, field.iron
    if field.unit:
        yield finding("mag_field", "unit", tesla=field.strength, **context.advice([field.unit]))
    elif not lowest < field.strength < highest:
        yield finding("mag_field", "strength", tesla=field.strength)
    elif field.causes:
        other = field.causes[-1].settings.get("mag_axes", "")
        yield finding("mag_field", "axes", level=level, other=other, **context.advice(field.causes))
    elif iron and iron.heading_error > LIMITS.iron_error and iron.is_needed:
        cause = Cause(
            ("iron",),
            "the magnetometer is not calibrated",
            undoing_in_the_field(model.setup.settings, iron.matrix, iron.bias),
        )
        yield finding(
            "mag_field", "iron", error_deg=math.degrees(iron.heading_error), **context.advice([cause])
        )
    elif field.turns_otherwise:
        yield finding("mag_field", "turns", level=level)
    elif seen := field.disturbance:
        level = Level.WARN if seen.size > LIMITS.field_share[1] else Level.OK
        yield finding("mag_field", level=level, share=seen.size, **context.when(seen, model))


def _of_attitude(model: Model, context: Context) -> Iterator[Finding]:
    settings, forces = model.setup.settings, model.table.blocks.accel[model.has_accel]
    is_rotated = any(settings.mount_rpy_deg + settings.world_rpy_deg)
    if is_rotated or not context.takes_a_mount or model.agreement.gravity_error is None:
        return
    ups = forces / lengths(forces)[:, None] * (-1 if model.setup.is_ned else 1)
    axis = int(np.abs(usual := median(ups)).argmax())
    if (ups[:, axis] * np.sign(usual[axis]) > 0.92).mean() > 0.8 and (axis != 2 or usual[axis] < 0):
        yield finding("not_upright", how=_ATTITUDES[axis])


def _of_unchecked(model: Model) -> Iterator[Finding]:
    agreement, works = model.agreement, {"gyro": model.has_gyro.any(), "accel": model.has_accel.any()}
    motions = {
        f"the {_SENSORS[part].name}, which gives no usable readings": "" for part in works if not works[part]
    }
    if works["gyro"] and agreement.gyro_error is None and not agreement.is_shown:
        is_raw = agreement.gravity_error is None
        motions["the gyro's axes and scale"] = TILT_ALL_WAYS if is_raw else TURN_IT
    elif agreement.gyro_error is not None and agreement.unturned_axes:
        axes = in_a_list(list(agreement.unturned_axes))
        motions[f"the gyro's {axes}"] = f"rotate it by 30° about {axes}"
    if works["gyro"] and isinstance(model.gyro_bias, Unknown):
        motions["the gyro's bias"] = KEEP_STILL
    if works["accel"] and isinstance(model.gravity, Unknown):
        motions["the accelerometer's scale"] = model.gravity.needs
    if motions:
        motion = ", and ".join(dict.fromkeys(filter(None, motions.values())))
        yield finding("unchecked", parts="; ".join(motions), motion=motion)


def of_fields(fields: Fields, bad: Mapping[str, int], frame_changes: float) -> Iterator[Finding]:
    """`bad` counts the recent samples with a bad variance, by part."""
    if names := [FIELDS[part] for part in bad]:
        yield finding(
            "covariance",
            fields=" and ".join(names),
            settings=_deviations_of(names),
            samples=max(bad.values()),
        )
    elif unknown := fields.unknown:
        words = "the covariances" if len(unknown) == len(FIELDS) else " and ".join(unknown)
        yield finding("covariance", "zeros", fields=words, settings=_deviations_of(unknown))
    if frame_changes > 2:
        yield finding("frame_id", "changes", is_harmless=frame_changes <= _FEW_CHANGES, count=frame_changes)
    elif fields.frame_id == "":
        yield finding("frame_id", is_harmless=frame_changes > 0)


def _deviations_of(names: Collection[str]) -> str:
    """The settings that replace these covariances."""
    return in_a_list([f"{part}_stddev" for part, name in FIELDS.items() if name in names])
