"""A topic's settings, as the two fixed rotations of each row and the names of the frames they lead to."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache

import numpy as np

from quat_gpu_node.batch import Array, Frames, Kind, Result, Samples, Source, Want
from quat_gpu_node.compute.device import IDENTITY, Device, Quaternion, Recipe
from quat_gpu_node.compute.rotations import ENU_FROM_NED, FLU_FROM_FRD, from_rpy_deg, inverse, product
from quat_gpu_node.errors import InputError
from quat_gpu_node.pipeline.px4 import WORLD_FRAME_EXTRAS, world_is_frd
from quat_gpu_node.pipeline.tf_chain import CONJUGATE
from quat_gpu_node.pipeline.tf_links import Transform
from quat_gpu_node.pipeline.tf_queue import ROTATION, TRANSLATION
from quat_gpu_node.pipeline.tf_tree import TfTree
from quat_gpu_node.pipeline.zeroing import Zero
from quat_gpu_node.plan import NO_PLAN, Plan
from quat_gpu_node.settings import Settings

_FRAME_ID_IS_THE_BODY = (Kind.IMU, Kind.PX4_ATTITUDE)
_HAS_A_CHILD_FRAME = (Kind.ODOMETRY, Kind.TRANSFORM, Kind.PX4_ODOMETRY)
_MOST_SENSOR_FRAMES = 1024
_NO_ZERO = Zero()

Zeros = Mapping[Frames | None, Zero]
"""Keyed as `Batch.streams` keys them."""


class FrameRotations:
    """`world ⊗ q ⊗ mount⁻¹` for one topic, where q is the input after `order`, `invert` and `convention`.

    A fixed mount from TF is part of the recipe. Rows whose mount moves carry it, as `TfQueue` gives them.
    """

    def __init__(self, source: Source, settings: Settings, tree: TfTree) -> None:
        self._source, self._settings, self._tree = source, settings, tree
        self._body_name = settings.output_frame or settings.target_frame or settings.source_frame
        self._renames = bool(self._body_name or settings.output_world_frame)
        if self._renames and source.stream_per_frame_pair:
            raise InputError(
                "its frame pairs are separate bodies, so one frame setting cannot apply to all of them: "
                "choose a pair with tf_pairs"
            )
        self._order = source.order if settings.order == "auto" else settings.order
        if not self._order:
            raise InputError(
                f"{source.field} is a plain array, which may store w first or last: set order to wxyz or xyzw"
            )
        self._ned = (source.convention if settings.convention == "auto" else settings.convention) == "ned_frd"
        self.flagging = Recipe(
            snap_at_lock=settings.snap_at_lock,
            lock_threshold=settings.lock_threshold,
            near_lock_deg=settings.near_lock_deg,
        )
        """The recipe for rows that are already in the output frames."""
        self._recipe = lru_cache(maxsize=1024)(self._make_recipe)
        self._reading = (Recipe(wxyz=self._order == "wxyz", invert=settings.invert),)
        self._fixed_mounts: dict[str, Transform | None] = {}
        """By the sensor's frame."""
        self._usual = (self._recipe(None, False, _NO_ZERO, False),)

    @property
    def follows_motion(self) -> bool:
        """Whether static links alone have not been seen to give the mount of every sensor frame."""
        mounts = self._fixed_mounts.values()
        return bool(self._settings.target_frame) and not (mounts and all(mounts))

    def follow_tree(self) -> bool:
        """Call it when static transforms have changed. True if a fixed mount has."""
        before, target = self._fixed_mounts, self._settings.target_frame
        self._fixed_mounts = {sensor: self._tree.fixed(target, sensor) for sensor in before}
        return self._fixed_mounts != before or len(before) >= _MOST_SENSOR_FRAMES

    def mount_ends(self, frames: Frames) -> Frames:
        """The target frame, and the sensor's frame of a row."""
        own = frames.frame_id if self._source.kind in _FRAME_ID_IS_THE_BODY else frames.child_frame_id
        return Frames(self._settings.target_frame, self._settings.source_frame or own)

    def knows_mounts(self, samples: Samples) -> bool:
        if not self._settings.target_frame or ROTATION in samples.extras:
            return True
        return all(map(self._fixed_mount, samples.frames))

    def without_moving_mount(self, device: Device, quat: Array, samples: Samples) -> Result:
        """The first dispatch for rows that carry their mounts. Their recipes do the rest."""
        return device.process(quat, self._reading, Want.QUAT, post=samples.extras[ROTATION] * CONJUGATE)

    def lever_arms(self, samples: Samples) -> Array | None:
        """The sensor's position in the target frame: (N, 3), or one row for all. None where it is zero."""
        if not self._settings.target_frame:
            return None
        arms = samples.extras.get(TRANSLATION)
        if arms is None:
            arms = np.array([mount.translation for mount in map(self._fixed_mount, samples.frames) if mount])
            arms = arms[:1] if samples.frame_code is None else arms[samples.frame_code]
        return arms if arms.any() else None

    def recipes(
        self, samples: Samples, zeros: Zeros, plan: Plan = NO_PLAN
    ) -> tuple[tuple[Recipe, ...], Array | None]:
        """The recipes, and each row's index if there are several. Every row's mount must be known."""
        is_frd = world_is_frd(samples.extras)
        if not (self._settings.target_frame or zeros or is_frd is not None):
            return self._usual, None
        for name in samples.extras.keys() & WORLD_FRAME_EXTRAS:
            plan.expect(samples.extras[name].tobytes)
        typical_rows, recipe_index = _cases(samples.frame_code, is_frd)
        recipes, is_moving = [], ROTATION in samples.extras
        for row in typical_rows:
            frames, mount = samples.frames_of(row), IDENTITY if is_moving else None
            if self._settings.target_frame and not is_moving and (fixed := self._fixed_mount(frames)):
                mount = fixed.rotation
            zero = zeros.get(frames if self._source.stream_per_frame_pair else None, _NO_ZERO)
            recipes.append(self._recipe(mount, is_frd is not None and bool(is_frd[row]), zero, is_moving))
        return tuple(recipes), recipe_index

    def choosing(self, samples: Samples) -> dict[str, Array]:
        """Copies of the extras that choose a row's recipe."""
        names = samples.extras.keys() & {*WORLD_FRAME_EXTRAS, ROTATION}
        return {name: samples.extras[name].copy() for name in names}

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

    def _output_frames(self, frames: Frames) -> Frames:
        if self._source.kind in _FRAME_ID_IS_THE_BODY:
            return Frames(self._body_name or frames.frame_id)
        world = self._settings.output_world_frame or frames.frame_id
        return Frames(world, self._body_name or frames.child_frame_id)

    def _fixed_mount(self, frames: Frames) -> Transform | None:
        target, sensor = self.mount_ends(frames)
        if sensor not in self._fixed_mounts:
            if len(self._fixed_mounts) >= _MOST_SENSOR_FRAMES:
                return self._tree.fixed(target, sensor)
            self._fixed_mounts[sensor] = self._tree.fixed(target, sensor)
        return self._fixed_mounts[sensor]

    def _make_recipe(self, tf_mount: Quaternion | None, is_frd: bool, zero: Zero, is_read: bool) -> Recipe:
        """With `is_read`, `order` and `invert` have been applied already."""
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
            pre=product(zero.world, from_rpy_deg(settings.world_rpy_deg), world_axes),
            post=post if zero.mount == IDENTITY else product(post, inverse(zero.mount)),
            wxyz=self._order == "wxyz" and not is_read,
            invert=settings.invert and not is_read,
        )


def _cases(*keys: Array | None) -> tuple[list[int], Array | None]:
    """One row for each set of rows that agree in all these (N,) columns, and the set of every row."""
    varying = [key.astype(int) for key in keys if key is not None and len(key) > 1 and key.min() != key.max()]
    if not varying:
        return [0], None
    key = np.ravel_multi_index(varying, [int(column.max()) + 1 for column in varying])
    _, typical_rows, case = np.unique(key, return_index=True, return_inverse=True)
    return typical_rows.tolist(), case
