"""Time `convert` on a PX4 log beside ulog2csv with pandas and SciPy, and print a Markdown table.

Each side is one process, and writes the angles of `vehicle_attitude` as Parquet. The times are CPU time.
"""

import argparse
import compileall
import struct
import tempfile
from pathlib import Path

import numpy as np
from recordings import BENCH, best_run, check_agreement, print_headings, print_row

RATE_HZ = 200
OTHER_TOPICS = 8
"""Each as fast as the attitude, which is about a tenth of a real log's messages."""
FORMATS = {
    "vehicle_attitude": "uint64_t timestamp;uint64_t timestamp_sample;float[4] q;float[4] delta_q_reset;"
    "uint8_t quat_reset_counter;uint8_t[7] _padding0;",
    **{f"sensor_{number}": "uint64_t timestamp;float[12] values;" for number in range(OTHER_TOPICS)},
}
PEER = f"""
import sys
from pathlib import Path
import numpy, pandas
from pyulog.ulog2csv import convert_ulog2csv
sys.path.insert(0, {str(BENCH)!r})
from recording_peers import angles_table, write_parquet
log, out, only = sys.argv[1:]
convert_ulog2csv(log, only, str(Path(out).parent), ",", None, None)
table = pandas.read_csv(Path(out).with_name("flight_vehicle_attitude_0.csv"))
w, x, y, z = (table[f"q[{{i}}]"].to_numpy() for i in range(4))
enu = numpy.column_stack([x + y, x - y, w - z, w + z]) / 2**0.5
times, none = (table[["timestamp_sample", "timestamp"]].to_numpy() * 1000).T, [""] * len(table)
write_parquet(out, iter([angles_table(none, none, *times, enu)]))
"""


def write_log(path, count):
    def record(kind, payload):
        return struct.pack("<HB", len(payload), ord(kind)) + payload

    head = [b"ULog\x01\x12\x35\x01", struct.pack("<Q", 1), record("B", bytes(40))]
    head += [record("F", f"{name}:{fields}".encode()) for name, fields in FORMATS.items()]
    head += [record("A", struct.pack("<BH", 0, id_) + name.encode()) for id_, name in enumerate(FORMATS)]
    start = [("size", "<u2"), ("kind", "S1"), ("id", "<u2"), ("timestamp", "<u8")]
    attitude = [*start, ("sampled", "<u8"), ("q", "<f4", 4), ("reset", "V17")]
    sensor = [*start, ("values", "<f4", 12)]
    rows = np.zeros(count, [(name, sensor if id_ else attitude) for id_, name in enumerate(FORMATS)])
    random, times = np.random.default_rng(0), (np.arange(count) + 1) * (10**6 // RATE_HZ)
    for id_, name in enumerate(FORMATS):
        own = rows[name]
        own["size"], own["kind"], own["id"], own["timestamp"] = own.itemsize - 3, b"D", id_, times
        if id_:
            own["values"] = random.normal(size=(count, 12))
        else:
            quat = random.normal(size=(count, 4)) * [1, 0.2, 0.2, 1]
            own["sampled"], own["q"] = times, quat / np.linalg.norm(quat, axis=1, keepdims=True)
    sync = record("S", b"\x2f\x73\x13\x20\x25\x0c\xbb\x12")
    seconds = (rows[first : first + RATE_HZ].tobytes() for first in range(0, count, RATE_HZ))
    path.write_bytes(b"".join(head) + sync.join(seconds))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, nargs="+", default=[1, 10])
    parser.add_argument("--repeat", type=int, default=3)
    options = parser.parse_args()
    compileall.compile_dir(BENCH.parent / "quat_gpu_node", quiet=2)  # The installed peers have bytecode.
    print_headings(["Flight", "`convert`", "Its peak memory", "`ulog2csv -m vehicle_attitude`", "`ulog2csv`"])
    for minutes in options.minutes:
        with tempfile.TemporaryDirectory() as folder:
            log, out, their_out = (Path(folder, name) for name in ("flight.ulg", "a.parquet", "b.parquet"))
            write_log(log, round(minutes * 60 * RATE_HZ))
            ours = best_run(["-m", "quat_gpu_node", "convert", log, "-o", out], out, options.repeat)
            cells = [f"{minutes:g} min, {log.stat().st_size / 1e6:.0f} MB"]
            cells += [f"{ours.cpu_seconds:.2f} s", f"{ours.megabytes:.0f} MB"]
            for only in "vehicle_attitude", "":
                theirs = best_run(["-c", PEER, log, their_out, only], their_out, options.repeat)
                check_agreement(out, their_out)
                ratio = theirs.cpu_seconds / ours.cpu_seconds
                cells.append(f"{theirs.cpu_seconds:.2f} s, **{ratio:.1f}x**")
            print_row(cells)


if __name__ == "__main__":
    main()
