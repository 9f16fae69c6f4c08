"""Text for messages: counts, values, and names from files that are made safe to show."""


def printable(text: str) -> str:
    """The text with its control characters spelt out."""
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def counted(count: float, noun: str) -> str:
    """Such as "1 gap" and "1,200 gaps"."""
    return f"{count:,.0f} {noun}{'s' * (count != 1)}"


def as_in_yaml(value: object) -> str:
    """A setting's value as a parameter file and `ros2 param set` take it."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, tuple | list):
        return f"[{', '.join(repr(each) if isinstance(each, str) else as_in_yaml(each) for each in value)}]"
    if isinstance(value, float) and "." not in str(value):
        return str(value).replace("e", ".0e")
    return repr(value) if isinstance(value, str) and "," in value else str(value)


def duration(seconds: float) -> str:
    """Such as "0.25 s", "2.5 min" and "1 h"."""
    for unit, length, least in (
        ("years", 31_557_600, 2),
        ("days", 86_400, 2),
        ("h", 3600, 0.995),
        ("min", 60, 2),
    ):
        if seconds >= least * length:
            return f"{seconds / length:.3g} {unit}"
    return f"{seconds:.3g} s"


def in_a_list(names: list[str]) -> str:
    """Such as "x, y and z"."""
    return " and ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))
