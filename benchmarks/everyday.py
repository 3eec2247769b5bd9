"""Time CVTuner beside scikit-learn on the searches that people run, and compare their scores.

Run `python -m benchmarks.everyday`. Both sides have the same splits, scoring and workers, one
thread and no refit. The exit status is 1 if any seeded scores disagree.
"""

import argparse
import os
import pickle
import re
import subprocess
import sys
import warnings
from functools import partial
from importlib import import_module
from statistics import median
from time import perf_counter, process_time

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV, check_cv
from sklearn.utils.parallel import Parallel, delayed
from threadpoolctl import threadpool_limits

from benchmarks.searches import families, surveyed, varied
from benchmarks.timing import duration, machine, print_row, print_table, race, times
from cvkit import CVTuner

SETS = {"surveyed": surveyed, "families": families, "varied": varied}
VARIANTS = ["unseeded", "redraw", "race"]
HEADER = ["search", "scikit-learn", "CVTuner", "seeded", *VARIANTS, "fits", "largest difference"]
LEGEND = (
    "Seeded, unseeded and redraw are scikit-learn's time over CVTuner's. Race is the further gain "
    "over seeded. A difference is relative where the score exceeds 1 in size."
)
TIMED_FIT = """
import pickle, sys, time
searcher, data = pickle.load(sys.stdin.buffer)
start = time.perf_counter()
searcher.fit(*data)
pickle.dump((time.perf_counter() - start, searcher), sys.stdout.buffer)
"""


def searchers(search, variants):
    """scikit-learn's search and CVTuner's, by name. "unseeded" is left out if there is no seed."""
    model, (X, y) = search.estimator, search.data
    splits = list(check_cv(search.cv, y, classifier=is_classifier(model)).split(X, y))
    options = {"cv": splits, "scoring": search.scoring, "n_jobs": search.n_jobs, "refit": False}
    if search.n_iter:
        options |= {"n_iter": search.n_iter, "random_state": 0}
    theirs = RandomizedSearchCV if search.n_iter else GridSearchCV
    # By default RMSE is the root of the mean over folds, which is not scikit-learn's figure.
    ours = partial(CVTuner, param_grid=search.grid, aggregate="folds", **options)
    others = {"redraw": ours(model, shortcuts="redraw"), "race": ours(model, race=True)}
    seeds = [
        name
        for name, value in model.get_params().items()
        if name.endswith("random_state") and value is not None
    ]
    if seeds:
        others["unseeded"] = ours(clone(model).set_params(**dict.fromkeys(seeds)))
    chosen = {name: others[name] for name in variants if name in others}
    return {"scikit-learn": theirs(model, search.grid, **options), "seeded": ours(model)} | chosen


def time_in_new_processes(contestants, data, repeats):
    """Median seconds and fitted searches. Starting Python and its imports is not counted."""
    seconds, fitted = {name: [] for name in contestants}, {}
    for _ in range(repeats):
        for name, searcher in contestants.items():
            command, job = [sys.executable, "-c", TIMED_FIT], pickle.dumps((searcher, data))
            elapsed, fitted[name] = pickle.loads(subprocess.check_output(command, input=job))
            seconds[name].append(elapsed)
    return {name: median(each) for name, each in seconds.items()}, fitted


def start_workers(n_jobs):
    """Have the workers import the libraries, so that neither side pays for that."""

    def load():
        import_module("benchmarks.everyday")

    Parallel(n_jobs)(delayed(load)() for _ in range(n_jobs))


def time_searchers(search, contestants, repeats, clock):
    if search.fresh:
        return time_in_new_processes(contestants, search.data, repeats)
    if search.n_jobs:
        start_workers(search.n_jobs)
        clock = perf_counter  # this process's CPU time leaves out the workers'
    runs = {name: partial(searcher.fit, *search.data) for name, searcher in contestants.items()}
    return race(runs, repeats, clock=clock, once=["scikit-learn"])


def largest_difference(ours, theirs):
    """Over the fold scores and their means. It is infinite if only one side has a NaN."""
    keys = [key for key in theirs if re.fullmatch(r"(split\d+|mean)_test_score", key)]
    found, expected = (np.array([results[key] for key in keys]) for results in (ours, theirs))
    same = (found == expected) | (np.isnan(found) & np.isnan(expected))
    gaps = np.abs(found[~same] - expected[~same]) / np.maximum(1, np.abs(expected[~same]))
    return np.where(np.isnan(gaps), np.inf, gaps).max(initial=0)


def measure(search, skipped, repeats, clock):
    """Time one search and print its row. Returns its figures, and the largest difference."""
    variants = [name for name in search.variants if name not in skipped]
    seconds, fitted = time_searchers(search, searchers(search, variants), repeats, clock)
    theirs, ours, tuner = seconds["scikit-learn"], seconds["seeded"], fitted["seeded"]
    figures = {"seeded": theirs / ours, "splits a fit": tuner.n_splits_ / max(1, tuner.n_fits_)}
    for name in variants:
        figures[name] = (ours if name == "race" else theirs) / seconds.get(name, ours)
    difference = largest_difference(tuner.cv_results_, fitted["scikit-learn"].cv_results_)
    ratios = [times(figures[name]) if name in figures else "" for name in ["seeded", *VARIANTS]]
    fits = f"{tuner.n_fits_} of {tuner.n_splits_ * len(tuner.cv_losses_)}"
    print_row([search.name, duration(theirs), duration(ours), *ratios, fits, f"{difference:.2g}"])
    return figures, difference


def report_aims(aims, figures):
    rows = []
    for aim in aims:
        if measured := aim.measure(figures):
            value, n_searches = measured
            target = (
                f"{aim.target:g}×" + " (missed)" * int(value < aim.target) if aim.target else ""
            )
            rows.append([aim.label, n_searches, times(value), target])
    print_table(["figure", "searches", "measured", "aim"], rows)


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--set", choices=SETS, default="surveyed")
    parser.add_argument("--only", default="", metavar="REGEX", help="choose searches by name")
    parser.add_argument("--repeats", type=int, default=1)
    parser.add_argument(
        "--full", action="store_true", help="the tree counts and iterations that people wrote"
    )
    parser.add_argument(
        "--cpu-time", action="store_true", help="for a busy machine; not for searches with workers"
    )
    parser.add_argument("--tolerance", type=float, default=1e-9, help="for the scores")
    for name in VARIANTS:
        parser.add_argument(f"--no-{name}", dest="skipped", action="append_const", const=name)
    parser.set_defaults(skipped=[])
    return parser.parse_args()


def main():
    arguments = parse_arguments()
    module, clock = SETS[arguments.set], process_time if arguments.cpu_time else perf_counter
    chosen = [s for s in module.searches(arguments.full) if re.search(arguments.only, s.name)]
    if not chosen:
        sys.exit(f"No search of the set {arguments.set!r} matches {arguments.only!r}.")
    warnings.simplefilter("ignore")  # many of these fits stop at max_iter
    for library in ("OMP", "OPENBLAS", "MKL"):
        os.environ[f"{library}_NUM_THREADS"] = "1"  # for the workers
    print_row(HEADER)
    print_row(["---"] * len(HEADER))
    figures, disagreeing = {}, []
    with threadpool_limits(1):
        for search in chosen:
            row, difference = measure(search, arguments.skipped, arguments.repeats, clock)
            figures[search.name] = row
            if difference > arguments.tolerance:
                disagreeing.append(search.name)
    print(f"\n{LEGEND}\n")
    report_aims(module.AIMS, figures)
    print(machine(), flush=True)
    if disagreeing:
        sys.exit(f"Scores differ by more than {arguments.tolerance:g}: {'; '.join(disagreeing)}.")


if __name__ == "__main__":
    main()
