"""Choosing a device, and handing over to the next when it fails."""

from __future__ import annotations

import os
import timeit
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from threading import RLock, Thread, current_thread, get_ident
from typing import Any, NamedTuple

import numpy as np

from quat_gpu_node.batch import NOT_WANTED, Array, Result, Want
from quat_gpu_node.compute.candidates import Candidate, Tiers, candidates
from quat_gpu_node.compute.device import Device, Recipe
from quat_gpu_node.errors import DeviceError, SettingsError
from quat_gpu_node.plan import Plan

_TRIAL_ROWS = (1, 16, 64, 256, 1024, 4096)
_opened: dict[tuple[str | int, Thread | None, type], FallbackDevice] = {}
_opening = RLock()


class Listing(NamedTuple):
    """A device, for `quat-gpu devices`."""

    choice: str
    """The value of the `device` setting that picks it."""
    kind: str
    name: str
    """Empty where it cannot be used."""
    problem: str
    """Why it cannot be used; empty where it can."""


def open_device(
    choice: str | int = "auto", *, resident: bool = False, dtype: type = np.float32
) -> FallbackDevice:
    """The process's device for a value of the `device` setting. `DeviceError` gives each one's reason.

    It computes in `dtype`, which is `np.float32` or `np.float64`.

    `resident` leaves a context current on the calling thread, which saves a quarter of the CPU of its
    small batches but bars that thread from using GLX. Other threads can still use the device. It also
    makes do with a few variants of the shaders, as a node needs: see `warm_up`.
    """
    home = current_thread() if resident else None
    key = choice, home, dtype
    if key not in _opened:
        with _opening:
            if key not in _opened:
                _opened[key] = FallbackDevice(candidates(str(choice), home, float_type(dtype)), home)
    return _opened[key]


def float_type(dtype: Any) -> type:
    """`np.float32` or `np.float64`, from any of NumPy's names for them."""
    for known in (np.float32, np.float64):
        with suppress(TypeError):
            if np.dtype(dtype) == known:
                return known
    raise SettingsError(f"dtype must be np.float32 or np.float64, not {dtype!r}")


def list_devices() -> list[Listing]:
    """Every device, in the order in which `auto` tries them."""

    def listing(candidate: Candidate) -> Listing:
        try:
            return Listing(candidate.choice, candidate.kind, candidate.open().name, "")
        except DeviceError as error:
            return Listing(candidate.choice, candidate.kind, "", str(error))

    with _opening:
        return list(map(listing, candidates("auto")))


class FallbackDevice(Device):
    """A `Device` that is the first working one of several. When that fails, the next redoes the batch."""

    def __init__(self, in_order: Iterable[Candidate], home: Thread | None = None) -> None:
        self._home_thread = home and home.ident
        self.notes: list[str] = []
        self._waiting = list(in_order)
        self._open_next()

    def process(
        self,
        quat: Array,
        recipes: tuple[Recipe, ...],
        want: int,
        recipe_index: Array | None = None,
        pre: Array | None = None,
        post: Array | None = None,
        links: Array | None = None,
    ) -> Result:
        result: Result = self._call("process", len(quat), quat, recipes, want, recipe_index, pre, post, links)
        return result

    def warm_up(self) -> Iterator[None]:
        """Compile all that a resident device will run, yielding after each shader."""
        tiers = self._tiers
        try:
            for device in (tiers.small, tiers.large()) if tiers.kind == "gpu" else (tiers.small,):
                yield from device.warm_up()
        except DeviceError as error:
            self._replace(tiers, error)
            yield from self.warm_up()

    def process_planned(
        self,
        quat: Array,
        recipes: tuple[Recipe, ...],
        want: int,
        recipe_index: Array | None,
        links: Array | None,
        plan: Plan,
    ) -> Result:
        """As `process`. The plan then holds for batches that get the same flags."""
        result = self.process(quat, recipes, want, recipe_index, links=links)
        if not plan.reusable:
            return result
        tiers = self._tiers
        is_small = recipe_index is None and len(quat) <= tiers.small_rows
        if not (is_small and tiers.small.record(plan, quat, recipes, links, result)):
            flags = result.flags.copy()
            columns = [name for name in ("quat", "matrix", "rpy") if getattr(result, name) is not NOT_WANTED]
            targets = [getattr(result, name) for name in columns]

            def process_again() -> None:
                again = self.process(quat, recipes, want, recipe_index, links=links)
                flags[...] = again.flags
                for name, target in zip(columns, targets, strict=True):
                    target[...] = getattr(again, name)

            plan.repeat(process_again)
            plan.expect(flags.tobytes)
        return result

    def process_matrices(self, matrix: Array, recipe: Recipe, want: int) -> Result:
        result: Result = self._call("process_matrices", len(matrix), matrix, recipe, want)
        return result

    def rotate(self, quat: Array, vectors: Array) -> Array:
        return np.asarray(self._call("rotate", len(vectors), quat, vectors))

    def nlerp(self, a: Array, b: Array, t: Array) -> Array:
        return np.asarray(self._call("nlerp", len(t), a, b, t))

    def slerp(self, a: Array, b: Array, t: Array) -> Array:
        return np.asarray(self._call("slerp", len(t), a, b, t))

    def angle_between(self, a: Array, b: Array) -> Array:
        return np.asarray(self._call("angle_between", len(a), a, b))

    def quat_from_angles(self, revolutions: Array, euler: str) -> Array:
        return np.asarray(self._call("quat_from_angles", len(revolutions), revolutions, euler))

    def _call(self, method: str, rows: int, *arguments: object) -> Any:
        while True:
            tiers = self._tiers
            try:
                device = tiers.small
                if rows > tiers.small_rows or (self._home_thread and self._home_thread != get_ident()):
                    with _opening:
                        device = tiers.large()
                return getattr(device, method)(*arguments)
            except DeviceError as error:
                self._replace(tiers, error)

    def _replace(self, failed: Tiers, error: DeviceError) -> None:
        with _opening:
            if self._tiers is failed:
                self._note(f"{failed.name} failed: {error}")
                self._open_next()

    def _open_next(self) -> None:
        while self._waiting:
            candidate = self._waiting.pop(0)
            try:
                tiers = candidate.open()
            except DeviceError as error:
                self._note(f"{candidate.label}: {error}")
                continue
            self._tiers = self._with_quickest_small(tiers) if tiers.kind == "gpu" else tiers
            self.name, self.kind = tiers.name, tiers.kind
            return
        raise DeviceError(f"no usable device: {'; '.join(self.notes)}")

    def _with_quickest_small(self, gpu: Tiers) -> Tiers:
        """Give llvmpipe, if it may be used, the batches that it finishes within a GPU's round trip."""
        candidate = next((each for each in self._waiting if each.kind == "software"), None)
        if candidate is None:
            return gpu
        try:
            software = candidate.open()
            sizes = (rows for rows in _TRIAL_ROWS if _time(software.small, rows) < _time(gpu.small, rows))
            rows = max(sizes, default=0)
        except DeviceError:
            return gpu
        if not rows:
            return gpu
        self._note(f"batches of up to {rows} rows run on {software.name}, which is faster for them")
        return gpu._replace(small=software.small, small_rows=rows)

    def _note(self, note: str) -> None:
        if note not in self.notes:
            self.notes.append(note)


def _time(device: Device, rows: int) -> float:
    return min(timeit.repeat(partial(device.process, np.ones((rows, 4)), (Recipe(),), Want.RPY), number=1))


def _free_lock() -> None:
    global _opening
    _opening = RLock()


# Another thread may have held it.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_free_lock)
