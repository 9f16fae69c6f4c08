"""Inputs without times, and log times of zero."""

import json
import math
import warnings

import pytest
from support.bags import START_NS, Message, write_mcap
from support.messages import IMU, imu
from support.rotations import quat_of

import quat_gpu_node as qg
from quat_gpu_node.cli import main

SECOND = 10**9


@pytest.fixture
def untimed(tmp_path):
    """Views from all round, so that one row is far from the next."""
    rows = [",".join(map(str, quat_of(0, 0, yaw))) for yaw in [0] * 9 + [90] * 9]
    (tmp_path / "views.csv").write_text("\n".join(["qx,qy,qz,qw", *rows]) + "\n")
    return str(tmp_path / "views.csv")


def bag(path, times):
    write_mcap(path, [Message("/imu", IMU, time, imu((0, 0, 0, 1), time, "imu")) for time in times])
    return path


def test_a_table_without_times_converts_and_says_so(convert, untimed):
    result = convert(untimed)
    assert (result.status, result.columns["stamp_ns"]) == (0, [0] * 18)
    assert "stamps are 0" in result.said


def test_no_span_or_comparison_runs_on_stamps_of_zero(convert, untimed, tmp_path):
    timed = str(bag(tmp_path / "a.mcap", [0, SECOND]))
    for path, options, advice in [
        (untimed, {"start": 0}, "--columns"),
        (untimed, {"end": 1}, "--columns"),
        (untimed, {"relative_input": untimed}, "--columns"),
        (untimed, {"relative_input": timed}, "--columns"),
        (timed, {"relative_input": untimed}, "--relative-columns"),
    ]:
        result = convert(path, **options)
        assert (result.status, result.columns) == (2, {})
        assert "views.csv has no times, which" in result.said
        assert f"as in {advice} time_s" in result.said


def turning(path, time_of, step=0.02):
    rows = (f"{time_of(i)},0,0,{math.sin(i * step)},{math.cos(i * step)}\n" for i in range(60))
    path.write_text("time_s,qx,qy,qz,qw\n" + "".join(rows))
    return str(path)


def test_no_comparison_runs_on_stamps_that_are_too_coarse(convert, tmp_path):
    fine = turning(tmp_path / "fine.csv", lambda i: 1 + i / 20)
    coarse = turning(tmp_path / "coarse.csv", lambda i: 1 + i // 20)
    for one, other in (fine, coarse), (coarse, fine):
        result = convert(one, relative_input=other)
        assert result.status == 2 and "coarse rotates while its stamp stays the same" in result.said
    still = turning(tmp_path / "still.csv", lambda i: 1 + i // 20, step=1e-4)
    assert convert(still, relative_input=still).status == 0


def test_rows_without_a_time_are_not_compared(convert, tmp_path):
    table = turning(tmp_path / "a.csv", lambda i: "" if i % 3 == 2 else i / 100)
    result = convert(table, relative_input=table)
    assert (result.status, result.columns["angle"]) == (0, pytest.approx([0] * 40, abs=1e-5))
    assert "rows without a time are left out" in result.said


@pytest.mark.parametrize("name", ["out.mcap", "out"])
def test_no_bag_is_made_of_stamps_of_zero(untimed, tmp_path, capfd, name):
    assert main(["convert", untimed, "-o", str(tmp_path / name)]) == 2
    assert "has no times, which" in capfd.readouterr().err
    assert not (tmp_path / name).exists()


def test_a_report_draws_a_row_a_second_and_says_so(untimed, tmp_path):
    assert main(["report", untimed, "-o", str(tmp_path / "a.html")]) == 0
    assert "each row is drawn as one second" in (tmp_path / "a.html").read_text("utf-8")


@pytest.mark.parametrize("name", ["again.csv", "again.parquet"])
def test_our_own_output_of_such_a_table_has_no_times_either(command, untimed, tmp_path, name):
    assert command(untimed, "-o", tmp_path / name).status == 0
    result = command(tmp_path / name, "--relative-input", tmp_path / name)
    assert (result.status, f"{name} has no times" in result.said) == (2, True)


def test_check_judges_no_timing_without_times(untimed, capfd):
    assert main(["check", untimed, "--json", "--strict"]) == 0
    checked = json.loads(capfd.readouterr().out)
    assert checked["topics"][0]["findings"] == []
    assert any("jumps are not checked" in note for note in checked["notes"])


@pytest.mark.parametrize(
    ("times", "span", "wanted"),
    [
        (
            [0, *(START_NS + n * SECOND for n in range(9))],
            (2, 3),
            [START_NS + 2 * SECOND, START_NS + 3 * SECOND],
        ),
        ([0, 0, *range(500 * SECOND, 509 * SECOND, SECOND)], (2, 3), [502 * SECOND, 503 * SECOND]),
        ([0, *range(5 * SECOND, 9 * SECOND, SECOND)], (5, 6), [5 * SECOND, 6 * SECOND]),
        (range(0, 900 * SECOND, 100 * SECOND), (100, 200), [100 * SECOND, 200 * SECOND]),
    ],
    ids=["wall clock", "before the first /clock", "a true start", "a slow sensor"],
)
def test_a_log_time_of_zero_is_the_start_only_if_the_rest_follows_it(convert, tmp_path, times, span, wanted):
    result = convert(bag(tmp_path / "a.mcap", times), start=span[0], end=span[1])
    assert result.columns["log_time_ns"] == wanted


def test_an_empty_first_time_cell_is_not_the_start(convert, tmp_path):
    rows = [f"{time},0,0,0,1\n" for time in ["", *(START_NS + n * SECOND for n in range(5))]]
    (tmp_path / "a.csv").write_text("".join(["time_ns,qx,qy,qz,qw\n", *rows]))
    assert convert(tmp_path / "a.csv", start=3).columns["stamp_ns"] == [START_NS + n * SECOND for n in (3, 4)]


@pytest.mark.parametrize("together", [False, True])
def test_each_damaged_file_warns_though_their_names_are_alike(tmp_path, together):
    paths = [tmp_path / robot / "drive.mcap" for robot in "ab"]
    for path in paths:
        path.parent.mkdir()
        path.write_bytes(bag(path, [START_NS]).read_bytes()[:-8])
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("default")
        for inputs in [paths] if together else paths:
            qg.read(inputs)
    assert [str(warning.message).partition(":")[0] for warning in caught] == list(map(str, paths))
    assert {warning.filename for warning in caught} == {__file__}
