"""The command as a process: pipes, signals, full disks and terminals."""

import contextlib
import fcntl
import io
import os
import pty
import resource
import signal
import struct
import subprocess
import sys
import termios
import time

import pytest
from support import messages
from support.bags import IMU, Message, imu_messages, write_mcap
from support.offline import COMMAND, ENVIRONMENT, run_process

from quat_gpu_node.cli import main, terminal


@pytest.fixture(scope="module")
def bag(tmp_path_factory):
    data = messages.imu((1, 2, 3, 4))
    return write_mcap(
        tmp_path_factory.mktemp("in") / "in.mcap", [Message("/imu", IMU, t, data) for t in range(20_000)]
    )


def start(*arguments):
    return subprocess.Popen(
        [*COMMAND, "convert", *map(str, arguments)],
        env=ENVIRONMENT,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        # A test run in the background inherits an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def test_a_closed_pipe_is_quiet(bag):
    with start(bag) as process:
        assert process.stdout.readline().startswith(b"topic,frame_id,")
        process.stdout.close()
        assert (process.stderr.read(), process.wait(60)) == (b"", 0)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_the_old_output_and_nothing_else(bag, tmp_path, number):
    out = tmp_path / "out.csv"
    out.write_text("old")
    with start(*[bag] * 500, "-o", out, "--force") as process:
        while not any(file.stat().st_size for file in tmp_path.glob(".*/*/*")):
            assert process.poll() is None
            time.sleep(0.01)
        process.send_signal(number)
        assert (process.stderr.read(), process.wait(60)) == (b"", 128 + number)
    assert (list(tmp_path.iterdir()), out.read_text()) == ([out], "old")


def test_ctrl_c_during_the_imports_is_quiet():
    script = """
import signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)
slow = ("import", "quat_gpu_node.settings")
sys.addaudithook(lambda event, args: (event, *args[:1]) == slow and signal.raise_signal(signal.SIGINT))
from quat_gpu_node.cli import main
sys.exit(main(["devices"]))
"""
    done = subprocess.run([sys.executable, "-c", script], env=ENVIRONMENT, capture_output=True, timeout=60)
    assert (done.returncode, done.stderr) == (130, b"")


@pytest.mark.parametrize("name", ["out.csv", "out.parquet", "out.mcap"])
def test_a_write_that_fails_leaves_the_old_output(bag, tmp_path, name):
    out = tmp_path / name
    out.write_text("old")

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    result = run_process("convert", bag, "-o", out, "--force", "--device", "cpu", preexec_fn=limit)
    assert (result.returncode, result.stderr) == (2, f"quat-gpu: error: cannot write {out}: File too large\n")
    assert (list(tmp_path.iterdir()), out.read_text()) == ([out], "old")


def test_names_from_a_file_stay_text(command, tmp_path):
    frames = ["=1+1", "<b>x</b>", 'a,"b"', "\x1b[2Jx", "größe"]
    written = [message for frame in frames for message in imu_messages(1, "/a\x1b[2J", frame)]
    bag = write_mcap(tmp_path / "in.mcap", written)
    assert command(bag).columns["frame_id"] == ["'=1+1", "<b>x</b>", 'a,"b"', r"\x1b[2Jx", "größe"]
    assert r"/a\x1b[2J" in command(bag, "--topic", "/b").said


@pytest.mark.parametrize(("long_run_s", "shown"), [(-1, True), (3600, False)])
def test_only_a_long_run_shows_a_bar_on_a_terminal(command, bag, tmp_path, monkeypatch, long_run_s, shown):
    monkeypatch.setattr(terminal, "_LONG_RUN_S", long_run_s)
    assert command(bag, "-o", tmp_path / "piped.parquet").said == ""
    screen, line = pty.openpty()
    fcntl.ioctl(line, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
    with os.fdopen(line, "w") as stream, os.fdopen(screen, "rb", 0) as output, monkeypatch.context() as patch:
        patch.setattr(sys, "stderr", stream)
        command(bag, "-o", tmp_path / "out.parquet")
        text = b""
        while b"20,000 samples of /imu, computed on" not in text:
            text += output.read(4096)
    assert (b"%|" in text) == shown


@pytest.mark.skipif(not os.access("/dev/full", os.W_OK), reason="there is no /dev/full")
@pytest.mark.parametrize(
    "arguments",
    ["check {}", "check {} --json", "check {} --each", "convert {}", "devices", "--help", "watch --help"],
)
def test_a_full_standard_output_is_one_line(tmp_path, arguments):
    small = write_mcap(tmp_path / "in.mcap", imu_messages(3))
    with open("/dev/full", "w") as full:  # noqa: PTH123
        result = run_process(*(word.format(small) for word in arguments.split()), stdout=full)
    line = "quat-gpu: error: cannot write to standard output: No space left on device\n"
    assert (result.returncode, result.stderr) == (2, line)


def test_standard_output_need_not_be_a_file(tmp_path):
    small = write_mcap(tmp_path / "in.mcap", imu_messages(3))
    with contextlib.redirect_stdout(io.StringIO()) as text:
        assert main(["convert", str(small)]) == 0
    assert text.getvalue() == run_process("convert", small).stdout


def test_a_closed_standard_output_matters_only_if_it_is_written_to(bag, tmp_path):
    def run(*arguments):
        result = run_process(*arguments, preexec_fn=lambda: os.close(1))
        return result.returncode, result.stderr

    assert run("convert", bag, "-o", tmp_path / "out.csv") == (0, "")
    assert run("devices") == (2, "quat-gpu: error: cannot write to standard output: Bad file descriptor\n")
