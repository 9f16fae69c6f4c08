"""Keeps an IMU's table as its samples come, and has its model fitted when that is due.

Of a recording it keeps all spans, or every second, fourth or eighth minute of a long one. The node keeps the
last 30 s, and the last 30 s of motion, so that a rest does not push out what the motion showed.
"""

from __future__ import annotations

from collections import Counter, deque

import numpy as np

from quat_gpu_node.batch import Array, Samples
from quat_gpu_node.finding import Finding
from quat_gpu_node.imu.agreement import Setup
from quat_gpu_node.imu.causes import Witness
from quat_gpu_node.imu.companions import Companions
from quat_gpu_node.imu.estimate import FEWEST_BLOCKS, lengths
from quat_gpu_node.imu.fields import Fields
from quat_gpu_node.imu.findings import Context, findings, of_fields, values
from quat_gpu_node.imu.limits import LIMITS
from quat_gpu_node.imu.model import Model, fit_model, fitting
from quat_gpu_node.imu.steps import Steps, completed
from quat_gpu_node.imu.table import Table, Tabulator

_LIVE_S, _MOST_SPANS, _MINUTE_S = 30, 40_000, 64
_MOST_HELD = 1000
"""Samples. The fixed cost of making spans is paid once for so many."""
_FIRST_FITS_S, _LATER_FITS_S = 4, 10
"""The time between two fits in the node: until its table is full, and afterwards."""


class Audit:
    def __init__(self, setup: Setup, reports: int | None) -> None:
        """`reports` is for how many an event is shown in the node, and None for a recording."""
        self.fields, self._setup, self._is_live = Fields(), setup, bool(reports)
        has_companions = setup.settings.accel_topic or setup.settings.mag_topic
        self._companions = Companions(setup.settings, reports) if has_companions else None
        self._bad_before: deque[Counter[str]] = deque([Counter()], maxlen=reports)
        self._tabulator, self._parts, self._stride = Tabulator(), list[Table](), 1
        self._first_s: float | None = None
        self._latest_s = self._due_s = 0.0
        self._is_due = False
        self._context = Context("")
        self._model: Model | None = None
        self._judged: tuple[list[Finding], dict[str, object]] | None = None

    @property
    def model(self) -> Model | None:
        """As of the latest report. None until there are 3 s of samples."""
        return self._model

    @property
    def absent_part(self) -> str:
        """`gyro` or `accel` if that alone has read nothing but zeros, as on a camera's separate topics."""
        if not self._model:
            return ""
        zeros = ~self._model.table.mean.reshape(-1, 2, 3).any(axis=(0, 2))
        return ("gyro", "accel")[int(zeros.argmax())] if zeros.sum() == 1 else ""

    def add(self, samples: Samples, seconds: Array, runs: Array | int, from_s: float) -> Steps[None]:
        """Take the samples from that second on, with the `seconds` and `runs` of their stream's timing."""
        if from_s:
            rows = seconds >= from_s
            samples, seconds, runs = samples.take(rows), seconds[rows], np.broadcast_to(runs, len(rows))[rows]
        self.fields.add(samples)
        if self._companions and "accel" in samples.extras:
            self._companions.add(samples)
        self._tabulator.add(samples, seconds, runs)
        if self._first_s is None:
            self._first_s = float(seconds[0])
            self._due_s = self._first_s + _FIRST_FITS_S
        self._latest_s = float(seconds[-1])
        self._is_due = not self._is_live
        if self._tabulator.held >= _MOST_HELD:
            yield
            self._tabulate()
        if self._is_live and self._latest_s >= self._due_s:
            yield from self._fit()

    def finish(self) -> None:
        """No more samples may come, so the next report has them all."""
        self._is_due = True

    def report(
        self, context: Context, frame_changes: float, *, is_false_quaternion: bool
    ) -> tuple[list[Finding], dict[str, object]]:
        """The findings and values. A false quaternion is a placeholder, or some other vector."""
        has_orientation = not (is_false_quaternion or self._setup.settings.fuse)
        if self._is_due or has_orientation != self._setup.has_orientation:
            self._setup, self._context = self._setup._replace(has_orientation=has_orientation), context
            completed(self._fit())
        if not self._judged or context != self._context:
            self._context = context
            self._judged = self._judge()
        found = [*self._judged[0], *(self._companions.findings() if self._companions else ())]
        if context.is_message:
            found += of_fields(self.fields, self.fields.bad - self._bad_before[0], frame_changes)
            self._bad_before.append(self.fields.bad.copy())
        return found, self._judged[1]

    def heed(self, witness: Witness) -> tuple[list[Finding], list[Finding], dict[str, object]]:
        """Fit the model under what the drive says. Gives the findings before and now, and the values."""
        assert self._model
        assert self._judged
        before = self._judged[0]
        self._model = fit_model(self._model.table, self._model.setup, witness)
        self._judged = self._judge()
        return before, *self._judged

    def _judge(self) -> tuple[list[Finding], dict[str, object]]:
        return findings(self._model, self.fields, self._context), values(self._model, self.fields)

    def _fit(self) -> Steps[None]:
        yield
        self._tabulate()
        yield
        is_full = self._latest_s - (self._first_s or 0) > _LIVE_S
        self._is_due, self._due_s = False, self._latest_s + (_LATER_FITS_S if is_full else _FIRST_FITS_S)
        if not self._parts:
            return
        table = Table.join(self._parts)
        self._parts = [table := _latest(table) if self._is_live else table]
        if table.seconds.sum() >= FEWEST_BLOCKS - 0.5:
            yield
            self._model = yield from fitting(table, self._setup, Witness())
            yield
            self._judged = self._judge()

    def _tabulate(self) -> None:
        with np.errstate(all="ignore"):
            table = self._tabulator.take()
        if table:
            self._parts.append(table if self._stride == 1 else self._thinned(table))
        if sum(map(len, self._parts)) > _MOST_SPANS:
            self._stride *= 1 if self._is_live else 2
            whole = Table.join(self._parts)
            self._parts = [_latest(whole) if self._is_live else self._thinned(whole)]

    def _thinned(self, table: Table) -> Table:
        return table[table.time // _MINUTE_S % self._stride == 0]


def _latest(table: Table) -> Table:
    blocks = table.blocks
    changes = lengths(np.diff(blocks.gyro, axis=0, prepend=blocks.gyro[:1]))
    has_moved = (
        (blocks.turn > LIMITS.moving)
        | (changes > LIMITS.moving)
        | (lengths(blocks.gyro) > LIMITS.largest_bias)
    )
    is_kept = blocks.time > blocks.time[-1] - _LIVE_S
    is_kept[np.flatnonzero(has_moved)[-_LIVE_S:]] = True
    # Only the noise that it once had shows that a sensor at rest is stuck.
    is_kept[np.flatnonzero(blocks.variance.all(axis=1) & blocks.white.all(axis=1))[-2 * FEWEST_BLOCKS :]] = (
        True
    )
    return table[is_kept[table.block]]
