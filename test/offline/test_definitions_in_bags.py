"""Definitions that need more than rosbags' parser gives, and those past a limit."""

import struct

import pytest
from mcap.writer import Writer
from support.messages import IMU, imu
from support.rotations import quat_of

RULE = "=" * 80
QUATERNION = (
    f"{RULE}\nIDL: geometry_msgs/msg/Quaternion\n"
    "module geometry_msgs { module msg { struct Quaternion { double x, y, z, w; }; }; };\n"
)
MODE = f"{RULE}\nIDL: other/msg/Mode\nmodule other {{ module msg {{ enum Mode {{ OFF, ON }}; }}; }};\n"


def write(path, *channels):
    with path.open("wb") as file:
        writer = Writer(file)
        writer.start("ros2")
        for topic, type_name, encoding, schema, message in channels:
            channel = writer.register_channel(
                topic, "cdr", writer.register_schema(type_name, encoding, schema.encode())
            )
            writer.add_message(channel, 5, message, 5)
        writer.finish()
    return path


@pytest.mark.parametrize(
    ("declared", "members", "layout", "values"),
    [
        ("enum Mode { OFF, /* } */ @value(7) ON };", "octet a; Mode mode;", "B3xI", (1, 7)),
        ("enum Mode { OFF, ON };", "p::msg::Mode modes[3];", "3I4x", (0, 1, 0)),
        ("", "sequence<other::msg::Mode> modes;", "3I4x", (2, 1, 0)),
        ("", '@verbatim (language="comment", text="see http://a [1][2]") float cells[2][3];', "6f", range(6)),
        ("const long N = 2;", "short cells[N][N + 1] [2];", "12h", range(12)),
        ("typedef float float__3[3]; typedef float__3 grid[2];", "grid cells;", "6f", range(6)),
        ("typedef float row[3];", "sequence<row> rows;", "I3f", (1, 7, 8, 9)),
    ],
)
def test_idl_with_enums_and_arrays_of_arrays(convert, tmp_path, declared, members, layout, values):
    body = f"{declared} struct Rig {{ {members} geometry_msgs::msg::Quaternion attitude; }};"
    schema = f"{RULE}\nIDL: p/msg/Rig\nmodule p {{ module msg {{ {body} }}; }};\n{QUATERNION}{MODE}"
    message = b"\0\1\0\0" + struct.pack(f"<{layout}4d", *values, *quat_of(10, 20, 30))
    result = convert(
        write(tmp_path / "a.mcap", ("/rig", "p/msg/Rig", "ros2idl", schema, message)), degrees=True
    )
    assert (result.status, result.said) == (0, "")
    assert result.degrees.tolist() == [pytest.approx([10, 20, 30], abs=1e-3)]


def nested(levels, fields):
    types = ["".join(f"T{level + 1} f{n}\n" for n in range(fields)) for level in range(levels)]
    types.append("geometry_msgs/Quaternion q\n")
    return types[0] + "".join(f"{RULE}\nMSG: p/T{n}\n{text}" for n, text in enumerate(types) if n)


@pytest.mark.parametrize(
    ("schema", "limit"),
    [(nested(40, 1), "32 levels"), (nested(17, 2), "50,000 fields"), ("#" * 2**20 + "\nint8 a", "1,048,576")],
    ids=["levels", "fields", "characters"],
)
def test_a_definition_past_its_limit_is_named_and_counts_as_a_loss(convert, tmp_path, schema, limit):
    channels = ("/big", "p/msg/T0", "ros2msg", schema, b"\0\1\0\0"), ("/imu", IMU, "ros2msg", "", imu())
    path = write(tmp_path / "a.mcap", *channels)
    for options, status, topics in ({}, 3, ["/imu"]), ({"topics": ["/big"]}, 2, None):
        result = convert(path, **options)
        assert (result.status, result.columns.get("topic")) == (status, topics)
        (line,) = result.said.splitlines()
        assert "/big" in line
        assert f"limit of {limit}" in line
    assert convert(path, topics=["/imu"]).said == ""
