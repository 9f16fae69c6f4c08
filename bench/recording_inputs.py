"""The benchmark's inputs, with a real sensor's noise, written by rosbags and mcap."""

import shutil
import struct
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
from mcap.writer import CompressionType, IndexType, Writer
from pyarrow import csv
from rosbags import rosbag1, rosbag2
from rosbags.interfaces import Nodetype
from rosbags.typesys import Stores, get_typestore
from scipy.spatial.transform import Rotation

IMU = ("/imu/data", "sensor_msgs/msg/Imu")
ODOMETRY = ("/odom", "nav_msgs/msg/Odometry")
CAMERA = ("/camera/image_raw", "sensor_msgs/msg/Image")
TF = ("/tf", "tf2_msgs/msg/TFMessage")
TF_STATIC = ("/tf_static", TF[1])
PATH = ("/plan", "nav_msgs/msg/Path")
MARKERS = ("/markers", "visualization_msgs/msg/MarkerArray")
START_NS = 1_700_000_000_000_000_000
STEP_NS = 5_000_000
IMUS_PER_IMAGE = 7
BATCH = 50_000
ROSBAG2_CHUNK_BYTES = 768 << 10

# Each list of frame pairs is one publisher's message; they take turns.
TF_PUBLISHERS = [
    [("odom", "base_link")],
    [
        ("base_link", f"{side}_wheel_link")
        for side in ("front_left", "front_right", "rear_left", "rear_right")
    ],
    [("odom", "base_link")],
    [("map", "odom")],
]


def motion(count):
    """Batches of stamps, log times and quaternions of a body that sways and turns."""
    random = np.random.default_rng(0)
    for first in range(0, count, BATCH):
        steps = np.arange(first, min(first + BATCH, count))
        seconds = steps * (STEP_NS / 1e9)
        yaw_pitch_roll = np.column_stack([0.3 * seconds, 1.2 * np.sin(0.11 * seconds), np.sin(0.7 * seconds)])
        quats = Rotation.from_euler("ZYX", yaw_pitch_roll + random.normal(0, 1e-3, (len(steps), 3))).as_quat()
        stamps = START_NS + steps * STEP_NS + random.integers(0, 50_000, len(steps))
        yield stamps, stamps + random.integers(200_000, 900_000, len(steps)), quats


def imu_messages(count, ros1=False):
    """(topic and type, log time, bytes) of each message."""
    random = np.random.default_rng(1)
    frame = b"imu_link" if ros1 else b"imu_link\0"
    head = [("first", "<u4"), ("sec", "<i4"), ("nanosec", "<u4"), ("frame_size", "<u4")]
    vectors = [
        (name + part, "<f8", size) for name in ("gyro", "accel") for part, size in (("", 3), ("_cov", 9))
    ]
    layout = [*head, ("frame", "S8" if ros1 else "S12"), ("quat", "<f8", 4), ("quat_cov", "<f8", 9), *vectors]
    for stamps, log_times, quats in motion(count):
        rows = np.zeros(len(stamps), layout)
        # ROS 1's sequence number, or CDR's mark of little-endian.
        rows["first"] = (stamps - START_NS) // STEP_NS if ros1 else 0x100
        rows["sec"], rows["nanosec"] = np.divmod(stamps, 10**9)
        rows["frame_size"], rows["frame"], rows["quat"] = len(frame), frame, quats
        rows["gyro"] = random.normal((0, 0, 0.3), 0.01, (len(rows), 3))
        rows["accel"] = random.normal((0, 0, 9.81), 0.05, (len(rows), 3))
        for name, variance in ("quat_cov", 1e-6), ("gyro_cov", 1e-4), ("accel_cov", 2.5e-3):
            rows[name] = variance * np.eye(3).ravel()
        for time, data in zip(log_times.tolist(), rows.view(f"V{rows.itemsize}").tolist(), strict=True):
            yield IMU, time, data


def odometry_messages(count):
    """An estimator's odometry, in which every number of the pose and the twist changes."""
    random = np.random.default_rng(5)
    names = struct.pack("<I8sI12s", 5, b"odom", 10, b"base_link")
    head = [("first", "<u4"), ("sec", "<i4"), ("nanosec", "<u4"), ("names", "V32")]
    pose = [("position", "<f8", 3), ("quat", "<f8", 4), ("pose_cov", "<f8", 36)]
    layout = [*head, *pose, ("twist", "<f8", 6), ("twist_cov", "<f8", 36)]
    for stamps, log_times, quats in motion(count):
        rows = np.zeros(len(stamps), layout)
        rows["first"], rows["names"], rows["quat"] = 0x100, np.void(names.ljust(32, b"\0")), quats
        rows["sec"], rows["nanosec"] = np.divmod(stamps, 10**9)
        rows["position"] = np.outer((stamps - START_NS) / 1e9, (1, 0.5, 0.01))
        rows["twist"] = random.normal((1, 0, 0, 0, 0, 0.3), 0.01, (len(rows), 6))
        rows["pose_cov"] = rows["twist_cov"] = 1e-3 * np.eye(6).ravel()
        for time, data in zip(log_times.tolist(), rows.view(f"V{rows.itemsize}").tolist(), strict=True):
            yield ODOMETRY, time, data


def imus_in_turn(count, topics):
    for number, (_, time, data) in enumerate(imu_messages(count)):
        yield (f"/imu{number % topics}/data", IMU[1]), time, data


def imu_among_images(count):
    """A 200 Hz IMU beside a VGA colour camera at about 30 Hz."""
    store = get_typestore(Stores.LATEST)
    pixels = np.random.default_rng(2).integers(0, 256, 480 * 640 * 3, np.uint8)
    for number, message in enumerate(imu_messages(count)):
        yield message
        if number % IMUS_PER_IMAGE == 0:
            time = message[1] + 1
            image = store.types[CAMERA[1]](
                _header(store, time, "camera"), 480, 640, "rgb8", 0, 640 * 3, pixels
            )
            yield CAMERA, time, bytes(store.serialize_cdr(image, CAMERA[1]))


def tf_messages(count):
    store = get_typestore(Stores.LATEST)
    stamped, transform, vector, quaternion = (
        store.types[f"geometry_msgs/msg/{name}"]
        for name in ("TransformStamped", "Transform", "Vector3", "Quaternion")
    )
    for stamps, log_times, quats in motion(count):
        rows = zip(stamps.tolist(), log_times.tolist(), quats.tolist(), strict=True)
        for number, (stamp, time, quat) in enumerate(rows):
            pose = transform(vector(*quat[1:]), quaternion(*quat))
            pairs = TF_PUBLISHERS[number % len(TF_PUBLISHERS)]
            message = store.types[TF[1]]([stamped(_header(store, stamp, a), b, pose) for a, b in pairs])
            yield TF, time, bytes(store.serialize_cdr(message, TF[1]))


def arm_messages(count):
    """Ten joints in every message, as robot_state_publisher sends them."""
    joints = [(f"link{number}", f"link{number + 1}") for number in range(10)]
    for stamp, time, quat in _rows(count):
        yield TF, time, _transforms(joints, stamp, quat)


def robot_messages(count):
    """A 200 Hz IMU on a gimbal, a second one at 50 Hz, and a driving robot's TF. `count` is of the first."""
    yield TF_STATIC, START_NS, _transforms([("gimbal", "imu_link")], START_NS, (0, 0, 0.6, 0.8))
    for number, ((stamp, time, quat), message) in enumerate(
        zip(_rows(count), imu_messages(count), strict=True)
    ):
        yield message
        if number % 4 == 0:
            yield ("/reference", IMU[1]), time + 1, message[2]
            yield TF, time + 2, _transforms([("odom", "base_link")], stamp, quat)
        if number % 4 == 2:
            yield TF, time + 2, _transforms([("base_link", "gimbal"), *TF_PUBLISHERS[1]], stamp, quat)
        if number % 20 == 1:
            # As AMCL does, it stamps its correction ahead.
            yield TF, time + 2, _transforms([("map", "odom")], stamp + 10**9, quat)


def robot_transforms(seconds):
    """Only the TF of `robot_messages`."""
    return (
        message for message in robot_messages(seconds * 10**9 // STEP_NS) if message[0] in (TF, TF_STATIC)
    )


def many_frames(count):
    """A tracker that names a new frame for each object, and sees it ten times."""
    for number, (stamp, time, quat) in enumerate(_rows(10 * count)):
        yield TF, time, _transforms([("map", f"object_{number // 10}")], stamp, quat)


def imu_with_static_changes(count, child):
    """A static frame changes before each Imu message."""
    yield TF_STATIC, START_NS, _transforms([("base", "imu_link")], START_NS, (0, 0, 0, 1))
    for (stamp, time, quat), message in zip(_rows(count), imu_messages(count), strict=True):
        yield TF_STATIC, time - 1, _transforms([("base", child)], stamp, quat)
        yield message


def _rows(count):
    for batch in motion(count):
        yield from zip(*(column.tolist() for column in batch), strict=True)


def _transforms(pairs, stamp_ns, quat):
    """A TFMessage as CDR."""
    data = struct.pack("<I", len(pairs))
    for names in pairs:
        data += struct.pack("<iI", *divmod(stamp_ns, 10**9))
        for name, alignment in zip(names, (4, 8), strict=True):
            data += struct.pack(f"<I{len(name) + 1}s", len(name) + 1, name.encode())
            data += bytes(-len(data) % alignment)
        data += struct.pack("<7d", 0.1, 0, 0.2, *quat)
    return b"\0\1\0\0" + data


def path_messages(poses):
    """Plans of up to some hundreds of poses, whose length changes with every message."""
    store, random = get_typestore(Stores.LATEST), np.random.default_rng(3)
    stamped, pose, point, quaternion = (
        store.types[f"geometry_msgs/msg/{name}"] for name in ("PoseStamped", "Pose", "Point", "Quaternion")
    )
    for stamps, log_times, quats in motion(poses):
        cuts = np.unique(random.integers(1, len(stamps), len(stamps) // 100))
        for rows in np.split(np.arange(len(stamps)), cuts):
            header = _header(store, int(stamps[rows[0]]), "map")
            plan = [stamped(header, pose(point(*q[1:]), quaternion(*q))) for q in quats[rows].tolist()]
            data = store.serialize_cdr(store.types[PATH[1]](header, plan), PATH[1])
            yield PATH, int(log_times[rows[0]]), bytes(data)


def marker_messages(markers):
    """Ten labels a message, whose texts vary so that no two messages are laid out alike."""
    store, random = get_typestore(Stores.LATEST), np.random.default_rng(4)
    blank = _blank(store, (Nodetype.NAME, "visualization_msgs/msg/Marker"))
    pose, quaternion = (store.types[f"geometry_msgs/msg/{name}"] for name in ("Pose", "Quaternion"))
    for stamps, log_times, quats in motion(markers):
        for first in range(0, len(stamps), 10):
            header = _header(store, int(stamps[first]), "map")
            labels = [
                replace(
                    blank,
                    header=header,
                    pose=pose(blank.pose.position, quaternion(*q)),
                    text="x" * random.integers(40),
                )
                for q in quats[first : first + 10].tolist()
            ]
            data = store.serialize_cdr(store.types[MARKERS[1]](labels), MARKERS[1])
            yield MARKERS, int(log_times[first]), bytes(data)


def _header(store, stamp_ns, frame_id):
    stamp = store.types["builtin_interfaces/msg/Time"](*divmod(stamp_ns, 10**9))
    return store.types["std_msgs/msg/Header"](stamp, frame_id)


def _blank(store, field):
    kind, details = field
    if kind is Nodetype.NAME:
        return store.types[details](*(_blank(store, part) for _, part in store.fielddefs[details][1]))
    if kind is Nodetype.BASE:
        return "" if details[0] == "string" else 0
    return np.empty(0, np.uint8)


def write_mcap(path, messages, compression=CompressionType.NONE, chunk_size=ROSBAG2_CHUNK_BYTES, **options):
    store = get_typestore(Stores.LATEST)
    with path.open("wb") as file:
        writer = Writer(file, chunk_size, compression, **options)
        writer.start("ros2")
        channels = {}
        for channel, time, data in messages:
            if channel not in channels:
                topic, type_name = channel
                text = store.generate_msgdef(type_name, ros_version=2)[0]
                schema = writer.register_schema(type_name, "ros2msg", text.encode())
                channels[channel] = writer.register_channel(topic, "cdr", schema)
            writer.add_message(channels[channel], time, data, time)
        writer.finish()


def write_imu_by_rosbags(path, count, ros1):
    with rosbag1.Writer(path) if ros1 else rosbag2.Writer(path, version=9) as writer:
        store = get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.LATEST)
        connection = writer.add_connection(*IMU, typestore=store)
        for _, time, data in imu_messages(count, ros1):
            writer.write(connection, time, data)


def write_table(path, count):
    stamps, _, quats = map(np.concatenate, zip(*motion(count), strict=True))
    vectors = np.random.default_rng(1).normal(size=(3, count))
    names = ["timestamp_ns", "x", "y", "z", "qx", "qy", "qz", "qw"]
    csv.write_csv(pa.table([stamps, *vectors.round(6), *quats.T.round(9)], names), path)


WRITERS = {
    "imu.mcap": lambda path, count: write_mcap(path, imu_messages(count)),
    "imu_zstd.mcap": lambda path, count: write_mcap(path, imu_messages(count), CompressionType.ZSTD),
    "odometry.mcap": lambda path, count: write_mcap(path, odometry_messages(count)),
    "imu.bag": partial(write_imu_by_rosbags, ros1=True),
    "imu_sqlite3": partial(write_imu_by_rosbags, ros1=False),
    "camera.mcap": lambda path, count: write_mcap(path, imu_among_images(count)),
    "camera_no_crc.mcap": lambda path, count: write_mcap(path, imu_among_images(count), enable_crcs=False),
    "tf.mcap": lambda path, count: write_mcap(path, tf_messages(count)),
    "arm.mcap": lambda path, count: write_mcap(path, arm_messages(count)),
    "robot.mcap": lambda path, count: write_mcap(path, robot_messages(count)),
    "robot_tf.mcap": lambda path, count: write_mcap(path, robot_transforms(count)),
    "many_frames.mcap": lambda path, count: write_mcap(path, many_frames(count)),
    "static_lid.mcap": lambda path, count: write_mcap(path, imu_with_static_changes(count, "lid")),
    "static_mount.mcap": lambda path, count: write_mcap(path, imu_with_static_changes(count, "imu_link")),
    "paths.mcap": lambda path, count: write_mcap(path, path_messages(count)),
    "markers.mcap": lambda path, count: write_mcap(path, marker_messages(count)),
    "two_topics.mcap": lambda path, count: write_mcap(path, imus_in_turn(count, 2)),
    "hundred_topics.mcap": lambda path, count: write_mcap(path, imus_in_turn(count, 100)),
    "tiny_chunks.mcap": lambda path, count: write_mcap(path, imu_messages(count), chunk_size=512),
    "no_index.mcap": lambda path, count: write_mcap(path, imu_messages(count), index_types=IndexType.NONE),
    "poses.csv": write_table,
}


def cached_input(scratch: Path, name: str, count: int) -> Path:
    """The input of this name and size, written unless an earlier run finished it."""
    folder = scratch / f"{count}_{name}"
    if not folder.exists():
        unfinished = scratch / "unfinished"
        shutil.rmtree(unfinished, ignore_errors=True)
        unfinished.mkdir(parents=True)
        WRITERS[name](unfinished / name, count)
        unfinished.rename(folder)
    return folder / name
