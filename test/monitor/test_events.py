"""Events, and the view of them: what is listed, where a click leads, and what a link brings back."""

import numpy as np
import pytest
from support import messages
from support.bags import START_NS, Message, write_mcap
from support.monitor import EPOCH_NS, batch, scene_of, served, table, write_report

from quat_gpu_node.batch import Frames
from quat_gpu_node.health.status import Finding, Level, Status
from quat_gpu_node.monitor import digest
from quat_gpu_node.monitor.board import Wanted
from quat_gpu_node.monitor.events import MOST_EVENTS, Events
from quat_gpu_node.monitor.rows import Plotter
from quat_gpu_node.monitor.scene import Angles
from quat_gpu_node.timeline.live_axis import LiveAxis

SECONDS = np.arange(2000) / 100


def show(page, words):
    page.driver.find_element("xpath", f"//li[contains(., '{words}')]//button").click()
    page.settle()


@pytest.mark.parametrize("size", [1, 7, 1000])
def test_events_are_the_same_wherever_batches_are_cut(size):
    pitch = np.zeros(100)
    pitch[20:31], pitch[24], pitch[26], pitch[60:63] = 87, 88, np.nan, np.nan
    whole, events, plotter = (
        batch(np.arange(100), np.outer(pitch, (0, 1, 0))),
        Events(),
        Plotter(LiveAxis(EPOCH_NS)),
    )
    for at in range(0, 100, size):
        events.add(plotter.rows(whole.take(slice(at, at + size))), Angles.of(whole))
    *invalid, near = events.listed()
    assert [(event.start, event.end) for event in invalid] == [(26, 26), (60, 62)]
    assert (near.start, near.end, near.at, np.degrees(near.size)) == pytest.approx((20, 30, 24, 2), abs=1e-4)


def test_the_worst_event_is_listed_and_shown_whole(page, tmp_path):
    steps = np.full(50_000, 0.01)
    steps[1000], steps[2000::300] = 5, 0.3
    seconds, angles = steps.cumsum() - 0.01, np.zeros((50_000, 3))
    angles[100:110] = angles[400:700] = np.nan
    page.open(write_report(table(tmp_path / "a.csv", 7 + seconds, angles)).as_uri())
    assert page.texts("#episodes td:nth-child(2)").count("gap") == MOST_EVENTS
    assert "5 s" in page.texts("#episodes td")
    for words, (start, end) in (("161 gaps", (9.99, 14.99)), ("310 samples", (4, 6.99))):
        show(page, words)
        seen = page.address()
        assert float(seen["at"]) == pytest.approx((start + end) / 2, abs=0.01)
        assert float(seen["from"]) < start and end < float(seen["from"]) + float(seen["span"]) < 30
    assert page.text("#choice :checked") == "Angles"


def test_a_thinned_report_has_each_tilt_with_its_peak_and_snaps_to_a_spike(page, tmp_path, monkeypatch):
    monkeypatch.setattr(digest, "MOST_ROWS", 1000)
    angles = np.random.default_rng(0).normal(0, 0.2, (40_000, 3))
    angles[10_000:10_051, 0] = angles[10_060:10_071, 0] = 30
    angles[10_020, 0], angles[30_003, 2] = 41, 50
    source = table(tmp_path / "a.csv", 5 + np.arange(40_000) / 1000, angles)
    page.open(write_report(source, "--max-tilt-deg", "25").as_uri())
    first, second = (row for row in page.texts("#episodes tbody tr") if "tilt" in row)
    assert first == "10.000 sover the tilt limit50 ms41.00° at the peak/a" and "limit10 ms30.00°" in second
    assert list(page.figures()) == ["roll", "pitch", "yaw", "tilt"]
    assert np.mean(page.ink(3, "error"), axis=0)[1] == pytest.approx(0.5 + (25 - 20.5) / 41 / 1.12, abs=0.02)

    page.click(".panel:nth-child(3) .plot-area", across=0.753)
    assert (page.text("#moment"), page.figures()["yaw"]) == ("30.003 s", "50.00°")
    page.scrub(20.0777)
    row = round(float(page.text("#moment")[:-2]) * 1000)
    assert float(page.figures()["yaw"][:-1].replace("−", "-")) == pytest.approx(angles[row, 2], abs=0.006)


@pytest.mark.parametrize(("yaw", "options"), [(90, ["--output-convention", "ned_frd"]), (180, [])])
def test_a_heading_that_wobbles_where_it_wraps_is_one_line(page, tmp_path, yaw, options):
    source = table(tmp_path / "a.csv", 1 + SECONDS, np.outer(yaw + 5 * np.sin(SECONDS), (0, 0, 1)))
    page.open(write_report(source, *options).as_uri())
    across, up = np.array(page.ink(2, "z")).T
    assert np.abs(np.abs(up - 0.5) - np.abs(np.sin(20 * across)) / 2.24).max() < 0.05


def test_a_wheel_has_no_lock_events_but_a_named_link_has(tmp_path, board):
    turning = batch(SECONDS[:400], np.outer(np.arange(400), (0, 1, 0)), topic="/tf")
    written = [
        Message("/tf", messages.TF, time_ns, messages.tf([("base_link", "wheel", quat)], time_ns))
        for time_ns, quat in zip(
            range(START_NS, START_NS + 4 * 10**9, 10**7), turning.samples.quat, strict=True
        )
    ]
    write_mcap(bag := tmp_path / "a.mcap", written)
    for options, count in (([], 0), (["--tf-pair", "base_link:wheel"], 4)):
        streams = scene_of(write_report(bag, "--force", *options))["streams"]
        assert sum(len(stream["events"]) for stream in streams) == count
    board.add("/node", Frames("base_link", "wheel"), turning)
    for level, count in ((Level.OK, 0), (Level.WARN, 4)):
        values = {"worst_pair.gimbal_lock": "base_link → wheel"}
        board.report("/node", [Status("/tf", [Finding(level, "gimbal_lock", "locked")], values)])
        scene = board.scene(Wanted({0: 0}, events=True))
        assert len(scene.streams[0].events) == count and scene.notes[0].stream == 0


def test_a_link_to_a_report_gives_the_same_view_without_the_longer_overlay(page, tmp_path):
    short, long = (table(tmp_path / f"{n}.csv", 1 + SECONDS[:n], np.zeros((n, 3))) for n in (500, 2000))
    page.open(write_report(short, str(long)).as_uri())
    page.click(".chip:nth-child(2) button")
    page.scrub(15)
    for selector in ("#zoom-in", "#zoom-in", ".chip:nth-child(1) input"):
        page.click(selector)
    url, before = page.driver.current_url, page.address()
    page.close()
    page.open(url).click("#unit [value=deg]")
    assert page.address() == before | {"unit": "deg"} and page.text("#moment") == "15.000 s"


def test_a_live_link_gives_the_same_view_while_the_monitor_has_its_samples(page, board):
    board.add("/node", None, batch(SECONDS, np.outer(SECONDS == 8, (0, 90, 0))))
    with served(board) as url:
        page.open(url, height=400).wait_for("#episodes", "gimbal lock")
        page.click("#episodes .link")
        assert page.run("return state.getBoundingClientRect().top") > 0 < page.run("return scrollY")
        seen = "#state, #moment, #zoom-reset, #margin"
        before = page.texts(seen)
        board.add("/node", None, batch(20 + SECONDS, (1, 2, 3)))
        page.driver.refresh()
        page.wait_for("#state", "Paused")
        assert page.texts(seen) == before and "GIMBAL LOCK" in page.text("#margin")
        board.add("/node", None, batch(40 + np.arange(70_000) / 100, (1, 2, 3)))
        page.driver.refresh()
        page.wait_for("#banner", "no longer has the samples")
        assert "Paused" not in page.text("#state")


def test_a_live_event_keeps_the_focus_and_takes_a_slow_click(page, board):
    def lock_at(start, listed):
        board.add("/node", None, batch(start + SECONDS[:200], np.outer(SECONDS[:200] == 1, (0, 90, 0))))
        page.until(lambda: page.run(f"return document.querySelectorAll('#episodes .link').length > {listed}"))

    with served(board) as url:
        page.open(url)
        lock_at(0, 0)
        link = page.driver.find_element("css selector", "#episodes .link")
        page.run("arguments[0].focus()", link)
        lock_at(2, 2)
        assert page.driver.switch_to.active_element == link and link.text != "1 s ago"

        def meanwhile():
            board.add("/node", None, batch(4 + SECONDS[:200], np.outer(SECONDS[:200] >= 1, (5, 89, 0))))
            board.report("/node", [Status("/imu/data", [Finding(Level.WARN, c, "news") for c in "abc"], {})])
            page.wait_for("#alarms", "3 warnings")

        page.click("#episodes tbody tr:last-child .link", meanwhile=meanwhile)
        assert page.address()["at"] == "1"


def test_overlays_keep_their_colours_while_the_chosen_stream_is_stale(page, board, clock):
    board.add("/node", None, batch(SECONDS, (10, 0, 0), topic="/a"))
    clock.now += 4
    board.add("/node", None, batch(SECONDS, (-10, 0, 0), topic="/b"))
    with served(board) as url:
        page.open(url + "#stream=/a&overlay=/b").wait_for("#state", "Stale")
        page.until(lambda: page.ink(0, "stream-1"))
        assert not page.ink(0, "stream-0") and page.ink(0, "faint")
        assert page.run("return getComputedStyle(document.querySelector('.plot')).filter") == "none"


def test_a_node_that_stood_still_is_named_and_not_its_sensor(board, clock):
    silent = [Status("/imu/data", [Finding(Level.WARN, "no_data", "no data for 8 s")], {})]
    board.add("/node", None, batch(SECONDS, (0, 0, 0)))
    board.report("/node", [])
    for seconds, about in ((8, ["/node"]), (2, ["/node"]), (2, ["/node", "/imu/data"])):
        clock.now += seconds
        board.report("/node", silent)
        scene = board.scene()
        assert [note.about for note in scene.notes] == about and about[-1] in scene.streams[0].why_stale


def test_a_pass_through_the_lock_is_shaded_and_listed(page, tmp_path):
    pitch = np.linspace(11, 171, 41)
    source = table(tmp_path / "a.csv", 1 + np.arange(41) / 50, np.outer(pitch, (0, 1, 0)))
    page.open(write_report(source).as_uri())
    (lock,) = (row for row in page.texts("#episodes tbody tr") if "near" not in row)
    assert lock.startswith("0.400 s") and "0.00° from" in lock
    assert np.mean(page.ink(1, "error"), axis=0)[0] == pytest.approx(0.5, abs=0.02)
    page.scrub(0.4)
    assert "GIMBAL LOCK" in page.text("#margin")
