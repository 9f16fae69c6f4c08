from typing import NamedTuple

import pytest
from support.bags import imu_messages, write_mcap
from support.fleet import Faults

from quat_gpu_node.cli import main


class Ended(NamedTuple):
    status: int
    out: str
    said: str


@pytest.fixture
def quat_gpu(capfd):
    return lambda *arguments: Ended(main(list(map(str, arguments))), *capfd.readouterr())


@pytest.fixture
def logs(tmp_path):
    """Two robots' bags of one name, of 10 and 20 samples."""
    for robot, count in ("r1", 10), ("r2", 20):
        (tmp_path / "logs" / robot).mkdir(parents=True)
        write_mcap(tmp_path / "logs" / robot / "drive.mcap", imu_messages(count))
    return tmp_path / "logs"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "angles"


@pytest.fixture
def faults(tmp_path, monkeypatch):
    faults = Faults(tmp_path / "faults")
    monkeypatch.setenv("PYTHONPATH", faults.environment["PYTHONPATH"])
    yield faults
    faults.release()
