"""What must hold for any bytes given to the parsers, and good inputs to start from."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from support import bags, messages
from support.bags import open_bag

from quat_gpu_node.errors import InputError
from quat_gpu_node.messages import Decoder
from quat_gpu_node.readers.bags.definitions import Definitions
from quat_gpu_node.readers.source import RecordedTopic, Span

Q = (0.5, -0.5, 0.5, 0.5)
MAKERS = {
    messages.IMU: partial(messages.imu, Q, 7),
    messages.ODOMETRY: partial(messages.odometry, Q, 7),
    messages.PATH: partial(messages.path, [(Q, 7, "map")] * 11 + [(Q, 0, "")]),
    messages.TF: partial(messages.tf, [("map", "odom", Q), ("odom", "base", Q)]),
    messages.PX4_ODOMETRY: partial(messages.px4_odometry, Q, 7),
    "visualization_msgs/msg/MarkerArray": partial(
        messages.serialize, "visualization_msgs/msg/MarkerArray", ([{"points": [()] * 3, "text": "a"}] * 2,)
    ),
}
KINDS = [(name, encoding) for name in MAKERS for encoding in ("cdr", "ros1")]
SCHEMA = "\n".join(
    [
        "std_msgs/Header header\nint8 LEVEL=1\nstring<=9[] names\nfloat64[2] gains\nPart[] parts",
        "=" * 80,
        "MSG: acme/Part\nwstring note\ngeometry_msgs/Quaternion[2] q\nstd_msgs/Empty[3] none\n",
    ]
)


class Target(NamedTuple):
    check: Callable[[bytes], None]
    seeds: Callable[[], list[bytes]]


@cache
def decoder_of(name, encoding):
    return Decoder(messages.definition(name, encoding), encoding=encoding)


def rows(samples):
    codes = [0] * len(samples) if samples.frame_code is None else samples.frame_code.tolist()
    frames = [samples.frames[code] for code in codes]
    return list(zip(map(bytes, samples.quat.copy()), samples.stamp_ns.tolist(), frames, strict=True))


def check_decoder(data):
    """The first byte picks a type. A message's rows depend neither on its neighbours nor on its way in."""
    name, encoding = KINDS[data[0] % len(KINDS) if data else 0]
    decoder, message, good = decoder_of(name, encoding), data[1:], good_message(name, encoding)
    alone = messages.decoded_live(decoder, [message], [0])
    crowd = decoder.decode(messages.block([good, message] * 32, [0] * 64))
    assert rows(crowd) == (rows(messages.decoded_live(decoder, [good], [0])) + rows(alone)) * 32
    assert crowd.malformed == 32 * alone.malformed


@cache
def good_message(name, encoding):
    return MAKERS[name](encoding=encoding)


def decoder_seeds():
    return [bytes([number]) + good_message(*kind) for number, kind in enumerate(KINDS)]


def check_definition(data):
    """A recorded definition, a zero byte and a message: rows, a malformed message, or an `InputError`."""
    text, _, message = data.partition(b"\0")
    topic = RecordedTopic("/t", "acme/msg/Thing", encoding="cdr", schema=text.decode(errors="replace"))
    with suppress(InputError):
        samples = messages.decoded_live(Decoder(Definitions([]).of(topic)), [message], [0])
        assert 16 * len(samples) <= len(message)


def definition_seeds():
    return [SCHEMA.encode() + b"\0" + b"\0\1\0\0" + bytes(36) + b"\1" + bytes(74)]


def check_bag(data):
    """An `InputError`, or messages that lie within their buffers, also when only some are asked for."""
    with TemporaryDirectory() as folder, suppress(InputError):
        Path(folder, "bag").write_bytes(data)
        with open_bag(Path(folder, "bag")) as bag:
            for topics, start_ns in (list(bag.topics), 0), (list(bag.topics)[:1], bag.start_ns or 0):
                for block in bag.read({}, Span(start_ns), topics):
                    assert block.messages.keys() <= set(topics)
                    for found in block.messages.values():
                        assert min(found.starts.min(), found.sizes.min()) >= 0
                        assert (found.starts + found.sizes).max() <= len(found.data)


def bag_seeds(forms):
    def written(form, size):
        payloads = [b"\0\1\0\0" + bytes([n]) * (size * (n % 2) + n) for n in range(4)]
        content = [bags.Message(f"/{n % 2}", "std_msgs/msg/String", n + 1, p) for n, p in enumerate(payloads)]
        options = {} if size > 99 or "sqlite3" in form else {"chunk_size": 150}
        with TemporaryDirectory() as folder:
            return bags.write_bag(folder, form, content, **options).read_bytes()

    # Only a chunk of large messages is read through its index.
    return [written(form, 9) for form in forms] + [written(forms[0], 30_000)]


MCAP_FORMS = ["mcap_no_crc", "mcap_zstd", "mcap_lz4", "mcap_no_chunks", "mcap_no_summary", "mcap_data_crc"]
TARGETS = {
    "decoder": Target(check_decoder, decoder_seeds),
    "definition": Target(check_definition, definition_seeds),
    "mcap": Target(check_bag, partial(bag_seeds, MCAP_FORMS)),
    "ros1": Target(check_bag, partial(bag_seeds, ["ros1", "ros1_lz4", "ros1_bz2"])),
    "sqlite3": Target(check_bag, partial(bag_seeds, ["sqlite3_bare"])),
}
