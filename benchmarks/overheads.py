"""Nested cross-validation against a hand-made one, two workers, checkpoints, and fixed costs.

Run `python -m benchmarks.overheads`.
"""

import subprocess
import sys
import tempfile
from statistics import median

from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

from benchmarks.timing import duration, machine, print_table, race
from benchmarks.workloads import classes, folds
from cvkit import CVTuner, HoldoutSplit

TREE = DecisionTreeClassifier(random_state=0)
IMPORT = (
    "import time, sklearn.model_selection, sklearn.pipeline\n"
    "start = time.perf_counter(); import cvkit; print(time.perf_counter() - start)"
)


def compare(name, baseline, theirs, ours, repeats=3):
    seconds, _ = race({"theirs": theirs, "ours": ours}, repeats)
    ratio = seconds["theirs"] / seconds["ours"]
    return [name, baseline, duration(seconds["theirs"]), duration(seconds["ours"]), f"{ratio:.2f}×"]


def nested(name, estimator, grid, data):
    def by_hand():
        GridSearchCV(estimator, grid, cv=folds()).fit(*data)
        cross_val_score(GridSearchCV(estimator, grid, cv=folds(9)), *data, cv=folds())

    tuner = CVTuner(estimator, grid, cv=folds(), optimism="nested")
    return compare(
        f"nested, {name}", "GridSearchCV + cross_val_score", by_hand, lambda: tuner.fit(*data)
    )


def two_workers(name, cv, data):
    """With workers that have started, which a search of a few seconds would not repay."""
    model = make_pipeline(StandardScaler(), TREE)
    grid = {"decisiontreeclassifier__min_samples_leaf": range(1, 13)}

    def search(kind, n_jobs):
        return lambda: kind(model, grid, cv=cv, n_jobs=n_jobs, refit=False).fit(*data)

    search(CVTuner, 2)()  # starts the workers
    ours, name = search(CVTuner, 2), f"n_jobs=2, scaler + tree, {name}"
    for _ in range(3):
        ours()
    yield compare(name, "CVTuner, n_jobs=1", search(CVTuner, 1), ours)
    yield compare(name, "GridSearchCV, n_jobs=2", search(GridSearchCV, 2), ours)


def checkpoint():
    data, tuner = classes(3500, 20), CVTuner(TREE, {"min_samples_leaf": range(1, 7)}, refit=False)

    def saving():
        with tempfile.TemporaryDirectory() as folder:
            tuner.set_params(checkpoint=folder).fit(*data)

    each = duration(tuner.fit(*data).cv_results_["mean_fit_time"].mean())
    return compare(
        f"checkpoint, fits of {each}",
        "no checkpoint",
        lambda: tuner.set_params(checkpoint=None).fit(*data),
        saving,
        5,
    )


def main():
    cancer, scaled = (
        load_breast_cancer(return_X_y=True),
        make_pipeline(StandardScaler(), KNeighborsClassifier()),
    )
    one = [
        lambda kind=kind: kind(Ridge(), {"alpha": [1]}, cv=5).fit(*cancer)
        for kind in (GridSearchCV, CVTuner)
    ]
    with threadpool_limits(1):
        rows = [
            nested("a tree, 6 leaf sizes", TREE, {"min_samples_leaf": range(1, 19, 3)}, cancer),
            nested("KNN, 30 k", KNeighborsClassifier(), {"n_neighbors": range(1, 31)}, cancer),
            nested(
                "scaler + KNN, 30 k",
                scaled,
                {"kneighborsclassifier__n_neighbors": range(1, 31)},
                classes(200, 10),
            ),
            *two_workers("one split", HoldoutSplit(), classes(12_000, 20)),
            *two_workers("5 folds", folds(5), classes(3000, 20)),
            checkpoint(),
            compare("one candidate, Ridge", "GridSearchCV", *one),
        ]
    print_table(["search", "baseline", "baseline's time", "CVTuner's", "ratio"], rows)
    command = [sys.executable, "-c", IMPORT]
    seconds = median(float(subprocess.check_output(command)) for _ in range(5))
    print(f"Importing cvkit adds {duration(seconds)} to scikit-learn's import.")
    print(machine())


if __name__ == "__main__":
    main()
