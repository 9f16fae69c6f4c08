"""The page in Chromium, which paints without a GPU here.

live: frame rate and memory with four noisy 1 kHz streams overlaid. Each sample comes as a `batch` message of
its own, which is the worst case, and the first stream has `vectors` too. All is real
from those messages' bytes to the pixels; DDS is left out.

report: the size of a long recording's report, the time to write and to open it, and its one-sample spikes.
With --imu it has a gyro and an accelerometer too.
"""

import argparse
import base64
import json
import os
import resource
import subprocess
import sys
import threading
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
from pyarrow import csv
from scipy.spatial.transform import Rotation

from quat_gpu_node.monitor.board import Board
from quat_gpu_node.monitor.rows import ROW
from quat_gpu_node.outputs.cloud_reader import CloudReader
from quat_gpu_node.outputs.topics import BATCH, VECTORS, encode

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "test"))
from support.browser import chromium
from support.monitor import batch, served

STREAMS, RATE, SECONDS_BETWEEN_LOOKS, HEAD_START, SPIKES = 4, 1000, 0.025, 20, 100
COUNT_FRAMES = """
window.counts = {frames: 0, figures: 0};
const context = document.querySelector("canvas").getContext("2d"), clear = context.clearRect;
context.clearRect = (...box) => { counts.frames++; clear.apply(context, box); };
const figure = document.querySelector(".figure strong");
new MutationObserver(() => counts.figures++).observe(figure, {childList: true});
"""
TAKE_COUNTS = (
    "const taken = [counts.frames, counts.figures]; counts.frames = counts.figures = 0; return taken"
)


class Feed(threading.Thread):
    """Stands for the node and for the monitor's subscriptions. Only the monitor's share is in `cpu`."""

    def __init__(self, board):
        super().__init__(daemon=True)
        self.board, self.cpu = board, 0.0

    def run(self):
        readers = [CloudReader(f"/imu{number}") for number in (*range(STREAMS), 0)]
        waiting, random = [[] for _ in readers], np.random.default_rng(0)
        began, sent = time.monotonic() - HEAD_START, 0
        while True:
            due = int((time.monotonic() - began) * RATE)
            while (made := sent + len(waiting[0])) < due:
                seconds = np.arange(made, made + RATE // 10) / RATE
                for number, messages in enumerate(waiting):
                    phase = seconds + number
                    angles = np.c_[30 * np.sin(phase), 88 * np.sin(phase / 3), 50 * phase]
                    noisy = batch(seconds, angles + random.normal(0, 1, angles.shape))
                    noisy.samples.extras = {
                        name: random.normal(0, 1, angles.shape) for name in ("gyro", "accel")
                    }
                    output = VECTORS if number == STREAMS else BATCH
                    messages += encode(output, noisy, cloud_span_ns=1)[0].tolist()
            start = time.thread_time()
            for reader, messages in zip(readers, waiting, strict=True):
                for rows in reader.read(messages[: due - sent]):
                    if rows.samples.extras:
                        self.board.add_vectors("/quat_gpu_node", rows)
                    else:
                        self.board.add("/quat_gpu_node", None, rows)
                del messages[: due - sent]
            self.cpu, sent = self.cpu + time.thread_time() - start, due
            time.sleep(SECONDS_BETWEEN_LOOKS)


def resident_mb():
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


def measure(page, feed, seconds):
    def metrics():
        found = page.driver.execute_cdp_cmd("Performance.getMetrics", {})["metrics"]
        return {metric["name"]: metric["value"] for metric in found}

    page.run(TAKE_COUNTS)
    began, cpu, before = time.monotonic(), feed.cpu, metrics()
    time.sleep(seconds)
    (frames, figures), seconds, after = page.run(TAKE_COUNTS), time.monotonic() - began, metrics()
    page.driver.execute_cdp_cmd("HeapProfiler.collectGarbage", {})
    heap = page.driver.execute_cdp_cmd("Runtime.getHeapUsage", {})
    return {
        "frames/s": frames / seconds,
        "figures/s": figures / seconds,
        "page CPU ms/frame": 1000 * (after["ProcessTime"] - before["ProcessTime"]) / frames,
        "page heap MB": (heap["usedSize"] + heap["backingStorageSize"]) / 1e6,
        "DOM nodes": metrics()["Nodes"],
        "monitor MB": resident_mb(),
        "feed CPU %": 100 * (feed.cpu - cpu) / seconds,
        "load average": os.getloadavg()[0],
    }


def live(minutes):
    feed = Feed(Board())
    with chromium() as page, served(feed.board) as url:
        feed.start()
        page.open(url).until(lambda: len(page.texts(".chip")) == STREAMS)
        for number in range(2, STREAMS + 1):
            page.click(f".chip:nth-child({number}) input")
        page.run(COUNT_FRAMES)
        page.driver.execute_cdp_cmd("Performance.enable", {})
        for part in range(1, 11):
            row = {"minute": minutes * part / 10, **measure(page, feed, minutes * 6)}
            if part == 1:
                print(f"| {' | '.join(row)} |\n|{'---|' * len(row)}")
            if part in (1, 10):  # The first and the last show whether anything grows.
                print(f"| {' | '.join(f'{value:.1f}' for value in row.values())} |", flush=True)
        page.close()


def write_table(path, samples, spikes, imu):
    """A noisy 1 kHz stream that rocks and turns, with a roll of 60° in the rows `spikes`."""
    random, names = np.random.default_rng(0), ["time", "qx", "qy", "qz", "qw"]
    names += [f"{vector}_{axis}" for vector in ("gyro", "accel") for axis in "xyz"] * imu
    with csv.CSVWriter(path, pa.schema((name, pa.float64()) for name in names)) as writer:
        for rows in np.array_split(np.arange(samples), samples // 100_000 + 1):
            seconds = rows / RATE
            angles = np.c_[20 * np.sin(seconds / 50), 40 * np.sin(seconds / 300), seconds / 3]
            angles += random.normal(0, 0.3, angles.shape)
            angles[np.isin(rows, spikes), 0] = 60
            quat = Rotation.from_euler("xyz", angles, degrees=True).as_quat().round(7)
            vectors = random.normal((0, 0, 0, 0, 0, 9.8), 0.02, (len(rows), 6)).round(4).T if imu else ()
            writer.write(pa.table([1000 + seconds, *quat.T, *vectors], names=names))


def report(samples, imu):
    spikes = np.linspace(7, samples - 7, SPIKES).astype(int)
    with TemporaryDirectory() as folder, chromium() as page:
        table, html = Path(folder, "long.csv"), Path(folder, "long.html")
        write_table(table, samples, spikes, imu)
        began = time.monotonic()
        subprocess.run([sys.executable, "-m", "quat_gpu_node", "report", table, "-o", html], check=True)
        writing, peak = time.monotonic() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e3
        page.open(html.as_uri())
        opening = page.run("return performance.now()") / 1000
        rows = np.frombuffer(base64.b64decode(json.loads(page.text("#report"))["streams"][0]["rows"]), ROW)
        kept = np.isin(spikes, np.rint(rows["time"][rows["rpy"][:, 0] > 1] * RATE)).sum()
        print(f"{samples:,} samples: written in {writing:.1f} s with {peak:.0f} MB of memory,")
        print(f"{html.stat().st_size / 1e6:.1f} MB, {len(rows):,} samples kept, {kept} of {SPIKES} spikes,")
        print(f"drawn {opening:.2f} s after opening, at load average {os.getloadavg()[0]:.1f}")
        page.close()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", choices=("live", "report"))
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--samples", type=int, default=10_000_000)
    parser.add_argument("--imu", action="store_true")
    options = parser.parse_args()
    live(options.minutes) if options.part == "live" else report(options.samples, options.imu)


if __name__ == "__main__":
    main()
