"""The convention check on simulated IMUs, and the time of `check`. Prints Markdown.

usage: python bench/health.py [--only study offline]
"""

import argparse
import subprocess
import sys
import tempfile
import time
import warnings
from collections import Counter, defaultdict
from pathlib import Path

from recording_inputs import cached_input

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "test"))

from support import motion  # noqa: E402
from support.health import Rig, alarms, checked, outcome  # noqa: E402

SEEDS = {"seen": range(50), "unseen": range(50, 100)}
"""The thresholds were chosen on the first half alone."""
OUTCOMES = ("named", "open", "missed", "wrong")
DECODE_WITH_ROSBAGS = """
import gc, pathlib, sys
from rosbags.highlevel import AnyReader
gc.disable()
with AnyReader([pathlib.Path(sys.argv[1])]) as reader:
    for connection, _, data in reader.messages():
        reader.deserialize(data, connection.msgtype)
"""


def study(seeds):
    warnings.filterwarnings("ignore", "Gimbal lock")
    false_alarms, outcomes = Counter(), defaultdict(Counter)
    for kind in motion.KINDS:
        for seed in SEEDS[seeds]:
            sensor, flawless = motion.simulate(kind, seed)
            for way, statuses in ("check", [checked(sensor)]), ("live", Rig(live=True).reports(sensor)):
                # The bodies do pass through lock.
                false_alarms[way] += any(alarms(status) - {"gimbal_lock", "near_lock"} for status in statuses)
            for mistake in motion.MISTAKES:
                found = outcome(checked(motion.plant(sensor, mistake)), mistake)
                told = motion.can_be_told(flawless, mistake)
                outcomes[told, kind][found] += 1
                outcomes[told, "all"][found] += 1
    print(
        f"\n{len(motion.KINDS) * len(SEEDS[seeds])} correct sensors, {seeds} seeds, with an alarm: ", end=""
    )
    print(", ".join(f"{count} ({way})" for way, count in false_alarms.items()))
    print("\n| Can be told | Motion | Named | Left open | Missed | Wrong |\n|---|---|--:|--:|--:|--:|")
    for told in (True, False):
        for kind in (*motion.KINDS, "all"):
            counts = " | ".join(f"{outcomes[told, kind][name]:,}" for name in OUTCOMES)
            print(f"| {'yes' if told else 'no'} | {kind} | {counts} |")


def offline(scratch, count):
    print("\n| Bag | `check` | Decoding with rosbags |\n|---|--:|--:|")
    for name in ("imu.mcap", "imu_zstd.mcap", "imu.bag", "imu_sqlite3", "tf.mcap"):
        bag = cached_input(scratch, name, count // 3 if name == "tf.mcap" else count)
        ours = min(seconds_of("-m", "quat_gpu_node", "check", bag) for _ in range(3))
        peer = seconds_of("-c", DECODE_WITH_ROSBAGS, bag)
        print(f"| {name} | {ours:.2f} s | {peer:.2f} s ({peer / ours:.1f}x) |", flush=True)


def seconds_of(*arguments):
    start = time.perf_counter()
    ended = subprocess.run([sys.executable, *arguments], cwd=ROOT, capture_output=True, text=True)
    assert ended.returncode in (0, 1) and not ended.stderr, ended.stderr
    return time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parts = ["study", "offline"]
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--seeds", nargs="+", choices=SEEDS, default=list(SEEDS))
    parser.add_argument("--messages", type=int, default=1_000_000)
    parser.add_argument("--scratch", type=Path, default=Path(tempfile.gettempdir(), "quat-gpu-bench"))
    options = parser.parse_args()
    for seeds in options.seeds if "study" in options.only else ():
        study(seeds)
    if "offline" in options.only:
        offline(options.scratch, options.messages)


if __name__ == "__main__":
    main()
