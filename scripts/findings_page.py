"""Prints docs/findings.md from the catalog: `python scripts/findings_page.py > docs/findings.md`."""

from quat_gpu_node.health.catalog import SECTIONS, fill
from quat_gpu_node.health.thresholds import LIMITS

INTRODUCTION = """\
# Findings

These are all the findings of [`check` and the node](diagnostics.md). The table gives the usual level.

- A *stream* is a topic, or one frame pair of `/tf`. It is *steady* if its rate is 4 Hz or more.
- A topic is *named* if you listed it in `topics` or with `--topic`.
- A *localiser* is a `PoseWithCovarianceStamped` in `map` or `earth`, such as AMCL's.
- The heading, and the motion and the clock of an IMU against other streams, are checked only in a recording.
- Paths, arrays, markers and `/tf_static` are not checked for timing and jumps."""

if __name__ == "__main__":
    print(INTRODUCTION)
    for title, rules in SECTIONS.items():
        print(f"\n## {title}\n\n| Code | Level | Meaning |\n|---|---|---|")
        for rule in rules:
            print(f"| `{rule.code}` | {rule.cases[''].level.label} | {fill(rule.meaning, t=LIMITS)} |")
