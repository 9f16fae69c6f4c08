"""A wheel, built from the source distribution and used outside the checkout."""

import ast
import os
import shutil
import subprocess
import sys
import zipfile
from importlib.metadata import Distribution, packages_distributions
from pathlib import Path
from xml.etree import ElementTree

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[2]
NOT_SOURCE = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build", "dist", "install", "log")
# Only mypy reads _typeshed and typing_extensions. `compression` is in the standard library from Python 3.14.
NEED_NO_PACKAGE = ("_typeshed", "compression", "quat_gpu_node", "typing_extensions")


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    shutil.copytree(ROOT, folder / "source", ignore=NOT_SOURCE, symlinks=True)
    subprocess.run(
        [sys.executable, "-m", "build", "--no-isolation", "-o", folder, folder / "source"], check=True
    )
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        wheel.extractall(folder / "site")
    return folder / "site"


@pytest.fixture(scope="module")
def distribution(unpacked):
    return Distribution.at(next(unpacked.glob("*.dist-info")))


def files_in(folder):
    paths = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".pyc")
    return {path.relative_to(folder) for path in paths}


def imported_by(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module.partition(".")[0]


@pytest.mark.parametrize(
    ("source", "shipped"),
    [
        ("quat_gpu_node", "quat_gpu_node"),
        ("shaders", "quat_gpu_node_shaders"),
        ("launch", "*.data/data/share/quat_gpu_node/launch"),
        ("config", "*.data/data/share/quat_gpu_node/config"),
        ("resource", "*.data/data/share/ament_index/resource_index/packages"),
    ],
)
def test_every_file_ships(unpacked, source, shipped):
    assert files_in(next(unpacked.glob(shipped))) == files_in(ROOT / source)


def test_the_shaders_run_from_the_wheel(unpacked, tmp_path):
    program = """
import math, quat_gpu_node as qg, quat_gpu_node_shaders as shaders
rpy = qg.rpy_from_quat([0.038135, 0.189308, 0.239298, 0.951549], device="software")
print(qg.__file__, shaders.__file__, [round(math.degrees(angle), 2) for angle in rpy], sep="\\n")
"""
    environment = {**os.environ, "PYTHONPATH": str(unpacked)}
    output = subprocess.check_output(
        [sys.executable, "-c", program], cwd=tmp_path, env=environment, text=True
    )
    assert output.splitlines() == [
        str(unpacked / "quat_gpu_node" / "__init__.py"),
        str(unpacked / "quat_gpu_node_shaders" / "__init__.py"),
        "[10.0, 20.0, 30.0]",
    ]


def test_every_import_is_declared_to_pip_or_to_rosdep(unpacked, distribution):
    for_users = (text for text in distribution.requires if "extra ==" not in text or '"all"' in text)
    declared = {canonicalize_name(Requirement(text).name) for text in for_users}
    ros_packages = {element.text for element in ElementTree.parse(ROOT / "package.xml").iter("exec_depend")}
    providers = packages_distributions()
    modules = {module for path in (unpacked / "quat_gpu_node").rglob("*.py") for module in imported_by(path)}
    outside = modules - {*sys.stdlib_module_names, *NEED_NO_PACKAGE, *ros_packages}
    assert "numpy" in outside
    undeclared = {
        module
        for module in outside
        if declared.isdisjoint(map(canonicalize_name, providers.get(module, [module])))
    }
    assert not undeclared


# For each Python, the oldest releases that would replace NumPy 1, or fail to import beside it.
@pytest.mark.parametrize(
    ("python", "harmful"),
    [
        pytest.param("3.10.12", {"scipy": "1.11.0", "pyarrow": "26.0.0", "pyulog": "1.2.1"}, id="humble"),
        pytest.param("3.12.3", {"scipy": "1.18.0", "pyarrow": "26.0.0"}, id="jazzy"),
    ],
)
@pytest.mark.parametrize("extra", ["", "all"])
def test_pip_may_pick_nothing_that_needs_a_newer_numpy_than_ros_has(distribution, python, harmful, extra):
    machine = {
        "sys_platform": "linux",
        "python_version": python.rpartition(".")[0],
        "python_full_version": python,
        "extra": extra,
    }
    applying = [
        r for r in map(Requirement, distribution.requires) if r.marker is None or r.marker.evaluate(machine)
    ]
    assert [r for r in applying if r.name in harmful and harmful[r.name] in r.specifier] == []
