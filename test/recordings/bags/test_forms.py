import pytest
from rosbags.highlevel import AnyReader
from support import bags
from support.recordings import shared_recording

from quat_gpu_node.recordings.bags import is_bag, open_bag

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
        assert bags.contents(bag, ["/other"], 10**30) == bags.contents(bag, []) == {}
        assert {name: topic.count for name, topic in bag.topics.items()} == {"/imu/data": 150, "/other": 40}
        assert bag.start_ns == bags.START_NS
        header = bag.definition("/other").fields[0].type
        assert (header.fields[0].name == "seq") == ("ros1" in form)
        assert bag.damage == []
