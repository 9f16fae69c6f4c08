"""An IMU whose quaternion is always the exact identity."""

import numpy as np
import pytest
from support import messages
from support.bags import START_NS, Message, write_mcap

import quat_gpu_node as qg
from quat_gpu_node.batch import Flag, Want
from quat_gpu_node.compute import open_device
from quat_gpu_node.messages import describe
from quat_gpu_node.pipeline import Delivery, Pipeline
from quat_gpu_node.settings import Settings

pytestmark = pytest.mark.filterwarnings("ignore:.*no valid orientation")
LEVEL, TILTED = {"accel": (0, 0, 9.81)}, {"accel": (0, 0.5, 0.866)}
NOISE = np.random.default_rng(0).normal(0, 0.02, (300, 3))


def rolling(deg_s, row):
    roll = np.radians(deg_s * row / 100)
    return {"accel": (0, 9.81 * np.sin(roll), 9.81 * np.cos(roll)), "gyro": (np.radians(deg_s), 0, 0)}


CASES = {
    "a tilted Livox": ([TILTED] * 60, [True] * 60),
    "a level simulator that brakes": ([LEVEL] * 50 + [{"accel": (-5, 0, 9.81)}] * 10, [False] * 60),
    "a level simulator that starts by speeding up": (
        [{"accel": (3, 0, 9.8)}] * 30 + [LEVEL] * 70,
        [False] * 100,
    ),
    "a simulator without gravity": ([{"accel": (3, 0, 0)}] * 60, [False] * 60),
    "a level simulator with noise": (
        [{"accel": (3 + a, b, 9.81 + c), "gyro": (a, b, c)} for a, b, c in NOISE],
        [False] * len(NOISE),
    ),
    "a level Livox, which gives g": ([{"accel": (0, 0, 1), "gyro": (0.001, 0, 0)}] * 60, [True] * 60),
    "a raw IMU that tilts by under 2° a second": (
        [LEVEL] * 200 + [rolling(1.9, row) for row in range(60)],
        [False] * 233 + [True] * 27,
    ),
    # The force along Z has fallen by 0.06 at 6.5°, which the mean of the last 64 samples reaches at 6.6°.
    "a raw IMU that tilts too slowly for its gyro": (
        [rolling(0.4, row) for row in range(1590, 1690)],
        [False] * 71 + [True] * 29,
    ),
    "a raw IMU at rest at 8°": (
        [{"accel": (a, 1.365 + b, 9.711 + c), "gyro": (a / 9, b / 9, c / 9)} for a, b, c in NOISE[:60]],
        [True] * 60,
    ),
    "a level simulator with an offset": ([{"accel": (0.2, -0.2, 9.95)}] * 60, [False] * 60),
    "no vectors": ([{}] * 60, [False] * 60),
    "a level Livox that turns": (
        [{**LEVEL, "gyro": (0, 0, 1)}] * 40 + [LEVEL] * 20,
        [False] * 24 + [True] * 36,
    ),
    "a filter that starts late": (
        [TILTED] * 40 + [{**TILTED, "quat": (0.6, 0, 0, 0.8)}] + [TILTED] * 19,
        [True] * 40 + [False] * 20,
    ),
}


class Flags(list):
    def __init__(self):
        self.delivery = Delivery(Want.RPY, on_batch=lambda batch: self.extend(batch.result.flags.tolist()))


@pytest.mark.parametrize("case", CASES)
def test_it_has_no_orientation_where_its_own_vectors_contradict_it(case, tmp_path):
    fields, unset = CASES[case]
    expected = np.where(unset, Flag.NO_ORIENTATION, 0).tolist()
    stamps = [START_NS + row * 10**7 for row in range(len(fields))]
    data = [messages.imu(stamp_ns=stamp, **each) for stamp, each in zip(stamps, fields, strict=True)]
    definition = messages.definition(messages.IMU)
    for size in 1, 4:
        pipeline, flags = Pipeline(Settings(), open_device("auto", resident=True)), Flags()
        pipeline.add("/imu", describe(definition), flags, definition)
        for start in range(0, len(data), size):
            pipeline.receive("/imu", data[start : start + size], stamps[start : start + size])
        assert flags == expected
    rows = [Message("/imu", messages.IMU, stamp, each) for stamp, each in zip(stamps, data, strict=True)]
    assert qg.read(write_mcap(tmp_path / "in.mcap", rows))["flags"].to_pylist() == expected
