"""The node as a deb installs it: our code can import only what package.xml names."""

import builtins
import sys
from pathlib import Path
from xml.etree import ElementTree

KEYS = [key.text for key in ElementTree.parse(Path(__file__).parents[2] / "package.xml").iter("exec_depend")]
INSTALLED = {"quat_gpu_node", *sys.stdlib_module_names, *(key.removeprefix("python3-") for key in KEYS)}

if __name__ == "__main__":
    real_import = builtins.__import__

    def import_if_installed(name, globals=None, *more, **keywords):
        is_ours = (globals or {}).get("__name__", "").startswith("quat_gpu_node")
        # Extension modules import through the frame that loads them, with an empty list of names.
        is_statement = len(more) > 1 and not isinstance(more[1], list)
        if is_ours and is_statement and name.partition(".")[0] not in INSTALLED:
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)
        return real_import(name, globals, *more, **keywords)

    builtins.__import__ = import_if_installed
    from quat_gpu_node.ros.node.main import main

    raise SystemExit(main())
