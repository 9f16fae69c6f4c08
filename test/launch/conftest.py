import sys
from pathlib import Path

# Humble's pytest 6 does not know the `pythonpath` option.
sys.path.append(str(Path(__file__).parents[1]))

from support.dds import isolate_dds

isolate_dds()
