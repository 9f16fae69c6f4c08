import numpy as np
import pytest
from support.tables import table_text

import quat_gpu_node as qg
from quat_gpu_node.errors import InputError
from quat_gpu_node.readers.tables import text


def timed(header, cells):
    return table_text(f"{header},qx,qy,qz,qw", cells + ",{x},{y},{z},{w}")


@pytest.mark.parametrize(
    ("header", "cells", "second_stamp"),
    [
        ("timestamp", "1700000000.{i}23456789", 1700000000_123456789),
        ("timestamp", "1.700000000{i}23456789e+09", 1700000000_123456789),
        ("timestamp", "1700000000{i}23", 1700000000_123000000),
        ("timestamp", "1700000000{i}23456", 1700000000_123456000),
        ("#timestamp", "1700000000{i}23456789", 1700000000_123456789),
        ("Time (s)", "{i}", 10**9),
        ("Time (s)", "-0.{i}0000000000000001", -(10**8)),
        ("t", "0.{i}9999999999999999", 2 * 10**8),
        ("time_ms", "{i}.5", 1_500_000),
        ("TimeUS", "{i}", 1000),
        ("Time [µs]", "{i}", 1000),
        ("Time (min)", "0.{i}", 6 * 10**9),
        ("Zeit [s]", "0.{i}", 10**8),
        ("loop_time_us,millis", "25{i},{i}", 10**6),
        ("Hour,Minute,Second", "1,2,3.{i}", 3723_100_000_000),
        ("time_sec,time_ms", "7,{i}00", 7_100_000_000),
        ("time_sec,time_ms", "7,7{i}00", 7_100_000_000),
        ("millis", "{i}", 10**6),
        ("time", "01:02:03.{i}", 3723_100_000_000),
        ("header.stamp.sec,header.stamp.nanosec", "1700000000,{i}", 1700000000_000000001),
        ("timestamp_sec_imu,timestamp_nanosec_imu", "1700000000,{i}", 1700000000_000000001),
        ("nanosec,sec", "{i},1700000000", 1700000000_000000001),
        ("secs,nsecs,secs,nsecs", "7,{i},7,{i}", 7_000000001),
        ("time", "2023-11-14T22:13:2{i}.000000001Z", 1700000001_000000001),
        ("time", "2023-11-14 23:13:2{i}+01:00", 1700000001 * 10**9),
        ("time", "2023-11-14 22:13:2{i}", 1700000001 * 10**9),
    ],
)
def test_stamps_are_exact(read, header, cells, second_stamp):
    got = read(timed(header, cells))
    assert got.stamps[1] == got.log_times[1] == second_stamp
    assert got.table.start_ns == got.stamps[0]
    assert all("taken as seconds" in note for note in got.table.notes)


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("time", "{i}0"),
        ("loop_time_us", "250"),
        ("rosbagTimestamp", "1.7E+18"),
        ("time", "{i}0.5"),
        ("timestamp", "120000{i}000"),  # Microseconds since boot, as large as seconds since 1970.
        ("time", "45352.5000{i}"),  # A spreadsheet's days.
        ("time", "01/03/2024 12:00:0{i}"),
    ],
)
def test_an_unclear_time_gives_zeros_and_says_so(read, header, cells):
    got = read(timed(header, cells))
    assert got.stamps == [0, 0, 0]
    assert "stamps are 0" in got.table.notes[0]
    assert got.table.start_ns is None


@pytest.mark.parametrize(
    "header", ["Counter", "T (C)", "delta_time_s", "dt [s]", "latency (ms)", "speed (m/s)"]
)
def test_other_columns_are_no_time(read, header):
    assert read(timed(header, "0.{i}")).stamps == [0, 0, 0]


def test_the_user_can_give_the_column_and_its_unit(read):
    assert read(timed("tick", "{i}"), "time_ms=tick").stamps == [0, 10**6, 2 * 10**6]
    with pytest.raises(InputError, match="--columns time_s=tick"):
        read(timed("tick", "{i}"), "time=1")


def test_the_time_is_no_part_of_the_orientation(read):
    with pytest.raises(InputError, match="the time cannot be one of its orientation's"):
        read("1 0 0 7 0 1 0 8 0 0 1 9\n", "time_s=1")


def test_rostopic_has_both_times_in_nanoseconds_and_a_frame(read):
    header = "%time,field.header.seq,field.header.stamp,field.header.frame_id," + ",".join(
        f"field.orientation.{axis}" for axis in "xyzw"
    )
    got = read(table_text(header, "2{i},{i},1{i},imu,{x},{y},{z},{w}"))
    assert (got.stamps, got.log_times, got.blocks[0].frames) == ([10, 11, 12], [20, 21, 22], (("imu", ""),))


def test_the_stamp_is_that_of_the_quaternions_own_topic(read):
    header = "__time,/gps/header/stamp,/imu/header/stamp," + ",".join(f"/imu/orientation/{a}" for a in "xyzw")
    got = read(table_text(header, "3.{i},2.{i},1.{i},{x},{y},{z},{w}"))
    assert (got.stamps[1], got.log_times[1]) == (1_100_000_000, 3_100_000_000)


@pytest.mark.parametrize("gps_first", [False, True])
def test_the_rows_and_times_of_another_sensor_are_left_out(read, gps_first):
    imu = "timestamp_sec_imu,timestamp_nanosec_imu,qx,qy,qz,qw"
    gps = "timestamp_sec_gps,timestamp_nanosec_gps,latitude"
    rows = [(imu, gps), (",,,,,", "8,5,51.5"), ("8,900000000,0,0,0,1", ",,"), ("9,0,0,0,0,1", ",,")]
    got = read("".join(",".join(row[::-1] if gps_first else row) + "\n" for row in rows))
    assert (got.stamps, got.table.start_ns, got.table.notes) == ([89 * 10**8, 9 * 10**9], 89 * 10**8, [])


@pytest.mark.parametrize(
    ("header", "times"),
    [
        ("stamp_sec,n,stamp_nanosec", ("7,0,1000", "7,1,2000", "7,2,3000")),
        ("time_s,nsec", ("7,900000000", "8,0", "8,100000000")),
        ("time_ms", (980, 990, 0, 10)),
        ("Time (days)", (0.1, 0.2, 0.3)),
    ],
)
def test_a_part_of_the_time_or_an_unknown_unit_is_refused(read, header, times):
    with pytest.raises(InputError, match="--columns time_s="):
        read(f"{header},qx,qy,qz,qw\n" + "".join(f"{time},0,0,0,1\n" for time in times))


@pytest.mark.parametrize("dtype", [np.uint32, np.int32])
def test_a_counter_of_32_bits_goes_on_past_its_wrap_but_a_restart_stays(read, monkeypatch, dtype):
    monkeypatch.setattr(text, "BLOCK_BYTES", 100)

    def stamps_us(times):
        rows = "".join(f"{time},0,0,0,1\n" for time in times)
        return [stamp // 1000 for stamp in read("time_us,qx,qy,qz,qw\n" + rows).log_times]

    times = int(np.iinfo(dtype).max) + np.arange(-20, 20) * 10_000
    assert stamps_us(times.astype(dtype)) == times.tolist()
    restart = [3 * 10**9, 3 * 10**9 + 10_000, 10_000, 20_000]
    assert stamps_us(restart) == restart


def test_a_missing_time_is_zero(read):
    assert read(timed("time_s", "{i}.5").replace("1.5", "")).stamps == [500_000_000, 0, 2_500_000_000]


@pytest.mark.parametrize("cell", ["soon", "1e30", "inf"])
def test_a_bad_time_is_named(read, cell):
    with pytest.raises(InputError, match=f"line 3, column time_s: '{cell}' is not a time"):
        read(timed("time_s", "{i}.5").replace("1.5", cell))


@pytest.mark.parametrize(
    ("header", "times", "advice"),
    [("time", (0, 0.25, 0.5), "time_s=time"), ("loop_time_us", (250, 262, 249), "time=loop_time_us")],
)
def test_a_time_that_may_be_something_else_names_the_choice(read, header, times, advice):
    got = read(f"{header},qx,qy,qz,qw\n" + "".join(f"{time},0,0,0,1\n" for time in times))
    assert got.table.start_ns is None
    assert f"--columns {advice}" in got.table.notes[0]


def test_a_fraction_that_outgrows_its_second_is_refused(read):
    rows = "".join(f"{ms // 1000},{ms},0,0,0,1\n" for ms in range(1100))
    with pytest.raises(InputError, match=r"line 1002, column time_ms: '1000' is not a fraction"):
        read("time_sec,time_ms,qx,qy,qz,qw\n" + rows)
    assert read("time_sec,time_ms,qx,qy,qz,qw\n" + rows, "time=time_ms").stamps[-1] == 1_099_000_000


@pytest.mark.parametrize(
    ("first", "second", "kept_s"), [("", 30, [31]), ("0", 30, [30, 31]), ("0", 1700000000, [1700000001])]
)
@pytest.mark.filterwarnings("ignore:--start and --end count from")
def test_a_missing_first_time_is_not_the_start(tmp_path, first, second, kept_s):
    rows = "".join(f"{time},0,0,0,1\n" for time in (first, second, second + 1))
    (tmp_path / "a.csv").write_text("time_s,qx,qy,qz,qw\n" + rows)
    assert qg.read(tmp_path / "a.csv", start=0.5)["stamp_ns"].to_pylist() == [s * 10**9 for s in kept_s]
