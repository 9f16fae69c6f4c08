"""The docs' examples run, and their links lead somewhere. Those that start ROS are the launch tests' job."""

import re
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support import messages, ulog
from support.bags import START_NS, STEP_NS, Message, imu_messages, write_folder, write_mcap, write_ros1
from support.offline import ENVIRONMENT
from support.recordings import shared_recording
from support.rotations import quat_of

from quat_gpu_node.cli import main
from quat_gpu_node.settings.parameter_file import from_parameter_file

ROOT = Path(__file__).parents[2]
GUIDES = sorted(ROOT.glob("docs/guides/*.md"))
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
OFFLINE_COMMAND = re.compile(r"quat-gpu (convert|check|calibrate|align|report|devices)(?!.*--scheduler)")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def program(page):
    return "\n".join(block for block in blocks(page, "python") if "generate_launch_description" not in block)


def commands(page):
    return [
        line for block in blocks(page, "sh") for line in block.splitlines() if OFFLINE_COMMAND.match(line)
    ]


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    """Every file that an example names."""
    # A robot at rest, for long enough that `calibrate` has something to measure.
    folder, quats = tmp_path_factory.mktemp("inputs"), [tuple(quat_of(0, 0, 5))] * 800
    times = [START_NS + row * STEP_NS for row in range(len(quats))]
    imu, truth = imu_messages(quats), imu_messages(quats, "/truth")
    odometry = [
        Message("/odom", messages.ODOMETRY, t, messages.odometry(q, t))
        for q, t in zip(quats, times, strict=True)
    ]
    transforms = [
        Message("/tf", messages.TF, t, messages.tf([("map", "base_link", q)], t))
        for q, t in zip(quats, times, strict=True)
    ]
    (folder / "logs").mkdir()
    for name in (
        "drive.mcap",
        "tonight.mcap",
        "estimate.mcap",
        "b.mcap",
        "logs/monday.mcap",
        "logs/tuesday.mcap",
    ):
        write_mcap(folder / name, imu + odometry + transforms)
    write_mcap(folder / "truth.mcap", truth)
    turns = [tuple(quat_of(20 * np.sin(row / 17), 0, 50 * np.sin(row**1.3 / 90))) for row in range(300)]
    write_mcap(folder / "run.mcap", imu_messages(turns) + imu_messages(turns, "/odom"))
    write_folder(folder / "drive", imu)
    for name in ("drive.bag", "a.bag"):
        write_ros1(folder / name, imu)
    (folder / "imu.csv").write_text("qx,qy,qz,qw\n0,0,0,1\n")
    (folder / "log.csv").write_text("time_ms,q0,q1,q2,q3\n10,1,0,0,0\n20,1,0,0,0\n")
    formats = dict.fromkeys(("vehicle_attitude", "vehicle_attitude_groundtruth"), ulog.ATTITUDE)
    flight = [(name, 0, ulog.attitude(time, (0, 0, 5))) for time in (1000, 2000) for name in formats]
    flight += [("vehicle_attitude_setpoint", 0, ulog.setpoint(time, (0, 0, 0))) for time in (500, 2500)]
    (folder / "flight.ulg").write_bytes(
        ulog.ulog(formats | {"vehicle_attitude_setpoint": ulog.SETPOINT}, flight)
    )
    shutil.copy(ROOT / "test/stored/0.1.0/table.parquet", folder / "earlier.parquet")
    return folder


def run(line):
    """A command's exit status. Only a pipe needs a new process, which is slow to start."""
    if "|" not in line and line.startswith("quat-gpu"):
        return main(shlex.split(line, comments=True)[1:])
    line = line.replace("quat-gpu", f"{shlex.quote(sys.executable)} -m quat_gpu_node", 1)
    return subprocess.run(
        ["bash", "-c", line + "\nexit $PIPESTATUS"], env=ENVIRONMENT, timeout=120
    ).returncode


@pytest.mark.parametrize(
    "page", [p for p in PAGES if p not in GUIDES and (commands(p) or program(p))], ids=lambda page: page.name
)
def test_examples_run(page, inputs, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(inputs, tmp_path / "work"))
    for line in commands(page):
        assert run(line) == 0, line
    if program(page):
        subprocess.run([sys.executable, "-c", program(page)], env=ENVIRONMENT, timeout=120, check=True)


@pytest.fixture
def recordings(tmp_path, monkeypatch):
    """The real recordings of the guides, under the names that they have there."""
    for name, real in {
        "husky.bag": "husky.bag",
        "nav2_turtlebot.mcap": "nav2_turtlebot.mcap",
        "flight.ulg": "px4_small.ulg",
        "truth.csv": "euroc_v102.csv",
        "logs/drone/flight1.ulg": "px4_small.ulg",
        "logs/drone/flight2.bag": "ardrone_imu.bag",
    }.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(shared_recording(real), tmp_path / name)
    monkeypatch.chdir(tmp_path)
    # The guide's estimate is not among them, so the truth in another world stands in for it.
    truth = np.loadtxt("truth.csv", delimiter=",")[::20]
    turned = Rotation.from_euler("z", 28, degrees=True) * Rotation.from_quat(truth[:, [5, 6, 7, 4]])
    np.savetxt("estimate.txt", np.column_stack([truth[:, 0] / 1e9, truth[:, 1:4], turned.as_quat()]))


@pytest.mark.parametrize("page", GUIDES, ids=lambda page: page.name)
def test_a_guide_works_on_real_recordings(page, recordings):
    lines = re.findall(r"^\$ (.*)", page.read_text(), re.MULTILINE)
    assert lines
    for line in lines:
        assert run(line) in (0, 128 + signal.SIGPIPE), line
    exec(program(page), {})


def test_parameter_files_load(tmp_path):
    examples = [block for page in PAGES for block in blocks(page, "yaml")]
    assert examples
    for example in examples:
        (tmp_path / "example.yaml").write_text(example)
        settings, _ = from_parameter_file(tmp_path / "example.yaml", None, {})
        assert settings != type(settings)()


def test_the_readme_links_to_every_page():
    linked = set(re.findall(r"\]\(([^)#]+\.md)", (ROOT / "README.md").read_text()))
    assert linked == {str(page.relative_to(ROOT)) for page in PAGES} - {"README.md"}


def anchors(page):
    prose = re.sub(r"^```.*?^```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)
    headings = re.findall(r"^#+ (.*)", prose, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!http)([^)]+)\)", page.read_text()):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link
