"""`quat-gpu devices --benchmark`, at small sizes."""

import re
import subprocess
import sys

import numpy as np
import pytest

from quat_gpu_node.cli import benchmark, main
from quat_gpu_node.compute import list_devices
from quat_gpu_node.compute.gl.runner import Runner

ROWS = (1, 100, 6000)
WITHOUT_OTHER_LIBRARIES = f"""
import sys
from importlib.metadata import packages_distributions
needed = {{"numpy", "scipy", "moderngl", "glcontext", "quat_gpu_node"}}
for module, owners in packages_distributions().items():
    if not needed & {{owner.replace("-", "_") for owner in owners}}:
        sys.modules.setdefault(module, None)
from quat_gpu_node.cli import benchmark, main
benchmark.ROWS, benchmark.REPEAT_S = {ROWS}, 0
sys.exit(main(["devices", "--benchmark"]))
"""


def test_each_device_is_checked_and_timed_with_only_three_libraries():
    done = subprocess.run([sys.executable, "-c", WITHOUT_OTHER_LIBRARIES], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    usable = [each.choice for each in list_devices() if each.name]
    assert re.findall(r"^--device (\w+):", done.stdout, re.MULTILINE) == usable
    table = np.array(re.findall(r"^ +([\d,]+) +(\S+) +\S+ +(\S+)x +(\S+)$", done.stdout, re.MULTILINE))
    assert list(table[:, 0]) == [f"{rows:,}" for rows in ROWS] * len(usable)
    assert (table[:, 1].astype(float) > 0).all() and (table[:, 3].astype(float) < 2e-6).all()


@pytest.mark.parametrize("error", [1e-5, np.nan])
@pytest.mark.parametrize(("entry", "rows"), [("blend.comp", benchmark.CHECKED_ROWS), ("process.comp", 6000)])
def test_a_fault_that_the_known_answers_miss_gives_status_1(monkeypatch, capfd, entry, rows, error):
    run = Runner.run

    def faulty(self, kernel, count, sources):
        outputs = run(self, kernel, count, sources)
        if (kernel.entry, count) == (entry, rows):
            outputs[0][-100:, 0] += error
        return outputs

    monkeypatch.setattr(Runner, "run", faulty)
    monkeypatch.setattr(benchmark, "ROWS", ROWS)
    monkeypatch.setattr(benchmark, "REPEAT_S", 0)
    assert main(["devices", "--benchmark"]) == 1
    assert "WRONG" in capfd.readouterr().out
