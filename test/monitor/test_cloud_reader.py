from dataclasses import replace

import numpy as np
import pytest
from support.monitor import batch

from quat_gpu_node.angles import AngleConvention
from quat_gpu_node.batch import Frames
from quat_gpu_node.errors import InputError
from quat_gpu_node.outputs.cloud import encode_clouds
from quat_gpu_node.outputs.cloud_reader import CloudReader

ANGLES = [(10, 20, 30), (np.nan,) * 3, (25, 90, 0), (-170, 5, 179)]


def clouds(rows, naming="ros", span_ns=None):
    return encode_clouds(replace(rows, convention=AngleConvention(naming=naming)), span_ns)[0].tolist()


@pytest.mark.parametrize("span_ns", [1, 10**9, None])
@pytest.mark.parametrize(("naming", "labels"), [("ros", "roll pitch yaw"), ("graphics", "pitch yaw roll")])
@pytest.mark.parametrize("angle_type", [np.float32, np.float64])
def test_clouds_of_any_size_give_back_their_rows(span_ns, naming, labels, angle_type):
    sent = batch([0, 0.25, 0.5, 1.5], ANGLES, frame="é", received=[1, 1.3, 1.6, 2.5])
    sent.result.rpy = sent.result.rpy.astype(angle_type)
    [got] = CloudReader("/in").read(clouds(sent, naming, span_ns))
    assert (got.topic, got.samples.frames, got.convention.labels) == (
        "/in",
        (Frames("é"),),
        tuple(labels.split()),
    )
    for part, names in (("samples", ("stamp_ns", "log_time_ns")), ("result", ("quat", "rpy", "flags"))):
        for name in names:
            np.testing.assert_array_equal(*(getattr(getattr(rows, part), name) for rows in (got, sent)))


def test_clouds_of_one_length_keep_their_own_frames():
    messages = [
        cloud for frame in ("aa", "aa", "bb", "aa") for cloud in clouds(batch([0], ANGLES[0], frame=frame))
    ]
    found = [(rows.samples.frames[0].frame_id, len(rows)) for rows in CloudReader("/in").read(messages)]
    assert found == [("aa", 2), ("bb", 1), ("aa", 1)]


@pytest.mark.parametrize(
    "spoil", [lambda m: m[:40], lambda m: m[:-9], lambda m: m.replace(b"pitch", b"other")]
)
def test_another_cloud_is_refused(spoil):
    with pytest.raises(InputError, match="not a batch of orientations"):
        list(CloudReader("/in").read([spoil(clouds(batch([0], ANGLES[0]))[0])]))
