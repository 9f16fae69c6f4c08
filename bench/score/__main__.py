"""Scores `check` and `calibrate`, and prints Markdown. docs/score.md has the method."""

import argparse
import multiprocessing
import os
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from tqdm import tqdm

from bench.score import labels, product, report
from bench.score.trials import kept, try_recording, try_robot

ROOT = Path(__file__).resolve().parents[2]


def parse(arguments):
    parser = argparse.ArgumentParser(prog="python -m bench.score", description=__doc__)
    add = parser.add_argument
    add("--recordings", type=Path, metavar="FOLDER", help="where bench.score.fetch put the real recordings")
    add("--held-out", action="store_true", help="score the held-out third of them, in place of the rest")
    add("--robots", type=int, default=500, help="how many simulated robots (default: %(default)s)")
    add("--seed", type=int, default=0, help="another seed gives other robots")
    add("--checkout", type=Path, default=ROOT, help="score the product in this folder")
    add("--jobs", type=int, default=os.cpu_count(), help="how many processes")
    add("--keep", type=Path, metavar="FOLDER", help="keep each trial here, and reuse those that are here")
    add(
        "--list",
        nargs="+",
        default=[],
        choices=report.QUESTIONS,
        metavar="QUESTION",
        help=f"print the cases that fail or are unjudged: {', '.join(map(repr, report.QUESTIONS))}",
    )
    options = parser.parse_args(arguments)
    if not (options.checkout / "quat_gpu_node").is_dir():
        parser.error(f"{options.checkout} is no checkout of quat_gpu_node")
    if options.held_out and not options.recordings:
        parser.error("--held-out needs --recordings")
    return options


def chosen_labels(options):
    if not options.recordings:
        print("No real recording is scored without --recordings.", file=sys.stderr)
        return []
    chosen = [label for label in labels.load() if label.is_held_out == options.held_out]
    if absent := [label for label in chosen if not label.file_in(options.recordings).exists()]:
        print(
            f"{len(absent)} of {len(chosen)} recordings are absent: run bench.score.fetch.", file=sys.stderr
        )
    return [label for label in chosen if label not in absent]


def main(arguments=None):
    options = parse(arguments)
    chosen = chosen_labels(options)
    jobs = [(label.blob, try_recording, label, options.recordings) for label in chosen]
    jobs += [
        (f"{options.seed}-{number}", try_robot, number, options.seed) for number in range(options.robots)
    ]
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(options.jobs, spawn, product.use_checkout, [options.checkout.resolve()]) as pool:
        futures = [pool.submit(kept, options.keep, *job) for job in jobs]
        try:
            trials = [future.result() for future in tqdm(futures, leave=False, disable=None)]
        finally:
            pool.shutdown(cancel_futures=True)

    real, simulated = trials[: len(chosen)], trials[len(chosen) :]
    for trial, label in zip(real, chosen, strict=True):
        trial.streams = label.streams  # A kept trial is judged by today's label.
    part = "held-out" if options.held_out else "working"
    sources = len({label.owner for label in chosen})
    titles = f"{len(real)} {part} recordings from {sources} sources", f"{len(simulated)} simulated robots"
    sets = {title: report.judged(each) for title, each in zip(titles, (real, simulated), strict=True) if each}
    print(report.summary(sets))
    print(f"\nThe trials took {sum(trial.cpu_seconds for trial in trials):.0f} s of CPU time.")
    for title, pairs in sets.items():
        print(f"\n## {title}\n\n{report.details(pairs)}\n")
        for line in report.cases(pairs, options.list):
            print(line)


if __name__ == "__main__":
    main()
