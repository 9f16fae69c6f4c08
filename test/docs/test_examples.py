"""The docs' examples run, and their links lead somewhere. Those that start ROS are the launch tests' job."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import messages, ulog
from support.bags import START_NS, STEP_NS, Message, imu_messages, write_folder, write_mcap, write_ros1
from support.offline import ENVIRONMENT
from support.rotations import quat_of

from quat_gpu_node.settings.parameter_file import from_parameter_file

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
OFFLINE_COMMAND = re.compile(r"quat-gpu (convert|check|report|devices)(?!.*--scheduler)")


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
    folder, quats = tmp_path_factory.mktemp("inputs"), [tuple(quat_of(0, 0, yaw / 10)) for yaw in range(50)]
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
    for name in ("drive.mcap", "estimate.mcap", "b.mcap", "logs/monday.mcap", "logs/tuesday.mcap"):
        write_mcap(folder / name, imu + odometry + transforms)
    write_mcap(folder / "truth.mcap", truth)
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


@pytest.mark.parametrize("page", [p for p in PAGES if commands(p) or program(p)], ids=lambda page: page.name)
def test_examples_run(page, inputs, tmp_path):
    folder = shutil.copytree(inputs, tmp_path / "work")
    tool = f"{shlex.quote(sys.executable)} -m quat_gpu_node"
    scripts = [["bash", "-o", "pipefail", "-c", line.replace("quat-gpu", tool, 1)] for line in commands(page)]
    for script in [*scripts, [sys.executable, "-c", program(page)]]:
        done = subprocess.run(
            script, cwd=folder, env=ENVIRONMENT, capture_output=True, text=True, timeout=120
        )
        assert done.returncode == 0, f"{script[-1]}\n{done.stderr}"


def test_parameter_files_load(tmp_path):
    examples = [block for page in PAGES for block in blocks(page, "yaml")]
    assert examples
    for example in examples:
        (tmp_path / "example.yaml").write_text(example)
        settings, _ = from_parameter_file(tmp_path / "example.yaml", None, {})
        assert settings != type(settings)()


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!http)([^)]+)\)", page.read_text()):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link
