"""The accuracy and time of `quat-gpu align`, beside evo's alignment and beside `convert`.

usage: python bench/align.py [--data FOLDER] [--minutes 60]

FOLDER holds tum_fr1_xyz.txt and euroc_v102.csv, the ground truth of those data sets. evo must be importable.
"""

import argparse
import json
import struct
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from recording_inputs import IMU, START_NS, STEP_NS, imu_messages, write_mcap
from recordings import best_run, print_headings, print_row
from scipy.spatial.transform import Rotation

ROOT = Path(__file__).resolve().parents[1]
MOUNT, WORLD = Rotation.from_euler("xyz", [[85, -20, 130], [10, 25, -70]], degrees=True)
OFFSET = 0.1234
OURS = ["-m", "quat_gpu_node"]
EVO = """
import json, sys
from evo.core import metrics, sync
from evo.tools.file_interface import read_tum_trajectory_file as read
reference, own = sync.associate_trajectories(*map(read, sys.argv[1:3]), offset_2=float(sys.argv[3]))
world, _, _ = own.align(reference)
error = metrics.APE(metrics.PoseRelation.rotation_angle_deg)
error.process_data((reference, own))
print(json.dumps([world.tolist(), error.get_statistic(metrics.StatisticsType.rmse)]))
"""


def sensed(body):
    """Quaternions with an RMS noise of 0.5°."""
    noise = np.random.default_rng(0).normal(0, np.radians(0.5) / np.sqrt(3), (len(body), 3))
    return (WORLD.inv() * body * MOUNT * Rotation.from_rotvec(noise)).as_quat()


def printed(arguments):
    return json.loads(subprocess.check_output([sys.executable, *arguments], cwd=ROOT))


def off(found, truth):
    return f"{np.degrees((found * truth.inv()).magnitude()):.3f}°"


def our_cells(arguments):
    """The errors of the mount, the world and the offset, and the RMS that is left."""
    found = printed(arguments)
    mount, world, offset = found["settings"].values()
    mount, world = Rotation.from_euler("xyz", [mount, world], degrees=True)
    return [
        off(mount, MOUNT),
        off(world, WORLD),
        f"{abs(offset - OFFSET) * 1e3:.2f} ms",
        f"{found['rms_deg']:.2f}°",
    ]


def beside_evo(data, scratch):
    print_headings(["File", "Tool", "Mount error", "World error", "Offset error", "RMS left", "Time"])
    tum, euroc = np.loadtxt(data / "tum_fr1_xyz.txt"), np.loadtxt(data / "euroc_v102.csv", delimiter=",")
    euroc = np.column_stack([euroc[:, 0] / 1e9, euroc[:, [1, 2, 3, 5, 6, 7, 4]]])
    reference, own, unused = (str(scratch / name) for name in ("reference.txt", "own.txt", "unused"))
    for title, rows in (("TUM fr1_xyz", tum), ("EuRoC V1_02", euroc)):
        copy = [rows[:, 0] - OFFSET, WORLD.inv().apply(rows[:, 1:4]), sensed(Rotation.from_quat(rows[:, 4:]))]
        for path, table in ((reference, rows), (own, np.column_stack(copy))):
            np.savetxt(path, table, "%.9f", header="timestamp tx ty tz qx qy qz qw")
        ours = [*OURS, "align", own, "--relative-input", reference, "--json"]
        theirs = ["-c", EVO, reference, own, str(OFFSET)]
        world, rms = printed(theirs)
        evo_cells = ["not found", off(Rotation.from_matrix(world), WORLD), "given", f"{rms:.2f}°"]
        for tool, command, cells in (("`align`", ours, our_cells(ours)), ("evo", theirs, evo_cells)):
            print_row([title, tool, *cells, f"{best_run(command, Path(unused), 3).cpu_seconds:.2f} s"])
    print()


def two_imus(count):
    """Messages of a body that sways at 200 Hz, and of a second sensor on it."""
    seconds, random = np.arange(count) * STEP_NS / 1e9, np.random.default_rng(1)
    waves = zip(random.uniform(0.2, 2.5, (4, 3)), random.uniform(0, 7, (4, 3)), strict=True)
    body = Rotation.from_euler(
        "xyz", sum(0.4 * np.sin(np.outer(seconds, rate) + phase) for rate, phase in waves)
    )
    quats = zip(body.as_quat().tolist(), sensed(body).tolist(), strict=True)
    for row, ((_, log_time_ns, data), pair) in enumerate(zip(imu_messages(count), quats, strict=True)):
        for topic, quat, late_ns in zip(("/body", "/imu"), pair, (0, -round(OFFSET * 1e9)), strict=True):
            stamp = struct.pack("<iI", *divmod(START_NS + row * STEP_NS + late_ns, 10**9))
            yield (
                (topic, IMU[1]),
                log_time_ns,
                data[:4] + stamp + data[12:28] + struct.pack("<4d", *quat) + data[60:],
            )


def beside_convert(minutes, scratch):
    bag, out = scratch / "two.mcap", scratch / "out.parquet"
    write_mcap(bag, two_imus(round(minutes * 60e9 / STEP_NS)))
    pair = [str(bag), "--topic", "/imu", "--relative-to", "/body"]
    ours = [*OURS, "align", *pair, "--json"]
    align, compare, convert = (
        best_run(command, out, 3).cpu_seconds
        for command in (ours, *([*OURS, "convert", *given, "-o", str(out)] for given in (pair, pair[:1])))
    )
    print_headings(
        [
            "Two IMUs",
            "Mount error",
            "World error",
            "Offset error",
            "RMS left",
            "`align`",
            "`convert`",
            "With `--relative-to`",
        ]
    )
    times = [f"{align:.2f} s", *(f"{other:.2f} s ({align / other:.1f}x)" for other in (convert, compare))]
    print_row([f"{minutes:g} min at 200 Hz", *our_cells(ours), *times])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=ROOT.parent / "shared" / "data")
    parser.add_argument("--minutes", type=float, default=60)
    options = parser.parse_args()
    if not (find_spec("evo") and (options.data / "tum_fr1_xyz.txt").exists()):
        print("skipped: this needs evo, and the two files in --data", file=sys.stderr)
        return
    with tempfile.TemporaryDirectory() as scratch:
        beside_evo(options.data, Path(scratch))
        beside_convert(options.minutes, Path(scratch))


if __name__ == "__main__":
    main()
