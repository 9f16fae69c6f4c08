"""Prints docs/findings.md from the catalog: `python scripts/findings_page.py > docs/findings.md`."""

from quat_gpu_node.health.catalog import SECTIONS, fill
from quat_gpu_node.health.thresholds import LIMITS
from quat_gpu_node.imu.limits import LIMITS as IMU_LIMITS

INTRODUCTION = """\
# Findings

These are all the findings of [`check` and the node](diagnostics.md). The table gives the usual level.

- A *stream* is a topic, or one frame pair of `/tf`. It is *steady* if its rate is 4 Hz or more.
- A topic is *named* if you listed it in `topics` or with `--topic`.
  In `check`, so is one whose `per_topic` settings include `world_rpy_deg` or `orientation_stddev`.
- A flaw is *rare* if it affects less than {t.rare_share:.0%} of the samples, or of the time.
- An *outage* is {t.outage_s:g} s, or {t.outage_share:.0%} of a recording, without an orientation from a
  named stream, or from a topic of an IMU, odometry or an autopilot.
  It is never shorter than `stale_seconds`.
- A *localiser* is a `PoseWithCovarianceStamped` in `map` or `earth`, such as AMCL's.
- The heading, and the motion and the clock of an IMU against other streams, are checked only in a recording.
- Paths, arrays, markers and `/tf_static` are not checked for timing and jumps."""

if __name__ == "__main__":
    print(fill(INTRODUCTION, t=LIMITS, imu=IMU_LIMITS))
    for title, rules in SECTIONS.items():
        print(f"\n## {title}\n\n| Code | Level | Meaning |\n|---|---|---|")
        for rule in rules:
            meaning = fill(rule.meaning, t=LIMITS, imu=IMU_LIMITS)
            print(f"| `{rule.code}` | {rule.cases[''].level.label} | {meaning} |")
