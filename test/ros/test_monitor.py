"""The live page in Chromium, on the real node."""

import base64
import json
import os
import re
import shutil
import signal
import subprocess
import sys
from urllib.request import urlopen

import numpy as np
import pytest

pytest.importorskip("rclpy")
pytest.importorskip("aiohttp")

from geometry_msgs.msg import Vector3
from sensor_msgs.msg import Imu
from support.browser import chromium
from support.recordings import shared_recording
from support.ros import ROOT, Process, until
from support.ros_messages import imu

from quat_gpu_node.monitor.evidence import ROW_TYPES
from quat_gpu_node.monitor.rows import GAP, ROW

MARKUP = "</script><img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def browser():
    with chromium() as page:
        yield page


@pytest.fixture
def page(browser):
    yield browser
    browser.close()


def start_monitor(robot, *options):
    log = robot.folder / f"monitor{len(robot.processes)}.log"
    robot.processes.append(process := Process(["-m", "quat_gpu_node", "monitor", *options], log))
    return process, address_in(process)


def address_in(process):
    return until(lambda: re.search(r"http://127.0.0.1:(\d+)/", process.output), "the address")


def test_figures_directions_and_markup_and_that_a_stalled_monitor_holds_up_nothing(robot, page):
    robot.start()
    monitor, address = start_monitor(robot, "--port", "0", "--node", "quat_gpu_node")
    publisher, angles = robot.feed(Imu, "/imu/data", "rpy_deg")
    page.open(address[0])

    def show(degrees):
        wanted = [f"{value:.2f}°" for value in degrees]
        message = imu(degrees, frame_id=MARKUP)
        page.until(lambda: publisher.publish(message) or page.texts(".figure strong") == wanted, wanted)
        page.settle()

    show((10, 20, 30))
    assert page.text("#source") == "/quat_gpu_node" and page.text(".chip bdi") == "/imu/data"
    assert page.facts()["Frame"] == MARKUP and page.facts()["Device"] and not page.texts("img")
    page.assert_directions(show)

    [listener] = robot.node.get_subscriptions_info_by_topic("/quat_gpu_node/imu/data/batch")
    assert listener.qos_profile.reliability.name == "BEST_EFFORT"
    monitor.popen.send_signal(signal.SIGSTOP)
    try:
        for _ in range(1500):
            publisher.publish(imu((0, 0, 77)))
        until(lambda: sum(round(rpy.vector.z) == 77 for rpy in angles) == 1500, "all the angles")
        page.wait_for("#state", "Disconnected")
    finally:
        monitor.popen.send_signal(signal.SIGCONT)
    show((1, 2, 3))


def test_the_node_sends_vectors_only_while_a_page_is_open(robot, page):
    def is_sent():
        return robot.node.count_subscribers("/quat_gpu_node/imu/data/vectors")

    robot.start(max_tilt_deg=25.0)
    _, address = start_monitor(robot, "--port", "0", "--node", "quat_gpu_node")
    publisher, _ = robot.feed(Imu, "/imu/data", "batch")
    until(lambda: robot.node.count_subscribers("/quat_gpu_node/imu/data/batch") == 2, "the monitor")
    assert not is_sent()
    page.open(address[0] + "#plots=sensors&unit=rad")
    for rate in (0.1, 0.2):
        message = imu((1, 2, 3), angular_velocity=Vector3(x=rate), linear_acceleration=Vector3(z=9.8))
        wanted = [f"{rate:.3f} rad/s", *["0.000 rad/s"] * 2, *["0.00 m/s²"] * 2, "9.80 m/s²"]
        page.until(lambda m=message, w=wanted: publisher.publish(m) or page.texts(".others span span") == w)
    page.wait_for(".figure small", "the limit of 0.436 rad")
    assert is_sent()
    page.close()
    until(lambda: not is_sent(), "the end of the vectors")


def test_a_real_bag_in_a_loop_with_its_clock_stays_in_step(robot, page):
    def ask(query=""):
        with urlopen(f"{address[0]}scene?{query}") as response:
            return json.load(response)

    def rows_after_two_restarts():
        scene = ask()
        firsts = "&".join(f"{stream['id']}=0" for stream in scene["streams"])
        streams = ask(f"run={scene['run']}&{firsts}&chosen={scene['streams'][0]['id']}&vectors=0")["streams"]
        found = [np.frombuffer(base64.b64decode(stream["rows"]), ROW) for stream in streams]
        if len(found) < 2 or min(np.count_nonzero(rows["interval"] < -1) for rows in found) < 2:
            return None
        vectors = streams[0]["evidence"].get("vectors")
        return vectors and (*found, np.frombuffer(base64.b64decode(vectors["rows"]), ROW_TYPES["vectors"]))

    pytest.importorskip("ros2bag")
    convert = [os.environ.get("QUAT_GPU_NATIVE_PYTHON", sys.executable), "-m", "rosbags.convert"]
    paths = ["--src", shared_recording("husky.bag"), "--dst", bag := robot.folder / "husky"]
    subprocess.run([*convert, *paths, "--dst-version", "8", "--dst-typestore", "ros2_humble"], check=True)
    robot.start(use_sim_time=True)
    _, address = start_monitor(robot, "--port", "0", "--node", "quat_gpu_node")
    play = [shutil.which("ros2"), "bag", "play", bag, "--loop", "--clock", "50", "--start-offset", "388"]
    robot.processes.append(Process([*play, "--rate", "3"], robot.folder / "play.log"))
    page.open(address[0] + "#stream=/imu/data&plots=rates").wait_for(".figure h2", "rate about y")

    of_imu, of_odometry, vectors = until(rows_after_two_restarts, "two laps")
    first, second = (rows["time"][rows["interval"] < -1] for rows in (of_imu, of_odometry))
    assert np.abs(first - second[1]).min() < 0.2 and (of_imu["marks"][of_imu["interval"] < -1] & GAP).all()
    assert np.isin(vectors["time"], of_imu["time"]).mean() > 0.9
    page.wait_for("#state", "Live")


def test_lock_appears_and_the_page_outlives_the_node_and_the_monitor(robot, page):
    monitor, address = start_monitor(robot, "--port", "0")
    page.open(address[0]).wait_for("#source", "own pipeline")
    robot.start("-r", "__ns:=/robot", module="quat_gpu_node.ros.simulator", rate=30)
    page.wait_for("#state", "Live")

    renamed = ("-r", "__ns:=/robot", "-r", "__node:=attitude")
    node = robot.start(*renamed)
    page.wait_for("#source", "/robot/attitude")
    page.wait_for("#margin", "GIMBAL LOCK")
    page.wait_for("#findings", "gimbal lock")
    page.until(lambda: int(page.facts()["Gimbal locks"]) and page.ink(1, "error"), "a shaded episode")
    assert page.text(".chip bdi") == "/robot/imu/data"

    assert node.stop() == 0
    page.wait_for("#state", "Stale")
    page.wait_for("#findings", "is it still running?")
    robot.start(*renamed, naming="graphics")
    page.wait_for("#state", "Live")
    page.wait_for(".figure h2", "pitch yaw roll")

    for name, value in (("naming", "ros"), ("output_convention", "ned_frd")):
        assert robot.set(name, value, "/robot/attitude").successful
    page.wait_for(".figure h2", "roll pitch heading")

    assert monitor.stop(signal.SIGTERM) == 0
    page.wait_for("#state", "Disconnected")
    start_monitor(robot, "--port", address[1])
    page.wait_for("#state", "Live")


@pytest.mark.skipif("QUAT_GPU_PYTHON" not in os.environ, reason="runs under scripts/test")
def test_the_demo_ends_at_the_live_page(robot, page):
    robot.processes.append(
        demo := Process([ROOT / "scripts" / "demo.py", "--port", "0"], robot.folder / "demo.log")
    )
    page.open(address_in(demo)[0]).wait_for("#state", "Live")
    assert page.text("#source") == "/quat_gpu_node" and page.text(".chip bdi") == "/imu/data"
    assert demo.stop() == 0
    page.wait_for("#state", "Disconnected")
