"""The convention check on simulated IMUs, and what health costs live and offline. Prints Markdown.

usage: python bench/health.py [--only study live offline]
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

from support import messages, motion  # noqa: E402
from support.health import START_NS, TOPIC, Rig, alarms, checked, outcome  # noqa: E402

from quat_gpu_node.columns import Want  # noqa: E402
from quat_gpu_node.messages import Decoder, motion_extras  # noqa: E402
from quat_gpu_node.ros.backlog import Backlog  # noqa: E402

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


def live(rate=200, seconds=24):
    """In real time and between the node's other work, since a tick finds the caches cold."""
    imu, definition = motion.tumbling(seconds, rate), messages.definition(messages.IMU)
    times = [START_NS + round(second * 1e9) for second in imu.seconds]
    rows = zip(imu.quat, times, imu.gyro, imu.accel, strict=True)
    raw = [messages.imu(tuple(q), stamp, gyro=tuple(g), accel=tuple(a)) for q, stamp, g, a in rows]
    rig, decoder = Rig(live=True), Decoder(definition)
    backlog = Backlog(Decoder(definition, extras=motion_extras(decoder.source)))
    spent, warm_up = Counter(), 8 * rate
    for number, (message, stamp) in enumerate(zip(raw, times, strict=True)):
        time.sleep(1 / rate)
        start = time.thread_time()
        (batch,) = rig.pipeline.process({TOPIC: decoder.decode_each([message], [stamp])}, Want.RPY)
        computed, before = time.thread_time(), time.perf_counter()
        backlog.messages += [message]
        backlog.log_time_ns += [stamp]
        rig.health.count(None, batch)
        counting, counted = time.perf_counter() - before, time.thread_time()
        if (number + 1) % rate == 0:
            backlog.hand_to(rig.health)
            status = rig.status()
            spent["Health, at reports"] += (time.thread_time() - counted) * (number >= warm_up)
        if number >= warm_up:
            spent.update({"Decoding and computing": computed - start, "Health, for each batch": counting})
    assert (status.values["convention"], status.values["samples"]) == ("consistent", len(raw))
    print(f"\n| At {rate} Hz | CPU a second |\n|---|--:|")
    for name, total in spent.items():
        print(f"| {name} | {total / (len(raw) - warm_up) * rate * 1e3:.2f} ms |")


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
    parts = ["study", "live", "offline"]
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--seeds", nargs="+", choices=SEEDS, default=list(SEEDS))
    parser.add_argument("--messages", type=int, default=1_000_000)
    parser.add_argument("--scratch", type=Path, default=Path(tempfile.gettempdir(), "quat-gpu-bench"))
    options = parser.parse_args()
    for seeds in options.seeds if "study" in options.only else ():
        study(seeds)
    if "live" in options.only:
        live()
    if "offline" in options.only:
        offline(options.scratch, options.messages)


if __name__ == "__main__":
    main()
