"""Fuzz one parser with atheris: `python test/fuzz/run.py TARGET CORPUS_FOLDER [libFuzzer options]`."""

import sys
from pathlib import Path

import atheris

TEST = Path(__file__).resolve().parents[1]
sys.path[:0] = [str(TEST), str(TEST.parent)]

with atheris.instrument_imports(include=["quat_gpu_node"]):
    from fuzz.targets import TARGETS

    # The readers that a bag would import only when it is opened.
    from quat_gpu_node.readers.bags import mcap, ros1, sqlite  # noqa: F401

if len(sys.argv) < 3 or sys.argv[1] not in TARGETS:
    sys.exit(f"{__doc__}\nTARGET is one of {', '.join(TARGETS)}.")
program, name, corpus, *options = sys.argv
Path(corpus).mkdir(parents=True, exist_ok=True)
for number, seed in enumerate(TARGETS[name].seeds()):
    Path(corpus, f"seed-{number}").write_bytes(seed)
atheris.Setup([program, corpus, f"-artifact_prefix={corpus}-", "-timeout=10", *options], TARGETS[name].check)
atheris.Fuzz()
