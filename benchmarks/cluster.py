"""Scaling on a local Dask cluster, and the bytes that each task sends.

Run `python -m benchmarks.cluster`.
"""

import pickle
from time import process_time

import numpy as np
from distributed import Client, LocalCluster
from joblib import parallel_config
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

from benchmarks.timing import duration, machine, print_table, race
from benchmarks.workloads import classes
from cvkit import CVTuner

X, y = classes(10_000, 20)
GRID = {"min_samples_leaf": range(1, 9)}


def search():
    return CVTuner(DecisionTreeClassifier(random_state=0), GRID, refit=False).fit(X, y)


def watch(client):
    """Record the size of everything that this client submits or scatters."""
    sizes = {"tasks": [], "scattered": []}
    submit, scatter = client.submit, client.scatter

    def counted_submit(function, **options):
        sizes["tasks"] += [len(pickle.dumps(args[1:])) for _, args, _ in options["tasks"]]
        return submit(function, **options)

    def counted_scatter(data, **options):
        sizes["scattered"].append(len(pickle.dumps(data)))
        return scatter(data, **options)

    client.submit, client.scatter = counted_submit, counted_scatter
    return sizes


def main():
    options = {"host": "127.0.0.1", "threads_per_worker": 1, "dashboard_address": None}
    with (
        threadpool_limits(1),
        LocalCluster(n_workers=2, **options) as cluster,
        Client(cluster) as client,
    ):

        def remote():
            with parallel_config(backend="dask"):
                return search()

        remote()  # the workers import the libraries
        seconds, results = race({"serial": search, "dask": remote}, 3)
        np.testing.assert_array_equal(*(result.cv_losses_ for result in results.values()))
        start = process_time()
        remote()
        caller = process_time() - start
        sizes = watch(client)
        remote()
    n_tasks = len(sizes["tasks"])
    rows = [
        ["one process", duration(seconds["serial"])],
        [
            "two workers",
            f"{duration(seconds['dask'])}, {seconds['serial'] / seconds['dask']:.2f}× as fast",
        ],
        ["fits, tasks", f"{results['dask'].n_fits_}, {n_tasks}"],
        ["X", f"{X.nbytes / 1e6:.2f} MB"],
        ["sent once to each worker", f"{sum(sizes['scattered']) / 1e6:.2f} MB"],
        ["sent with each task", f"{np.mean(sizes['tasks']) / 1e3:.1f} kB"],
        ["CPU time of caller and scheduler, per task", duration(caller / n_tasks)],
    ]
    print_table(["a tree, 8 leaf sizes, 10 folds, 10,000 × 20", "measured"], rows)
    print(machine())


if __name__ == "__main__":
    main()
