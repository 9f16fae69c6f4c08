"""Prints docs/settings.md from the declarations: `python scripts/settings_page.py > docs/settings.md`."""

import json

from quat_gpu_node.settings import DECLARATIONS

INTRODUCTION = """\
# Settings

A setting is `snake_case` as a ROS parameter, a launch argument or a keyword of `qg.read`, and
`--kebab-case` as an option; `topics` is `--topic` and `tf_pairs` is `--tf-pair`, repeated. A misspelt name is
refused, with the likely one. [Conventions](conventions.md) helps to choose among those that turn the result.

The node's parameter file works unchanged on a recording, as `--params-file`. Parameters meant for ROS or for
other nodes are left alone. `per_topic` lays settings over the shared ones for one topic:

```yaml
/**:
  ros__parameters:
    unwrap: true
    per_topic:
      /imu/data: {order: wxyz, mount_rpy_deg: [0.0, 0.0, 90.0]}
```

| Mark | Meaning |
|---|---|
| sensor | It describes one sensor, so it needs `topics`, `per_topic`, or a recording with only one topic |
| shared | It cannot be set under `per_topic` |
| start-up | `ros2 param set` cannot change it |
| node, offline | It has no effect elsewhere |

| Setting | Default | Meaning | Marks |
|---|---|---|---|"""


def row(setting):
    marks = {
        "sensor": setting.describes_sensor,
        "shared": not setting.per_topic,
        "start-up": not setting.changes_live,
        "node": not setting.offline,
        "offline": not setting.node,
    }
    default = (
        setting.default
        if setting.default and isinstance(setting.default, str)
        else json.dumps(setting.default)
    )
    takes = "" if setting.value.expected in ("text", "true or false") else f" Takes {setting.value.expected}."
    shown = ", ".join(mark for mark, holds in marks.items() if holds)
    return f"| `{setting.name}` | `{default}` | {setting.help}{takes} | {shown} |"


if __name__ == "__main__":
    print(INTRODUCTION, *map(row, DECLARATIONS.values()), sep="\n")
