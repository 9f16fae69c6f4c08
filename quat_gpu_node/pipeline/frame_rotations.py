"""A topic's settings, as the two fixed rotations of each row and the names of the frames they lead to."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache, partial

import numpy as np

from quat_gpu_node.batch import Array, Frames, Kind, Result, Samples, Source
from quat_gpu_node.compute.device import IDENTITY, Quaternion, Recipe
from quat_gpu_node.compute.rotations import ENU_FROM_NED, FLU_FROM_FRD, from_rpy_deg, inverse, product
from quat_gpu_node.errors import InputError
from quat_gpu_node.pipeline.px4 import WORLD_FRAME_EXTRAS, world_is_frd
from quat_gpu_node.pipeline.tf_tree import STATIC_TRANSFORMS, TfTree
from quat_gpu_node.plan import NO_PLAN, Plan
from quat_gpu_node.settings import Settings

_FRAME_ID_IS_THE_BODY = (Kind.IMU, Kind.PX4_ATTITUDE)
_HAS_A_CHILD_FRAME = (Kind.ODOMETRY, Kind.TRANSFORM, Kind.PX4_ODOMETRY)

Zeros = Mapping[Frames | None, Quaternion]
"""A further world rotation for each stream, keyed as `Batch.streams` keys them."""


def zero_of(result: Result, row: int, what: str) -> Quaternion:
    """The world rotation that takes a row's `heading` or `attitude` to zero."""
    if what == "heading":
        return from_rpy_deg((0.0, 0.0, -math.degrees(result.rpy[row, 2])))
    return inverse(tuple(result.quat[row].tolist()))


class FrameRotations:
    """`world ⊗ q ⊗ mount⁻¹` for one topic, where q is the input after `order`, `invert` and `convention`."""

    def __init__(self, source: Source, settings: Settings, tree: TfTree) -> None:
        self._source, self._settings, self._tree = source, settings, tree
        self._body_name = settings.output_frame or settings.target_frame or settings.source_frame
        self._renames = bool(self._body_name or settings.output_world_frame)
        if self._renames and source.stream_per_frame_pair:
            raise InputError(
                "its frame pairs are separate bodies, so no frame setting can hold for all of them"
            )
        self._order = source.order if settings.order == "auto" else settings.order
        if not self._order:
            raise InputError(
                f"{source.field} is a plain array, which may hold w first or last: set order to wxyz or xyzw"
            )
        self._ned = (source.convention if settings.convention == "auto" else settings.convention) == "ned_frd"
        self.flagging = Recipe(
            snap_at_lock=settings.snap_at_lock,
            lock_threshold=settings.lock_threshold,
            near_lock_deg=settings.near_lock_deg,
        )
        """The recipe for rows that are already in the output frames."""
        self._recipe = lru_cache(maxsize=1024)(self._make_recipe)
        self._mount = lru_cache(maxsize=1024)(self._find_mount)
        self._changes_ns = lru_cache(maxsize=1024)(partial(tree.changes_ns, settings.target_frame))
        self._usual = (self._recipe(None, False, IDENTITY),)

    def forget_mounts(self) -> None:
        """Call it when the TF tree has changed."""
        self._changes_ns.cache_clear()
        self._mount.cache_clear()

    def recipes(
        self, samples: Samples, zeros: Zeros, plan: Plan = NO_PLAN
    ) -> tuple[tuple[Recipe, ...], Array | None]:
        """The recipes, and each row's index if there are several. Every row's mount must be known."""
        is_frd = world_is_frd(samples.extras)
        if not (self._settings.target_frame or zeros or is_frd is not None):
            return self._usual, None
        for name in samples.extras.keys() & WORLD_FRAME_EXTRAS:
            plan.expect(samples.extras[name].tobytes)
        eras = self._eras(samples)
        if eras is not None:
            plan.discard()
        typical_rows, recipe_index = _cases(samples.frame_code, is_frd, eras)
        recipes = []
        for row in typical_rows:
            zero = zeros.get(samples.frames_of(row) if self._source.stream_per_frame_pair else None, IDENTITY)
            recipes.append(
                self._recipe(self._mount_of(samples, row), is_frd is not None and bool(is_frd[row]), zero)
            )
        return tuple(recipes), recipe_index

    def choosing(self, samples: Samples) -> dict[str, Array]:
        """Copies of the extras that choose a row's recipe."""
        return {name: samples.extras[name].copy() for name in samples.extras.keys() & WORLD_FRAME_EXTRAS}

    def lacks_mount(self, samples: Samples) -> Array | None:
        """True for the rows whose mount TF has not given; None if there are none."""
        if not self._settings.target_frame:
            return None
        typical_rows, case = _cases(samples.frame_code, self._eras(samples))
        lacking = [self._mount_of(samples, row) is None for row in typical_rows]
        if not any(lacking):
            return None
        return np.ones(len(samples), bool) if case is None else np.array(lacking)[case]

    def explain_lack(self, samples: Samples) -> str:
        """Why these rows have no mount."""
        names = sorted({self._sensor_frame(frames) for frames, _ in samples.rows_by_frames()})
        if "" in names:
            return "its messages do not name the sensor's frame, which target_frame needs: set source_frame"
        known = ", ".join(self._tree.frames()) or "no frames"
        sensors, target = ", ".join(map(repr, names)), self._settings.target_frame
        return f"no transform from {sensors} to {target!r} on {STATIC_TRANSFORMS}, which has {known}"

    def renamed(self, samples: Samples) -> Samples:
        """The rows under the names of the output frames, where the settings give any."""
        if not self._renames:
            return samples
        names = [self._output_frames(frames) for frames in samples.frames]
        codes = {frames: code for code, frames in enumerate(dict.fromkeys(names))}
        frame_code = None
        if len(codes) > 1 and samples.frame_code is not None:
            frame_code = np.array([codes[frames] for frames in names], np.int32)[samples.frame_code]
        return replace(samples, frames=tuple(codes), frame_code=frame_code)

    def unnamed_frames(self) -> list[str]:
        """The settings that must name a rotated frame before a whole message can go out in it."""
        settings, kind = self._settings, self._source.kind
        is_px4 = kind in (Kind.PX4_ATTITUDE, Kind.PX4_ODOMETRY)
        body_turned = self._ned or is_px4 or any(settings.mount_rpy_deg)
        world_turned = self._ned or is_px4 or any(settings.world_rpy_deg)
        needed = {
            "output_frame": body_turned
            and kind in _FRAME_ID_IS_THE_BODY + _HAS_A_CHILD_FRAME
            and not settings.target_frame,
            "output_world_frame": world_turned and kind not in _FRAME_ID_IS_THE_BODY,
        }
        return [name for name, is_needed in needed.items() if is_needed and not getattr(settings, name)]

    def _eras(self, samples: Samples) -> Array | None:
        """How often the sensors' transforms had changed by each row's log time; None if they never did."""
        if not self._settings.target_frame:
            return None
        changes_ns = self._changes_ns(*map(self._sensor_frame, samples.frames))
        return np.searchsorted(changes_ns, samples.log_time_ns, "right") if len(changes_ns) else None

    def _sensor_frame(self, frames: Frames) -> str:
        own = frames.frame_id if self._source.kind in _FRAME_ID_IS_THE_BODY else frames.child_frame_id
        return self._settings.source_frame or own

    def _output_frames(self, frames: Frames) -> Frames:
        if self._source.kind in _FRAME_ID_IS_THE_BODY:
            return Frames(self._body_name or frames.frame_id)
        world = self._settings.output_world_frame or frames.frame_id
        return Frames(world, self._body_name or frames.child_frame_id)

    def _mount_of(self, samples: Samples, row: int) -> Quaternion | None:
        if not self._settings.target_frame:
            return None
        sensor = self._sensor_frame(samples.frames_of(row))
        changes_ns = self._changes_ns(sensor)
        era = int(np.searchsorted(changes_ns, samples.log_time_ns[row], "right"))
        return self._mount(sensor, int(changes_ns[era - 1]) if era else -1)

    def _find_mount(self, sensor_frame: str, time_ns: int) -> Quaternion | None:
        return self._tree.target_from_source(self._settings.target_frame, sensor_frame, time_ns)

    def _make_recipe(self, tf_mount: Quaternion | None, is_frd: bool, zero: Quaternion) -> Recipe:
        settings = self._settings
        world_axes = (FLU_FROM_FRD if is_frd else ENU_FROM_NED) if self._ned else IDENTITY
        body_axes = FLU_FROM_FRD if self._ned else IDENTITY
        # TF describes the sensor's raw axes, so its mount already holds any turn from FRD to FLU.
        post = (
            inverse(tf_mount)
            if tf_mount
            else product(body_axes, inverse(from_rpy_deg(settings.mount_rpy_deg)))
        )
        return replace(
            self.flagging,
            pre=product(zero, from_rpy_deg(settings.world_rpy_deg), world_axes),
            post=post,
            wxyz=self._order == "wxyz",
            invert=settings.invert,
        )


def _cases(*keys: Array | None) -> tuple[list[int], Array | None]:
    """One row for each set of rows that agree in all these (N,) columns, and the set of every row."""
    varying = [key.astype(int) for key in keys if key is not None and len(key) > 1 and key.min() != key.max()]
    if not varying:
        return [0], None
    key = np.ravel_multi_index(varying, [int(column.max()) + 1 for column in varying])
    _, typical_rows, case = np.unique(key, return_index=True, return_inverse=True)
    return typical_rows.tolist(), case
