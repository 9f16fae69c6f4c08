"""`time_offset` on the node's path."""

import pytest
from support import messages
from support.messages import IMU, PATH

from quat_gpu_node.compute import open_device
from quat_gpu_node.messages import describe
from quat_gpu_node.outputs.topics import Sender, outputs_for
from quat_gpu_node.pipeline import Delivery, Pipeline
from quat_gpu_node.settings import from_keywords


class Corrected:
    """A consumer that serializes `corrected`, as the node's publishers do."""

    def __init__(self, source):
        (output,), self.sent = (output for output in outputs_for(source) if output.name == "corrected"), []
        self.delivery = Delivery.to((Sender(output, self.sent.append),))


@pytest.mark.parametrize("type_name", [IMU, PATH])
def test_every_stamp_is_shifted_and_an_empty_one_counts_from_the_log_time(type_name):
    def message(stamp_ns):
        quat = (0, 0, 0, 1)
        return (
            messages.imu(quat, stamp_ns)
            if type_name == IMU
            else messages.path([(quat, stamp_ns, "a")], stamp_ns)
        )

    def sent(seconds, stamps):
        definition = messages.definition(type_name)
        pipeline = Pipeline(from_keywords({"topics": ["/in"], "time_offset": seconds}), open_device("auto"))
        pipeline.add("/in", describe(definition), consumer := Corrected(describe(definition)), definition)
        for stamp_ns in stamps:
            pipeline.receive("/in", [message(stamp_ns)], [9 * 10**9])
        assert len(consumer.sent) == len(stamps)
        return consumer.sent

    shifted = sent(-0.25, [5 * 10**9, 6 * 10**9, 0, 7 * 10**9 + 1])
    assert shifted == sent(0, [4_750_000_000, 5_750_000_000, 8_750_000_000, 6_750_000_001])
