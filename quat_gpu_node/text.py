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
    return str(list(value) if isinstance(value, tuple) else value)
