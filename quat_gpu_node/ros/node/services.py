"""The services that take the present heading, tilt or attitude as zero."""

from __future__ import annotations

from functools import partial

from rclpy.node import Node
from std_srvs.srv import Trigger

from quat_gpu_node.errors import QuatGpuError
from quat_gpu_node.pipeline import Pipeline
from quat_gpu_node.ros.node.loop import Loop


def offer_zeroing(node: Node, loop: Loop) -> None:
    """`~/zero_heading`, `~/zero_level`, `~/zero_attitude` and `~/clear_zero` act on every input."""

    def answer(what: str, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        try:
            response.success, response.message = loop.call(partial(_zero, loop, what))
        except QuatGpuError as error:
            response.success, response.message = False, str(error)
        return response

    services = {f"zero_{what}": what for what in ("heading", "level", "attitude")}
    for name, what in {**services, "clear_zero": "none"}.items():
        node.create_service(Trigger, f"~/{name}", partial(answer, what))


def _zero(loop: Loop, what: str, pipeline: Pipeline) -> tuple[bool, str]:
    if what == "none":
        pipeline.clear_zero()
        return True, "No input is zeroed now."
    stopped = loop.stopped_inputs()
    skipped = f" No data is arriving on {', '.join(stopped)}." if stopped else ""
    if not (zeroed := pipeline.zero(what, stopped)):
        return False, f"No input has a valid orientation now, so there is nothing to take as zero.{skipped}"
    lasting, (noun, setting) = [], ("tilt", "mount_rpy_deg") if what == "level" else (what, "world_rpy_deg")
    for topic, same in zeroed.items():
        if same.get(None):
            angles = ", ".join(f"{round(angle, 4) + 0.0:.4f}" for angle in same[None])
            lasting.append(f"{topic}: {{{setting}: [{angles}]}}")
    advice = f" To make it permanent, set per_topic: {{{', '.join(lasting)}}}" if lasting else ""
    return True, f"The current {noun} of {', '.join(zeroed)} is now zero.{skipped}{advice}"
