"""The node's pipeline and `check` give the same findings for the same messages."""

import numpy as np
import pytest
from support import messages, motion
from support.bags import START_NS, Message, write_mcap
from support.health import Discard
from support.piping import tf_decoder
from support.rotations import quat_of

from quat_gpu_node.compute import open_device
from quat_gpu_node.health.counters import Connection
from quat_gpu_node.health.lookback import Lookback
from quat_gpu_node.messages import describe
from quat_gpu_node.offline.check import check
from quat_gpu_node.offline.request import make_request
from quat_gpu_node.offline.run_summary import Remarks
from quat_gpu_node.pipeline import Pipeline
from quat_gpu_node.settings import from_keywords

STEP_NS = 20_000_000


def troubled_robot():
    """Twelve seconds of topics, each with faults of its own, in the order in which they were logged."""
    swapped = motion.plant(motion.tumbling(12, 50), "wxyz")
    for row, (quat, gyro, accel) in enumerate(zip(swapped.quat, swapped.gyro, swapped.accel, strict=True)):
        ns = START_NS + row * STEP_NS
        turning = tuple(quat_of(0, 90 * (row == 300), row / 10 + 60 * (row > 400)))
        sent = {
            "/swapped": messages.imu(tuple(quat), ns, gyro=tuple(gyro), accel=tuple(accel)),
            "/raw": messages.imu(stamp_ns=ns, marker=-1.0),
            "/stray": messages.imu(stamp_ns=ns, frame_id="unknown" if row % 100 == 0 else "imu"),
            "/compared": messages.odometry(turning, ns),
        }
        if not 100 < row < 150:
            sent["/odom"] = messages.odometry(tuple(np.multiply(turning, {7: 0, 8: 2}.get(row, 1))), ns)
        if row < 200:
            sent["/stops"] = messages.odometry(stamp_ns=ns)[: -8 if row == 5 else None]
        for topic, data in sent.items():
            yield Message(topic, messages.IMU if b"odom" not in data else messages.ODOMETRY, ns, data)


def of_a_node(logged, settings, static):
    pipeline = Pipeline(settings, open_device("auto", resident=True), Lookback.RECENT)
    for topic, type_name in dict.fromkeys((message[0], message[1]) for message in logged):
        definition = messages.definition(type_name)
        pipeline.add(topic, describe(definition), Discard(), definition)
    pipeline.tf.receive_static(tf_decoder(), [static], [START_NS])
    last_ns = {}
    for topic, _, log_time_ns, data in logged:
        pipeline.receive(topic, [data], [log_time_ns])
        last_ns[topic] = log_time_ns
    pipeline.expire(2**62)
    statuses = {}
    for topic, ns in last_ns.items():
        connection = Connection(1, silent_seconds=(max(last_ns.values()) - ns) / 1e9)
        statuses[topic] = pipeline.report(topic, named=False, connection=connection).status
    return statuses


def test_the_same_messages_give_the_same_findings(tmp_path):
    logged, static = list(troubled_robot()), messages.tf([("base", "imu", (0, 0, 0, 1))])
    per_topic = {"/stray": {"target_frame": "base"}, "/compared": {"relative_to": "/odom"}}
    bag = write_mcap(tmp_path / "a.mcap", [Message("/tf_static", messages.TF, START_NS, static), *logged])
    checkup = check(make_request([bag], {"per_topic": per_topic}), Remarks())
    offline = {topic.status.name: topic.status for topic in checkup.topics}
    live = of_a_node(logged, from_keywords({"per_topic": per_topic}), static)

    def findings(status):
        # The node cannot know that a short silence is much of the whole recording.
        return {
            each.code: bool(each.level) if each.code == "no_data" else each.level for each in status.findings
        }

    for topic, status in live.items():
        assert findings(status) == findings(offline[topic]), topic
        counts = {name: value for name, value in offline[topic].values.items() if isinstance(value, int)}
        assert {name: status.values[name] for name in counts} == pytest.approx(counts), topic
    assert {code for status in live.values() for code in findings(status)} >= {
        *("convention", "no_orientation", "no_transform", "unmatched", "gimbal_lock"),
        *("invalid", "not_unit", "gaps", "jumps", "no_data", "malformed"),
    }
