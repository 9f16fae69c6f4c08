"""Faults planted in real and simulated IMUs, and the time of `check`. Prints Markdown.

usage: python bench/health.py [--only study offline] [--bags BAG...]
"""

import argparse
import compileall
import random
import subprocess
import sys
import tempfile
import time
import warnings
from collections import Counter, defaultdict
from dataclasses import replace
from itertools import combinations, product
from pathlib import Path

import pytest
from recording_inputs import cached_input

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "test"))

from support import faults, motion  # noqa: E402
from support.health import Rig, checked  # noqa: E402

FIRST_SEED = 50
"""Most thresholds were chosen on the seeds below this."""
COLUMNS = ("Planted", "Flagged", "Each named", "Can show", "Of those, each named", "Wrong setting")
SETTINGS = {
    "wxyz": {"order": "wxyz"},
    "inverse": {"invert": True},
    "accel negated": {"accel_axes": "-x,-y,-z"},
    "accel y, z swapped": {"accel_axes": "x,z,y"},
    "gyro in degrees": {"gyro_scale": 0.0174533},
    "gyro x negated": {"gyro_axes": "-x,y,z"},
    "gyro y negated": {"gyro_axes": "x,-y,z"},
    "gyro z negated": {"gyro_axes": "x,y,-z"},
    "gyro y, z negated": {"gyro_axes": "x,-y,-z"},
    "gyro x, y swapped": {"gyro_axes": "y,x,z"},
}
DECODE_WITH_ROSBAGS = """
import gc, pathlib, sys
from rosbags.highlevel import AnyReader
gc.disable()
with AnyReader([pathlib.Path(sys.argv[1])]) as reader:
    for connection, _, data in reader.messages():
        reader.deserialize(data, connection.msgtype)
"""


def sound_sensors(seeds):
    for title in faults.REAL:
        try:
            yield "real", title, faults.real_imu(title)
        except pytest.skip.Exception as absence:
            print(f"{title}: {absence}", file=sys.stderr)
    for kind, seed in product(motion.KINDS, seeds):
        yield "simulated", f"{kind} {seed}", motion.simulate(kind, seed)[0]


def study(sensors, pairs):
    """Each sensor is also tried as a raw IMU, without its orientation."""
    warnings.filterwarnings("ignore", "Gimbal lock")
    parts = {name: part for name, (part, _, _) in faults.FAULTS.items()}
    every_pair = [both for both in combinations(parts, 2) if parts[both[0]] != parts[both[1]]]
    # Only an orientation can take gravity out.
    of_vectors = [(name,) for name, part in parts.items() if part != "quat" and name != "gravity removed"]
    counts, rng = defaultdict(Counter), random.Random(0)
    for group, title, sensor in sensors:
        trials = {"one, raw IMU": (replace(sensor, quat=0 * sensor.quat), of_vectors)}
        if sensor.quat[:, :3].any():
            trials |= {"one": (sensor, [*zip(parts)]), "two": (sensor, rng.sample(every_pair, pairs))}
        for kind, (imu, plantings) in trials.items():
            before = faults.named(checked(imu)) | faults.OF_THE_MOTION
            live = set().union(*map(faults.named, Rig(live=True).reports(imu) if kind != "two" else ()))
            for code in sorted((before | live) - faults.OF_THE_MOTION) if kind != "two" else ():
                print(f"{title} ({kind}), with nothing planted: {code}", file=sys.stderr)
            for planted in plantings:
                counts[group, kind].update(outcomes(title, imu, planted, before))
    print(f"\n| Sensors | Faults | {' | '.join(COLUMNS)} |\n|---|---|{'--:|' * len(COLUMNS)}")
    for (group, kind), count in sorted(counts.items()):
        print(f"| {group} | {kind} | {' | '.join(f'{count[name]:,}' for name in COLUMNS)} |")


def outcomes(title, imu, planted, before):
    """The columns in which this trial counts."""
    status = checked(faults.plant(imu, *planted))
    settings = faults.outright_settings(status)
    right = {name: value for fault in planted for name, value in SETTINGS.get(fault, {}).items()}
    is_wrong = not settings.items() <= right.items()
    is_named = all(
        faults.is_named(fault, status) and faults.FAULTS[fault][2] not in before for fault in planted
    )
    can_show = all(faults.can_show(imu, fault, [*{*planted} - {fault}]) for fault in planted)
    if is_wrong or (can_show and not is_named):
        print(f"{title}, {' + '.join(planted)}: {settings if is_wrong else 'missed'}", file=sys.stderr)
    found = True, faults.named(status) - before, is_named, can_show, can_show and is_named, is_wrong
    return [name for name, holds in zip(COLUMNS, found, strict=True) if holds]


def offline(scratch, count):
    compileall.compile_dir(ROOT / "quat_gpu_node", quiet=2)  # The installed peer has its bytecode too.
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
    parser.add_argument("--seeds", type=int, default=5, help="simulated sensors of each kind")
    parser.add_argument("--pairs", type=int, default=30, help="random pairs of faults in each sensor")
    parser.add_argument("--bags", nargs="+", type=Path, help="plant in these sound IMUs instead")
    parser.add_argument("--messages", type=int, default=1_000_000)
    parser.add_argument("--scratch", type=Path, default=Path(tempfile.gettempdir(), "quat-gpu-bench"))
    options = parser.parse_args()
    if "study" in options.only:
        own = (("given", bag.name, faults.imu_of(bag)) for bag in options.bags or ())
        seeds = range(FIRST_SEED, FIRST_SEED + options.seeds)
        study(own if options.bags else sound_sensors(seeds), options.pairs)
    if "offline" in options.only:
        offline(options.scratch, options.messages)


if __name__ == "__main__":
    main()
