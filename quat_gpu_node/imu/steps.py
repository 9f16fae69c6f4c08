"""Work that yields now and then, so that the node can serve a sample meanwhile."""

from __future__ import annotations

from collections.abc import Generator
from typing import TypeAlias, TypeVar, cast

import numpy as np

T = TypeVar("T")
Steps: TypeAlias = Generator[None, None, T]


def completed(steps: Steps[T]) -> T:
    """The result, without a pause. What is not known is NaN, so NumPy's warnings of that are off."""
    with np.errstate(all="ignore"):
        while True:
            try:
                next(steps)
            except StopIteration as end:
                return cast("T", end.value)
