"""Prints docs/settings.md from the declarations: `python scripts/settings_page.py > docs/settings.md`."""

import json

from quat_gpu_node.settings import DECLARATIONS
from quat_gpu_node.settings.values import Choice

INTRODUCTION = """\
# Settings

Each setting is a node parameter, a launch argument (`mount_rpy_deg:=[0,0,90]`), an option (`--mount-rpy-deg
0 0 90`) and a keyword of `qg.read`. [Conventions](conventions.md#choose-the-settings-for-your-sensor) helps
you to choose. `per_topic` overrides them for one topic:

```yaml
/**:
  ros__parameters:
    unwrap: true
    per_topic:
      /imu/data: {order: wxyz, mount_rpy_deg: [0.0, 0.0, 90.0]}
```

A *sensor* setting needs its topic in `topics` or `per_topic`, unless a recording has only one topic. A
*global* one cannot be under `per_topic`. A *read-only* one cannot change while the node runs.

| Setting and default | Meaning | Scope |
|---|---|---|"""


def row(setting):
    marks = {
        "sensor": setting.describes_sensor,
        "global": not setting.per_topic,
        "read-only": not setting.changes_live,
        "node only": not setting.offline,
        "offline only": not setting.node,
    }
    default = (
        setting.default
        if setting.default and isinstance(setting.default, str)
        else json.dumps(setting.default, separators=(",", ":"))
    )
    meaning = setting.help.replace("|", r"\|")
    shown = ", ".join(mark for mark, holds in marks.items() if holds)
    if isinstance(setting.value, Choice):
        meaning += f" Values: {setting.value.expected}."
    return f"| `{setting.name}: {default}` | {meaning} | {shown} |"


if __name__ == "__main__":
    print(INTRODUCTION, *map(row, DECLARATIONS.values()), sep="\n")
