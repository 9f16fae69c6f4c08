"""Written bags, read back by rosbags and by mcap."""

import json

import numpy as np
import pytest
import yaml
import zstandard
from mcap.reader import NonSeekingReader, make_reader
from mcap.writer import CompressionType, IndexType, Writer
from rosbags import rosbag1
from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_typestore
from support import messages
from support.bags import (
    IMU,
    START_NS,
    STEP_NS,
    Message,
    expected,
    imu_messages,
    serialized,
    typestore,
    write_bag,
    write_mcap,
)
from support.offline import by_python, deserialized, xyzw
from support.recordings import shared_recording
from support.rotations import quat_of

from quat_gpu_node.readers.bags import regroup

PREFIX = "/quat_gpu_node/imu/data/"
QUATS = [quat_of(10, 20, 30), (0, 0, 0, 0), quat_of(25, 90, 0), quat_of(0, 25, 90), quat_of(0, 25, 90)]
TRANSIENT_LOCAL = 1


def by_mcap(path):
    """Each topic's (log time, bytes), the same with and without the index."""
    found = []
    for reader in make_reader, NonSeekingReader:
        with path.open("rb") as file:
            found.append({})
            for _, channel, message in reader(file, validate_crcs=True).iter_messages():
                found[-1].setdefault(channel.topic, []).append((message.log_time, message.data))
    assert found[0] == found[1]
    return found[0]


def durabilities(path):
    with AnyReader([path]) as reader:
        return {
            c.topic: [qos.durability.value for qos in c.ext.offered_qos_profiles] for c in reader.connections
        }


@pytest.fixture
def source(tmp_path):
    return write_mcap(tmp_path / "in.mcap", imu_messages(QUATS))


@pytest.mark.parametrize(("name", "options"), [("out.mcap", []), ("out", []), ("out.mcap", ["--compress"])])
def test_the_nodes_topics(command, source, tmp_path, name, options):
    out = tmp_path / name
    assert command(source, "-o", out, *options).status == 0
    topics = {topic.removeprefix(PREFIX): rows for topic, rows in deserialized(out).items()}
    assert topics.keys() == {"rpy", "rpy_deg", "quaternion", "matrix", "gimbal_lock", "near_lock", "batch"}
    assert [(time - START_NS) // STEP_NS for time, _ in topics["rpy"]] == [0, 2, 3, 4]
    angles = [(m.vector.x, m.vector.y, m.vector.z) for _, m in topics["rpy_deg"]]
    np.testing.assert_allclose(angles[:3], [(10, 20, 30), (25, 90, 0), (0, 25, 90)], atol=0.01)
    np.testing.assert_allclose(xyzw(topics["quaternion"][0][1].quaternion), QUATS[0], atol=1e-6)
    assert [message.data for _, message in topics["gimbal_lock"]] == [False, True, False]
    assert sum(message.width for _, message in topics["batch"]) == len(QUATS)
    assert {topic for topic, offers in durabilities(out).items() if offers} == {
        PREFIX + "gimbal_lock",
        PREFIX + "near_lock",
    }
    assert durabilities(out)[PREFIX + "gimbal_lock"] == [TRANSIENT_LOCAL]

    file = out / "out_0.mcap" if out.is_dir() else out
    assert {t.removeprefix(PREFIX): len(rows) for t, rows in by_mcap(file).items()} == {
        t: len(rows) for t, rows in topics.items()
    }
    with file.open("rb") as stream:
        about = {record.name: record.metadata for record in make_reader(stream).iter_metadata()}
    assert json.loads(about["quat_gpu_node"]["quat_gpu_node"])["inputs"] == ["in.mcap"]


def test_metadata_has_all_that_rosbag2_reads(command, source, tmp_path):
    command(source, "-o", f"{tmp_path}/run.2/", "--outputs", "rpy")
    information = yaml.safe_load((tmp_path / "run.2/metadata.yaml").read_text())[
        "rosbag2_bagfile_information"
    ]
    extent = {
        "starting_time": {"nanoseconds_since_epoch": START_NS},
        "duration": {"nanoseconds": 4 * STEP_NS},
        "message_count": 4,
    }
    topic = {
        "name": PREFIX + "rpy",
        "type": "geometry_msgs/msg/Vector3Stamped",
        "serialization_format": "cdr",
        "offered_qos_profiles": "",
    }
    assert information == {
        "version": 5,
        "storage_identifier": "mcap",
        "topics_with_message_count": [{"topic_metadata": topic, "message_count": 4}],
        "compression_format": "",
        "compression_mode": "",
        "relative_file_paths": ["run.2_0.mcap"],
        "files": [{"path": "run.2_0.mcap", **extent}],
        **extent,
    }


@pytest.mark.parametrize(
    "form", ["mcap_zstd", "sqlite3_humble", "sqlite3_message_zstd", "ros1_lz4", "mcap_ros1"]
)
def test_keep_gives_the_originals_in_cdr(command, tmp_path, form, monkeypatch):
    monkeypatch.setattr(regroup, "MOST_ROWS", 7)
    written = sorted(
        imu_messages(30) + imu_messages(9, "/b", start_ns=START_NS + 1), key=lambda m: m.log_time_ns
    )
    out = tmp_path / "out.mcap"
    assert command(write_bag(tmp_path, form, written), "-o", out, "--keep").status == 0
    assert expected(written, "mcap").items() <= by_mcap(out).items()
    assert len(deserialized(out)[PREFIX + "rpy"]) == 30
    assert by_python(out) == by_python(write_mcap(tmp_path / "plain.mcap", written))


def write_with_enclosures(path, first=0, ros1=False, pack=bytes, **options):
    """Two topics with publish times and sequence numbers, among attachments and metadata."""
    store, encoding = typestore(ros1), "ros1" if ros1 else "cdr"
    text = store.generate_msgdef(IMU, ros_version=1 if ros1 else 2)[0].encode()
    with path.open("wb") as file:
        writer = Writer(file, compression=CompressionType.NONE, **options)
        writer.start()
        schema = writer.register_schema(IMU, "ros1msg" if ros1 else "ros2msg", text)
        channels = [writer.register_channel(topic, encoding, schema) for topic in ("/a", "/b")]
        for row, message in enumerate(imu_messages(30, start_ns=START_NS + first * STEP_NS), first):
            time, data = message.log_time_ns, pack(serialized(message, store, ros1))
            writer.add_message(channels[row % 2], time, data, time - row**2, 2**32 - 1 - row)
            if row % 10 == 5:
                writer.add_attachment(row, time, f"camera{row}.yaml", "text/yaml", b"focal: %d" % row * 999)
                writer.add_metadata("robot", {"row": str(row)})
        writer.add_metadata("rosbag2", {"serialized_metadata": "stale"})
        writer.finish()
    return path


def beside_the_payloads(*paths, reader=make_reader):
    """The originals' times and numbers, the attachments, and the metadata that is not the bag's own."""
    sent, attachments, metadata = [], [], []
    for path in paths:
        with path.open("rb") as one, path.open("rb") as two, path.open("rb") as three:
            sent += [
                (channel.topic, message.log_time, message.publish_time, message.sequence)
                for _, channel, message in reader(one).iter_messages(["/a", "/b"])
            ]
            attachments += reader(two).iter_attachments()
            metadata += [record for record in reader(three).iter_metadata() if record.name == "robot"]
    return sent, attachments, metadata


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"chunk_size": 700},
        {"index_types": IndexType.CHUNK},
        {"index_types": IndexType.NONE, "use_statistics": False},
        {"use_chunking": False},
        {"ros1": True},
        {"pack": zstandard.compress},
    ],
)
def test_keep_copies_publish_times_sequences_attachments_and_metadata(
    command, tmp_path, options, monkeypatch
):
    monkeypatch.setattr(regroup, "MOST_ROWS", 7)
    (tmp_path / "in").mkdir()
    parts = [write_with_enclosures(tmp_path / f"in/in_{n}.mcap", 30 * n, **options) for n in range(2)]
    out = tmp_path / "out.mcap"
    assert command(tmp_path / "in", "-o", out, "--keep").status == 0
    originals = beside_the_payloads(*parts, reader=NonSeekingReader)
    assert list(map(len, originals)) == [60, 6, 6]
    assert beside_the_payloads(out) == beside_the_payloads(out, reader=NonSeekingReader) == originals
    with out.open("rb") as file:
        reader = make_reader(file)
        statistics = reader.get_summary().statistics
        assert (statistics.attachment_count, statistics.metadata_count) == (6, 8)
        outputs = [message for *_, message in reader.iter_messages(["/quat_gpu_node/a/rpy"])]
    assert [message.publish_time for message in outputs] == [row[1] for row in originals[0][::2]]


def test_a_damaged_attachment_is_stated_and_the_rest_is_kept(command, tmp_path):
    path, out = write_with_enclosures(tmp_path / "in.mcap"), tmp_path / "out.mcap"
    sent, attachments, metadata = beside_the_payloads(path)
    path.write_bytes(path.read_bytes().replace(b"focal: 5", b"focal: 6", 1))
    result = command(path, "-o", out, "--keep")
    assert result.status == 3
    assert "fails its CRC" in result.said
    assert beside_the_payloads(out) == (sent, attachments[1:], metadata)


def test_a_second_conversion_replaces_the_first_ones_outputs(command, source, tmp_path):
    command(source, "-o", tmp_path / "one.mcap", "--keep")
    again = command(tmp_path / "one.mcap", "-o", tmp_path / "two.mcap", "--keep", "--world-rpy-deg", "0,0,5")
    assert "replace 7" in again.said
    angles = deserialized(tmp_path / "two.mcap")[PREFIX + "rpy_deg"]
    assert (len(angles), angles[0][1].vector.z) == (4, pytest.approx(35, abs=0.01))


def test_each_frame_pair_has_its_own_topics_and_like_names_do_not_mix(command, tmp_path):
    pairs = [("map", child, quat_of(0, 0, yaw)) for child, yaw in (("arm-1", 10), ("arm_1", 20))]
    bag = write_mcap(tmp_path / "tf.mcap", [Message("/tf", messages.TF, START_NS, messages.tf(pairs))])
    command(bag, "--topic", "/tf", "--outputs", "rpy_deg", "-o", tmp_path / "out.mcap")
    yaws = {topic: round(rows[0][1].vector.z) for topic, rows in deserialized(tmp_path / "out.mcap").items()}
    assert yaws == {"/quat_gpu_node/tf/map/arm_1/rpy_deg": 10, "/quat_gpu_node/tf/map/arm_1_2/rpy_deg": 20}


def test_a_span_keeps_the_static_transforms_from_before_it(command, tmp_path):
    static = [
        Message("/tf_static", messages.TF, START_NS, messages.tf([("base", c, QUATS[0])])) for c in "ab"
    ]
    bag = write_mcap(tmp_path / "in.mcap", static + imu_messages(5))
    command(bag, "--keep", "--start", 0.01, "-o", tmp_path / "out.mcap")
    found = by_mcap(tmp_path / "out.mcap")
    assert found["/tf_static"] == [(START_NS + 2 * STEP_NS, message.value) for message in static]
    assert len(found["/imu/data"]) == 3
    assert durabilities(tmp_path / "out.mcap")["/tf_static"] == [TRANSIENT_LOCAL]


def test_ros1_types_take_their_ros2_layout_and_a_malformed_one_is_stated(command, tmp_path):
    kind = "visualization_msgs/msg/Marker"
    marker = messages.serialize(kind, {"text": "here", "id": 7}, "ros1")
    written = [Message("/marker", kind, START_NS, data) for data in (marker, marker[:20])]
    result = command(
        write_bag(tmp_path, "ros1", written + imu_messages(1)), "--keep", "-o", tmp_path / "out.mcap"
    )
    assert result.status == 3
    assert "/marker: 1 malformed" in result.said
    ((_, data),) = by_mcap(tmp_path / "out.mcap")["/marker"]
    message = get_typestore(Stores.ROS2_JAZZY).deserialize_cdr(data, kind)
    assert (message.text, message.id) == ("here", 7)


def test_an_undefined_type_is_kept_and_a_foreign_encoding_is_stated(command, tmp_path):
    with (tmp_path / "in.mcap").open("wb") as file:
        writer = Writer(file)
        writer.start()
        for topic, kind, encoding, data in (
            ("/imu", IMU, "cdr", messages.imu()),
            ("/secret", "acme/msg/Secret", "cdr", b"\0\1\0\0abcd"),
            ("/json", "Thing", "json", b"{}"),
        ):
            writer.add_message(
                writer.register_channel(topic, encoding, writer.register_schema(kind, "", b"")), 5, data, 5
            )
        writer.finish()
    result = command(tmp_path / "in.mcap", "--keep", "-o", tmp_path / "out.mcap")
    assert result.status == 3
    assert "is not kept" in result.said
    assert by_mcap(tmp_path / "out.mcap")["/secret"] == [(5, b"\0\1\0\0abcd")]


@pytest.mark.parametrize("name", ["nav2_turtlebot.mcap", "turtlesim_bz2.bag", "tf_example"])
def test_keep_on_real_bags(command, tmp_path, name):
    bag, out = shared_recording(name), tmp_path / "out"
    assert command(bag, "--topic", "/tf", "--keep", "--outputs", "rpy", "-o", out).status == 0
    before, after = deserialized(bag), deserialized(out)
    assert {topic: len(after[topic]) for topic in before} == {
        topic: len(rows) for topic, rows in before.items()
    }
    if name.endswith(".mcap"):
        assert durabilities(bag).items() <= durabilities(out).items()


def test_a_table_becomes_a_bag(command, tmp_path):
    (tmp_path / "head.csv").write_text("time_s,qw,qx,qy,qz\n1.5,0,0,0,1\n")
    assert command(tmp_path / "head.csv", "--keep", "-o", tmp_path / "out.mcap").status == 2
    assert command(tmp_path / "head.csv", "-o", tmp_path / "out.mcap").status == 0
    ((time, message),) = deserialized(tmp_path / "out.mcap")["/quat_gpu_node/head/rpy_deg"]
    assert (time, abs(message.vector.z)) == (1_500_000_000, pytest.approx(180))


def test_ros1_topics_stay_latched_and_both_names_of_the_tf_message_are_one(command, tmp_path):
    store = messages.typestore("ros1")
    text, digest = store.generate_msgdef(messages.TF)
    data = messages.tf([("map", "base", QUATS[0])], encoding="ros1")
    with rosbag1.Writer(tmp_path / "in.bag") as writer:
        for topic, kind, latching in [
            ("/tf", "tf/msg/tfMessage", 0),
            ("/tf", messages.TF, 0),
            ("/fixed", messages.TF, 0),
            ("/fixed", messages.TF, 1),
        ]:
            connection = writer.add_connection(topic, kind, msgdef=text, md5sum=digest, latching=latching)
            writer.write(connection, START_NS, data)
    assert len(command(tmp_path / "in.bag", "--topic", "/tf").columns["qx"]) == 2
    assert command(tmp_path / "in.bag", "--topic", "/tf", "--keep", "-o", tmp_path / "out.mcap").status == 0
    found = durabilities(tmp_path / "out.mcap")
    assert (found["/fixed"], found["/tf"]) == ([TRANSIENT_LOCAL], [])
