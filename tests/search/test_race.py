"""race=True against the full search."""

import numpy as np
import pytest
from joblib import parallel_config
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.base import clone
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold, StratifiedKFold, TimeSeriesSplit
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

from benchmarks.racing import regret, winners
from cvkit import BootstrapSplit, CVTuner, KFoldSplit, LeaveOneOutSplit, selection_optimism
from cvkit.inference.racing import clearly_worse
from cvkit.inference.units import UnitStatistics
from tests.inference.support import classification, random_losses, regression, tune_matrix
from tests.support import assert_identical


def fold_scores(tuner):
    return np.transpose([tuner.cv_results_[f"split{k}_test_score"] for k in range(tuner.n_splits_)])


def knn_race(**options):
    grid = {"n_neighbors": [1, 2, 10, 15, 100]}
    options = {"loss": "mse", "cv": KFoldSplit(10), "race": True} | options
    return CVTuner(KNeighborsRegressor(), grid, **options)


def test_the_comparison_is_a_paired_t_test():
    losses = random_losses(25, 200) + np.linspace(0, 1, 200)
    expected = stats.ttest_rel(losses[:, 1:], losses[:, :1], alternative="greater").pvalue < 0.01
    evidence = UnitStatistics.of_losses(losses)
    assert 0 < expected.sum() < clearly_worse(evidence, 0, to_come=0.8).sum()
    assert_array_equal(clearly_worse(evidence, 0), [False, *expected])


@pytest.mark.parametrize("groups", [None, np.arange(200) // 4], ids=["rows", "groups"])
@pytest.mark.parametrize(
    "cv", [KFoldSplit(10), KFoldSplit(4, n_repeats=2), BootstrapSplit(8), LeaveOneOutSplit()]
)
def test_the_dropped_stop_early_rank_last_and_never_win(cv, groups):
    X, y = regression(200)
    full = knn_race(cv=cv, race=False).fit(X, y, groups=groups)
    raced = knn_race(cv=cv, shortcuts=groups is None).fit(X, y, groups=groups)
    scores, dropped = fold_scores(raced), raced.dropped_
    ran = np.isfinite(scores)
    assert not full.dropped_.any()
    assert_allclose(scores[ran], fold_scores(full)[ran])
    assert_array_equal(dropped, ~ran.all(axis=1))
    assert (np.diff(ran.astype(int)) <= 0).all()
    for column in raced.cv_losses_, raced.cv_standard_errors_, raced.cv_results_["mean_test_score"]:
        assert_array_equal(np.isnan(column), dropped)
    assert (raced.cv_results_["rank_test_score"][dropped] == (~dropped).sum() + 1).all()
    assert raced.best_index_ == full.best_index_
    # Leave-one-out by row is one neighbour query, in which there is nothing to save.
    assert dropped.any() or (isinstance(cv, LeaveOneOutSplit) and groups is None)


def test_shortcuts_and_workers_change_nothing():
    data = regression(200)
    shared, separate = knn_race().fit(*data), knn_race(shortcuts=False).fit(*data)
    assert_allclose(fold_scores(shared), fold_scores(separate))
    assert_allclose(shared.loss_interval_, separate.loss_interval_)
    assert separate.n_fits_ == np.isfinite(fold_scores(separate)).sum() < 50
    with parallel_config("threading"):
        assert_identical(knn_race(shortcuts=False, n_jobs=2).fit(*data), separate)


def test_equals_are_never_dropped():
    assert not tune_matrix(random_losses(200)[:, [0, 0, 0]], race=True).dropped_.any()


@pytest.mark.parametrize("options", [{}, {"scoring": lambda m, X, y: -m.predict(X).mean()}])
def test_a_candidate_that_is_best_on_every_row_has_no_optimism(options):
    losses = random_losses(200, 1) + np.array([3, 2, 0, 1])
    tuner = tune_matrix(losses, race=True, **options)
    assert_array_equal(tuner.dropped_, [True, True, False, True])
    assert tuner.optimism_ == 0


def test_copies_of_a_row_are_one_piece_of_evidence():
    losses = np.repeat(random_losses(20, 10), 50, axis=0)
    by_group = tune_matrix(losses, race=True, params={"groups": np.arange(1000) // 50})
    assert by_group.n_fits_ > 2 * tune_matrix(losses, race=True).n_fits_


def test_one_period_cannot_decide_a_race_in_time():
    losses = random_losses(300, 2)
    losses[50:100, 0] += 2
    losses[100:, 1] += 2
    assert tune_matrix(losses, race=True, cv=TimeSeriesSplit()).best_index_ == 0


@pytest.mark.parametrize("scoring", ["roc_auc", "f1", "neg_log_loss"])
def test_other_metrics_race_too(scoring):
    raced = CVTuner(
        KNeighborsClassifier(), {"n_neighbors": [1, 15, 25]}, scoring=scoring, race=True
    )
    full = clone(raced).set_params(race=False).fit(*classification(400))
    assert raced.fit(*classification(400)).dropped_[0]
    assert raced.best_index_ == full.best_index_
    assert_allclose(raced.loss_interval_, full.loss_interval_, atol=0.02)


def test_close_rivals_stand_in_the_bootstrap_against_a_naive_loop():
    losses = random_losses(200, 15)
    losses[:, 3] *= 20
    tuner, tests = tune_matrix(losses, race=True), [t for _, t in KFoldSplit(10).split(losses)]
    n_run, filled = np.isfinite(fold_scores(tuner)).sum(axis=1), losses.copy()
    for n_done in range(9, 0, -1):
        seen = np.concatenate(tests[:n_done])
        leader = np.where(n_run >= n_done, losses[seen].mean(axis=0), np.inf).argmin()
        for lost in np.flatnonzero(n_run == n_done):
            filled[:, lost] = filled[:, leader]
            filled[seen, lost] += np.sqrt(10 / n_done) * (losses[seen, lost] - losses[seen, leader])
    close = (
        filled.mean(axis=0) <= tuner.best_loss_ + 4 * tuner.cv_standard_errors_[tuner.best_index_]
    )
    assert (close & tuner.dropped_).any()
    assert not close[3]
    expected = selection_optimism(filled[:, close | ~tuner.dropped_])
    assert_allclose(tuner.loss_interval_, expected.interval)
    assert tuner.optimism_ > selection_optimism(losses[:, ~tuner.dropped_]).optimism


def test_on_varied_data_the_winner_is_within_one_standard_error():
    regrets, shares = winners(10)
    assert regrets.max() <= 1
    assert shares.mean() < 0.8


def test_those_dropped_behind_a_leader_that_fails_are_revived():
    losses = random_losses(200, 1) + np.array([0, 3, 2.0])
    losses[list(KFoldSplit(10).split(losses))[5][1][0], 0] = -1
    with pytest.warns(match="Scoring failed"):
        raced, full = (tune_matrix(losses, race=race) for race in (True, False))
    assert (raced.best_index_, raced.dropped_.any()) == (2, False)
    assert raced.loss_interval_ == full.loss_interval_


def test_folds_in_row_order_do_not_drop_on_one_unrepresentative_fold():
    y = np.sort(np.random.default_rng(0).normal(size=500))
    losses = (y[:, None] - [-1.5, 0]) ** 2
    assert tune_matrix(losses, cv=KFold(5), race=True).best_index_ == 1


def fewest_folds_run(X, y, cv, groups=None):
    """Of a race in which one candidate is plainly worse on the rows of any fold."""
    model = KNeighborsClassifier() if y.dtype.kind == "i" else KNeighborsRegressor()
    tuner = CVTuner(model, {"n_neighbors": [15, len(y) // 2]}, cv=cv, race=True, refit=False)
    tuner.set_params(loss="log_loss" if y.dtype.kind == "i" else "mse").fit(X, y, groups=groups)
    return np.isfinite(fold_scores(tuner)).sum(axis=1).min()


def plain_table():
    X = np.random.default_rng(0).normal(size=(1000, 3))
    return X, X[:, 0] + X[:, 1]


@pytest.mark.parametrize("cv", [5, KFold(5), list(KFold(5).split(range(1000)))])
def test_folds_in_row_order_race_by_rows_where_order_does_not_matter(cv):
    X, y = plain_table()
    assert fewest_folds_run(X, y, cv) == 1
    assert fewest_folds_run(X, (y > 0).astype(int), cv) == 1


def test_blocks_of_classes_race_by_rows_only_if_the_folds_are_stratified():
    X, y = plain_table()
    rows = np.argsort(y > 0, kind="stable")
    X, y = X[rows], (y[rows] > 0).astype(int)
    assert fewest_folds_run(X, y, StratifiedKFold(5)) == 1
    assert fewest_folds_run(X, y, KFold(5)) >= 3


@pytest.mark.parametrize("kind", ["sorted", "level", "spread", "forward", "groups"])
def test_folds_that_are_no_random_samples_race_by_fold(kind):
    X, y = plain_table()
    rows = np.argsort(y) if kind == "sorted" else np.arange(1000)
    X[:, 2] += (kind == "level") * np.linspace(0, 1, 1000)
    X[:, 2] *= 1 + (kind == "spread") * np.linspace(0, 2, 1000)
    cv = list(TimeSeriesSplit(5, test_size=80).split(X)) if kind == "forward" else 5
    assert fewest_folds_run(X[rows], y[rows], cv, rows // 2 if kind == "groups" else None) >= 3


@pytest.mark.parametrize("seed", range(12))
def test_a_drop_does_not_stand_behind_a_leader_that_turns_wild(seed):
    rng = np.random.default_rng(seed)
    x = rng.lognormal(0, 0.6, (300, 1))
    y = np.sin(2 * x[:, 0]) + 0.2 * rng.normal(size=300)
    model = make_pipeline(PolynomialFeatures(), StandardScaler(), LinearRegression())
    full = CVTuner(model, {"polynomialfeatures__degree": range(1, 8)}, loss="mse").fit(x, y)
    assert regret(full, clone(full).set_params(race=True).fit(x, y).best_index_) <= 1
