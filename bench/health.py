"""The time of `check` beside decoding with rosbags. Prints Markdown.

usage: python bench/health.py
"""

import argparse
import compileall
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from recording_inputs import cached_input

ROOT = Path(__file__).resolve().parents[1]
DECODE_WITH_ROSBAGS = """
import gc, pathlib, sys
from rosbags.highlevel import AnyReader
gc.disable()
with AnyReader([pathlib.Path(sys.argv[1])]) as reader:
    for connection, _, data in reader.messages():
        reader.deserialize(data, connection.msgtype)
"""


def offline(scratch, count):
    compileall.compile_dir(ROOT / "quat_gpu_node", quiet=2)  # The installed peer has its bytecode too.
    print("| Bag | `check` | Decoding with rosbags |\n|---|--:|--:|")
    for name in ("imu.mcap", "imu_zstd.mcap", "imu.bag", "imu_sqlite3", "tf.mcap"):
        bag = cached_input(scratch, name, count // 3 if name == "tf.mcap" else count)
        ours = min(seconds_of("-m", "quat_gpu_node", "check", bag) for _ in range(3))
        peer = seconds_of("-c", DECODE_WITH_ROSBAGS, bag)
        print(f"| {name} | {ours:.2f} s | {peer:.2f} s ({peer / ours:.1f}x) |", flush=True)


def seconds_of(*arguments):
    """The CPU time of all its threads."""
    start = children_seconds()
    ended = subprocess.run([sys.executable, *arguments], cwd=ROOT, capture_output=True, text=True)
    assert ended.returncode in (0, 1) and not ended.stderr, ended.stderr
    return children_seconds() - start


def children_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, default=1_000_000)
    parser.add_argument("--scratch", type=Path, default=Path(tempfile.gettempdir(), "quat-gpu-bench"))
    options = parser.parse_args()
    offline(options.scratch, options.messages)


if __name__ == "__main__":
    main()
