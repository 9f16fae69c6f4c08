"""Looking into a recording in the browser: events, the cursor, the address, keys, touch and paper."""

import base64
import json
import re
import shutil
import subprocess
from urllib.parse import urlsplit

import numpy as np
import pytest
from support.bags import START_NS, write_mcap
from support.monitor import EPOCH_NS, batch, imu_message, served

from quat_gpu_node.cli import main
from quat_gpu_node.health.catalog import finding
from quat_gpu_node.health.status import Finding, Level, Status
from quat_gpu_node.monitor.board import Board

OTHERS = [f"/a/robot/with/a/very/long/namespace/for/all/its/sensors/imu{number}" for number in range(6)]


@pytest.fixture(scope="module")
def bag(tmp_path_factory):
    """/imu turns 1° a second for 100 s, with a gap at 20 s, a jump at 50 s, zeros at 60 s and 40 locks."""

    def imu(topic, tenths, angles):
        time_ns = START_NS + tenths * 10**8
        return imu_message(topic, time_ns, time_ns, (np.nan,) * 3 if 600 <= tenths < 610 else angles)

    written = []
    for t in range(1001):
        pitch = np.clip(t - 620, 0, 80) + 10 * (720 <= t < 960 and t % 6 < 3)
        written += [imu("/imu", t, (70 * (t >= 500), pitch, t / 10))] * (not 200 < t < 300)
        written += [imu(topic, t, (k + 1, 0, 0)) for k, topic in enumerate(OTHERS) if t % 5 == 0]
    write_mcap(path := tmp_path_factory.mktemp("inspecting") / "drive.mcap", written)
    return path


@pytest.fixture(scope="module")
def url(bag):
    assert main(["report", str(bag), "-o", str(bag.with_suffix(".html"))]) == 0
    return bag.with_suffix(".html").as_uri()


def user(page):
    from selenium.webdriver import ActionChains

    return ActionChains(page.driver, duration=20)


def test_each_event_is_shaded_listed_and_reached_from_its_finding(page, url):
    page.open(url)
    cells = page.texts("#episodes td")
    listed = {(cells[at], *cells[at + 1 : at + 3]) for at in range(0, len(cells), 5)}
    assert listed >= {("20.000 s", "gap", "10 s"), ("50.000 s", "jump", "")}
    assert listed >= {("60.000 s", "no orientation", "900 ms"), ("72.000 s", "gimbal lock", "200 ms")}
    assert np.mean(page.ink(0, "jump"), axis=0)[0] == pytest.approx(0.5, abs=0.01)
    assert np.ptp(page.ink(0, "gap"), axis=0)[0] == pytest.approx(0.1, abs=0.01)
    page.scrub(20.5)
    assert page.figures()["yaw"] == "–"
    for words, moment in (("gap", "25.000 s"), ("jump", "50.000 s")):
        page.driver.find_element("xpath", f"//li[contains(., '1 {words}')]//button").click()
        page.wait_for("#moment", moment)


def test_a_pinned_cursor_and_the_overlays_survive_a_reload(page, url):
    def colours():
        return page.run("return [...document.querySelectorAll('.chip b')].map((b) => b.className)")

    page.open(url)
    plot = page.driver.find_element("css selector", ".plot-area")
    user(page).move_to_element_with_offset(plot, -plot.size["width"] * 0.4, 0).click().perform()
    user(page).move_by_offset(200, 0).perform()
    page.wait_for("#moment", lambda text: abs(float(text[:-2]) - 10) < 0.3)
    assert page.texts(".figure.x .others span span") == [f"{roll}.00°" for roll in range(1, 6)]
    before = colours()
    for selector in (".chip:nth-child(3) input", ".chip:nth-child(7) input", ".chip:nth-child(2) button"):
        page.click(selector)
    assert colours() == [*before[:2], "stream-none", *before[3:6], before[2]]
    for selector in ("#unit [value=rad]", "#theme", "#zoom-in"):
        page.click(selector)
    seen = "#moment, #zoom-reset, .figure, .chip [aria-pressed=true] bdi"
    before = page.texts(seen)
    page.driver.refresh()
    page.wait_for("#moment", "s")
    assert page.texts(seen) == before and page.run("return document.documentElement.className") == "dark"


def test_the_keys_step_by_sample_and_leave_the_focus(page, url):
    from selenium.webdriver import Keys

    page.open(url).scrub(19.9)
    for keys, moment in ((Keys.RIGHT, "20.000 s"), (Keys.RIGHT, "30.000 s"), (Keys.LEFT * 3, "19.800 s")):
        user(page).send_keys(keys).perform()
        page.wait_for("#moment", moment)
    page.run("document.querySelector('.chip:nth-child(2) button').focus()")
    user(page).send_keys(Keys.ENTER).perform()
    page.wait_for(".chip [aria-pressed=true]", OTHERS[0])
    assert OTHERS[0] in page.run("return document.activeElement.closest('.chip').textContent")
    page.run("document.querySelector('.chip:nth-child(3) button').focus()")
    user(page).send_keys(" ").perform()
    page.wait_for(".chip [aria-pressed=true]", OTHERS[1])
    page.run("body.focus()")
    before = page.axis_tips()["x"], page.text("#moment")
    user(page).send_keys(Keys.LEFT).perform()
    assert page.axis_tips()["x"] != before[0] and page.text("#moment") == before[1]
    user(page).send_keys(" ").perform()
    page.wait_for("#pause", "Pause")


def test_a_finger_taps_and_drags_and_a_phone_shows_every_name(page, url):
    def touch(*fractions):
        box = page.run("return document.querySelector('.plot-area').getBoundingClientRect()")
        points = [[{"x": box["x"] + box["width"] * part, "y": box["y"] + 30}] for part in fractions]
        kinds = ["touchStart", *["touchMove"] * (len(points) - 1), "touchEnd"]
        for kind, at in zip(kinds, [*points, []], strict=True):
            page.driver.execute_cdp_cmd("Input.dispatchTouchEvent", {"type": kind, "touchPoints": at})
        page.wait_for("#moment", lambda text: abs(float(text[:-2]) - 100 * fractions[-1]) < 1)

    page.open(url, width=360)
    touch(0.4)
    touch(0.1, 0.3, 0.5, 0.8)
    clipped = "(e) => e.scrollHeight > e.clientHeight + 1 || e.scrollWidth > e.clientWidth + 1"
    assert not page.run(f"return [...document.querySelectorAll('nav, nav bdi')].some({clipped})")
    assert page.run("return episodes.scrollWidth <= episodes.clientWidth")
    targets = "[...document.querySelectorAll('button, select, label, #scrubber, #alarms')]"
    boxes = page.run(f"return {targets}.map((e) => e.getBoundingClientRect()).filter((box) => box.width)")
    assert min(min(box["width"], box["height"]) for box in boxes) >= 44
    page.scrub(10)
    page.click("#forward")
    assert page.text("#moment") == "10.100 s"


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="poppler-utils is not installed")
def test_paper_gets_whole_light_plots_and_every_event(page, url, tmp_path):
    page.open(url, width=1800, dark=True)
    a4 = page.driver.execute_cdp_cmd("Page.printToPDF", {"paperWidth": 8.27, "paperHeight": 11.69})
    (pdf := tmp_path / "a.pdf").write_bytes(base64.b64decode(a4["data"]))
    text = subprocess.check_output(["pdftotext", pdf, "-"], encoding="utf-8")
    assert len(starts := page.texts("#episodes .link")) > 40 and all(start in text for start in starts)
    picture = subprocess.check_output(["pdftoppm", "-l", "1", "-r", "96", pdf])
    _, size, _, pixels = picture.split(b"\n", 3)
    pixels = np.frombuffer(pixels, np.uint8).reshape(-1, int(size.split()[0]), 3).astype(int)
    assert pixels.mean() > 220
    # The gap is a tenth of the recording, so its band is a tenth of a whole plot.
    in_gap = (np.abs(pixels - (229, 241, 243)).max(axis=2) < 3).sum(axis=1)
    assert np.median(in_gap[in_gap > 25]) == pytest.approx(42, abs=4)
    page.until(lambda: page.run("return document.documentElement.className") == "dark")


@pytest.mark.skipif(not shutil.which("firefox-esr"), reason="firefox-esr is not on PATH")
def test_firefox_draws_the_report(url, bag, tmp_path):
    # Debian has no driver for Firefox, so a script in the page prints what it shows.
    probe = """setInterval(() => {
      const canvas = document.querySelector("canvas"), texts = document.querySelectorAll(".figure strong");
      const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
      if (data.some(Boolean) && moment.textContent) dump(`shown: ${[...texts].map((e) => e.innerText)}\\n`);
    }, 100)"""
    html = bag.with_suffix(".html").read_text("utf-8")
    script = re.search(r'<script nonce="\w+"', html)[0] + ">" + probe + "</script></body>"
    (path := tmp_path / "a.html").write_text(html.replace("</body>", script), "utf-8")
    # With no name resolved and no proxy, it reaches nothing outside.
    prefs = {"browser.dom.window.dump.enabled": True, "network.dns.disabled": True, "network.proxy.type": 0}
    prefs["network.trr.mode"] = 5
    (tmp_path / "user.js").write_text(
        "".join(f'user_pref("{k}", {json.dumps(v)});\n' for k, v in prefs.items())
    )
    command = ["timeout", "60", "firefox-esr", "--headless", "--offline", "--profile", tmp_path]
    with subprocess.Popen(
        [*command, f"{path.as_uri()}#at=55"], stdout=subprocess.PIPE, encoding="utf-8"
    ) as firefox:
        shown = next((line for line in firefox.stdout if line.startswith("shown")), None)
        firefox.terminate()
    assert shown == "shown: 70.00°,0.00°,55.00°\n"


def test_a_difference_is_named_and_not_drawn_over_absolute_angles(page, bag, tmp_path):
    options = ["--topic", "/imu", "--topic", OTHERS[0], "--relative-to", OTHERS[0]]
    assert main(["report", str(bag), "-o", str(tmp_path / "a.html"), *options]) == 0
    page.open((tmp_path / "a.html").as_uri())
    assert page.texts(".chip bdi") == ["/imu (difference)", OTHERS[0]] and "Δ yaw" in page.figures()
    assert "relative" in page.text("#heading") and "east" not in page.text("#heading")
    assert not page.texts(".others b") and page.texts(".chip input:disabled")


def test_a_restarted_monitor_shows_no_other_sensor(page, board, clock):
    for topic in ("/a", "/b"):
        board.add("/node", None, batch([0], (1, 2, 3), topic=topic))
    with served(board) as url:
        page.open(url).wait_for(".chip", "/b")
        page.click(".chip:nth-child(2) button")
    (again := Board(clock=clock)).add("/node", None, batch([0], (4, 5, 6), topic="/a"))
    with served(again, urlsplit(url).port):
        page.wait_for("#banner", "No data from /b yet")
        again.report("/node", [Status("/b", [Finding(Level.ERROR, "no_publisher", "no publisher")], {})])
        page.wait_for("#banner", "/b: no publisher")
        again.add("/node", None, batch([0], (7, 8, 9), topic="/b"))
        page.wait_for_angles((7, 8, 9))


def test_a_live_finding_can_be_copied_and_a_silent_node_is_named(page, board, clock):
    def report(message):
        board.report(
            "/node", [Status("/imu/data", [Finding(Level.WARN, "gaps", message)], {"lost": message})]
        )
        page.wait_for("#facts", message)

    board.add("/node", None, batch([*np.arange(50) / 50, *(2 + np.arange(150) / 50)], (1, 2, 3)))
    with served(board) as url:
        page.open(url).wait_for("#episodes", "gap")
        report("ros2 param set 1")
        page.run("getSelection().selectAllChildren(document.querySelector('#findings li'))")
        report("ros2 param set 2")
        assert "ros2 param set 1" in page.run("return `${getSelection()}`")
        page.click("#findings .link")
        page.wait_for("#state", "Paused")
        assert page.figures() == {"interval": "–"}
        page.click("#pause")
        clock.now += 5
        page.wait_for("#banner", "The node /node has sent nothing for 5 s")


def test_a_live_jump_is_shaded_and_reached_from_its_finding_in_another_stream(page, board):
    seconds = np.arange(1000) / 50
    board.add("/node", None, batch(seconds, (1, 2, 3), topic="/a"))
    board.add("/node", None, batch(seconds, np.outer(seconds >= 15, (0, 0, 40)), topic="/b"))
    values = {"latest_jumps": f"{EPOCH_NS + 15 * 10**9}:40.0"}
    board.report("/node", [Status("/b", [Finding(Level.WARN, "jumps", "1 jump")], values)])
    with served(board) as url:
        page.open(url).wait_for_angles((1, 2, 3))
        page.click("#findings .link")
        page.wait_for("#state", "Paused")
        page.wait_for_angles((0, 0, 40))
        assert page.texts("#episodes td")[1:] == ["jump", "", "40.00°", "/b"]
        assert np.mean(page.ink(0, "jump"), axis=0)[0] == pytest.approx(0.5, abs=0.01)
        page.click("#pause")
        page.wait_for("#zoom-reset", "20 s")


def test_a_nodes_measurements_commands_and_relative_heading_are_shown(page, board):
    command = "ros2 param set /node order wxyz"
    findings = [Finding(Level.ERROR, "convention", f"run `{command}` now"), Finding(Level.OK, "fused", "")]
    board.add("/node", None, batch([0], (1, 2, 3)))
    board.report("/node", [Status("/imu/data", findings, {"gyro_bias_deg_s": "2.004", "rep_145": "unfit"})])
    with served(board) as url:
        page.open(url).wait_for_angles((1, 2, 3))
        assert page.facts().items() >= {"Gyro bias": "2.00°/s", "REP 145": "unfit"}.items()
        assert "relative" in page.text("#heading") and "N (y)" not in page.text("#body")
        page.click("#findings code")
        assert page.run("return `${getSelection()}`").strip() == command


def test_a_zeroed_heading_has_no_compass_points(page, board):
    board.add("/node", None, batch([0], (1, 2, 3)))
    with served(board) as url:
        page.open(url).wait_for("#heading", "east")
        board.report("/node", [Status("/imu/data", [], {"zeroed": True})])
        page.wait_for("#heading", "relative")
        assert "east" not in page.text("#heading") and "N (y)" not in page.text("#body")


def test_live_overlaid_values_change_in_the_same_frame_as_the_figures(page, board):
    def turn(yaw):
        # The overlaid stream is first, so it is never behind the chosen one.
        for topic in ("/b", "/a"):
            board.add("/node", None, batch([yaw / 100], (0, 0, yaw), topic=topic))
        page.wait_for(".figure.z strong", f"{yaw}.00°")

    with served(board) as url:
        board.add("/node", None, batch([0], (0, 0, 0), topic="/a"))
        page.open(url).wait_for_angles((0, 0, 0))
        turn(10)
        page.click(".chip:nth-child(2) input")
        page.wait_for(".figure.z .others span span", "10.00°")
        page.run("""
            const figure = document.querySelector(".figure.z"), main = figure.querySelector("strong");
            window.seen = [];
            const note = () => seen.push([main.textContent, figure.querySelector("span span").textContent]);
            new MutationObserver(note).observe(main, {childList: true, characterData: true, subtree: true});
        """)
        for yaw in range(11, 17):
            turn(yaw)
        assert page.run("return seen") == [[f"{yaw}.00°"] * 2 for yaw in range(11, 17)]


def test_a_banner_blames_no_sensor_until_the_node_gives_the_cause(page, board, clock):
    board.add("/node", None, batch(np.arange(50) / 50, (1, 2, 3)))
    board.report("/node", [])
    with served(board) as url:
        page.open(url).wait_for_angles((1, 2, 3))
        clock.now += 2.5
        page.wait_for("#state", "Stale")
        assert page.text("#banner") == "/imu/data has not been updated for 3 s."
        board.report("/node", [Status("/imu/data", [finding("no_data", "paused", seconds=2.5)], {})])
        page.wait_for("#banner", "/imu/data: no data for 2.5 s: /clock has stopped")
