import sqlite3
from contextlib import closing

import pytest
from mcap.writer import Writer
from support import bags
from support.bags import open_bag
from support.recordings import shared_recording

from quat_gpu_node.errors import InputError

CUSTOM = [
    ("arm_msgs/msg/Joint", "geometry_msgs/Quaternion turn\nfloat32 effort"),
    ("arm_msgs/msg/Arm", "std_msgs/Header header\nJoint[] joints"),
]
ARM = bags.Message("/arm", "arm_msgs/msg/Arm", bags.START_NS, b"\0\1\0\0")
RULE = "=" * 80


def write_channels(path, *channels):
    """An MCAP file with one message on each (topic, type, schema encoding, schema, message encoding)."""
    with path.open("wb") as file:
        writer = Writer(file)
        writer.start()
        for number, (topic, type_name, schema_encoding, schema, encoding) in enumerate(channels):
            schema_id = writer.register_schema(type_name, schema_encoding, schema.encode())
            channel = writer.register_channel(
                topic, encoding, schema_id, {"offered_qos_profiles": "- depth: 7"}
            )
            writer.add_message(channel, 100 - number, bytes([number]), 0)
        writer.finish()
    return path


def write_package(folder, name="arm_msgs", types=CUSTOM):
    (folder / "msg").mkdir(parents=True)
    (folder / "package.xml").write_text(f"<package><name>{name}</name></package>")
    for type_name, text in types:
        saved_on_windows = text.replace("\n", "\r\n").encode("utf-8-sig")
        (folder / "msg" / f"{type_name.split('/')[-1]}.msg").write_bytes(saved_on_windows)
    return folder


def field_names(definition):
    return [field.name for field in definition.fields]


@pytest.fixture
def humble(tmp_path):
    return bags.write_bag(tmp_path, "sqlite3_humble", [ARM, *bags.imu_messages(2)], CUSTOM)


@pytest.mark.parametrize("form", ["mcap", "mcap_ros1", "sqlite3", "ros1"])
def test_recorded_definitions_need_nothing_else(tmp_path, form):
    with open_bag(bags.write_bag(tmp_path, form, [ARM], CUSTOM)) as bag:
        joints = bag.definition("/arm").fields[1]
    assert joints.sequence
    assert field_names(joints.type) == ["turn", "effort"]


def test_a_missing_custom_type_is_named_and_blocks_no_other(humble):
    with open_bag(humble) as bag:
        with pytest.raises(InputError, match=r"arm_msgs/msg/Arm.*--msg-path"):
            bag.definition("/arm")
        assert field_names(bag.definition("/imu/data"))[1] == "orientation"


@pytest.mark.parametrize(
    "given", [["."], ["src/arm"], ["src/arm/msg"], ["src/arm/msg/Arm.msg", "src/arm/msg/Joint.msg"]]
)
def test_msg_paths_take_workspaces_packages_and_files(tmp_path, humble, given):
    write_package(tmp_path / "ws/src/arm")
    write_package(tmp_path / "ws/install/arm_msgs/share/arm_msgs")
    write_package(
        tmp_path / "ws/src/a_namesake", "other_msgs", [("Joint", "int8 a"), ("Quaternion", "int8 b")]
    )
    with open_bag(humble, [tmp_path / "ws" / path for path in given]) as bag:
        joint = bag.definition("/arm").fields[1].type
    assert field_names(joint) == ["turn", "effort"]
    assert field_names(joint.fields[0].type) == ["x", "y", "z", "w"]


def test_loose_msg_files_serve_and_a_missing_nested_one_is_named(tmp_path, humble):
    (tmp_path / "Arm.msg").write_text(CUSTOM[1][1])
    with open_bag(humble, [tmp_path]) as bag, pytest.raises(InputError, match="arm_msgs/msg/Joint"):
        bag.definition("/arm")
    (tmp_path / "Joint.msg").write_text(CUSTOM[0][1])
    with open_bag(humble, [tmp_path]) as bag:
        assert field_names(bag.definition("/arm")) == ["header", "joints"]


def test_two_versions_of_a_type_are_not_chosen_between(tmp_path, humble):
    paths = write_package(tmp_path / "new"), write_package(tmp_path / "old", types=[("Arm", "int8 a")])
    with open_bag(humble, paths) as bag, pytest.raises(InputError, match="differently"):
        bag.definition("/arm")


def test_a_msg_path_that_does_not_exist_is_refused(tmp_path, humble):
    with pytest.raises(InputError, match="absent does not exist"):
        open_bag(humble, [tmp_path / "absent"])


def test_idl_definitions(tmp_path):
    schema = (
        f'{RULE}\nIDL: p/msg/Outer\n#include "p/msg/Inner.idl"\n'
        "module p { module msg { struct Outer { sequence<p::msg::Inner> items; }; }; };\n"
        f"{RULE}\nIDL: p/msg/Inner\nmodule p {{ module msg {{ struct Inner {{ double w; }}; }}; }};\n"
    )
    with open_bag(
        write_channels(tmp_path / "a.mcap", ("/t", "p/msg/Outer", "ros2idl", schema, "cdr"))
    ) as bag:
        (items,) = bag.definition("/t").fields
        assert bag.topics["/t"].qos == "- depth: 7"
    assert items.sequence
    assert items.type.fields[0].type == "float64"


def test_wide_strings(tmp_path):
    path = write_channels(
        tmp_path / "a.mcap", ("/t", "p/msg/T", "ros2msg", "wstring a\nwstring<=9[] b", "cdr")
    )
    with open_bag(path) as bag:
        assert [(f.type, f.sequence) for f in bag.definition("/t").fields] == [
            ("wstring", False),
            ("wstring", True),
        ]


@pytest.mark.parametrize(
    ("schema", "encoding", "cause"),
    [("float64 [[", "cdr", "unreadable definition"), ("{}", "json", "'json'"), ("T again", "cdr", "p/msg/T")],
)
def test_an_undecodable_topic_blocks_no_other(tmp_path, schema, encoding, cause):
    channels = (
        ("/bad", "p/msg/T", "ros2msg", schema, encoding),
        ("/good", "p/msg/T", "ros2msg", "int8 a", "cdr"),
    )
    with open_bag(write_channels(tmp_path / "a.mcap", *channels)) as bag:
        with pytest.raises(InputError, match=cause):
            bag.definition("/bad")
        assert field_names(bag.definition("/good")) == ["a"]
        assert bags.contents(bag) == {"/bad": [(100, b"\0")], "/good": [(99, b"\1")]}


def test_channels_of_one_topic_merge_in_recorded_order_unless_they_differ(tmp_path):
    schemas = "int8 a", "int8 a  # The same.", "int16 a", "int8 a"
    channels = [("/t", "p/msg/T", "ros2msg", schema, "cdr") for schema in schemas]
    with open_bag(
        write_channels(tmp_path / "a.mcap", *channels, ("/t", "p/msg/U", "ros2msg", "int8 a", "cdr"))
    ) as bag:
        assert bags.contents(bag) == {"/t": [(100, b"\0"), (99, b"\1"), (97, b"\3")]}
        assert ["another definition" in sentence for sentence in bag.damage] == [True, True]


def test_a_real_bag_with_an_empty_definition_is_read():
    with open_bag(shared_recording("empty_definition.bag")) as bag:
        (topic,) = bag.topics.values()
        assert len(bags.contents(bag)[topic.name]) == topic.count > 0
        assert bag.damage == []
        with pytest.raises(InputError, match="led_array_msgs/msg/Status"):
            bag.definition(topic.name)


@pytest.mark.parametrize(("release", "last"), [("humble", "range"), ("jazzy", "variance"), ("", "variance")])
def test_built_in_types_are_those_of_the_bags_release(tmp_path, release, last):
    folder = bags.write_bag(tmp_path, "sqlite3_humble", [ARM._replace(type_name="sensor_msgs/msg/Range")])
    with closing(sqlite3.connect(bags.storage_file(folder), isolation_level=None)) as db:
        db.execute("UPDATE schema SET ros_distro = ?", [release])
    with open_bag(folder) as bag:
        assert field_names(bag.definition("/arm"))[-1] == last


def test_of_two_types_on_a_topic_the_one_with_a_quaternion_is_read(tmp_path):
    path = write_channels(
        tmp_path / "a.mcap", ("/t", "std_msgs/msg/String", "", "", "cdr"), ("/t", bags.IMU, "", "", "cdr")
    )
    with open_bag(path) as bag:
        assert (bag.topics["/t"].type_name, bags.contents(bag)) == (bags.IMU, {"/t": [(99, b"\1")]})
        assert "'std_msgs/msg/String', which are left out" in bag.damage[0]
