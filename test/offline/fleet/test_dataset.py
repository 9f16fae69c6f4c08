import os
import shutil

import numpy as np
import pyarrow.parquet as pq
import pytest
from scipy.spatial.transform import Rotation
from support.bags import (
    imu_messages,
    random_quats,
    storage_file,
    write_folder,
    write_mcap,
    write_ros1,
    write_split,
)
from support.fleet import contents, index_of, rows_by_recording

from quat_gpu_node.offline.fleet import cache, dataset
from quat_gpu_node.readers.source import FORMAT_VERSION


def test_pandas_polars_and_duckdb_read_one_table(quat_gpu, tmp_path, out):
    pandas, polars, duckdb = map(pytest.importorskip, ("pandas", "polars", "duckdb"))
    logs = tmp_path / "logs"
    (logs / "_day=1").mkdir(parents=True)
    writers = {
        "_day=1/é [*].mcap": write_mcap,
        "old.bag": write_ros1,
        "split": write_split,
        "b": write_folder,
    }
    quats = {name: random_quats(24, seed) for seed, name in enumerate(writers)}
    for name, write in writers.items():
        write(logs / name, imu_messages(quats[name]))
    assert quat_gpu("convert", logs, "-o", out, "--degrees", "--jobs", 2).status == 0
    for table in (
        pandas.read_parquet(out),
        polars.read_parquet(out).to_pandas(),
        duckdb.read_parquet(f"{out}/*.parquet").df(),
    ):
        assert len(table) == 4 * 24
        for name, expected in quats.items():
            angles = table[table.recording == name][["yaw_deg", "pitch_deg", "roll_deg"]].to_numpy()
            np.testing.assert_allclose(angles, Rotation.from_quat(expected).as_euler("ZYX", True), atol=1e-3)


def test_settings_of_one_topic_leave_all_parts_one_schema(quat_gpu, logs, tmp_path, out):
    write_mcap(logs / "pair.mcap", imu_messages(5, "/a") + imu_messages(5, "/b"))
    parameters = tmp_path / "parameters.yaml"
    parameters.write_text("/**: {ros__parameters: {per_topic: {/a: {unwrap: true, relative_to: /b}}}}")
    ended = quat_gpu("convert", logs, "-o", out, "--params-file", parameters, "--matrix", "-j1")
    first, *others = map(pq.read_schema, out.iterdir())
    assert all(first.equals(other) for other in others) and len(others) == 3
    assert (first.field("yaw").type, first.field("angle").type) == ("double", "float")
    assert "note: r1/drive.mcap and 1 more: per_topic has settings for /a" in ended.said


def test_bad_recordings_stop_no_other_and_leak_no_folder(quat_gpu, logs, tmp_path, out):
    cut = write_mcap(logs / "cut.mcap", imu_messages(50), chunk_size=1000)
    cut.write_bytes(cut.read_bytes()[:10_000])
    write_mcap(logs / "other.mcap", imu_messages(5, "/other"))
    (logs / "junk.bag").write_text("junk")
    (logs / "lost.mcap").symlink_to("nowhere")
    storage_file(write_folder(logs / "hollow", imu_messages(5))).unlink()
    os.mkfifo(logs / "pipe.mcap")
    ended = quat_gpu("convert", logs, "-o", out, "--topic", "/imu/data", "-j1")
    rows = rows_by_recording(out)
    assert 0 < rows.pop("cut.mcap") < 50
    assert (ended.status, rows) == (2, {"r1/drive.mcap": 10, "r2/drive.mcap": 20})
    failed = [row["recording"] for row in index_of(out)["recordings"] if row["error"]]
    assert failed == ["hollow", "junk.bag", "lost.mcap", "other.mcap", "pipe.mcap"]
    assert all(f"failed: {name}: " in ended.said for name in failed)
    assert not any(tmp_path.name.encode() in data for data in contents(out).values())

    again = quat_gpu("convert", cut, *logs.glob("r?"), "--each", "-o", out, "--topic", "/imu/data")
    assert again.status == 3 and "damaged: cut.mcap: " in again.said and "3 already done" in again.said


def test_a_rerun_redoes_only_what_changed(quat_gpu, logs, tmp_path, out):
    def rerun(*options):
        ended = quat_gpu("convert", tmp_path / "logs", "-o", out, "-j1", *options)
        assert ended.status == 0
        return ended.said

    split = write_split(logs / "split", imu_messages(6), parts=3)
    assert "3 converted" in rerun()
    inodes = {part: part.stat().st_ino for part in out.glob("[!_]*")}
    assert "0 converted, 3 already done" in rerun()
    assert inodes == {part: part.stat().st_ino for part in out.glob("[!_]*")}

    os.utime(sorted(split.glob("*.db3"))[-1], (1, 1))
    next(out.glob("r1*")).write_bytes(b"cut short")
    assert "2 converted, 1 already done" in rerun()
    assert "3 converted" in rerun("--force")
    assert "3 converted" in rerun("--degrees")
    assert "yaw_deg" in pq.read_table(out).column_names
    assert rows_by_recording(out) == {"r1/drive.mcap": 10, "r2/drive.mcap": 20, "split": 6}
    assert sorted(path.name for path in tmp_path.iterdir()) == ["angles", "angles.set-aside", "logs"]
    assert rows_by_recording(tmp_path / "angles.set-aside") == {"split": 6}


def test_a_moved_fleet_is_not_redone_nor_its_own_output_read(quat_gpu, logs, tmp_path):
    quat_gpu("convert", logs, "-o", logs / "angles", "-j1")
    moved = logs.rename(tmp_path / "moved")
    ended = quat_gpu("convert", *moved.iterdir(), "-o", moved / "angles", "--each")
    assert (ended.status, ended.said.count("\n")) == (0, 1) and "2 already done" in ended.said


def test_rows_of_recordings_that_went_or_failed_are_set_aside(quat_gpu, logs, tmp_path, out):
    write_mcap(logs / "stays.mcap", imu_messages(5))
    quat_gpu("convert", logs, "-o", out, "-j1")
    (out / "README").write_text("mine")
    shutil.rmtree(logs / "r1")
    (logs / "r2/drive.mcap").write_text("overwritten")
    assert "moved 2 old files" in quat_gpu("convert", logs, "-o", out).said
    assert (out / "README").read_text() == "mine"
    (out / "README").unlink()
    assert rows_by_recording(out) == {"stays.mcap": 5}
    assert rows_by_recording(tmp_path / "angles.set-aside") == {"r1/drive.mcap": 10, "r2/drive.mcap": 20}


def test_a_slip_that_fails_every_recording_changes_nothing(quat_gpu, logs, out):
    quat_gpu("convert", logs, "-o", out, "-j1")
    before = contents(out)
    ended = quat_gpu("convert", logs, "-o", out, "--topic", "/imu/dat", "-j1")
    assert (ended.status, contents(out)) == (2, before) and "--topic can be /imu/data" in ended.said


def test_a_new_format_is_redone_and_a_later_one_left_alone(quat_gpu, logs, out, monkeypatch):
    quat_gpu("convert", logs, "-o", out, "-j1")
    with monkeypatch.context() as patch:
        for module in cache, dataset:
            patch.setattr(module, "FORMAT_VERSION", FORMAT_VERSION + 1)
        assert "2 converted" in quat_gpu("convert", logs, "-o", out, "-j1").said
    assert "a later release" in quat_gpu("convert", logs, "-o", out).said


@pytest.mark.parametrize("name", ["thesis.tex", "mine.parquet", "_recordings.parquet"])
def test_another_folder_is_never_written_to(quat_gpu, logs, tmp_path, out, name):
    out.mkdir()
    (out / name).write_text("mine")
    ended = quat_gpu("convert", logs, "-o", out, "--force")
    assert (ended.status, contents(out)) == (2, {name: b"mine"}) and "never written to" in ended.said
    assert sorted(tmp_path.iterdir()) == [out, logs]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("", "give -o a folder"),
        ("-o out.csv", "give -o a folder"),
        ("-o out --keep", "--keep is for a bag"),
        ("-o out --jobs 0", "--jobs must be"),
        ("-o out --time-limit nan", "--time-limit must be"),
        ("-o out --jobs 2 --scheduler 127.0.0.1:1", "--jobs cannot be combined"),
        ("-o out --msg-path nowhere", "nowhere does not exist"),
        ("-o no/out", "cannot write no/out"),
        ("-o logs/r1/drive.mcap/", "give -o a folder"),
    ],
)
def test_mistakes_are_refused_in_one_line(quat_gpu, logs, tmp_path, monkeypatch, options, cause):
    monkeypatch.chdir(tmp_path)
    ended = quat_gpu("convert", logs, *options.split())
    assert (ended.status, ended.said.count("\n"), list(tmp_path.iterdir())) == (2, 1, [logs])
    assert cause in ended.said
