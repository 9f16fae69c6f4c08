"""Imports run one way, as the table in docs/architecture.md says."""

import ast
import re
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PACKAGE = ROOT / "quat_gpu_node"
OPEN_TO_ALL = {
    "errors",
    "text",
    "finding",
    "angles",
    "settings",
    "batch",
    "records",
    "plan",
    "lock_path",
    "frame_pairs",
    "column_names",
}
OPEN_TO_ALL |= {"timeline", "version"}
PACKAGES = (ROOT / "docs/architecture.md").read_text().partition("## Packages")[2]
ROWS = re.findall(r"^\| `(\w+)` \|.*\|(.*)\|$", PACKAGES, re.MULTILINE)
ALLOWED = {name: set(re.findall(r"`(\w+)`", imports)) for name, imports in ROWS}
PARTS = sorted(path.stem for path in PACKAGE.iterdir() if path.name[0] != "_" and path.suffix in ("", ".py"))


def imports_of(part):
    for path in (PACKAGE / part).rglob("*.py") if (PACKAGE / part).is_dir() else [PACKAGE / f"{part}.py"]:
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                yield from (alias.name.split(".") for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield from (f"{node.module}.{alias.name}".split(".") for alias in node.names)


def test_the_table_covers_the_source_and_has_no_cycle():
    assert set(TopologicalSorter(ALLOWED).static_order()) | OPEN_TO_ALL == set(PARTS)


@pytest.mark.parametrize("part", PARTS)
def test_a_part_imports_only_what_it_may(part):
    imports = list(imports_of(part))
    ours = {words[1] for words in imports if words[0] == PACKAGE.name}
    assert ours <= ALLOWED.get(part, set()) | OPEN_TO_ALL | {part}
    assert part == "ros" or not any(words[0] == "rclpy" for words in imports)


def test_the_node_s_parts_load_nothing_that_only_the_bag_tools_or_the_monitor_need():
    modules = ", ".join(
        f"quat_gpu_node.{name}" for name in ("pipeline", "health.topic", "outputs.topics", "compute")
    )
    loaded = subprocess.check_output(
        [sys.executable, "-c", f"import sys, {modules}; print(*sys.modules)"], text=True
    )
    assert not {"pyarrow", "rosbags", "mcap", "scipy", "aiohttp", "rich"} & set(loaded.split())


def test_only_decoding_dispatch_continuity_and_encoding_see_a_plan():
    sources = {str(path.relative_to(PACKAGE)): path.read_text() for path in PACKAGE.rglob("*.py")}
    assert {name for name, text in sources.items() if "quat_gpu_node.plan " in text} == {
        *("messages/decoder.py", "pipeline/message_input.py", "pipeline/time_offset.py"),
        *("compute/device.py", "compute/fallback.py", "compute/gl/device.py", "compute/gl/runner.py"),
        *("pipeline/continuity.py", "lock_path.py"),
        *("messages/encoder.py", "outputs/topics.py", "outputs/cloud.py", "outputs/corrected.py"),
        *("pipeline/description.py", "pipeline/planned.py", "pipeline/topic.py"),
    }
