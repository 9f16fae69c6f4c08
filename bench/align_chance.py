"""How many unrelated pairs of streams `align` accepts, and how many true pairs it solves.

usage: python bench/align_chance.py [--data FOLDER] [--pairs 500]

A fifth of the unrelated pairs are pieces of the real recordings in FOLDER that test/support/pairs.py names.
"""

import argparse
import sys
from collections import Counter, defaultdict
from pathlib import Path

from recordings import print_headings, print_row

from quat_gpu_node import InputError
from quat_gpu_node.alignment.solve import solve

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "test"))

from support import pairs  # noqa: E402

OUTCOMES = ("refused", "nothing measured", "right", "among the alternatives", "wrong")


def outcome(pair, is_related):
    try:
        found = solve(pair.own, pair.reference)
    except InputError:
        return "refused"
    if {"mount_roll", "mount_pitch", "mount_yaw", "time_offset"} <= set(found.unobservable):
        return "nothing measured"
    if is_related and pair.offset_error(found.estimate) < 0.25 and pair.mount_error_deg(found) < 5:
        return "right"
    is_listed = is_related and any(pair.offset_error(other) < 0.1 for other in found.alternatives)
    return "among the alternatives" if is_listed else "wrong"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=ROOT.parent / "shared" / "data")
    parser.add_argument("--pairs", type=int, default=500)
    options = parser.parse_args()
    if not all((options.data / name).exists() for name in pairs.RECORDINGS):
        print(f"skipped: this needs {', '.join(pairs.RECORDINGS)} in --data", file=sys.stderr)
        return
    counts, real = defaultdict(Counter), options.pairs // 5
    for seed in range(options.pairs - real):
        counts["Unrelated, simulated"][outcome(pairs.unrelated(seed), False)] += 1
    for seed in range(real):
        counts["Unrelated, real"][outcome(pairs.unrelated_recordings(seed, options.data), False)] += 1
    for seed in range(real):
        pair = pairs.unrelated(seed, motions={"corners": pairs.corners})
        counts["Unrelated, with identical turns"][outcome(pair, False)] += 1
    for pair in map(pairs.related, range(options.pairs // 2)):
        counts["True, 1 to 10 min" if pair.own.duration > 30 else "True, 5 to 20 s"][outcome(pair, True)] += 1
    print_headings(["Pairs", *(name.capitalize() for name in OUTCOMES)])
    for title, count in counts.items():
        print_row([title, *(str(count[name]) for name in OUTCOMES)])


if __name__ == "__main__":
    main()
