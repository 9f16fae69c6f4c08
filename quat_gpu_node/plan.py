"""Plans: the array operations that one batch took, kept so that the next one like it only repeats them.

For a batch of one, deciding what to do costs many times more than doing it. So decoding, dispatch, continuity
and encoding make their decisions in ordinary code, and do their work on the arrays through a `Plan`, which
runs that work at once and records it. A later batch overwrites the input bytes, and the recorded steps fill
the same arrays again. Those four follow one rule: a decision that depends on the data needs `expect`, or else
`discard`. No other code sees a plan. It is called through `compute` or `hand_over`, on every batch.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from functools import partial
from struct import Struct
from typing import Any, TypeVar, cast

import numpy as np

from quat_gpu_node.batch import Array, Samples
from quat_gpu_node.records import SampleLog, packer

Step = Callable[[], object]
Formula = Callable[..., tuple[Any, ...]]
Columns = TypeVar("Columns", bound="Array | dict[str, Array]")
_CACHE_BYTES = 1 << 20
_BYTES_PER_PLAN = 4000
_PLANS_PER_KEY = 16
_FEW_NUMBERS = 64


class Plan:
    """The steps for one batch of serialized messages or of records, whose bytes are `input`."""

    def __init__(self, data: bytes = b"") -> None:
        self.input = bytearray(data)
        self.reusable = bool(data)
        self.header_stamps: tuple[Array, Array] | None = None
        """`stamp_ns`, and the same stamps as each header's own eight bytes, which need no arithmetic."""
        self._steps: list[tuple[Step, object]] = []

    def discard(self) -> None:
        """The decisions hold for this batch only."""
        self.reusable = False

    def do(self, function: Callable[..., object], *arguments: object) -> None:
        """Call it now, and at each repeat."""
        function(*arguments)
        self.repeat(function, *arguments)

    def repeat(self, function: Callable[..., object], *arguments: object) -> None:
        """Call it at each repeat only."""
        if self.reusable:
            self._steps.append((partial(function, *arguments) if arguments else function, None))

    def hand_over(self, stage: Callable[[Samples], None], samples: Samples) -> None:
        """Give the rows to an ordinary stage, which may keep them. No `expect` may follow."""
        if self.reusable:
            record_type, pack = packer(samples)
            self.do(lambda: stage(record_type.unpack(pack())))
        else:
            stage(samples)

    def log(self, log: SampleLog, samples: Samples) -> None:
        """Add the rows to a log. No `expect` may follow."""
        if self.reusable:
            self.do(log.adder(samples))
        else:
            log.add(samples)

    def compute(self, function: Callable[..., Columns], *arguments: object) -> Columns:
        """The array, or the named arrays, that a pure function gives. Each repeat fills them again."""
        result: Any = function(*arguments)
        # The results are copied, since it may have given one of its arguments.
        if self.reusable and isinstance(result, dict):
            result = {name: column.copy() for name, column in result.items()}

            def step() -> None:
                for name, column in cast("dict[str, Array]", function(*arguments)).items():
                    result[name][...] = column

            self.repeat(step)
        elif self.reusable:
            result = result.copy()
            self.repeat(lambda: result.__setitem__(..., function(*arguments)))
        return cast("Columns", result)

    def each_row(self, formula: Formula, target: Array, *sources: Array) -> None:
        """Fill each row of `target` from the same row of the sources, now and at each repeat.

        The formula takes the sources' numbers one by one, and gives a tuple of the target's. It is plain
        arithmetic, so it works on whole columns and, far more quickly than NumPy can, on one row's numbers.
        """
        is_one_row = len(target) == 1 and all(map(_is_few, sources))
        wide = [self.compute(s.astype, np.int64) if _is_narrow(s) and not is_one_row else s for s in sources]
        numbers, targets = (
            [_widened(column) for source in wide for column in _columns(source)],
            [*_columns(target)],
        )

        def on_columns() -> None:
            for column, values in zip(targets, formula(*numbers), strict=True):
                column[...] = values

        on_columns()
        if not self.reusable:
            return
        if not is_one_row:
            self.repeat(on_columns)
            return
        write, views, join = writer(target), [_bytes_of(source) for source in sources], b"".join
        read = Struct("<" + "".join(_struct_of(source).format[1:] for source in sources)).unpack
        self.repeat(lambda: write(*formula(*read(join(views)))))

    def copy(self, target: Array, source: Array) -> None:
        """`target[...] = source`, now and at each repeat."""
        target[...] = source
        if not self.reusable:
            return
        # For a row or two, moving bytes or packing numbers takes a fraction of NumPy's time.
        is_plain = target.shape == source.shape and _is_few(target) and _is_few(source)
        if is_plain and target.dtype == source.dtype:
            self.repeat(_bytes_of(target).__setitem__, slice(None), _bytes_of(source))
        elif is_plain and (source.dtype.char, target.dtype.char) == ("f", "d"):
            write, read = writer(target), reader(source)
            self.repeat(lambda: write(*read()))
        else:
            self.repeat(target.__setitem__, ..., source)

    def expect(self, read: Step) -> None:
        """A repeat stops here unless `read` gives what it does now. No earlier step may change any state."""
        if self.reusable:
            self._steps.append((read, read()))

    def expect_bytes(self, spans: Sequence[tuple[int, int]]) -> None:
        """`expect` the input to be the same in these spans, which are in order."""
        ends = [0, *(end for _, end in spans)]
        fields = (
            f"{start - before}x{end - start}s" for (start, end), before in zip(spans, ends, strict=False)
        )
        self.expect(partial(Struct("".join(fields)).unpack_from, self.input))

    def run(self, data: bytes) -> bool:
        """Repeat the steps for other bytes of the same length. False if they do not suit those."""
        self.input[:] = data
        for step, expected in self._steps:
            if expected is None:
                step()
            elif step() != expected:
                return False
        return True


def reader(array: Array) -> Callable[[], Sequence[float]]:
    """The quickest way to read an array's numbers again and again, as one flat sequence."""
    if _is_few(array):
        return partial(_struct_of(array).unpack, _bytes_of(array))
    return lambda: array.ravel().tolist()


def writer(array: Array) -> Callable[..., None]:
    """What fills a contiguous array from separate numbers."""
    return partial(_struct_of(array).pack_into, _bytes_of(array), 0)


def _struct_of(array: Array) -> Struct:
    return Struct(f"<{array.size}{array.dtype.char.replace('l', 'q').replace('L', 'Q')}")


def _columns(array: Array) -> Array:
    return array[None] if array.ndim == 1 else array.T


def _is_narrow(array: Array) -> bool:
    return array.dtype.kind in "iu" and array.dtype != np.int64


def _widened(column: Array) -> Array:
    return column.astype(np.int64) if _is_narrow(column) else column


def _is_few(array: Array) -> bool:
    return array.flags.c_contiguous and 0 < array.size <= _FEW_NUMBERS


def _bytes_of(array: Array) -> memoryview:
    return array.data.cast("B")


NO_PLAN = Plan()
"""Runs each step and records none, as for a recording, whose blocks are large and all different."""


class PlanCache(dict[Hashable, list[Plan]]):
    """One topic's plans by the size of their batch, each list with the last used first. It is bounded."""

    _bytes = 0

    def run_or_record(
        self, key: Hashable, data: bytes, record: Callable[[Plan], None], skip: int = 0
    ) -> None:
        """Run the first plan that suits, of all but the first `skip`. If none does, `record` a new one."""
        plans = self.get(key, [])
        for place in range(skip, len(plans)):
            if plans[place].run(data):
                plans.insert(0, plans.pop(place))
                return
        record(plan := Plan(data))
        if plan.reusable and len(data) < _CACHE_BYTES // 4:
            self._bytes += len(data) + _BYTES_PER_PLAN
            if self._bytes > _CACHE_BYTES:
                self.clear()
                self._bytes = 0
            self[key] = [plan, *self.get(key, [])][:_PLANS_PER_KEY]
