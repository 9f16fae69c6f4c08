"""Verdicts on what `calibrate` measured and wrote."""

import numpy as np

from bench.score.judge_settings import NO_CHANGE, READINGS, error_before, error_of, harm_by_label
from bench.score.outputs import harmed
from bench.score.truth import GROUND_VEHICLES, truth_of
from bench.score.verdict import Verdict, changes

CLOSE_DEG = 2
_CORRECTIONS = (*READINGS, *NO_CHANGE, "accel_scale", "mag_axes", "mag_bias", "mag_matrix")


def judge_calibrate(trial):
    imus = {imu["topic"]: imu for imu in trial.calibration.get("imus", ())}
    if trial.role == "real":
        for imu in imus.values():
            yield from _of_real(truth_of(trial.streams, imu["topic"]), imu)
        yield from _of_real_drive(trial, imus)
        return
    imu = imus.get(trial.topic, {"settings": {}, "measurements": {}, "left_out": {}})
    truth = truth_of(trial.streams, trial.topic)
    yield from _of_second_drive(trial, imu)
    if truth.truth:
        yield from _of_intervals(truth, imu)
    if trial.role == "sound":
        yield from _of_sound_imu(truth, imu)
    if trial.role == "uncalibrated" and trial.platform in GROUND_VEHICLES:
        errors = {name: _size(truth, imu, name) for name in ("mount_rpy_deg", "world_rpy_deg")}
        text = "; ".join(
            f"{name} {imu['left_out'].get(name, f'{size:.1f}° off')}" for name, size in errors.items()
        )
        yield Verdict("mount and heading", max(errors.values()) <= CLOSE_DEG, text)


def _corrections(imu):
    """What it measured and wrote, apart from what it was given."""
    return {
        name: value
        for name, value in imu["settings"].items()
        if name in _CORRECTIONS and name in imu["measurements"]
    }


def _size(truth, imu, name):
    return np.linalg.norm(error_of(truth, name, imu["settings"].get(name, NO_CHANGE[name]))[0])


def _of_second_drive(trial, imu):
    before = trial.errors["before"]
    after = trial.errors.get("file", before)
    text = (
        f"{changes(before, after)} | {_corrections(imu) or trial.calibration.get('refused', 'no correction')}"
    )
    if "file" in trial.errors:
        harms = harmed(before, after)
        yield Verdict("harmless file", not harms, f"{', '.join(harms)} | {text}")
    can_be_mended = trial.has_setting or trial.role == "uncalibrated"
    # A filter's own error may be more than that, as in a car's long bends.
    if (
        can_be_mended
        and trial.errors["sound"]["orientation"] < 0.75 * CLOSE_DEG < CLOSE_DEG < before["orientation"]
    ):
        yield Verdict("useful file", after["orientation"] <= CLOSE_DEG, text)


def _of_intervals(truth, imu):
    """Each axis has an interval of its own. A real truth's uncertainty widens it."""
    for name, measured in imu["measurements"].items():
        if (
            name in NO_CHANGE
            and measured["uncertainty"] is not None
            and (known := error_of(truth, name, measured["value"]))
        ):
            bounds = np.broadcast_to(measured["uncertainty"], np.shape(measured["value"])).ravel()
            for error, bound in zip(known[0], bounds, strict=False):
                if bound:
                    text = f"{name} is {error:.3g} off, with ±{bound:.3g}"
                    yield Verdict("interval", bool(abs(error) <= np.hypot(bound, known[1])), text, name)


def _of_sound_imu(truth, imu):
    """A sound gyro has a small bias, and a value that is nearer to it than 0 is no needless correction."""
    written = _corrections(imu)
    if "gyro_bias" in written and _size(truth, imu, "gyro_bias") < error_before(truth, "gyro_bias"):
        del written["gyro_bias"]
    yield Verdict("left alone", not written, str(written))
    for name in ("mount_rpy_deg", "world_rpy_deg", "time_offset", "gyro_scale", "gyro_bias"):
        yield Verdict("setting left alone", name not in written, f"{name} {written.get(name)}", name)


def _of_real(truth, imu):
    if corrections := _corrections(imu):
        is_harmless, why = harm_by_label(truth, corrections)
        yield Verdict("harmless file", is_harmless, f"{imu['topic']}: {why or corrections}")
    if not imu["settings"].keys() & set(READINGS):
        yield from _of_intervals(truth, imu)


def _of_real_drive(trial, imus):
    """A drive is of a ground vehicle or a boat, whose IMU the label compares with odometry or GPS."""
    checked = [set(stream.sound) for stream in trial.streams.values()]
    has_witness = any("gyro" in aspects and aspects & {"turns", "heading"} for aspects in checked)
    if trial.platform in {*GROUND_VEHICLES, "boat"} and has_witness:
        reasons = [imu["left_out"].get("mount_rpy_deg", str(imu["left_out"])) for imu in imus.values()]
        has_mount = any("mount_rpy_deg" in imu["measurements"] for imu in imus.values())
        yield Verdict("gets a mount", has_mount, "; ".join(reasons) or trial.calibration["refused"])
