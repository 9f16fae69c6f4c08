"""Input past a limit is refused quickly: the command runs under a cap on memory and processor time."""

import resource
import struct
from functools import cache

import lz4.frame
import pytest
import zstandard
from mcap.writer import Writer
from support import messages
from support.bags import IMU, Message, imu_messages, write_bag, write_mcap
from support.offline import parse_csv, run_process

MEMORY_CAP = 1 << 30
SECONDS_CAP = 20
MIB = 1 << 20
RULE = "\n" + "=" * 80 + "\nMSG: acme/"
MERGES = "a0: &a0 {k: 1}\n" + "".join(f"a{n + 1}: &a{n + 1} {{<<: [*a{n}, *a{n}]}}\n" for n in range(60))


def capped(*arguments):
    """The exit status, the count of rows and what was said. Passing a cap gives none of our statuses."""

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
        resource.setrlimit(resource.RLIMIT_CPU, (SECONDS_CAP, SECONDS_CAP))

    result = run_process("convert", *arguments, preexec_fn=cap)
    assert "Traceback" not in result.stderr
    return result.returncode, len(parse_csv(result.stdout).get("qx", ())), result.stderr


@cache
def zeros(compression):
    """Some kilobytes, or megabytes for lz4, that unpack to more than the cap."""
    if compression == "zstd":
        return zstandard.compress(bytes(16 * MIB)) * 256
    with lz4.frame.LZ4FrameCompressor() as packer:
        return packer.begin() + b"".join(packer.compress(bytes(16 * MIB)) for _ in range(70)) + packer.flush()


def with_chunk(tmp_path, compression, stored, size):
    """An MCAP file of three good messages, and then this chunk."""
    data = write_bag(tmp_path, "mcap_no_summary", imu_messages(3)).read_bytes()
    name = compression.encode()
    body = struct.pack(f"<16xQ4xI{len(name)}sQ", size, len(name), name, len(stored)) + stored
    end = data.rindex(b"\x0f\4" + bytes(11))
    (tmp_path / "bag.mcap").write_bytes(data[:end] + struct.pack("<BQ", 6, len(body)) + body + data[end:])
    return tmp_path / "bag.mcap"


def beside_an_imu(tmp_path, schema, payload=b"\0\1\0\0", encoding="cdr", qos="", copies=1):
    """An MCAP file with one good message, and one on `/bad`, which is declared `copies` times."""
    with (tmp_path / "bag.mcap").open("wb") as file:
        writer = Writer(file)
        writer.start()
        good = writer.register_channel("/imu", "cdr", writer.register_schema(IMU, "", b""))
        writer.add_message(good, 1, messages.imu(), 1)
        thing = writer.register_schema("acme/msg/T0", "ros2msg", schema.encode())
        for _ in range(copies):
            bad = writer.register_channel("/bad", encoding, thing, {"offered_qos_profiles": qos})
        writer.add_message(bad, 2, payload, 2)
        writer.finish()
    return tmp_path / "bag.mcap"


@pytest.mark.parametrize(
    ("compression", "size", "cause"),
    [
        ("zstd", 4096 * MIB, "limit of 512 MiB"),
        ("zstd", MIB, "more than its stated size"),
        ("lz4", MIB, "more than its stated size"),
    ],
)
def test_a_chunk_that_unpacks_without_end(tmp_path, compression, size, cause):
    status, rows, said = capped(with_chunk(tmp_path, compression, zeros(compression), size))
    assert (status, rows) == (3, 3)
    assert cause in said


@pytest.mark.parametrize(
    "pattern", [b"\x80" + bytes(8), b"\5" * 8 + bytes(8)], ids=["empty records", "false starts"]
)
def test_a_chunk_full_of_what_looks_like_records(tmp_path, pattern):
    piece = pattern * (MIB // len(pattern))
    status, rows, said = capped(
        with_chunk(tmp_path, "zstd", zstandard.compress(piece) * 100, 100 * len(piece))
    )
    assert (status, rows) == (3, 3)
    assert "bad record" in said


def test_a_file_that_unpacks_without_end(tmp_path):
    (tmp_path / "bag.mcap.zstd").write_bytes(zstandard.compress(b"\x89MCAP0\r\n") + zeros("zstd"))
    status, _, said = capped(tmp_path / "bag.mcap.zstd")
    assert status == 2
    assert "limit of 1,000 times its size" in said


@pytest.mark.parametrize("states_size", [True, False])
def test_a_message_that_unpacks_without_end(tmp_path, states_size):
    packer = zstandard.ZstdCompressor(1).compressobj(1088 * MIB if states_size else -1)
    bomb = b"".join(packer.compress(bytes(16 * MIB)) for _ in range(68)) + packer.flush()
    stored = [Message("/imu", IMU, 1, data) for data in (bomb, zstandard.compress(messages.imu()))]
    status, rows, said = capped(write_mcap(tmp_path / "bag.mcap", stored))
    assert (status, rows) == (3, 1)
    assert "is left out" in said


@pytest.mark.parametrize("form", ["mcap_no_chunks", "ros1"])
def test_a_record_that_claims_gigabytes(tmp_path, form):
    written = [Message("/imu", IMU, 1, messages.imu(encoding="ros1" if form == "ros1" else "cdr"))] * 3
    path = write_bag(tmp_path, form, written)
    data = bytearray(path.read_bytes())
    length_at = data.rindex(written[0].value) - (4 if form == "ros1" else 30)
    struct.pack_into("<I", data, length_at, 2**32 - 1)
    path.write_bytes(data)
    assert capped(path)[:2] == (3, 2)


@pytest.mark.parametrize(
    ("schema", "count", "cause"),
    [
        ("geometry_msgs/Pose[] poses", 2**32 - 1, "limit of 10,000,000"),
        ("geometry_msgs/Pose[] poses", 10_000_000, "shorter than its definition"),
        ("string name\ngeometry_msgs/Pose pose", 2**32 - 1, "shorter than its definition"),
        (f"float64[{10**30}] gains\ngeometry_msgs/Pose pose", 0, "shorter than its definition"),
    ],
)
def test_a_message_that_claims_gigabytes(tmp_path, schema, count, cause):
    bag = beside_an_imu(tmp_path, schema, b"\0\1\0\0" + struct.pack("<I", count) + bytes(1000))
    status, rows, said = capped(bag, "--topic", "/imu", "--topic", "/bad")
    assert (status, rows) == (3, 1)
    assert cause in said


DEFINITIONS = {
    "contains itself": "geometry_msgs/Pose pose\nT0[] again",
    "limit of 32 levels": "".join(f"T{n} a{RULE}T{n}\n" for n in range(1, 2000)) + "int8 a",
    "limit of 50,000 fields": "".join(f"T{n} a\nT{n} b{RULE}T{n}\n" for n in range(1, 31)) + "int8 a",
    "limit of 1,048,576 characters": "int8 a\n" * MIB,
}


@pytest.mark.parametrize("cause", DEFINITIONS)
def test_a_definition_without_end(tmp_path, cause):
    bag = beside_an_imu(tmp_path, DEFINITIONS[cause], encoding="ros1")
    status, _, said = capped(bag, "--topic", "/bad")
    assert (status, cause in said) == (2, True)
    status, _, said = capped(bag, "--keep", "-o", tmp_path / "out.mcap")
    assert (status, cause in said) == (3, True)


@pytest.mark.parametrize("filler", ["\n", " ", "#\n"], ids=["lines", "spaces", "comments"])
def test_a_definition_that_is_mostly_filler(tmp_path, filler):
    schema = filler * (1_000_000 // len(filler)) + "geometry_msgs/Quaternion q"
    assert capped(beside_an_imu(tmp_path, schema, b"\0\1\0\0" + bytes(32)))[:2] == (0, 2)


def test_many_channels_share_one_copy_of_their_definition(tmp_path):
    assert capped(beside_an_imu(tmp_path, "#" * 900_000, copies=3000), "--topic", "/imu") == (0, 1, "")


@pytest.mark.parametrize("qos", [MERGES, "[" * 5000], ids=["merges", "deep"])
def test_a_qos_profile_without_end_counts_as_none(tmp_path, qos):
    bag = beside_an_imu(tmp_path, "int8 a", qos=qos)
    assert capped(bag, "--keep", "-o", tmp_path / "out.mcap") == (0, 0, "")


@pytest.mark.parametrize("text", [MERGES, "[" * MIB, "[" + "a," * 20 * MIB], ids=["merges", "deep", "long"])
def test_metadata_without_end(tmp_path, text):
    folder = write_bag(tmp_path, "mcap_folder", imu_messages(3))
    (folder / "metadata.yaml").write_text(text)
    status, rows, said = capped(folder)
    assert (status, rows) == (3, 3)
    assert "metadata.yaml cannot be read" in said
