import json
import subprocess
import sys
from contextlib import ExitStack

import pytest
from support.bags import imu_messages, random_quats, write_mcap
from support.fleet import contents, eventually
from support.offline import COMMAND, run_process

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@pytest.fixture
def start(tmp_path, faults):
    """Starts processes that end with the test."""
    with ExitStack() as stack:

        def run(*command, **options):
            command = list(map(str, command))
            process = stack.enter_context(subprocess.Popen(command, env=faults.environment, **options))
            stack.callback(process.kill)
            return process

        yield run


@pytest.fixture
def cluster(start, tmp_path):
    """The address of a scheduler, its process, and its two workers' by their ids."""
    pytest.importorskip("distributed")
    file, dask = tmp_path / "scheduler.json", [sys.executable, "-m", "dask"]
    scheduler = start(*dask, "scheduler", *LOOPBACK, "--port", 0, "--scheduler-file", file)
    address = json.loads(eventually(lambda: file.exists() and file.read_text()))["address"]
    options = [*LOOPBACK, "--nthreads", 1, "--no-nanny", "--local-directory", tmp_path / "dask"]
    workers = [start(*dask, "worker", address, *options) for _ in range(2)]
    with sys.modules["distributed"].Client(address) as client:
        client.wait_for_workers(2, timeout=60)
    return address, scheduler, {worker.pid: worker for worker in workers}


def test_killing_a_worker_in_mid_run_gives_the_serial_output(quat_gpu, cluster, start, logs, out, faults):
    address, _, workers = cluster
    for seed, name in enumerate(["crash", "wait", *"abcdxyz"]):
        write_mcap(logs / f"{name}.mcap", imu_messages(random_quats(30, seed)))
    # Relative paths mean nothing to the workers.
    run = start(*COMMAND, "convert", "logs", "-o", "angles", "--scheduler", address, cwd=logs.parent)
    workers.pop(faults.waiter()[0]).kill()
    faults.release()
    assert run.wait(90) == 2
    assert [worker.poll() for worker in workers.values()] == [None]

    serial = out.with_name("serial")
    assert quat_gpu("convert", logs, "-o", serial, "--jobs", 1).status == 2
    assert contents(out) == contents(serial) and len(contents(out)) == 11
    assert quat_gpu("check", logs, "--json", "--scheduler", address) == quat_gpu("check", logs, "--json")


def test_workers_under_a_nanny_are_daemons_and_still_read(quat_gpu, logs, start, tmp_path):
    pytest.importorskip("distributed")
    file, dask = tmp_path / "scheduler.json", [sys.executable, "-m", "dask"]
    start(*dask, "scheduler", *LOOPBACK, "--port", 0, "--scheduler-file", file)
    address = json.loads(eventually(lambda: file.exists() and file.read_text()))["address"]
    nanny = start(*dask, "worker", address, *LOOPBACK, "--nthreads", 1, "--local-directory", tmp_path)
    ended = quat_gpu("check", logs, "--json", "--scheduler", address)
    nanny.terminate()
    nanny.wait(30)
    assert sorted(row["samples"] for row in json.loads(ended.out)["recordings"]) == [10, 20]


def test_losing_the_scheduler_is_one_line(cluster, start, logs, out, faults):
    address, scheduler, _ = cluster
    write_mcap(logs / "wait.mcap", imu_messages(5))
    faults.environment["DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT"] = "3s"
    run = start(
        *COMMAND, "convert", logs, "-o", out, "--scheduler", address, stderr=subprocess.PIPE, text=True
    )
    faults.waiter()
    scheduler.kill()
    said = run.communicate(timeout=60)[1]
    assert (run.returncode, said.count("\n"), out.exists()) == (2, 1, False)
    assert f"the cluster at {address} failed" in said


@pytest.mark.parametrize("address", ["foo://127.0.0.1:1", "127.0.0.1:port"])
def test_a_malformed_address_is_one_line(logs, address):
    pytest.importorskip("distributed")
    ended = run_process("check", logs, "--scheduler", address)
    assert (ended.returncode, ended.stderr.count("\n")) == (2, 1) and address in ended.stderr


def test_a_missing_extra_gives_its_install_command(quat_gpu, logs, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    ended = quat_gpu("check", logs, "--scheduler", "127.0.0.1:1")
    assert ended.status == 2 and 'pip install ".[cluster]"' in ended.said
