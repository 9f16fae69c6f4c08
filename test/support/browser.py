"""The monitor's page in headless Chromium. Geometry is read from where the browser has drawn things."""

import math
import os
import shutil
import time
from contextlib import contextmanager
from urllib.parse import parse_qsl, urlsplit

import pytest

PATIENCE = 120
_FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-dev-shm-usage",
    # Otherwise each page that is opened starts new processes, which take a third of the time.
    "--disable-site-isolation-trials",
    "--disable-features=BackForwardCache,ProactivelySwapBrowsingInstance,RenderDocument,"
    "SpareRendererForSitePerProcess,WebUIOmniboxPopup,WebUIOmniboxAimPopup",
    # The page must work with no internet, and no test may reach it.
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
]
_ON_SCREEN = """
return [...arguments].map(([selector, x]) => {
  const point = new DOMPoint(x, 0).matrixTransform(document.querySelector(selector).getScreenCTM());
  return [point.x, point.y];
});
"""
_MIDDLE = """
const element = document.querySelector(arguments[0]);
element.scrollIntoView({block: "nearest"});
const box = element.getClientRects()[0], [x, y] = [box.x + box.width * arguments[1], box.y + box.height / 2];
if (!element.contains(document.elementFromPoint(x, y))) throw Error(`${arguments[0]} is covered`);
return {x, y};
"""
_AXIS_TIPS = """
const middle = (box) => [box.x + box.width / 2, box.y + box.height / 2];
const [x0, y0] = middle(document.querySelector("#body").getBoundingClientRect());
return [...document.querySelectorAll(".axis-name")].map((name) => {
  const [x, y] = middle(name.getBoundingClientRect());
  return [name.textContent, [x - x0, y0 - y]];
});
"""
_INK = """
const [axis, colour] = arguments, plot = document.querySelectorAll(".plot")[axis];
const canvas = plot.querySelector("canvas"), outer = canvas.getBoundingClientRect();
const inner = plot.querySelector(".plot-area").getBoundingClientRect();
const [left, top] = [inner.left - outer.left, inner.top - outer.top];
const {data, width, height} = canvas.getContext("2d").getImageData(left, top, inner.width, inner.height);
const swatch = new OffscreenCanvas(1, 1).getContext("2d");
swatch.fillStyle = getComputedStyle(document.documentElement).getPropertyValue(`--${colour}`);
swatch.fillRect(0, 0, 1, 1);
const wanted = swatch.getImageData(0, 0, 1, 1).data, found = [];
for (let at = 0; at < width * height; at++) {
  const alike = [0, 1, 2].every((k) => Math.abs(data[4 * at + k] - wanted[k]) < 5);
  const [across, down] = [(at % width) / width, Math.floor(at / width) / height];
  if (alike && data[4 * at + 3] > 128) found.push([across, 1 - down]);
}
return found;
"""


@contextmanager
def chromium():
    """A `Page`, or a visible skip where there is no browser."""
    webdriver = pytest.importorskip("selenium.webdriver")
    browser, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (browser and driver):
        pytest.skip("chromium and chromedriver are not on PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = browser
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    for flag in _FLAGS + ["--no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(flag)
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as session:
        yield Page(session)


class Page:
    def __init__(self, driver):
        self.driver, self.run = driver, driver.execute_script

    def open(self, url, width=1280, height=800, dark=False):
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        scheme = {"name": "prefers-color-scheme", "value": "dark" if dark else "light"}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": [scheme]})
        self.driver.get(url)
        self.wait_for("#state", lambda text: text)
        return self

    def close(self):
        """Leave the page, which must have broken no rule of its policy and raised no error."""
        self.driver.get("about:blank")
        errors = [entry for entry in self.driver.get_log("browser") if entry["source"] != "network"]
        assert not errors, errors

    def texts(self, selector):
        return self.run(
            "return [...document.querySelectorAll(arguments[0])].map((e) => e.textContent)", selector
        )

    def text(self, selector):
        return " ".join(self.texts(selector))

    def figures(self):
        return dict(zip(self.texts(".figure h2"), self.texts(".figure strong"), strict=True))

    def facts(self):
        parts = self.texts("dt, dd")
        return dict(zip(parts[::2], parts[1::2], strict=True))

    def until(self, condition, what="a condition"):
        deadline = time.monotonic() + PATIENCE
        while not (value := condition()):
            assert time.monotonic() < deadline, (
                f"gave up on {what}; the page says {self.text('header, main')}"
            )
            time.sleep(0.03)
        return value

    def wait_for(self, selector, wanted):
        """Wait until the text holds `wanted`, or satisfies it."""
        test = wanted if callable(wanted) else lambda text: wanted in text
        self.until(lambda: test(self.text(selector)), f"{wanted!r} in {selector}")
        self.settle()

    def settle(self):
        self.driver.execute_async_script("requestAnimationFrame(() => requestAnimationFrame(arguments[0]))")

    def click(self, selector, across=0.5, meanwhile=lambda: None):
        """With the mouse, in fewer steps than WebDriver takes. The button is down `meanwhile`."""
        place = self.run(_MIDDLE, selector, across) | {"button": "left", "clickCount": 1}
        self.driver.execute_cdp_cmd("Input.dispatchMouseEvent", {"type": "mousePressed", **place})
        meanwhile()
        self.driver.execute_cdp_cmd("Input.dispatchMouseEvent", {"type": "mouseReleased", **place})
        self.settle()

    def address(self):
        """What the URL's fragment says of the view."""
        return dict(parse_qsl(urlsplit(self.driver.current_url).fragment))

    def save(self, selector, folder):
        """Click a button, and return the file that it downloads into this new folder."""
        self.driver.execute_cdp_cmd(
            "Page.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(folder)}
        )
        self.click(selector)
        return self.until(lambda: next(folder.glob("[!.]*.??g"), None), "a download")

    def scrub(self, seconds):
        self.run(
            "scrubber.value = arguments[0]; scrubber.dispatchEvent(new Event('input', {bubbles: true}))",
            seconds,
        )
        self.settle()

    def ink(self, axis, colour):
        """The pixels of a plot in a colour of the theme, as (across, up), each from 0 to 1."""
        return self.run(_INK, axis, colour)

    def horizon(self):
        """How many pixels the horizon's middle is above the centre, and its right end above its left."""
        ground = (("#horizon .ground", x) for x in (-50, 0, 50))
        centre, left, middle, right = self.run(_ON_SCREEN, ("#horizon", 0), *ground)
        return centre[1] - middle[1], left[1] - right[1]

    def needle(self):
        """Where the dial's needle points, in pixels (right, up)."""
        centre, tip = self.run(_ON_SCREEN, ("#dial .needle", 0), ("#dial .needle", 34))
        return tip[0] - centre[0], centre[1] - tip[1]

    def axis_tips(self):
        """Where the body's axes end, by name, in pixels (right, up) from the picture's centre."""
        return dict(self.run(_AXIS_TIPS))

    def assert_directions(self, show):
        """Each instrument must move as REP 103 says, when `show((roll, pitch, yaw))` has returned."""
        show((0, 0, 0))
        level = self.axis_tips()
        assert self.horizon() == pytest.approx((0, 0), abs=0.1)
        assert self.needle()[0] > 10 and self.needle()[1] == pytest.approx(0, abs=0.1), "yaw 0 is east"
        assert level["y"][0] < -20 and level["z"][1] > 20, "seen from behind, y is left and z is up"

        show((30, 0, 0))
        tips, (raised, right_end_raised) = self.axis_tips(), self.horizon()
        assert tips["y"][1] > level["y"][1] + 10 and tips["z"][0] > level["z"][0] + 10, "the left side rises"
        assert tips["x"] == pytest.approx(level["x"], abs=1)
        assert right_end_raised > 10 and raised == pytest.approx(0, abs=0.1)
        assert "right side down" in self.text("#tilt")

        show((0, 30, 0))
        tips, (raised, right_end_raised) = self.axis_tips(), self.horizon()
        assert tips["x"][1] < level["x"][1] - 10, "the nose drops"
        assert tips["y"] == pytest.approx(level["y"], abs=1)
        assert raised > 10 and right_end_raised == pytest.approx(0, abs=0.1), "more ground shows"
        assert "nose down" in self.text("#tilt")

        show((0, 0, 30))
        tips, (east, north) = self.axis_tips(), self.needle()
        assert tips["x"][0] < level["x"][0] - 10, "the nose turns left"
        assert tips["z"] == pytest.approx(level["z"], abs=1)
        assert math.degrees(math.atan2(north, east)) == pytest.approx(30, abs=0.1)
        assert self.text("#heading").startswith("yaw 30.00°")
        self.click("#dial-mode [value=bearing]")
        assert self.text("#heading").startswith("bearing 60.00°")
        assert self.needle() == pytest.approx((east, north))

    def wait_for_angles(self, degrees):
        wanted = [f"{value:.2f}°".replace("-", "−") for value in degrees]
        self.wait_for(".figure strong", lambda text: text.split() == wanted)
