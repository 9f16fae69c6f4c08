"""Runs the node on a simulated IMU, and serves the live page until Ctrl-C."""

import argparse
import math
import os
import signal
import subprocess
import sys
import time

from quat_gpu_node.ros.stopping import stop_signals

SECONDS_TO_STOP = 20.0


def end(process):
    try:
        process.wait(SECONDS_TO_STOP)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()


def main():
    parser = argparse.ArgumentParser(prog="scripts/demo", description=__doc__)
    parser.add_argument("--seconds", type=float, default=math.inf, metavar="N", help="stop after N s")
    parser.add_argument("--port", default="8390", metavar="N", help="the page's port; 0 takes any free one")
    options = parser.parse_args()
    has_screen = os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    opening = ["--open"] if has_screen and sys.stdout.isatty() else []
    commands = {
        "the node": ["quat_gpu_node.ros"],
        "the simulator": ["quat_gpu_node.ros.simulator"],
        "the monitor": ["quat_gpu_node", "monitor", "--node=quat_gpu_node", "--port", options.port, *opening],
    }

    print(f"Starting on loopback, in ROS domain {os.environ['ROS_DOMAIN_ID']}.", flush=True)
    with stop_signals() as stop:
        signal.signal(signal.SIGHUP, lambda *_: stop.set())
        # In sessions of their own, they get one SIGINT from here and no second one from the terminal.
        processes = [
            subprocess.Popen([os.environ["QUAT_GPU_PYTHON"], "-m", *command], start_new_session=True)
            for command in commands.values()
        ]
        deadline = time.monotonic() + options.seconds
        while time.monotonic() < deadline and not stop.is_set() and all(p.poll() is None for p in processes):
            time.sleep(0.1)
        for process in processes:
            process.send_signal(signal.SIGINT)
        for process in processes:
            end(process)
    for name, process in zip(commands, processes, strict=True):
        if process.returncode not in (0, -signal.SIGINT, 128 + signal.SIGINT):
            sys.exit(f"error: {name} ended with status {process.returncode}")


if __name__ == "__main__":
    main()
