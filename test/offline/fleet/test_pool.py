import os
import signal
import subprocess

import pytest
import zstandard
from support.bags import imu_messages, write_mcap
from support.fleet import contents, eventually, rows_by_recording
from support.offline import COMMAND


def test_a_crash_stops_no_other(quat_gpu, logs, out, faults):
    write_mcap(logs / "crash.mcap", imu_messages(5))
    ended = quat_gpu("convert", logs, "-o", out, "-j1")
    assert (ended.status, rows_by_recording(out)) == (2, {"r1/drive.mcap": 10, "r2/drive.mcap": 20})
    assert "failed: crash.mcap: the process that read it died twice (Killed" in ended.said


def test_a_hang_stops_no_other(quat_gpu, logs, out, faults):
    (logs / "z").mkdir()
    write_mcap(logs / "z/wait.mcap", imu_messages(5))
    quat_gpu("convert", logs / "r1", logs / "r2", "-o", out, "-j1")  # So that a slow machine fails no other.
    ended = quat_gpu("convert", logs, "-o", out, "--time-limit", 1.5)
    assert (ended.status, len(rows_by_recording(out))) == (2, 2)
    assert "failed: z/wait.mcap: it took longer than the --time-limit of 1.5 s" in ended.said


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_leaves_the_old_data_set_and_is_resumed(quat_gpu, logs, tmp_path, out, faults, number):
    quat_gpu("convert", logs, "-o", out, "-j1")
    before = contents(out)
    write_mcap(logs / "wait.mcap", imu_messages(5))
    arguments = ["convert", logs, "-o", out, "--degrees", "-j1"]
    with subprocess.Popen(
        [*COMMAND, *arguments],
        env=faults.environment,
        stderr=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        faults.waiter()
        eventually(lambda: "r2/drive" in next(tmp_path.glob(".*/journal")).read_text())
        assert "another run is writing" in quat_gpu(*arguments).said
        os.killpg(process.pid, number)
        # The pipe closes only once the workers have ended too.
        assert process.communicate(timeout=30)[1] == b""
    assert contents(out) == before
    faults.release()
    assert "1 converted, 2 already done" in quat_gpu(*arguments).said
    assert (len(rows_by_recording(out)), list(tmp_path.glob(".*"))) == (3, [])


def test_a_worker_that_is_ended_removes_its_scratch_files(logs, tmp_path, faults):
    folder = logs / "packed"
    folder.mkdir()
    whole = (logs / "r1/drive.mcap").read_bytes()
    (folder / "first.mcap.zstd").write_bytes(zstandard.compress(whole))
    (folder / "wait.mcap").write_bytes(whole)
    listed = "rosbag2_bagfile_information: {relative_file_paths: [first.mcap.zstd, wait.mcap]}"
    (folder / "metadata.yaml").write_text(listed)
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    environment = {**faults.environment, "TMPDIR": str(scratch)}
    with subprocess.Popen([*COMMAND, "check", folder, "--each"], env=environment) as process:
        faults.waiter()
        assert any(scratch.iterdir())
        process.terminate()
    assert (process.returncode, list(scratch.iterdir())) == (128 + signal.SIGTERM, [])
