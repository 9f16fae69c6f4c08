"""The product, through its command line and `qg.read` alone, so that any checkout can be scored."""

import io
import json
import runpy
import sys
import warnings
from contextlib import redirect_stderr, redirect_stdout
from unittest.mock import patch


def use_checkout(folder):
    sys.path.insert(0, str(folder))


def command(*arguments):
    """The JSON of a command, or `{"refused": why}`. It runs in this process, to save the time of starting."""
    printed, said = io.StringIO(), io.StringIO()
    words = ["quat-gpu", *map(str, arguments), "--json"]
    with patch.object(sys, "argv", words), redirect_stdout(printed), redirect_stderr(said):
        try:
            runpy.run_module("quat_gpu_node", run_name="__main__")
        except SystemExit:
            pass
        except Exception as error:
            return {"refused": f"it crashed with {error!r}", "crashed": True}
    return json.loads(printed.getvalue()) if printed.getvalue() else {"refused": said.getvalue().strip()}


def output(path, **options):
    """The columns of each topic that `qg.read` gives. Nothing if it refuses."""
    import pyarrow.compute as pc

    import quat_gpu_node as qg

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            table = qg.read(path, vectors=True, **options)
        except qg.QuatGpuError:
            return {}
    topics = {name: table.filter(pc.field("topic") == name) for name in table["topic"].unique().to_pylist()}
    return {
        name: {column: rows[column].to_numpy() for column in rows.column_names}
        for name, rows in topics.items()
    }


def findings_of(checkup):
    """Each finding with its stream: a topic, `topic:parent:child`, or "" for the recording."""
    found = [("", each) for each in checkup.get("findings", ())]
    for topic in checkup.get("topics", ()):
        of_pairs = [
            (f"{topic['topic']}:{pair['frame_id']}:{pair['child_frame_id']}", each)
            for pair in topic["frame_pairs"]
            for each in pair["findings"]
        ]
        # A topic repeats the findings of its frame pairs.
        repeated = {each["code"] for _, each in of_pairs}
        found += [(topic["topic"], each) for each in topic["findings"] if each["code"] not in repeated]
        found += of_pairs
    return found
