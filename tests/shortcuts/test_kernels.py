"""Shared kernels against libsvm's own."""

import gc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.datasets import make_classification
from sklearn.metrics import make_scorer
from sklearn.svm import SVC, SVR

from cvkit import CVTuner
from cvkit.shortcuts.kernels import machines
from cvkit.shortcuts.kernels.arithmetic import Shape
from cvkit.shortcuts.kernels.space import KernelSpace
from tests.support import assert_matches_grid_search, prose

KERNELS = ["linear", "poly", "sigmoid", "rbf"]
X, Y = make_classification(120, 37, n_informative=6, n_classes=3, flip_y=0.2, random_state=0)
WEIGHTS = np.random.default_rng(0).uniform(0.2, 3, len(Y))
THIN = np.where(np.abs(X) > 0.7, X, 0)


def unsorted(rows):
    backwards = sparse.csr_array(rows[:, ::-1])
    columns = rows.shape[1] - 1 - backwards.indices
    return sparse.csr_array((backwards.data, columns, backwards.indptr), rows.shape)


FORMS = {
    "dense": X,
    "frame": pd.DataFrame(np.asfortranarray(X)),
    "float32": X.astype(np.float32),
    "sparse": sparse.csr_array(THIN),
    "unsorted": unsorted(THIN),
    "orthogonal": np.where(np.abs(X) > 2, X, 0),
}


def assert_shared(estimator, grid, *data, **options):
    tuner = assert_matches_grid_search(estimator, grid, *data, cv=2, tolerance=1e-11, **options)
    assert machines.Kernels.shares in prose(tuner)
    assert "fitted separately" not in prose(tuner)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("kernel", KERNELS)
def test_weighted_regression_matches_grid_search(kernel, form):
    grid = {"C": [0.3, 3], "coef0": [0, -0.4], "degree": [2, 5]}
    options = {"params": {"sample_weight": WEIGHTS}, "return_train_score": True}
    assert_shared(SVR(kernel=kernel), grid, FORMS[form], Y + X[:, 0], **options)


@pytest.mark.parametrize("form", ["dense", "sparse"])
@pytest.mark.parametrize("kernel", KERNELS)
def test_three_weighted_classes_match_grid_search(kernel, form):
    def decisions(y, scores):
        return scores[np.arange(len(y)), y].mean()

    scoring = make_scorer(decisions, response_method="decision_function")
    grid = {"class_weight": [None, "balanced", {0: 3}], "gamma": ["scale", np.float32(0.01)]}
    assert_shared(SVC(kernel=kernel), grid, FORMS[form], Y, scoring=scoring)


@pytest.mark.parametrize("kernel", KERNELS)
def test_equal_rows_stay_tied(kernel):
    rows = X[np.random.default_rng(0).integers(9, size=118)]
    assert_shared(SVC(kernel=kernel), {"C": [0.1, 1]}, rows, Y[:118] % 2, scoring="roc_auc")


def margins(y, scores):
    return np.mean(scores * (2 * y - 1))


@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf"])
def test_one_fit_serves_the_values_of_c_that_it_never_reaches(kernel):
    grid = {"C": [1e6, 0.01, 1e3, 1e5, 1e4], "class_weight": [None, {0: 3}]}
    scoring = make_scorer(margins, response_method="decision_function")
    y = (X[:, 0] > 0).astype(int)  # separable
    tuner = assert_matches_grid_search(SVC(kernel=kernel), grid, X, y, cv=2, scoring=scoring)
    assert tuner.n_fits_ == 2 * 2 * 3


def test_a_bound_that_is_touched_only_on_the_way_still_counts():
    rows, y = make_classification(80, 10, n_informative=5, class_sep=2, flip_y=0, random_state=56)
    bounded, free = (SVC(kernel="poly", C=C).fit(rows, y) for C in (128, 1e4))
    assert abs(bounded.dual_coef_).max() < bounded.C
    assert not np.allclose(bounded.decision_function(rows), free.decision_function(rows))
    options = {"scoring": make_scorer(margins, response_method="decision_function")}
    options["cv"] = [(np.arange(80), np.arange(80, 160))]
    assert_matches_grid_search(
        free, {"C": [128, 1e4]}, np.tile(rows, (2, 1)), np.tile(y, 2), **options
    )


def halfway_rows():
    """Rows whose inner products lie within rounding of halfway between two float32 numbers."""
    rotation = np.linalg.qr(np.random.default_rng(0).normal(size=(70, 70)))[0]
    return np.linalg.cholesky(np.eye(70) + 0.5 + 2.0**-25) @ rotation


@pytest.mark.parametrize("settled", [True, False])
def test_products_that_could_round_either_way_round_as_in_libsvm(settled, monkeypatch):
    if not settled:
        monkeypatch.setattr(
            "cvkit.shortcuts.kernels.space.in_doubt", lambda values, error: values != values
        )
    rows, y = halfway_rows(), X[:70, 0]
    shared = SVR(kernel="precomputed").fit(KernelSpace(rows, False).kernel(Shape("linear")), y)
    own = SVR(kernel="linear").fit(rows, y)
    assert np.array_equal(shared.dual_coef_, own.dual_coef_) == settled


@pytest.mark.parametrize("kernel", KERNELS)
def test_a_kernel_of_many_blocks_gives_the_same_solution_to_the_last_bit(kernel):
    rows, y = make_classification(600, 21, flip_y=0.3, random_state=0)
    shape = Shape(kernel) if kernel == "linear" else Shape(kernel, 0.03, 0.2, 3)
    shared = SVC(kernel="precomputed").fit(KernelSpace(rows, False).kernel(shape), y)
    own = SVC(kernel=kernel, gamma=0.03, coef0=0.2).fit(rows, y)
    assert_array_equal(shared.dual_coef_, own.dual_coef_)


def test_other_arithmetic_than_libsvms_is_noticed(monkeypatch, crashes):
    monkeypatch.setattr(machines, "agrees", machines.agrees.__wrapped__)
    monkeypatch.setattr(
        "cvkit.shortcuts.kernels.space.paired_products", lambda a, b: (a * b).cumsum(-1)[..., -1]
    )
    tuner = assert_matches_grid_search(SVR(kernel="poly"), {"C": [1, 2]}, X, Y, cv=2)
    assert "rounds its kernel in another way" in prose(tuner)
    crashes.clear()


def test_a_splits_matrices_are_freed_without_the_garbage_collector():
    gc.collect()
    gc.disable()
    try:
        CVTuner(SVC(), {"C": [1, 2]}, cv=2, refit=False).fit(X, Y)
        assert not any(type(one) is KernelSpace for one in gc.get_objects())
    finally:
        gc.enable()
