"""`euler`, `output_convention` and tilt, from a recording to a table or a bag, and back."""

import json

import numpy as np
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation
from support.offline import by_python, deserialized, xyzw
from support.rotations import BOUND, EULER_NAMES, from_columns, random_quats

import quat_gpu_node as qg
from quat_gpu_node.cli import main

PILOT = (0, 5, -110)


def turns(degrees):
    return Rotation.from_euler("xyz", degrees, degrees=True)


def table(path, rotations, topics=None):
    rows = [",".join(map(str, (row / 10, *quat))) for row, quat in enumerate(rotations.as_quat())]
    if topics:
        rows = [f"{topic},{row}" for row in rows for topic in topics]
    path.write_text("\n".join(["topic," * bool(topics) + "time_s,qx,qy,qz,qw", *rows, ""]))
    return path


def convert(*arguments):
    assert main(["convert", *map(str, arguments)]) == 0


@pytest.fixture
def flight(tmp_path):
    """In ENU/FLU: a heading of 250°, with the nose 5° up."""
    return table(tmp_path / "flight.csv", turns([(0, -5, 90 - 250)] * 3))


@pytest.mark.parametrize("name", EULER_NAMES)
def test_every_sequence_has_its_columns_and_says_its_formula(tmp_path, name):
    truth = Rotation.from_quat(random_quats(50))
    got = qg.read(table(tmp_path / "in.csv", truth), euler=name)
    labels = ["euler1", "euler2", "euler3"] if name[0] == name[2] else ["roll", "pitch", "yaw"]
    angles = np.column_stack([got[label] for label in labels])
    assert (from_columns(name, angles).inv() * truth).magnitude().max() < BOUND
    about, stated = json.loads(got.schema.metadata[b"quat_gpu_node"]), Rotation.identity()
    for factor in about["conventions"]["angles"].split()[2:]:
        stated = stated * Rotation.from_euler(factor[1], got[factor[3:-1]][0].as_py())
    assert (stated.inv() * truth[0]).magnitude() < BOUND
    assert {about["units"][label] for label in labels} == {"rad"}


@pytest.mark.parametrize("name", ["ZXY", "XZY", "zxz"])
def test_both_outer_angles_unwrap(tmp_path, name):
    in_order = np.radians(np.column_stack([np.arange(40) * 50, np.full(40, 30), np.arange(40) * -70]))
    got = qg.read(table(tmp_path / "in.csv", Rotation.from_euler(name, in_order)), euler=name, unwrap=True)
    labels = [
        ("roll", "pitch", "yaw")["XYZ".index(a)] if name.isupper() else f"euler{n + 1}"
        for n, a in enumerate(name)
    ]
    assert_allclose(np.column_stack([got[label] for label in labels]), in_order, atol=1e-5)


def test_topics_may_differ_in_sequence_only_if_their_columns_are_the_same(tmp_path):
    path = table(tmp_path / "in.csv", Rotation.from_euler("ZXY", [(30, 10, 90)], degrees=True), ["/a", "/b"])
    options = {"topics": ["/a", "/b"], "degrees": True}
    mixed = by_python(path, per_topic={"/b": {"euler": "rzxy"}}, **options)
    assert_allclose(mixed.degrees[mixed.columns["topic"].index("/b")], (10, 90, 30), atol=1e-3)
    assert_allclose(mixed.degrees[mixed.columns["topic"].index("/a"), 1], 80, atol=1e-3)
    assert "different columns" in by_python(path, per_topic={"/b": {"euler": "ZXZ"}}, **options).said
    assert "such as ZYX" in by_python(path, euler="ZZX", **options).said


@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".bare.parquet"])
def test_a_pilot_s_table_is_read_back_as_the_same_motion(flight, tmp_path, suffix):
    out = tmp_path / f"pilot{suffix}"
    convert(flight, "--output-convention", "ned_frd", "--euler", "ZXZ", "-o", out)
    if "bare" in suffix:
        pq.write_table(pq.read_table(out).replace_schema_metadata(None), out)
    assert_allclose(by_python(out, degrees=True).degrees, [(0, -5, -160)] * 3, atol=1e-3)
    again = by_python(out, degrees=True, output_convention="ned_frd")
    assert_allclose(again.degrees, [PILOT] * 3, atol=1e-3)
    assert (Rotation.from_quat(again.quats).inv() * turns(PILOT)).magnitude().max() < BOUND


def test_a_bag_has_the_pilot_s_results_and_the_tilt(flight, tmp_path):
    convert(flight, "--output-convention", "ned_frd", "--tilt", "-o", tmp_path / "bag/")
    first = {name.rpartition("/")[2]: found[0][1] for name, found in deserialized(tmp_path / "bag").items()}
    vector = first["rpy_deg"].vector
    assert_allclose((vector.x, vector.y, vector.z, first["tilt_deg"].data), (*PILOT, 5), atol=1e-3)
    assert_allclose(first["matrix"].data, turns(PILOT).as_matrix().ravel(), atol=BOUND)
    assert (Rotation.from_quat(xyzw(first["quaternion"].quaternion)).inv() * turns(PILOT)).magnitude() < BOUND


@pytest.mark.parametrize("options", [{}, {"output_convention": "ned_frd", "euler": "XYX"}])
def test_tilt_is_the_angle_between_the_two_z_axes(tmp_path, options):
    truth = Rotation.from_quat([*random_quats(200), (0, 0, 0.6, 0.8), (1, 0, 0, 0), (1e-6, 0, 0, 1)])
    x, y, z = truth.apply([0, 0, 1]).T
    path = table(tmp_path / "in.csv", truth)
    assert_allclose(qg.read(path, tilt=True, **options)["tilt"], np.arctan2(np.hypot(x, y), z), atol=BOUND)
    assert "tilt_deg" in qg.read(path, tilt=True, degrees=True).column_names
    assert "tilt" not in qg.read(path, max_tilt_deg=10).column_names


def test_check_fails_past_the_limit_and_says_when(tmp_path, capfd):
    path = table(tmp_path / "in.csv", turns([(roll, 0, 0) for roll in [*range(31), *range(30, 0, -1)]]))
    assert main(["check", str(path), "--max-tilt-deg", "31"]) == 0
    assert main(["check", str(path), "--max-tilt-deg", "24.5"]) == 1
    assert "the tilt reached 30.0°, above the limit of 24.5° (1 episode from 2.5 s)" in capfd.readouterr().out
