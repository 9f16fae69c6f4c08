import struct

import numpy as np
import pytest

from quat_gpu_node.readers.bags.mcap import McapSyntax
from quat_gpu_node.readers.bags.records import SLACK, walk


def message(payload):
    return struct.pack("<BQHIQQ", 5, 22 + len(payload), 1, 0, 7, 7) + payload


@pytest.mark.parametrize("seed", range(20))
def test_each_of_many_small_chunks_gives_its_own_whole_messages(seed):
    """Some payloads look like records, and some chunks end inside a message that the next one completes."""
    random, data, spans, expected, reached = np.random.default_rng(seed), b"", [], [], []
    for _ in range(30):
        start = len(data)
        for kind in random.integers(5, size=random.integers(4)):
            expected.append(b"\xff" * kind if kind else message(b"a") + message(b"b"))
            data += message(expected[-1])
        reached.append(len(data))
        if random.integers(4):
            spans.append((start, len(data)))
        else:
            data += message(b"\xff" * 9)
            spans += [(start, len(data) - 4), (len(data) - 4, len(data))]
            reached.append(len(data) - 4)
    found = walk(McapSyntax(), np.frombuffer(data + bytes(SLACK), np.uint8), spans)
    assert list(map(bytes, found.messages.payloads())) == expected
    assert found.reached == reached
