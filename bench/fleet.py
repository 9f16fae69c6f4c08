"""Time `convert` on a thousand small bags beside rosbags with SciPy, and print a Markdown table.

Each side is one command with the same number of processes, and writes a Parquet file for each bag.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from recording_inputs import IMU, cached_input
from recordings import BENCH, STOPWATCH, Run, check_agreement, print_row

FORMS = {"MCAP, zstd": "imu_zstd.mcap", "sqlite3 folders": "imu_sqlite3"}
PEER = f"""
import multiprocessing, sys
from pathlib import Path
sys.path.insert(0, {str(BENCH)!r})
from recording_peers import rosbags
logs, out = map(Path, sys.argv[1:3])
out.mkdir()
jobs = [(bag, {IMU[0]!r}, out / f"{{bag.name}}.parquet") for bag in logs.iterdir()]
with multiprocessing.Pool(int(sys.argv[3])) as pool:
    pool.starmap(rosbags, jobs)
    pool.close()
    pool.join()
"""


def timed(*arguments):
    command = [sys.executable, "-S", "-c", STOPWATCH, sys.executable, *map(str, arguments)]
    ended = subprocess.run(command, capture_output=True, text=True, cwd=BENCH.parent)
    if ended.returncode:
        sys.exit(ended.stderr)
    return Run(*map(float, ended.stdout.split()))


def measure(bag, bags, jobs, folder):
    """The timings of one row."""
    logs, our_out, their_out = folder / "logs", folder / "ours", folder / "theirs"
    logs.mkdir()
    for number in range(bags):
        (shutil.copytree if bag.is_dir() else shutil.copy)(bag, logs / f"drive{number}{bag.suffix}")
    convert = "-m", "quat_gpu_node", "convert", logs, "-o", our_out, "--jobs", jobs
    ours, rerun = timed(*convert), timed(*convert)
    theirs = timed("-c", PEER, logs, their_out, jobs)
    check_agreement(our_out, their_out)
    return [
        f"{ours.seconds:.1f} s, {ours.cpu_seconds:.1f} s of CPU",
        f"{rerun.seconds:.2f} s",
        f"{theirs.seconds:.1f} s, {theirs.cpu_seconds:.1f} s of CPU",
        f"**{theirs.seconds / ours.seconds:.1f}x**",
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bags", type=int, default=1000)
    parser.add_argument("--messages", type=int, default=2000, help="in each bag")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    options = parser.parse_args()

    print(f"{options.bags:,} bags of {options.messages:,} Imu messages, in {options.jobs} processes.\n")
    headings = ["Input", "`convert`", "Its rerun", "rosbags + SciPy", "Ratio"]
    print_row(headings)
    print_row(["---"] * len(headings))
    for title, name in FORMS.items():
        with tempfile.TemporaryDirectory() as scratch:
            bag = cached_input(Path(scratch), name, options.messages)
            print_row([title, *measure(bag, options.bags, options.jobs, Path(scratch))])


if __name__ == "__main__":
    main()
