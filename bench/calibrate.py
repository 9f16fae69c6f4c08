"""The accuracy of `quat-gpu calibrate` on seeded simulations, and its time beside `convert` and allantools.

usage: python bench/calibrate.py [--drives 40] [--rests 40] [--minutes 60] [--hours 3] [--only PART]

The last table needs allantools.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import warnings
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from recording_inputs import write_mcap
from recordings import best_run, print_headings, print_row
from scipy.spatial.transform import Rotation

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "test"))
from support.drive_bags import drive_messages, imu_series  # noqa: E402
from support.driving import Drive, resting  # noqa: E402

import quat_gpu_node as qg  # noqa: E402

OURS = ["-m", "quat_gpu_node"]
HEADINGS = ["Measured", "Given in", "Median error", "Largest error", "Median bound", "Within the bound"]
PEER = """
import json, sys
from pathlib import Path
import allantools, numpy as np
from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_typestore
with AnyReader([Path(sys.argv[1])], default_typestore=get_typestore(Stores.LATEST)) as reader:
    rows = np.empty((reader.message_count, 6))
    for row, (connection, _, data) in enumerate(reader.messages()):
        imu = reader.deserialize(data, connection.msgtype)
        gyro, accel = imu.angular_velocity, imu.linear_acceleration
        rows[row] = gyro.x, gyro.y, gyro.z, accel.x, accel.y, accel.z
curves = [allantools.oadev(axis, 400, "freq", "octave")[1].tolist() for axis in rows.T]
Path(sys.argv[2]).write_text(json.dumps(curves))
"""


def write(path, messages):
    write_mcap(path, ((message[:2], *message[2:]) for message in messages))
    return path


def print_errors(title, count, pairs, unit):
    errors, bounds = np.abs(np.reshape(pairs, (-1, 2))).T
    figures = (f"{each:.2g}{unit}" for each in (np.median(errors), errors.max(), np.median(bounds)))
    print_row([title, f"{len(pairs)} of {count}", *figures, f"{np.mean(errors <= bounds):.0%}"])


def drives(count, scratch):
    for title, odometry, top_speed in (("with odometry", True, 1.5), ("of a car with only GPS", False, 8)):
        found = {"tilt": [], "yaw": [], "world": [], "time": []}
        for seed in range(1000, 1000 + count):
            rng = np.random.default_rng(seed)
            mount, offset, late = (
                Rotation.random(random_state=seed),
                rng.uniform(-180, 180),
                rng.uniform(-0.1, 0.1),
            )
            angles = mount.as_euler("xyz", degrees=True)
            drive = Drive(
                seed, mount=angles, heading_error=offset, top_speed=top_speed, reversing=0.1 * odometry
            )
            path = write(scratch / "drive.mcap", drive_messages(drive, odometry=odometry, imu_late_s=late))
            measured = qg.calibrate(path).imus[0].measurements
            if each := measured.get("mount_rpy_deg"):
                error = (Rotation.from_euler("xyz", each.value, degrees=True) * mount.inv()).as_rotvec(
                    degrees=True
                )
                found["tilt"].append((np.abs(error[:2]).max(), each.uncertainty[0]))
                found["yaw"].append((error[2], each.uncertainty[2]))
            if each := measured.get("world_rpy_deg"):
                found["world"].append(((each.value[2] - offset + 180) % 360 - 180, each.uncertainty[2]))
            if each := measured.get("time_offset"):
                found["time"].append((1e3 * (each.value + late), 1e3 * each.uncertainty))
        names = "The mount's tilt", "The mount's yaw", "The world's yaw", "The time offset"
        for name, pairs, unit in zip(names, found.values(), ("°", "°", "°", " ms"), strict=True):
            if pairs:
                print_errors(f"{name}, {title}", count, pairs, unit)


def rests(count, scratch):
    truths = {"noise_density": (2e-4, 2e-3), "random_walk": (1e-5, 1e-4)}
    found = {term: [] for term in truths}
    for seed in range(1000, 1000 + count):
        path = write(scratch / "rest.mcap", imu_series(*resting(seed, 7200, 10, *truths.values())))
        measured = qg.calibrate(path).imus[0].measurements
        for term, both in truths.items():
            for part, truth in zip(("gyro", "accel"), both, strict=True):
                if each := measured.get(f"{part}_{term}"):
                    found[term].append((100 * (each.value / truth - 1), 100 * each.uncertainty / truth))
    for term, pairs in found.items():
        print_errors(f"The {term.replace('_', ' ')}, from two hours", 2 * count, pairs, "%")


def cells(run):
    return f"{run.cpu_seconds:.1f} s, {run.megabytes:.0f} MB"


def an_hour(minutes, scratch):
    drive = Drive(seconds=60 * minutes, rate=200, mount=(90, 0, -90), heading_error=114)
    path, out = write(scratch / "hour.mcap", drive_messages(drive)), scratch / "out.parquet"
    ours = best_run([*OURS, "calibrate", path], out, 2)
    convert = best_run([*OURS, "convert", path, "-o", out], out, 2)
    ratio = f"{ours.cpu_seconds / convert.cpu_seconds:.1f}x as long"
    print_row([f"{minutes:g} min of driving at 200 Hz", cells(ours), f"`convert`: {cells(convert)}", ratio])


def long_rest(hours, scratch):
    seconds, imu = resting(0, 3600 * hours, 400)
    parts = (slice(start, start + 100_000) for start in range(0, len(seconds), 100_000))
    messages = (
        each for rows in parts for each in imu_series(seconds[rows], [column[rows] for column in imu])
    )
    path, out = write(scratch / "rest.mcap", messages), scratch / "out.json"
    del seconds, imu
    ours = best_run([*OURS, "calibrate", path, "--kalibr", out], out, 1)
    theirs = best_run(["-c", PEER, path, out], out, 1)
    printed = subprocess.check_output([sys.executable, *OURS, "calibrate", path, "--json"], cwd=ROOT)
    allan = json.loads(printed)["imus"][0]["allan"]
    curves = np.hstack((allan["gyro"], allan["accel"])).T
    apart = np.abs(curves / np.array(json.loads(out.read_text()))[:, : curves.shape[1]] - 1).max()
    ratio = f"{theirs.cpu_seconds / ours.cpu_seconds:.1f}x faster; the curves differ by {apart:.0e}"
    print_row(
        [f"{hours:g} h at rest at 400 Hz", cells(ours), f"rosbags and allantools: {cells(theirs)}", ratio]
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parts = {
        "drives": (drives, 40),
        "rests": (rests, 40),
        "minutes": (an_hour, 60),
        "hours": (long_rest, 3.0),
    }
    for name, (_, size) in parts.items():
        parser.add_argument(f"--{name}", type=type(size), default=size)
    parser.add_argument("--only", choices=parts)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as scratch:
        for name, (measure, _) in parts.items():
            if name == "drives":
                print_headings(HEADINGS)
            if name == "minutes":
                print()
                print_headings(["Recording", "`calibrate`", "Beside", "Result"])
            if options.only in (None, name) and (name != "hours" or find_spec("allantools")):
                measure(getattr(options, name), Path(scratch))


if __name__ == "__main__":
    main()
