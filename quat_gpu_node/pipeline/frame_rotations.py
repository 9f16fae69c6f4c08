"""A topic's settings, as the two fixed rotations of each row and the names of the frames they lead to."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property, lru_cache
from types import MappingProxyType

import numpy as np

from quat_gpu_node.angles import ZYX
from quat_gpu_node.batch import Array, Frames, Kind, Samples, Source
from quat_gpu_node.compute.device import IDENTITY, Quaternion, Recipe
from quat_gpu_node.compute.links import LinkRole
from quat_gpu_node.compute.rotations import ENU_FROM_NED, FLU_FROM_FRD, from_rpy_deg, inverse, product
from quat_gpu_node.errors import InputError
from quat_gpu_node.pipeline.px4 import world_is_frd
from quat_gpu_node.pipeline.zeroing import Zero
from quat_gpu_node.settings import Settings
from quat_gpu_node.tf.chain import FixedTree
from quat_gpu_node.tf.wait_queue import LINKS

FUSION_RUN = "fusion_run"
"""The extra that numbers the starts of a topic's filters, each of which has a heading of its own."""
_FRAME_ID_IS_THE_BODY = (Kind.IMU, Kind.PX4_ATTITUDE)
_HAS_A_CHILD_FRAME = (Kind.ODOMETRY, Kind.TRANSFORM, Kind.PX4_ODOMETRY)
_NO_ZERO, _NO_LINKS = Zero(), FixedTree({}, {})
_MOUNT_LINKS, _REFERENCE_LINKS = LINKS[LinkRole.MOUNT], LINKS[LinkRole.REFERENCE]


class FrameRotations:
    """`world ⊗ q ⊗ mount⁻¹` for one topic, where q is the input after `order`, `invert` and `convention`.

    A fixed mount from TF is part of the recipe. Rows whose mount moves carry its links. `zeros` and
    `alignments` are keyed as `Batch.streams` keys them. It never changes.
    """

    def __init__(
        self,
        source: Source,
        settings: Settings,
        fixed: FixedTree = _NO_LINKS,
        zeros: Mapping[Frames | None, Zero] = MappingProxyType({}),
        alignments: Mapping[Frames | None, Quaternion] = MappingProxyType({}),
        headings: Mapping[int, float] = MappingProxyType({}),
    ) -> None:
        self.source, self._settings, self._fixed = source, settings, fixed
        self._zeros, self._alignments, self._headings = zeros, alignments, headings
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
        self._recipe = lru_cache(maxsize=1024)(self._make_recipe)
        self.mounts_of = lru_cache(maxsize=64)(self._mounts_of)

    def _mounts_of(self, frames: tuple[Frames, ...]) -> tuple[dict[Frames, None], bool]:
        """The `mount_ends` of these frames, and whether static links join them all."""
        ends = dict.fromkeys(map(self.mount_ends, frames))
        return ends, all(self._fixed.lookup(*each) for each in ends)

    def mount_ends(self, frames: Frames) -> Frames:
        """The target frame, and the sensor's frame of a row."""
        own = frames.frame_id if self.source.kind in _FRAME_ID_IS_THE_BODY else frames.child_frame_id
        return Frames(self._settings.target_frame, self._settings.source_frame or own)

    def fixed_lever_arms(self, samples: Samples) -> Array | None:
        """The sensor's position in the target frame: (N, 3), or one row for all. None where it is zero."""
        if not self._settings.target_frame:
            return None
        mounts = [self._fixed.lookup(*self.mount_ends(frames)) for frames in samples.frames]
        if not any(any(mount.translation) for mount in mounts if mount):
            return None
        arms = np.array([mount.translation for mount in mounts if mount])
        return arms[:1] if samples.frame_code is None else arms[samples.frame_code]

    def recipes(self, samples: Samples, *, zeroed: bool) -> tuple[tuple[Recipe, ...], Array | None]:
        """The recipes, and each row's index if there are several. Every row's mount must be known.

        Unless `zeroed`, they give ENU/FLU and ZYX, whatever the output's convention is.
        """
        is_frd, has_links = world_is_frd(samples.extras), _MOUNT_LINKS in samples.extras
        differs = self._settings.target_frame or self._zeros or self._alignments
        runs = samples.extras.get(FUSION_RUN) if self._headings else None
        typical_rows, recipe_index = _cases(samples.frame_code if differs else None, is_frd, runs)
        recipes = []
        for row in typical_rows:
            frames, mount = samples.frames_of(row), IDENTITY if has_links else None
            if (
                self._settings.target_frame
                and not has_links
                and (fixed := self._fixed.lookup(*self.mount_ends(frames)))
            ):
                mount = fixed.rotation
            stream = frames if self.source.stream_per_frame_pair else None
            zero = self._zeros.get(stream, _NO_ZERO) if zeroed else None
            alignment = self._alignments.get(stream) if _REFERENCE_LINKS in samples.extras else None
            heading = 0.0 if runs is None else self._headings.get(int(runs[row]), 0.0)
            recipes.append(
                self._recipe(mount, is_frd is not None and bool(is_frd[row]), zero, alignment, heading)
            )
        return tuple(recipes), recipe_index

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

    @cached_property
    def unnamed_frames(self) -> tuple[str, ...]:
        """The settings that must name a rotated frame before a whole message can go out in it."""
        settings, kind = self._settings, self.source.kind
        is_px4 = kind in (Kind.PX4_ATTITUDE, Kind.PX4_ODOMETRY)
        body_turned = self._ned or is_px4 or any(settings.mount_rpy_deg)
        world_turned = self._ned or is_px4 or any(settings.world_rpy_deg)
        needed = {
            "output_frame": body_turned
            and kind in _FRAME_ID_IS_THE_BODY + _HAS_A_CHILD_FRAME
            and not settings.target_frame,
            "output_world_frame": world_turned and kind not in _FRAME_ID_IS_THE_BODY,
        }
        return tuple(name for name, is_needed in needed.items() if is_needed and not getattr(settings, name))

    def _output_frames(self, frames: Frames) -> Frames:
        if self.source.kind in _FRAME_ID_IS_THE_BODY:
            return Frames(self._body_name or frames.frame_id)
        world = self._settings.output_world_frame or frames.frame_id
        return Frames(world, self._body_name or frames.child_frame_id)

    def _make_recipe(
        self,
        tf_mount: Quaternion | None,
        is_frd: bool,
        zero: Zero | None,
        alignment: Quaternion | None,
        heading_deg: float,
    ) -> Recipe:
        settings = self._settings
        world_axes = (FLU_FROM_FRD if is_frd else ENU_FROM_NED) if self._ned else IDENTITY
        body_axes = FLU_FROM_FRD if self._ned else IDENTITY
        if settings.fuse and settings.mag_topic:
            # vqf's world has Y to magnetic north, even where its Z is down.
            heading_deg = 90.0 * self._ned - settings.declination_deg
        pre = [from_rpy_deg(settings.world_rpy_deg), from_rpy_deg((0.0, 0.0, heading_deg)), world_axes]
        # TF describes the sensor's raw axes, so its mount already holds any turn from FRD to FLU.
        post = [inverse(tf_mount)] if tf_mount else [body_axes, inverse(from_rpy_deg(settings.mount_rpy_deg))]
        if zero:
            pre, post = [zero.world, *pre], [*post, inverse(zero.mount)]
        if zero and settings.angle_convention.is_ned:
            pre, post = [inverse(ENU_FROM_NED), *pre], [*post, inverse(FLU_FROM_FRD)]
        return Recipe(
            pre=product(alignment or IDENTITY, *pre),
            post=product(*post),
            wxyz=self._order == "wxyz",
            invert=settings.invert,
            snap_at_lock=settings.snap_at_lock,
            lock_threshold=settings.lock_threshold,
            near_lock_deg=settings.near_lock_deg,
            euler=settings.angle_convention.sequence.name if zero else ZYX.name,
        )


def _cases(*keys: Array | None) -> tuple[list[int], Array | None]:
    """One row for each set of rows that agree in all these (N,) columns, and the set of every row."""
    varying = [
        key.astype(int) - int(key.min())
        for key in keys
        if key is not None and len(key) > 1 and key.min() != key.max()
    ]
    if not varying:
        return [0], None
    key = np.ravel_multi_index(varying, [int(column.max()) + 1 for column in varying])
    _, typical_rows, case = np.unique(key, return_index=True, return_inverse=True)
    return typical_rows.tolist(), case
