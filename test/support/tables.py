"""Small tables, and reading one whole."""

from types import SimpleNamespace

import numpy as np
from scipy.spatial.transform import Rotation

from quat_gpu_node.readers.source import ReadOptions
from quat_gpu_node.readers.tables.reader import TableReader
from quat_gpu_node.settings import Settings

XYZW = [
    [0.038135, 0.189308, 0.239298, 0.951549],
    [-0.153046, 0.153046, 0.690346, 0.690346],
    [0.326506, -0.627211, 0.326506, 0.627211],
]


def table_text(header, row, quats=XYZW):
    """A header, if any, and `row` filled with each quaternion's x, y, z, w and its number i."""
    rows = [row.format(i=i, x=x, y=y, z=z, w=w) for i, (x, y, z, w) in enumerate(quats)]
    return "\n".join([header, *rows] if header else rows) + "\n"


def read_file(path, columns=None, topic=None, extras=None, **given):
    """All rows, with `xyzw` as the pipeline takes them: by the user's order, else by the source's."""
    settings = Settings(topics=(topic,) if topic else (), **given)
    table = TableReader(path, ReadOptions(settings, (), columns, lambda m: Rotation.from_matrix(m).as_quat()))
    (topic,) = table.topics
    source = table.describe(topic, settings.field)
    blocks = [block.samples[topic] for block in table.read({topic: source}, extras=extras)]
    quat = np.concatenate([np.empty((0, 4)), *(block.quat for block in blocks)])
    return SimpleNamespace(
        table=table,
        topic=topic,
        source=source,
        blocks=blocks,
        xyzw=np.roll(quat, -1, axis=1) if given.get("order", source.order) == "wxyz" else quat,
        stamps=[stamp for block in blocks for stamp in block.stamp_ns.tolist()],
        log_times=[time for block in blocks for time in block.log_time_ns.tolist()],
    )
