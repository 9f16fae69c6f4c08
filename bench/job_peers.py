"""The jobs of jobs.py done with rosbags or pandas, and SciPy: `python job_peers.py PEER INPUT OUT`."""

import sys
from itertools import islice
from pathlib import Path

import numpy as np
from recording_peers import BATCH, angles_table, rosbags, rosbags_columns, rosbags_messages, write_parquet
from scipy.spatial.transform import Rotation, Slerp

IMU = "/imu/data"
OUTPUTS = "/quat_gpu_node/imu/data/"
MOUNT_DEG = (10, 20, -90)
PLOT_POINTS = 2000


def to_csv(bag, out):
    from pyarrow import csv

    with out.open("wb") as file:
        for columns in rosbags_columns(bag, IMU):
            csv.write_csv(angles_table(*columns), file, csv.WriteOptions(include_header=not file.tell()))


def to_bag(bag, out, keep=False):
    def angles(imus, rotations, types):
        stamped, vector = (types[f"geometry_msgs/msg/{name}"] for name in ("Vector3Stamped", "Vector3"))
        rows = zip(imus, rotations.as_euler("xyz").tolist(), strict=True)
        return [stamped(imu.header, vector(*rpy)) for imu, rpy in rows]

    rewrite(bag, out, "rpy", "geometry_msgs/msg/Vector3Stamped", angles, keep)


def keep(bag, out):
    to_bag(bag, out, keep=True)


def corrected(bag, out):
    mount = Rotation.from_euler("xyz", MOUNT_DEG, degrees=True)
    matrix = mount.as_matrix()

    def rotated(imus, rotations, types):
        imu_type, quaternion = types["sensor_msgs/msg/Imu"], types["geometry_msgs/msg/Quaternion"]
        vector = types["geometry_msgs/msg/Vector3"]
        columns = [[quaternion(*q) for q in (rotations * mount.inv()).as_quat().tolist()]]
        for name in "orientation", "angular_velocity", "linear_acceleration":
            if name != "orientation":
                xyz = [(v.x, v.y, v.z) for v in (getattr(imu, name) for imu in imus)]
                columns.append([vector(*v) for v in mount.apply(xyz).tolist()])
            covariances = np.array([getattr(imu, f"{name}_covariance") for imu in imus]).reshape(-1, 3, 3)
            columns.append((matrix @ covariances @ matrix.T).reshape(-1, 9))
        for imu in imus:
            imu.header.frame_id = "base_link"
        return [imu_type(imu.header, *fields) for imu, *fields in zip(imus, *columns, strict=True)]

    rewrite(bag, out, "corrected", "sensor_msgs/msg/Imu", rotated)


def rewrite(bag, out, name, type_name, results, keep=False):
    """Write a bag with a result for each Imu message."""
    from rosbags.rosbag2 import StoragePlugin, Writer
    from rosbags.typesys import Stores, get_typestore

    store, messages = get_typestore(Stores.LATEST), rosbags_messages(bag, IMU)
    with Writer(out, version=9, storage_plugin=StoragePlugin.MCAP) as writer:
        output = writer.add_connection(OUTPUTS + name, type_name, typestore=store)
        original = keep and writer.add_connection(IMU, "sensor_msgs/msg/Imu", typestore=store)
        while batch := list(islice(messages, BATCH // 10)):
            imus = [row[-1] for row in batch]
            rotations = Rotation.from_quat([(q.x, q.y, q.z, q.w) for q in (imu.orientation for imu in imus)])
            for (_, time, data, _), result in zip(batch, results(imus, rotations, store.types), strict=True):
                if keep:
                    writer.write(original, time, data)
                writer.write(output, time, store.serialize_cdr(result, type_name))


def whole(bag, topic):
    return map(np.concatenate, zip(*rosbags_columns(bag, topic), strict=True))


def relative(bag, out):
    """The two topics take turns, so one pass reads both."""
    frames, children, stamps, times, quat = whole(bag, "/imu")
    rotations, seconds = Rotation.from_quat(quat), (stamps - stamps[0]) / 1e9
    own = slice(2, len(stamps) - 1, 2)
    between = Slerp(seconds[1::2], rotations[1::2])(seconds[own]).inv() * rotations[own]
    table = angles_table(frames[own], children[own], stamps[own], times[own], between.as_quat())
    write_parquet(out, iter([table.append_column("angle", [between.magnitude().astype(np.float32)])]))


def report(bag, out):
    """Only a plot of the angles: no findings."""
    *_, quat = whole(bag, IMU)
    angles = Rotation.from_quat(quat).as_euler("xyz", degrees=True)
    starts = np.linspace(0, len(angles), PLOT_POINTS, endpoint=False, dtype=int)
    envelopes = np.hstack([bound.reduceat(angles, starts) for bound in (np.minimum, np.maximum)]).T
    lines = (" ".join(f"{x},{-y:.1f}" for x, y in enumerate(envelope)) for envelope in envelopes)
    plot = "".join(f'<polyline points="{line}" fill="none" stroke="black"/>' for line in lines)
    out.write_text(f'<p>{len(angles)} samples</p><svg viewBox="0 -180 {PLOT_POINTS} 360">{plot}</svg>')


def table(path, out):
    import pandas as pd

    names = ["qx", "qy", "qz", "qw"]
    rows = pd.read_csv(path, usecols=["timestamp_ns", *names], engine="pyarrow")
    stamps, blank = rows["timestamp_ns"].to_numpy(), pd.Categorical.from_codes(np.zeros(len(rows), int), [""])
    write_parquet(out, iter([angles_table(blank, blank, stamps, stamps, rows[names].to_numpy())]))


PEERS = {peer.__name__: peer for peer in (to_csv, to_bag, keep, corrected, relative, report, table)} | {
    "imus": lambda bag, out: rosbags(bag, "/imu", out),
    "paths": lambda bag, out: rosbags(bag, "/plan", out),
    "markers": lambda bag, out: rosbags(bag, "/markers", out),
}

if __name__ == "__main__":
    name, path, out = sys.argv[1:]
    PEERS[name](Path(path), Path(out))
