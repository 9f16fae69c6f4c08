"""The fuzzer's targets on seeded mutations, without atheris."""

import random

import pytest
from fuzz.targets import TARGETS

EDGES = [bytes(4), b"\xff" * 4, b"\xff" * 8, b"\xff\xff\xff\x7f", b"\1\0\0\0", b"[]", b"9" * 20]


def mutated(data, draw):
    for _ in range(draw.randint(1, 3)):
        at, other = draw.randrange(len(data) + 1), draw.randrange(len(data) + 1)
        piece = draw.choice([draw.choice(EDGES), draw.randbytes(1), data[other : other + 40]])
        data = data[:at] + piece + data[at + draw.choice([len(piece)] * 4 + [0, 9]) :]
    return data


@pytest.mark.parametrize("name", TARGETS)
def test_mutations_of_good_input(name):
    check, seeds = TARGETS[name].check, TARGETS[name].seeds()
    draw = random.Random(name)
    for _ in range(300):
        check(mutated(draw.choice(seeds), draw))


@pytest.mark.parametrize(
    ("name", "data"),
    [("definition", b"std_msgs/Header header\ngeometry_msgs/Quaternion[0] q\0\0\1\0\0" + bytes(12))],
    ids=["quaternions in an array of no items"],
)
def test_what_the_fuzzer_found(name, data):
    TARGETS[name].check(data)
