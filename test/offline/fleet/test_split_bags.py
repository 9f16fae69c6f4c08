"""One rule says which files are a split bag, for a single recording and for a fleet."""

import pytest
import zstandard
from support import bags
from support.fleet import index_of, rows_by_recording
from support.offline import by_python

from quat_gpu_node.offline.fleet.discovery import find_recordings

DAY = 86_400


def write(path, start_s):
    """Ten messages, over 45 ms."""
    path.parent.mkdir(parents=True, exist_ok=True)
    messages = bags.imu_messages(10, start_ns=bags.START_NS + round(start_s * 1e9))
    if path.suffix == ".zstd":
        plain = write(path.with_suffix(""), start_s)
        path.write_bytes(zstandard.compress(plain.read_bytes()))
        plain.unlink()
    elif path.suffix == ".db3":
        bags.storage_file(bags.write_folder(path.with_suffix(""), messages)).rename(path)
        (path.with_suffix("") / "metadata.yaml").unlink()
    else:
        (bags.write_ros1 if path.suffix == ".bag" else bags.write_mcap)(path, messages)
    return path


def folder_of(root, names, starts):
    (folder,) = {write(root / name, start).parent for name, start in zip(names.split(), starts, strict=True)}
    return folder


@pytest.mark.parametrize(
    ("names", "starts"),
    [
        ("in/robot_1.mcap in/robot_2.mcap", (0, 0.05)),
        ("robot/robot_1.mcap robot/robot_2.mcap", (0, 0)),
        ("robot/robot_0.mcap robot/robot_1.mcap", (0, 0.01)),
        ("in/robot_0.db3 in/robot_1.db3", (0, 0)),
        ("in/robot_0.db3.zstd in/robot_1.db3.zstd", (0, DAY)),
        ("in/run_0.bag in/run_1.bag", (0, 20)),
        ("in/run_0.bag in/run_1.bag", (0.05, 0)),
        ("in/run_0.bag in/run_2.bag", (0, DAY)),
        ("in/run_0.bag in/run_1.mcap", (0, 0.05)),
        ("in/husky_20240501.bag in/husky_20240614.bag", (0, 44 * DAY)),
        ("husky/husky_20240501.bag husky/husky_20240614.bag", (0, 0.05)),
        ("husky/husky_20240501.bag husky/husky_20240502.bag", (0, DAY)),
        ("in/r_2024-05-01-10-00-00_0.bag in/r_2024-05-02-10-00-00_1.bag", (0, DAY)),
    ],
)
def test_files_that_no_recorder_wrote_in_a_row_are_apart(tmp_path, names, starts):
    folder = folder_of(tmp_path, names, starts)
    assert "contains several recordings" in by_python(folder).said
    assert [len(recording.paths) for recording in find_recordings([tmp_path], [])] == [1, 1]


@pytest.mark.parametrize(
    "names",
    [
        "in/run_0.mcap in/run_1.mcap",
        "in/run_0.bag in/run_1.bag",
        "in/run_0.db3.zstd in/run_1.db3",
        "run/run_9.mcap run/run_10.mcap",
        "in/r_2024-05-01-10-00-00_7.bag in/r_2024-05-01-10-00-01_8.bag",
    ],
)
@pytest.mark.parametrize("second_start", [0.04, 1.5])
def test_files_that_follow_in_name_and_time_are_one(tmp_path, names, second_start):
    read = by_python(folder_of(tmp_path, names, (0, second_start)))
    assert (read.status, len(read.columns["yaw"])) == (0, 20)
    assert len(find_recordings([tmp_path], [])) == 1


def test_two_robots_in_a_folder_make_a_data_set(quat_gpu, tmp_path, out):
    folder = folder_of(tmp_path, "in/robot_1.mcap in/robot_2.mcap", (0, 0))
    assert quat_gpu("convert", folder, "-o", f"{out}/").status == 0
    assert rows_by_recording(out) == {"robot_1.mcap": 10, "robot_2.mcap": 10}


def test_a_lost_part_and_a_cut_last_one_are_damage_among_other_recordings(quat_gpu, tmp_path, out):
    folder = folder_of(tmp_path, "in/a_0.mcap in/a_2.mcap in/b.mcap", (0, 0.1, 0))
    (folder / "a_2.mcap").write_bytes((folder / "a_2.mcap").read_bytes()[:-20])
    assert quat_gpu("convert", folder, "-o", out, "-j1").status == 3
    assert rows_by_recording(out) == {"a_0.mcap..a_2.mcap": 20, "b.mcap": 10}
    assert "missing a file between 'a_0.mcap' and 'a_2.mcap'" in index_of(out)["recordings"][0]["damage"][0]


def test_an_unlisted_file_from_another_day_is_left_out_and_named(tmp_path):
    folder = folder_of(tmp_path, "a/a_0.mcap a/a_1.mcap", (0, DAY))
    (folder / "metadata.yaml").write_text("rosbag2_bagfile_information: {relative_file_paths: [a_0.mcap]}")
    read = by_python(folder)
    assert (read.status, len(read.columns["yaw"])) == (3, 10) and "'a_1.mcap' is not listed" in read.said
