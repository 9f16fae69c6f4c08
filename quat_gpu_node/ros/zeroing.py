"""The services that take the present heading or attitude as zero."""

from __future__ import annotations

from functools import partial

from rclpy.node import Node
from std_srvs.srv import Trigger

from quat_gpu_node.pipeline import Pipeline
from quat_gpu_node.ros.engine import Engine


def offer_zeroing(node: Node, engine: Engine) -> None:
    """`~/zero_heading`, `~/zero_attitude` and `~/clear_zero` act on every input."""

    def answer(what: str, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        with engine.between_batches() as pipeline:
            response.success, response.message = _clear(pipeline) if what == "none" else _zero(pipeline, what)
        return response

    for name, what in (("zero_heading", "heading"), ("zero_attitude", "attitude"), ("clear_zero", "none")):
        node.create_service(Trigger, f"~/{name}", partial(answer, what))


def _zero(pipeline: Pipeline, what: str) -> tuple[bool, str]:
    zeroed, lasting = [], []
    for topic, track in pipeline.tracks.items():
        if same := track.zero_on_latest(pipeline.device, what):
            zeroed.append(topic)
        if None in same:
            angles = ", ".join(f"{round(angle, 4) + 0.0:.4f}" for angle in same[None])
            lasting.append(f"{topic}: {{world_rpy_deg: [{angles}]}}")
    pipeline.compare_afresh(zeroed)
    if not zeroed:
        return False, "No input has given a valid orientation yet, so there is nothing to take as zero."
    advice = f" To make it permanent, set per_topic: {{{', '.join(lasting)}}}" if lasting else ""
    return True, f"The present {what} of {', '.join(zeroed)} is now zero.{advice}"


def _clear(pipeline: Pipeline) -> tuple[bool, str]:
    pipeline.compare_afresh([topic for topic, track in pipeline.tracks.items() if track.zeros])
    for track in pipeline.tracks.values():
        track.clear_zero()
    return True, "No input is zeroed now."
