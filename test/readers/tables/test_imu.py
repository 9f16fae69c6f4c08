"""Tables with a gyro and an accelerometer, or with roll, pitch and yaw."""

import json
import re

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support.offline import by_python

import quat_gpu_node as qg
from quat_gpu_node.batch import Kind
from quat_gpu_node.cli import main
from quat_gpu_node.errors import InputError
from quat_gpu_node.messages import motion_extras

G, DEG = 9.80665, np.pi / 180
GYRO, ACCEL, MAG = np.array([0.1, -0.2, 0.3]), np.array([1.0, -2.0, 9.5]), np.array([2e-5, -1e-5, -4e-5])
RPY = (10, -20, 130)


def xyz(pattern, axes="xyz"):
    return ",".join(pattern.format(axis) for axis in axes)


def cells(*vectors):
    return ",".join(repr(float(value)) for value in np.concatenate(vectors))


def text(header, values, time="0.0{}"):
    return header + "".join(f"\n{time.format(row)},{values}" for row in range(1, 4)) + "\n"


SI, VENDOR = cells(GYRO, ACCEL, MAG), cells(GYRO / DEG, ACCEL / G, MAG * 1e6)
NAMED = {
    "spelt out": (xyz("gyro {} (degrees/s)"), xyz("acc {} [g]"), xyz("mag {} (uT)"), VENDOR),
    "ordinal sign": (xyz("gyro {} (º/s)"), xyz("acc {} [g]"), xyz("mag {} (uT)"), VENDOR),
    "x-IMU": (
        xyz("Gyroscope {} (deg/s)", "XYZ"),
        xyz("Accelerometer {} (g)", "XYZ"),
        xyz("Magnetometer {} (G)", "XYZ"),
        cells(GYRO / DEG, ACCEL / G, MAG * 1e4),
    ),
    "brackets": (
        xyz("Gyroscope {} (rad/s)"),
        xyz("Acceleration {} (m/s^2)"),
        xyz("Magnetic field {} (µT)"),
        cells(GYRO, ACCEL, MAG * 1e6),
    ),
    "capitals": (
        xyz("GYROSCOPE {} (°/s)", "XYZ"),
        xyz("ACCELEROMETER {} (m/s²)", "XYZ"),
        xyz("MAGNETIC FIELD {} (μT)", "XYZ"),
        cells(GYRO / DEG, ACCEL, MAG * 1e6),
    ),
    "SensorLog": (
        xyz("gyroRotation{}(rad/s)", "XYZ"),
        xyz("accelerometerAcceleration{}(G)", "XYZ"),
        xyz("magnetometer{}(µT)", "XYZ"),
        cells(GYRO, -ACCEL / G, MAG * 1e6),
    ),
    "ROS": (xyz("angular_velocity.{}"), xyz("linear_acceleration.{}"), xyz("magnetic_field.{}"), SI),
    "suffixes": (xyz("g{}_dps"), xyz("acc_{}_g"), xyz("mag_{}_uT"), VENDOR),
    "PX4": (
        xyz("gyro_rad[{}]", "012"),
        xyz("accelerometer_m_s2[{}]", "012"),
        xyz("magnetometer_ga[{}]", "012"),
        cells(GYRO, ACCEL, MAG * 1e4),
    ),
}


@pytest.fixture
def imu(read):
    def vectors(content, columns=None, **options):
        got = read(content, columns, extras=motion_extras, **options)
        assert got.source.kind is Kind.IMU
        got.first = {name: values[0] for name, values in got.blocks[0].extras.items()}
        got.vectors = np.concatenate([got.first.get(name, []) for name in ("gyro", "accel", "mag")])
        return got

    return vectors


@pytest.mark.parametrize("program", NAMED)
@pytest.mark.parametrize("quaternion", [("", ""), (",qw,qx,qy,qz", ",0.8,0,0,0.6")])
def test_units_come_from_the_header(imu, program, quaternion):
    *names, values = NAMED[program]
    got = imu(text(",".join(["Time (s)", *names]) + quaternion[0], values + quaternion[1]))
    np.testing.assert_allclose(got.vectors, [*GYRO, *ACCEL, *MAG])
    assert (got.table.notes, got.blocks[0].no_orientation is None) == ([], bool(quaternion[0]))


def test_units_may_have_a_row_of_their_own_or_another_encoding(imu):
    names = f"time,{xyz('gyro_{}')},{xyz('acc_{}')},{xyz('mag_{}')}\ns,°/s,°/s,°/s,g,g,g,µT,µT,µT"
    got = imu(text(names, VENDOR).encode("latin-1"))
    np.testing.assert_allclose(got.vectors, [*GYRO, *ACCEL, *MAG])
    assert got.table.notes == []


def test_euroc(imu):
    header = f"#timestamp [ns],{xyz('w_RS_S_{} [rad s^-1]')},{xyz('a_RS_S_{} [m s^-2]')}"
    got = imu(text(header, cells(GYRO, ACCEL), "140363657975855539{}"))
    np.testing.assert_array_equal(got.vectors, [*GYRO, *ACCEL])
    assert (got.stamps[0], got.table.notes) == (1403636579758555391, [])


def test_xsens_counts_its_samples_in_16_bits(imu):
    header = f"// Update Rate: 100.0Hz\nPacketCounter,{xyz('Gyr_{}', 'XYZ')},{xyz('Acc_{}', 'XYZ')}"
    got = imu(header + "".join(f"\n{count},{cells(GYRO, ACCEL)}" for count in (65534, 65535, 0, 2)))
    assert (got.stamps, got.table.notes) == ([count * 10**7 for count in (65534, 65535, 65536, 65538)], [])


@pytest.mark.parametrize(
    ("time", "second_ms"),
    [
        ("2024-1-5 9:3:7:4{}", 1704445387_042),
        ("2024-01-05T09:03:07.04{}", 1704445387_042),
        (" 09:03:07.04{}", 32587_042),
    ],
)
@pytest.mark.parametrize("stems", [("Acc", "As", "Angle"), ("Acceleration ", "Angular velocity ", "Angle ")])
def test_witmotion(tmp_path, time, second_ms, stems):
    units = zip(stems, ("g", "°/s", "°"), strict=True)
    names = ["time,DeviceName", *(xyz(f"{stem}{{}}({unit})", "XYZ") for stem, unit in units)]
    values = f"WT901,{cells(ACCEL / G, GYRO / DEG, RPY)},null,null,null,null"
    (tmp_path / "log.txt").write_text(
        text(",".join([*names, xyz("Q{}()", "0123")]), values, time).replace(",", "\t")
    )
    read = by_python(tmp_path / "log.txt", degrees=True)
    np.testing.assert_allclose(read.degrees, [RPY] * 3, atol=1e-4)
    assert (read.said, read.columns["stamp_ns"][1], read.columns["frame_id"][0]) == (
        "",
        second_ms * 10**6,
        "WT901",
    )


def test_an_unstated_unit_is_noted_or_asked_for(imu):
    header = f"time_s,{xyz('g{}')},{xyz('a{}')},{xyz('m{}')}"
    got = imu(text(header, cells(GYRO, ACCEL, MAG * 1e6)))
    np.testing.assert_allclose(got.vectors, [*GYRO, *ACCEL, *MAG])
    assert len(got.table.notes) == 3
    with pytest.raises(InputError, match="gyro_unit="):
        imu(text(header, VENDOR))
    got = imu(text(header, VENDOR), "gyro_unit=deg/s,accel_unit=g,mag_unit=1e-6")
    np.testing.assert_allclose(got.vectors, [*GYRO, *ACCEL, *MAG])
    assert got.table.notes == []


@pytest.mark.parametrize(
    ("gyro", "accel"), [("rpm", "g"), ("0.1 deg/s", "g"), ("mDeg/s", "g"), ("deg/s", "ft/s^2")]
)
@pytest.mark.parametrize("has_own_row", [False, True])
def test_a_stated_unit_that_is_not_known_is_refused(imu, gyro, accel, has_own_row):
    header = f"time (s),{xyz(f'gyro_{{}} ({gyro})')},{xyz(f'acc_{{}} ({accel})')}"
    if has_own_row:
        header = f"time,{xyz('gyro_{}')},{xyz('acc_{}')}\ns,{xyz(gyro)},{xyz(accel)}"
    content = text(header, cells(GYRO, ACCEL))
    with pytest.raises(InputError, match=f"({re.escape(gyro)}|{re.escape(accel)}).*--columns"):
        imu(content)
    np.testing.assert_allclose(imu(content, "gyro_unit=2,accel_unit=3").vectors, [*2 * GYRO, *3 * ACCEL])


@pytest.mark.parametrize("unit", [" (cdeg)", "_cdeg", "_mrad"])
def test_so_is_that_of_angles(read, unit):
    with pytest.raises(InputError, match=r"(cdeg|mrad)' .*angle_unit="):
        read(text(f"time,roll{unit},pitch{unit},yaw{unit}", "100,200,300"))


@pytest.mark.parametrize(
    ("gyro", "accel"),
    [
        ("angular_velocity_{}_rpm", "acc_{}_ms2"),
        ("gyro_{}_rads", "acc_{}_ft_s2"),
        ("gyro_{}_rads", "acc (cm/s2) {}"),
    ],
)
def test_so_is_one_that_is_not_in_final_brackets(imu, gyro, accel):
    with pytest.raises(InputError, match=r"'(rpm|ft|cm)'.*--columns"):
        imu(text(f"time_s,{xyz(gyro)},{xyz(accel)}", cells(GYRO, ACCEL)))


@pytest.mark.parametrize(
    ("gyro", "accel"),
    [("gyro_{} (degrees per second)", "acc_{} (m/sec^2)"), ("ft_gyro_{}_deg_per_s", "ft_acc_{}_m_per_s2")],
)
def test_a_unit_may_be_spelt_out_beside_a_time_that_is_named_by_its_unit(imu, gyro, accel):
    got = imu(text(f"millis,{xyz(gyro)},{xyz(accel)}", cells(GYRO / DEG, ACCEL)))
    np.testing.assert_allclose(got.vectors, [*GYRO, *ACCEL])


def test_a_short_first_row_is_named_and_does_not_hide_the_header(imu):
    header = f"time_s,{xyz('gyro_{}_rads')},{xyz('acc_{}_ms2')}\n0,1,2,3,"
    with pytest.raises(InputError, match="line 2 has 5 cells where 7"):
        imu(text(header, cells(GYRO, ACCEL)))


def test_whole_seconds_that_repeat_are_noted(read):
    rows = "".join(f"{5 + row // 10},{row % 10 * 10**8},0,0,0,1\n" for row in range(30))
    assert "time_s=A,time_ns=B" in read("sec,nano,qx,qy,qz,qw\n" + rows).table.notes[0]


@pytest.mark.parametrize("setting", ["fuse", "vectors"])
def test_a_gyro_s_unit_is_asked_for_if_the_sensor_never_tilts(tmp_path, setting):
    rows = (f"{row / 100},0,0,{9 * (row >= 600)},0,0,9.81\n" for row in range(1600))
    (path := tmp_path / "imu.csv").write_text(f"time_s,{xyz('g{}')},{xyz('a{}')}\n{''.join(rows)}")
    refused = by_python(path, **{setting: True})
    assert refused.status == 2 and "gyro_unit=" in refused.said
    for fix in ({"columns": "gyro_unit=deg/s"}, {"gyro_scale": DEG}):
        columns = by_python(path, **{setting: True}, **fix).columns
        assert (columns["yaw"][-1] if setting == "fuse" else columns["gyro_z"][-1] * 10) == pytest.approx(
            np.pi / 2, abs=0.02
        )


@pytest.mark.parametrize("unit", [1, DEG])
def test_gravity_shows_the_unit_of_a_slow_gyro(tmp_path, unit):
    seconds = np.arange(1000) / 100
    rate, roll = 0.2 * np.cos(seconds), 0.2 * np.sin(seconds)
    table = np.column_stack(
        [seconds, rate / unit, 0 * rate, 0 * rate, 0 * rate, G * np.sin(roll), G * np.cos(roll)]
    )
    np.savetxt(
        tmp_path / "imu.csv", table, "%.6f", ",", header=f"time_s,{xyz('g{}')},{xyz('a{}')}", comments=""
    )
    np.testing.assert_allclose(
        by_python(tmp_path / "imu.csv", vectors=True).columns["gyro_x"], rate, atol=1e-5
    )


def test_fuse_needs_times(tmp_path):
    (path := tmp_path / "imu.csv").write_text(f"{xyz('g{}_dps')},{xyz('a{}')}\n" + "0,0,1,0,0,9.81\n" * 500)
    refused = by_python(path, fuse=True)
    assert refused.status == 2 and "rate_hz=" in refused.said
    assert np.isfinite(by_python(path, fuse=True, columns="rate_hz=100").quats).all()


def test_rows_that_are_blank_for_a_raw_imu_are_no_samples(imu):
    content = text(f"time_s,{xyz('g{}_dps')},{xyz('a{}')},latitude", cells(GYRO, ACCEL) + ",")
    assert len(imu(content + "0.04,,,,,,,51.5\n").stamps) == 3


def test_columns_without_names_can_be_chosen(imu):
    roles = ",".join(
        f"{name}={at}" for at, name in enumerate(f"{xyz('gyro_{}')},{xyz('accel_{}')}".split(","), 1)
    )
    got = imu(f"{cells(GYRO, ACCEL)}\n" * 3, f"{roles},rate_hz=200")
    np.testing.assert_array_equal(got.vectors, [*GYRO, *ACCEL])
    assert got.stamps == [5 * 10**6, 10 * 10**6, 15 * 10**6]


@pytest.mark.parametrize(
    "columns", ["gyro_x=2", "gyro_unit=furlong", "euler=ZXZ", "rate_hz=0", "roll=2,pitch=3"]
)
def test_a_bad_choice_is_refused(read, columns):
    with pytest.raises(InputError, match="--columns takes"):
        read(text(f"time,{xyz('gyro_{}')}", cells(GYRO)), columns)


def test_two_sensors_are_told_apart_by_field(imu):
    content = text(
        f"time,{xyz('left_gyro_{}_dps')},{xyz('right_gyro_{}_dps')}", cells(-GYRO / DEG, GYRO / DEG)
    )
    with pytest.raises(InputError, match="gyro_x=left_gyro_x_dps"):
        imu(content)
    got = imu(content, field="right")
    np.testing.assert_allclose(got.first["gyro"], GYRO)
    assert (got.first["gyro_marker"], got.first["accel_marker"]) == (0, -1)


@pytest.mark.parametrize(
    "others", ["gyro_bias_{}", "FreeAcc_{}", "mag_{}", "b_w_RS_S_{}", "v{},a{}", "max_{}"]
)
def test_other_vectors_make_no_imu(read, others):
    names = ",".join(xyz(name) for name in others.split(","))
    got = read(text(f"time,qx,qy,qz,qw,{names}", "0,0,0,1" + ",2" * len(names.split(","))))
    assert got.source.kind is Kind.QUATERNION


def test_an_identity_that_the_accelerometer_contradicts_is_not_level(convert, tmp_path):
    header = f"time,qx,qy,qz,qw,{xyz('angular_velocity_{}')},{xyz('linear_acceleration_{}')}"
    (tmp_path / "log.csv").write_text(text(header, "0,0,0,1,0.001,0,0,7,0,7"))
    assert convert(tmp_path / "log.csv").columns["flags"] == [16] * 3


def test_a_cut_inside_the_last_vector_is_damage(imu):
    got = imu(text(f"time,{xyz('gyro_{}_dps')}", "1.250,2.250,3.250")[:-3])
    assert (len(got.stamps), len(got.table.damage)) == (2, 1)


@pytest.mark.parametrize(
    ("header", "values", "columns", "sequence", "is_noted"),
    [
        ("Time (s),Yaw (°),Pitch (°),Roll (°)", RPY[::-1], None, "xyz", True),
        ("time,roll_rad,pitch_rad,yaw_rad", np.radians(RPY), None, "xyz", True),
        ("time,roll,pitch,yaw,roll_rate,pitch_rate,yaw_rate", (*RPY, 1, 2, 3), None, "xyz", True),
        ("time,roll,pitch,yaw", np.radians(RPY), "angle_unit=rad,euler=XYZ", "XYZ", False),
        ("time,a,b,c", RPY, "roll=a,pitch=b,yaw=c,angle_unit=deg,euler=ZYX", "xyz", False),
    ],
)
def test_angles_are_the_orientation(convert, tmp_path, header, values, columns, sequence, is_noted):
    (tmp_path / "log.csv").write_text(text(header, cells(values)))
    read = convert(tmp_path / "log.csv", **({"columns": columns} if columns else {}))
    error = Rotation.from_quat(read.quats) * Rotation.from_euler(sequence, RPY, degrees=True).inv()
    assert error.magnitude().max() < 2e-6 and ("euler=" in read.said) == is_noted


def test_angles_need_no_time_and_an_empty_cell_is_invalid(tmp_path):
    (tmp_path / "log.csv").write_text("roll;pitch;yaw\n10;-20;130\n10;;130\n")
    read = by_python(tmp_path / "log.csv", degrees=True)
    np.testing.assert_allclose(read.degrees, [RPY, [np.nan] * 3], atol=1e-4)


def test_small_angles_without_a_unit_are_refused(read):
    with pytest.raises(InputError, match="angle_unit="):
        read(text("time,roll,pitch,yaw", "0.1,0.2,3"))


def tumbling(path, header, time_unit, *, z_down=False, gyro_scale=1):
    """A table of times, a gyro, an accelerometer and roll, pitch and yaw in degrees. Gives the rotations."""
    seconds = np.arange(1, 2001) / 100
    amplitude = np.clip(seconds - 2, 0, 1)[:, None] * [50, 40, 90]
    angles = amplitude * np.sin(seconds[:, None] * [1.1, 1.7, 0.7])
    rotations = Rotation.from_euler("xyz", angles, degrees=True)
    gyro = np.vstack([[0, 0, 0], (rotations[:-1].inv() * rotations[1:]).as_rotvec() * 100])
    noise = np.random.default_rng(0).normal(0, 1e-3, (2, 2000, 3))
    accel = rotations.inv().apply([0, 0, -G if z_down else G])
    table = np.column_stack(
        [np.round(seconds * time_unit, 2), gyro * gyro_scale + noise[0], accel + noise[1], angles]
    )
    np.savetxt(path, table, "%.9g", ",", header=header, comments="")
    return rotations


ENU = f"time_s,{xyz('gyro_{} [rad/s]')},{xyz('accel_{} [m/s2]')},roll,pitch,yaw", 1
NED = f"TimeUS,{xyz('Gyr{}', 'XYZ')},{xyz('Acc{}', 'XYZ')},Roll,Pitch,Yaw", 10**6


@pytest.mark.parametrize("form", [ENU, NED], ids=["ENU", "NED"])
def test_every_command_takes_a_table_s_imu(tmp_path, capfd, form):
    path = tmp_path / "imu.csv"
    truth = tumbling(path, *form, z_down=form is NED)
    assert main(["check", str(path), "--strict", "--json"]) == 0
    assert json.loads(capfd.readouterr().out)["topics"][0]["values"]["convention"] == "consistent"
    assert main(["report", str(path), "-o", str(tmp_path / "imu.html")]) == 0
    fused = by_python(path, fuse=True, output_convention="ned_frd" if form is NED else "enu_flu")
    up = [rotations.inv().apply([0, 0, 1]) for rotations in (Rotation.from_quat(fused.quats), truth)]
    assert np.linalg.norm(up[0] - up[1], axis=1).max() < np.radians(1)
    tumbling(path, *form, z_down=form is NED, gyro_scale=2)
    assert main(["check", str(path)]) == 1


def test_align_takes_a_raw_imu_from_a_table(tmp_path):
    truth = tumbling(tmp_path / "imu.csv", ENU[0].replace("roll,pitch,yaw", "p,q,r"), 1)
    body = truth * Rotation.from_euler("z", 90, degrees=True).inv()
    poses = np.column_stack([np.arange(1, 2001) / 100, body.as_quat()])
    np.savetxt(tmp_path / "mocap.csv", poses, "%.9g", ",", header="time_s,qx,qy,qz,qw", comments="")
    found = qg.align(tmp_path / "imu.csv", relative_input=tmp_path / "mocap.csv")
    np.testing.assert_allclose(found.settings["mount_rpy_deg"], [0, 0, 90], atol=0.5)
