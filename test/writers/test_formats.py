import io
import zlib

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from mcap import records
from mcap.reader import make_reader
from mcap.stream_reader import StreamReader
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from support import bags, messages

from quat_gpu_node.cli import main
from quat_gpu_node.errors import OutputError
from quat_gpu_node.readers.bags.definitions import definition_of
from quat_gpu_node.writers import arrow, mcap_file, parquet_file
from quat_gpu_node.writers.csv_file import write_csv
from quat_gpu_node.writers.schemas import schema_text

IN_2040_NS = 2_210_000_000 * 10**9


@pytest.mark.parametrize("seed", range(5))
def test_mcap_holds_every_message_and_indexes_it(seed, monkeypatch):
    monkeypatch.setattr(mcap_file, "_CHUNK_BYTES", 500)
    random, stream = np.random.default_rng(seed), io.BytesIO()
    file, written = mcap_file.McapWriter(stream), {}
    for _ in range(4):
        written[file.add_channel(f"/t{len(written)}", "cdr", ("a/msg/B", "ros2msg", "bool c"), {})] = []
        parts = []
        for channel, rows in written.items():
            sizes = random.choice([0, 1, 8, 9, 700], random.integers(20))
            data, times = [random.bytes(size) for size in sizes], random.integers(1000, size=len(sizes))
            rows += zip(times.tolist(), data, strict=True)
            parts.append((channel, messages.block(data, times, gap=3)))
        file.write(parts)
    file.finish()

    whole, found, indexed = stream.getvalue(), {c: [] for c in written}, {c: [] for c in written}
    for _, channel, message in make_reader(io.BytesIO(whole), validate_crcs=True).iter_messages(
        log_time_order=False
    ):
        found[channel.id].append((message.log_time, message.data))
    for record in StreamReader(io.BytesIO(whole), emit_chunks=True).records:
        if isinstance(record, records.Chunk):
            chunk = record.data
        elif isinstance(record, records.MessageIndex):
            for time, at in record.records:
                size = int.from_bytes(chunk[at + 1 : at + 9], "little")
                indexed[record.channel_id].append((time, chunk[at + 31 : at + 9 + size]))
        elif isinstance(record, records.ChunkIndex):
            for channel, at in record.message_index_offsets.items():
                assert (whole[at], whole[at + 9]) == (7, channel)
        elif isinstance(record, records.Footer):
            assert record.summary_crc == zlib.crc32(whole[record.summary_start : -12])
    assert found == indexed == written


def test_mcap_refuses_a_negative_time():
    file = mcap_file.McapWriter(io.BytesIO())
    with pytest.raises(OutputError, match="negative time"):
        file.write([(file.add_channel("/a", "cdr", ("a", "", ""), {}), messages.block([b"x"], [-1]))])


@pytest.mark.parametrize("name", [messages.ODOMETRY, messages.TF, "sensor_msgs/msg/JointState"])
def test_schema_text_parses_back_to_the_definition(name):
    store = get_typestore(Stores.EMPTY)
    store.register(get_types_from_msg(schema_text(messages.definition(name)), name))
    assert definition_of(store, name) == messages.definition(name)


def rows(names, numbers):
    topics = arrow.names(np.arange(len(names), dtype=np.int32), names)
    columns = [topics, arrow.numbers(np.array(numbers, np.float32))]
    return pa.RecordBatch.from_arrays(columns, ["topic", "yaw"], metadata={"key": "value"})


def test_csv_has_one_header_shortest_floats_and_no_formula():
    stream = io.BytesIO()
    write_csv(stream.write, [rows(["@a", " -b"], [0.1, np.nan]), rows(["c"], [-1 / 3])])
    assert stream.getvalue() == b'topic,yaw\n"\'@a",0.1\n"\' -b",nan\n"c",-0.33333334\n'


def test_parquet_has_dictionaries_only_for_text(tmp_path, monkeypatch):
    monkeypatch.setattr(parquet_file, "_GROUP_ROWS", 3)
    batches = [rows(["a", "a"], [1, 2]), rows(["b", "a"], [3, 4]), rows(["=c"], [5])]
    parquet_file.write_parquet(tmp_path / "a.parquet", batches)
    file = pq.ParquetFile(tmp_path / "a.parquet")
    assert file.read().to_pydict() == {"topic": ["a", "a", "b", "a", "=c"], "yaw": [1, 2, 3, 4, 5]}
    assert (file.num_row_groups, file.metadata.metadata[b"key"]) == (2, b"value")
    assert [file.metadata.row_group(0).column(i).has_dictionary_page for i in (0, 1)] == [True, False]


@pytest.mark.parametrize("count", [1, 3])
@pytest.mark.parametrize("late", ["stamp", "log time", "kept log time"])
def test_a_date_in_2040_is_refused_by_a_bag_and_kept_by_a_table(tmp_path, capfd, late, count):
    now, then = bags.imu_messages(count), bags.imu_messages(count, "/late", start_ns=IN_2040_NS)
    # rosbags takes a ROS 1 stamp's seconds for signed.
    wrapped = bags.imu_messages(count, start_ns=IN_2040_NS - 2**32 * 10**9)
    recorded = {
        "stamp": [message._replace(log_time_ns=bags.START_NS) for message in wrapped],
        "log time": [message._replace(log_time_ns=IN_2040_NS) for message in now],
        "kept log time": now + [a._replace(value=b.value) for a, b in zip(then, now, strict=True)],
    }[late]
    arguments = ["convert", str(bags.write_ros1(tmp_path / "in.bag", recorded)), "--topic=/imu/data"]
    assert main([*arguments, "--keep", "-o", str(tmp_path / "out.mcap")]) == 2
    (line,) = capfd.readouterr().err.splitlines()
    assert "a time in the year 2040" in line and not (tmp_path / "out.mcap").exists()
    assert main(arguments) == 0
    assert (str(IN_2040_NS) in capfd.readouterr().out) == (late != "kept log time")
