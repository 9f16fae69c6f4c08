"""An IMU's vectors on the page, and the plots that prove a finding."""

from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support.monitor import EPOCH_NS, batch, served, write_report
from support.recordings import shared_recording

from quat_gpu_node.cli import main
from quat_gpu_node.health.catalog import RULES
from quat_gpu_node.health.status import Finding, Level, Status
from quat_gpu_node.monitor import digest
from quat_gpu_node.monitor.board import Wanted
from quat_gpu_node.monitor.evidence import Evidence
from quat_gpu_node.monitor.rows import Plotter
from quat_gpu_node.outputs.cloud_reader import CloudReader
from quat_gpu_node.outputs.topics import VECTORS, encode
from quat_gpu_node.timeline.live_axis import LiveAxis

SECONDS = np.arange(3000) / 100
FIELD = (0, 20e-6, -40e-6)


def degrees_at(seconds):
    return np.c_[40 * np.sin(seconds), 30 * np.sin(1.7 * seconds), 90 * np.sin(seconds / 2)]


def rotation_at(seconds):
    return Rotation.from_euler("xyz", degrees_at(seconds), degrees=True)


def vectors_at(seconds):
    gyro = (rotation_at(seconds - 1e-4).inv() * rotation_at(seconds + 1e-4)).as_rotvec() / 2e-4
    to_body = rotation_at(seconds).inv()
    return {"gyro": gyro, "accel": to_body.apply((0, 0, 9.81)), "mag": to_body.apply(FIELD)}


def imu(seconds=SECONDS):
    rows = batch(seconds, degrees_at(seconds))
    return replace(rows, samples=replace(rows.samples, extras=vectors_at(seconds)))


def imu_table(path, *, gyro_axes=(0, 1, 2), raw=False):
    gyro, accel, mag = vectors_at(SECONDS).values()
    gyro[1234, 2] = 5
    names = [f"{vector}_{axis}" for vector in ("gyro", "accel", "mag") for axis in "xyz"]
    columns = [
        1 + SECONDS,
        gyro[:, gyro_axes],
        accel,
        mag,
        *([] if raw else [rotation_at(SECONDS).as_quat()]),
    ]
    header = ",".join(["time_s", *names, *([] if raw else ["qx", "qy", "qz", "qw"])])
    np.savetxt(path, np.column_stack(columns), delimiter=",", header=header, comments="")
    return path


def values(page):
    return [
        float(text.split()[0].rstrip("°/s").replace("−", "-")) for text in page.texts(".others span span")
    ]


@pytest.mark.parametrize("size", [3, 1000])
@pytest.mark.parametrize("ned", [False, True])
def test_both_sides_of_each_comparison_are_true(size, ned):
    whole, evidence, plotter, found = (
        imu(np.delete(SECONDS[:600], slice(300, 350))),
        Evidence(),
        Plotter(LiveAxis(EPOCH_NS)),
        [],
    )
    if ned:
        whole.samples.extras["accel"] *= -1
    for at in range(0, len(whole), size):
        part = whole.take(slice(at, at + size))
        found += [evidence.rows(plotter.rows(part), part.samples.extras, ned=ned).get("comparisons", [])]
    rows = np.concatenate([part for part in found if len(part)])
    in_gap = np.isnan(rows["values"]).all(axis=1)
    assert rows["time"][in_gap] == pytest.approx([3.2], abs=0.02)
    truth = vectors_at(rows["time"][~in_gap])
    slopes = np.arcsin(truth["accel"] / (-9.81 if ned else 9.81))
    expected = np.hstack((truth["gyro"], truth["gyro"], slopes, slopes))
    assert len(rows) > 50 and rows["values"][~in_gap] == pytest.approx(expected, abs=0.005)


def test_the_vectors_topic_is_read_back():
    sent = imu(SECONDS[:5])
    [got] = CloudReader("/in").read(encode(VECTORS, sent)[0].tolist())
    np.testing.assert_equal(got.samples.extras, sent.samples.extras)


def test_show_sets_a_swapped_gyro_beside_the_orientation(page, tmp_path):
    page.open(write_report(imu_table(tmp_path / "a.csv", gyro_axes=(1, 0, 2))).as_uri())
    assert list(page.figures()) == ["roll", "pitch", "yaw"]
    assert "limit 9.81 m/s² ± 10%" in page.texts("#measurements div small")
    page.click("#findings .error .link")
    assert list(page.figures()) == [f"rate about {axis}" for axis in "xyz"]
    page.scrub(5.05)
    x, y, z = np.degrees(vectors_at(np.array([5.05]))["gyro"][0])
    assert values(page) == pytest.approx([x, y, y, x, z, z], abs=0.6)

    picture = ElementTree.parse(page.save(".panel [value=svg]", tmp_path / "saved")).getroot()
    assert {"gyro", "orientation", "rate about x (°/s)", "time (s)"} <= set(picture.itertext())
    assert sum(path.get("d", "").count("L") > 20 for path in picture.iter()) == 2


def test_show_sets_the_huskys_yaw_beside_its_course(page, tmp_path):
    options = ["--topic", "/imu/data", "--mount-rpy-deg", "90", "0", "-90", "-o", str(tmp_path / "a.html")]
    assert main(["report", str(shared_recording("husky.bag")), *options]) == 0
    page.open((tmp_path / "a.html").as_uri()).scrub(100)
    shown = float(page.figures()["yaw"][:-1].replace("−", "-"))
    page.driver.find_element("xpath", "//li[contains(., 'from the GPS course')]//button").click()
    page.wait_for(".figure h2", "heading")
    yaw, course = values(page)
    assert yaw == pytest.approx(shown, abs=5) and 95 < abs((course - yaw + 180) % 360 - 180) < 160
    assert page.ink(0, "stream-0") and page.ink(0, "stream-1")


def test_a_raw_imu_opens_on_its_sensors_and_keeps_a_spike_when_thinned(page, tmp_path, monkeypatch):
    monkeypatch.setattr(digest, "MOST_ROWS", 1500)
    page.open(write_report(imu_table(tmp_path / "a.csv", raw=True)).as_uri())
    assert list(page.figures()) == ["gyro", "accelerometer", "magnetometer"]
    assert page.texts("#choice option") == ["Angles", "Sensors", "Intervals"]
    page.click(".plot-area", across=0.409)
    gyro, accel, mag = (vector[0] for vector in vectors_at(np.array([12.34])).values())
    assert page.text("#moment") == "12.340 s"
    assert values(page) == pytest.approx([*np.degrees([*gyro[:2], 5]), *accel, *mag * 1e6], abs=0.06)


def test_vectors_are_wanted_only_while_a_page_has_chosen_the_stream(board, clock):
    board.add("/node", None, imu())
    board.scene(Wanted({0: 0}))
    assert not board.wants_vectors("/node", "/imu/data")
    board.scene(Wanted(chosen=0))
    assert board.wants_vectors("/node", "/imu/data")
    clock.now += 6
    assert not board.wants_vectors("/node", "/imu/data")


def test_each_plot_that_the_catalog_names_opens_live(page, board):
    titles = {
        "angles": "roll",
        "tilt": "tilt",
        "intervals": "interval",
        "rates": "rate about x",
        "gravity": "slope of x",
    }
    titles |= dict.fromkeys(("gyro", "accel", "mag"), "gyro")
    # Only a recording keeps the course.
    codes = {rule.plot: code for code, rule in RULES.items() if rule.plot not in ("", "course")}
    board.add("/node", None, imu())
    board.add_vectors("/node", imu())
    board.report(
        "/node", [Status("/imu/data", [Finding(Level.WARN, code, "!") for code in codes.values()], {})]
    )
    with served(board) as url:
        page.open(url).wait_for("#choice", "Sensors")
        for number, plot in enumerate(codes, 1):
            page.click(f"#findings li:nth-child({number}) .link")
            assert next(iter(page.figures())) == titles[plot]
            assert any(page.ink(0, colour) for colour in ("x", "stream-0", "tilt", "gap"))
