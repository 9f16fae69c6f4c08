"""Time the other jobs on recordings beside rosbags with SciPy, each as a whole process, as a Markdown table.

Needs SciPy, vqf and pandas, which reads the peer's tables. Inputs are kept in the scratch folder.
"""

import argparse
import sys
import tempfile
from collections import Counter
from dataclasses import astuple
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from job_peers import MOUNT_DEG
from recording_inputs import cached_input
from recordings import (
    ANGLE_TOLERANCE,
    BENCH,
    SMALL_BAG,
    best_run,
    check_agreement,
    prepare,
    print_headings,
    print_row,
)
from rosbags.highlevel import AnyReader

MOUNT = "--mount-rpy-deg " + " ".join(map(str, MOUNT_DEG))
QUAT_GPU = ["-m", "quat_gpu_node"]
COMPARED_EVERY = 101
LARGE = 6
LIBRARIES = """
import os
os.environ["OPENBLAS_NUM_THREADS"] = "1"
import moderngl, numpy, pyarrow.parquet
moderngl.create_context(standalone=True, backend="egl", require=430)
os._exit(0)
"""


class Job(NamedTuple):
    title: str
    peer: str
    file: str = "imu.mcap"
    command: str = "convert"
    suffix: str = ".parquet"
    share: float = 1
    """Its size as a share of `--messages`."""


JOBS = {
    "csv": Job("CSV output", "to_csv", suffix=".csv"),
    "bag": Job("Bag output, `rpy`", "to_bag", command="convert --outputs rpy", suffix=""),
    "keep": Job("The same with `--keep`", "keep", command="convert --outputs rpy --keep", suffix=""),
    "corrected": Job(
        "`corrected`",
        "corrected",
        command=f"convert --outputs corrected {MOUNT} --output-frame base_link",
        suffix="",
    ),
    "relative": Job(
        "`relative_to`", "relative", "two_topics.mcap", "convert --topic /imu0/data --relative-to /imu1/data"
    ),
    "report": Job("`report`, against a bare plot", "report", command="report", suffix=".html"),
    "paths": Job("Paths, by poses", "paths", "paths.mcap", "convert --topic /plan", share=2),
    "markers": Job(
        "Markers, no two messages alike", "markers", "markers.mcap", "convert --topic /markers", share=0.4
    ),
    "tiny_chunks": Job("Chunks of two messages", "imus", "tiny_chunks.mcap"),
    "no_index": Job("No index", "imus", "no_index.mcap"),
    "topics": Job("A hundred topics", "imus", "hundred_topics.mcap"),
    "table": Job("CSV input, against pandas", "table", "poses.csv", share=LARGE),
}


def check_bags(ours, theirs):
    """Each topic has as many messages, and a sample of them the same contents."""

    def leaves(value):
        return (
            [x for part in value for x in leaves(part)] if isinstance(value, tuple | np.ndarray) else [value]
        )

    def contents(bag):
        counts, sample = Counter(), {}
        with AnyReader([bag]) as reader:
            for connection, time, data in reader.messages():
                counts[connection.topic] += 1
                if counts[connection.topic] % COMPARED_EVERY == 0:
                    message = reader.deserialize(data, connection.msgtype)
                    sample[connection.topic, time] = leaves(astuple(message))
        return counts, sample

    def close(a, b):
        return abs(a - b) < ANGLE_TOLERANCE if isinstance(a, float) else a == b

    (our_counts, our_sample), (their_counts, their_sample) = contents(ours), contents(theirs)
    pairs = ((a, b) for key, row in their_sample.items() for a, b in zip(our_sample[key], row, strict=True))
    if our_counts != their_counts or not all(close(a, b) for a, b in pairs):
        sys.exit(f"{ours.name} and {theirs.name} disagree")


def check_pages(ours, theirs):
    count = theirs.read_text().removeprefix("<p>").split()[0]
    if count not in ours.read_text().replace(",", ""):
        sys.exit(f"{ours.name} does not tell of {count} samples")


def timings(ours, theirs):
    return [f"{ours.seconds:.2f} s", f"{ours.megabytes:.0f} MB", f"{theirs.seconds:.2f} s"]


def measure(job, options, folder):
    """The cells of one row."""
    count = round(options.messages * job.share)
    path = cached_input(options.scratch, job.file, count)
    our_out, their_out = folder / f"ours{job.suffix}", folder / f"theirs{job.suffix}"
    ours = best_run([*QUAT_GPU, *job.command.split(), path, "-o", our_out], our_out, options.repeat)
    theirs = best_run([BENCH / "job_peers.py", job.peer, path, their_out], their_out, options.repeat)
    {"": check_bags, ".html": check_pages}.get(job.suffix, check_agreement)(our_out, their_out)
    return [job.title, f"{count:,}", *timings(ours, theirs), f"**{theirs.seconds / ours.seconds:.1f}x**"]


def against_plain(title, extra, options, folder):
    count, out = options.messages * LARGE, folder / "ours.parquet"
    convert = [*QUAT_GPU, "convert", cached_input(options.scratch, "imu.mcap", count), "-o", out]
    # In turns, so that a busy moment cannot fall on one side alone.
    turns = [[best_run(convert + own, out, 1) for own in (extra.split(), [])] for _ in range(options.repeat)]
    turned, plain = map(min, zip(*turns, strict=True))
    return [title, f"{count:,}", *timings(turned, plain), f"{turned.seconds / plain.seconds:.2f} of its time"]


def start_up(options, folder):
    commands = [*QUAT_GPU, "convert", "--help"], ["-c", "import rosbags.highlevel, scipy.spatial.transform"]
    ours, theirs = (best_run(command, folder / "nothing", options.repeat) for command in commands)
    return [
        "`--help`, against the imports",
        "",
        *timings(ours, theirs),
        f"**{theirs.seconds / ours.seconds:.1f}x**",
    ]


def small_bag(options, folder):
    """Against the floor of any program that starts the same three libraries."""
    out = folder / "ours.parquet"
    convert = [*QUAT_GPU, "convert", cached_input(options.scratch, "imu_zstd.mcap", SMALL_BAG), "-o", out]
    ours, floor = (best_run(command, out, options.repeat) for command in (convert, ["-c", LIBRARIES]))
    title = "A small bag, against only starting NumPy, Arrow and OpenGL"
    return [title, f"{SMALL_BAG:,}", *timings(ours, floor), f"{ours.seconds / floor.seconds:.2f} of its time"]


def main():
    rotating = f"{MOUNT} --convention ned_frd --unwrap"
    others = {
        "settings": partial(against_plain, "Mount, convention and unwrap, against none", rotating),
        "fuse": partial(against_plain, "`--fuse`, against none", "--fuse"),
        "help": start_up,
        "floor": small_bag,
    }
    options = prepare(argparse.ArgumentParser(description=__doc__), JOBS | others, 500_000)
    print_headings(["Job", "Rows in", "`quat-gpu`", "Its peak memory", "The peer", "Speed"])
    with tempfile.TemporaryDirectory(dir=options.scratch) as name:
        for case in options.cases:
            folder = Path(name)
            print_row(
                others[case](options, folder) if case in others else measure(JOBS[case], options, folder)
            )


if __name__ == "__main__":
    main()
