"""Timing several ways to do one job, side by side."""

import os
import platform
from statistics import median
from time import perf_counter

import sklearn


def race(contestants, repeats):
    """Run named functions in turn, `repeats` times. Returns median seconds, and last results.

    Quick ones run several times a turn, so that their medians are as steady as the slow ones'.
    """
    seconds, results = {name: [] for name in contestants}, {}
    for _ in range(repeats):
        for name, run in contestants.items():
            turn = []
            while sum(turn) < 0.5 and len(turn) < 9:
                start = perf_counter()
                results[name] = run()
                turn.append(perf_counter() - start)
            seconds[name] += turn
    return {name: median(times) for name, times in seconds.items()}, results


def print_table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    text = "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)
    print(text, end="\n\n", flush=True)
    return text


def duration(seconds):
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{round(1000 * seconds, 1):.3g} ms"


def machine():
    versions = f"Python {platform.python_version()}, scikit-learn {sklearn.__version__}"
    return f"{versions}, {platform.machine()}, {os.cpu_count()} cores"
