"""Faults around the real worker processes, and reading a data set without our own code."""

import json
import os
import time
from pathlib import Path

import pyarrow.parquet as pq
from support.offline import ENVIRONMENT

# A worker that opens a bag of one of these names acts on it. `wait` says who waits, until `go` exists.
_SITECUSTOMIZE = """
import os, signal, sys, time

def hook(event, arguments):
    name = os.path.basename(str(arguments[0])) if event == "open" else ""
    if name == "crash.mcap":
        os.kill(os.getpid(), signal.SIGKILL)
    if name == "wait.mcap":
        folder, deadline = os.path.dirname(__file__), time.monotonic() + 60
        os.makedirs(f"{folder}/waiting/{os.getppid()}/{os.getpid()}", exist_ok=True)
        while not os.path.exists(f"{folder}/go") and time.monotonic() < deadline:
            time.sleep(0.02)

if "--multiprocessing-fork" in sys.orig_argv:
    sys.addaudithook(hook)
"""


class Faults:
    def __init__(self, folder):
        self._folder = folder
        folder.mkdir()
        (folder / "sitecustomize.py").write_text(_SITECUSTOMIZE)
        self.environment = {**ENVIRONMENT, "PYTHONPATH": f"{folder}{os.pathsep}{ENVIRONMENT['PYTHONPATH']}"}

    def waiter(self):
        """The ids of the parent and of the process that has reached `wait.mcap`, once one has."""
        found = eventually(lambda: next(self._folder.glob("waiting/*/*"), None))
        return int(found.parent.name), int(found.name)

    def release(self):
        (self._folder / "go").touch()


def eventually(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return result


def rows_by_recording(folder):
    counts = pq.read_table(folder)["recording"].value_counts().to_pylist()
    return {count["values"]: count["counts"] for count in counts}


def index_of(folder):
    return json.loads(pq.read_metadata(folder / "_recordings.parquet").metadata[b"quat_gpu_node"])


def contents(folder):
    return {file.name: file.read_bytes() for file in Path(folder).iterdir()}
