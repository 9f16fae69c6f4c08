"""A stream's clock: its rate, gaps and faulty stamps, and the places where it starts afresh."""

from __future__ import annotations

import math
from collections import deque

import numpy as np

from quat_gpu_node.batch import ALL_ROWS, NS_PER_SECOND, Array, Frames, Rows, Samples
from quat_gpu_node.health.measure.tally import Tally
from quat_gpu_node.health.role import Subject
from quat_gpu_node.health.thresholds import LIMITS
from quat_gpu_node.timeline.period import Dropouts
from quat_gpu_node.timeline.runs import intervals, is_jump_back

_LATENCIES_A_BLOCK = 32
_BATCHES_TO_JUDGE_A_JUMP = 3


class Timing:
    def __init__(self, subject: Subject) -> None:
        lookback = subject.lookback
        self._source, self._is_never_silent = subject.source, subject.is_never_silent
        self.dropouts, self._live = Dropouts(subject.settings.dropout_seconds), lookback.is_live
        self.last_ns = self.last_log_ns = 0
        self.repeating_ns = 0
        """For how much log time only duplicates of one sample have come."""
        self._frames: set[Frames] = set()
        self._origin_ns: int | None = None
        self._bridged_s = 0.0
        """What restarts of the clock have taken from the seconds, which go on by the log times."""
        self._last_kind: int | None = None
        self._last_reset: int | None = None
        self._run = 0
        self._last_checksum = math.nan
        self._log_origin_ns = 0
        self._is_coarse = False
        self._latencies: deque[int] = deque(maxlen=lookback.latencies)
        self._latest: deque[tuple[Array, Array]] = deque(maxlen=_BATCHES_TO_JUDGE_A_JUMP * self._live)
        """The seconds and the stamps of the latest batches."""

    @property
    def latency_s(self) -> float | None:
        """How much later than its stamp a message is received, as a median."""
        return sorted(self._latencies)[len(self._latencies) // 2] / NS_PER_SECOND if self._latencies else None

    def stamps_ns(self, seconds: list[float]) -> list[int]:
        """Live, of recent rows, from the seconds that `add` gave them."""
        known, stamps = map(np.concatenate, zip(*self._latest, strict=True))
        return [int(stamps[np.abs(known - each).argmin()]) for each in seconds]

    def add(self, samples: Samples, tally: Tally) -> tuple[Array, Array | int]:
        """Each row's seconds since the first, and its run: motion is continuous only within a run.

        Once most stamps repeat, as whole seconds do, the seconds are those of the log time.
        """
        unstamped = len(samples) - int(np.count_nonzero(samples.stamp_ns))
        time_ns = samples.time_ns if unstamped else samples.stamp_ns
        if self._origin_ns is None:
            self._origin_ns = self.last_ns = int(time_ns[0])
            self._log_origin_ns = self.last_log_ns = int(samples.log_time_ns[0])
        seconds = (time_ns - self._origin_ns) / NS_PER_SECOND + self._bridged_s
        steps_ns, self.last_ns = intervals(time_ns, self.last_ns), int(time_ns[-1])
        tally.sums["zero_stamps"] += unstamped
        if unstamped and self._source.has_own_clock and self._last_kind is None:  # It starts at 0.
            tally.sums["zero_stamps"] -= int(np.argmax(samples.stamp_ns != 0))

        if not (unstamped or self._is_coarse):
            self._note_latency(samples)

        fresh = self._changes_of_kind(samples, unstamped, tally)
        counted = None if fresh is None else ~fresh
        if steps_ns.min() <= 0:
            comparable = np.ones(len(samples), bool) if counted is None else counted
            restarts = comparable & is_jump_back(steps_ns)
            waits = np.maximum(intervals(samples.log_time_ns, self.last_log_ns), 0) / NS_PER_SECOND
            bridged = np.where(restarts, waits - steps_ns / NS_PER_SECOND, 0).cumsum()
            seconds += bridged
            self._bridged_s += float(bridged[-1])
            tally.events("restarts", -steps_ns[restarts] / NS_PER_SECOND, (seconds - waits)[restarts])
            fresh = ~comparable | restarts
            counted = self._disorder(samples, steps_ns, seconds, ~fresh, tally)
        else:
            self.repeating_ns = 0
        if counted is None:
            self._measure(steps_ns, ALL_ROWS, seconds, samples, tally)
        elif counted.any():
            self._measure(steps_ns[counted], counted, seconds, samples, tally)
        self._last_checksum, self.last_log_ns = (
            _checksums(samples, slice(-1, None))[0],
            int(samples.log_time_ns[-1]),
        )
        if self._is_coarse:
            seconds = (samples.log_time_ns - self._log_origin_ns) / NS_PER_SECOND
        self._latest.append((seconds, time_ns))

        if (resets := self._resets(samples, tally)) is not None:
            fresh = resets if fresh is None else fresh | resets
        if fresh is None:
            return seconds, self._run
        runs = self._run + fresh.cumsum()
        self._run = int(runs[-1])
        return seconds, runs

    def _note_latency(self, samples: Samples) -> None:
        rows = slice(None, None, -len(samples) if self._live else -1 - len(samples) // _LATENCIES_A_BLOCK)
        # Where the two are the same, one of them stands in for the other.
        self._latencies += filter(None, (samples.log_time_ns[rows] - samples.stamp_ns[rows]).tolist())

    def _changes_of_kind(self, samples: Samples, unstamped: int, tally: Tally) -> Array | None:
        """True where a row has another frame, or another clock, than the one before. None if none has.

        A `frame_id` that holds a number, or ever new names, names no frames, so its changes are only counted.
        """
        codes = [hash(frames) & ~1 for frames in samples.frames]
        is_uniform = samples.frame_code is None and unstamped in (0, len(samples))
        if is_uniform and codes[0] + bool(unstamped) == self._last_kind:
            return None
        kinds = np.array(codes)[0 if samples.frame_code is None else samples.frame_code]
        kinds = kinds + (samples.stamp_ns == 0)
        is_first, self._last_kind = self._last_kind is None, self._last_kind or 0
        differences = kinds ^ np.concatenate(((self._last_kind,), kinds[:-1]))
        self._last_kind = int(kinds[-1])
        tally.sums["frame_changes"] += int(np.count_nonzero(differences & ~1)) - is_first
        if len(self._frames) <= LIMITS.frame_names:
            self._frames.update(samples.frames[: LIMITS.frame_names + 1])
        is_counter = len(self._frames) > LIMITS.frame_names or samples.frames[0].frame_id.isdecimal()
        changes: Array = (differences & 1 if is_counter else differences) != 0
        changes[0] |= is_first
        return changes

    def _disorder(
        self, samples: Samples, steps_ns: Array, seconds: Array, rows: Array, tally: Tally
    ) -> Array:
        """Count the repeated and backward stamps among these rows. Gives the rows that are no duplicates."""
        # Live, a message without a header is stamped on receipt, and simulated time moves in steps.
        stamped = rows & (samples.stamp_ns != 0) & (not self._live or samples.stamp_ns != samples.log_time_ns)
        back, repeated = stamped & (steps_ns < 0), stamped & (steps_ns == 0)
        tally.events("backward_stamps", -steps_ns[back] / NS_PER_SECOND, seconds[back])
        checksums = _checksums(samples, ALL_ROWS)
        duplicates = repeated & (checksums == np.append(self._last_checksum, checksums[:-1]))
        tally.sums["repeated_stamps"] += int(np.count_nonzero(repeated))
        tally.sums["duplicates"] += int(np.count_nonzero(duplicates))
        log_ns = np.append(self.last_log_ns - self.repeating_ns, samples.log_time_ns[~duplicates])
        self.repeating_ns = int(samples.log_time_ns[-1] - log_ns[-1])
        log_time_moves = samples.log_time_ns[-1] - samples.log_time_ns[0] > NS_PER_SECOND // 2
        if np.count_nonzero(repeated & ~duplicates) > len(samples) / 2 and log_time_moves:
            self._is_coarse = True
            self._latencies.clear()
        distinct: Array = rows & ~duplicates
        return distinct

    def _measure(self, steps_ns: Array, rows: Rows, seconds: Array, samples: Samples, tally: Tally) -> None:
        """`steps_ns` lead to these `rows` of the samples."""
        steps_s = steps_ns / NS_PER_SECOND
        long = self.dropouts.find(steps_ns)
        if self._is_never_silent and steps_s.max() > LIMITS.outage_s:
            long = np.union1d(long, np.flatnonzero(steps_s > LIMITS.outage_s))
        if len(long):
            middles_ns, is_gap = samples.stamp_ns[rows][long] - steps_ns[long] // 2, np.ones(len(long), bool)
            for start_ns, end_ns in self._source.pauses_ns:
                is_gap &= (middles_ns < start_ns) | (middles_ns > end_ns)
            gaps = long[is_gap]
            tally.events("gaps", steps_s[gaps], seconds[rows][gaps] - steps_s[gaps])
            tally.sums["gap_seconds"] += float(steps_s[gaps].sum())
            steps_s = np.delete(steps_s, long)
        tally.sums["intervals"] += len(steps_s)
        tally.sums["interval_seconds"] += float(steps_s.sum())
        tally.sums["interval_squares"] += float((steps_s * steps_s).sum())

    def _resets(self, samples: Samples, tally: Tally) -> Array | None:
        """True where PX4's estimator says that it has stepped."""
        if (counter := samples.extras.get("reset_counter")) is None:
            return None
        before = counter[0] if self._last_reset is None else self._last_reset
        resets: Array = counter != np.concatenate(((before,), counter[:-1]))
        self._last_reset = int(counter[-1])
        tally.sums["resets"] += int(np.count_nonzero(resets))
        return resets


def _checksums(samples: Samples, rows: Rows) -> Array:
    """A number for each row, by which a duplicate is known. A raw IMU's rows differ only in the vectors."""
    parts = [samples.quat, *(samples.extras[name] for name in ("gyro", "accel") if name in samples.extras)]
    values = np.hstack([part[rows] for part in parts])
    # Unequal weights, since a turn may leave the plain sum as it is.
    return np.asarray(np.nansum(values * np.arange(1, values.shape[1] + 1), axis=1))
