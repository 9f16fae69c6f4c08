"""Time `convert --vectors` beside a plain `convert` and roboto-mcap-codec, and print a Markdown table."""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv, parquet
from recording_inputs import IMU, ODOMETRY, cached_input
from recording_peers import IMU_VECTORS, ODOMETRY_VECTORS
from recordings import BENCH, best_run, check_agreement, prepare, print_headings, print_row

CONVERT = ["-m", "quat_gpu_node", "convert"]
BAGS = {
    "Imu": ("imu.mcap", IMU[0], IMU_VECTORS),
    "Odometry": ("odometry.mcap", ODOMETRY[0], ODOMETRY_VECTORS),
}


def write_table(path, count):
    """As an x-IMU3 logs, with a quaternion."""
    names = [name.format(axis) for name in ("Gyroscope {} (deg/s)", "Accelerometer {} (g)") for axis in "XYZ"]
    values = np.random.default_rng(0).normal(size=(10, count))
    values[6:] /= np.linalg.norm(values[6:], axis=0)
    columns = dict(zip([*names, "qx", "qy", "qz", "qw"], values.round(6), strict=True))
    csv.write_csv(pa.table({"Timestamp (us)": np.arange(1, count + 1) * 5000, **columns}), path)
    return path


def measure(kind, count, options, folder):
    """The cells of one row."""
    ours, theirs = folder / "ours.parquet", folder / "theirs.parquet"
    if kind in BAGS:
        file, topic, vectors = BAGS[kind]
        path = cached_input(options.scratch, file, count)
    else:
        path = write_table(folder / "imu.csv", count)
    plain, full = (
        best_run([*CONVERT, path, *more, "-o", ours], ours, options.repeat) for more in ([], ["--vectors"])
    )
    cells = [
        kind,
        f"{count:,}",
        f"{full.seconds:.2f} s",
        f"{full.cpu_seconds:.2f} s",
        f"{full.megabytes:.0f} MB",
    ]
    cells.append(f"{full.cpu_seconds / plain.cpu_seconds:.2f}")
    if kind not in BAGS:
        return [*cells, ""]
    peer = best_run(
        [BENCH / "recording_peers.py", "roboto_vectors", path, topic, theirs], theirs, options.repeat
    )
    check_agreement(ours, theirs)
    for name in (prefix + axis for prefix in vectors for axis in "xyz"):
        if not np.array_equal(*(parquet.read_table(each, columns=[name])[name] for each in (ours, theirs))):
            sys.exit(f"the two disagree on {name}")
    ratios = f"**{peer.seconds / full.seconds:.1f}x**, {peer.cpu_seconds / full.cpu_seconds:.1f}x in CPU time"
    return [*cells, f"{peer.seconds:.2f} s, {ratios}"]


def main():
    options = prepare(argparse.ArgumentParser(description=__doc__), [*BAGS, "CSV"], 3_000_000)
    print_headings(
        [
            "Input",
            "Rows",
            "`--vectors`",
            "Its CPU",
            "Its peak memory",
            "CPU, over a plain `convert`",
            "roboto-mcap-codec + SciPy",
        ]
    )
    with tempfile.TemporaryDirectory(dir=options.scratch) as folder:
        for kind in options.cases:
            print_row(measure(kind, options.messages, options, Path(folder)))


if __name__ == "__main__":
    main()
