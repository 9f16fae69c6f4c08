"""The time of `quat-gpu calibrate` beside `convert` and, if it is installed, allantools.

usage: python bench/calibrate.py [--minutes 60] [--hours 3]
"""

import argparse
import json
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from recording_inputs import write_mcap
from recordings import best_run, print_headings, print_row

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "test"))
from support.drive_bags import drive_messages, imu_series  # noqa: E402
from support.driving import Drive, resting  # noqa: E402

OURS = ["-m", "quat_gpu_node"]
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
    parser.add_argument("--minutes", type=float, default=60)
    parser.add_argument("--hours", type=float, default=3)
    options = parser.parse_args()
    print_headings(["Recording", "`calibrate`", "Beside", "Result"])
    with tempfile.TemporaryDirectory() as scratch:
        an_hour(options.minutes, Path(scratch))
        if find_spec("allantools"):
            long_rest(options.hours, Path(scratch))


if __name__ == "__main__":
    main()
