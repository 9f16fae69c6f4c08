"""The node beside the textbook node, both publishing angles to a subscriber. Prints Markdown.

usage: scripts/ros-python bench/node.py [--only cpu window rate idle] [--most-hz 250]
"""

import argparse
import time
from pathlib import Path

import numpy as np
from node_driver import Driver

from quat_gpu_node.ros.session import ros_node

TEXTBOOK = str(Path(__file__).with_name("textbook_node.py"))
OURS, PEERS = "quat_gpu_node", ("Textbook", "Textbook on `EventsExecutor`")
LAGGING_SECONDS = 0.25
"""A node whose answers come later than this is not keeping up, though its queue has not overflowed yet."""


def contenders(node, topic_count=1, window=0.0):
    """Each node in turn, running and warmed up."""
    topics = [f"/imu{number}" for number in range(topic_count)]
    for name, arguments in (
        (OURS, ["-m", "quat_gpu_node.ros", "--ros-args", "-p", f"batch_window:={window}"]),
        ("textbook", [TEXTBOOK, "default", *topics]),
        ("textbook", [TEXTBOOK, "events", *topics]),
    ):
        with Driver(node, name, arguments, topics) as driver:
            yield driver


def row(title, figures, unit, digits=0, higher_is_better=False):
    ours, *peers = figures
    ratios = [ours / peer if higher_is_better else peer / ours for peer in peers]
    cells = [f"{peer:,.{digits}f} {unit} ({ratio:.1f}x)" for peer, ratio in zip(peers, ratios, strict=True)]
    print(f"| {title} | {ours:,.{digits}f} {unit} | {' | '.join(cells)} |", flush=True)


def steady(node, rate, seconds, window):
    runs = [driver.run(rate, seconds) for driver in contenders(node, window=window)]
    where = f"at {rate:,g} Hz" + (f", `batch_window` {window:g}" if window else "")
    if any(run.lost or np.median(run.latency) > LAGGING_SECONDS for run in runs):
        where += " (a node fell behind: lower --most-hz)"
    row(f"CPU a message {where}", [run.cpu_per_message * 1e6 for run in runs], "µs")
    if not window:
        for percent in (50, 99):
            row(
                f"p{percent} latency {where}",
                [np.percentile(r.latency, percent) * 1e3 for r in runs],
                "ms",
                2,
            )


def highest_rate(driver, rate, seconds):
    """Double until it fails, then halve the interval. Where the driver is the limit, that is the answer."""
    kept, failed = 0.0, np.inf
    while failed > 1.1 * kept and rate > 1:
        run = driver.run(rate, seconds)
        if run.lost or run.latency.max() > LAGGING_SECONDS:
            failed = rate
        elif run.rate < 0.9 * rate:
            return max(kept, run.rate)
        else:
            kept = rate
        rate = 2 * rate if failed == np.inf else (kept + failed) / 2
    return kept


def idle(driver, seconds):
    time.sleep(5)  # The last samples are still being judged.
    before = driver.cpu_seconds()
    time.sleep(seconds)
    return (driver.cpu_seconds() - before) / seconds * 100, driver.megabytes()


def soak(node, rate, minutes):
    arguments = ["-m", "quat_gpu_node.ros"]
    print("| Minute | Resident memory | Lost |\n|--:|--:|--:|")
    with Driver(node, OURS, arguments, ["/imu0"]) as driver:
        for minute in range(1, minutes + 1):
            lost = driver.run(rate, 60).lost
            print(f"| {minute} | {driver.megabytes():.1f} MB | {lost} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parts = ("cpu", "window", "rate", "idle")
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument(
        "--most-hz", type=float, default=1000.0, help="caps the steady rates, for slow machines"
    )
    parser.add_argument("--seconds", type=float, default=15.0, help="how long each steady run lasts")
    parser.add_argument(
        "--soak", type=int, metavar="MINUTES", help="only watch our node's memory for so long"
    )
    options = parser.parse_args()
    usual_hz, fast_hz = min(200, options.most_hz), min(1000, options.most_hz)
    with ros_node("driver", []) as node:
        if options.soak:
            soak(node, usual_hz, options.soak)
            return
        print(f"| Measure | {OURS} | {' | '.join(PEERS)} |\n|---|---|---|---|")
        if "cpu" in options.only:
            steady(node, usual_hz, options.seconds, 0.0)
        if "window" in options.only:
            # As many samples share a batch at a capped rate as at the full one.
            steady(node, fast_hz, options.seconds, 0.02 * 1000 / fast_hz)
        for count in (1, 16) if "rate" in options.only else ():
            rates = [highest_rate(driver, usual_hz, 3) for driver in contenders(node, count)]
            row(f"Highest rate without loss, over {count} topic(s)", rates, "Hz", higher_is_better=True)
        if "idle" in options.only:
            loads, sizes = zip(*(idle(driver, options.seconds) for driver in contenders(node)), strict=True)
            print(f"| Idle, of one core | {' | '.join(f'{load:.2f}%' for load in loads)} |")
            print(f"| Resident memory | {' | '.join(f'{size:.0f} MB' for size in sizes)} |")


if __name__ == "__main__":
    main()
