"""Real recordings, which live beside the checkout because they belong to their authors."""

from pathlib import Path

import pytest

FOLDER = Path(__file__).resolve().parents[3] / "shared" / "data"


def shared_recording(name):
    path = FOLDER / name
    if not path.exists():
        pytest.skip(f"the recording {name} is not in ../shared/data")
    return path


def public_recording(repository, path, blob):
    """A file of a GitHub repository, kept as ../recordings/BLOB/NAME."""
    for found in (FOLDER.parents[1] / "recordings").glob(f"{blob}*/*"):
        return found
    pytest.skip(f"{path} of {repository} is not in ../recordings/{blob}…")
