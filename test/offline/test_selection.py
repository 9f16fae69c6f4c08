"""Choosing topics and spans, and the shape of the table."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import messages
from support.bags import START_NS, STEP_NS, Message, imu_messages, write_mcap
from support.rotations import quat_of

import quat_gpu_node as qg

ARRAY = "std_msgs/msg/Float64MultiArray"
YAW_90 = quat_of(0, 0, 90)
COLUMNS = (
    "topic frame_id child_frame_id index stamp_ns log_time_ns qx qy qz qw roll pitch yaw gimbal_lock flags"
)


@pytest.fixture
def robot(tmp_path):
    others = [
        ("/odom", messages.ODOMETRY, messages.odometry(YAW_90)),
        ("/tf", messages.TF, messages.tf([("map", "odom", YAW_90), ("odom", "base", YAW_90)])),
        ("/array", ARRAY, messages.serialize(ARRAY, {"data": YAW_90})),
        ("/chatter", "std_msgs/msg/String", messages.serialize("std_msgs/msg/String")),
    ]
    written = imu_messages([YAW_90] * 3)
    written[1:1] = [Message(topic, kind, START_NS + 1, data) for topic, kind, data in others]
    return write_mcap(tmp_path / "robot.mcap", written)


def test_default_topics_are_merged_by_log_time(convert, robot):
    result = convert(robot)
    assert list(result.columns) == COLUMNS.split()
    assert result.columns["topic"] == ["/imu/data", "/odom", "/imu/data", "/imu/data"]
    assert result.columns["child_frame_id"] == ["", "base_link", "", ""]
    np.testing.assert_allclose(result.columns["yaw"], np.pi / 2, atol=1e-6)


def test_a_topic_is_named_with_or_without_its_slash(convert, robot):
    result = convert(robot, topics=["tf", "/tf"])
    assert result.columns["topic"] == ["/tf", "/tf"]
    assert (result.columns["index"], result.columns["frame_id"]) == ([0, 1], ["map", "odom"])


@pytest.mark.parametrize("topic", ["/imu", "/chatter"])
def test_a_wrong_topic_lists_those_that_work(convert, robot, topic):
    result = convert(robot, topics=[topic])
    problem, _, working = result.said.partition("--topic can be")
    assert (result.status, result.columns, result.said.count("\n")) == (2, {}, 1)
    assert topic in problem
    assert [word for word in working.split() if word[0] == "/"] == ["/imu/data", "/odom", "/tf"]


def test_a_sensor_setting_never_falls_on_several_discovered_topics(convert, robot):
    refused = convert(robot, invert=True)
    assert refused.status == 2
    assert "invert describes one sensor" in refused.said
    assert "/imu/data, /odom" in refused.said
    assert convert(robot, invert=True, topics=["/odom"]).columns["yaw"] == pytest.approx([-np.pi / 2])


def test_a_field_finds_the_one_topic_that_has_it(convert, robot):
    unsure = convert(robot, field="data")
    assert (unsure.status, "set order to wxyz or xyzw" in unsure.said) == (2, True)
    result = convert(robot, field="data", order="xyzw", degrees=True, naming="graphics")
    assert result.columns["topic"] == ["/array"]
    assert result.columns["roll_deg"] == pytest.approx([90])


def test_a_span_is_seconds_from_the_start_with_both_ends(convert, tmp_path):
    bag = write_mcap(tmp_path / "a.mcap", imu_messages(10))
    times = convert(bag, start=0.01, end=0.02).columns["log_time_ns"]
    assert times == [START_NS + step * STEP_NS for step in (2, 3, 4)]
    empty = convert(bag, start=1e30)
    assert (empty.status, empty.columns["yaw"]) == (0, [])
    assert "no sample between" in empty.said
    assert convert(bag, start=2, end=1).status == convert(bag, start=-1).status == 2


def test_a_topic_that_changes_type_between_inputs_is_named(convert, robot, tmp_path):
    other = write_mcap(tmp_path / "b.mcap", imu_messages(1, "/odom", start_ns=START_NS + 10**9))
    result = convert(robot, other)
    assert set(result.columns["topic"]) == {"/imu/data"}
    assert "skipped /odom" in result.said


def test_a_parameter_file_with_a_namespace_and_an_override(convert, tmp_path):
    bag = write_mcap(tmp_path / "a.mcap", imu_messages([YAW_90], "/imu") + imu_messages([YAW_90], "/r1/imu"))
    file = tmp_path / "node.yaml"
    file.write_text(
        "/r1/quat_gpu_node:\n  ros__parameters:\n    topics: [imu]\n    batch_window: 1e-2\n"
        "    per_topic: {imu: {invert: true}, lidar: {order: wxyz}}\n"
    )
    result = convert(bag, params_file=file, degrees=True)
    assert (result.columns["topic"], result.columns["yaw_deg"]) == (["/r1/imu"], pytest.approx([-90]))
    assert "/r1/lidar" in result.said
    assert convert(bag, params_file=file, degrees=True, invert=False).columns["yaw_deg"] == pytest.approx(
        [90]
    )


def test_tables(convert, tmp_path):
    (tmp_path / "left.csv").write_text("time_s,a,b,c,d\n1,1,0,0,0\n2,0.70710678,0,0,0.70710678\n3,1,0,0,0\n")
    (tmp_path / "right.csv").write_text("time_s,a,b,c,d\n2,0,0,0,1\n")
    both = tmp_path / "left.csv", tmp_path / "right.csv"
    assert "--order" in convert(both[0], columns="a,b,c,d").said
    result = convert(*both, columns="a,b,c,d", order="wxyz", degrees=True, start=0.5, end=1.5)
    assert result.columns["topic"] == ["/left", "/right"]
    assert np.abs(result.columns["yaw_deg"]) == pytest.approx([90, 180])


def test_our_own_csv_reads_back(command, convert, robot, tmp_path):
    command(robot, "-o", tmp_path / "out.csv")
    again, first = (convert(path, topics=["odom", "imu/data"]) for path in (tmp_path / "out.csv", robot))
    assert sorted(again.columns["log_time_ns"]) == first.columns["log_time_ns"]
    np.testing.assert_allclose(again.quats, first.quats, atol=1e-6)


@pytest.mark.parametrize(
    ("name", "cause"), [("gone.mcap", "No such file"), ("flight.ulg", "ULog that is corrupt")]
)
def test_an_unusable_input_is_named(convert, tmp_path, name, cause):
    (tmp_path / "flight.ulg").write_bytes(b"ULog\x01\x12\x35\x01" + bytes(64))
    result = convert(tmp_path / name)
    assert result.status == 2
    assert name in result.said
    assert cause in result.said


def test_parquet_equals_read_and_describes_itself(command, robot, tmp_path):
    assert command(robot, "-o", tmp_path / "out.parquet", "--degrees", "--matrix").status == 0
    table, stored = qg.read(robot, degrees=True, matrix=True), pq.read_table(tmp_path / "out.parquet")
    assert stored.equals(table)
    assert (table["topic"].type, table["yaw_deg"].type) == (pa.string(), pa.float32())
    about = json.loads(stored.schema.metadata[b"quat_gpu_node"])
    assert about == json.loads(table.schema.metadata[b"quat_gpu_node"])
    assert (about["format_version"], about["inputs"]) == (1, ["robot.mcap"])
    assert (about["units"]["yaw_deg"], about["units"]["stamp_ns"]) == ("deg", "ns")
    assert about["conventions"]["angles"] == "R = Rz(yaw) Ry(pitch) Rx(roll)"
    assert (about["settings"]["degrees"], about["settings"]["topics"]) == (True, ["/imu/data", "/odom"])


def test_a_misspelt_keyword_gets_the_likely_name(robot):
    with pytest.raises(qg.SettingsError, match="did you mean topics"):
        qg.read(robot, topic="/odom")


def test_a_tables_own_order_is_applied_once(tmp_path):
    (tmp_path / "head.csv").write_text("time_s,qw,qx,qy,qz\n1,0.70710678,0,0,0.70710678\n")
    table = qg.read(tmp_path / "head.csv", degrees=True, per_topic={"head": {"order": "wxyz"}})
    assert table["yaw_deg"].to_pylist() == pytest.approx([90])


def test_unwrapped_angles_keep_their_precision_beside_wrapped_ones(tmp_path):
    yaws = np.arange(3000) * 170.001
    spinning = imu_messages([quat_of(0, 0, yaw) for yaw in yaws])
    bags = (
        write_mcap(tmp_path / "a.mcap", spinning),
        write_mcap(tmp_path / "b.mcap", imu_messages([YAW_90], "/b")),
    )
    table = qg.read(bags, degrees=True, per_topic={"/imu/data": {"unwrap": True}})
    np.testing.assert_allclose(table["yaw_deg"].to_pylist(), [*yaws, 90], atol=1e-3, rtol=0)


def test_a_table_with_only_a_header_says_so(tmp_path):
    (tmp_path / "empty.csv").write_text("time_s,qw,qx,qy,qz\n")
    with pytest.raises(qg.InputError, match="it has no messages or rows"):
        qg.read(tmp_path / "empty.csv")


def test_an_empty_output_can_be_read_again(tmp_path):
    (tmp_path / "ours.csv").write_text(COLUMNS.replace(" ", ",") + "\n")
    with pytest.warns(UserWarning):
        assert qg.read(tmp_path / "ours.csv").num_rows == 0
