"""The node beside imu_filter_madgwick and imu_transformer, and in front of robot_localization's EKF.

usage: scripts/ros-python bench/raw_imu.py [--seconds 20] [--peers FOLDER] [--broad TRIAL.mat ...]

It needs a sourced ROS 2 with those three packages, or their programs in `--peers`. Prints Markdown.
"""

import argparse
import struct
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import rclpy
from ament_index_python import get_package_prefix
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import Quaternion, Transform, TransformStamped, Vector3
from nav_msgs.msg import Odometry
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.serialization import deserialize_message, serialize_message
from rclpy.time import Time
from scipy.io import loadmat
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import Imu, MagneticField
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage
from vqf import VQF

from quat_gpu_node.ros.rclpy_private import taker

RATE, ACCEL_EVERY = 200, 2
WARM_UP_SECONDS = 35
"""Until its history is full, the audit measures every second."""
FRAME, OPTICAL = "camera_imu_optical_frame", Rotation.from_euler("xyz", (-90, 0, -90), degrees=True)
PACKAGES = {"imu_filter_madgwick_node": "imu_filter_madgwick", "imu_transformer_node": "imu_transformer"}
OURS = [sys.executable, "-m", "quat_gpu_node.ros"]
TO_BASE = "-p fuse:=true -p target_frame:=base_link -p gyro_stddev:=[0.01,0.01,0.01]"
EKF = "-p print_diagnostics:=true -p publish_tf:=false -p imu0:=/split/data -p odom0:=/wheels"
EKF_INPUTS = {"imu0": (3, 4, 9, 10, 11), "odom0": (6, 7, 8)}
"""Roll, pitch and the three rates from the IMU, and the velocity from the wheels."""


class Bench:
    def __init__(self, peers):
        self.node, self._peers = rclpy.create_node("bench"), peers

    @contextmanager
    def running(self, program, arguments):
        package = PACKAGES.get(program, "robot_localization")
        folder = program and (self._peers or Path(get_package_prefix(package), "lib", package))
        command = [*([folder / program] if program else OURS), "--ros-args", *arguments.split()]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
            try:
                yield process
            finally:
                process.kill()

    def listen(self, message_class, topic):
        """What gives the messages since its last call."""
        take = taker(self.node.create_subscription(message_class, topic, print, 100_000))
        return lambda: [deserialize_message(data, message_class) for data, _ in iter(take, None)]

    def advertise(self, message_class, topic):
        publisher = self.node.create_publisher(message_class, topic, 1000)
        deadline = time.monotonic() + 60
        while not publisher.get_subscription_count():
            assert time.monotonic() < deadline, f"nothing reads {topic}"
            time.sleep(0.1)
        return publisher


def header(stamp_ns, frame=FRAME):
    return Header(stamp=Time(nanoseconds=int(stamp_ns)).to_msg(), frame_id=frame)


def vector(values):
    return Vector3(**dict(zip("xyz", map(float, values), strict=True)))


def raw_imu(stamp_ns, gyro=(0, 0, 0), accel=(0, 0, 0)):
    imu = Imu(header=header(stamp_ns), angular_velocity=vector(gyro), linear_acceleration=vector(accel))
    imu.orientation_covariance[0] = -1.0
    return serialize_message(imu)


def attitude(seconds):
    angles = 20 * np.sin(seconds), 15 * np.sin(0.7 * seconds), 40 * np.sin(0.3 * seconds)
    return Rotation.from_euler("xyz", np.transpose(angles), degrees=True)


def rotations_of(quaternions):
    return Rotation.from_quat([(q.x, q.y, q.z, q.w) for q in quaternions])


def stamps_ns(messages):
    return np.array([Time.from_msg(message.header.stamp).nanoseconds for message in messages])


def rms_deg(got, truth):
    """Of the tilt's error, and of the whole."""
    ups = [each.inv().apply([0, 0, 1]) for each in (got, truth)]
    errors = np.arccos(np.minimum((ups[0] * ups[1]).sum(axis=1), 1)), (got * truth.inv()).magnitude()
    return [np.degrees(np.sqrt(np.mean(each**2))) for each in errors]


def cpu_seconds(processes):
    tasks = (task for process in processes for task in Path(f"/proc/{process.pid}/task").glob("*/schedstat"))
    return sum(int(task.read_text().split()[0]) for task in tasks) / 1e9


def camera(bench, seconds, stack):
    """All contenders run at once, on the same readings of a robot whose IMU is in an optical frame."""

    def start(program, arguments):
        return stack.enter_context(bench.running(program, arguments))

    def ours(name, topic, more=""):
        remaps = f"-r __node:={name} -r /{name}{topic}/corrected:=/{name}/data"
        return [start("", f"-p topics:=[{topic}] {TO_BASE} {remaps} {more}")]

    madgwick = "-p use_mag:=false -p publish_tf:=false -r imu/data_raw:=/for_peers -r imu/data:=/filtered"
    contenders = {
        ("imu_filter_madgwick and imu_transformer", "/peers/data"): [
            start("imu_filter_madgwick_node", madgwick),
            start("imu_transformer_node", "-r imu_in:=/filtered -r imu_out:=/peers/data"),
        ],
        ("quat_gpu_node", "/united/data"): ours("united", "/for_ours"),
        (f"quat_gpu_node, with `accel_topic` at {RATE // ACCEL_EVERY} Hz", "/split/data"): ours(
            "split", "/gyro", "-p accel_topic:=/accel"
        ),
    }
    used_by_ekf = {name: ",".join(str(at in own) for at in range(15)) for name, own in EKF_INPUTS.items()}
    start("ekf_node", EKF + "".join(f" -p {name}_config:=[{flags}]" for name, flags in used_by_ekf.items()))
    mount = Transform(rotation=Quaternion(**dict(zip("xyzw", OPTICAL.as_quat().tolist(), strict=True))))
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    bench.node.create_publisher(TFMessage, "/tf_static", latched).publish(
        TFMessage(
            transforms=[
                TransformStamped(header=header(0, "base_link"), child_frame_id=FRAME, transform=mount)
            ]
        )
    )
    heard = {topic: bench.listen(Imu, topic) for _, topic in contenders}
    filtered, reports = (
        bench.listen(Odometry, "/odometry/filtered"),
        bench.listen(DiagnosticArray, "/diagnostics"),
    )
    publishers = [bench.advertise(Imu, topic) for topic in ("/for_peers", "/for_ours", "/gyro", "/accel")]
    wheels, at_rest = bench.advertise(Odometry, "/wheels"), Odometry(child_frame_id="base_link")
    at_rest.twist.covariance = np.eye(6).ravel() / 100
    time.sleep(5)

    warm_up, times = WARM_UP_SECONDS * RATE, np.arange(round((WARM_UP_SECONDS + seconds) * RATE)) / RATE
    before, sensor = (attitude(times - lag) * OPTICAL for lag in (1 / RATE, 0))
    gyros, forces = (before.inv() * sensor).as_rotvec() * RATE, sensor.inv().apply([0, 0, 9.80665])
    readings = [
        (*[raw_imu(0, gyro, accel)] * 2, raw_imu(0, gyro), raw_imu(0, accel=accel))
        for gyro, accel in zip(gyros, forces, strict=True)
    ]
    start_ns, late_ns = time.time_ns(), 0
    for row, unstamped in enumerate(readings):
        stamp_ns = start_ns + round(times[row] * 1e9)
        sent = [each[:4] + struct.pack("<iI", *divmod(stamp_ns, 10**9)) + each[12:] for each in unstamped]
        time.sleep(max(0, stamp_ns - time.time_ns()) / 1e9)
        late_ns = max(late_ns, time.time_ns() - stamp_ns)
        for publisher, message in zip(publishers, sent[: 4 - bool(row % ACCEL_EVERY)], strict=False):
            publisher.publish(message)
        if not row % 20:
            at_rest.header = header(stamp_ns, "odom")
            wheels.publish(at_rest)
        if row == warm_up:
            reports()
            used = {key: cpu_seconds(processes) for key, processes in contenders.items()}
    used = {key: (cpu_seconds(each) - used[key]) / seconds / RATE * 1e6 for key, each in contenders.items()}

    of_ekf = [status for report in reports() for status in report.status if status.name.startswith("ekf")]

    def errors(messages, quaternions):
        return rms_deg(rotations_of(quaternions), attitude((stamps_ns(messages) - start_ns) / 1e9))

    print(f"| At {RATE} Hz | CPU a sample | Answers | Tilt error |\n|---|--:|--:|--:|")
    for (name, topic), microseconds in used.items():
        got, ratio = heard[topic](), microseconds / next(iter(used.values()))
        tilt_deg = errors(got[warm_up:], [each.orientation for each in got[warm_up:]])[0]
        share = len(got) / len(times)
        print(f"| {name} | {microseconds:.0f} µs ({ratio:.2f}x) | {share:.1%} | {tilt_deg:.2f}° |")
    poses = [each for each in filtered() if stamps_ns([each]) < stamp_ns]
    complaints = {s.message for s in of_ekf if s.level != s.OK}
    tilt_deg, whole_deg = errors(poses, [each.pose.pose.orientation for each in poses])
    print(
        f"\nBehind `accel_topic`, `ekf_node` is off by {tilt_deg:.2f}° in tilt and {whole_deg:.2f}° in all. "
        f"Complaints in its {len(of_ekf)} reports: {complaints or 'none'}. "
        f"The feeder was up to {late_ns / 1e6:.0f} ms late."
    )


def on_broad(bench, path):
    """The RMS errors over a trial's movement, with the magnetometer. Both nodes get the same messages."""
    data = loadmat(path, squeeze_me=True)
    gyro, accel, field = (np.ascontiguousarray(data[f"imu_{name}"], float) for name in ("gyr", "acc", "mag"))
    stamps = 10**9 + np.round(np.arange(len(gyro)) * 1e9 / data["sampling_rate"]).astype(int)
    is_scored = (data["movement"] != 0) & np.isfinite(data["opt_quat"]).all(axis=1)

    def cell(got, rows):
        truth = Rotation.from_quat(np.roll(data["opt_quat"][rows[is_scored[rows]]], -1, axis=1))
        return "{:.2f}°, {:.2f}°".format(*rms_deg(got[is_scored[rows]], truth))

    alone = VQF(1 / data["sampling_rate"]).updateBatch(gyro, accel, field)["quat9D"]
    cells = [cell(Rotation.from_quat(np.roll(alone, -1, axis=1)), np.arange(len(gyro)))]
    ours = (
        "-p topics:=[/imu/data_raw] -p fuse:=true -p mag_topic:=/imu/mag -r ~/imu/data_raw/corrected:=/ours"
    )
    with bench.running("", ours), bench.running("imu_filter_madgwick_node", "-p publish_tf:=false"):
        heard = {bench.listen(Imu, topic): [] for topic in ("/ours", "/imu/data")}
        imus, fields = bench.advertise(Imu, "/imu/data_raw"), bench.advertise(MagneticField, "/imu/mag")
        time.sleep(15)
        for row, stamp_ns in enumerate(stamps):
            fields.publish(MagneticField(header=header(stamp_ns), magnetic_field=vector(field[row] * 1e-6)))
            imus.publish(raw_imu(stamp_ns, gyro[row], accel[row]))
            # imu_filter_madgwick keeps only five messages.
            for take, got in heard.items():
                deadline = time.monotonic() + 1
                while (
                    not (got and stamps_ns(got[-1:]) >= stamps[max(row - 2, 0)])
                    and time.monotonic() < deadline
                ):
                    got += take() or time.sleep(1e-4) or []
    for got in heard.values():
        cells.append(
            cell(rotations_of(each.orientation for each in got), stamps.searchsorted(stamps_ns(got)))
        )
    print(f"| {path.stem} | {' | '.join(cells)} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=20.0)
    parser.add_argument("--peers", type=Path, help="a folder with the three programs")
    parser.add_argument("--broad", type=Path, nargs="+", help="only compare the accuracy on these trials")
    options = parser.parse_args()
    rclpy.init()
    if options.broad:
        print("| Tilt and total error | vqf | quat_gpu_node | imu_filter_madgwick |\n|---|--:|--:|--:|")
        for path in options.broad:
            on_broad(bench := Bench(options.peers), path)
            bench.node.destroy_node()
        return
    with ExitStack() as stack:
        camera(Bench(options.peers), options.seconds, stack)


if __name__ == "__main__":
    main()
