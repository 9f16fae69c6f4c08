"""The tables that well-known programs write, and what their headers leave unsaid.

SensorLog's acceleration is negated, because iOS reads −1 g at rest. An export of PX4 odometry in a frame
other than NED is refused.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from quat_gpu_node.column_names import VECTOR_UNITS, named_matrices, numbered_quaternions, words
from quat_gpu_node.errors import InputError
from quat_gpu_node.readers.tables.head import Head, split


@dataclass(frozen=True)
class KnownTable:
    """How to recognise one program's tables, and what then holds. Patterns ignore letter case."""

    name: str = ""
    header: str = ".*"  # A pattern for the column names, joined by commas.
    preamble: str = ""  # A pattern to find in the lines above the first row.
    row: str = ".*"  # A pattern for the first row, joined by commas.
    separators: str = "\t;|, "
    columns: str = ""  # The names of the first columns, where the program writes none.
    quaternion: str = ""  # A pattern for the orientation's name, among quaternions such as q0 to q3.
    angles: str = ""  # A pattern for the name of the roll, if the angles are preferred to a quaternion.
    no_reading: str = ""  # A pattern for the name of a vector's X that only looks like a sensor's.
    euler: str = ""
    units: Mapping[str, str] = field(default_factory=dict)  # Of the vectors, and of `angle`.
    order: str = ""
    ambiguous: bool = False  # Other programs write this shape too, so `order` is only suggested.
    time: str = ""  # A pattern for the names of the columns that are times in `unit_ns`.
    unit_ns: int | None = None  # Also that of other times, where their values suit it.
    time_edits: tuple[tuple[str, str], ...] = ()  # Patterns and replacements that make a time ISO 8601.
    rate: str = ""  # A pattern that finds the sample rate above the header, for a table without times.
    counters: tuple[str, ...] = ()  # The names of the column that then counts the samples in 16 bits.
    frame: str = ".*(?<!child_)frame_id"  # A pattern for the words of the column that names the sensor.
    convention: str = "enu_flu"  # Empty where only the user can say.
    is_inverse: bool = False
    counts_from_boot: bool = False  # Beside its stamp, it has a log time on another clock.
    short_rows: bool = False  # The header names more columns than are written.
    name_parts: str = ""  # A pattern for the lines above the header that hold further words of each name.
    note: str = ""
    axes: str = ""  # A note on unusual axes, for a user who has not rotated them.

    @property
    def orientation(self) -> tuple[int, ...]:
        """The numbers of the orientation's columns within `columns`."""
        names = self.columns.split()
        return next((group.columns for group in numbered_quaternions(names) + named_matrices(names)), ())


_N, _TEXT = r"(?:-?nan|[-−+]?\.?\d[-−+.\de]*)", r"(?![-\d])[^,]*"
_POSE, _STAMP = "x y z q0 q1 q2 q3", "stamp.sec stamp.nanosec frame_id"
_ECHO = KnownTable("ros2 topic echo", order="xyzw")
_IMU = " ".join(
    " ".join([*(f"{name}_{axis}" for axis in axes), *(f"{name}_covariance_{item}" for item in range(9))])
    for name, axes in (("orientation", ""), ("angular_velocity", "xyz"), ("linear_acceleration", "xyz"))
)
_ECHOED = (  # Each type's first columns, and its cells after the header, without and with covariances.
    (f"q0 q1 q2 q3 {_IMU}", f"(,{_N}){{4}}", f"(,{_N}){{33}}"),  # QuaternionStamped, Imu
    (_POSE, f"(,{_N}){{7}}", f"(,{_N}){{36}}"),  # PoseStamped, PoseWithCovarianceStamped
    (f"child_frame_id {_POSE}", f",{_TEXT}(,{_N}){{7}}", f"(,{_N}){{78}}"),  # TransformStamped, Odometry
)
_MAY_BE_ECHO = "columns 1 and 2 are taken as seconds and nanoseconds; if not, give --columns time_s=COLUMN"
_XSENS = KnownTable(
    "Xsens",
    r".*(Quat_q0|Mat\[1\]\[1\]|Gyr_X|Counter.*,Roll,).*",
    '^"?//',
    quaternion="quat q",
    order="wxyz",
    euler="ZYX",
    units={**VECTOR_UNITS, "mag": "a.u.", "angle": "deg"},
    rate=r"(?:Sample|Update) rate: *([\d.]+) *Hz",
    counters=("Counter", "PacketCounter"),
)
_WITMOTION = KnownTable(
    "WitMotion",
    r".*,(AsX|Angular velocity X)\(.*,Angle ?X\(.*",
    angles=r"Angle ?X\(.*",
    euler="ZYX",
    frame="device_name",
    # Such as 2024-1-5 9:3:7.45, or 9:3:7:45, which are both 45 ms past the second.
    time_edits=(
        (r"^(.*:.*:.*)[:.](\d)$", r"\1.00\2"),
        (r"^(.*:.*:.*)[:.](\d\d)$", r"\1.0\2"),
        (r"^(.*:.*:.*):", r"\1."),
        *[(r"(^|[- :T])(\d)([- :T.]|$)", r"\1~\2\3")] * 2,  # Neighbouring digits share a separator.
        ("~", "0"),
    ),
)
_DATAFLASH = KnownTable(
    "mavlogdump",
    # Anyone may log `timeMs,roll,pitch,yaw`, so that needs the program's own first column.
    "timestamp,(.*,)?Time[UM]S,(.*,)?(GyrX|Roll|Q1),.*|(.*,)?TimeUS,(.*,)?(GyrX|DesRoll),.*",
    quaternion="q",
    order="wxyz",
    angles="Roll",
    no_reading="GX",  # The EKF's estimate of the gyro's bias.
    euler="ZYX",
    units={**VECTOR_UNITS, "angle": "deg"},
    time="Time[UM]S",
    frame="i|c",
    convention="ned_frd",
    counts_from_boot=True,
)
_MAVLINK = replace(
    _DATAFLASH,
    header=r"timestamp,\w+\.time_(boot_ms|usec),.*",
    angles=r"\w+\.roll",
    units={"angle": "rad"},
    time=r"\w+\.time_(boot_ms|usec)",
)
_PX4_FIELDS = r"timestamp_sample|(quat_)?reset_counter|rollspeed|q_d\[0\]|local_frame"
_ULOG = KnownTable("ulog2csv", rf"timestamp(?=.*,q(_d)?\[0\]).*,({_PX4_FIELDS})(,.*)?", convention="ned_frd")
_PX4_NED = {"pose_frame": 1, "local_frame": 0}
_TUM = KnownTable("TUM", row=f"{_N}(,{_N}){{7}}", columns=f"time {_POSE}", order="xyzw", unit_ns=10**9)
_POSE_MATRIX = "r11 r12 r13 x r21 r22 r23 y r31 r32 r33 z"
_Y_IS_UP = "Motive uses Y up by default; to get Z up, add --mount-rpy-deg 90 0 0 --world-rpy-deg 90 0 0"
_NGIMU_HEADER = r'^"?Time \(s\)\W+(?-i:W\W+X\W+Y\W+Z)\W*$'
_IS_INVERSE = "as NGIMU stores the inverse, it is inverted; if not, give --columns w=2,x=3,y=4,z=5"
_FROM_NORTH = "its yaw counts from north; for ENU, as in ROS, add --world-rpy-deg 0 0 90"
_CAMERA_AXES = (
    "KITTI poses are in camera axes, with Z forward; for the vehicle's angles, "
    "add --mount-rpy-deg -90 0 -90 --world-rpy-deg -90 0 -90"
)

LAYOUTS = [
    KnownTable(
        "quat-gpu",
        "topic,.*,stamp_ns,log_time_ns,.*",
        units=VECTOR_UNITS,
        time="stamp_ns|log_time_ns",
        unit_ns=1,
    ),
    KnownTable("rostopic echo", "%?time(,field[^,]*)+", time=r"%?time|.*\.stamp", unit_ns=1),
    KnownTable("bagpy", r"Time,.*orientation\.w,linear\.x.*", unit_ns=10**9, short_rows=True),
    KnownTable("EuRoC", "#?time[^,]*(,p_RS_R_[^,]*){3},q_RS_w.*", unit_ns=1),
    KnownTable(
        "Motive", preamble='^"?Format Version', name_parts=r"\W*(Name|Rotation|Position)\W", axes=_Y_IS_UP
    ),
    replace(_ULOG, quaternion="q|q d", order="wxyz", time="timestamp|timestamp_sample", unit_ns=10**3),
    replace(_ULOG, header=r"timestamp,gyro_rad\[0\].*", time="timestamp", unit_ns=10**3),
    _DATAFLASH,
    _MAVLINK,
    replace(_XSENS, preamble='^"?//.*system: NED', convention=""),
    # An MTw, whose profile is "human", has X towards north even where its file says ENU.
    replace(_XSENS, preamble='^"?//.*(system: NWU|profile: human)|^"?Counter\\W', axes=_FROM_NORTH),
    _XSENS,
    KnownTable("x-IMU", r"Packet number,Roll \| Phi.*", euler="ZYX"),
    KnownTable("NGIMU", preamble=_NGIMU_HEADER, is_inverse=True, note=_IS_INVERSE, axes=_FROM_NORTH),
    KnownTable("x-IMU3", r"Timestamp \(us\),W Element,.*", axes=_FROM_NORTH),
    _WITMOTION,
    KnownTable("Physics Toolbox", "time,gFx,.*", units={"gyro": "rad/s"}),
    replace(_TUM, separators=" \t", ambiguous=True),
    KnownTable("KITTI", row=f"{_N}(,{_N}){{11}}", columns=_POSE_MATRIX, axes=_CAMERA_AXES),
]
for _names, _cells, _covariances in _ECHOED:
    _row, _echo = rf",\d{{1,9}},{_TEXT}{_cells}", replace(_ECHO, columns=f"{_STAMP} {_names}")
    # A short row that does not start with a Unix time might start with a counter and milliseconds.
    LAYOUTS.append(replace(_echo, row=rf"\d+{_row}{_covariances}|\d{{10}}{_row}"))
    LAYOUTS.append(replace(_echo, row=rf"\d+{_row}", ambiguous=True, note=_MAY_BE_ECHO))


def find_layout(head: Head, path: Path) -> tuple[KnownTable, Head]:
    """The known table that matches (a blank one if none does), and the head with its column names."""
    row = ",".join(re.sub(r"[,\s]", ".", cell) for row in head.rows[:1] for cell in row[: head.width])
    matching = (
        layout
        for layout in LAYOUTS
        if head.separator in layout.separators
        and re.fullmatch(layout.header, ",".join(head.names), re.IGNORECASE | re.DOTALL)
        and re.search(layout.preamble, "\n".join(head.preamble), re.IGNORECASE | re.MULTILINE)
        and re.fullmatch(layout.row, row, re.IGNORECASE)
        and (not layout.columns or head.is_rotation(layout.orientation, if_no_values=True))
    )
    layout = next(matching, KnownTable())
    if layout.name == "TUM" and "tum" in words(path.name):
        layout = _TUM
    if head.rows and ("output_convention", "ned_frd") in zip(head.names, head.rows[0], strict=False):
        layout = replace(layout, convention="ned_frd")
    for column, name in enumerate(head.names if layout.name == "ulog2csv" else ()):
        if name in _PX4_NED and (head.numbers([column]) != _PX4_NED[name]).any():
            raise InputError(f"its {name} is not NED; convert the ULog that it was exported from")
    if layout.short_rows and head.first_rows:
        width = min(head.width, max(map(len, head.first_rows)))
        head = replace(head, names=head.names[:width], width=width)
    for line in reversed(head.preamble if layout.name_parts else ()):
        if re.match(layout.name_parts, line) and len(parts := split(line, head.separator)) >= head.width:
            named = (f"{part} {name}" for part, name in zip(parts[2:], head.names[2:], strict=False))
            head = replace(head, names=[*head.names[:2], *named])
    return layout, head
