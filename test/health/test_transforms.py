"""Faults of `/tf`: as a pair or a mount reports them, and as `check` finds them in a bag."""

import json
import re

import pytest
from support import messages
from support.bags import START_NS, Message, write_mcap
from support.health import alarms, findings
from support.rotations import quat_of

import quat_gpu_node as qg
from quat_gpu_node.cli import main
from quat_gpu_node.health.counters import Connection, TfFault
from quat_gpu_node.health.topic import TopicHealth
from quat_gpu_node.offline import RecordingWarning


def link(parent="odom", child="base", hz=50, offset_s=0.0, yaw=lambda t: 10 * t, late_s=0.0, topic="/tf"):
    for second in (step / hz + late_s for step in range(10 * hz)):
        log_ns = START_NS + round(second * 1e9)
        yield sent(parent, child, tuple(quat_of(0, 0, yaw(second))), log_ns, round(offset_s * 1e9), topic)


def sent(parent, child, quat, log_ns, offset_ns=0, topic="/tf"):
    return Message(topic, messages.TF, log_ns, messages.tf([(parent, child, quat)], log_ns + offset_ns))


@pytest.fixture
def check(tmp_path, capfd):
    def warnings(*links):
        rows = sorted((row for each in links for row in each), key=lambda row: row.log_time_ns)
        main(["check", "--json", str(write_mcap(tmp_path / "tf.mcap", rows))])
        result = json.loads(capfd.readouterr().out)
        found = [item for part in (result, *result["topics"]) for item in part["findings"]]
        return {item["code"]: item["numbers"] for item in found if item["level"] != "OK"}

    return warnings


@pytest.mark.parametrize(
    ("kind", "code"),
    [
        ("own_parent", "own_parent"),
        ("not_unit", "not_unit"),
        ("repeated_stamp", "repeated_stamps"),
        ("second_publisher", "backward_stamps"),
    ],
)
def test_each_fault_of_a_pair_is_a_warning_that_names_its_link(kind, code):
    health = TopicHealth("map:base", None)
    health.counters.tf_faults = [TfFault(kind, "odom", "wheel", 7, 0.2)]
    status = health.report(False, None, None, None).status
    assert alarms(status) == {code} and "wheel" in status.message
    assert 7 in findings(status)[code].numbers.values()


@pytest.mark.parametrize(
    ("more", "code"),
    [
        (list(link("base", "base", hz=1)), "own_parent"),
        ([sent("odom", "base", (0, 0, 1.57, 1), START_NS + 5_010_000_000)], "not_unit"),
        ([sent("odom", "base", (0, 0, 1, 0), START_NS + 5 * 10**9 + 1000, -1000)], "repeated_stamps"),
        (list(link(offset_s=-0.2, late_s=0.007)), "backward_stamps"),
    ],
)
def test_reading_a_pair_tells_the_faults_of_its_links(tmp_path, more, code):
    path = write_mcap(tmp_path / "tf.mcap", sorted([*link(), *more], key=lambda row: row.log_time_ns))
    (pair,) = qg.check(path, tf_pairs=["odom:base"])["topics"]
    message = next(item["message"] for item in pair["findings"] if item["code"] == code)
    with pytest.warns(RecordingWarning, match=re.escape(message)):
        qg.read(path, tf_pairs=["odom:base"])


def test_a_topic_is_told_the_faults_of_its_mount(tmp_path):
    imu = [
        Message("/imu", messages.IMU, ns, messages.imu((0, 0, 0.6, 0.8), ns, "base"))
        for ns in range(START_NS + 10**9, START_NS + 9 * 10**9, 10**8)
    ]
    refused = sent("odom", "base", (0, 0, 1.57, 1), START_NS + 5_010_000_000)
    path = write_mcap(tmp_path / "tf.mcap", sorted([*link(), refused, *imu], key=lambda row: row.log_time_ns))
    (topic,) = qg.check(path, topics=["/imu"], target_frame="odom")["topics"]
    assert [item["numbers"] for item in topic["findings"] if item["code"] == "not_unit"] == [{"samples": 1}]


def test_a_pair_without_a_publisher_is_not_told_about_a_topic():
    status = TopicHealth("map:base", None).report(True, None, Connection(0, is_of_tf=True), None).status
    assert alarms(status) == {"no_publisher"} and "topic" not in status.message


def test_a_link_of_odometry_must_not_stop_but_a_landmark_may(check):
    assert check(link(), list(link("base", "tag"))[:100]) == {}
    assert check(list(link())[:100], link("base", "tag")).keys() == {"no_data"}


def test_a_frame_that_is_its_own_parent(check):
    assert check(link(), link("base", "base", hz=1)) == {"own_parent": {"samples": 10}}


@pytest.mark.parametrize("quat", [(0, 0, 1.57, 1), (0, 0, 0.44, 0.905)])
def test_a_transform_that_tf2_refuses_is_no_jump(check, quat):
    assert check(link(), [sent("odom", "base", quat, START_NS + 5_010_000_000)]) == {
        "not_unit": {"samples": 1}
    }


@pytest.mark.parametrize(("hz", "alarms"), [(1, {"repeated_stamps": {"samples": 1}}), (50, {})])
def test_two_transforms_with_one_stamp_are_a_warning_unless_that_is_rare(check, hz, alarms):
    again = sent("odom", "base", tuple(quat_of(0, 0, 51)), START_NS + 5 * 10**9 + 1000, -1000)
    assert check(link(hz=hz), [again]) == alarms


@pytest.mark.parametrize(("hz", "offset_s"), [(50, -0.2), (50, 0.2), (1, -0.2), (50, -0.05)])
def test_two_publishers_of_a_link(check, hz, offset_s):
    found = check(link(), link(hz=hz, offset_s=offset_s, late_s=0.007))
    assert found["backward_stamps"]["largest"] == pytest.approx(abs(offset_s), abs=0.02)


def test_links_on_other_clocks(check):
    assert check(link(), link("base", "hand", offset_s=-7200)) == {
        "other_clock": {"seconds": pytest.approx(-7200)}
    }


def test_the_habits_of_real_robots_are_no_faults(check):
    twice = [row for row in link() for _ in range(2)]
    amcl = link("map", "odom", hz=10, offset_s=1, yaw=lambda t: 3 * (t // 0.5))
    fixed = [
        sent("base", "laser", (0, 0, 0, 1), START_NS + n * 10**9, -(n + 9000) * 10**9) for n in range(11)
    ]
    static = [sent("base", "imu", (0, 0, 0, 1), START_NS, -START_NS, "/tf_static")] * 3
    assert check(twice, amcl, fixed, static) == {}
