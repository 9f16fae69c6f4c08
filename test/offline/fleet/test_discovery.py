import os

import pytest

from quat_gpu_node.errors import InputError
from quat_gpu_node.offline.fleet.discovery import find_recordings, is_tree


def make(root, names):
    for name in names.split():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        listed = "rosbag2_bagfile_information: {relative_file_paths: [x_0.db3]}"
        (root / name).write_text(listed if name.endswith("/metadata.yaml") else "")
    return root


def names(*inputs):
    return [recording.name for recording in find_recordings(inputs, [])]


DAY_1, DAY_2 = "2024-01-01-10-00-00", "2024-01-02-10-00-00"


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ("a.mcap b/c.bag b/d/e.db3.zstd t.csv ._a.mcap .trash/a.mcap", "a.mcap b/c.bag b/d/e.db3.zstd"),
        ("a/metadata.yaml a/x_0.db3 a/x_1.db3 a/angles.csv", "a"),
        ("a/metadata.yaml a/x_0.db3 a/other.mcap a/in/y.bag", "a a/in/y.bag a/other.mcap"),
        ("a/metadata.yaml", "a"),
        ("metadata.yaml a.mcap b.mcap", "a.mcap b.mcap"),
        ("a/a_0.mcap a/a_1.mcap a/a_10.mcap", "a"),
        ("renamed/a_0.db3 renamed/a_1.db3", "renamed/a_0.db3..a_1.db3"),
        ("a.mcap a.mcap.zstd", "a.mcap"),
        ("a.ulg in/b.ULG b.mcap c.ulg.txt", "a.ulg b.mcap in/b.ULG"),
        ("robot_1.bag robot_2.bag", "robot_1.bag robot_2.bag"),
        ("a.bag a_0.bag a_1.bag a_2.bag.active b.bag", "a.bag a_0.bag..a_2.bag.active b.bag"),
        (
            f"r_{DAY_1}_0.bag r_{DAY_1}_1.bag r_{DAY_2}_0.bag",
            f"r_{DAY_1}_0.bag..r_{DAY_1}_1.bag r_{DAY_2}_0.bag",
        ),
    ],
)
def test_what_a_tree_holds(tmp_path, files, expected):
    assert names(make(tmp_path, files)) == expected.split()


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ("a.mcap b.mcap", True),
        ("in/a.mcap", True),
        ("a.mcap in/b.mcap", True),
        ("a.mcap notes/a.txt", False),
        ("x_0.mcap x_1.mcap", False),
        ("./metadata.yaml x_0.db3 in/a.mcap", False),
        ("a.txt", False),
        ("a.ulg", True),
        ("robot_1.mcap robot_2.mcap", True),
        ("metadata.yaml a.mcap b.mcap", True),
    ],
)
def test_a_tree_is_told_from_a_bag(tmp_path, files, expected):
    assert is_tree(make(tmp_path, files)) is expected


def test_a_tree_and_its_contents_give_the_same_names(tmp_path):
    make(tmp_path, "r1/a.mcap r2/a.mcap b.bag")
    assert names(tmp_path) == names(*tmp_path.iterdir()) == ["b.bag", "r1/a.mcap", "r2/a.mcap"]


def test_namesakes_get_their_folders_and_no_recording_counts_twice(tmp_path):
    make(tmp_path, "r1/day/a.mcap r2/day/a.mcap t.csv bag/metadata.yaml")
    given = "r1/day/a.mcap r2/day/a.mcap r2/../r2/day/a.mcap t.csv bag bag/metadata.yaml"
    assert names(*map(tmp_path.joinpath, given.split())) == ["bag", "r1/day/a.mcap", "r2/day/a.mcap", "t.csv"]


def test_links_are_followed_once_and_never_upwards(tmp_path):
    logs = make(tmp_path, "logs/z/a.mcap logs/z.mcap disk/b.mcap beside.mcap") / "logs"
    links = {
        "latest": "z",
        "latest.mcap": "z.mcap",
        "z/loop": "..",
        "self": "self",
        "up": "..",
        "far": "../disk",
    }
    for name, target in links.items():
        (logs / name).symlink_to(target)
    assert names(logs) == ["far/b.mcap", "z.mcap", "z/a.mcap"]


def test_an_unreadable_folder_is_a_failure_of_its_own(tmp_path, monkeypatch):
    def scandir(path, real=os.scandir):
        if path.name == "locked":
            raise PermissionError(13, "Permission denied")
        return real(path)

    make(tmp_path, "locked/a.mcap b.mcap")
    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", scandir)  # Modes would not stop root.
        found = [(recording.name, recording.error) for recording in find_recordings([tmp_path], [])]
    assert found == [("b.mcap", ""), ("locked", "the folder cannot be read: Permission denied")]


def test_a_tree_without_bags_is_refused(tmp_path):
    with pytest.raises(InputError, match="a table is read only if named"):
        names(make(tmp_path, "a/t.csv"))
