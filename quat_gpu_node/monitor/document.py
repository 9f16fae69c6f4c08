"""The page as one HTML document that loads nothing else, both live and as a report."""

from __future__ import annotations

import base64
import hashlib
import json
from importlib.util import find_spec
from pathlib import Path
from string import Template

from quat_gpu_node.monitor.scene import Scene

_PAGE = Path(__file__).with_name("page")


def document(report: Scene | None = None) -> str:
    """With no `report`, the page asks its server for the scene."""
    # Found, not imported: the package's Python half would load IPython.
    uplot = find_spec("uplot")
    assert uplot and uplot.origin
    library = Path(uplot.origin).with_name("static")
    modules = {
        file.stem: "data:text/javascript;base64," + base64.b64encode(file.read_bytes()).decode()
        for file in sorted(_PAGE.glob("*.js"))
    }
    styles = (library / "uPlot.min.css", *sorted(_PAGE.glob("*.css")))
    parts = {
        "library": (library / "uPlot.iife.js").read_text("utf-8"),
        "styles": "\n".join(file.read_text("utf-8") for file in styles),
        "modules": json.dumps({"imports": modules}),
        "scene": report.to_json() if report else "null",
        "connect": "'none'" if report else "'self'",
    }
    # No name in the scene can know the hash of a text that holds that name.
    nonce = hashlib.sha256("".join(parts.values()).encode()).hexdigest()[:32]
    return Template((_PAGE / "index.html").read_text("utf-8")).substitute(parts, nonce=nonce)
