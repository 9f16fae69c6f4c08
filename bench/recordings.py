"""Time `convert` to Parquet beside its peers, each as a whole process, and print a Markdown table.

Every input is in the page cache. Needs SciPy and roboto-mcap-codec.
Inputs are kept in the scratch folder: about 10 GB at the default size.
"""

import argparse
import compileall
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pyarrow import csv, parquet
from recording_inputs import IMU, TF, cached_input

BENCH = Path(__file__).resolve().parent
PEERS = {
    "rosbags": "rosbags + SciPy",
    "roboto": "roboto-mcap-codec + SciPy",
    "roboto_threads": "The same on all cores",
    "merely_read": "Merely reading the file",
}
ANGLE_TOLERANCE = 1e-5
SMALL_BAG = 2000
SLOW_SECONDS = 4
"""A command that takes longer is timed only once."""

# A child's peak memory starts from its parent's, so a bare interpreter stands between.
STOPWATCH = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000)
"""


class Case(NamedTuple):
    title: str
    file: str
    share: float | None = 1
    """Its size as a share of `--messages`; None for the small bag."""
    topic: str = IMU[0]
    peers: tuple[str, ...] = ("rosbags", "roboto", "merely_read")


CASES = {
    "mcap": Case("MCAP", "imu.mcap", peers=tuple(PEERS)),
    "large": Case("MCAP", "imu.mcap", 10 / 3, peers=("roboto", "merely_read")),
    "zstd": Case("MCAP, zstd", "imu_zstd.mcap"),
    "ros1": Case("ROS 1", "imu.bag", peers=("rosbags", "merely_read")),
    "sqlite3": Case("sqlite3", "imu_sqlite3", peers=("rosbags", "merely_read")),
    "camera": Case("IMU among images", "camera.mcap", 1 / 300),
    "camera_no_crc": Case("IMU among images, no CRCs", "camera_no_crc.mcap", 1 / 300),
    "tf": Case("`/tf`", "tf.mcap", 1 / 3, TF[0]),
    "small": Case("A small bag", "imu_zstd.mcap", None),
}


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float


def best_run(arguments, out, repeat, python=(sys.executable,)):
    runs = []
    while len(runs) < repeat and all(run.seconds < SLOW_SECONDS for run in runs):
        shutil.rmtree(out) if out.is_dir() else out.unlink(missing_ok=True)
        command = [sys.executable, "-S", "-c", STOPWATCH, *python, *arguments]
        printed = subprocess.run(command, check=True, stdout=subprocess.PIPE, cwd=BENCH.parent).stdout
        runs.append(Run(*map(float, printed.split())))
    return min(runs)._replace(megabytes=max(run.megabytes for run in runs))


def check_agreement(ours, theirs):
    def column(path, name):
        if path.suffix == ".csv":
            options = csv.ConvertOptions(include_columns=[name], null_values=[])
            return csv.read_csv(path, convert_options=options)[name]
        return parquet.read_table(path, columns=[name])[name]

    for name in "stamp_ns", "log_time_ns", "frame_id", "child_frame_id", "roll", "pitch", "yaw":
        a, b = column(ours, name), column(theirs, name)
        if name in ("roll", "pitch", "yaw"):
            difference = (a.to_numpy() - b.to_numpy() + np.pi) % (2 * np.pi) - np.pi
            agree = np.abs(difference).max() < ANGLE_TOLERANCE
        else:
            agree = a.cast(b.type).equals(b)
        if not agree:
            sys.exit(f"{ours.name} and {theirs.name} disagree on {name}")


def measure(case, options, folder):
    """The cells of one row."""
    count = SMALL_BAG if case.share is None else max(1, round(options.messages * case.share))
    bag = cached_input(options.scratch, case.file, count)

    def run_peer(peer, repeat):
        out = folder / f"{peer}.parquet"
        return best_run([BENCH / "recording_peers.py", peer, bag, case.topic, out], out, repeat), out

    reading, _ = run_peer("merely_read", 2)  # First, so that everyone finds the file in the page cache.
    out = folder / "ours.parquet"
    convert = ["-m", "quat_gpu_node", "convert", bag, "-o", out]
    ours = best_run(convert + (["--topic", case.topic] if case.topic == TF[0] else []), out, options.repeat)
    cells = [
        case.title,
        f"{count:,}",
        f"{ours.seconds:.2f} s",
        f"{ours.cpu_seconds:.2f} s",
        f"{ours.megabytes:.0f} MB",
    ]
    for peer in options.peers:
        if peer not in case.peers:
            cells.append("")
        elif peer == "merely_read":
            cells.append(f"{reading.seconds:.2f} s")
        else:
            theirs, their_out = run_peer(peer, options.repeat)
            check_agreement(out, their_out)
            cells.append(
                f"{theirs.seconds:.2f} s, **{theirs.seconds / ours.seconds:.1f}x**, {theirs.megabytes:.0f} MB"
            )
    return cells


def print_row(cells):
    print("|", " | ".join(cells), "|", flush=True)


def print_headings(headings):
    print_row(headings)
    print_row(["---"] * len(headings))


def prepare(parser, cases, messages):
    """Parse the options, and give the checkout the bytecode that the installed peers have."""
    compileall.compile_dir(BENCH.parent / "quat_gpu_node", quiet=2)
    parser.add_argument("--messages", type=int, default=messages, help="in a bag of the usual size")
    parser.add_argument("--cases", nargs="+", choices=cases, default=list(cases))
    parser.add_argument(
        "--repeat", type=int, default=3, help="report the best of so many runs of what is quick"
    )
    parser.add_argument("--scratch", type=Path, default=Path(tempfile.gettempdir(), "quat-gpu-bench"))
    options = parser.parse_args()
    options.scratch = options.scratch.absolute()
    options.scratch.mkdir(parents=True, exist_ok=True)
    return options


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS))
    options = prepare(parser, CASES, 3_000_000)
    headings = [
        "Input",
        "Messages",
        "`convert`",
        "Its CPU",
        "Its peak memory",
        *map(PEERS.get, options.peers),
    ]
    print_headings(headings)
    with tempfile.TemporaryDirectory(dir=options.scratch) as folder:
        for name in options.cases:
            print_row(measure(CASES[name], options, Path(folder)))


if __name__ == "__main__":
    main()
