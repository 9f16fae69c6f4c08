"""MCAP files with more than this version of the format has, joined files, and files that still grow."""

import sqlite3
import struct
import zlib
from contextlib import closing

import pytest
import zstandard
from support import bags
from support.bags import open_bag

from quat_gpu_node.errors import InputError

MAGIC = b"\x89MCAP0\r\n"
EXTRA = b"\x01\xff\xff"


def text(value):
    return struct.pack("<I", len(value)) + value


def record(opcode, body):
    return struct.pack("<BQ", opcode, len(body)) + body


def extended_mcap(payloads, compression, unknown, indexed):
    """Written by hand from the specification, with `EXTRA` after each record that may be extended."""
    declared = record(3, b"\1\0" + text(b"std_msgs/msg/String") + text(b"ros2msg") + text(b"") + EXTRA)
    declared += record(4, b"\1\0\1\0" + text(b"/a") + text(b"cdr") + text(b"") + EXTRA)
    data, summary = MAGIC + record(1, text(b"ros2") + text(b"") + EXTRA) + declared, declared
    for first in range(0, len(payloads), 3):
        inner = index = b""
        for time, payload in enumerate(payloads[first : first + 3], first + 1):
            inner += record(unknown, b"\5new")
            index += struct.pack("<QQ", time, len(inner))
            inner += record(5, struct.pack("<HIQQ", 1, 0, time, time) + payload)
        stored = zstandard.compress(inner) if compression else inner
        span = struct.pack("<QQ", first + 1, first + 3)
        head = span + struct.pack("<QI", len(inner), zlib.crc32(inner)) + text(compression)
        chunk = record(6, head + struct.pack("<Q", len(stored)) + stored + EXTRA)
        index = record(7, b"\1\0" + text(index) + EXTRA)
        place = struct.pack("<QQ", len(data), len(chunk)) + text(struct.pack("<HQ", 1, len(data + chunk)))
        sizes = (
            struct.pack("<Q", len(index)) + text(compression) + struct.pack("<QQ", len(stored), len(inner))
        )
        summary += record(8, span + place + sizes + EXTRA)
        data += chunk + index + record(unknown, b"new")
    data += record(0x0F, bytes(4))
    footer = record(2, struct.pack("<QQI", len(data) if indexed else 0, 0, 0))
    return data + (summary if indexed else b"") + footer + MAGIC


@pytest.mark.parametrize("size", [5, 20_000])
@pytest.mark.parametrize("indexed", [False, True])
@pytest.mark.parametrize(("compression", "unknown"), [(b"", 0x10), (b"zstd", 0x7F), (b"", 0x80)])
def test_unknown_fields_and_records_are_skipped(tmp_path, compression, unknown, indexed, size):
    payloads = [b"\0\1\0\0" + bytes([number]) * size for number in range(6)]
    (tmp_path / "a.mcap").write_bytes(extended_mcap(payloads, compression, unknown, indexed))
    with open_bag(tmp_path / "a.mcap") as bag:
        assert (bags.contents(bag), bag.damage) == ({"/a": list(enumerate(payloads, 1))}, [])


@pytest.mark.parametrize("count", [5, 9])
@pytest.mark.parametrize("form", ["mcap", "mcap_no_crc", "mcap_no_summary", "mcap_no_chunks", "ros1"])
def test_a_second_file_that_was_joined_on_is_stated_and_never_mixed_in(tmp_path, form, count):
    first, second = bags.imu_messages(5), [m._replace(topic="/gps/data") for m in bags.imu_messages(count)]
    data = []
    for name, messages in (("a", first), ("b", second)):
        (tmp_path / name).mkdir()
        data.append(bags.write_bag(tmp_path / name, form, messages).read_bytes())
    (tmp_path / "both").write_bytes(b"".join(data))
    with open_bag(tmp_path / "both") as bag:
        assert bags.contents(bag) == bags.expected(first, form)
        assert f"`tail -c +{len(data[0]) + 1}`" in bag.damage[-1]


@pytest.mark.parametrize("journal", ["MEMORY", "WAL"])
def test_a_database_that_changes_while_it_is_read_is_refused(tmp_path, journal):
    path = bags.storage_file(bags.write_bag(tmp_path, "sqlite3", bags.imu_messages(50)))
    with closing(sqlite3.connect(path, isolation_level=None)) as recorder:
        recorder.execute(f"PRAGMA journal_mode = {journal}")
        with open_bag(path) as bag:
            recorder.execute("INSERT INTO messages (topic_id, timestamp, data) VALUES (1, 7, x'00')")
            with pytest.raises(InputError, match="is still being written"):
                bags.contents(bag)
