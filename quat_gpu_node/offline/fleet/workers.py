"""Jobs run in processes of their own, so that a recording which crashes or hangs one harms no other.

They are plain subprocesses: a fork would lose OpenGL, and a Dask worker, being a daemon, may start none of
multiprocessing's.
"""

from __future__ import annotations

import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress

from quat_gpu_node.errors import QuatGpuError
from quat_gpu_node.offline.fleet.jobs import Job, Outcome

# Ctrl-C is the parent's to handle, even while the child is still importing.
_CHILD = f"""
import signal, sys
signal.signal(signal.SIGINT, signal.SIG_IGN)
sys.path[:] = sys.argv[1:]
from {__name__} import serve
serve()
"""
_THREAD_LIMITS = ("LP_NUM_THREADS", "OMP_NUM_THREADS", "PYTHON_CPU_COUNT")
"""llvmpipe's, Arrow's, and from Python 3.13 our readers'."""
_MOST_BY_DEFAULT = 16
_GRACE_S = 5.0
_IDLE_S = 300


class Workers:
    """As many processes as there are threads that call `run`. They are kept, as starting one is slow."""

    def __init__(self, threads_each: int, time_limit: float) -> None:
        limits = dict.fromkeys(_THREAD_LIMITS, str(threads_each))
        self._environment = {**limits, "OPENBLAS_NUM_THREADS": "1", **os.environ}
        self._time_limit = time_limit
        self._processes: dict[int, subprocess.Popen[bytes]] = {}
        self._lock, self._closed = threading.Lock(), False

    def run(self, job: Job) -> Outcome:
        """A crash is given a second chance, as it may have been none of the recording's doing."""
        for _ in range(2):
            process = self._own_process()
            overdue = threading.Timer(self._time_limit, process.kill)
            overdue.daemon = True
            overdue.start()
            try:
                return _exchange(process, job)
            except (EOFError, OSError, pickle.UnpicklingError):
                process.wait()
                overdue.join(0.1)
                if not overdue.is_alive():
                    return job.failed(f"it took longer than the --time-limit of {self._time_limit:g} s")
            finally:
                overdue.cancel()
        code = process.returncode
        how = signal.strsignal(-code) if code < 0 else f"exit status {code}"
        return job.failed(f"the process that read it died twice ({how})")

    def close(self) -> None:
        """End the processes, busy or not. They are given time to remove their scratch files."""
        with self._lock:
            self._closed = True
        for process in self._processes.values():
            process.terminate()
        for process in self._processes.values():
            with suppress(subprocess.TimeoutExpired):
                process.wait(_GRACE_S)
            _dispose(process)

    def _own_process(self) -> subprocess.Popen[bytes]:
        with self._lock:
            if self._closed:
                raise QuatGpuError("the run was stopped")
            process = self._processes.get(threading.get_ident())
            if process is None or process.poll() is not None:
                if process:
                    _dispose(process)
                command = [sys.executable, "-c", _CHILD, *sys.path]
                process = self._processes[threading.get_ident()] = subprocess.Popen(
                    command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=self._environment
                )
            return process


def run_locally(
    jobs: Sequence[Job], *, processes: int | None, time_limit: float
) -> Generator[Outcome, None, None]:
    """The outcomes, as they come. By default there is a process for each core."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    processes = min(processes or min(cores, _MOST_BY_DEFAULT), len(jobs))
    workers, threads = Workers(max(1, cores // processes), time_limit), ThreadPoolExecutor(processes)
    try:
        for future in as_completed([threads.submit(workers.run, job) for job in jobs]):
            yield future.result()
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
        workers.close()


def serve() -> None:
    """The child's side: run the jobs that come on standard input, until it closes."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    # Whatever a driver prints must not get among the replies.
    replies = os.dup(1)
    os.dup2(2, 1)
    with suppress(EOFError, BrokenPipeError), os.fdopen(replies, "wb") as stream:
        while True:
            signal.alarm(_IDLE_S)  # On a cluster, a run that was killed cannot end its processes.
            job = pickle.load(sys.stdin.buffer)
            signal.alarm(0)
            try:
                reply = job.run()
            except QuatGpuError as error:
                reply = error
            pickle.dump(reply, stream)
            stream.flush()


def _exchange(process: subprocess.Popen[bytes], job: Job) -> Outcome:
    assert process.stdin and process.stdout
    pickle.dump(job, process.stdin)
    process.stdin.flush()
    reply: Outcome | QuatGpuError = pickle.load(process.stdout)
    if isinstance(reply, QuatGpuError):
        raise reply
    return reply


def _dispose(process: subprocess.Popen[bytes]) -> None:
    with suppress(OSError), process:  # Leaving closes its pipes and waits for it.
        process.kill()
