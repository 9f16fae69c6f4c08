import numpy as np
import pytest
from support.messages import block, definition, header, serialize

from quat_gpu_node.messages import NO_QUATERNION, Decoder


@pytest.mark.parametrize("encoding", ["cdr", "ros1"])
def test_any_type_gives_its_stamps_frames_and_extras(encoding):
    type_name = "sensor_msgs/msg/MagneticField"
    values = [{"header": header(7 + i, "mag"), "magnetic_field": (i, 2.0, 3.0)} for i in range(40)]
    extras = {"mag": "magnetic_field"}
    decoder = Decoder(definition(type_name, encoding), field=NO_QUATERNION, encoding=encoding, extras=extras)
    samples = decoder.decode(block([*(serialize(type_name, each, encoding) for each in values), b"cut"]))
    assert (samples.quat.shape, samples.malformed, samples.frames[0].frame_id) == ((40, 0), 1, "mag")
    np.testing.assert_array_equal(samples.stamp_ns, 7 + np.arange(40))
    np.testing.assert_array_equal(samples.extras["mag"], [(i, 2, 3) for i in range(40)])


def test_a_type_without_a_header_has_its_log_times():
    type_name = "geometry_msgs/msg/Vector3"
    decoder = Decoder(definition(type_name), field=NO_QUATERNION, extras={"y": "y"})
    samples = decoder.decode(block([serialize(type_name, (1.0, 2.0, 3.0))], [5]))
    assert (samples.stamp_ns.tolist(), samples.extras["y"].tolist()) == ([5], [2])
