"""Jobs run in worker processes, so that a recording which crashes or hangs one harms no other."""

from __future__ import annotations

import os
import signal
import sys
import threading
from collections.abc import Generator, Sequence
from concurrent import futures
from typing import TYPE_CHECKING

from quat_gpu_node.errors import QuatGpuError
from quat_gpu_node.offline.fleet.jobs import Job, Outcome
from quat_gpu_node.readers import prefetch

# A rerun that has nothing to do never imports Pebble or multiprocessing.
if TYPE_CHECKING:
    from pebble import ProcessPool

_MOST_BY_DEFAULT = 16
_IDLE_S = 300
_START_S = 120
"""Seconds to allow for a worker's start, which Pebble's time limit does not cover."""


class WorkerPool:
    """A worker process for each thread that calls `run`.

    Each has a Pebble pool to itself, as the workers of one pool share a lock that a killed worker may hold.
    """

    def __init__(self, threads_each: int, time_limit: float) -> None:
        self._threads_each, self._time_limit = threads_each, time_limit
        self._pools: dict[int, ProcessPool] = {}
        self._running: dict[int, futures.Future[Outcome]] = {}
        self._lock, self._closed = threading.Lock(), False

    def run(self, job: Job) -> Outcome:
        """Run a job in a worker process. After a crash it is tried again, as the cause may lie elsewhere."""
        from pebble import ProcessExpired

        for _ in range(2):
            try:
                return self._schedule(job).result(self._time_limit + _START_S)
            except futures.TimeoutError:
                return job.failed(f"it took longer than the --time-limit of {self._time_limit:g} s")
            except ProcessExpired as crash:
                code = crash.exitcode
                how = signal.strsignal(-code) if code < 0 else f"exit status {code}"
            except futures.BrokenExecutor:
                how = "before it began"
        return job.failed(f"the process that read it died twice ({how})")

    def close(self) -> None:
        """End the processes, busy or not."""
        with self._lock:
            self._closed = True
        for pool in self._pools.values():
            pool.stop()  # type: ignore[no-untyped-call]
        for pool in self._pools.values():
            pool.join()
        for future in self._running.values():
            future.cancel()

    def _schedule(self, job: Job) -> futures.Future[Outcome]:
        from multiprocessing import get_context, resource_tracker

        from pebble import ProcessPool

        thread = threading.get_ident()
        with self._lock:
            if self._closed:
                raise QuatGpuError("the run was stopped")
            if thread not in self._pools or not self._pools[thread].active:
                # Ctrl-C is the parent's to handle, even while a worker starts. The tracker would unblock it.
                resource_tracker.ensure_running()
                signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
                spawn = get_context("spawn")  # A fork would lose OpenGL.
                self._pools[thread] = ProcessPool(1, 0, _initialize, [self._threads_each], spawn)
            self._running[thread] = self._pools[thread].schedule(_run, [job], timeout=self._time_limit)
            return self._running[thread]


def run_locally(
    jobs: Sequence[Job], *, processes: int | None, time_limit: float
) -> Generator[Outcome, None, None]:
    """The outcomes, as they come. By default there is a process for each core."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    processes = min(processes or min(cores, _MOST_BY_DEFAULT), len(jobs))
    workers, threads = (
        WorkerPool(max(1, cores // processes), time_limit),
        futures.ThreadPoolExecutor(processes),
    )
    try:
        for future in futures.as_completed([threads.submit(workers.run, job) for job in jobs]):
            yield future.result()
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
        workers.close()


def _initialize(threads: int) -> None:
    for name in "LP_NUM_THREADS", "OMP_NUM_THREADS":  # llvmpipe's and Arrow's.
        os.environ.setdefault(name, str(threads))
    if threads == 1:
        prefetch.most_threads = 0
    os.dup2(2, 1)  # What a driver prints must not get into `check --json`.


def _run(job: Job) -> Outcome:
    signal.alarm(0)
    # Pebble's own handler would leave scratch files behind. Ours would disturb a worker that is ending.
    between_jobs = signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    try:
        return job.run()
    except SystemExit:  # Pebble would send it as the result, and wait for another job.
        os._exit(1)
    finally:
        signal.signal(signal.SIGTERM, between_jobs)
        signal.alarm(_IDLE_S)  # On a cluster, a run that was killed cannot end its processes.
