"""Timing several ways to do one job, side by side."""

import os
import platform
from statistics import median
from time import perf_counter

import sklearn


def race(contestants, repeats, clock=perf_counter, once=()):
    """Run named functions in turn, `repeats` times. Returns median seconds, and last results.

    Quick ones run several times a turn, so that their medians are as steady as the slow ones',
    except for those named in `once`.
    """
    seconds, results = {name: [] for name in contestants}, {}
    for _ in range(repeats):
        for name, run in contestants.items():
            turn = []
            while sum(turn) < 0.5 and len(turn) < (1 if name in once else 9):
                start = clock()
                results[name] = run()
                turn.append(clock() - start)
            seconds[name] += turn
    return {name: median(each) for name, each in seconds.items()}, results


def table_row(cells):
    return f"| {' | '.join(map(str, cells))} |"


def print_row(cells):
    print(table_row(cells), flush=True)


def print_table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    text = "\n".join(map(table_row, lines))
    print(text, end="\n\n", flush=True)
    return text


def duration(seconds):
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{round(1000 * seconds, 1):.3g} ms"


def times(ratio):
    return f"{ratio:,.0f}×" if ratio >= 20 else f"{ratio:.1f}×" if ratio >= 3 else f"{ratio:.2f}×"


def machine():
    versions = f"Python {platform.python_version()}, scikit-learn {sklearn.__version__}"
    return f"{versions}, {platform.machine()}, {os.cpu_count()} cores"
