"""`qg.read`: a recording as a table in memory."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from quat_gpu_node.offline.request import Columns, PathLike, Paths, make_request
from quat_gpu_node.offline.run import open_run
from quat_gpu_node.offline.run_summary import Remarks
from quat_gpu_node.text import printable

if TYPE_CHECKING:
    import pyarrow as pa


class RecordingWarning(UserWarning):
    """Something that the reader of a table should know, such as that a topic was skipped."""


class DamageWarning(RecordingWarning):
    """Part of the recording was lost; the table holds the rest."""


def read(
    inputs: Paths,
    *,
    matrix: bool = False,
    start: float | None = None,
    end: float | None = None,
    params_file: PathLike | None = None,
    params_node: str | None = None,
    msg_path: Paths = (),
    columns: Columns = None,
    relative_input: Paths = (),
    relative_columns: Columns = None,
    **settings: object,
) -> pa.Table:
    """The orientations of a bag or table, or of several in order, with the columns of `quat-gpu convert`.

    Keywords are that command's options, so every setting is one: `topics=["/imu/data"], degrees=True`.
    `start` and `end` are seconds from the recording's start. `matrix` adds `r00` to `r22`.
    `relative_order`, `relative_convention` and so on describe the stream of `relative_to`.

    Each loss gives a `DamageWarning`, and an unusable input raises `InputError`.
    """
    import pyarrow as pa

    from quat_gpu_node.offline.table_output import table_rows

    request = make_request(
        inputs,
        settings,
        params_file=params_file,
        params_node=params_node,
        start=start,
        end=end,
        msg_path=msg_path,
        columns=columns,
        relative_input=relative_input,
        relative_columns=relative_columns,
    )
    with warning_of_remarks() as remarks, open_run(request, remarks) as run, table_rows(run, matrix) as rows:
        table = pa.Table.from_batches(rows)
    plain = [
        field.with_type(pa.string()) if pa.types.is_dictionary(field.type) else field
        for field in table.schema
    ]
    return table.cast(pa.schema(plain, table.schema.metadata))


@contextmanager
def warning_of_remarks() -> Iterator[Remarks]:
    """Remarks that become warnings on leaving, at the caller of the function that uses this."""
    remarks = Remarks()
    try:
        yield remarks
    finally:
        for sentences, category in ((remarks.notes, RecordingWarning), (remarks.damage, DamageWarning)):
            for sentence in dict.fromkeys(sentences):
                _warn(printable(sentence), category)


def _warn(sentence: str, category: type[Warning]) -> None:
    """Warn at `read`'s caller every time: `warnings.warn` would hide a second file's equal sentence."""
    caller = sys._getframe(4)
    module = caller.f_globals.get("__name__", "<string>")
    warnings.warn_explicit(sentence, category, caller.f_code.co_filename, caller.f_lineno, module)
