import shutil
import tempfile

import pytest
import yaml
import zstandard
from support import bags
from support.bags import open_bag

from quat_gpu_node.errors import InputError
from quat_gpu_node.readers.bags.files import bags_in, is_bag

MESSAGES = bags.imu_messages(24)


def read(path):
    with open_bag(path) as bag:
        return bags.contents(bag), bag.damage


def list_files(folder, names):
    information = {"version": 99, "relative_file_paths": names}
    (folder / "metadata.yaml").write_text(yaml.safe_dump({"rosbag2_bagfile_information": information}))


@pytest.mark.parametrize("form", ["mcap", "ros1", "sqlite3_bare", "sqlite3_file_zstd_bare"])
def test_a_bag_is_known_by_its_content(tmp_path, form):
    path = bags.write_bag(tmp_path, form, MESSAGES).rename(tmp_path / "what? 100% #1 ü.csv")
    assert is_bag(path)
    assert read(path) == (bags.expected(MESSAGES, form), [])


@pytest.mark.parametrize("data", [b"", b"qx,qy,qz,qw\n", zstandard.compress(b"qx,qy,qz,qw\n")])
def test_other_files_are_not_bags(tmp_path, data):
    path = tmp_path / "table.mcap"
    path.write_bytes(data)
    assert not is_bag(path)
    with pytest.raises(InputError, match=r"table\.mcap (is empty|does not have the header)"):
        open_bag(path)


def test_a_missing_path_and_an_empty_folder_are_named(tmp_path):
    assert not is_bag(tmp_path / "absent")
    with pytest.raises(InputError, match="absent: No such file"):
        open_bag(tmp_path / "absent")
    with pytest.raises(InputError, match=r"contains no \.mcap"):
        open_bag(tmp_path)


def test_the_first_ros1_format_is_refused_by_name(tmp_path):
    (tmp_path / "old.bag").write_bytes(b"#ROSBAG V1.2\n")
    with pytest.raises(InputError, match="rosbag fix"):
        open_bag(tmp_path / "old.bag")


def test_the_metadata_file_stands_for_its_folder(tmp_path):
    path = bags.write_bag(tmp_path, "mcap_split", MESSAGES) / "metadata.yaml"
    assert is_bag(path)
    assert read(path) == (bags.expected(MESSAGES, "mcap"), [])


@pytest.mark.parametrize("metadata", [True, False])
@pytest.mark.parametrize("fault", ["missing", "empty"])
def test_a_lost_part_is_damage_and_the_rest_is_read(tmp_path, metadata, fault):
    folder = bags.write_bag(tmp_path, "mcap_split", MESSAGES, metadata=metadata)
    (folder / "bag_3.mcap").unlink()
    if fault == "empty":
        (folder / "bag_3.mcap").touch()
    found, (sentence,) = read(folder)
    assert found == bags.expected(MESSAGES[:6] + MESSAGES[8:], "mcap")
    assert "bag_3.mcap" in sentence or "between 'bag_2.mcap' and 'bag_4.mcap'" in sentence


@pytest.mark.parametrize("text", [b"", b"\0" * 99, b"a: [", b"rosbag2_bagfile_information: 3"])
def test_unreadable_metadata_loses_no_message(tmp_path, text):
    folder = bags.write_bag(tmp_path, "mcap_split", MESSAGES)
    (folder / "metadata.yaml").write_bytes(text)
    found, (sentence,) = read(folder)
    assert found == bags.expected(MESSAGES, "mcap")
    assert "metadata.yaml cannot be read" in sentence


def test_parts_that_were_never_listed_are_read_but_other_files_are_not(tmp_path):
    folder = bags.write_bag(tmp_path, "mcap_split", MESSAGES)
    list_files(folder, ["bag/bag_0.mcap", "bag\\bag_1.mcap"])
    shutil.copy(folder / "bag_0.mcap", folder / "angles.mcap")
    assert read(folder) == (bags.expected(MESSAGES, "mcap"), [])


def test_a_bag_whose_files_were_renamed_is_still_read(tmp_path):
    folder = bags.write_bag(tmp_path, "mcap_split", MESSAGES)
    list_files(folder, ["before_0.mcap"])
    found, (sentence,) = read(folder)
    assert found == bags.expected(MESSAGES, "mcap")
    assert "'before_0.mcap', which is missing" in sentence


def test_metadata_cannot_lead_out_of_the_folder(tmp_path):
    outside = bags.write_mcap(tmp_path / "outside.mcap", bags.imu_messages(3, "/outside"))
    folder = bags.write_bag(tmp_path, "mcap_folder", MESSAGES)
    list_files(folder, ["bag.mcap", "../outside.mcap", str(outside), ".."])
    found, damage = read(folder)
    assert found == bags.expected(MESSAGES, "mcap")
    assert "'outside.mcap', which is missing" in damage[0]


def test_a_file_and_its_compressed_twin_are_read_once(tmp_path):
    folder = bags.write_bag(tmp_path, "sqlite3_split_no_metadata", MESSAGES)
    (folder / "bag_11.db3.zstd").write_bytes(zstandard.compress((folder / "bag_11.db3").read_bytes())[:99])
    assert read(folder) == (bags.expected(MESSAGES, "sqlite3"), [])


def test_metadata_is_read_without_libyaml(tmp_path, monkeypatch):
    monkeypatch.delattr("yaml.CBaseLoader", raising=False)
    list_files(tmp_path, ["b.db3", "a.db3"])
    (bag,) = bags_in(tmp_path, ["a.db3", "b.db3"])
    assert [file.name for file in bag.files] == ["b.db3", "a.db3"]


def test_a_split_ros1_recording_is_one_bag(tmp_path):
    bags.write_ros1(tmp_path / "run_2024-05-01-10-00-00_9.bag", MESSAGES[:10])
    bags.write_ros1(tmp_path / "run_2024-05-01-10-05-00_10.bag.active", MESSAGES[10:])
    assert read(tmp_path) == (bags.expected(MESSAGES, "ros1"), [])


def test_unrelated_recordings_in_a_folder_are_not_joined(tmp_path):
    bags.write_mcap(tmp_path / "monday.mcap", MESSAGES)
    bags.write_mcap(tmp_path / "tuesday.mcap", MESSAGES)
    with pytest.raises(InputError, match="several recordings"):
        open_bag(tmp_path)


@pytest.mark.parametrize("form", ["sqlite3", "sqlite3_file_zstd", "mcap_file_zstd"])
def test_nothing_is_made_beside_the_input_or_left_in_scratch(tmp_path, monkeypatch, form):
    folder = bags.write_bag(tmp_path, form, MESSAGES)
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    for path in *folder.iterdir(), folder:
        path.chmod(0o555)
    before = {path: path.stat().st_mtime_ns for path in (folder, *folder.iterdir())}
    with open_bag(folder) as bag:
        assert bags.contents(bag) == bags.expected(MESSAGES, form)
        assert any(scratch.iterdir()) == ("zstd" in form)
    assert {path: path.stat().st_mtime_ns for path in (folder, *folder.iterdir())} == before
    assert not any(scratch.iterdir())


def test_the_listed_twin_wins_over_a_copy_that_was_left_half_unpacked(tmp_path):
    folder = bags.write_bag(tmp_path, "sqlite3_file_zstd", MESSAGES)
    with zstandard.open(folder / "bag.db3.zstd") as whole:
        (folder / "bag.db3").write_bytes(whole.read(20_000))
    assert read(folder) == (bags.expected(MESSAGES, "sqlite3"), [])


@pytest.mark.parametrize("copies", [1, 40, 200])
def test_a_zstd_frame_that_rosbag2_never_ended_loses_nothing(tmp_path, copies):
    """It leaves one open whenever the file's size is a multiple of its buffer's."""
    packer = zstandard.ZstdCompressor().compressobj()
    data = packer.compress(bags.write_bag(tmp_path, "sqlite3_bare", MESSAGES * copies).read_bytes())
    (tmp_path / "bag.db3.zstd").write_bytes(data + packer.flush(zstandard.COMPRESSOBJ_FLUSH_BLOCK))
    assert read(tmp_path / "bag.db3.zstd") == (bags.expected(MESSAGES * copies, "sqlite3"), [])


@pytest.mark.parametrize("listed", [0, 2])
def test_lyricals_parts_are_found_without_their_metadata(tmp_path, listed):
    folder = bags.write_bag(tmp_path, "mcap_split", MESSAGES, metadata=False)
    names = [f"{number}_run_2026_05_01-10_{number:02}_30.mcap" for number in range(12)]
    for number, name in enumerate(names):
        (folder / f"bag_{number}.mcap").rename(folder / name)
    if listed:
        list_files(folder, names[:listed])
    assert read(folder) == (bags.expected(MESSAGES, "mcap"), [])
