"""Message definitions as the text that a bag keeps."""

from __future__ import annotations

from quat_gpu_node.messages.definition import Definition, Field, all_fields


def schema_text(definition: Definition) -> str:
    """The type and all that it nests, in MCAP's `ros2msg` encoding."""
    types = {f.type.name: f.type for f in all_fields(definition).values() if isinstance(f.type, Definition)}
    return "".join(
        (f"{'=' * 80}\nMSG: {_short(name)}\n" if name != definition.name else "")
        + "".join(map(_line, part.fields))
        for name, part in types.items()
    )


def _line(field: Field) -> str:
    brackets = f"[{'' if field.length is None else field.length}]" if field.repeated else ""
    return f"{_short(field.type_name)}{brackets} {field.name}\n"


def _short(type_name: str) -> str:
    return type_name.replace("/msg/", "/")
