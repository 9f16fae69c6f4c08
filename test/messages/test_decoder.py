import struct
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import messages as make
from support.messages import IDENTITY, IMU, ODOMETRY, PATH, PX4_ATTITUDE, PX4_ODOMETRY, TF

from quat_gpu_node.batch import Frames
from quat_gpu_node.errors import InputError
from quat_gpu_node.messages import Decoder, Definition, Field, motion_extras
from quat_gpu_node.readers.bags.definitions import definition_of

Q = (0.1, 0.2, 0.3, 0.4)
CUSTOM = "robot/msg/Custom"


@pytest.fixture(params=["decode", "live"])
def decode(request):
    """Either way in, with log times 100, 101..."""

    def run(decoder, messages):
        log_times = list(range(100, 100 + len(messages)))
        if request.param == "decode":
            return decoder.decode(make.block(messages, log_times, gap=5))
        return make.decoded_live(decoder, messages, log_times)

    return run


def decoder_of(type_name, **options):
    return Decoder(make.definition(type_name, options.get("encoding", "cdr")), **options)


def custom(text, **options):
    store = make.new_typestore(texts={CUSTOM: text})
    decoder = Decoder(definition_of(store, CUSTOM), **options)
    return decoder, lambda **values: make.serialize(CUSTOM, values, store=store)


def frames_of(samples):
    codes = [0] * len(samples) if samples.frame_code is None else samples.frame_code
    return [samples.frames[code] for code in codes]


def test_the_usual_imu_message_has_no_needless_columns(decode):
    samples = decode(decoder_of(IMU), [make.imu(Q, 1_700_000_000_123_456_789, "imu_link")])
    assert samples.quat.tolist() == [list(Q)]
    assert samples.stamp_ns.tolist() == [1_700_000_000_123_456_789]
    assert samples.log_time_ns.tolist() == [100]
    assert samples.frames == (Frames("imu_link"),)
    assert samples.frame_code is samples.index is samples.no_orientation is None
    assert (samples.extras, samples.malformed) == ({}, 0)


@pytest.mark.parametrize("messages", [[], [make.tf([])], [b""]])
def test_no_rows(decode, messages):
    samples = decode(decoder_of(TF), messages)
    assert (samples.quat.shape, samples.frames, len(samples.index)) == ((0, 4), (Frames(),), 0)


@pytest.mark.parametrize("copies", [1, 50])
def test_byte_order_padding_and_frame_length_may_change_within_a_topic(decode, copies):
    variants = [(e, pad, "f" * n) for e in ("cdr", "cdr_be") for pad in (0, 3) for n in (0, 2, 3, 4, 11)]
    messages = [
        make.imu((i, 0, 0, 1), i, frame, encoding=encoding) + bytes(pad)
        for i, (encoding, pad, frame) in enumerate(variants)
    ]
    samples = decode(decoder_of(IMU), messages * copies)
    assert samples.quat[:, 0].tolist() == samples.stamp_ns.tolist() == list(range(20)) * copies
    assert frames_of(samples) == [Frames(frame) for _, _, frame in variants] * copies


def test_a_nested_imu_keeps_its_marker_and_motion(decode):
    text = "string note\nsensor_msgs/Imu imu"
    decoder, serialize = custom(
        text,
        extras={
            name: path
            for name, path in motion_extras(custom(text)[0].source).items()
            if "covariance" not in name
        },
    )
    unset = [-1] + [0] * 8
    first = {"orientation_covariance": unset, "angular_velocity": (1, 2, 3)}
    second = {"linear_acceleration": (4, 5, 6), "angular_velocity_covariance": unset}
    samples = decode(decoder, [serialize(imu=first), serialize(note="longer", imu=second)])
    assert samples.no_orientation.tolist() == [True, False]
    assert {name: column.tolist() for name, column in samples.extras.items()} == {
        "gyro": [[1, 2, 3], [0, 0, 0]],
        "accel": [[0, 0, 0], [4, 5, 6]],
        "gyro_marker": [0, -1],
        "accel_marker": [0, 0],
    }


def test_extras_of_every_form(decode):
    extras = {
        "position": "pose.pose.position",
        "covariance": "pose.covariance",
        "last": "pose.covariance[35]",
        "time": "header.stamp",
        "speed": "twist.twist.linear.x",
    }
    pose = {"pose": ((5412345.678, 2, 3), Q), "covariance": range(36)}
    message = make.odometry(stamp_ns=-5, pose=pose, twist={"twist": {"linear": (7,)}})
    samples = decode(decoder_of(ODOMETRY, extras=extras), [message])
    assert {name: column.tolist() for name, column in samples.extras.items()} == {
        "position": [[5412345.678, 2, 3]],
        "covariance": [list(range(36))],
        "last": [35],
        "time": [-5],
        "speed": [7],
    }
    assert samples.frames == (Frames("odom", "base_link"),)


@pytest.mark.parametrize("path", ["absent", "name", "gains[2]", "data", "points.x", "points", "pose"])
def test_an_extra_that_is_no_column_is_refused(path):
    text = "geometry_msgs/Pose pose\nstring name\nint8[2] gains\nint8[] data\ngeometry_msgs/Point[] points"
    with pytest.raises(InputError, match=path.replace("[", r"\[")):
        custom(text, extras={"extra": path})


def test_poses_fall_back_to_their_paths_stamp_and_frame(decode):
    message = make.path([(Q, 0, "own"), (Q, 5, ""), (Q, 0, "")], 9, "map")
    samples = decode(decoder_of(PATH, extras={"sent": "header.stamp"}), [make.path([]), message])
    assert samples.stamp_ns.tolist() == [9, 5, 9]
    assert [frames.frame_id for frames in frames_of(samples)] == ["own", "map", "map"]
    assert samples.index.tolist() == [0, 1, 2]
    assert samples.extras["sent"].tolist() == [9] * 3
    assert samples.log_time_ns.tolist() == [101] * 3


@pytest.mark.parametrize("odd_one", [0, 1, 2, 511, 512, 513, 514, 1990, 1999])
def test_a_long_path_with_one_pose_in_another_frame(decode, odd_one):
    for other in ("odo", "a_longer_frame"):
        names = [other if i == odd_one else "map" for i in range(2000)]
        message = make.path([((i, 0, 0, 1), i + 1, name) for i, name in enumerate(names)])
        samples = decode(decoder_of(PATH), [message])
        assert samples.quat[:, 0].tolist() == (samples.stamp_ns - 1).tolist() == list(range(2000))
        assert [frames.frame_id for frames in frames_of(samples)] == names


def test_more_shapes_of_one_size_than_are_compared_or_remembered(decode):
    pairs = [("p" * (4 * (i % 20)), f"{i % 70:02}" + "c" * (80 - 4 * (i % 20))) for i in range(1400)]
    samples = decode(decoder_of(TF), [make.tf([(*pair, (i, 0, 0, 1))]) for i, pair in enumerate(pairs)])
    assert frames_of(samples) == pairs
    assert samples.quat[:, 0].tolist() == list(range(1400))


def test_without_a_header_the_stamp_is_the_log_time_but_zero_stays_zero(decode):
    bare = "geometry_msgs/msg/Quaternion"
    assert decode(decoder_of(bare), [make.serialize(bare, Q)]).stamp_ns.tolist() == [100]
    assert decode(decoder_of(IMU), [make.imu()]).stamp_ns.tolist() == [0]


def test_ros1_stamps_go_on_past_2038(decode):
    message = bytearray(make.imu(encoding="ros1"))
    struct.pack_into("<II", message, 4, 2**31 + 1, 7)
    samples = decode(decoder_of(IMU, encoding="ros1"), [bytes(message)])
    assert samples.stamp_ns.tolist() == [(2**31 + 1) * 10**9 + 7]


def test_px4(decode):
    messages = [make.px4_attitude(Q, 5, timestamp=8, reset_counter=3), make.px4_attitude(timestamp=9)]
    samples = decode(decoder_of(PX4_ATTITUDE), messages)
    assert samples.quat[0].tolist() == np.float32(Q).tolist()
    assert samples.stamp_ns.tolist() == [5000, 9000]
    assert samples.extras["reset_counter"].tolist() == [3, 0]
    extras = decode(decoder_of(PX4_ODOMETRY), [make.px4_odometry(pose_frame=2, reset_counter=4)]).extras
    assert (extras["pose_frame"].tolist(), extras["reset_counter"].tolist()) == ([2], [4])


def test_a_sequence_is_a_quaternion_only_with_four_numbers(decode):
    decoder, serialize = custom("float64[] data", field="data")
    samples = decode(decoder, [serialize(data=Q[:3]), serialize(data=Q), serialize(data=Q * 2)])
    assert (samples.quat.tolist(), samples.malformed) == ([list(Q)], 2)
    assert "3 numbers, not 4" in decoder.last_fault


def test_wide_strings_have_four_bytes_a_character(decode):
    decoder = Decoder(Definition(CUSTOM, (Field("note", "wstring"), Field("q", "float32", 4))), field="q")
    message = b"\0\1\0\0" + struct.pack("<4I4f", 3, *map(ord, "日本語"), 1, 2, 3, 4)
    assert decode(decoder, [message]).quat.tolist() == [[1, 2, 3, 4]]


def test_room_that_ros_leaves_for_empty_sequences_of_doubles_is_no_fault(decode):
    decoder, serialize = custom("geometry_msgs/Quaternion q\nfloat64[] gains")
    samples = decode(decoder, [serialize(q=Q) + bytes(4), serialize(gains=[1]) + bytes(4)])
    assert (samples.quat.tolist(), samples.malformed) == ([list(Q)], 1)


def test_a_frame_name_that_is_not_utf8_still_gives_its_row(decode):
    message = make.imu(frame_id="é_X").replace(b"X", b"\xff")
    assert decode(decoder_of(IMU), [message]).frames == (Frames("é_\ufffd"),)


def with_length(message, offset, length):
    return message[:offset] + struct.pack("<I", length) + message[offset + 4 :]


GOOD = make.path([(Q, 1, "map")] * 3)


@pytest.mark.parametrize("copies", [1, 40])
@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        (b"", "shorter"),
        (GOOD[:-1], "shorter"),
        (GOOD + bytes(8), "8 bytes more"),
        (b"\0\7" + GOOD[2:], "encapsulation is 0x0007"),
        (with_length(GOOD, 12, 2**32 - 1), "shorter"),
        (with_length(GOOD, 20, 10_000_000), "shorter"),
        (with_length(GOOD, 20, 2**32 - 1), "limit of 10,000,000"),
        (make.path([(Q, 1, "x" * 5000)]), "limit of 4,096 bytes"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_malformed_message_is_counted_and_spares_its_neighbours(decode, bad, reason, copies):
    decoder = decoder_of(PATH)
    samples = decode(decoder, [bad, GOOD, bad, GOOD] * copies)
    assert samples.quat.tolist() == [list(Q)] * 6 * copies
    assert samples.log_time_ns[::3].tolist() == list(range(101, 100 + 4 * copies, 2))
    assert samples.malformed == 2 * copies
    decode(decoder, [b"\0\3\0\0"])
    assert reason in decoder.last_fault


def test_an_oversized_message_is_refused_unread():
    block = make.block([b""])
    block.data, block.sizes[0] = np.zeros(2**30 + 1, np.uint8), 2**30 + 1
    decoder = decoder_of(IMU)
    assert decoder.decode(block).malformed == 1
    assert "limit of 1,073,741,824 bytes" in decoder.last_fault


def test_another_encoding_is_refused_by_name():
    with pytest.raises(InputError, match="'protobuf'"):
        decoder_of(IMU, encoding="protobuf")


def test_memory_stays_bounded_when_no_shape_repeats():
    decoder, message = decoder_of(IMU), make.imu(frame_id="######")
    tracemalloc.start()
    for i in range(10_000):
        make.decoded_live(decoder, [message.replace(b"######", b"%06d" % i)], [0])
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 6_000_000


def test_threads_may_share_a_decoder():
    decoder = decoder_of(TF)
    names = [[f"link_{i * j % 97}" for j in range(200)] for i in range(16)]
    blocks = [make.block([make.tf([("base", name, IDENTITY)]) for name in group]) for group in names]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(decoder.decode, blocks))
    assert [[frames.child_frame_id for frames in frames_of(samples)] for samples in results] == names


def test_a_ros_1_message_may_be_padded(decode):
    samples = decode(decoder_of(IMU, encoding="ros1"), [make.imu(Q, encoding="ros1") + b"\0"] * 2)
    assert (samples.quat.tolist(), samples.malformed) == ([list(Q)] * 2, 0)


@pytest.mark.parametrize(("length", "is_imu"), [(9, True), (3, False)])
def test_a_type_with_the_fields_of_imu_is_an_imu(length, is_imu):
    parts = {"orientation": "Quaternion", "angular_velocity": "Vector3", "linear_acceleration": "Vector3"}
    lines = (
        f"geometry_msgs/{kind} {name}\nfloat64[{length}] {name}_covariance" for name, kind in parts.items()
    )
    decoder, _ = custom("\n".join(("std_msgs/Header header", *lines, "float32 temperature")))
    assert ("gyro" in motion_extras(decoder.source)) == is_imu
