import csv
import json

import pyarrow.parquet as pq
import pytest
from support import messages
from support.bags import START_NS, Message, imu_messages, write_mcap

LEVEL = (0, 0, 0, 1)
FORMULA = '=HYPERLINK("a,b")'


@pytest.fixture
def fleet(tmp_path):
    (folder := tmp_path / "fleet").mkdir()
    times = range(START_NS, START_NS + 10**8, 10**7)
    tf = [Message("/tf", messages.TF, time, messages.tf([("@map", "-1+1", LEVEL)], time)) for time in times]
    write_mcap(folder / f"{FORMULA}.mcap", imu_messages([LEVEL] * 50) + tf)
    (folder / "empty.mcap").touch()
    return folder


def test_each_sensor_has_a_row_with_all_its_values(quat_gpu, fleet, tmp_path):
    outs = [tmp_path / f"health.{suffix}" for suffix in ("csv", "parquet", "json")]
    options = [word for out in outs for word in ("-o", out)]
    assert quat_gpu("check", fleet, "-j1", *options).status == 2
    failed, imu, tf, pair = pq.read_table(outs[1]).to_pylist()
    assert (failed["recording"], failed["codes"], failed["samples"]) == ("empty.mcap", "failed", None)
    topics = json.loads(quat_gpu("check", fleet / f"{FORMULA}.mcap", "--json").out)["topics"]
    for row, status in (imu, topics[0]), (tf, topics[1]), (pair, topics[1]["frame_pairs"][0]):
        assert {name: row[name] for name in status["values"]} == status["values"]
    assert (imu["recording"], imu["start_ns"], pair["frame_id"]) == (f"{FORMULA}.mcap", START_NS, "@map")

    with outs[0].open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert list(rows[0]) == list(imu) and float(rows[1]["rate_hz"]) == pytest.approx(200)
    assert [rows[3][name] for name in ("recording", "frame_id", "child_frame_id")] == [
        f"'{FORMULA}.mcap",
        "'@map",
        "'-1+1",
    ]

    before = [out.read_bytes() for out in outs]
    assert "1 of 2 recordings already done" in quat_gpu("check", fleet, "-j1", *options).said
    assert [out.read_bytes() for out in outs] == before


def test_one_recording_gives_a_table_too_and_the_table_is_no_input(quat_gpu, logs):
    for _ in range(2):
        quat_gpu("check", *(logs / "r1").iterdir(), "-o", logs / "r1" / "health.parquet")
        assert pq.read_table(logs / "r1" / "health.parquet")["samples"].to_pylist() == [10]


@pytest.mark.parametrize("name", ["mine.csv", "mine.parquet"])
def test_another_table_is_never_replaced(quat_gpu, logs, tmp_path, name):
    assert quat_gpu("convert", logs / "r1" / "drive.mcap", "-o", tmp_path / name).status == 0
    before = (tmp_path / name).read_bytes()
    ended = quat_gpu("check", logs, "-o", tmp_path / "health.json", "-o", tmp_path / name, "--force")
    assert (ended.status, (tmp_path / name).read_bytes()) == (2, before) and "not replaced" in ended.said
    assert not (tmp_path / "health.json").exists()


@pytest.mark.parametrize("name", ["health.xlsx", "junit.xml", "health", "-"])
def test_a_name_that_promises_another_format_gets_no_json(quat_gpu, logs, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    ended = quat_gpu("check", logs, "-o", name)
    assert ended.status == 2 and "name a .csv, .parquet or .json file" in ended.said
    assert not (tmp_path / name).exists()
