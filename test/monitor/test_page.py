"""The live page in Chromium, on a scripted feed. test/ros/test_monitor.py has it on the real node."""

import itertools
from dataclasses import replace
from urllib.parse import urlsplit

import numpy as np
import pytest
from support.monitor import batch, served

from quat_gpu_node.angles import AngleConvention
from quat_gpu_node.health.status import Finding, Level, Status
from quat_gpu_node.monitor.board import Board

SECONDS = np.arange(20_000) / 1000
"""As long as the plots are wide."""


@pytest.fixture
def url(board):
    with served(board) as url:
        yield url


def add(board, angles, seconds=SECONDS, naming="ros", **names):
    board.add(
        "/node", None, replace(batch(seconds, angles, **names), convention=AngleConvention(naming=naming))
    )


def still(page, url, **options):
    """The page, paused with the last sample near its right edge."""
    page.open(url, **options).wait_for(".figure strong", "°")
    page.click("#pause")
    return page


def test_each_instrument_moves_the_right_way(page, url, board):
    ticks = itertools.count()
    board.start_afresh("waiting for /node")
    page.open(url).wait_for("#banner", "No orientation data yet: waiting for /node.")

    def show(angles):
        add(board, angles, [next(ticks) / 100])
        page.wait_for_angles(angles)

    page.assert_directions(show)


def test_the_body_moves_little_as_the_angles_flip_over_a_pole(page, url, board):
    page.open(url)
    tips = []
    for tick, (sent, seen) in enumerate([((0, 89, 0), "89.00°"), ((20, 91, 20), "−160.00°")]):
        add(board, sent, [tick / 100])
        page.wait_for(".figure strong", seen)
        tips.append(np.array([page.axis_tips()[name] for name in "xyz"]))
    assert 0 < np.abs(tips[1] - tips[0]).max() < 6


def test_units_and_naming(page, url, board):
    add(board, (10, 20, -30), naming="graphics")
    page.open(url).wait_for_angles((10, 20, -30))
    assert "70.00°" in page.text("#margin") and page.text("#heading").startswith("roll −30.00°")
    page.click("#unit [value=rad]")
    assert page.figures() == {"pitch": "0.175 rad", "yaw": "0.349 rad", "roll": "−0.524 rad"}


def test_a_spike_shows_and_no_line_crosses_a_gap_or_a_wrap(page, url, board):
    angles = np.zeros((len(SECONDS), 3))
    angles[5000, 0] = 40
    angles[:, 2] = 80 + 10 * SECONDS + 20 * np.sign(SECONDS - 10)
    present = (SECONDS < 14) | (SECONDS > 16)
    add(board, angles[present], SECONDS[present])
    still(page, url)
    roll, yaw = np.array(page.ink(0, "x")), np.array(page.ink(2, "z"))
    spike = roll[roll[:, 1] > 0.9, 0]
    assert len(spike) and np.ptp(spike) < 0.01
    across = np.unique(roll[:, 0]) - spike.mean() + 0.25
    widest = np.diff(across).argmax()
    assert across[widest : widest + 2] == pytest.approx([0.7, 0.8], abs=0.01)
    assert yaw[:, 1].min() < 0.1 and yaw[:, 1].max() > 0.9
    assert not np.any((np.abs(yaw[:, 1] - 0.5) < 0.3) & (np.abs(yaw[:, 0] - spike.mean() - 0.25) < 0.02))


def test_one_locked_sample_is_shaded_and_can_be_zoomed_to(page, url, board):
    angles = np.zeros((len(SECONDS), 3))
    angles[10_000, 1] = 90
    add(board, angles)
    still(page, url)
    shaded = np.array(page.ink(2, "error"))
    across = 1 - (float(page.run("return scrubber.max")) - 10) / 20
    assert np.ptp(shaded[:, 0]) < 0.01 and shaded[:, 0].mean() == pytest.approx(across, abs=0.005)
    page.wait_for("#episodes", "gimbal lock1 sample0.00° from gimbal lock")
    page.scrub(10)
    page.click("#zoom-in")
    assert page.text("#zoom-reset") == "10 s" and page.text("#margin") == "GIMBAL LOCK · 0.00°"


def test_pausing_holds_the_picture_and_resuming_catches_up(page, url, board):
    add(board, (1, 2, 3))
    still(page, url)
    add(board, (4, 5, 6), SECONDS + 20)
    board.report("/node", [Status("/imu/data", [Finding(Level.WARN, "c", "news")], {})])
    page.wait_for("#findings", "news")
    assert page.figures()["roll"] == "1.00°"
    page.click("#pause")
    page.wait_for_angles((4, 5, 6))


def test_streams_can_be_switched_and_overlaid(page, url, board):
    add(board, (np.nan,) * 3, topic="/a_raw")
    add(board, (10, 0, 0), topic="/b")
    add(board, (-10, 0, 0), topic="/c")
    page.open(url).wait_for_angles((10, 0, 0))
    assert page.texts(".chip bdi") == ["/b", "/c", "/a_raw"] and not page.ink(0, "stream-1")
    page.click(".chip:nth-child(2) input")
    lower = page.until(lambda: page.ink(0, "stream-1"))
    assert max(up for _, up in lower) < 0.2 and min(up for _, up in page.ink(0, "stream-0")) > 0.8
    page.click(".chip:nth-child(3) button")
    page.wait_for("#margin", "no orientation")
    assert set(page.figures().values()) == {"–"}


def test_an_empty_page_says_why_and_leaves_a_lone_pose_for_a_steady_stream(page, url, board):
    board.report("/node", [Status("/imu/dat", [Finding(Level.ERROR, "c", "run `ros2 topic list`")], {})])
    page.open(url).wait_for("#banner", "/imu/dat: run ros2 topic list")
    assert page.text("#banner code") == "ros2 topic list"
    add(board, (0, 0, 5), [0], topic="/amcl_pose")
    page.wait_for_angles((0, 0, 5))
    add(board, (1, 2, 3), topic="/odom")
    page.wait_for_angles((1, 2, 3))
    add(board, (4, 5, 6), topic="/later")
    page.wait_for(".chip bdi", "/later")
    assert page.text(".chip [aria-pressed=true] bdi") == "/odom"


def test_the_plots_stand_still_while_simulated_time_pauses(page, url, board, clock):
    add(board, np.outer(np.sin(SECONDS), (30, 30, 30)))
    page.open(url).wait_for(".figure strong", "°")
    pictures = []
    for waited in (5, 25):
        clock.now = 1000 + waited
        page.wait_for("#banner", f"for {waited} s")
        page.click("#pause")
        page.wait_for("#state", "Paused")
        page.settle()
        pictures.append(page.run("return document.querySelector('#plots .plot canvas').toDataURL()"))
        page.click("#pause")
    assert pictures[0] == pictures[1]


def test_old_data_looks_stale_and_a_restarted_monitor_is_found_again(page, board, clock):
    def looks(state, *, faded):
        """Both at one moment, as a busy machine may make the page seem cut off for a while."""
        opacity = "getComputedStyle(document.querySelector('.figure strong')).opacity"
        now = f"return [state.textContent.slice(2), {opacity} < 0.5]"
        page.until(lambda: page.run(now) == [state, faded], state)

    add(board, (1, 2, 3), [0, 0.01])
    with served(board) as url:
        page.open(url)
        looks("Live", faded=False)
        clock.now += 0.6
        looks("Stale", faded=True)
    looks("Disconnected", faded=True)
    add(again := Board(clock=clock), (7, 8, 9), [0])
    with served(again, urlsplit(url).port):
        page.wait_for_angles((7, 8, 9))
        looks("Live", faded=False)


@pytest.mark.parametrize("dark", [False, True])
def test_it_fits_a_phone_in_either_theme_with_markup_as_text(page, url, board, dark):
    name = "<img src=x onerror=alert(1)>" * 4
    add(board, (-170, 90, -170), topic=name, frame=name)
    board.report("/node", [Status(name, [Finding(Level.WARN, "c", name)], {"settings": name})])
    page.open(url, width=360, dark=dark).wait_for("#findings", name)
    assert page.facts()["Frame"] == page.facts()["Settings"] == page.text(".chip bdi") == name
    assert not page.texts("img")
    assert page.run("const root = document.documentElement; return root.scrollWidth - root.clientWidth") <= 0
    assert page.run("return getComputedStyle(document.body).colorScheme") == ("dark" if dark else "light")
