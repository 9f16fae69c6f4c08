"""Generated definitions and real recordings, with rosbags' deserializer as the oracle."""

import random

import numpy as np
import pytest
from rosbags.highlevel import AnyReader
from rosbags.interfaces import Nodetype
from rosbags.serde import SerdeError
from support import messages as make
from support.recordings import shared_recording

from quat_gpu_node.messages import Decoder
from quat_gpu_node.readers.bags.definitions import definition_of

ENCODINGS = ["cdr", "cdr_be", "ros1"]
NUMBERS = ["bool", "int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "float32", "float64"]
SUFFIXES = ["", "", "", "[]", "[]", "[3]", "[1]"]
QUATERNIONS = ["geometry_msgs/Quaternion", "geometry_msgs/Quaternion[]", "float32[4]", "float64[4]"]


class Generated:
    """A random type: a chain of messages down to a quaternion, among fields of every other kind."""

    def __init__(self, seed, encoding):
        self.random, self.encoding, self.texts = random.Random(seed), encoding, {}
        depth = self.random.randrange(4)
        inner = self.random.choice(QUATERNIONS)
        for level in range(depth + 1):
            optional = ["std_msgs/Header header", "string child_frame_id"]
            lines = [f"{inner} down", "int16 tag", *(line for line in optional if self.random.random() < 0.5)]
            self.name = self.define(lines, depth=2)
            inner = self.name + self.random.choice(SUFFIXES if level < 2 else [""])
        self.field = ".".join(["down"] * (depth + 1))
        self.store = make.new_typestore(encoding, self.texts)
        extras = {str(level): "down." * level + "tag" for level in range(depth + 1)}
        definition = definition_of(self.store, self.name)
        self.decoder = Decoder(
            definition, field=self.field, encoding=encoding.removesuffix("_be"), extras=extras
        )

    def define(self, lines, depth):
        for i in range(self.random.randrange(0 if lines else 1, 4)):
            kind = self.random.choice([*NUMBERS, "string", "string", "std_msgs/Empty", *[None] * 2 * depth])
            lines.append(f"{kind or self.define([], depth - 1)}{self.random.choice(SUFFIXES)} other{i}")
        self.random.shuffle(lines)
        name = f"made/msg/Type{len(self.texts)}"
        self.texts[name] = "\n".join(lines)
        return name

    def message(self):
        """Shapes come from few seeds, so that they repeat, between messages and between items."""
        values = self.value((Nodetype.NAME, self.name), random.Random(self.random.randrange(4)), 24)
        return make.serialize(self.name, values, self.encoding, self.store)

    def value(self, node, shape, most):
        kind, detail = node
        if kind == Nodetype.NAME:
            fields = self.store.fielddefs[detail][1]
            return {name: self.value(inner, shape, most) for name, inner in fields}
        if kind == Nodetype.BASE:
            if detail[0] == "string":
                return shape.choice("ab") * shape.choice([0, 1, 3, 4, 9])
            return self.random.choice([0, self.random.randrange(2 if detail[0] == "bool" else 128)])
        count = detail[1] if kind == Nodetype.ARRAY else shape.choice([0, 1, 2, most])
        seeds = [shape.randrange(100) if shape.random() < 0.15 else most for _ in range(count)]
        return [self.value(detail[0], random.Random(seed), max(most // 2, 1)) for seed in seeds]

    def expected(self, raw):
        read = self.store.deserialize_ros1 if self.encoding == "ros1" else self.store.deserialize_cdr
        return rows_in(read(raw, self.name), self.field, self.encoding == "ros1")


def rows_in(message, field, ros1):
    """(quaternion, stamp or None, frames, tags) for each quaternion at the path."""

    def descend(value, names, stamp, frame_id, child, tags):
        if isinstance(value, list):
            return [row for item in value for row in descend(item, names, stamp, frame_id, child, tags)]
        if not names:
            quat = value if isinstance(value, np.ndarray) else [value.x, value.y, value.z, value.w]
            return [([repr(float(x)) for x in quat], stamp, (frame_id, child), tags)]
        if header := getattr(value, "header", None):
            sec = header.stamp.sec % 2**32 if ros1 else header.stamp.sec
            stamp = sec * 10**9 + header.stamp.nanosec or stamp or 0
            frame_id = header.frame_id.rstrip("\0") or frame_id
        child = getattr(value, "child_frame_id", child).rstrip("\0")
        tags = [*tags, value.tag] if hasattr(value, "tag") else tags
        return descend(getattr(value, names[0]), names[1:], stamp, frame_id, child, tags)

    return descend(message, field.split("."), None, "", "", [])


def table(samples):
    frames = [samples.frames[code] for code in fill(samples.frame_code, samples)]
    quats = [list(map(repr, quat)) for quat in samples.quat.tolist()]
    tags = [[int(column[row]) for column in samples.extras.values()] for row in range(len(samples))]
    times = samples.stamp_ns.tolist(), samples.log_time_ns.tolist()
    assert len(set(samples.frames)) == len(samples.frames)
    return list(zip(quats, *times, frames, tags, fill(samples.index, samples), strict=True))


def fill(column, samples):
    return [0] * len(samples) if column is None else column.tolist()


def expected_table(rows_by_message):
    return [
        (quat, log_time if stamp is None else stamp, log_time, frames, tags, index)
        for log_time, rows in enumerate(rows_by_message)
        for index, (quat, stamp, frames, tags) in enumerate(rows)
    ]


def one_by_one(decoder, messages):
    return [table(make.decoded_live(decoder, [raw], [log_time])) for log_time, raw in enumerate(messages)]


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("seed", range(30))
def test_generated_definitions(seed, encoding):
    made = Generated(seed, encoding)
    distinct = [made.message() for _ in range(6)]
    rows = [made.expected(raw) for raw in distinct]
    copies = 34 if sum(map(len, rows)) < 100 else 1
    samples = made.decoder.decode(make.block(distinct * copies, gap=seed % 4))
    assert (table(samples), samples.malformed) == (expected_table(rows * copies), 0)
    assert table(make.decoded_live(made.decoder, distinct, list(range(6)))) == expected_table(rows)
    assert [row for part in one_by_one(made.decoder, distinct) for row in part] == expected_table(rows)


def small_message(made):
    return min((made.message() for _ in range(4)), key=lambda raw: abs(len(raw) - 300))


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("seed", range(100, 108))
def test_a_message_cut_at_any_offset_is_malformed(seed, encoding):
    made = Generated(seed, encoding)
    whole = small_message(made)
    samples = made.decoder.decode(make.block([whole, *(whole[:size] for size in range(len(whole)))]))
    assert (table(samples), samples.malformed) == (expected_table([made.expected(whole)]), len(whole))


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("seed", range(100, 108))
def test_a_flipped_byte_at_any_offset_gives_what_rosbags_reads(seed, encoding):
    made = Generated(seed, encoding)
    whole = small_message(made)
    flipped = [whole]
    for at, byte in enumerate(whole):
        flipped.append(whole[:at] + bytes([byte ^ 1 << made.random.randrange(8)]) + whole[at + 1 :])
    each = one_by_one(made.decoder, flipped)
    assert table(made.decoder.decode(make.block(flipped))) == [row for rows in each for row in rows]
    for log_time, raw in enumerate(flipped):
        try:
            rows = made.expected(raw)
        except SerdeError:  # rosbags also refuses faults that move nothing, such as bad UTF-8.
            continue
        assert each[log_time] == expected_table([[]] * log_time + [rows])


@pytest.mark.parametrize(
    ("name", "topic"),
    [
        ("ardrone_imu.bag", "/ardrone/imu"),
        ("nav2_turtlebot.mcap", "/tf"),
        ("nav2_turtlebot.mcap", "/odom"),
        ("turtlesim_bz2.bag", "/tf"),
    ],
)
def test_real_recordings(name, topic):
    ros1 = name.endswith(".bag")
    with AnyReader([shared_recording(name)]) as reader:
        type_name = reader.topics[topic].msgtype
        raws = [bytes(raw) for _, _, raw in reader.messages(reader.topics[topic].connections)]
        decoder = Decoder(definition_of(reader.typestore, type_name), encoding="ros1" if ros1 else "cdr")
        rows = [rows_in(reader.deserialize(raw, type_name), decoder.source.field, ros1) for raw in raws]
    assert len(raws) > 1000
    assert table(decoder.decode(make.block(raws))) == expected_table(rows)
