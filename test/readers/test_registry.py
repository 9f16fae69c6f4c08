"""The registry of formats."""

import ast
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

from quat_gpu_node.readers import formats

FOLDER = Path(formats.__file__).parent
PACKAGE = formats.__package__


def imports_of(path):
    """Also those inside functions, and those for type checking."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (node.module, *(f"{node.module}.{alias.name}" for alias in node.names))


def test_the_readers_have_no_import_cycle():
    paths = {
        ".".join((PACKAGE, *p.relative_to(FOLDER).with_suffix("").parts)): p for p in FOLDER.rglob("*.py")
    }
    graph = {module: set(imports_of(path)) & paths.keys() for module, path in paths.items()}
    graph[formats.__name__] |= {f"{PACKAGE}.{each.reader.partition(':')[0]}" for each in formats.FORMATS}
    assert set(TopologicalSorter(graph).static_order()) == paths.keys()


def test_the_registry_loads_no_format_s_library():
    code = f"import sys, {formats.__name__}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"pyarrow", "pyulog", "pymavlink", "rosbags", "mcap", "apsw"} & set(loaded)
