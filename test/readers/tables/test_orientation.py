import re

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support.tables import XYZW, table_text

from quat_gpu_node.errors import InputError

TUM_ROW = "1305031098.{i}5 1.5 2.5 3.5 {x} {y} {z} {w}"
TWO = table_text("est_qx,est_qy,est_qz,est_qw,gt.q.w,gt.q.x,gt.q.y,gt.q.z", "0,0,0,1,{w},{x},{y},{z}")


@pytest.mark.parametrize(
    "spelling",
    [
        "q{}",
        "Q_{}",
        "quat{}",
        "{}",
        "orientation.{}",
        "/imu/data/orientation/{}",
        "q_RS_{} []",
        "q{}_est",
        "Quaternion ({})",
    ],
)
@pytest.mark.parametrize("axes", ["xyzw", "wxyz", "zwyx"])
def test_names_tell_the_order(read, spelling, axes):
    header = ",".join(["pos_x,pos_y,pos_z", *map(spelling.format, axes)])
    assert read(table_text(header, "4,5,6," + ",".join(f"{{{axis}}}" for axis in axes))).xyzw.tolist() == XYZW


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("x,y,z,x,y,z,w", "4,5,6,{x},{y},{z},{w}"),
        ("x,y,z,w,x,y,z", "4,5,6,{w},{x},{y},{z}"),
        ("x,y,z,w,qx,qy,qz,qw", "4,5,6,7,{x},{y},{z},{w}"),
        ("orientation,x,y,z,w,linear,x,y,z", ",{x},{y},{z},{w},,0,0,0"),
        ("quatReal,quatI,quatJ,quatK", "{w},{x},{y},{z}"),
        ("q0,qx,qy,qz", "{w},{x},{y},{z}"),
    ],
)
def test_less_usual_headers(read, header, row):
    assert read(table_text(header, row)).xyzw.tolist() == XYZW


def test_a_position_and_a_stray_w_are_no_quaternion(read):
    with pytest.raises(InputError, match="no quaternion was found"):
        read(table_text("x,y,z,w", "{i},2,0,0.1"))


def test_raw_counts_are_taken_where_the_names_say_quaternion(read):
    assert read("qx,qy,qz,qw\n1000,-2000,3000,15000\n").xyzw.tolist() == [[1000, -2000, 3000, 15000]]


def test_several_quaternions_need_a_choice_that_the_message_spells_out(read):
    with pytest.raises(InputError, match="2 sets of columns") as error:
        read(TWO)
    first, second = re.findall(r"--columns (\S+)", str(error.value))
    assert read(TWO, first).xyzw.tolist() == [[0, 0, 0, 1]] * 3
    assert read(TWO, second).xyzw.tolist() == read(TWO, field="gt.q").xyzw.tolist() == XYZW


@pytest.mark.parametrize("header", ["n,q0,q1,q2,q3", "n,q[0],q[1],q[2],q[3]", "n,a,b,c,d", ",0,1,2,3", ""])
def test_the_order_is_never_guessed(read, header):
    text = table_text(header, "1{i},{w},{x},{y},{z}")
    for columns in (None, "2,3,4,5"):
        with pytest.raises(InputError, match=r"add --order xyzw .* or --order wxyz"):
            read(text, columns)
        assert read(text, columns, order="wxyz").xyzw.tolist() == XYZW
    assert read(text, [3, 4, 5, 2], order="xyzw").xyzw.tolist() == XYZW
    assert read(text, "w=2, x=3, y=4, z=5").xyzw.tolist() == XYZW


def test_an_order_that_repeats_the_names_is_applied_once(read):
    got = read(table_text("qw,qx,qy,qz", "{w},{x},{y},{z}"), order="wxyz")
    assert (got.xyzw.tolist(), got.source.order) == (XYZW, "wxyz")


@pytest.mark.parametrize(("header", "order"), [("qx,qy,qz,qw", "wxyz"), ("qw,qx,qy,qz", "xyzw")])
def test_an_order_against_the_names_is_refused(read, header, order):
    with pytest.raises(InputError, match=f"--order {order} contradicts"):
        read(table_text(header, "{x},{y},{z},{w}"), order=order)


def test_wrong_names_can_be_overruled(read):
    assert read(table_text("qx,qy,qz,qw", "{w},{x},{y},{z}"), "w=qx,x=qy,y=qz,z=QW").xyzw.tolist() == XYZW


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ("a,b,c", "four different columns"),
        ("a,a,b,c", "four different columns"),
        ("w=a,b,c,d", "four different columns"),
        ("0,1,2,3", "no column '0'; its columns are 1 'a'"),
        ("a,b,c,e", "no column 'e'"),
    ],
)
def test_bad_columns(read, columns, message):
    with pytest.raises(InputError, match=message):
        read(table_text("a,b,c,d", "{x},{y},{z},{w}"), columns)


def test_eight_columns_alone_do_not_make_a_tum_trajectory(read):
    text = table_text("", TUM_ROW)
    with pytest.raises(InputError, match=r"--order xyzw if it is the last \(as TUM"):
        read(text, name="trajectory.txt")
    for got in (read(text, order="xyzw"), read(text, name="run.tum"), read(text, name="run_TUM.txt")):
        assert (got.xyzw.tolist(), got.stamps[1]) == (XYZW, 1305031098_150000000)


def test_twelve_columns_are_kitti_only_if_they_hold_rotations(read):
    def text(matrices):
        return "".join(" ".join(map(str, np.c_[m, [7, 8, 9]].ravel())) + "\n" for m in matrices)

    matrices = Rotation.from_quat(XYZW).as_matrix()
    np.testing.assert_allclose(Rotation.from_quat(read(text(matrices)).xyzw).as_matrix(), matrices, atol=1e-9)
    with pytest.raises(InputError, match="no quaternion was found"):
        read(text(matrices + 1))
    with pytest.raises(InputError, match="it contains rotation matrices"):
        read(text(matrices), order="wxyz")


@pytest.mark.parametrize("name", ["r{}{}", "Mat[{}][{}]", "Element {}{}"])
@pytest.mark.parametrize("by_column", [False, True])
def test_nine_named_columns_are_a_matrix(read, name, by_column):
    cells = sorted(np.ndindex(3, 3), key=lambda cell: cell[::-1] if by_column else cell)
    matrices = Rotation.from_quat(XYZW).as_matrix()
    rows = [[name.format(r + 1, c + 1) for r, c in cells], *([m[cell] for cell in cells] for m in matrices)]
    got = read("".join(",".join(map(str, row)) + "\n" for row in rows))
    np.testing.assert_allclose(Rotation.from_quat(got.xyzw).as_matrix(), matrices, atol=1e-9)


@pytest.mark.parametrize("header", ["", ",".join(f"rot{i}" for i in range(9)) + "\n"])
def test_a_matrix_without_rows_and_columns_in_its_names_needs_a_choice(read, header):
    matrices = Rotation.from_euler("z", [[1], [2], [3]], degrees=True).as_matrix()
    text = header + "".join(",".join(map(str, matrix.T.ravel())) + "\n" for matrix in matrices)
    with pytest.raises(InputError, match="2 sets of columns") as error:
        read(text)
    (columns,) = re.findall(r"--columns (\S+) \(a matrix, column by column", str(error.value))
    np.testing.assert_allclose(Rotation.from_quat(read(text, columns).xyzw).as_matrix(), matrices, atol=1e-9)


def test_the_last_row_of_a_transform_is_not_offered(read):
    with pytest.raises(InputError, match=r"2 sets of columns.*column by column\)$"):
        read("0 -1 0 1 1 0 0 2 0 0 1 3 0 0 0 1\n")


def test_named_columns_do_not_hide_a_numbered_quaternion(read):
    row = "{w},{x},{y},{z},0,0,0,1"
    with pytest.raises(InputError, match="2 sets of columns"):
        read(table_text("q0,q1,q2,q3,gt_qx,gt_qy,gt_qz,gt_qw", row))
    with pytest.raises(InputError, match=r"q0,q1,q2,q3 is w.*PX4.*--convention ned_frd"):
        read(table_text("q0,q1,q2,q3,std_qx,std_qy,std_qz,std_qw", row))


def test_a_unit_vector_and_its_neighbour_are_not_offered(read):
    with pytest.raises(InputError, match="no quaternion was found"):
        read(table_text("Gyr_Z,Mag_X,Mag_Y,Mag_Z", "0.0{i},0.6,0,0.8"))
