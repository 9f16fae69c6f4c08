"""The labels of the real recordings, and their split.

usage: python -m bench.score.labels FILE...    checks label files
"""

import hashlib
import re
import sys
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath

import yaml

from bench.score.truth import ASPECT_OF, ASPECTS, CAUSES, PLATFORMS, QUANTITIES, Known, Seen, StreamTruth

LABEL_FILES = sorted(Path(__file__).with_name("labels").glob("*.yaml"))
_FLIGHT_LOGS = (".bin", ".tlog", ".ulg")
"""Their labels count time from the IMU's first sample, so a time from the log's start cannot be judged."""


@dataclass
class Label:
    repository: str
    path: str
    blob: str
    platform: str
    streams: dict[str, StreamTruth]
    source: str = ""
    """For a fork or a copy, the owner of the original."""
    simulated: bool = False
    options: list[str] = field(default_factory=list)
    note: str = ""

    @property
    def owner(self):
        return (self.source or self.repository).partition("/")[0].lower()

    @property
    def is_held_out(self):
        """A hash of the source decides, so that nobody chooses, and no new label moves an old one."""
        return int(hashlib.sha256(self.owner.encode()).hexdigest(), 16) % 3 == 0

    def file_in(self, folder):
        return Path(folder, self.blob, PurePosixPath(self.path).name)

    def is_blob(self, data):
        return hashlib.sha1(b"blob %d\0" % len(data) + data).hexdigest() == self.blob


def load(paths=LABEL_FILES):
    """Raises `ValueError`, naming the entry, for anything outside the vocabulary."""
    labels = {}
    for path in paths:
        for entry in yaml.safe_load(Path(path).read_text(encoding="utf-8")):
            try:
                label = _label(entry)
                if label.blob in labels:
                    raise ValueError(f"it is the same file as {labels[label.blob].path}")
            except (TypeError, KeyError, ValueError) as error:
                raise ValueError(f"{path}: {entry.get('path')}: {error}") from error
            labels[label.blob] = label
    return list(labels.values())


def _label(entry):
    label = Label(**entry | {"streams": {key: _stream(**each) for key, each in entry["streams"].items()}})
    label.options = [str(option) for option in label.options]
    if label.path.lower().endswith(_FLIGHT_LOGS):
        for stream in label.streams.values():
            stream.seen = [replace(row, when=None) for row in stream.seen]
    _require([label.platform], PLATFORMS)
    if not re.fullmatch("[0-9a-f]{40}", label.blob):
        raise ValueError("a blob has 40 digits")
    return label


def _stream(sound=(), seen=(), truth=()):
    stream = StreamTruth(
        list(sound), [Seen(**row) for row in seen], {name: Known(**truth[name]) for name in truth}
    )
    _require(stream.sound, ASPECTS)
    _require([row.what for row in stream.seen], ASPECT_OF)
    _require([row.cause for row in stream.seen if row.cause], CAUSES)
    _require(stream.truth, QUANTITIES)
    return stream


def _require(words, vocabulary):
    for word in words:
        if word not in vocabulary:
            raise ValueError(f"{word} is not one of {', '.join(sorted(vocabulary))}")


if __name__ == "__main__":
    try:
        found = load(sys.argv[1:] or LABEL_FILES)
    except ValueError as error:
        sys.exit(str(error))
    print(f"{len(found)} recordings from {len({label.owner for label in found})} sources")
