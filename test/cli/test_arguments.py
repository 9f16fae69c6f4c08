import subprocess
import sys
from importlib import metadata

import numpy as np
import pytest
from support.bags import imu_messages, write_mcap
from support.offline import ENVIRONMENT, run_process

from quat_gpu_node.cli import main
from quat_gpu_node.cli.program import COMMANDS
from quat_gpu_node.settings import DECLARATIONS


@pytest.fixture
def bag(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_mcap(tmp_path / "in.mcap", imu_messages([(0, 0, 0, 1)]))


def printed_without_numpy(*arguments):
    script = "import atexit, sys; atexit.register(lambda: print('numpy' in sys.modules))\n"
    script += "from quat_gpu_node.cli import main; main()"
    environment = ENVIRONMENT | {"COLUMNS": "110"}
    text = subprocess.check_output([sys.executable, "-c", script, *arguments], env=environment, text=True)
    assert text.endswith("False\n")
    return text.removesuffix("False\n")


@pytest.mark.parametrize("name", COMMANDS)
def test_help_fits_on_a_screen(name):
    text = printed_without_numpy(name, "--help")
    assert text.count("\n") <= 50
    assert ("--topic " in text) == ("--help-all" in text) == (name != "devices")


def test_version():
    assert printed_without_numpy("--version") == f"quat-gpu {metadata.version('quat_gpu_node')}\n"


def test_help_all_has_every_offline_setting():
    text = printed_without_numpy("convert", "--help-all")
    for name, declaration in DECLARATIONS.items():
        assert ("--" + name.replace("_", "-").removesuffix("s") in text) == declaration.offline


@pytest.mark.parametrize(
    "words",
    [["-10", "0", "-1e-9"], ["-10,0,0"], ["[-10.0, 0, 0]"], ["[-10,", "0,", "0]"], ["-10 0 0"]],
)
def test_negative_angles_in_any_spelling_and_before_the_input(command, bag, words):
    result = command("--mount-rpy-deg", *words, bag, "--degrees", bag)
    np.testing.assert_allclose(result.degrees, [(10, 0, 0)] * 2, atol=1e-4)


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("--degres", "did you mean --degrees?"),
        ("--deg", "did you mean --degrees?"),
        ("--topics /imu", "did you mean --topic?"),
        ("--snap_at_lock", "did you mean --snap-at-lock?"),
        ("--order zyx", "order must be auto, xyzw or wxyz"),
        ("--mount-rpy-deg 1 2", "three angles"),
        ("--near-lock-deg wide", "a number from 0 to 90"),
        ("--start nan", "start must be seconds"),
        ("--keep", "--keep is for a bag"),
        ("--matrix -o out.mcap", "--matrix adds columns"),
        ("--outputs angles -o out.mcap", "--outputs takes"),
        ("-o out.xlsx", ".csv, .parquet or .mcap"),
        ("-o nowhere/out.csv", "No such file or directory"),
        ("--columns 1,2,3,4", "--field"),
        ("--params-node /a", "--params-file"),
        ("--device 99 -o out.csv", "device"),
    ],
)
def test_bad_usage_is_one_line_and_leaves_nothing(command, bag, words, said):
    result = command(bag, *words.split())
    assert (result.status, result.columns, result.said.count("\n")) == (2, {}, 1)
    assert said in result.said
    assert list(bag.parent.iterdir()) == [bag]


@pytest.mark.parametrize("arguments", [["convrt"], []])
def test_a_wrong_or_missing_command_lists_the_right_ones(capfd, arguments):
    assert main(arguments) == 2
    assert "convert" in capfd.readouterr().err


def test_devices():
    result = run_process("devices")
    assert result.returncode == 0
    assert "SciPy" in result.stdout
    assert result.stdout.count("<- auto") == 1
