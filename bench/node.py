"""The node beside a plain rclcpp node and a textbook rclpy node, all fed from C++. Prints Markdown.

usage: scripts/ros-python bench/node.py [--only cpu features tf window rate idle] [--soak MINUTES]

It needs a sourced ROS 2 with rclcpp, and CMake.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from types import SimpleNamespace

BENCH = Path(__file__).resolve().parent
BUILD = BENCH.parent / ".env" / f"bench-{os.environ.get('ROS_DISTRO', 'ros')}"
OURS, PLAIN, TEXTBOOK, TF2 = "quat_gpu_node", "plain", "textbook", "tf2"
LAGGING_SECONDS = 0.25
"""A node whose answers come later than this is not keeping up, though its queue has not overflowed yet."""
MOUNT_YAW_DEG = 30.0
MOUNTED = (f"mount_rpy_deg:=[0.0,0.0,{MOUNT_YAW_DEG}]", "unwrap:=true", "output_frame:=base_link")


@dataclass
class Contender:
    """A running node, and the feeder that is connected to it."""

    node: subprocess.Popen
    feeder: subprocess.Popen

    def cpu_seconds(self):
        """Of every thread of the node's process."""
        tasks = Path(f"/proc/{self.node.pid}/task").glob("*/schedstat")
        return sum(int(task.read_text().split()[0]) for task in tasks) / 1e9

    def megabytes(self, field="VmRSS"):
        lines = Path(f"/proc/{self.node.pid}/status").read_text().splitlines()
        return next(int(line.split()[1]) for line in lines if line.startswith(field)) / 1024

    def run(self, rate, seconds):
        """Send at that rate over all the topics together. Every answer is checked."""
        before = self.cpu_seconds()
        print(rate, seconds, file=self.feeder.stdin, flush=True)
        run = SimpleNamespace(**json.loads(self.feeder.stdout.readline()))
        assert run.worst_error < 2e-6, run
        run.cpu_us = (self.cpu_seconds() - before) / run.sent * 1e6
        run.kept_up = run.received == run.sent and run.slowest < LAGGING_SECONDS
        run.megabytes, run.own_megabytes = self.megabytes(), self.megabytes("RssAnon")
        return run


@contextmanager
def running(name, topic_count=1, parameters=(), also="", other_topics=0):
    """A warmed-up `Contender`. Only our node takes the `parameters`, or has the output `also`."""
    topics = [f"/imu{number}" for number in range(topic_count)]
    is_mounted = name == OURS and MOUNTED[0] in parameters
    parameters = (*parameters, f"topics:=[{','.join(topics)}]") if is_mounted else parameters
    command = {
        OURS: [
            sys.executable,
            "-m",
            "quat_gpu_node.ros",
            "--ros-args",
            *(f for p in parameters for f in ("-p", p)),
        ],
        PLAIN: [BUILD / "plain_node", *topics],
        TF2: [BUILD / "tf_node"],
        TEXTBOOK: [sys.executable, BENCH / "textbook_node.py", *topics],
    }[name]
    arguments = (name, topic_count, other_topics, MOUNT_YAW_DEG * is_mounted, also * (name in (OURS, TF2)))
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with (
        subprocess.Popen(command, stderr=subprocess.DEVNULL) as node,
        subprocess.Popen([BUILD / "feeder", *map(str, arguments)], text=True, **pipes) as feeder,
    ):
        try:
            contender = Contender(node, feeder)
            contender.run(100 * max(topic_count, 1), 2)
            yield contender
        finally:
            node.terminate()


def measure(work, names=(OURS, PLAIN, TEXTBOOK), **setup):
    results = []
    for name in names:
        with running(name, **setup) as contender:
            results.append(work(contender))
    return results


def row(title, figures, unit, digits=0, *, higher_is_better=False):
    """A peer's figure is None where it does not keep up."""
    ours, *peers = figures
    cells = [
        "falls behind"
        if peer is None
        else f"{peer:,.{digits}f} {unit} ({ours / peer if higher_is_better else peer / ours:.2g}x)"
        for peer in peers
    ]
    print(f"| {title} | {ours:,.{digits}f} {unit} | {' | '.join([*cells, ''][:2])} |", flush=True)


def steady(title, rate, seconds, topic_count=1, **setup):
    """Prints the CPU, and gives the runs; None for a peer that fell behind."""
    total = rate * topic_count
    ours, *peers = measure(lambda each: each.run(total, seconds), topic_count=topic_count, **setup)
    assert ours.received == ours.sent, ours
    runs = [ours, *(run if run.kept_up else None for run in peers)]
    row(f"CPU a message, {topic_count} × {rate:,} Hz{title}", [run and run.cpu_us for run in runs], "µs", 1)
    return runs


def highest_rate(contender):
    """Double until it fails, then halve the interval. Where the feeder is the limit, that is the answer."""
    rate, kept, failed = 1000, 0.0, float("inf")
    while failed > 1.06 * kept and rate > 1:
        run = contender.run(rate, 3)
        if not run.kept_up:
            failed = rate
        elif run.rate < 0.95 * rate:
            return max(kept, run.rate)
        else:
            kept = rate
        rate = min(2 * rate, (kept + failed) / 2)
    return kept


def idle_percent(contender, seconds):
    time.sleep(8)  # The last samples are still being judged.
    before = contender.cpu_seconds()
    time.sleep(seconds)
    return (contender.cpu_seconds() - before) / seconds * 100


def soak(minutes):
    print("| Minute | Resident memory | Lost |\n|--:|--:|--:|")
    with running(OURS, 8) as contender:
        for minute in range(1, minutes + 1):
            run = contender.run(8000, 60)
            print(f"| {minute} | {run.megabytes:.1f} MB | {run.sent - run.received} |", flush=True)


def build():
    """False where no rclcpp is sourced."""
    prefixes = os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep)
    if not any(Path(prefix, "share/rclcpp/cmake").is_dir() for prefix in prefixes):
        return False
    for arguments in (
        ["-S", BENCH / "rclcpp", "-B", BUILD, "-DCMAKE_BUILD_TYPE=Release"],
        ["--build", BUILD],
    ):
        subprocess.run(["cmake", *arguments], check=True, stdout=subprocess.DEVNULL)
    return True


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parts = ("cpu", "features", "tf", "window", "rate", "idle")
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--seconds", type=float, default=10.0, help="how long each steady run lasts")
    parser.add_argument("--soak", type=int, metavar="MINUTES", help="only watch our node's memory so long")
    options = parser.parse_args()
    if not build():
        print("Skipped: no ROS 2 with rclcpp is sourced.", file=sys.stderr)
        return
    if options.soak:
        soak(options.soak)
        return
    seconds, against_cpp = options.seconds, {"names": (OURS, PLAIN)}
    print(f"| Measure | {OURS} | rclcpp | Textbook rclpy |\n|---|--:|--:|--:|")
    if "cpu" in options.only:
        runs = {(n, rate): steady("", rate, seconds, n) for n in (1, 8) for rate in (200, 1000)}
        for count, share in product((1, 8), ("p50", "p99")):
            latencies = [run and getattr(run, share) * 1e6 for run in runs[count, 1000]]
            row(f"{share} latency, {count} × 1,000 Hz", latencies, "µs")
        row("Memory, 8 × 1,000 Hz", [run and run.megabytes for run in runs[8, 1000]], "MB")
        row("The same, without shared libraries", [run and run.own_megabytes for run in runs[8, 1000]], "MB")
    for count, rate in ((1, 200), (1, 1000), (8, 1000)) if "features" in options.only else ():
        steady(", a mount and `unwrap`", rate, seconds, count, parameters=MOUNTED, **against_cpp)
        for also in ("corrected", "batch"):
            steady(f", `{also}` too", rate, seconds, count, also=also, **against_cpp)
    if "tf" in options.only:
        pair = {"topic_count": 0, "parameters": ["tf_pairs:=[map:base]"], "also": "pair"}
        runs = measure(lambda each: each.run(200, seconds), (OURS, TF2), **pair)
        assert all(run.kept_up for run in runs), runs
        row("CPU a result, a TF pair of two links at 200 and 20 Hz", [run.cpu_us for run in runs], "µs", 1)
        (unheard,) = measure(lambda each: each.run(200, seconds), (OURS,), also="unheard")
        print(f"| CPU a message, 1 × 200 Hz, no subscriber | {unheard.cpu_us:.1f} µs | | |")
    if "window" in options.only:
        steady(", `batch_window` 0.02", 1000, seconds, 8, parameters=["batch_window:=0.02"], **against_cpp)
    for count in (1, 8) if "rate" in options.only else ():
        rates = measure(highest_rate, topic_count=count)
        row(f"Highest rate without loss, in all, on {count} topic(s)", rates, "Hz", higher_is_better=True)
    if "idle" in options.only:
        loads = measure(lambda each: idle_percent(each, seconds), (OURS,), topic_count=20, other_topics=280)
        print(f"| Idle, with 20 silent IMUs among 300 topics | {loads[0]:.2f}% of a core | | |")


if __name__ == "__main__":
    main()
