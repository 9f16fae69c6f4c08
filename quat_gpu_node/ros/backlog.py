"""An input's messages since its health was last looked at."""

from __future__ import annotations

from quat_gpu_node.health.topic import TopicHealth
from quat_gpu_node.messages import Decoder

FULL = 2000
"""So many messages are not left until the next report."""


class Backlog:
    """Decoding a second's messages together costs little more than decoding one."""

    def __init__(self, decoder: Decoder) -> None:
        self._decoder = decoder
        self.messages: list[bytes] = []
        self.log_time_ns: list[int] = []

    def hand_to(self, health: TopicHealth) -> None:
        """Work off the messages, and the results that were counted with them."""
        messages, log_time_ns = self.messages, self.log_time_ns
        self.messages, self.log_time_ns = [], []
        health.settle()
        if messages and health.subject.follows_a_body:
            health.watch(self._decoder.decode_each(messages, log_time_ns))
