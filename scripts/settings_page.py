"""Prints docs/settings.md from the declarations: `python scripts/settings_page.py > docs/settings.md`."""

import json

from quat_gpu_node.settings import DECLARATIONS
from quat_gpu_node.settings.values import Choice, DeviceChoice, Number

INTRODUCTION = """\
# Settings

The node, the commands and Python have the same settings. If you misspell one, the error suggests the
right name. [Conventions](conventions.md#choose-the-settings-for-your-sensor) helps you to choose.

| Where | Example |
|---|---|
| Parameter file | `mount_rpy_deg: [0.0, 0.0, 90.0]` |
| Launch argument | `mount_rpy_deg:=[0,0,90]` |
| Command line | `--mount-rpy-deg 0 0 90`. For `topics` and `tf_pairs`, repeat `--topic` and `--tf-pair` |
| `qg.read` | `mount_rpy_deg=[0, 0, 90]` |

Use `per_topic` to override settings for one topic. The commands read the same file with `--params-file`.

```yaml
/**:
  ros__parameters:
    unwrap: true
    per_topic:
      /imu/data: {order: wxyz, mount_rpy_deg: [0.0, 0.0, 90.0]}
```

| Scope | Meaning |
|---|---|
| sensor | It needs the sensor's topic in `topics` or `per_topic`, unless a recording has only one topic |
| global | It applies to all topics, and cannot be set under `per_topic` |
| read-only | `ros2 param set` cannot change it while the node runs |
| node only, offline only | It has no effect on recordings, or no effect on the node |

| Setting | Default | Allowed | Meaning | Scope |
|---|---|---|---|---|"""


def allowed(value):
    """Empty where the default or the meaning already shows it."""
    if isinstance(value, Number):
        return f"{value.low:g} to {value.high:g}"
    return value.expected if isinstance(value, Choice | DeviceChoice) else ""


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
        else json.dumps(setting.default)
    )
    meaning = setting.help.replace("|", r"\|")
    shown = ", ".join(mark for mark, holds in marks.items() if holds)
    return f"| `{setting.name}` | `{default}` | {allowed(setting.value)} | {meaning} | {shown} |"


if __name__ == "__main__":
    print(INTRODUCTION, *map(row, DECLARATIONS.values()), sep="\n")
