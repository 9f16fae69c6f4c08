from pathlib import Path

import pytest

from quat_gpu_node.errors import OutputError
from quat_gpu_node.writers.destination import staged

BAG = ("metadata.yaml", "bag_0.db3")


def make(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("old")
    return folder


def tree(folder):
    return {str(path.relative_to(folder)): path.is_file() and path.read_text() for path in folder.rglob("*")}


def write(path, folder=False, force=True, inputs=()):
    with staged(path, folder=folder, force=force, inputs=inputs) as new:
        if folder:
            new.mkdir()
        (new / "metadata.yaml" if folder else new).write_text("new")


def test_only_force_replaces_a_file_or_a_bag(tmp_path):
    make(make(tmp_path, "out.csv") / "bag", *BAG)
    for name, folder in ("out.csv", False), ("bag", True):
        with pytest.raises(OutputError, match="--force"):
            write(tmp_path / name, folder, force=False)
        write(tmp_path / name, folder)
    assert tree(tmp_path) == {"out.csv": "new", "bag": False, "bag/metadata.yaml": "new"}


@pytest.mark.parametrize(
    "names", [(*BAG, "notes.txt"), (*BAG, "more.mcap/x"), ("a.mcap", "b.mcap"), ("metadata.yaml",)]
)
def test_force_spares_a_folder_that_is_not_just_a_bag(tmp_path, names):
    before = tree(make(tmp_path / "out", *names))
    with pytest.raises(OutputError, match="never replaced"):
        write(tmp_path / "out", folder=True)
    assert tree(tmp_path / "out") == before


@pytest.mark.parametrize(
    ("source", "target"),
    [
        ("a.mcap", "a.mcap"),
        ("a.mcap", "link.mcap"),
        ("link.mcap", "a.mcap"),
        ("bag", "bag"),
        ("bag/bag_0.db3", "bag"),
        ("bag", "bag/bag_1.mcap"),
        ("bag/metadata.yaml", "bag/bag_0.mcap"),
    ],
)
def test_force_spares_the_input(tmp_path, source, target):
    make(make(tmp_path, "a.mcap") / "bag", *BAG, "bag_0.mcap")
    (tmp_path / "link.mcap").symlink_to("a.mcap")
    before = tree(tmp_path)
    with pytest.raises(OutputError, match="the input"):
        write(tmp_path / target, folder=target == "bag", inputs=[tmp_path / source])
    assert tree(tmp_path) == before


def test_a_table_may_lie_in_its_bags_folder(tmp_path):
    write(make(tmp_path, *BAG, "angles.csv") / "angles.csv", inputs=[tmp_path])
    assert tree(tmp_path)["angles.csv"] == "new"


def test_a_file_that_appears_meanwhile_is_spared(tmp_path):
    with (
        pytest.raises(OutputError, match="--force"),
        staged(tmp_path / "a.csv", folder=False, force=False) as new,
    ):
        new.write_text("new")
        make(tmp_path, "a.csv")
    assert tree(tmp_path) == {"a.csv": "old"}


def test_an_interrupted_swap_restores_the_old_bag(tmp_path, monkeypatch):
    make(tmp_path / "bag", *BAG)
    before = tree(tmp_path)

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(Path, "replace", interrupt)
    with pytest.raises(KeyboardInterrupt):
        write(tmp_path / "bag", folder=True)
    assert tree(tmp_path) == before
