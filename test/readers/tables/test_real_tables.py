"""The proof of each format in the manual: a real file, against its own gravity, field, angles or travel."""

import csv
import json
import subprocess
import sys
from decimal import Decimal

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support.offline import by_python
from support.recordings import public_recording, shared_recording
from support.tables import read_file

from quat_gpu_node.cli import main
from quat_gpu_node.errors import InputError

NORTH_TO_ENU = (0, 0, 90)
PUBLIC = {
    "unnamed": ("JinyaoZhu/vive_benchmark", "vins_result_no_loop.csv", "abcf8e9e8f"),
    "physics toolbox": (
        "Anis-Bouaziz/Movement-Data-Analysis-with-R-Physics-toolbox-suit",
        "input_files/BOUAZIZ_BAGBAG_RADDAOUI_INPUT_N.csv",
        "4ea2f5b53f",
    ),
    "euroc imu": ("kalebburnham/IMU-Research", "mav0/imu0/data.csv", "10717aa299"),
    "ngimu sensors": (
        "thomas-haslwanter/scikit-kinematics",
        "tests/data/data_ngimu/sensors.csv",
        "7a4b83ce0b",
    ),
    "ngimu red": (
        "xioTechnologies/NGIMU-MATLAB-Import-Logged-Data-Example",
        "My Session/NGIMU-Red - 0029B94A/quaternion.csv",
        "870669bfe6",
    ),
    "ngimu red sensors": (
        "xioTechnologies/NGIMU-MATLAB-Import-Logged-Data-Example",
        "My Session/NGIMU-Red - 0029B94A/sensors.csv",
        "c4219e10da",
    ),
    "ximu3": ("thomas-haslwanter/scikit-kinematics", "tests/data/data_xio3/Quaternion.csv", "18f1654f4c"),
    "ximu3 inertial": (
        "thomas-haslwanter/scikit-kinematics",
        "tests/data/data_xio3/Inertial.csv",
        "cdb7116217",
    ),
    "ximu3 field": (
        "thomas-haslwanter/scikit-kinematics",
        "tests/data/data_xio3/Magnetometer.csv",
        "b510fc868d",
    ),
    "xsens mtw": (
        "Allwillcome/XsensDot2Mtw4OpenSense",
        "OpenSenseExampleIMUData/MT_012005D6_009-001_00B421E6.txt",
        "644585690d",
    ),
    "xsens all forms": (
        "DanielHomm/XSens-Awinda-IMU-Recording-to-OpenSim-IK",
        "example_data/IMU_Data/Dynamic/Walking/MT_012012B9_000-000_10B426DD.txt",
        "4dc4eda6fd",
    ),
    "xsens counted": (
        "opensim-org/opensim-core",
        "OpenSim/Tests/shared/IMUData/Xsens/MT_012005D6_031-000_00B421AF.txt",
        "7936f18afd",
    ),
    "xsens angles": (
        "opensim-org/opensim-core",
        "OpenSim/Tests/shared/IMUData/Xsens/MT2022_ACC_GYRO_ROT_EULER_TAB_00B42D4F.txt",
        "f7cb0c8e81",
    ),
    "witmotion pc": ("ynt423/Fall-detetction-using-Imu-s", "data__1.csv", "ba276a6a3f"),
    "witmotion": ("gilblankenship/WitBluetooth_BWT901BLE5_0", "sensor_data/20250313092021.txt", "061c795e97"),
    "sensorlog": ("cloudpose/smartphone_driving_dataset", "dataset1_phone.csv", "6669e1fc74"),
    "motive": ("cmuphyscomp/hmv-s16", "python/rhinoscripts/sample_optitrack_take.csv", "77f01c4df0"),
    "bagpy": ("jmscslgroup/bagpy", "data/2016-06-01-14-57-13/-gps_odom.csv", "555bfab801"),
    "rostopic": ("seanxu889/EECE5554_RSN", "LAB2/analysis/part1_imu.csv", "eb43bcacce"),
    "tum estimate": ("MichaelGrupp/evo", "test/data/freiburg1_xyz-rgbdslam.txt", "0f99c9a338"),
}
"""Each file's GitHub repository, path, and the start of its blob's id."""


def real(name):
    return public_recording(*PUBLIC[name]) if name in PUBLIC else shared_recording(name)


def numbers(name, **options):
    return np.loadtxt(real(name), **{"delimiter": ",", "skiprows": 1, **options})


def named(name, pattern, axes="XYZ", delimiter=","):
    with real(name).open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file, delimiter=delimiter))
    return np.array([[float(row[pattern.format(axis)]) for axis in axes] for row in rows])


def rotations(name, **keywords):
    read = by_python(real(name), **keywords)
    assert read.status == 0, read.said
    return Rotation.from_quat(read.quats)


def at(times, table):
    """A table whose first column is the time, at other times."""
    return np.column_stack([np.interp(times, table[:, 0], column) for column in table[:, 1:].T])


def degrees_from(direction, vectors):
    """How far the mean of the vectors points from a direction."""
    mean = np.mean(vectors / np.linalg.norm(vectors, axis=1, keepdims=True), axis=0)
    return np.degrees(np.arccos(mean @ direction / np.linalg.norm(mean)))


def require_up(vectors, median_deg):
    tilts = np.degrees(np.arccos(vectors[:, 2] / np.linalg.norm(vectors, axis=1)))
    assert np.median(tilts) < median_deg


def require_north(fields, within_deg):
    assert degrees_from([0, 1], fields[:, :2]) < within_deg and np.median(fields[:, 2]) < 0


@pytest.mark.parametrize(
    ("name", "separator", "above", "xyzw", "ns_per_unit"),
    [
        ("euroc_v102.csv", ",", 1, (5, 6, 7, 4), 1),
        ("tum_fr1_xyz.txt", None, 3, (4, 5, 6, 7), 10**9),
        ("xsens.txt", None, 5, (11, 12, 13, 10), 10**9 // 50),
    ],
)
def test_named_columns_match_numpy(name, separator, above, xyzw, ns_per_unit):
    cells = np.loadtxt(real(name), str, delimiter=separator, skiprows=above)
    got = read_file(real(name))
    np.testing.assert_array_equal(got.xyzw, cells[:, xyzw].astype(float))
    assert got.stamps == [int(Decimal(cell) * ns_per_unit) for cell in cells[:, 0]]


def test_euroc_s_drone_thrusts_along_one_of_its_own_axes():
    table = numbers("euroc_v102.csv")
    seconds, velocity = table[:, 0] / 1e9, table[:, 8:11]
    force = (velocity[40:] - velocity[:-40]) / (seconds[40:] - seconds[:-40])[:, None] + [0, 0, 9.81]
    thrust = rotations("euroc_v102.csv")[20:-20].inv().apply(force)
    thrust /= np.linalg.norm(thrust, axis=1, keepdims=True)
    assert np.degrees(thrust.std(axis=0)).max() < 2.5 < np.degrees((force / 9.81).std(axis=0)[:2]).min()


def test_euroc_s_imu_is_read_above_a_spreadsheet_s_remarks():
    read = by_python(real("euroc imu"), vectors=True)
    expected = numbers("euroc imu", max_rows=36_820)
    np.testing.assert_allclose(read.stack("gyro_x", "accel_z"), expected[:, [1, 6]], rtol=1e-6)
    assert read.status == 0 and "Step: 0.005" in read.said


def test_a_tum_trajectory_without_a_header_follows_the_ground_truth():
    estimate = by_python(real("tum estimate"), order="xyzw")
    truth = by_python(real("tum_fr1_xyz.txt"))
    rows = np.searchsorted(truth.columns["stamp_ns"], estimate.columns["stamp_ns"])
    error = Rotation.from_quat(truth.quats[rows]).inv() * Rotation.from_quat(estimate.quats)
    assert np.degrees(error.magnitude()).max() < 3


def test_an_unnamed_quaternion_is_found_between_a_small_position_and_velocity():
    found = read_file(real("unnamed"), order="wxyz").xyzw
    np.testing.assert_array_equal(found, numbers("unnamed", skiprows=0, usecols=(5, 6, 7, 4)))


def test_kitti_gives_its_matrices():
    matrices = Rotation.from_quat(read_file(real("kitti_00.txt")).xyzw).as_matrix()
    expected = np.loadtxt(real("kitti_00.txt")).reshape(-1, 3, 4)[:, :, :3]
    np.testing.assert_allclose(matrices, expected, atol=1e-5)


def test_ximu_needs_an_order_and_then_gives_the_vendors_angles():
    with pytest.raises(InputError, match=r"2,3,4,5 is w.*--order wxyz"):
        read_file(real("ximu_quaternion.csv"))
    vendor = Rotation.from_euler("xyz", numbers("ximu_euler.csv")[:, 1:], degrees=True)
    ours = rotations("ximu_quaternion.csv", columns="rate_hz=256", order="wxyz", invert=True)
    assert np.degrees((ours * vendor.inv()).magnitude()).max() < 0.01
    assert (rotations("ximu_euler.csv") * vendor.inv()).magnitude().max() < 2e-6


@pytest.mark.parametrize("invert", [False, True])
@pytest.mark.parametrize(
    ("name", "sensors"), [("ngimu.csv", "ngimu sensors"), ("ngimu red", "ngimu red sensors")]
)
def test_ngimu_stores_the_inverse(name, sensors, invert):
    readings = at(numbers(name)[:, 0], numbers(sensors))
    ours = rotations(name, world_rpy_deg=NORTH_TO_ENU, invert=invert)
    require_up(ours.apply(readings[:, 3:6]), 2.5)
    require_north(ours.apply(readings[:, 6:9]), 3)


def test_a_table_that_only_looks_like_ngimu_s_can_be_read_as_it_is():
    assert "--columns w=2,x=3,y=4,z=5" in by_python(real("ngimu.csv")).said
    plain = rotations("ngimu.csv", columns="w=2,x=3,y=4,z=5")
    assert (plain * rotations("ngimu.csv")).magnitude().max() < 1e-6


def test_ximu3():
    times, ours = numbers("ximu3")[:, 0], rotations("ximu3", world_rpy_deg=NORTH_TO_ENU)
    require_up(ours.apply(at(times, numbers("ximu3 inertial"))[:, 3:]), 5)
    # Its magnetometer is disturbed, but shows which of the four axes points north.
    require_north(ours.apply(at(times, numbers("ximu3 field"))), 35)


def test_an_old_xsens(capfd):
    table = numbers("xsens.txt", delimiter=None, skiprows=5)
    require_north(rotations("xsens.txt", world_rpy_deg=NORTH_TO_ENU).apply(table[:, 7:10]), 15)
    assert main(["check", str(real("xsens.txt")), "--strict", "--json", "--ignore", "mag_field"]) == 0
    assert json.loads(capfd.readouterr().out)["topics"][0]["values"]["convention"] == "consistent"


@pytest.mark.parametrize("name", ["ngimu.csv", "ximu3", "xsens.txt", "xsens all forms", "xsens counted"])
def test_a_yaw_that_counts_from_north_is_noted_until_it_is_turned(name):
    assert "--world-rpy-deg 0 0 90" in by_python(real(name)).said
    assert "--world-rpy-deg" not in by_python(real(name), world_rpy_deg=NORTH_TO_ENU).said


def test_a_newer_xsens_s_matrix():
    require_up(rotations("xsens mtw").apply(numbers("xsens mtw", delimiter=None, skiprows=6)[:, 1:4]), 4)


@pytest.mark.parametrize(("name", "above"), [("xsens all forms", 13), ("xsens counted", 6)])
def test_an_mtw_counts_from_north_even_if_it_says_enu(name, above):
    table = np.genfromtxt(real(name), delimiter="\t", skip_header=above - 1, names=True)
    ours = rotations(name, world_rpy_deg=NORTH_TO_ENU)
    forces, fields = (np.column_stack([table[f"{v}_{axis}"] for axis in "XYZ"]) for v in ("Acc", "Mag"))
    assert degrees_from([0, 0, 1], ours.apply(forces)) < 2
    require_north(ours.apply(fields), 15)


def test_xsens_s_quaternion_and_angles_are_one_rotation():
    ours = rotations("xsens all forms")
    angles = rotations("xsens all forms", columns="roll=Roll,pitch=Pitch,yaw=Yaw")
    assert np.degrees((ours * angles.inv()).magnitude()).max() < 0.01
    vendor = numbers("xsens angles", delimiter="\t", skiprows=13)[:, -3:]
    np.testing.assert_allclose(by_python(real("xsens angles"), degrees=True).degrees, vendor, atol=1e-3)


def test_xsens_s_time_is_its_counter_at_a_rate_that_is_stated_or_asked_for():
    assert set(np.diff(by_python(real("xsens counted")).columns["stamp_ns"])) == {10**7}
    assert "rate_hz=" in by_python(real("xsens all forms")).said
    stamps = by_python(real("xsens all forms"), columns="rate_hz=100").columns["stamp_ns"]
    assert stamps[:2] == [13511 * 10**7, 13512 * 10**7]


def test_witmotion_s_pc_program():
    ours, table = rotations("witmotion pc"), numbers("witmotion pc", usecols=range(3, 15), encoding="utf-8")
    assert degrees_from([0, 0, 1], ours.apply(table[:, :3])) < 5
    require_north(ours.apply(table[:, 9:]), 10)


def test_witmotion_is_enu_and_its_milliseconds_lack_their_zeros():
    ours = rotations("witmotion")
    assert degrees_from([0, 0, 1], ours.apply(named("witmotion", "Acc{}(g)", delimiter="\t"))) < 5
    require_north(ours.apply(named("witmotion", "H{}(uT)", delimiter="\t")), 10)
    read = by_python(real("witmotion"))
    stamps = read.columns["stamp_ns"]
    assert len(set(read.columns["frame_id"])) == 2 and "frame_id" in read.said
    assert np.diff(stamps).min() >= 0 and stamps[0] % 10**9 == 36 * 10**6


def test_sensorlog():
    read = by_python(real("sensorlog"), vectors=True)
    ours = Rotation.from_quat(read.quats)
    require_up(ours.apply(-named("sensorlog", "motionGravity{}(G)")), 0.1)
    require_up(ours.apply(read.stack("accel_x", "accel_y", "accel_z")), 5)


def test_motive_s_body_turns_with_its_markers():
    table = numbers("motive", skiprows=7, usecols=range(17))
    marker = table[:, 14:17] - table[:, 6:9]
    assert np.ptp(rotations("motive").inv().apply(marker), axis=0).max() < np.ptp(marker, axis=0).max() / 10


def test_bagpy_s_car_points_where_it_goes():
    steps = np.diff(named("bagpy", "pose.{}", "xyz"), axis=0) * [1, 1, 0]
    is_moving = np.linalg.norm(steps, axis=1) > 0.1
    assert degrees_from([1, 0, 0], rotations("bagpy")[1:].inv().apply(steps)[is_moving]) < 5


def test_rostopic_echo():
    forces = named("rostopic", "field.linear_acceleration.{}", "xyz") * [1, -1, -1]
    require_up(rotations("rostopic", convention="ned_frd").apply(forces), 0.5)


@pytest.mark.parametrize(
    ("log", "message"),
    [*(("ardusub.bin", name) for name in ("ATT", "XKF1", "XKQ", "AHR2")), ("ardusub.tlog", "ATTITUDE")],
)
def test_mavlogdump_gives_the_attitude_of_the_log(tmp_path, log, message):
    pytest.importorskip("pymavlink.tools")
    dump = [
        sys.executable,
        "-m",
        "pymavlink.tools.mavlogdump",
        "--format=csv",
        f"--types={message}",
        real(log),
    ]
    (tmp_path / "dump.csv").write_bytes(subprocess.run(dump, capture_output=True, check=True).stdout)
    ours, own = by_python(tmp_path / "dump.csv"), by_python(real(log))
    rows = np.searchsorted(own.columns["stamp_ns"], ours.columns["stamp_ns"]).clip(max=len(own.quats) - 1)
    error = Rotation.from_quat(own.quats[rows]).inv() * Rotation.from_quat(ours.quats)
    # ATT alone has the vehicle's trim of 1.5°.
    assert np.degrees(np.median(error.magnitude())) < 3
    # XKF1's GX is the gyro's bias.
    assert np.isnan(by_python(tmp_path / "dump.csv", vectors=True).columns.get("gyro_x", np.nan)).all()


def test_physics_toolbox_s_gyro_turns_its_gravity():
    read, table = (
        by_python(real("physics toolbox"), vectors=True),
        numbers("physics toolbox", skiprows=2, usecols=range(7)),
    )
    up = (read.stack("accel_x", "accel_y", "accel_z") - table[:, 4:7]) / 9.81
    steps = np.cross(up, read.stack("gyro_x", "gyro_y", "gyro_z"))[1:] * np.diff(table[:, :1], axis=0)
    seen, predicted = (each[25:] - each[:-25] for each in (up[1:], steps.cumsum(axis=0)))
    assert (seen * predicted).sum() / (predicted**2).sum() == pytest.approx(1, abs=0.25)
