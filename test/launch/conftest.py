import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

# Humble's pytest 6 does not know the `pythonpath` option.
sys.path.append(str(Path(__file__).parents[1]))

from support.dds import isolate_dds

isolate_dds()


@pytest.hookimpl(tryfirst=True)  # Before options such as -k leave any out.
def pytest_collection_modifyitems(items):
    """colcon takes a run that collects nothing for a success."""
    folder = Path(__file__).parent
    if find_spec("launch_testing") and not any(folder in Path(item.fspath).parents for item in items):
        raise pytest.UsageError(f"launch_testing is installed, but no test was collected in {folder}")
