"""The evidence for each setting, before and after it."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from quat_gpu_node.batch import Array
from quat_gpu_node.imu.drive import Drive
from quat_gpu_node.imu.estimate import lengths
from quat_gpu_node.imu.motion import interpolated
from quat_gpu_node.imu.mount import Mount
from quat_gpu_node.imu.settings import Evidence, Measured
from quat_gpu_node.monitor.result import Chart, Series

_SHOWN_S, _AVERAGED_S = 60, 1.0


def charts_of(measured: Measured, evidence: Evidence) -> Iterator[Chart]:
    model, drive, settings = evidence.model, evidence.drive, evidence.settings
    if measured.name == "gyro_bias":
        rates = np.degrees(model.table.blocks.gyro[model.at_rest])
        after = rates - np.degrees(np.subtract(measured.value, settings.gyro_bias))
        series = [
            Series(f"{axis} {when}", range(len(rates)), values, "dashed" if when == "before" else "line")
            for when, vectors in (("before", rates), ("after", after))
            for axis, values in zip("xyz", vectors.T, strict=True)
        ]
        yield Chart("The gyro at rest", "seconds of rest", "°/s", series)
    elif measured.name == "accel_bias":
        forces = model.table.blocks.accel[model.at_rest]
        after = forces / model.accel_scale.value - model.accel_offset.value  # type: ignore[union-attr]
        clouds = {"before": forces, "after": after}
        series = [Series(when, range(len(each)), lengths(each), "dots") for when, each in clouds.items()]
        yield Chart("The strength of gravity", "seconds of rest", "m/s²", series)
    elif measured.name == "mag_bias" and model.magnetometer and (iron := model.magnetometer.iron):
        field = model.table.field[np.isfinite(model.table.field).all(axis=1)]
        first, second = np.sort(field.std(axis=0).argsort()[1:])
        clouds = {"published": field * 1e6, "corrected": iron.corrected(field) * 1e6}
        series = [Series(label, each[:, first], each[:, second], "dots") for label, each in clouds.items()]
        yield Chart("Magnetic field", f"{'xyz'[first]} (µT)", f"{'xyz'[second]} (µT)", series, "equal")
    elif measured.name == "time_offset":
        yield _of_turns(drive, measured.value - settings.time_offset)
    elif measured.name in ("mount_rpy_deg", "mount_by_driving"):
        yield from _of_mount(drive)
    elif measured.name == "world_rpy_deg" and (course := drive.course):
        differences = {"before": course.differences, "after": course.differences - course.offset.value}
        series = [
            Series(when, np.degrees(course.headings), np.degrees(each), "dots")
            for when, each in differences.items()
        ]
        yield Chart("The GPS course less the yaw", "yaw (°)", "difference (°)", series)


def _slopes(time: Array, totals: Array, at: Array, seconds: float = _AVERAGED_S) -> Array:
    return np.asarray(
        np.diff(interpolated(time, totals, at[:, None] + (-seconds / 2, seconds / 2)))[:, 0] / seconds
    )


def _of_turns(drive: Drive, offset_s: float) -> Chart:
    """Both rates of turn, around the moment at which the gyro's changes most."""
    assert drive.timekeeper
    motion, odometry = drive.motion, drive.timekeeper.odometry
    changes = _slopes(motion.time, motion.turn_rate, motion.time)
    shown = np.linspace(-3, 3, 200)
    time = motion.time[np.nan_to_num(np.abs(changes)).argmax()] + offset_s + shown
    curves = {
        odometry.topic: (odometry.time, odometry.yaw),
        "gyro before": (motion.time, motion.turned),
        "gyro after": (motion.time + offset_s, motion.turned),
    }
    series = [
        Series(
            label,
            shown,
            np.degrees(_slopes(*curve, time, 0.4)),
            "dashed" if label == "gyro before" else "line",
        )
        for label, curve in curves.items()
    ]
    return Chart("The time offset: the rate of turn", "time (s)", "°/s", series)


def _of_mount(drive: Drive) -> Iterator[Chart]:
    """The robot's acceleration by the witness and by the IMU, in the minute in which there is most."""
    motion, speed, mount = drive.motion, drive.speed, drive.mount
    assert speed
    assert isinstance(mount, Mount)
    time = np.arange(motion.time[0], motion.time[-1], _AVERAGED_S / 4)
    expected = {
        "forward": _slopes(speed.time, speed.velocity[:, 0], time),
        "sideways": speed.at(time) * _slopes(motion.time, motion.turned, time),
    }
    minutes = ((time - time[0]) // _SHOWN_S).astype(int)
    shown = minutes == np.bincount(minutes, np.nan_to_num(np.hypot(*expected.values()))).argmax()
    time, seconds = time[shown], time[shown] - motion.time[0]
    for axis, (name, values) in enumerate(expected.items()):
        before, after = (
            _slopes(motion.time, np.nan_to_num(motion.force @ matrix[axis] * motion.step_s).cumsum(), time)
            for matrix in (drive.stated.matrix, mount.matrix)
        )
        series = [
            Series(f"by {speed.topic}", seconds, values[shown]),
            Series("before", seconds, before, "dashed"),
            Series("after", seconds, after),
        ]
        yield Chart(f"The mount: {name} acceleration", "time (s)", "m/s²", series)
