"""`qg.check`: a recording's findings, for a test or a notebook."""

from __future__ import annotations

from typing import Any

from quat_gpu_node.offline.check import check as check_request
from quat_gpu_node.offline.read import warning_of_remarks
from quat_gpu_node.offline.request import Paths, request_of_keywords


def check(inputs: Paths, **options: Any) -> dict[str, Any]:
    """The findings of a recording, as `quat-gpu check --json` prints them.

    Keywords are those of `read`: `check("run.bag", min_rate_hz=50, ignore=["near_lock"])`.
    A fault raises nothing, so look at `level`. Each loss is in `damage`, and gives a `DamageWarning`.
    """
    with warning_of_remarks() as remarks:
        return check_request(request_of_keywords(inputs, options), remarks).as_json(remarks)
