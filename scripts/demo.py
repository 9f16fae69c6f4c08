"""Runs the node on a simulated IMU, and shows its angles and diagnostics until Ctrl-C."""

import argparse
import math
import os
import signal
import subprocess
import sys
import time

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import Vector3Stamped
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import Bool

from quat_gpu_node.ros.session import ros_node
from quat_gpu_node.ros.stopping import stop_signals

MODULES = ("quat_gpu_node.ros", "quat_gpu_node.ros.simulator")
OUTPUTS = "/quat_gpu_node/imu/data"
SECONDS_BETWEEN_LINES = 0.25
SECONDS_TO_START = 60.0
SECONDS_TO_STOP = 20.0
LEVELS = {DiagnosticStatus.OK: "OK", DiagnosticStatus.WARN: "WARN", DiagnosticStatus.ERROR: "ERROR"}
SHOWN_VALUES = ("samples", "lost", "gimbal_lock_episodes")


class Viewer:
    """Prints the angles a few times a second, and each diagnostic status when it changes."""

    def __init__(self, node):
        self.first_angles_at = None
        self._next_line_at = 0.0
        self._locked = False
        self._shown = {}
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        node.create_subscription(Vector3Stamped, f"{OUTPUTS}/rpy_deg", self._show_angles, 1)
        node.create_subscription(Bool, f"{OUTPUTS}/gimbal_lock", self._note_lock, latched)
        node.create_subscription(DiagnosticArray, "/diagnostics", self._show_diagnostics, 10)

    def _note_lock(self, message):
        self._locked = message.data

    def _show_angles(self, message):
        now = time.monotonic()
        self.first_angles_at = self.first_angles_at or now
        if now >= self._next_line_at:
            self._next_line_at = now + SECONDS_BETWEEN_LINES
            angles, lock = message.vector, "   GIMBAL LOCK" if self._locked else ""
            print(f"roll {angles.x:7.2f}°   pitch {angles.y:6.2f}°   yaw {angles.z:7.2f}°{lock}", flush=True)

    def _show_diagnostics(self, message):
        for status in message.status:
            line = f"[{LEVELS.get(status.level, 'STALE')}] {status.name}: {status.message}"
            if line != self._shown.get(status.name):
                self._shown[status.name] = line
                values = [f"{item.key}={item.value}" for item in status.values if item.key in SHOWN_VALUES]
                print(line, *values, sep="  ", flush=True)


def watch(node, processes, seconds, stop):
    """Show the outputs until a signal, the end of a process, or `seconds` of angles."""
    viewer, executor = Viewer(node), SingleThreadedExecutor()
    executor.add_node(node)
    started_at = time.monotonic()
    while not stop.is_set() and all(process.poll() is None for process in processes):
        executor.spin_once(timeout_sec=0.1)
        if viewer.first_angles_at is None:
            if time.monotonic() > started_at + SECONDS_TO_START:
                sys.exit(f"error: no angles came in {SECONDS_TO_START:g} s")
        elif time.monotonic() > viewer.first_angles_at + seconds:
            break


def end(process):
    process.send_signal(signal.SIGINT)
    try:
        process.wait(SECONDS_TO_STOP)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()


def main():
    parser = argparse.ArgumentParser(prog="scripts/demo", description=__doc__)
    parser.add_argument(
        "--seconds", type=float, default=math.inf, metavar="N", help="stop after N s of angles"
    )
    seconds = parser.parse_args().seconds

    print(f"Starting on loopback, in ROS domain {os.environ['ROS_DOMAIN_ID']}. Ctrl-C stops.", flush=True)
    with stop_signals() as stop, ros_node("demo", []) as node:
        signal.signal(signal.SIGHUP, lambda *_: stop.set())
        python = os.environ["QUAT_GPU_PYTHON"]
        # In sessions of their own, they get one SIGINT from here and no second one from the terminal.
        processes = [subprocess.Popen([python, "-m", module], start_new_session=True) for module in MODULES]
        try:
            watch(node, processes, seconds, stop)
        except BrokenPipeError:
            sys.stdout = None  # A reader such as `head` has had enough.
        finally:
            for process in processes:
                end(process)
    for module, process in zip(MODULES, processes, strict=True):
        if process.returncode not in (0, -signal.SIGINT):
            sys.exit(f"error: {module} ended with status {process.returncode}")


if __name__ == "__main__":
    main()
