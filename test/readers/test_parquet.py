import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import messages
from support.bags import IMU, START_NS, Message, imu_messages, random_quats, write_mcap
from support.offline import by_python

from quat_gpu_node.cli import main
from quat_gpu_node.readers import parquet

TOPICS = ["/imu/data", "/tf", "/plan"]
EXACT = ("topic", "frame_id", "child_frame_id", "index", "stamp_ns", "log_time_ns", "flags")


@pytest.fixture(scope="module")
def bag(tmp_path_factory):
    recorded = imu_messages(12)
    for row, (a, b, c) in enumerate(random_quats(18, 1).reshape(6, 3, 4).tolist()):
        time = START_NS + row * 10_000_000 + 1
        transforms = messages.tf([("map", "odom", tuple(a)), ("odom", "base_link", tuple(b))], time)
        plan = messages.path([(tuple(c), time, "map"), (tuple(a), time, "map")], time)
        recorded += [
            Message("/tf", messages.TF, time, transforms),
            Message("/plan", messages.PATH, time + 1, plan),
        ]
    for row, data in enumerate([messages.imu((0, 0, 0, 0), 1), messages.imu(stamp_ns=2, marker=-1.0)]):
        recorded.append(Message("/imu/data", IMU, START_NS + 10**9 + row, data))
    recorded.sort(key=lambda message: message.log_time_ns)
    return write_mcap(tmp_path_factory.mktemp("in") / "in.mcap", recorded)


def write(bag, folder, *options):
    arguments = ["convert", str(bag), *(f"--topic={topic}" for topic in TOPICS), *options]
    assert main([*arguments, "-o", str(folder / "table.parquet")]) == 0
    return folder / "table.parquet"


def assert_same(read, expected):
    assert (read.status, read.said) == (0, "")
    assert {name: read.columns[name] for name in EXACT} == {name: expected.columns[name] for name in EXACT}
    np.testing.assert_allclose(read.degrees, expected.degrees, atol=1e-3)


@pytest.mark.parametrize("options", ["", "--degrees --matrix", "--naming=graphics --unwrap"])
def test_all_topics_read_back_with_the_same_angles(bag, tmp_path, monkeypatch, options):
    monkeypatch.setattr(parquet, "_BLOCK_ROWS", 5)
    table = write(bag, tmp_path, *options.split())
    assert_same(by_python(table, degrees=True), by_python(bag, topics=TOPICS, degrees=True))


@pytest.mark.parametrize(
    "keywords",
    [{"topics": ["/tf"], "zero": "heading"}, {"topics": ["/imu/data"], "start": 0.01, "end": 0.03}],
)
def test_settings_apply_as_to_the_bag(bag, tmp_path, keywords):
    assert_same(*(by_python(path, degrees=True, **keywords) for path in (write(bag, tmp_path), bag)))


def test_a_table_that_pandas_saved_again_is_the_same(bag, tmp_path):
    pytest.importorskip("pandas").read_parquet(write(bag, tmp_path)).to_parquet(tmp_path / "again.parquet")
    assert_same(
        by_python(tmp_path / "again.parquet", degrees=True), by_python(bag, topics=TOPICS, degrees=True)
    )


def test_a_damaged_row_group_is_left_out_and_stated(bag, tmp_path):
    table = pq.read_table(path := write(bag, tmp_path))
    pq.write_table(table, path, row_group_size=20, write_page_checksum=True)
    column = pq.read_metadata(path).row_group(1).column(table.column_names.index("qx"))
    data = bytearray(path.read_bytes())
    data[column.dictionary_page_offset + column.total_compressed_size - 2] ^= 1
    path.write_bytes(data)
    read = by_python(path)
    assert (read.status, len(read.columns["yaw"])) == (3, 20) and "row group 2 of 2 is damaged" in read.said


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda table: table.drop_columns("qw"), "has no column qw"),
        (lambda table: table.append_column("recording", table["topic"]), "several recordings"),
        (
            lambda table: table.set_column(4, "stamp_ns", pa.nulls(len(table), pa.int64())),
            "stamp_ns does not",
        ),
        (
            lambda t: t.replace_schema_metadata({"quat_gpu_node": json.dumps({"format_version": 99})}),
            "later release",
        ),
    ],
)
def test_another_table_is_refused_by_its_cause(bag, tmp_path, change, cause):
    pq.write_table(change(pq.read_table(write(bag, tmp_path))), tmp_path / "other.parquet")
    read = by_python(tmp_path / "other.parquet")
    assert read.status == 2 and cause in read.said


def test_a_cut_table_is_refused(bag, tmp_path):
    path = write(bag, tmp_path)
    path.write_bytes(path.read_bytes()[:-9])
    assert "may be cut short" in by_python(path).said


def test_no_flipped_byte_of_the_rows_gives_a_wrong_row_or_a_silent_loss(bag, tmp_path):
    path = write(bag, tmp_path)
    data, expected = path.read_bytes(), by_python(path).columns
    group = pq.read_metadata(path).row_group(0)
    last = group.column(pq.read_schema(path).names.index("qw"))
    statuses = set()
    for at in range(4, last.data_page_offset + last.total_compressed_size, 7):
        path.write_bytes(data[:at] + bytes([data[at] ^ 0x14]) + data[at + 1 :])
        read = by_python(path)
        statuses.add(read.status)
        if read.status == 0:
            np.testing.assert_equal(read.columns, expected, str(at))
        else:
            assert not read.columns.get("qx"), at
    assert statuses - {0}
