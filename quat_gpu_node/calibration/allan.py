"""The noise terms of an IMU: the RMS of the three axes, from the longest rest, at octaves."""

from __future__ import annotations

import numpy as np

from quat_gpu_node.calibration.readings import Readings
from quat_gpu_node.calibration.result import ImuCalibration
from quat_gpu_node.imu.model import Model
from quat_gpu_node.imu.noise import allan_deviation, cluster_sizes, fit_noise, longest_rest
from quat_gpu_node.imu.settings import UNITS, Measured
from quat_gpu_node.imu.signals import SENSORS
from quat_gpu_node.monitor.result import Chart, Series
from quat_gpu_node.text import duration

_SHORTEST_S = 60
_UNITS_OF_CHANGE = {"gyro": "rad/s²", "accel": "m/s³"}


def measure_allan(found: ImuCalibration, model: Model, readings: Readings) -> None:
    start, end = longest_rest(model)
    seconds, curves, count = end - start, [], 0
    for values in readings.inertial(start, end) if seconds >= _SHORTEST_S else ():
        curves.append(allan_deviation(values))
        count = len(values)
    if not (curves and np.isfinite(curves).all()):
        found.left_out["the Allan deviation"] = "it needs two hours or more at rest, at a steady temperature"
        return
    taus = cluster_sizes(count) * seconds / count
    found.allan = {"seconds": seconds, "tau_s": taus.tolist()}
    for part, axes in SENSORS.items():
        own, unit = np.array(curves[axes]), UNITS[part]
        found.allan[part] = own.T.tolist()
        series = [Series(name, taus, curve) for name, curve in zip("xyz", own, strict=True)]
        found.charts.append(Chart(f"Allan deviation: {part}", "τ (s)", unit, series, "log"))
        # The mean variance of three axes is as certain as that of a rest three times as long.
        noise = fit_noise(taus, np.sqrt(np.square(own).mean(axis=0)), 3 * seconds)
        units = {
            "noise_density": f"{unit}/√Hz",
            "bias_instability": unit,
            "random_walk": f"{_UNITS_OF_CHANGE[part]}/√Hz",
        }
        for (name, term_unit), term in zip(units.items(), noise or (None,) * 3, strict=True):
            if term:
                found.add(Measured(f"{part}_{name}", term.value, term_unit, term.bound))
            else:
                found.left_out[f"{part}_{name}"] = (
                    f"{duration(seconds)} of rest do not show it: record longer"
                )
