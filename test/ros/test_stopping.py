"""Signals as a request to stop."""

import os
import subprocess
import sys

# The event's lock is held, as it is while the first handler sets the event, when the second signal comes.
REPEATED = """
import signal
from quat_gpu_node.ros.stopping import stop_signals
with stop_signals() as stop:
    signal.raise_signal(signal.SIGINT)
    with stop._cond:
        signal.raise_signal(signal.SIGINT)
    print(stop.is_set())
"""


def test_a_signal_during_the_handling_of_another_does_not_hang():
    python = os.environ.get("QUAT_GPU_PYTHON", sys.executable)
    assert subprocess.check_output([python, "-c", REPEATED], text=True, timeout=60) == "True\n"
