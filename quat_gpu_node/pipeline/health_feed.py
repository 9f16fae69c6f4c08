"""Gives a topic's rows and results to its health, in bulk and between batches."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from quat_gpu_node.batch import NOT_WANTED, Batch, Result, Samples, Want
from quat_gpu_node.compute import Recipe
from quat_gpu_node.compute.links import LinkRole
from quat_gpu_node.health.topic import TopicHealth
from quat_gpu_node.pipeline.comparison import total_angle
from quat_gpu_node.pipeline.description import TopicState
from quat_gpu_node.pipeline.topic_zero import TopicZero
from quat_gpu_node.records import SampleLog
from quat_gpu_node.tf.wait_queue import LINKS

MOST_KEPT_BYTES = 1 << 20
"""Past this, health does not wait for the next report to look at a topic's rows."""
_AS_THEY_ARE = (Recipe(),)


class HealthFeed:
    def __init__(self, state: TopicState, health: TopicHealth, zero: TopicZero) -> None:
        self._state, self._health, self._zero = state, health, zero
        self.inputs = SampleLog()
        """The rows that health has not watched. Their results are in the description's `log`."""
        self._steps: Iterator[None] = iter(())

    def in_steps(self) -> Iterator[None]:
        """As `catch_up`, yielding wherever the node may serve a sample. `catch_up` may come between."""
        self._finish_steps()
        self._steps = self._pass_on()
        return self._steps

    def catch_up(self) -> None:
        """Pass on all that has come so far."""
        self.in_steps()
        self._finish_steps()

    def _finish_steps(self) -> None:
        for _ in self._steps:
            pass

    def _pass_on(self) -> Iterator[None]:
        inputs, results = self.inputs.take(), self._state.description.log.take()
        for samples in inputs if self._health.watches_motion else ():
            yield from self._health.watch(self._with_quaternions(samples))
            yield
        for samples in results:
            self._count(samples)
            yield

    def _with_quaternions(self, samples: Samples) -> Samples:
        """A pair of frames has only its links so far."""
        if (links := samples.extras.get(LINKS[LinkRole.INPUT])) is None:
            return samples
        result = self._state.description.device.process(samples.quat, _AS_THEY_ARE, Want.QUAT, links=links)
        return replace(samples, quat=result.quat)

    def _count(self, samples: Samples) -> None:
        d, extras = self._state.description, samples.extras
        result = Result(
            extras.pop("result"), extras.pop("matrix", NOT_WANTED), NOT_WANTED, extras.pop("flags")
        )
        batch = Batch(d.topic, samples, result, convention=d.settings.angle_convention)
        self._health.count(batch)
        self._zero.remember(batch)
        if d.settings.relative_to:
            angles = extras["angle"] if "angle" in extras else total_angle(result.quat)
            self._health.counters.agreement.add(angles[batch.usable_rows()].astype(np.float64))
