"""The catalog, and the manual's page that is made from it."""

import subprocess
import sys
from pathlib import Path

from quat_gpu_node.health.catalog import finding

ROOT = Path(__file__).parents[2]


def test_the_reference_page_is_what_the_catalog_gives():
    page = subprocess.check_output([sys.executable, ROOT / "scripts/findings_page.py"], text=True)
    assert (ROOT / "docs/findings.md").read_text() == page


def test_a_message_is_the_fault_and_then_the_step_and_names_stay_text():
    found = finding("other_clock", seconds=-3600.0, side="behind", stream="/imu", other="/{odom}")
    assert found.fault == "the stamps of /imu are 1 h behind those of /{odom}"
    assert (found.message, found.numbers) == (f"{found.fault}. {found.step}", {"seconds": -3600})
