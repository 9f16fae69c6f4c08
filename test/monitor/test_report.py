"""`quat-gpu report`, from the command line to the browser."""

import base64

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support import messages
from support.bags import START_NS, Message, imu_messages, write_mcap
from support.monitor import scene_of, table
from support.recordings import shared_recording

import quat_gpu_node as qg
from quat_gpu_node.cli import main
from quat_gpu_node.monitor import digest
from quat_gpu_node.monitor.rows import ROW, WRAPS


@pytest.fixture
def report(tmp_path):
    def write(source, *options, status=0):
        path = tmp_path / "out.html"
        assert main(["report", str(source), "-o", str(path), *options]) == status
        return path

    return write


def test_a_pilot_sees_the_heading_and_the_same_attitude(page, report, tmp_path):
    yaws = 90 - np.array([250, 200, 170, 10, 350])
    source = table(tmp_path / "in.csv", np.arange(5), [(20, -5, yaw) for yaw in yaws])
    page.open(report(source).as_uri()).wait_for_angles((20, -5, -160))
    tips, horizon, needle = page.axis_tips(), page.horizon(), page.needle()
    path = report(source, "--output-convention", "ned_frd", "--force")
    page.open(path.as_uri()).wait_for_angles((20, 5, 250))
    assert page.text(".figure h2") == "roll pitch heading" and "+ nose up" in page.text(".figure small")
    assert page.text("#heading").startswith("heading 250.00°")
    assert (*page.horizon(), *page.needle()) == pytest.approx((*horizon, *needle), abs=0.1)
    assert page.axis_tips()["x"] == pytest.approx(tips["x"], abs=1)
    assert page.axis_tips()["z"][1] < 0 < tips["z"][1]
    rows = np.frombuffer(base64.b64decode(scene_of(path)["streams"][0]["rows"]), ROW)
    assert (rows["marks"] & WRAPS[2] != 0).tolist() == [False] * 4 + [True], "it wraps only at north"


@pytest.mark.parametrize(("euler", "margin"), [("ZXY", "80.00°"), ("zxz", "60.50°")])
def test_the_margin_follows_the_sequence_and_the_horizon_does_not(page, report, tmp_path, euler, margin):
    truth = Rotation.from_euler("ZXY", [(30, 10, 60)] * 3, degrees=True)
    source = table(tmp_path / "in.csv", np.arange(3), truth.as_euler("xyz", degrees=True))
    horizon = page.open(report(source).as_uri()).horizon()
    page.open(report(source, "--euler", euler, "--force").as_uri()).wait_for("#margin", margin)
    assert page.horizon() == pytest.approx(horizon, abs=0.1)
    assert page.text(".figure h2") == ("roll pitch yaw" if euler == "ZXY" else "euler1 euler2 euler3")


def test_the_time_past_the_tilt_limit_is_shaded_and_is_one_event_despite_a_gap(page, report, tmp_path):
    seconds = np.r_[:45, 55:101]
    source = table(tmp_path / "in.csv", seconds, [(30 * (40 <= t <= 60), 0, 0) for t in seconds])
    page.open(report(source, "--max-tilt-deg", "25").as_uri()).wait_for("#findings", "the tilt reached 30.0°")
    across = np.array(page.ink(1, "tilt"))[:, 0]
    assert np.ptp(across) == pytest.approx(0.2, abs=0.02)
    assert page.texts("#episodes td")[:-2] == ["40.000 s", "over the tilt limit", "20 s"]


def test_the_husky(page, report):
    bag = shared_recording("husky.bag")
    page.open(report(bag).as_uri())
    assert page.texts(".chip bdi") == ["/imu/data", "/husky_velocity_controller/odom"]
    assert page.facts().items() >= {"Samples": "11,865", "Rate": "30.0 Hz", "Settings": "defaults"}.items()
    assert page.facts().items() >= {"Gravity": "9.80 m/s²", "REP 145": "unfit"}.items()
    assert page.ink(2, "stream-0") and page.ink(2, "stream-1") and page.text("#moment") == "0.000 s"

    rows = qg.read(bag).to_pydict()
    imu = [row for row, topic in enumerate(rows["topic"]) if topic == "/imu/data"]
    tips = []
    for row in (imu[3000], imu[9000]):
        page.scrub((rows["stamp_ns"][row] - min(rows["log_time_ns"])) / 1e9)
        expected = Rotation.from_quat([rows["q" + part][row] for part in "xyzw"])
        shown = [float(text.replace("−", "-")[:-1]) for text in page.figures().values()]
        assert shown == pytest.approx(expected.as_euler("xyz", degrees=True), abs=0.011)
        tips.append(page.axis_tips()["x"])
    assert np.hypot(*np.subtract(*tips)) > 50
    assert page.run("return performance.getEntriesByType('resource').length") == 0


def test_the_scrubber_moves_each_instrument_the_right_way(page, report, tmp_path):
    poses = [(0, 0, 0), (30, 0, 0), (0, 30, 0), (0, 0, 30)]
    page.open(report(table(tmp_path / "poses.csv", 100 + np.arange(4), poses)).as_uri())
    page.assert_directions(lambda angles: page.scrub(poses.index(angles)))


def test_a_thinned_recording_keeps_its_spike_and_leads_to_its_episode(page, report, tmp_path, monkeypatch):
    monkeypatch.setattr(digest, "MOST_ROWS", 2000)
    angles = np.random.default_rng(0).normal(0, 0.2, (50_000, 3))
    angles[12_500, 0], angles[40_000:40_003] = 50, np.outer((89.9, 89.8, 89.8), (0, 1, 0))
    page.open(report(table(tmp_path / "long.csv", 5 + np.arange(50_000) / 1000, angles)).as_uri())
    assert "of 50,000 samples" in page.text("#thinned") and "gimbal lock" in page.text("#findings")
    assert np.mean([across for across, up in page.ink(0, "x") if up > 0.8]) == pytest.approx(0.25, abs=0.01)
    kept = np.frombuffer(base64.b64decode(scene_of(tmp_path / "out.html")["streams"][0]["rows"]), ROW)
    assert kept["time"][kept["rpy"][:, 0].argmax() + np.array([-1, 1])] == pytest.approx([12.499, 12.501])
    cells = page.texts("#episodes td")
    row = cells.index("gimbal lock") // 5
    assert cells[5 * row :][:4] == ["40.000 s", "gimbal lock", "2 ms", "0.10° from gimbal lock"]
    page.click(f"#episodes tr:nth-child({row + 1}) .link")
    assert page.text("#margin") == "GIMBAL LOCK · 0.10°" and page.text("#zoom-reset") == "2 s"


def test_the_pointer_and_the_keys_zoom_and_play(page, report, tmp_path):
    from selenium.webdriver import ActionChains

    seconds = np.arange(101)
    page.open(report(table(tmp_path / "turn.csv", 9 + seconds, np.outer(seconds, (0, 0, 1)))).as_uri())
    plot = page.driver.find_element("css selector", ".plot-area")
    quarter, user = plot.size["width"] // 4, ActionChains(page.driver, duration=50)
    user.move_to_element(plot).perform()
    page.wait_for_angles((0, 0, 50))
    user.click_and_hold().move_by_offset(quarter, 0).release().perform()
    page.wait_for("#zoom-reset", lambda text: abs(float(text[:-2]) - 25) < 0.5)
    user.double_click().perform()
    page.wait_for("#zoom-reset", "100 s")
    user.send_keys("+").perform()
    page.wait_for("#zoom-reset", "50 s")
    page.scrub(99)
    user.send_keys(" ").perform()
    page.wait_for_angles((0, 0, 100))
    page.wait_for("#pause", "Play")


def test_settings_names_and_units_reach_the_page_as_text(page, report, tmp_path):
    folder = tmp_path / "private"
    folder.mkdir()
    source = table(folder / "<!--<script>$nonce<img src=x>.csv", [1, 2], [(10, 20, 30)] * 2)
    frame = "</script><script>document.title='run'</script>"
    path = report(source, "--naming", "graphics", "--radians", "--source-frame", frame)
    page.open(path.as_uri())
    assert page.text("#source") == source.name and frame in page.facts()["Settings"]
    assert page.figures() == {"pitch": "0.175 rad", "yaw": "0.349 rad", "roll": "0.524 rad"}
    assert not page.texts("img") and page.driver.title != "run" and "private" not in path.read_text("utf-8")


def test_the_policy_stops_a_script_that_did_get_in(page, report, tmp_path):
    path = report(table(tmp_path / "a.csv", [1, 2], [(0, 0, 0)] * 2))
    path.write_text(
        path.read_text("utf-8").replace("<main>", "<main><script>window.ran = 1</script>"), "utf-8"
    )
    page.open(path.as_uri())
    assert page.run("return window.ran") is None
    assert "Content Security Policy" in page.driver.get_log("browser")[0]["message"]


def test_frame_pairs_are_streams_and_start_keeps_the_recordings_time(page, report):
    path = report(shared_recording("nav2_turtlebot.mcap"), "--start", "50")
    streams = {stream["name"]: stream["overlaid"] for stream in scene_of(path)["streams"]}
    assert next(iter(streams)) == "/odom", "the page opens on the fullest stream"
    assert streams["/odom"] and not streams["/tf odom → base_link"]
    assert not any("tf_static" in name for name in streams)
    assert float(page.open(path.as_uri()).run("return scrubber.min")) == pytest.approx(50, abs=1)


def test_a_recording_without_orientation_says_so(page, report):
    page.open(report(shared_recording("phidgets_imu_upside_down.bag")).as_uri())
    assert page.text("#margin") == "no orientation" and page.text("#alarms") == "! 1 warning"  # Its field.
    assert "--fuse" in page.text("#banner") and page.text("#findings").count("no valid orientation") == 1
    assert page.text("#episodes .link") == "0.000 s"
    page.open(report(shared_recording("phidgets_imu_upside_down.bag"), "--fuse", "--force").as_uri())
    assert page.facts()["Convention"] == "not checked"
    assert "relative" in page.text("#heading")


def test_damage_is_on_the_page_and_in_the_exit_status(report, tmp_path):
    cut = tmp_path / "cut.bag"
    whole = shared_recording("husky.bag").read_bytes()
    cut.write_bytes(whole[: len(whole) // 2])
    path = report(cut, status=3)
    damage = scene_of(path)["notes"][0]
    assert damage["about"] == "damaged" and str(tmp_path) not in path.read_text("utf-8")
    assert 150 < damage["at"] < 250 and f"ends at {damage['at']:.1f} s" in damage["message"]


def test_no_file_is_replaced_unasked(report, tmp_path, capfd):
    source = table(tmp_path / "a.csv", [1, 2], [(0, 0, 0)] * 2)
    (tmp_path / "out.html").write_text("mine")
    assert report(source, status=2).read_text() == "mine"
    assert scene_of(report(source, "--force"))["source"] == "a.csv"
    assert main(["report", str(source), "-o", str(source), "--force"]) == 2
    assert "must end in .html" in capfd.readouterr().err


@pytest.mark.parametrize(
    ("written", "options", "said"),
    [
        (imu_messages([messages.IDENTITY] * 3), ["--start", "9"], "no sample lies between --start and --end"),
        (
            [Message("/plan", messages.PATH, START_NS, messages.path([(messages.IDENTITY, 0, "map")]))],
            [],
            "need --topic, which can be /plan",
        ),
    ],
)
def test_no_empty_page_is_written(report, tmp_path, capfd, written, options, said):
    write_mcap(tmp_path / "a.mcap", written)
    assert not report(tmp_path / "a.mcap", *options, status=2).exists()
    assert said in capfd.readouterr().err.splitlines()[-1]


def test_a_folder_of_recordings_is_refused_as_such(report, tmp_path, capfd):
    (monday := tmp_path / "logs" / "monday").mkdir(parents=True)
    write_mcap(monday / "a.mcap", imu_messages([messages.IDENTITY] * 3))
    (monday.parent / "junk.bag").write_text("junk")
    assert not report(monday.parent, status=2).exists()
    assert "is a folder of recordings, but report takes one" in capfd.readouterr().err
    assert report(monday).exists()
