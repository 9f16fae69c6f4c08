"""Cut and corrupted bags give right rows, or a clear error."""

import sqlite3
import struct
from contextlib import closing
from io import BytesIO

import numpy as np
import pytest
import zstandard
from mcap.reader import make_reader
from rosbags import rosbag1
from support import bags
from support.bags import open_bag

from quat_gpu_node.errors import InputError
from quat_gpu_node.readers.bags import sqlite

pytestmark = pytest.mark.timeout(300)


def marked(count, size=12, seed=0):
    """Messages of two topics whose random bytes can be looked for in a file."""
    random = np.random.default_rng(seed)
    return [
        bags.Message(
            "/b" if number % 3 == 2 else "/a",
            "std_msgs/msg/String",
            bags.START_NS + number,
            b"\0\1\0\0" + random.bytes(size + number % 4),
        )
        for number in range(count)
    ]


def recover(path, data):
    """The rows and damage of a file with these bytes; no rows and the error if it is refused."""
    path.unlink(missing_ok=True)  # Overwriting makes some file systems flush.
    path.write_bytes(data)
    try:
        with open_bag(path) as bag:
            return bags.contents(bag), bag.damage
    except InputError as error:
        assert "\n" not in str(error)
        return {}, [str(error)]


def stored_bytes(tmp_path, form, messages, **options):
    path = bags.write_bag(tmp_path, form, messages, **options)
    return (bags.storage_file(path) if path.is_dir() else path).read_bytes()


def whole_in(data, messages, form):
    return bags.expected([message for message in messages if message.value in data], form)


def rows_of(topics):
    return [(topic, *row) for topic, rows in sorted(topics.items()) for row in rows]


def flipped(data, at, mask=0xFF):
    return data[:at] + bytes([data[at] ^ mask]) + data[at + 1 :]


def interesting_offsets(data):
    """All but the inside of ROS 1's padding."""
    return [at for at in range(len(data)) if data[max(at - 2, 0) : at + 3] != b" " * 5]


@pytest.mark.parametrize("form", ["mcap", "mcap_no_chunks", "mcap_no_summary", "ros1"])
def test_a_cut_at_any_offset_keeps_every_whole_message(tmp_path, form):
    messages = marked(9)
    data = stored_bytes(tmp_path, form, messages, chunk_size=200)
    for end in interesting_offsets(data):
        found, damage = recover(tmp_path / "cut", data[:end])
        assert found == whole_in(data[:end], messages, form), end
        assert damage, end


@pytest.mark.parametrize("form", ["mcap_zstd", "mcap_lz4", "ros1_bz2", "ros1_lz4", "mcap_file_zstd"])
def test_a_cut_at_any_offset_of_compressed_data_keeps_a_growing_prefix(tmp_path, form):
    messages = marked(6)
    data = stored_bytes(tmp_path, form, messages, **({} if "file" in form else {"chunk_size": 200}))
    count = 0
    for end in interesting_offsets(data):
        found, damage = recover(tmp_path / "cut", data[:end])
        assert len(rows_of(found)) >= count, end
        count = len(rows_of(found))
        assert found == bags.expected(messages[:count], form), end
        assert damage or count == len(messages), end
    assert count == len(messages) or "file" in form


@pytest.mark.parametrize("form", ["mcap_zstd", "mcap_lz4", "ros1_lz4", "mcap_file_zstd", "sqlite3_file_zstd"])
def test_the_whole_blocks_of_a_cut_compressed_stream_are_recovered(tmp_path, form):
    messages = marked(1000, size=700)
    data = stored_bytes(tmp_path, form, messages)
    found, damage = recover(tmp_path / "cut", data[: len(data) * 3 // 4])
    count = len(rows_of(found))
    assert count > 550
    assert found == bags.expected(messages[:count], form)
    assert damage


@pytest.mark.parametrize("form", ["mcap", "mcap_zstd", "mcap_no_summary", "mcap_data_crc"])
def test_no_flipped_byte_gives_a_wrong_row_or_a_silent_loss_under_a_crc(tmp_path, form):
    messages = marked(9)
    data = stored_bytes(tmp_path, form, messages, chunk_size=200)
    right = rows_of(bags.expected(messages, form))
    for at in range(len(data)):
        found, damage = recover(tmp_path / "flipped", flipped(data, at, (0xFF, 0x01, 0x80)[at % 3]))
        rows = rows_of(found)
        assert rows == [row for row in right if row in rows], at
        assert damage or rows == right, at


@pytest.mark.parametrize(
    "form", ["mcap_no_crc", "mcap_no_chunks", "mcap_file_zstd", "ros1", "ros1_bz2", "ros1_lz4"]
)
def test_a_flipped_byte_without_a_crc_never_crashes_or_adds_messages(tmp_path, form):
    messages = marked(6)
    data = stored_bytes(tmp_path, form, messages, **({} if "file" in form else {"chunk_size": 200}))
    for at in interesting_offsets(data):
        found, _ = recover(tmp_path / "flipped", flipped(data, at, (0xFF, 0x01, 0x80)[at % 3]))
        assert len(rows_of(found)) <= len(messages), at


@pytest.mark.parametrize("size", [1000, 20_000])
@pytest.mark.parametrize("form", ["mcap", "mcap_no_crc"])
def test_a_flipped_message_index_changes_no_row_silently(tmp_path, form, size):
    messages = marked(40, size)
    data = stored_bytes(tmp_path, form, messages)
    (chunk,) = make_reader(BytesIO(data)).get_summary().chunk_indexes
    index_at = chunk.chunk_start_offset + chunk.chunk_length
    wanted = {"/b": bags.expected(messages, form)["/b"]}
    for at in range(index_at, index_at + chunk.message_index_length):
        (tmp_path / "flipped").unlink(missing_ok=True)
        (tmp_path / "flipped").write_bytes(flipped(data, at, 0x03))
        with open_bag(tmp_path / "flipped") as bag:
            found = bags.contents(bag, ["/b"])
            assert found == wanted or (bag.damage and form == "mcap_no_crc"), at
            assert set(found.get("/b", ())) <= set(wanted["/b"]), at


@pytest.mark.parametrize("form", ["mcap", "mcap_no_summary"])
def test_reading_goes_on_after_a_chunk_that_fails_its_crc(tmp_path, form):
    messages = marked(30, size=300)
    data = stored_bytes(tmp_path, form, messages, chunk_size=10)
    found, damage = recover(tmp_path / "bad", flipped(data, data.index(messages[12].value) + 9))
    assert found == bags.expected(messages[:12] + messages[13:], form)
    assert "fails its CRC" in damage[0]


@pytest.mark.parametrize("form", ["mcap_no_summary", "mcap_no_chunks", "ros1"])
def test_reading_goes_on_after_a_hole_in_a_file_without_an_index(tmp_path, form):
    messages = marked(30, size=300)
    data = stored_bytes(tmp_path, form, messages, chunk_size=10)
    data = data[: data.index(messages[-1].value) + len(messages[-1].value)]
    start, end = (data.index(message.value) + len(message.value) for message in (messages[11], messages[13]))
    data = data[:start] + bytes(end - start) + data[end:]
    found, damage = recover(tmp_path / "bad", data)
    assert found == bags.expected(messages[:12] + messages[14:], form)
    assert any("bytes are left out" in sentence for sentence in damage)


@pytest.mark.parametrize("form", ["mcap", "mcap_no_chunks", "ros1"])
def test_a_tail_of_zeros_from_a_power_cut_adds_no_false_message(tmp_path, form):
    messages = marked(30, size=300)
    data = stored_bytes(tmp_path, form, messages)
    end = data.index(messages[20].value) + 100
    found, damage = recover(tmp_path / "zeros", data[:end].ljust(len(data), b"\0"))
    assert found == bags.expected(messages[:20], form)
    assert damage


@pytest.mark.parametrize("form", ["ros1", "ros1_lz4", "ros1_bz2"])
def test_an_active_ros1_bag_gives_its_open_chunk(tmp_path, form):
    messages = marked(25, size=300)
    data = bytearray(stored_bytes(tmp_path, form, messages, chunk_size=3000))
    for name, size in (b"index_pos=", 8), (b"conn_count=", 4), (b"chunk_count=", 4):
        struct.pack_into(f"{size}x", data, data.index(name) + len(name))
    sizes_at = data.rindex(b"size=") + len(b"size=")
    _, stored_size = struct.unpack_from("<II", data, sizes_at)
    struct.pack_into("8x", data, sizes_at)
    found, damage = recover(tmp_path / "bag.bag.active", data[: sizes_at + 8 + stored_size])
    assert found == bags.expected(messages, form)
    assert "never closed" in damage[0]


@pytest.mark.parametrize("form", ["mcap", "mcap_zstd", "mcap_lz4"])
def test_an_mcap_chunk_whose_sizes_were_never_filled_in_is_read(tmp_path, form):
    messages = marked(25, size=300)
    data = bytearray(stored_bytes(tmp_path, form, messages, chunk_size=3000))
    last = make_reader(BytesIO(data)).get_summary().chunk_indexes[-1]
    at, unknown = last.chunk_start_offset, b"\xff" * 8
    struct.pack_into("8s16x8s4s", data, at + 1, unknown, unknown, unknown)
    struct.pack_into("8s", data, at + 41 + len(last.compression), unknown)
    found, damage = recover(tmp_path / "open", data[: at + last.chunk_length])
    assert found == bags.expected(messages, form)
    assert "never closed" in damage[0]


def test_a_chunk_past_the_limit_is_refused_by_its_header(tmp_path):
    data = bytearray(stored_bytes(tmp_path, "mcap_zstd", marked(9)))
    (chunk,) = make_reader(BytesIO(data)).get_summary().chunk_indexes
    struct.pack_into("<Q", data, chunk.chunk_start_offset + 25, 1 << 40)
    found, damage = recover(tmp_path / "huge", data)
    assert found == {}
    assert "limit of 512 MiB" in damage[0]


def test_a_compressed_message_that_is_bad_or_past_the_limit_loses_only_itself(tmp_path):
    messages = marked(6)
    stored = [message._replace(value=zstandard.compress(message.value)) for message in messages]
    claims_a_terabyte = b"\x28\xb5\x2f\xfd\xc0\x58" + struct.pack("<Q", 1 << 40) + b"\x01\0\0"
    stored[0] = stored[0]._replace(value=stored[0].value[:-3])
    stored[5] = stored[5]._replace(value=claims_a_terabyte)
    with open_bag(bags.write_bag(tmp_path, "mcap", stored)) as bag:
        assert bags.contents(bag) == bags.expected(messages[1:5], "mcap")
        assert "not valid zstd" in bag.damage[0]
        assert "limit of 512 MiB" in bag.damage[1]


def test_a_message_in_a_database_that_is_past_the_limit_loses_only_itself(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite, "BLOCK_BYTES", 10_000)
    monkeypatch.setattr(sqlite, "MAX_BYTES", 100_000)
    small, (large,), (too_large,) = marked(9), marked(1, 90_000), marked(1, 110_000)
    data = stored_bytes(tmp_path, "sqlite3", [*small, too_large, large])
    found, (sentence,) = recover(tmp_path / "large", data)
    assert found == bags.expected([*small, large], "sqlite3")
    assert "message 10 is larger than the limit" in sentence


def test_a_zstd_file_that_fails_its_checksum_gives_no_row(tmp_path):
    messages = marked(300, size=1000)
    data = zstandard.ZstdCompressor(write_checksum=True).compress(stored_bytes(tmp_path, "sqlite3", messages))
    assert recover(tmp_path / "good", data) == (bags.expected(messages, "sqlite3"), [])
    found, damage = recover(tmp_path / "bad", flipped(data, data.index(messages[250].value[8:40])))
    assert found == {}
    assert "checksum" in damage[0]


def test_a_cut_database_keeps_every_whole_message(tmp_path):
    messages = marked(60, size=200)
    data = stored_bytes(tmp_path, "sqlite3", messages)
    # Some builds of SQLite leave a dead copy of a row in the page that it was moved out of.
    for message in messages:
        data = data.replace(message.value, bytes(len(message.value)), data.count(message.value) - 1)
    for end in range(0, len(data), 31):
        found, damage = recover(tmp_path / "cut", data[:end])
        assert found == whole_in(data[:end], messages, "sqlite3"), end
        assert damage, end


def test_a_cut_database_keeps_messages_that_sqlite_can_no_longer_reach(tmp_path):
    messages = marked(1300, size=1900)
    data = stored_bytes(tmp_path, "sqlite3", messages)
    data = data[: len(data) // 2]
    found, _ = recover(tmp_path / "cut", data)
    assert found == whole_in(data, messages, "sqlite3")
    assert len(rows_of(found)) > 600


def test_a_cut_database_keeps_messages_that_span_pages(tmp_path):
    messages = marked(20, size=10_000)
    data = stored_bytes(tmp_path, "sqlite3", messages)
    found, _ = recover(tmp_path / "cut", data[: data.index(messages[15].value[-50:])])
    assert found == bags.expected(messages[:15], "sqlite3")


def test_reading_goes_on_after_a_bad_page_of_a_large_database(tmp_path):
    messages = marked(8000, size=3000)
    data = stored_bytes(tmp_path, "sqlite3", messages)
    page = data.index(messages[7000].value) // 4096 * 4096
    found, damage = recover(tmp_path / "bad", data[:page] + bytes(4096) + data[page + 4096 :])
    assert found == bags.expected(messages[:7000] + messages[7001:], "sqlite3")
    assert damage


def test_a_flipped_byte_in_a_database_never_crashes(tmp_path):
    messages = marked(30, size=150)
    data = stored_bytes(tmp_path, "sqlite3_humble", messages)
    used = [at for at in range(len(data)) if at % 4096 < 110 or any(data[at : at + 4])]
    for at in used[:110] + used[110::5]:
        found, _ = recover(tmp_path / "flipped", flipped(data, at, (0xFF, 0x01, 0x80)[at % 3]))
        assert len(rows_of(found)) <= 2 * len(messages), at


@pytest.mark.parametrize("cut", [0, 100])
def test_messages_in_a_write_ahead_log_are_read_without_touching_it(tmp_path, cut):
    messages = marked(9)
    source = bags.write_bag(tmp_path, "sqlite3_bare", messages[:3])
    folder = tmp_path / "killed"
    folder.mkdir()
    with closing(sqlite3.connect(source, isolation_level=None)) as db:
        db.execute("PRAGMA journal_mode = WAL")
        insert = "INSERT INTO messages SELECT NULL, id, ?, ? FROM topics WHERE name = ?"
        for message in messages[3:]:
            db.execute(insert, (message.log_time_ns, message.value, message.topic))
        log = source.with_name("bag.db3-wal").read_bytes()
        files = {"bag.db3": source.read_bytes(), "bag.db3-wal": log[: len(log) - cut]}
    for name, data in files.items():
        (folder / name).write_bytes(data)
    with open_bag(folder) as bag:
        assert bags.contents(bag) == bags.expected(messages[:-1] if cut else messages, "sqlite3")
        assert bool(bag.damage) == bool(cut)
    assert {file.name: file.read_bytes() for file in folder.iterdir()} == files


@pytest.mark.parametrize("form", ["ros1_bz2", "mcap_lz4"])
def test_no_flipped_byte_gives_a_wrong_message_from_a_checked_compressed_chunk(tmp_path, form):
    """Topic names are left aside, as ROS 1's index has no checksum."""
    messages = marked(6)
    data = stored_bytes(tmp_path, form, messages, chunk_size=200)
    right = {(message.log_time_ns, message.value) for message in messages}
    for at in interesting_offsets(data):
        found, _ = recover(tmp_path / "flipped", flipped(data, at, (0xFF, 0x01, 0x80)[at % 3]))
        assert {row[1:] for row in rows_of(found)} <= right, at


@pytest.mark.parametrize("filler", [b"\0", b"\xff"])
@pytest.mark.parametrize("form", ["mcap_no_crc", "mcap_no_chunks", "ros1", "sqlite3"])
def test_filler_from_inside_a_message_on_is_damage_and_gives_no_false_row(tmp_path, form, filler):
    messages = marked(60, size=200)
    data = stored_bytes(tmp_path, form, messages, **({} if form == "sqlite3" else {"chunk_size": 3000}))
    right = set(rows_of(bags.expected(messages, form)))
    for message in messages:
        at = data.rindex(message.value) + 100
        if form == "sqlite3" and at % 4096 > 4096 - 200:
            continue  # Nothing follows the last row of a page, so nothing can show that it has changed.
        hole = (data[:at] + filler * 512 + data[at + 512 :])[: len(data)]
        for damaged in hole, data[:at] + filler * 150, data[:at].ljust(len(data), filler):
            found, damage = recover(tmp_path / "bad", damaged)
            assert damage and set(rows_of(found)) < right, at
        # A hole may take the head of the next chunk or page with it.
        assert len(rows_of(recover(tmp_path / "bad", hole)[0])) >= len(messages) - 21, at


def test_a_plain_ros1_chunk_is_read_whatever_its_size_field_says(tmp_path):
    messages = marked(9)
    data = bytearray(stored_bytes(tmp_path, "ros1", messages))
    struct.pack_into("<I", data, data.rindex(b"size=") + len(b"size="), 1)
    assert recover(tmp_path / "odd.bag", data) == (bags.expected(messages, "ros1"), [])
    with rosbag1.Reader(tmp_path / "odd.bag") as reader:
        assert [bytes(data) for _, _, data in reader.messages()] == [message.value for message in messages]


@pytest.mark.parametrize("loses_free_list", [False, True])
def test_a_damaged_database_gives_no_deleted_row(tmp_path, loses_free_list):
    messages = marked(400, size=300)
    path = bags.write_bag(tmp_path, "sqlite3_bare", messages)
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        db.execute("PRAGMA secure_delete = OFF")
        db.execute("DELETE FROM messages WHERE id BETWEEN 101 AND 300")
    data = bytearray(path.read_bytes())
    assert sum(message.value in data for message in messages[100:300]) > 100
    if loses_free_list:
        (trunk,) = struct.unpack_from(">I", data, 32)
        data[(trunk - 1) * 4096 : trunk * 4096] = bytes(4096)
    found, damage = recover(tmp_path / "bad", data + bytes(100))
    assert found == bags.expected(messages[:100] + messages[300:], "sqlite3")
    assert damage
