import pytest
from mcap.writer import Writer
from rosbags.highlevel import AnyReader
from support import bags
from support.bags import open_bag
from support.recordings import shared_recording

from quat_gpu_node.readers.bags.files import is_bag

REAL = [
    "husky.bag",
    "ardrone_imu.bag",
    "phidgets_imu_upside_down.bag",
    "nav2_turtlebot.mcap",
    "tf_example",
    "metadata_v2",
    "turtlesim_bz2.bag",
    "file_compression",
    "message_compression",
]
MESSAGES = sorted(
    bags.imu_messages(150) + bags.imu_messages(40, "/other", "a_longer_frame", bags.START_NS + 1),
    key=lambda message: message.log_time_ns,
)


@pytest.mark.parametrize("name", REAL)
def test_real_bags_give_the_messages_that_rosbags_gives(name):
    path = shared_recording(name)
    wanted = {}
    with AnyReader([path], default_typestore=bags.typestore()) as reader:
        for connection, time, data in reader.messages():
            wanted.setdefault(connection.topic, []).append((time, bytes(data)))
        types = {connection.topic: connection.msgtype for connection in reader.connections}
    if types.get("/tf") == "tf/msg/tfMessage":
        types["/tf"] = "tf2_msgs/msg/TFMessage"
    with open_bag(path) as bag:
        # rosbags sorts by time, where we keep the recorded order.
        found = {topic: sorted(rows, key=lambda row: row[0]) for topic, rows in bags.contents(bag).items()}
        assert found == wanted
        assert {name: topic.type_name for name, topic in bag.topics.items()} == types
        assert {name: t.count for name, t in bag.topics.items() if t.count} == {
            t: len(r) for t, r in found.items()
        }
        assert bag.start_ns == min(rows[0][0] for rows in wanted.values())
        assert all(bag.definition(topic).name == types[topic] for topic in wanted)
        assert bag.damage == []


@pytest.mark.parametrize("form", bags.FORMS)
def test_every_form_gives_what_was_written(tmp_path, form):
    path = bags.write_bag(tmp_path, form, MESSAGES)
    wanted = bags.expected(MESSAGES, form)
    start, end = wanted["/other"][5][0], wanted["/other"][20][0]
    assert is_bag(path)
    with open_bag(path) as bag:
        assert bags.contents(bag) == wanted
        assert bag.progress == 1
        assert bags.contents(bag, ["/other"]) == {"/other": wanted["/other"]}
        assert bags.contents(bag, ["/other"], start, end) == {"/other": wanted["/other"][5:21]}
        assert bags.contents(bag, ["/other"], 2**63 - 1) == bags.contents(bag, []) == {}
        assert {name: topic.count for name, topic in bag.topics.items()} == {"/imu/data": 150, "/other": 40}
        assert bag.start_ns == bags.START_NS
        header = bag.definition("/other").fields[0].type
        assert (header.fields[0].name == "seq") == ("ros1" in form)
        assert bag.damage == []


@pytest.mark.parametrize(
    "form", ["mcap", "mcap_no_crc", "mcap_zstd", "mcap_no_chunks", "mcap_message_zstd", "ros1", "sqlite3"]
)
def test_blocks_stay_bounded_and_a_sliver_comes_as_one(tmp_path, form):
    """Thousands of small messages, and then the same topic among images."""
    messages = [bags.Message("/small", bags.IMU, n, b"\0\1\0\0" + n.to_bytes(4, "big")) for n in range(9000)]
    for n in range(9000, 9100):
        image = b"\0\1\0\0" + bytes([n % 40]) * 500_000
        messages += [
            bags.Message("/image", bags.IMU, n, image),
            bags.Message("/sliver", bags.IMU, n, image[:9]),
        ]
    wanted = bags.expected(messages, form)
    with open_bag(bags.write_bag(tmp_path, form, messages)) as bag:
        assert bags.contents(bag) == wanted
        assert (
            max(
                m.data.nbytes
                for block in bag.read({}, passthrough=bag.topics)
                for m in block.messages.values()
            )
            < 40 << 20
        )
        assert bags.contents(bag, ["/sliver"]) == {"/sliver": wanted["/sliver"]}
        assert len(list(bag.read({}, passthrough=["/sliver"]))) == 1
        assert bag.damage == []


@pytest.mark.parametrize("form", ["mcap_no_chunks", "mcap_no_message_index", "ros1"])
def test_a_payload_that_looks_like_records_is_not_taken_for_them(tmp_path, form):
    (tmp_path / "inner").mkdir()
    inner = bags.write_bag(tmp_path / "inner", form, MESSAGES[:9]).read_bytes()
    messages = [message._replace(value=inner) for message in MESSAGES[:3]]
    with open_bag(bags.write_bag(tmp_path, form, messages)) as bag:
        assert bags.contents(bag) == bags.expected(messages, form)


@pytest.mark.parametrize("form", ["mcap_tiny_chunks", "ros1", "sqlite3"])
def test_recorded_order_is_kept_when_the_clock_jumps_back(tmp_path, form):
    messages = MESSAGES[100:] + MESSAGES[:100]
    with open_bag(bags.write_bag(tmp_path, form, messages)) as bag:
        assert bags.contents(bag) == bags.expected(messages, form)
        assert bag.start_ns == bags.START_NS


@pytest.mark.parametrize("form", ["mcap", "ros1", "sqlite3"])
def test_a_bag_without_messages_is_not_damaged(tmp_path, form):
    with open_bag(bags.write_bag(tmp_path, form, [])) as bag:
        assert (bags.contents(bag), bag.start_ns, bag.damage) == ({}, None, [])


def test_a_chunk_without_messages_does_not_move_the_start(tmp_path):
    with (tmp_path / "bag.mcap").open("wb") as file:
        writer = Writer(file)
        writer.start()
        channel = writer.register_channel("/a", "cdr", writer.register_schema(bags.IMU, "", b""))
        # The C++ and Go writers close a chunk of declarations alone; this one has to be made to.
        writer._Writer__chunk_builder.num_messages = 1
        writer._Writer__finalize_chunk()
        writer.add_message(channel, bags.START_NS, b"\0\1\0\0", 0)
        writer.finish()
    with open_bag(tmp_path / "bag.mcap") as bag:
        assert (bag.start_ns, bag.damage) == (bags.START_NS, [])
