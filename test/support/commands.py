"""Fixtures that run `quat-gpu` inside the test's process. A conftest imports them."""

import pytest
from support.offline import Outcome, as_options, by_python, parse_csv

from quat_gpu_node.cli import main


@pytest.fixture
def command(capfd):
    """Runs `quat-gpu convert` with these arguments."""

    def run(*arguments):
        status = main(["convert", *map(str, arguments)])
        out, err = capfd.readouterr()
        return Outcome(status, parse_csv(out), err)

    return run


@pytest.fixture(params=["command", "python"])
def convert(request, command):
    """Takes inputs and keywords through the command line, and through `qg.read`."""
    if request.param == "python":
        return by_python
    return lambda *inputs, **keywords: command(*inputs, *as_options(keywords))
