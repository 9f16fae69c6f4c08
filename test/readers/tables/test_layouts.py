"""The forms in which well-known programs write. The files in `samples` hold a yaw of 30°."""

from pathlib import Path

import numpy as np
import pytest
from pyulog import ULog
from pyulog.ulog2csv import convert_ulog2csv
from support.offline import by_python
from support.recordings import shared_recording
from support.tables import XYZW, read_file, table_text

import quat_gpu_node as qg
from quat_gpu_node.errors import InputError

SAMPLES = Path(__file__).with_name("samples")
EPOCH_MS = 1_700_000_000_000


@pytest.mark.parametrize(
    ("name", "yaw", "stamps_ms"),
    [
        ("log_vehicle_attitude_0", 60, [4999, 5049]),
        ("matrix", 30, [0, 10]),
        ("motive", 30, [0, 10]),
        ("nested_stamp", 30, [EPOCH_MS + 100, EPOCH_MS + 200]),
        ("plotjuggler", 30, [EPOCH_MS, EPOCH_MS + 20, EPOCH_MS + 40]),
        ("ros2_topic_echo", 30, [EPOCH_MS, EPOCH_MS + 20, EPOCH_MS + 40]),
        ("rounded_time", 30, [EPOCH_MS + 5100, EPOCH_MS + 5200]),
        ("short_rows", 30, [EPOCH_MS + 100, EPOCH_MS + 200]),
        ("two_row_header", 30, [100, 200]),
    ],
)
@pytest.mark.filterwarnings("ignore:.*Motive uses Y up")
def test_samples_need_no_option(name, yaw, stamps_ms):
    rows = qg.read(SAMPLES / f"{name}.csv", degrees=True).to_pydict()
    assert rows["stamp_ns"] == [ms * 10**6 for ms in stamps_ms]
    angles = np.transpose([rows[f"{angle}_deg"] for angle in ("roll", "pitch", "yaw")])
    np.testing.assert_allclose(angles, [[0, 0, yaw]] * len(stamps_ms), atol=1e-3)


@pytest.mark.parametrize(
    ("before", "after", "child"),
    [
        ("", 0, ""),
        ("", 33, ""),
        ("1,2,3,", 0, ""),
        ("1,2,3,", 36, ""),
        ("a,1,2,3,", 0, "a"),
        ("a,1,2,3,", 78, "a"),
    ],
    ids=["quaternion", "imu", "pose", "pose with covariance", "transform", "odometry"],
)
@pytest.mark.parametrize("frame", ["odom", ""])
def test_ros2_topic_echo(read, before, after, child, frame):
    got = read(
        table_text(
            "",
            f"{7 if after else 1700000007},{{i}}00,{frame},{before}{{x}},{{y}},{{z}},{{w}}" + ",0.0" * after,
        )
    )
    assert (got.xyzw.tolist(), got.stamps[1] % 10**10, got.blocks[0].frames) == (
        XYZW,
        7_000_000_100,
        ((frame, child),),
    )


def test_ros2_topic_echo_saved_with_tabs(read):
    got = read((SAMPLES / "ros2_topic_echo.csv").read_text().replace(",", "\t"))
    assert (got.xyzw[0].tolist(), got.stamps[1] % 10**9) == ([0, 0, 0.258819, 0.965926], 20_000_000)


def test_xsens_has_w_first_and_is_asked_about_ned(read):
    header = "// Update Rate: 50Hz\n// Coordinate system: ENU\nPacketCounter;SampleTimeFine;"
    header += "Quat_q0;Quat_q1;Quat_q2;Quat_q3"
    text = table_text(header, "{i};5{i}00;{w};{x};{y};{z}")
    got = read(text)
    assert (got.xyzw.tolist(), got.stamps[1], got.table.notes) == (XYZW, 20_000_000, [])
    assert "--world-rpy-deg 0 0 90" in read(text.replace("ENU", "NWU")).table.notes[0]
    with pytest.raises(InputError, match="--convention"):
        read(text.replace("ENU", "NED"))
    assert read(text.replace("ENU", "NED"), convention="ned_frd").xyzw.tolist() == XYZW


def test_a_layout_is_known_in_capitals_and_with_a_line_break_in_its_first_row(read):
    header = "TIMESTAMP,TIMEUS,ROLL,PITCH,YAW,NOTE,ALT"
    with pytest.raises(InputError, match="contains angles"):
        read(table_text(header, '{i},{i},1,2,3,"a\nb",0'), order="wxyz")
    text = table_text("timestamp,TimeUS,Q1,Q2,Q3,Q4,note", '{i},{i},{w},{x},{y},{z},"a\nb"')
    assert read(text).xyzw.tolist() == XYZW


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("timeMs,roll,pitch,yaw", "{i},0,0,90"),
        ("TimeUS,Roll,Pitch,Yaw", "{i},0,0,90"),
        ("millis,roll,pitch,yaw", "{i},0,0,90"),
        ("time (s),w,x,y,z", "{i},0.70711,0,0,0.70711"),
    ],
)
def test_a_user_s_own_header_is_no_known_layout(tmp_path, header, row):
    (tmp_path / "log.csv").write_text(table_text(header, row))
    np.testing.assert_allclose(
        by_python(tmp_path / "log.csv", degrees=True).degrees - (0, 0, 90), 0, atol=1e-3
    )


def test_increments_are_no_orientation(read):
    header, row = "dq_W,dq_X,dq_Y,dq_Z", "1,0,0,0"
    assert (
        read(table_text(header + ",Quat_W,Quat_X,Quat_Y,Quat_Z", row + ",{w},{x},{y},{z}")).xyzw.tolist()
        == XYZW
    )
    with pytest.raises(InputError, match="no quaternion was found"):
        read(table_text(header, row))
    assert read(table_text(header, row), field="dq").xyzw.tolist() == [[0, 0, 0, 1]] * 3


@pytest.mark.parametrize("style", ["rostopic", "bagpy", "ros2 topic echo"])
@pytest.mark.filterwarnings("ignore::quat_gpu_node.offline.RecordingWarning")
def test_an_imu_that_says_it_has_no_orientation_is_not_level(tmp_path, style):
    names = "orientation.x,orientation.y,orientation.z,orientation.w,orientation_covariance"
    header, start, end = {
        "rostopic": ("%time,field." + names.replace(",", ",field.") + "0\n", "", ""),
        "bagpy": (f"Time,{names}_0\n", "", ""),
        "ros2 topic echo": ("", "0,imu,", ",0.0" * 32),
    }[style]
    rows = (f"170000000{i},{start}0,0,0,1,{covariance}{end}\n" for i, covariance in enumerate([-1.0, 0.1]))
    (tmp_path / "imu.csv").write_text(header + "".join(rows))
    assert qg.read(tmp_path / "imu.csv")["flags"].to_pylist() == [16, 0]


def test_motive_offers_each_body_by_name(read):
    header = [
        "Format Version,1.24,Frame Rate,240.0,Start Frame,45,Total Frames,3,Rotation Type,Quaternion\n",
        ",Name" + ",wall" * 7 + ",drone" * 7,
        ",ID" + ",1" * 7 + ",2" * 7,
        "," + (",Rotation" * 4 + ",Position" * 3) * 2,
        "Frame,Time (Seconds)" + ",X,Y,Z,W,X,Y,Z" * 2,
    ]
    text = table_text("\n".join(header), "{i},0.{i},,,,,,,,{x},{y},{z},{w},0,0,0")
    with pytest.raises(InputError, match=r"2 sets .* 3,4,5,6 \(wall.* 10,11,12,13 \(drone"):
        read(text)
    assert read(text, field="drone").xyzw.tolist() == XYZW


def test_ulog2csv_equals_pyulog(tmp_path):
    log = str(shared_recording("px4_small.ulg"))
    convert_ulog2csv(log, "vehicle_attitude", str(tmp_path), ",", None, None)
    data = ULog(log, ["vehicle_attitude"]).data_list[0].data
    got = read_file(tmp_path / "px4_small_vehicle_attitude_0.csv")
    np.testing.assert_allclose(got.xyzw.T, [data[f"q[{i}]"] for i in (1, 2, 3, 0)], atol=1e-7)
    assert (got.stamps, got.source.convention) == ((data["timestamp"] * 1000).tolist(), "ned_frd")


def test_px4_odometry_in_another_frame_is_not_taken_as_ned(read):
    header = "timestamp,timestamp_sample,q[0],q[1],q[2],q[3],pose_frame"
    assert read(table_text(header, "2,1,{w},{x},{y},{z},1")).xyzw.tolist() == XYZW
    with pytest.raises(InputError, match="pose_frame is not NED"):
        read(table_text(header, "2,1,{w},{x},{y},{z},2"))


def test_a_counter_and_a_label_are_not_taken_for_a_ros_header(read):
    with pytest.raises(InputError, match="the file does not say which of the columns 4,5,6,7 is w"):
        read(table_text("", "{i},{i}0,left,{w},{x},{y},{z}"))


def test_twelve_columns_that_are_not_kittis_keep_their_time(read):
    got = read(table_text("", "1700000000.{i},4,5,6,{x},{y},{z},{w},4,5,6,7"), order="xyzw")
    assert (got.xyzw.tolist(), got.stamps[1]) == (XYZW, 1700000000_100000000)
