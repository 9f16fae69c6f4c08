"""Read-only media, full disks, kills and missing libraries. Mounts are made in a namespace of their own."""

import shutil
import subprocess
import sys
import time

import pytest
from support.bags import imu_messages, write_bag, write_mcap
from support.offline import COMMAND, ENVIRONMENT

UNSHARE = ["unshare", "--map-root-user", "--mount"]


@pytest.fixture
def mounting(tmp_path):
    """Runs a script that may mount, in `tmp_path`, with `convert` as one of its commands."""
    trial = [*UNSHARE, "mount", "-t", "tmpfs", "none", tmp_path]
    if not shutil.which("unshare") or subprocess.run(trial, capture_output=True).returncode:
        pytest.skip("this user cannot mount in a namespace of their own")

    def run(script):
        script = f'convert() {{ "$0" -m quat_gpu_node convert "$@"; }}; {script}'
        command = [*UNSHARE, "sh", "-c", script, sys.executable]
        return subprocess.run(
            command, cwd=tmp_path, env=ENVIRONMENT, capture_output=True, text=True, timeout=120
        )

    return run


@pytest.fixture(scope="module")
def bag(tmp_path_factory):
    return write_mcap(tmp_path_factory.mktemp("in") / "in.mcap", imu_messages(5000))


def test_bags_are_read_from_a_read_only_mount(mounting, tmp_path):
    forms = ["mcap", "ros1", "sqlite3", "sqlite3_file_zstd"]
    for form in forms:
        (tmp_path / "disc" / form).mkdir(parents=True)
    paths = [write_bag(tmp_path / "disc" / form, form, imu_messages(3, f"/{form}")) for form in forms]
    # A recorder that is killed leaves its last messages in a write-ahead log.
    insert = (
        "PRAGMA journal_mode = WAL; INSERT INTO messages SELECT NULL, topic_id, timestamp, data FROM messages"
    )
    killed = f"import os, sqlite3; db = sqlite3.connect('bag.db3'); db.executescript({insert!r}); os._exit(0)"
    subprocess.run([sys.executable, "-c", killed], cwd=paths[2], check=True)
    assert (paths[2] / "bag.db3-wal").stat().st_size
    inputs = " ".join(str(path.relative_to(tmp_path)) for path in paths)
    result = mounting(f"mount --bind -o ro disc disc && ! touch disc/x 2>/dev/null && convert {inputs}")
    assert (result.returncode, result.stderr, result.stdout.count("\n")) == (0, "", 1 + 4 * 3 + 3)


@pytest.mark.parametrize("name", ["out.csv", "out.parquet", "out.mcap", "out"])
def test_a_full_disk_leaves_the_old_output_and_nothing_else(mounting, bag, name):
    result = mounting(
        f"mkdir disk && mount -t tmpfs -o size=48k none disk && convert {bag} --end 0 -o disk/{name} && "
        f"cp -r disk old && convert {bag} -o disk/{name} --force; echo $? && diff -r old disk && echo same"
    )
    assert result.stderr == f"quat-gpu: error: cannot write disk/{name}: No space left on device\n"
    assert result.stdout == "2\nsame\n"


def test_full_scratch_space_is_named(mounting, tmp_path):
    write_bag(tmp_path, "mcap_file_zstd", imu_messages(500))
    result = mounting("mkdir disk && mount -t tmpfs -o size=48k none disk && TMPDIR=$PWD/disk convert bag")
    assert (result.returncode, result.stdout) == (2, "")
    assert result.stderr.endswith("disk: set TMPDIR to a larger disk\n")


@pytest.mark.parametrize("name", ["old.csv", "new.parquet", "new"])
def test_a_kill_leaves_the_old_output_and_nothing_under_a_new_name(bag, tmp_path, name):
    (tmp_path / "old.csv").write_text("old")
    command = [*COMMAND, "convert", *[bag] * 2000, "-o", tmp_path / name, "--force"]
    with subprocess.Popen(command, env=ENVIRONMENT) as process:
        while not any(file.is_file() and file.stat().st_size > 999 for file in tmp_path.glob(".*/new/**/*")):
            assert process.poll() is None
            time.sleep(0.01)
        process.kill()
    visible = {file.name: file.read_text() for file in tmp_path.iterdir() if file.suffix != ".partial"}
    assert visible == {"old.csv": "old"}


@pytest.mark.parametrize("library", ["zstandard", "rosbags", "pyarrow"])
def test_a_library_that_colcon_does_not_install_gives_the_pip_command(bag, tmp_path, library):
    script = (
        f"import sys; sys.modules[{library!r}] = None; from quat_gpu_node.cli import main; sys.exit(main())"
    )
    command = [sys.executable, "-c", script, "convert", bag, "-o", tmp_path / "out.csv"]
    result = subprocess.run(command, env=ENVIRONMENT, capture_output=True, text=True, timeout=120)
    assert (result.returncode, result.stderr.count("\n"), list(tmp_path.iterdir())) == (2, 1, [])
    assert library in result.stderr
    assert "pip install ." in result.stderr
