"""Runs every benchmark in turn, and writes its table into docs/performance.md.

usage: python bench/run.py [NAME...]

The page says what to run: each table lies between `<!-- NAME: COMMAND -->` and `<!-- end -->`. Run it on a
quiet machine, after `pip install -e '.[test,bench]'`.
"""

import re
import shlex
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PAGE = ROOT / "docs" / "performance.md"
TABLE = re.compile(r"<!-- (\w+): ([^\n]*) -->\n(.*?)<!-- end -->", re.DOTALL)


def main(chosen):
    commands = {name: command for name, command, _ in TABLE.findall(PAGE.read_text())}
    if unknown := set(chosen) - commands.keys():
        sys.exit(f"no benchmark {', '.join(unknown)}; there are {', '.join(commands)}")
    for name in chosen or commands:
        print(f"{name}: {commands[name]}", file=sys.stderr)
        words = [sys.executable if word == "python" else word for word in shlex.split(commands[name])]
        table = subprocess.run(words, cwd=ROOT, stdout=subprocess.PIPE, text=True, check=True).stdout.strip()
        if not table:  # It skipped, and said why.
            continue
        print(table, flush=True)
        page = PAGE.read_text()
        (old,) = (match for match in TABLE.finditer(page) if match[1] == name)
        PAGE.write_text(f"{page[: old.start(3)]}\n{table}\n\n{page[old.end(3) :]}")


if __name__ == "__main__":
    main(sys.argv[1:])
