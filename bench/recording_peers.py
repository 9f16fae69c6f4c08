"""The peers' way from a bag to Parquet: `python recording_peers.py PEER BAG TOPIC OUT.parquet`."""

import os
import sys
from functools import reduce
from itertools import islice
from pathlib import Path

BATCH = 50_000
IMU_VECTORS = {"gyro_": ["angular_velocity"], "accel_": ["linear_acceleration"]}
ODOMETRY_VECTORS = {
    "": ["pose", "pose", "position"],
    "velocity_": ["twist", "twist", "linear"],
    "gyro_": ["twist", "twist", "angular"],
}
"""The start of the columns' names, and the path of their vector."""


def merely_read(bag, _topic, _out):
    buffer = bytearray(1 << 20)
    for path in bag.iterdir() if bag.is_dir() else [bag]:
        with path.open("rb", buffering=0) as file:
            while file.readinto(buffer):
                pass


def rosbags(bag, topic, out):
    write_parquet(out, (angles_table(*columns) for columns in rosbags_columns(bag, topic)))


def rosbags_messages(bag, topic):
    """(connection, log time, bytes, message) of the topics that start with `topic`."""
    import gc

    from rosbags.highlevel import AnyReader

    gc.disable()
    with AnyReader([bag]) as reader:
        for connection, time, data in reader.messages(
            [c for c in reader.connections if c.topic.startswith(topic)]
        ):
            yield connection, time, data, reader.deserialize(data, connection.msgtype)


def rosbags_columns(bag, topic):
    """Batches of frames, child frames, stamps, log times and quaternions."""
    import numpy as np

    def imu_rows(messages):
        for _, time, _, imu in messages:
            stamp, q = imu.header.stamp, imu.orientation
            yield imu.header.frame_id, "", stamp.sec * 10**9 + stamp.nanosec, time, q.x, q.y, q.z, q.w

    def tf_rows(messages):
        for _, time, _, message in messages:
            for tf in message.transforms:
                stamp, q = tf.header.stamp, tf.transform.rotation
                frames = tf.header.frame_id, tf.child_frame_id
                yield *frames, stamp.sec * 10**9 + stamp.nanosec, time, q.x, q.y, q.z, q.w

    def pose_rows(messages):
        for _, time, _, message in messages:
            for pose in message.poses if topic == "/plan" else message.markers:
                stamp, q = pose.header.stamp, pose.pose.orientation
                yield pose.header.frame_id, "", stamp.sec * 10**9 + stamp.nanosec, time, q.x, q.y, q.z, q.w

    rows = {"/tf": tf_rows, "/plan": pose_rows, "/markers": pose_rows}.get(topic, imu_rows)(
        rosbags_messages(bag, topic)
    )
    while batch := list(islice(rows, BATCH)):
        frames, children, stamps, times, *quat = zip(*batch, strict=True)
        yield frames, children, np.array(stamps), np.array(times), np.array(quat).T


def roboto(bag, topic, out):
    write_parquet(out, roboto_tables(bag, topic))


def roboto_vectors(bag, topic, out):
    write_parquet(
        out, roboto_tables(bag, topic, vectors=ODOMETRY_VECTORS if topic == "/odom" else IMU_VECTORS)
    )


def roboto_threads(bag, topic, out):
    """Its cursors release the interpreter lock, so each core can take a range of the rows."""
    from concurrent.futures import ThreadPoolExecutor

    from mcap.reader import make_reader

    with bag.open("rb") as file:
        summary = make_reader(file).get_summary()
    (count,) = (
        n
        for id_, n in summary.statistics.channel_message_counts.items()
        if summary.channels[id_].topic == topic
    )
    step = min(-(-count // os.cpu_count()), 5 * BATCH)
    ranges = [(first, min(first + step, count)) for first in range(0, count, step)]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        parts = pool.map(lambda rows: list(roboto_tables(bag, topic, rows)), ranges)
        write_parquet(out, (table for part in parts for table in part))


def roboto_tables(bag, topic, rows=None, vectors=None):
    import mcap_codec
    import numpy as np

    vectors = vectors or {}
    fields = {
        "/tf": [["transforms"]],
        "/odom": [["header"], ["child_frame_id"], ["pose", "pose", "orientation"]],
    }.get(topic, [["header"], ["orientation"]])
    unused = [["transforms", "transform", "translation"]]
    with (
        bag.open("rb") as file,
        mcap_codec.open_mcap_file(
            lambda offset, length: os.pread(file.fileno(), length, offset),
            bag.stat().st_size,
            channel=mcap_codec.TopicName(topic),
            projection=mcap_codec.Projection(include=[*fields, *vectors.values()], exclude=unused),
            timestamp=mcap_codec.TimestampSource("message_log_time"),
            row_number_range=rows,
        ) as cursor,
    ):
        for batch in cursor:
            times = batch.column(1).to_numpy()
            if topic == "/tf":
                times = np.repeat(times, batch["transforms"].value_lengths().to_numpy())
                tf = batch["transforms"].flatten()
                header, children = tf.field("header"), tf.field("child_frame_id")
                quat = tf.field("transform").field("rotation")
            elif topic == "/odom":
                header, children = batch["header"], batch["child_frame_id"]
                quat = batch["pose"].field("pose").field("orientation")
            else:
                header, children, quat = batch["header"], [""] * len(batch), batch["orientation"]
            sec, nanosec = (part.to_numpy().astype(np.int64) for part in header.field("stamp").flatten())
            quat = np.column_stack([quat.field(axis).to_numpy() for axis in "xyzw"])
            table = angles_table(header.field("frame_id"), children, sec * 10**9 + nanosec, times, quat)
            for prefix, (first, *inner) in vectors.items():
                vector = reduce(lambda struct, name: struct.field(name), inner, batch[first])
                for axis in "xyz":
                    values = vector.field(axis).cast("float32" if prefix else "float64")
                    table = table.append_column(prefix + axis, values)
            yield table


def angles_table(frames, children, stamps, times, quat):
    import numpy as np
    import pyarrow as pa
    from scipy.spatial.transform import Rotation

    yaw, pitch, roll = Rotation.from_quat(quat).as_euler("ZYX").T
    columns = {"frame_id": frames, "child_frame_id": children, "stamp_ns": stamps, "log_time_ns": times}
    # float32, as ours are, so that both write as many bytes.
    numbers = zip(["qx", "qy", "qz", "qw", "roll", "pitch", "yaw"], [*quat.T, roll, pitch, yaw], strict=True)
    columns |= {name: values.astype(np.float32) for name, values in numbers}
    return pa.table(columns | {"gimbal_lock": np.abs(np.sin(pitch)) > 0.99999})


def write_parquet(out, tables):
    import pyarrow.parquet as pq

    first = next(tables)
    with pq.ParquetWriter(out, first.schema, use_dictionary=["frame_id", "child_frame_id"]) as writer:
        writer.write_table(first)
        for table in tables:
            writer.write_table(table)


PEERS = {peer.__name__: peer for peer in (merely_read, rosbags, roboto, roboto_vectors, roboto_threads)}

if __name__ == "__main__":
    name, bag, topic, out = sys.argv[1:]
    PEERS[name](Path(bag), topic, out)
