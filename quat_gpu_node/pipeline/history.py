"""A stream's past rows, to be found by stamp even where its time has jumped back."""

from __future__ import annotations

from itertools import pairwise

import numpy as np

from quat_gpu_node.batch import Array, Rows, rows_by_code
from quat_gpu_node.timeline.runs import jumps_back


class History:
    """Named columns, among them `time_ns`, `log_time_ns` and `run`, which counts up where time jumped back.

    Stamps rise within a run: a row that comes a little late is sorted in, and one that repeats a stamp is
    left out.
    """

    def __init__(self) -> None:
        self.added = 0
        """How many rows it has ever held."""
        self._buffers: dict[str, Array] = {}
        self._end = self._run = self._last_ns = 0

    def __len__(self) -> int:
        return self._end

    def __getitem__(self, name: str) -> Array:
        return self._buffers[name][: self._end]

    def extend(self, time_ns: Array, log_time_ns: Array, **columns: Array) -> None:
        """Add one or more rows. Of the held ones, only those that they come before are moved."""
        columns |= {"time_ns": time_ns, "log_time_ns": log_time_ns}
        is_next = len(self) and self["time_ns"][-1] < time_ns[0]
        if is_next and (len(time_ns) == 1 or (time_ns[1:] > time_ns[:-1]).all()):
            self._append({**columns, "run": np.full(len(time_ns), self._run)})
        else:
            columns["run"] = self._run + jumps_back(time_ns, self._last_ns).cumsum()
            self._run = int(columns["run"][-1])
            self._merge(columns)
        self._last_ns = int(time_ns[-1])

    def keep(self, rows: Rows) -> None:
        """Forget the other rows."""
        self._buffers = {name: self[name][rows] for name in self._buffers}
        self._end = len(self._buffers.get("run", ()))

    def around(self, time_ns: Array, log_time_ns: Array) -> tuple[Array, Array, Array]:
        """For each stamp, the rows before and after it, and whether a run covers it. There must be rows.

        At a row's own stamp, both are that row. Of several runs, the one logged nearest to the asker is used.
        """
        times, run = self["time_ns"], self["run"]
        if run[0] == run[-1]:
            after = times[:-1].searchsorted(time_ns)
            covered = (time_ns >= times[0]) & (time_ns <= times[-1])
        else:
            after, covered = self._after_in_nearest_run(time_ns, log_time_ns)
        return after - (covered & (times[after] != time_ns)), after, covered

    def _merge(self, columns: dict[str, Array]) -> None:
        """Sort new rows in among the held ones that are not earlier."""
        if len(self):
            run = columns["run"]
            start = int(self["run"].searchsorted(run[0]))
            start += int(self["time_ns"][start:].searchsorted(columns["time_ns"][run == run[0]].min()))
            columns = {name: np.concatenate((self[name][start:], new)) for name, new in columns.items()}
            self.added -= self._end - start
            self._end = start
        order = np.lexsort((columns["time_ns"], columns["run"]))
        is_first = np.ones(len(order), bool)
        is_first[1:] = (np.diff(columns["time_ns"][order]) != 0) | (np.diff(columns["run"][order]) != 0)
        self._append({name: column[order[is_first]] for name, column in columns.items()})

    def _append(self, columns: dict[str, Array]) -> None:
        count, held = len(columns["run"]), len(self)
        if not self._buffers or self._end + count > len(self._buffers["run"]):
            grown = {
                name: np.empty((2 * held + count, *column.shape[1:]), column.dtype)
                for name, column in columns.items()
            }
            for name in self._buffers:
                grown[name][:held] = self[name]
            self._buffers = grown
        for name, column in columns.items():
            self._buffers[name][self._end : self._end + count] = column
        self._end += count
        self.added += count

    def _after_in_nearest_run(self, time_ns: Array, log_time_ns: Array) -> tuple[Array, Array]:
        logged, runs = self["log_time_ns"], self["run"]
        found = np.searchsorted(logged[:-1], log_time_ns)
        nearest_run, far = runs[found], np.iinfo(np.int64).max
        distance_ns = np.full(len(time_ns), far)
        for run, askers in rows_by_code(nearest_run):
            # Streams arrive a little apart, so a stamp near a break may belong to the run beside.
            edges = np.searchsorted(runs, range(run - 1, run + 3)).tolist()
            for start, end in (span for span in pairwise(edges) if span[0] < span[1]):
                times = self["time_ns"][start:end]
                inside = askers[(time_ns[askers] >= times[0]) & (time_ns[askers] <= times[-1])]
                rows = start + np.searchsorted(times, time_ns[inside])
                apart_ns = np.abs(logged[rows] - log_time_ns[inside])
                nearer = apart_ns < distance_ns[inside]
                found[inside[nearer]], distance_ns[inside[nearer]] = rows[nearer], apart_ns[nearer]
        return found, distance_ns < far
