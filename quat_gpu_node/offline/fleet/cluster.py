"""Jobs on a Dask cluster whose workers see the same files."""

from __future__ import annotations

import logging
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from importlib.util import find_spec
from uuid import uuid4

from quat_gpu_node.errors import QuatGpuError
from quat_gpu_node.offline.fleet.jobs import Job, Outcome
from quat_gpu_node.offline.fleet.pool import WorkerPool

_workers_by_run: dict[str, WorkerPool] = {}
"""Each run's processes on a cluster worker. Dask's workers only wait, so no recording can crash one."""


def require_dask() -> None:
    if not find_spec("distributed"):
        raise QuatGpuError(
            '--scheduler needs an extra: run pip install ".[cluster]" in the checkout, '
            "or pip install distributed"
        )


def run_on_cluster(
    jobs: Sequence[Job], *, address: str, time_limit: float, tell: Callable[[str], None]
) -> Generator[Outcome, None, None]:
    """The outcomes, as they come. Dask gives the jobs of a worker that dies to another."""
    from distributed import Client, KilledWorker, as_completed
    from distributed.comm import get_address_host_port

    # Its tracebacks would only repeat the errors below.
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
    try:
        # A client that was given a malformed address holds up the exit for a minute.
        get_address_host_port(address)
        client = Client(address, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise QuatGpuError(f"cannot reach a Dask scheduler at {address}: {error}") from error
    run = uuid4().hex
    with client:
        try:
            if not client.nthreads():
                tell(f"waiting for a worker to join {address}")
            keys = {f"quat_gpu-{run}-{number}": job for number, job in enumerate(jobs)}
            futures = client.map(_run, jobs, key=list(keys), run=run, time_limit=time_limit)
            for future in as_completed(futures, loop=client.loop):
                try:
                    yield future.result()
                except KilledWorker:
                    yield keys[future.key].failed("every Dask worker that tried to read it died")
                # Or its worker's death would have it done again.
                future.release()
        except QuatGpuError:
            raise
        except (Exception, CancelledError) as error:
            reason = " ".join(str(error).split())
            raise QuatGpuError(f"the cluster at {address} failed: {reason}") from error
        finally:
            if client.status == "running":
                with suppress(Exception):
                    client.run(_end, run, on_error="ignore")


def _run(job: Job, run: str, time_limit: float) -> Outcome:
    import multiprocessing

    # Under a nanny, Dask's worker is a daemon, and multiprocessing lets no daemon start a process.
    multiprocessing.current_process().daemon = False
    return _workers_by_run.setdefault(run, WorkerPool(1, time_limit)).run(job)


def _end(run: str) -> None:
    """End a run's processes. Its closed pool is kept, so that a late job starts no new process."""
    _workers_by_run.setdefault(run, WorkerPool(1, 0)).close()
