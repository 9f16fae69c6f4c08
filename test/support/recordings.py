"""Real recordings, which live beside the checkout because they belong to their authors."""

from pathlib import Path

import pytest

FOLDER = Path(__file__).resolve().parents[3] / "shared" / "data"


def shared_recording(name):
    path = FOLDER / name
    if not path.exists():
        pytest.skip(f"the recording {name} is not in ../shared/data")
    return path
