"""A report that opens on a result: its table, its charts and their pictures."""

import re
import struct
from xml.etree import ElementTree

import numpy as np
import pytest

from quat_gpu_node.monitor.result import MOST_POINTS, Chart, ResultPanel, Series, Table, Value
from quat_gpu_node.offline.report import write_result
from quat_gpu_node.offline.request import Request
from quat_gpu_node.offline.run_summary import Remarks
from quat_gpu_node.settings import Settings

NAME = "</script><img src=x>"


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    folder, turn, tau = tmp_path_factory.mktemp("result"), np.linspace(0, 7, 500), np.array([0.01, 1, 100])
    charts = [
        Chart("Field", "x (µT)", "y (µT)", [Series(NAME, 9 + np.cos(turn), np.sin(turn), "dots")], "equal"),
        Chart("Allan deviation", "τ (s)", "°/s", [Series("x", tau, 0.01 / np.sqrt(tau))], "log"),
    ]
    result = ResultPanel(NAME, [Table("Settings", [Value("Delay", 23.0412, "ms", 0.021)])], charts)
    remarks = Remarks(damage=[f"{folder / 'a.bag'} is cut"])
    write_result(
        Request((folder / "a.bag",), Settings(), "", None, None, (), None), result, folder / "a.html", remarks
    )
    return (folder / "a.html").as_uri()


@pytest.mark.parametrize(
    ("arguments", "text"),
    [
        (([90.0123, -0.0001], "°", [0.05, 1.5]), "90.012 ± 0.050, 0.0 ± 1.5°"),
        ((np.eye(2) / 3,), "0.3333, 0\n0, 0.3333"),
        ((123456, "samples"), "123,456 samples"),
        ((1.5, "s", np.nan), "1.5 s"),
    ],
)
def test_a_value_is_rounded_by_its_uncertainty(arguments, text):
    assert Value("", *arguments).text == text


def test_a_long_line_keeps_its_spike_and_its_break():
    y = np.zeros(100_000)
    y[[777, 5555]] = 9, np.nan
    points = Series("", np.arange(len(y)), y).points
    assert len(points) <= MOST_POINTS and points[points[:, 1] != 0, 0].tolist() == [777, 5555]


def test_the_page_opens_on_the_result_with_true_scales(page, url):
    def drawn(number):
        lines = f"document.querySelectorAll('.chart')[{number}].querySelector('svg svg [stroke-linecap]')"
        path = page.until(lambda: page.run(f"return {lines}?.getAttribute('d')"))
        return np.array(re.findall(r"([\d.]+),([\d.]+)", path), float)

    page.open(url, width=380)
    assert page.facts() == {"Delay": "23.041 ± 0.021 ms"} and page.text("#result .title") == NAME
    assert page.text("#result #findings").endswith("damageda.bag is cut") and not page.texts("img")
    width, height = np.ptp(drawn(0), axis=0)
    assert width == pytest.approx(height, abs=0.3) and width > 100
    first, second = np.diff(drawn(1), axis=0)
    assert first == pytest.approx(second, abs=0.2) and first.min() > 50, "a power law is a straight line"
    assert page.run("const root = document.documentElement; return root.scrollWidth - root.clientWidth") <= 0


def test_a_chart_is_saved_in_the_light_theme(page, url, tmp_path):
    page.open(url, dark=True)
    picture = ElementTree.parse(page.save(".chart [value=svg]", tmp_path / "svg")).getroot()
    assert {"Field", NAME, "x (µT)", "9.0"} <= set(picture.itertext()) and picture[0].get("fill") == "#fff"
    png = page.save(".chart:last-child [value=png]", tmp_path / "png")
    assert png.name == "Allan-deviation.png" and struct.unpack(">II", png.read_bytes()[16:24]) == (2160, 1080)
