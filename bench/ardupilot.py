"""Time `convert` on ArduPilot's logs beside mavlogdump.py with pandas and SciPy, and print a Markdown table.

Each side is one process, and writes the angles of the attitude message as Parquet. The times are CPU time.
"""

import argparse
import compileall
import struct
import sys
import tempfile
from pathlib import Path

import numpy as np
from pyarrow import parquet
from pymavlink.dialects.v20 import common as mavlink
from recordings import BENCH, best_run, print_headings, print_row

OTHER_TYPES = 8
"""Each as fast as the attitude, which is about a tenth of a real log's messages."""
FMT_FIELDS = b"Type,Length,Name,Format,Columns"
PEER = """
import contextlib, runpy, sys
import numpy, pandas
from scipy.spatial.transform import Rotation
log, out = sys.argv[1:]
is_bin = log.endswith(".bin")
sys.argv = ["mavlogdump.py", "--format", "csv", "--types", "ATT" if is_bin else "ATTITUDE", log]
with open(out + ".csv", "w") as file, contextlib.redirect_stdout(file):
    runpy.run_module("pymavlink.tools.mavlogdump", run_name="__main__")
table = pandas.read_csv(out + ".csv").rename(columns=lambda name: name.rpartition(".")[2].lower())
rpy = table[["roll", "pitch", "yaw"]].to_numpy() * (numpy.pi / 180 if is_bin else 1)
table[["roll", "pitch", "yaw"]] = rpy
table[["qx", "qy", "qz", "qw"]] = Rotation.from_euler("xyz", rpy).as_quat()
table.to_parquet(out)
"""


def write_dataflash(path, size):
    def fmt(number, name, letters, names):
        length = 3 + struct.calcsize("<" + letters)
        return struct.pack(
            "<3sBB4s16s64s", b"\xa3\x95\x80", number, length, *map(str.encode, (name, letters, names))
        )

    fields = {"ATT": "DesRoll,Roll,DesPitch,Pitch,DesYaw,Yaw", "IMU": "GyrX,GyrY,GyrZ,AccX,AccY,AccZ"}
    fields |= {f"X{number}": "A,B,C,D,E,F" for number in range(OTHER_TYPES)}
    head = [struct.pack("<3sBB4s16s64s", b"\xa3\x95\x80", 128, 89, b"FMT", b"BBnNZ", FMT_FIELDS)]
    head += [
        fmt(number, name, "Qffffff", f"TimeUS,{own}") for number, (name, own) in enumerate(fields.items())
    ]
    # Without a GPS time, pymavlink first reads the whole log in search of one.
    head += [
        fmt(99, "GPS", "QBIH", "TimeUS,Status,GMS,GWk"),
        struct.pack("<3sQBIH", b"\xa3\x95\x63", 1, 3, 1, 2300),
    ]
    record = np.dtype([("mark", "S2"), ("type", "u1"), ("time", "<u8"), ("values", "<f4", 6)])
    rows = np.zeros((size // record.itemsize // len(fields), len(fields)), record)
    rows["mark"], rows["type"], rows["time"] = (
        b"\xa3\x95",
        range(len(fields)),
        np.arange(1, len(rows) + 1)[:, None] * 2500,
    )
    rows["values"] = np.random.default_rng(0).uniform(-60, 60, (*rows.shape, 6))
    path.write_bytes(b"".join(head) + rows.tobytes())


def write_telemetry(path, size):
    """A thousand rounds of messages, repeated under later receive times."""
    link, random = mavlink.MAVLink(None, 1, 1), np.random.default_rng(0)
    frames = []
    for time in range(1000):
        values = random.uniform(-1, 1, 6)
        others = [link.local_position_ned_encode(time, *values)] * OTHER_TYPES
        frames += (message.pack(link) for message in (link.attitude_encode(time, *values), *others))
    with path.open("wb") as file:
        while (start := file.tell()) < size:
            times = range(17 * 10**14 + start * 100, 2**62, 1000)
            file.write(
                b"".join(struct.pack(">Q", time) + frame for time, frame in zip(times, frames, strict=False))
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=100)
    parser.add_argument("--repeat", type=int, default=3)
    options = parser.parse_args()
    compileall.compile_dir(BENCH.parent / "quat_gpu_node", quiet=2)  # The installed peers have bytecode.
    print_headings(["Log", "`convert`", "Its peak memory", "With `--vectors`", "`mavlogdump.py`"])
    for suffix, write in ((".bin", write_dataflash), (".tlog", write_telemetry)):
        with tempfile.TemporaryDirectory() as folder:
            log, out, their_out = (
                Path(folder, name) for name in (f"flight{suffix}", "a.parquet", "b.parquet")
            )
            write(log, options.megabytes * 10**6)
            convert = ["-m", "quat_gpu_node", "convert", log, "--output-convention=ned_frd", "-o", out]
            ours, full = (best_run([*convert, *more], out, options.repeat) for more in ([], ["--vectors"]))
            theirs = best_run(["-c", PEER, log, their_out], their_out, options.repeat)
            for name in ("roll", "pitch", "yaw"):
                if not np.allclose(*(parquet.read_table(each)[name] for each in (out, their_out)), atol=1e-5):
                    sys.exit(f"the two disagree on {name}")
            cells = [
                f"`{suffix}`, {options.megabytes} MB",
                f"{ours.cpu_seconds:.2f} s",
                f"{ours.megabytes:.0f} MB",
            ]
            ratio = theirs.cpu_seconds / ours.cpu_seconds
            print_row([*cells, f"{full.cpu_seconds:.2f} s", f"{theirs.cpu_seconds:.2f} s, **{ratio:.1f}x**"])


if __name__ == "__main__":
    main()
