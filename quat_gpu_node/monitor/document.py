"""The page as one HTML document that loads nothing else, both live and as a report."""

from __future__ import annotations

import base64
import hashlib
import json
from pathlib import Path
from string import Template

from quat_gpu_node.monitor.scene import Scene

_PAGE = Path(__file__).with_name("page")


def document(report: Scene | None = None) -> str:
    """The page's HTML. With no `report`, the page asks its server for the scene."""
    modules = {
        file.stem: "data:text/javascript;base64," + base64.b64encode(file.read_bytes()).decode()
        for file in sorted(_PAGE.glob("*.js"))
    }
    parts = {
        "styles": "\n".join(file.read_text("utf-8") for file in sorted(_PAGE.glob("*.css"))),
        "modules": json.dumps({"imports": modules}),
        "scene": report.to_json() if report else "null",
        "connect": "'none'" if report else "'self'",
    }
    # No name in the scene can know the hash of a text that holds that name.
    nonce = hashlib.sha256("".join(parts.values()).encode()).hexdigest()[:32]
    return Template((_PAGE / "index.html").read_text("utf-8")).substitute(parts, nonce=nonce)
