"""Fills a folder with the labelled recordings, as FOLDER/BLOB/NAME. It needs git.

usage: python -m bench.score.fetch FOLDER
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from bench.score import labels


def fetch(label, folder, host="https://github.com"):
    """Skips a file that is there and whole. A clone without blobs downloads only the one that is read."""
    path = label.file_in(folder)
    if path.exists() and label.is_blob(path.read_bytes()):
        return
    with tempfile.TemporaryDirectory() as clone:
        _git("clone", "--bare", "--depth=1", "--filter=blob:none", f"{host}/{label.repository}", clone)
        data = _git("-C", clone, "cat-file", "blob", label.blob)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)


def _git(*arguments):
    # GitHub asks for a password when a repository has gone.
    no_password = "-c", "core.askPass=true"
    return subprocess.run(["git", *no_password, *arguments], capture_output=True, check=True).stdout


def main():
    parser = argparse.ArgumentParser(prog="python -m bench.score.fetch", description=__doc__)
    parser.add_argument("folder", type=Path)
    folder, every, failed = parser.parse_args().folder, labels.load(), 0
    for label in every:
        try:
            fetch(label, folder)
        except subprocess.CalledProcessError as error:
            failed += 1
            print(f"{label.repository} {label.path}: {error.stderr.decode().strip()}", file=sys.stderr)
    print(f"{len(every) - failed} of {len(every)} recordings are in {folder}")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
