"""Time `--tf-pair` beside tf2's buffer, and TF's worst cases at two sizes, as Markdown tables.

The peer needs a sourced ROS 2 with tf2_py, rosbags and SciPy; `--ros-python` is the command that runs it.
"""

import argparse
import shlex
import sys
import tempfile
from pathlib import Path

import numpy as np
from pyarrow import parquet
from recording_inputs import cached_input
from recordings import BENCH, best_run, prepare, print_headings, print_row
from scipy.spatial.transform import Rotation

CONVERT = ["-m", "quat_gpu_node", "convert"]
TOLERANCE = 5e-6
PAIRS = {
    "robot": ("A robot in the map, 2 links", "tf.mcap", 1, "map", "base_link", "base_link"),
    "arm": ("An arm's tool in its base, 10 links", "arm.mcap", 1 / 5, "link0", "link10", "link10"),
}
GROWTH = {
    "frames": (
        "Frame pairs of `/tf`, to a bag",
        "many_frames.mcap",
        3000,
        "--topic /tf --outputs rpy",
        ".mcap",
    ),
    "hours": (
        "Seconds of a robot's `/tf`, with 7 links in 110 messages a second",
        "robot_tf.mcap",
        3600,
        "--tf-pair map:imu_link",
        ".parquet",
    ),
    "unrelated": (
        "Changes of an unrelated static frame",
        "static_lid.mcap",
        50_000,
        "--target-frame base",
        ".parquet",
    ),
    "mount": ("Changes of the static mount", "static_mount.mcap", 50_000, "--target-frame base", ".parquet"),
}


def beside_tf2(title, file, share, target, source, fastest, *, options, folder):
    count, our_out, their_out = (
        round(options.messages * share),
        folder / "ours.parquet",
        folder / "theirs.npz",
    )
    bag = cached_input(options.scratch, file, count)
    ours = best_run([*CONVERT, bag, f"--tf-pair={target}:{source}", "-o", our_out], our_out, options.repeat)
    peer = [BENCH / "tf_peer.py", bag, target, source, fastest, their_out]
    theirs = best_run(peer, their_out, options.repeat, shlex.split(options.ros_python))
    table, expected = parquet.read_table(our_out), np.load(their_out)
    if not np.array_equal(table["stamp_ns"], expected["stamp_ns"]):
        sys.exit(f"{title}: the stamps differ")
    found = Rotation.from_quat(np.column_stack([table[f"q{axis}"] for axis in "xyzw"]))
    if (error := (found.inv() * Rotation.from_quat(expected["quat"])).magnitude().max()) > TOLERANCE:
        sys.exit(f"{title}: the rotations differ by {error:.1e} rad")
    speed = f"**{theirs.seconds / ours.seconds:.0f}x**; {theirs.cpu_seconds / ours.cpu_seconds:.0f}x in CPU"
    return [
        title,
        f"{count:,}",
        f"{ours.seconds:.2f} s",
        f"{theirs.seconds:.1f} s",
        speed,
        f"{error:.0e} rad",
    ]


def at_two_sizes(title, file, count, arguments, suffix, *, options, folder):
    cells, out = [title, f"{count:,}"], folder / f"ours{suffix}"
    for size in (count, 10 * count):
        command = [*CONVERT, cached_input(options.scratch, file, size), *arguments.split(), "-o", out]
        run = best_run(command, out, options.repeat)
        cells.append(f"{run.cpu_seconds:.2f} s of CPU, {run.megabytes:.0f} MB")
    return cells


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ros-python", default=sys.executable, metavar="COMMAND")
    options = prepare(parser, PAIRS | GROWTH, 300_000)
    tables = (
        (PAIRS, beside_tf2, ["Pair", "Messages", "`convert`", "tf2 from Python", "Speed", "They differ by"]),
        (GROWTH, at_two_sizes, ["Input", "How many", "`convert`", "With ten times as many"]),
    )
    with tempfile.TemporaryDirectory(dir=options.scratch) as folder:
        for cases, measure, headings in tables:
            print_headings(headings)
            for name in filter(cases.get, options.cases):
                print_row(measure(*cases[name], options=options, folder=Path(folder)))
            print()


if __name__ == "__main__":
    main()
