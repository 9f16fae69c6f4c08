"""The size and the time that a finding states, against those that the truth has."""

from typing import NamedTuple

SLACK_S = 2


class Size(NamedTuple):
    number: str
    """Its name in the finding's `numbers`."""
    factor: float = 1.5
    """By how much it may be too large or too small."""


# Of a clock that runs fast, the truth has the largest offset, and a finding may give the usual one.
_CLOCK = Size("seconds", 3)
_NOISE = Size("noise")
_STEP_BACK = Size("largest")
SIZES = {
    "gaps": Size("largest"),
    "no_data": Size("seconds"),
    "repeated_stamps": Size("samples"),
    "backward_stamps": _STEP_BACK,
    "restarts": _STEP_BACK,
    "latency": _CLOCK,
    "other_clock": _CLOCK,
    "jumps": Size("largest"),
    "frozen": Size("turn_deg"),
    "delay": Size("seconds"),
    "noise": _NOISE,
    "gyro_noise": _NOISE,
    "accel_noise": _NOISE,
    # The truth has the largest axis, and a finding may give the length.
    "gyro_bias": Size("deg_s", 2),
}
"""Only the codes whose number is the quantity that the truth measures."""


def has_its_numbers(finding, row):
    return _has_its_size(finding, row) and _has_its_time(finding["numbers"], row)


def _has_its_size(finding, row):
    size = SIZES.get(finding["code"])
    if not size or size.number not in finding["numbers"] or row.amount is None:
        return True
    return 1 / size.factor <= abs(finding["numbers"][size.number]) / row.amount <= size.factor


def _has_its_time(numbers, row):
    if not row.when or "at_s" not in numbers:
        return True
    start, end = numbers["at_s"], numbers.get("end_s", numbers["at_s"])
    return start <= row.when[1] + SLACK_S and row.when[0] - SLACK_S <= end
