import array
import sys

import pytest

pytest.importorskip("rclpy")

from rclpy.serialization import serialize_message
from rosidl_parser import definition as idl
from support import messages as make

from quat_gpu_node.errors import InputError
from quat_gpu_node.messages import Decoder, Field
from quat_gpu_node.ros.definitions import definition_of, load

STANDARD = [
    "sensor_msgs/msg/Imu",
    "sensor_msgs/msg/MultiDOFJointState",
    "geometry_msgs/msg/Pose",
    "geometry_msgs/msg/PoseStamped",
    "geometry_msgs/msg/PoseWithCovarianceStamped",
    "geometry_msgs/msg/PoseArray",
    "geometry_msgs/msg/QuaternionStamped",
    "geometry_msgs/msg/TransformStamped",
    "nav_msgs/msg/Path",
    "nav_msgs/msg/Odometry",
    "nav_msgs/msg/OccupancyGrid",
]


@pytest.mark.parametrize(
    "type_name",
    [
        *STANDARD,
        "std_msgs/msg/Empty",
        "rcl_interfaces/msg/ParameterDescriptor",
        "rcl_interfaces/msg/ParameterValue",
    ],
)
def test_an_installed_class_has_the_definition_that_rosbags_knows(type_name):
    assert load(type_name)[1] == make.definition(type_name)


def fill(message, definition, names, frame_id, rows):
    """Set the quaternions at the path, 12 to a sequence, and note them in `rows`."""
    if not names:
        rows.append([len(rows) + 0.5, 0.25, -2.0, 1e-9])
        message.x, message.y, message.z, message.w = rows[-1]
        return
    if hasattr(message, "header"):
        message.header.frame_id = frame_id
        message.header.stamp.sec, message.header.stamp.nanosec = 1_700_000_000, 42
    field = next(field for field in definition.fields if field.name == names[0])
    if field.sequence:
        item_class, _ = load(field.type_name)
        setattr(message, field.name, [item_class() for _ in range(12)])
    inner = getattr(message, field.name)
    for item in inner if field.sequence else [inner]:
        fill(item, field.type, names[1:], frame_id, rows)


@pytest.mark.parametrize("type_name", STANDARD)
def test_what_rclpy_serializes_decodes(type_name):
    message_class, definition = load(type_name)
    decoder = Decoder(definition)
    for frame_id in ("é" + "x" * length for length in range(9)):
        message, rows = message_class(), []
        fill(message, definition, decoder.source.field.split("."), frame_id, rows)
        samples = make.decoded_live(decoder, [serialize_message(message)], [7])
        assert samples.quat.tolist() == rows, decoder.last_fault
        stamped = hasattr(message, "header")
        assert set(samples.stamp_ns.tolist()) == {1_700_000_000_000_000_042 if stamped else 7}
        assert [frames.frame_id for frames in samples.frames] == [frame_id if stamped else ""]


def test_empty_sequences_of_doubles_round_the_quaternion():
    message_class, definition = load("sensor_msgs/msg/JointState")
    decoder = Decoder(definition, field="velocity")
    for length in range(9):
        message = message_class(name=["j" * length], velocity=array.array("d", [1, 2, 3, 4]))
        samples = make.decoded_live(decoder, [serialize_message(message)], [0])
        assert samples.quat.tolist() == [[1, 2, 3, 4]], decoder.last_fault


def test_wide_strings():
    class Note:
        __module__ = "robot.msg._note"
        SLOT_TYPES = (idl.BoundedSequence(idl.UnboundedWString(), 3),)
        get_fields_and_field_types = staticmethod(lambda: {"lines": "sequence<wstring, 3>"})

    assert definition_of(Note).fields == (Field("lines", "wstring", sequence=True),)


@pytest.mark.parametrize(
    ("type_name", "message"),
    [
        ("absent_msgs/msg/Thing", "not installed .* absent_msgs"),
        ("sensor_msgs/msg/Absent", "has no message Absent"),
        ("std_srvs/srv/Trigger", "not a message type's name"),
        ("os.path/msg/Thing", "not a message type's name"),
    ],
)
def test_a_type_that_cannot_be_loaded_is_named(type_name, message):
    with pytest.raises(InputError, match=message):
        load(type_name)


def test_a_name_from_the_network_runs_no_other_code(tmp_path, monkeypatch):
    (tmp_path / "plain_module.py").write_text("")
    (tmp_path / "plain_package").mkdir()
    (tmp_path / "plain_package" / "__init__.py").write_text("")
    monkeypatch.syspath_prepend(tmp_path)
    for name in ("plain_module", "plain_package"):
        with pytest.raises(InputError, match="not installed"):
            load(f"{name}/msg/Thing")
        assert name not in sys.modules
