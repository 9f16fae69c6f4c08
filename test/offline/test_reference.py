"""The stream that others are compared with has settings of its own, and is never overwritten."""

import shutil

import numpy as np
import pytest
from support.bags import START_NS, Message, write_mcap
from support.messages import IMU, POSE_STAMPED, imu, pose_stamped
from support.offline import run_process
from support.rotations import quat_of

from quat_gpu_node.cli import main

NED, ENU = (10, 20, 30), (10, -20, 60)
"""One attitude in both conventions."""
TIMES = [START_NS + step * 10**7 for step in range(3)]


def imus(topic, angles):
    return [Message(topic, IMU, time, imu(tuple(quat_of(*angles)), time, "imu")) for time in TIMES]


def table(path, header, quat):
    path.write_text("\n".join([header, *(",".join(map(str, (time, *quat))) for time in TIMES)]) + "\n")
    return str(path)


def worst(result):
    assert (result.status, len(result.columns["angle"])) == (0, 3), result.said
    return np.degrees(max(result.columns["angle"]))


@pytest.fixture
def two_imus(tmp_path):
    write_mcap(tmp_path / "two.mcap", sorted(imus("/a", NED) + imus("/b", NED), key=lambda m: m.log_time_ns))
    return tmp_path / "two.mcap"


@pytest.mark.parametrize("form", ["one bag", "two bags", "tables"])
def test_a_convention_is_never_guessed_for_a_reference_like_the_input(convert, two_imus, tmp_path, form):
    path, options = two_imus, {"topics": ["/a"], "relative_to": "b"}
    if form == "two bags":
        options["relative_input"] = str(shutil.copy(two_imus, tmp_path / "truth.mcap"))
    elif form == "tables":
        path, truth = (table(tmp_path / n, "time_ns,qx,qy,qz,qw", quat_of(*NED)) for n in ("a.csv", "b.csv"))
        options = {"relative_input": truth}
    refused = convert(path, convention="ned_frd", **options)
    assert refused.status == 2
    assert "give --relative-convention ned_frd or enu_flu" in refused.said
    assert worst(convert(path, convention="ned_frd", relative_convention="ned_frd", **options)) < 0.01
    assert worst(convert(path, convention="ned_frd", relative_convention="enu_flu", **options)) > 30


def test_a_reference_of_another_type_keeps_its_convention_and_says_so(convert, tmp_path):
    poses = [Message("/pose", POSE_STAMPED, time, pose_stamped(tuple(quat_of(*ENU)), time)) for time in TIMES]
    write_mcap(tmp_path / "a.mcap", imus("/a", NED) + poses)
    result = convert(tmp_path / "a.mcap", topics=["/a"], relative_to="/pose", convention="ned_frd")
    assert worst(result) < 0.01
    assert "--convention does not apply to the reference /pose" in result.said


def test_a_parameter_file_gives_the_node_s_numbers_and_a_note(convert, two_imus, tmp_path):
    file = tmp_path / "node.yaml"
    file.write_text("/**:\n  ros__parameters: {topics: [/a], relative_to: /b, convention: ned_frd}\n")
    result = convert(two_imus, params_file=str(file))
    assert worst(result) > 30
    assert "--relative-convention ned_frd" in result.said
    assert worst(convert(two_imus, params_file=str(file), relative_convention="ned_frd")) < 0.01


@pytest.mark.parametrize("apart", [False, True])
def test_errors_ask_for_the_reference_s_own_order(convert, tmp_path, apart):
    quat = quat_of(*ENU)
    path = table(tmp_path / "a.csv", "time_ns,q0,q1,q2,q3", quat)
    truth = table(tmp_path / "b.csv", "time_ns,q0,q1,q2,q3", np.roll(quat, 1))
    inputs, options = ([path], {"relative_input": truth}) if apart else ([path, truth], {"relative_to": "/b"})
    refused = convert(*inputs, order="xyzw", **options)
    assert (refused.status, "--relative-order" in refused.said, "--order" in refused.said) == (2, True, False)
    assert worst(convert(*inputs, order="xyzw", relative_order="wxyz", **options)) < 0.01


def test_two_orientations_in_one_table(convert, tmp_path):
    path = table(tmp_path / "a.csv", "time_ns,a,b,c,d,e,f,g,h", [*quat_of(0, 0, 40), *quat_of(0, 0, 15)])
    options = {"columns": "x=a,y=b,z=c,w=d", "relative_input": path}
    assert "--relative-columns" in convert(path, **options).said
    assert worst(convert(path, relative_columns="x=e,y=f,z=g,w=h", **options)) == pytest.approx(25, abs=0.01)


def test_two_topics_of_one_table(command, two_imus, tmp_path):
    command(two_imus, "-o", path := tmp_path / "both.csv")
    assert "as --relative-input" in command(path, "--topic=/a", "--relative-to=/b").said
    assert worst(command(path, "--topic=/a", "--relative-to=/b", "--relative-input", path)) < 0.01


def test_the_reference_s_mount_leaves_a_topic_of_the_same_name_alone(convert, two_imus, tmp_path):
    write_mcap(tmp_path / "truth.mcap", imus("/a", (-170, 20, 30)))
    options = {"topics": ["/a"], "relative_to": "/a", "relative_input": str(tmp_path / "truth.mcap")}
    assert worst(convert(two_imus, relative_mount_rpy_deg=(-180, 0, 0), **options)) < 0.01


@pytest.mark.parametrize(
    ("options", "fault"),
    [
        ({"relative_order": "wxyz"}, "--relative-to, which is not given"),
        ({"relative_to": "/b", "relative_order": "zyx"}, "relative_order must be"),
        ({"relative_to": "/b", "relative_columns": "1,2,3,4"}, "--relative-input"),
        ({"topics": ["/a"], "relative_to": "/c"}, "--relative-to can be /a"),
    ],
)
def test_bad_reference_options(convert, two_imus, options, fault):
    result = convert(two_imus, **options)
    assert (result.status, fault in result.said) == (2, True), result.said


@pytest.mark.parametrize(
    ("command", "option", "name"),
    [
        ("convert", "--relative-input", "truth.mcap"),
        ("convert", "--params-file", "settings.csv"),
        ("convert", "--msg-path", "Type.csv"),
        ("report", "--relative-input", "truth.html"),
        ("report", "--params-file", "settings.html"),
    ],
)
def test_no_output_replaces_any_input(two_imus, tmp_path, capfd, command, option, name):
    content = two_imus.read_bytes() if "truth" in name else b"/**:\n  ros__parameters: {unwrap: true}\n"
    (path := tmp_path / name).write_bytes(content)
    arguments = [two_imus, "--topic=/a", "--relative-to=/b", option, path, "-o", path, "--force"]
    assert main([command, *map(str, arguments)]) == 2
    assert "would destroy the input" in capfd.readouterr().err
    assert path.read_bytes() == content


def test_a_data_set_never_holds_its_reference(command, two_imus, tmp_path):
    result = command(
        two_imus, "--each", "--relative-input", tmp_path / "set/a.parquet", "-o", tmp_path / "set"
    )
    assert (result.status, "could destroy the input" in result.said) == (2, True)


def test_standard_output_is_not_appended_to_an_input(two_imus):
    content = two_imus.read_bytes()
    with two_imus.open("ab") as stream:
        assert run_process("check", two_imus, stdout=stream).returncode == 2
    assert two_imus.read_bytes() == content
