"""Small bags of every form, written by rosbags and mcap.

A message is a `Message(topic, type_name, log_time_ns, value)`. Its value is its serialized bytes, or a
function that builds it from a typestore, so that the same list can go into ROS 1 and ROS 2 bags:

    path = write_bag(tmp_path, "mcap_zstd", imu_messages(100))
"""

import shutil
import sqlite3
import tempfile
from collections.abc import Callable
from contextlib import closing
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import yaml
from mcap.writer import CompressionType, IndexType
from mcap.writer import Writer as McapWriter
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from quat_gpu_node.readers.bags.reader import BagReader
from quat_gpu_node.readers.source import ReadOptions, Span

IMU = "sensor_msgs/msg/Imu"
START_NS = 1_700_000_000_000_000_000
STEP_NS = 5_000_000


class Message(NamedTuple):
    topic: str
    type_name: str
    log_time_ns: int
    value: bytes | Callable


@cache
def typestore(ros1=False, custom=()):
    """The standard types, and `custom` ones as (name, .msg text) pairs."""
    store = get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.LATEST)
    if "tf2_msgs/msg/TFMessage" not in store.fielddefs:
        custom = (("tf2_msgs/msg/TFMessage", "geometry_msgs/TransformStamped[] transforms"), *custom)
    for name, text in custom:
        store.register(get_types_from_msg(text, name))
    return store


def header(store, stamp_ns, frame_id):
    stamp = store.types["builtin_interfaces/msg/Time"](*divmod(stamp_ns, 10**9))
    has_seq = store.fielddefs["std_msgs/msg/Header"][1][0][0] == "seq"
    return store.types["std_msgs/msg/Header"](*([0] if has_seq else []), stamp, frame_id)


def imu(store, quat, stamp_ns, frame_id="imu"):
    vector = store.types["geometry_msgs/msg/Vector3"]
    orientation = store.types["geometry_msgs/msg/Quaternion"](*map(float, quat))
    unknown = np.zeros(9)
    rates, gravity = vector(0.0, 0.0, 0.0), vector(0.0, 0.0, 9.81)
    return store.types[IMU](
        header(store, stamp_ns, frame_id), orientation, unknown, rates, unknown, gravity, unknown
    )


def random_quats(count, seed=0):
    quats = np.random.default_rng(seed).normal(size=(count, 4))
    return quats / np.linalg.norm(quats, axis=1, keepdims=True)


def imu_messages(quats, topic="/imu/data", frame_id="imu", start_ns=START_NS):
    """One Imu message every 5 ms for each (x, y, z, w), or for as many `random_quats` as a number says."""
    quats = random_quats(quats) if isinstance(quats, int) else quats
    times = range(start_ns, start_ns + len(quats) * STEP_NS, STEP_NS)
    return [
        Message(topic, IMU, time, partial(imu, quat=quat, stamp_ns=time, frame_id=frame_id))
        for quat, time in zip(quats, times, strict=True)
    ]


def serialized(message, store, ros1=False):
    if isinstance(message.value, bytes):
        return message.value
    return bytes(
        (store.serialize_ros1 if ros1 else store.serialize_cdr)(message.value(store), message.type_name)
    )


def write_mcap(path, messages, custom=(), *, ros1=False, definitions=True, compression="none", **options):
    """A bare MCAP file. `options` are those of mcap's writer."""
    store = typestore(ros1, tuple(custom))
    with Path(path).open("wb") as file:
        writer = McapWriter(file, compression=CompressionType[compression.upper()], **options)
        writer.start("ros1" if ros1 else "ros2")
        channels = {}
        for message in messages:
            key = topic, type_name = message[:2]
            if key not in channels:
                text = (
                    store.generate_msgdef(type_name, ros_version=1 if ros1 else 2)[0] if definitions else ""
                )
                name, encoding = (
                    (type_name.replace("/msg/", "/"), "ros1msg") if ros1 else (type_name, "ros2msg")
                )
                schema = writer.register_schema(name, encoding if definitions else "", text.encode())
                channels[key] = writer.register_channel(topic, "ros1" if ros1 else "cdr", schema)
            time = message.log_time_ns
            writer.add_message(channels[key], time, serialized(message, store, ros1), time)
        writer.finish()
    return Path(path)


def write_ros1(path, messages, custom=(), *, compression=None, chunk_size=1 << 20):
    """A ROS 1 bag; `compression` is None, "bz2" or "lz4"."""
    writer = rosbag1.Writer(path)
    writer.chunk_threshold = chunk_size
    if compression:
        writer.set_compression(writer.CompressionFormat[compression.upper()])
    _fill(writer, messages, typestore(True, tuple(custom)), ros1=True)
    return Path(path)


def write_folder(path, messages, custom=(), *, storage="sqlite3", compression=None, definitions=True):
    """A rosbag2 folder; `storage` is "sqlite3" or "mcap", and `compression` None, "file" or "message"."""
    writer = rosbag2.Writer(path, version=9, storage_plugin=rosbag2.StoragePlugin[storage.upper()])
    if compression:
        writer.set_compression(rosbag2.CompressionMode[compression.upper()], rosbag2.CompressionFormat.ZSTD)
    _fill(writer, messages, typestore(False, tuple(custom)), ros1=False)
    if not definitions:  # As Humble writes it.
        with closing(sqlite3.connect(storage_file(path))) as db:
            db.executescript(
                "DROP TABLE message_definitions; DROP TABLE metadata; UPDATE schema SET schema_version = 3;"
                "ALTER TABLE topics DROP COLUMN type_description_hash; VACUUM"
            )
    return Path(path)


def write_split(path, messages, custom=(), *, parts=12, metadata=True, **options):
    """A rosbag2 folder of `parts` files. `options` are those of `write_folder`."""
    path = Path(path)
    path.mkdir()
    names = []
    for number, rows in enumerate(np.array_split(np.arange(len(messages)), parts)):
        with tempfile.TemporaryDirectory() as scratch:
            part = storage_file(
                write_folder(Path(scratch, "part"), [messages[i] for i in rows], custom, **options)
            )
            names.append(part.name.replace("part", f"{path.name}_{number}"))
            shutil.move(part, path / names[-1])
    if metadata:
        information = {"version": 5, "relative_file_paths": names}
        (path / "metadata.yaml").write_text(yaml.safe_dump({"rosbag2_bagfile_information": information}))
    return path


def storage_file(folder):
    """The one file of a bag folder that holds its messages."""
    (file,) = (file for file in Path(folder).iterdir() if file.name != "metadata.yaml")
    return file


def _fill(writer, messages, store, ros1):
    with writer:
        connections = {}
        for message in messages:
            if message[:2] not in connections:
                connections[message[:2]] = writer.add_connection(*message[:2], typestore=store)
            writer.write(connections[message[:2]], message.log_time_ns, serialized(message, store, ros1))


def _bare(path, messages, custom=(), **options):
    folder = write_folder(path, messages, custom, **options)
    (folder / "metadata.yaml").unlink()
    return storage_file(folder)


_NO_SUMMARY = {
    "index_types": IndexType.NONE,
    "repeat_channels": False,
    "repeat_schemas": False,
    "use_statistics": False,
    "use_summary_offsets": False,
}

FORMS = {
    "mcap": ("bag.mcap", write_mcap),
    "mcap_zstd": ("bag.mcap", partial(write_mcap, compression="zstd")),
    "mcap_lz4": ("bag.mcap", partial(write_mcap, compression="lz4")),
    "mcap_no_crc": ("bag.mcap", partial(write_mcap, enable_crcs=False)),
    "mcap_data_crc": ("bag.mcap", partial(write_mcap, use_chunking=False, enable_data_crcs=True)),
    "mcap_tiny_chunks": ("bag.mcap", partial(write_mcap, compression="zstd", chunk_size=700)),
    "mcap_no_chunks": ("bag.mcap", partial(write_mcap, use_chunking=False)),
    "mcap_no_message_index": ("bag.mcap", partial(write_mcap, index_types=IndexType.CHUNK)),
    "mcap_no_summary": ("bag.mcap", partial(write_mcap, **_NO_SUMMARY)),
    "mcap_no_definitions": ("bag.mcap", partial(write_mcap, definitions=False)),
    "mcap_ros1": ("bag.mcap", partial(write_mcap, ros1=True)),
    "mcap_folder": ("bag", partial(write_folder, storage="mcap")),
    "mcap_file_zstd": ("bag", partial(write_folder, storage="mcap", compression="file")),
    "mcap_message_zstd": ("bag", partial(write_folder, storage="mcap", compression="message")),
    "mcap_split": ("bag", partial(write_split, storage="mcap")),
    "sqlite3": ("bag", write_folder),
    "sqlite3_bare": ("bag", _bare),
    "sqlite3_humble": ("bag", partial(write_folder, definitions=False)),
    "sqlite3_file_zstd": ("bag", partial(write_folder, compression="file")),
    "sqlite3_file_zstd_bare": ("bag", partial(_bare, compression="file")),
    "sqlite3_message_zstd": ("bag", partial(write_folder, compression="message")),
    "sqlite3_message_zstd_bare": ("bag", partial(_bare, compression="message")),
    "sqlite3_split": ("bag", write_split),
    "sqlite3_split_no_metadata": ("bag", partial(write_split, metadata=False)),
    "ros1": ("bag.bag", write_ros1),
    "ros1_bz2": ("bag.bag", partial(write_ros1, compression="bz2")),
    "ros1_lz4": ("bag.bag", partial(write_ros1, compression="lz4")),
}


def write_bag(folder, form, messages, custom=(), **options):
    """Write a bag in one of the `FORMS` inside `folder`, and return the path that a user would give."""
    name, write = FORMS[form]
    return write(Path(folder) / name, messages, custom, **options)


def expected(messages, form, custom=()):
    """What `contents` should give for these messages in a bag of this form."""
    ros1 = "ros1" in form
    topics = {}
    for message in messages:
        row = message.log_time_ns, serialized(message, typestore(ros1, tuple(custom)), ros1)
        topics.setdefault(message.topic, []).append(row)
    return topics


def open_bag(path, msg_paths=()):
    return BagReader(Path(path), ReadOptions(msg_paths=list(map(Path, msg_paths))))


def contents(recording, topics=None, *span):
    """Each topic's (log time, bytes) pairs, as our reader gives them."""
    found = {}
    for block in recording.read({}, Span(*span), recording.topics if topics is None else topics):
        for topic, m in block.messages.items():
            rows = zip(m.log_time_ns.tolist(), m.starts.tolist(), m.sizes.tolist(), strict=True)
            found.setdefault(topic, []).extend(
                (time, m.data[at : at + size].tobytes()) for time, at, size in rows
            )
    return found
