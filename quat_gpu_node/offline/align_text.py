"""The result of `align` as text, for the terminal and the page."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from quat_gpu_node.offline.align import Alignment

Rows = list[tuple[str, ...]]


def headline(found: Alignment) -> str:
    turns = f", as rotations within {found.turn_seconds:.2g} s" if found.turn_seconds else ""
    return f"{found.topic} against {found.reference}, over {found.samples:,} samples{turns}"


def error_rows(found: Alignment) -> Rows:
    """The headings, the errors before, and the errors after."""
    rows: Rows = [("Error", "RMS", "mean", "median", "max", "RMS about X", "about Y", "about Z")]
    for name, suffix in (("before", "_before_deg"), ("after", "_deg")):
        *totals, axes = (getattr(found, x + suffix) for x in ("rms", "mean", "median", "max", "rms_axes"))
        rows.append((name, *([f"{x:.3f}°" for x in (*totals, *axes)] if axes else ["no overlap", *[""] * 6])))
    return rows


def setting_rows(found: Alignment) -> Rows:
    """The name, the numbers and the uncertainty of each setting."""
    return [
        (name, f"{value:.6f}" if name == "time_offset" else numbers(value, 4), _uncertainty(found, name))
        for name, value in found.settings.items()
    ]


def _uncertainty(found: Alignment, setting: str) -> str:
    """A setting's uncertainty as text. A rotation has one about each of X, Y and Z."""
    bounds = found.uncertainty[setting.replace("_rpy", "")]
    bounds, unit = ([bounds], " s") if setting == "time_offset" else (bounds, "°")
    missing = "unobservable" if found.fit == "all" else "not fitted"
    texts = [missing if bound is None else f"±{float(f'{bound:.2g}'):g}{unit}" for bound in bounds]
    return missing if set(texts) == {missing} else ", ".join(texts)


def options(settings: dict[str, Any]) -> str:
    mount, world = (numbers(settings[f"{name}_rpy_deg"], 4, " ") for name in ("mount", "world"))
    return f"--mount-rpy-deg {mount} --world-rpy-deg {world} --time-offset {settings['time_offset']:.6f}"


def alternative_rows(found: Alignment) -> Rows:
    """The headings, and a row for each alternative."""
    rows: Rows = [("RMS", "Other settings that fit about as well")]
    for other in found.alternatives:
        rms = "no overlap" if other["rms_deg"] is None else f"{other['rms_deg']:.3f}°"
        rows.append((rms, options(other["settings"])))
    return rows


def numbers(values: Sequence[float], digits: int, separator: str = ", ") -> str:
    return separator.join(f"{number:.{digits}f}" for number in values)
