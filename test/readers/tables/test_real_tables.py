import json
from decimal import Decimal

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support.offline import by_python
from support.recordings import shared_recording
from support.tables import read_file

from quat_gpu_node.cli import main
from quat_gpu_node.errors import InputError


@pytest.mark.parametrize(
    ("name", "separator", "above", "xyzw", "ns_per_unit"),
    [
        ("euroc_v102.csv", ",", 1, (5, 6, 7, 4), 1),
        ("tum_fr1_xyz.txt", None, 3, (4, 5, 6, 7), 10**9),
        ("ngimu.csv", ",", 1, (2, 3, 4, 1), 10**9),
        ("xsens.txt", None, 5, (11, 12, 13, 10), 10**9 // 50),
    ],
)
def test_named_columns_match_numpy(name, separator, above, xyzw, ns_per_unit):
    path = shared_recording(name)
    cells = np.loadtxt(path, str, delimiter=separator, skiprows=above)
    got = read_file(path)
    np.testing.assert_array_equal(got.xyzw, cells[:, xyzw].astype(float))
    assert got.stamps == [int(Decimal(cell) * ns_per_unit) for cell in cells[:, 0]]
    assert (got.table.damage, got.table.notes) == ([], [])


def test_kitti_gives_its_matrices():
    path = shared_recording("kitti_00.txt")
    matrices = Rotation.from_quat(read_file(path).xyzw).as_matrix()
    np.testing.assert_allclose(matrices, np.loadtxt(path).reshape(-1, 3, 4)[:, :, :3], atol=1e-5)


def test_ximu_needs_an_order_and_then_gives_the_vendors_angles():
    path = shared_recording("ximu_quaternion.csv")
    with pytest.raises(InputError, match=r"2,3,4,5 is w.*--order wxyz"):
        read_file(path)
    vendor = np.loadtxt(shared_recording("ximu_euler.csv"), delimiter=",", skiprows=1)[:, 1:]
    ours = Rotation.from_quat(read_file(path, order="wxyz").xyzw).inv()
    assert (
        np.degrees((ours * Rotation.from_euler("xyz", vendor, degrees=True).inv()).magnitude()).max() < 0.01
    )


def test_ximu_s_angles_are_the_orientation():
    path = shared_recording("ximu_euler.csv")
    vendor = Rotation.from_euler("xyz", np.loadtxt(path, delimiter=",", skiprows=1)[:, 1:], degrees=True)
    assert (Rotation.from_quat(by_python(path).quats) * vendor.inv()).magnitude().max() < 2e-6


def test_an_xsens_export_is_audited(capfd):
    assert main(["check", str(shared_recording("xsens.txt")), "--strict", "--json"]) == 0
    assert json.loads(capfd.readouterr().out)["topics"][0]["values"]["convention"] == "consistent"
