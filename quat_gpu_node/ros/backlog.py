"""An input's messages since its health was last looked at."""

from __future__ import annotations

from quat_gpu_node.columns import Samples
from quat_gpu_node.messages import Decoder

FULL = 2000
"""So many messages are not left until the next report."""


class Backlog:
    """Decoding a second's messages together costs little more than decoding one."""

    def __init__(self, decoder: Decoder) -> None:
        self._decoder = decoder
        self.messages: list[bytes] = []
        self.log_time_ns: list[int] = []

    def take(self) -> Samples | None:
        """Their rows, if there are any."""
        messages, log_time_ns = self.messages, self.log_time_ns
        self.messages, self.log_time_ns = [], []
        return self._decoder.decode_each(messages, log_time_ns) if messages else None
