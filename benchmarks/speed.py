"""Time CVTuner beside GridSearchCV and the fastest other peer, and check that the scores agree.

python -m benchmarks.speed            # print the table
python -m benchmarks.speed --write    # also update docs/speed.md and its chart
"""

import argparse
import re
import tempfile
from pathlib import Path

import numpy as np
from sklearn.model_selection import GridSearchCV
from threadpoolctl import threadpool_limits

from benchmarks.timing import duration, machine, print_table, race, times
from benchmarks.workloads import workloads
from cvkit import CVTuner

DOCS = Path(__file__).parents[1] / "docs"
HEADER = ["workload", "GridSearchCV", "CVTuner", "ratio", "aim", "fastest other peer"]


def measure(workload, repeats):
    def search(kind):
        options = {"scoring": workload.scoring, "cv": workload.cv, "refit": False}
        return lambda: kind(workload.estimator, workload.grid, **options).fit(*workload.data)

    def peer(make):
        def run():
            with tempfile.TemporaryDirectory() as folder:
                make(workload, folder).fit(*workload.data)

        return run

    peers = {name: peer(make) for name, make in workload.peers.items()}
    seconds, results = race(
        {"grid": search(GridSearchCV), "ours": search(CVTuner)} | peers, repeats
    )
    scores = [results[name].cv_results_["mean_test_score"] for name in ("ours", "grid")]
    np.testing.assert_allclose(*scores, rtol=1e-9, err_msg=workload.name)
    assert np.isfinite(results["ours"].optimism_)
    fastest = min(peers, key=seconds.get, default=None)
    return seconds["grid"], seconds["ours"], fastest and f"{fastest}: {duration(seconds[fastest])}"


def draw(chosen, ratios, path):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8.5, 6), layout="constrained")
    ax = figure.subplots()
    bars = ax.barh([w.name for w in chosen], np.array(ratios) - 1, left=1, color="#4c78a8")
    ax.bar_label(bars, [times(ratio) for ratio in ratios], padding=3)
    ax.set(xscale="log", xlim=(1, 3 * max(ratios)), xlabel="times as fast as GridSearchCV")
    ax.xaxis.set_major_formatter("{x:,.0f}×")
    ax.set_ylim(len(ratios) - 0.4, -0.6)
    ax.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=90)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="run the workloads whose names hold this text")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--write", action="store_true", help="update the manual")
    arguments = parser.parse_args()
    if arguments.write and arguments.only:
        parser.error("--write needs all the workloads")
    chosen = [workload for workload in workloads() if arguments.only in workload.name]
    rows, ratios = [], []
    with threadpool_limits(1):
        for workload in chosen:
            theirs, ours, peer = measure(workload, arguments.repeats)
            ratios.append(theirs / ours)
            aim = f"{workload.target:g}×" + " (missed)" * (ratios[-1] < workload.target)
            rows.append(
                [
                    workload.name,
                    duration(theirs),
                    duration(ours),
                    times(ratios[-1]),
                    aim,
                    peer or "",
                ]
            )
            print(f"{workload.name}: {times(ratios[-1])}", flush=True)
    table = f"{print_table(HEADER, rows)}\n\nMeasured on {machine()}, one thread."
    if arguments.write:
        page = DOCS / "speed.md"
        marked = r"(?s)(?<=<!-- table -->\n).*(?=<!-- end -->)"
        page.write_text(re.sub(marked, table + "\n", page.read_text("utf-8")), "utf-8")
        draw(chosen, ratios, DOCS / "images" / "speed.png")


if __name__ == "__main__":
    main()
