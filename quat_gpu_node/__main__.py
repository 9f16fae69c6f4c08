"""`python -m quat_gpu_node` is the `quat-gpu` command."""

import sys

from quat_gpu_node.cli import main

if __name__ == "__main__":
    sys.exit(main())
