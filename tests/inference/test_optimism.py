"""The default estimate against its exact properties, and against a slow and obvious version."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn import config_context, metrics
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from cvkit import BootstrapSplit, CVTuner, KFoldSplit, selection_optimism
from cvkit.inference.intervals import wilson
from cvkit.utils.validation import draw_seed
from tests.inference.support import classification, random_losses, regression, tune_matrix, width


def by_function(losses):
    result = selection_optimism(losses)
    return result.optimism, result.corrected_loss, *result.interval


def by_tuner(losses):
    tuner = tune_matrix(losses)
    return tuner.optimism_, tuner.corrected_loss_, *tuner.loss_interval_


both_ways = pytest.mark.parametrize("estimate", [by_function, by_tuner])


@both_ways
def test_no_choice_means_no_optimism(estimate):
    losses = random_losses()
    assert estimate(losses)[0] > 0.05
    assert estimate(losses[:, :1])[0] == 0
    assert estimate(losses[:, [0, 0, 0]])[0] == 0
    assert estimate(np.column_stack([losses, losses.min(axis=1) * 0.99]))[0] == 0


@both_ways
def test_duplicating_candidates_changes_nothing(estimate):
    losses = random_losses()
    assert_allclose(estimate(np.tile(losses, 3)), estimate(losses), 1e-12)


@both_ways
def test_an_affine_change_of_loss_carries_over(estimate):
    losses = random_losses()
    expected = 3 * np.array(estimate(losses)) + [0, 7, 7, 7]
    assert_allclose(estimate(3 * losses + 7), expected, 1e-12)


@pytest.mark.parametrize("cv", [None, KFoldSplit(5, n_repeats=3), BootstrapSplit(30)], ids=repr)
@pytest.mark.parametrize("loss", [None, "zero_one", lambda y, predicted: y != predicted])
def test_no_errors_in_fifty_rows_gives_the_wilson_interval(cv, loss):
    y = np.arange(50) % 2
    tuner = CVTuner(KNeighborsClassifier(), {"n_neighbors": [1, 3]}, cv=cv, loss=loss)
    assert_allclose(tuner.fit(y[:, None], y).loss_interval_, [0, 0.0713], atol=5e-5)


@pytest.mark.parametrize(("errors", "level"), [(0, 0.95), (3, 0.9), (20, 0.99), (40, 0.95)])
def test_wilson_against_scipy(errors, level):
    expected = stats.binomtest(errors, 40).proportion_ci(level, method="wilson")
    assert_allclose(wilson(errors / 40, 40, level), expected, atol=1e-12)


def slow_bootstrap(losses_of, unit_of_row, pick=np.argmin, choose_by=None):
    """`losses_of` takes how often each row counts, and gives each candidate's loss."""
    n_units, everything = unit_of_row.max() + 1, losses_of(np.ones(len(unit_of_row)))
    winner, chosen, actual = pick(everything), [], []
    for draw in np.random.default_rng(draw_seed(0)).integers(n_units, size=(1000, n_units)):
        counts = np.bincount(draw, minlength=n_units)[unit_of_row]
        if (counts == 0).any():
            left_out = losses_of(counts == 0)
            chosen.append(left_out[pick((choose_by or losses_of)(counts))])
            actual.append(left_out[winner])
    gap = max(0, min(np.mean(chosen) - np.mean(actual), max(chosen) - everything[winner]))
    margin = stats.t.ppf(0.975, n_units - 1) * np.std(chosen, ddof=1)
    return everything[winner] + gap, margin


def mean_of(losses, weight=1.0):
    return lambda counts: np.average(losses, axis=0, weights=counts * weight)


def assert_estimate(tuner, centre, low, high):
    assert tuner.optimism_ > 0
    assert_allclose([tuner.corrected_loss_, *tuner.loss_interval_], [centre, max(low, 0), high])


def shares(cv, X, weight):
    """What each row weighs in a mean of folds."""
    total = np.zeros(len(X))
    for _, test in cv.split(X):
        total[test] += weight[test] / weight[test].sum()
    return total


@pytest.mark.parametrize("n_groups", [3, 11, 60])
def test_a_matrix_against_the_slow_bootstrap(n_groups):
    losses, groups = random_losses(), np.arange(60) % n_groups
    centre, margin = slow_bootstrap(mean_of(losses), groups)
    result = selection_optimism(losses, groups=groups)
    skew = margin**2 / (2 * centre) if n_groups <= 20 else 0
    expected = centre, max(centre - margin, 0), centre + margin + skew
    assert_allclose([result.corrected_loss, *result.interval], expected)


def test_uneven_folds_against_the_slow_bootstrap():
    losses, cv = random_losses(25), KFoldSplit(10, n_repeats=2)
    weight = shares(cv, losses, np.ones(25))
    centre, margin = slow_bootstrap(mean_of(losses, weight), np.arange(25))
    assert_estimate(tune_matrix(losses, cv=cv), centre, centre - margin, centre + margin)


def test_rmse_is_worked_in_squares():
    losses = random_losses()
    centre, margin = slow_bootstrap(mean_of(losses**2), np.arange(60))
    expected = np.sqrt([centre, max(centre - margin, 0), centre + margin])
    assert_estimate(tune_matrix(losses, loss="rmse"), *expected)


def test_unequal_weights_raise_the_upper_end():
    losses, weight = random_losses(), np.random.default_rng(1).lognormal(size=60)
    losses_of = mean_of(losses, shares(KFoldSplit(10), losses, weight))
    centre, margin = slow_bootstrap(losses_of, np.arange(60))
    tuner = tune_matrix(losses, params={"sample_weight": weight})
    assert_estimate(tuner, centre, centre - margin, centre + margin + margin**2 / (2 * centre))


def test_equal_weights_change_nothing():
    weighted = tune_matrix(random_losses(), params={"sample_weight": np.full(60, 2.5)})
    assert_allclose(weighted.loss_interval_, tune_matrix(random_losses()).loss_interval_)


def test_bootstrap_splits_lower_the_lower_end():
    losses, cv = random_losses(), BootstrapSplit(30)
    weight, (train, _) = shares(cv, losses, np.ones(60)), next(cv.split(losses))
    centre, margin = slow_bootstrap(mean_of(losses, weight), np.arange(60))
    low = centre - margin * np.sqrt(60 / len(set(train)))
    assert_estimate(tune_matrix(losses, cv=cv), centre, low, centre + margin)


def test_the_one_se_rule_is_replayed():
    losses = random_losses()
    tuner = tune_matrix(losses, selection="one_se", simpler={"column": "larger"})

    def pick(means):
        limit = means.min() + tuner.cv_standard_errors_[means.argmin()]
        return np.flatnonzero(means <= limit)[-1]

    centre, margin = slow_bootstrap(mean_of(losses), np.arange(60), pick)
    assert_estimate(tuner, centre, centre - margin, centre + margin)
    assert tuner.optimism_ != tune_matrix(losses).optimism_


def test_pooled_r2_is_replayed():
    (X, y), grid = regression(), {"n_neighbors": [5, 9, 15]}
    options = {"scoring": "r2", "aggregate": "pooled", "keep_predictions": True}
    tuner = CVTuner(KNeighborsRegressor(), grid, cv=KFoldSplit(5), **options).fit(X, y)
    order = np.argsort(tuner.held_out()["row"])
    predicted = np.column_stack([tuner.held_out(j)["y_pred"][order] for j in range(3)])

    def losses_of(counts):
        truth = np.tile(y[:, None], 3)
        return 1 - metrics.r2_score(
            truth, predicted, sample_weight=counts, multioutput="raw_values"
        )

    # A draw chooses by R² itself, and is judged by Tukey's pseudo-values around it.
    left_out = np.array([losses_of(np.arange(60) != row) for row in range(60)])
    pseudo = losses_of(np.ones(60)) + 59 * (left_out.mean(axis=0) - left_out)
    centre, margin = slow_bootstrap(mean_of(pseudo), np.arange(60), choose_by=losses_of)
    assert_estimate(tuner, centre, centre - margin, centre + margin)


def test_an_opaque_scorer_is_replayed_on_folds():
    losses = random_losses()
    tuner = tune_matrix(losses, scoring=lambda model, X, y: -model.predict(X).mean())
    by_fold = np.array([losses[test].mean(axis=0) for _, test in KFoldSplit(10).split(losses)])
    centre, margin = slow_bootstrap(mean_of(by_fold), np.arange(10))
    assert_estimate(tuner, centre, centre - margin, centre + margin)


def test_batches_change_nothing():
    expected = by_function(random_losses())
    with config_context(working_memory=0.05):
        assert_allclose(by_function(random_losses()), expected, 1e-12)


def test_the_level_moves_only_the_interval():
    narrow, wide = (tune_matrix(random_losses(), confidence_level=c) for c in (0.5, 0.95))
    assert narrow.optimism_ == wide.optimism_
    assert_allclose(width(wide) / width(narrow), stats.t.ppf(0.975, 59) / stats.t.ppf(0.75, 59))


def test_a_failed_candidate_takes_no_part():
    losses = random_losses()
    broken = np.column_stack([np.where(np.arange(60), 0, -1), losses])
    with pytest.warns(Warning, match="a negative value"):
        assert_allclose(by_tuner(broken), by_tuner(losses))


@pytest.mark.parametrize("scoring", ["accuracy", "f1", "balanced_accuracy", "roc_auc"])
def test_scores_mirror_losses_and_stay_in_range(scoring):
    tuner = CVTuner(KNeighborsClassifier(), {"n_neighbors": [1, 3, 7]}, scoring=scoring)
    low, high = tuner.fit(*classification(30)).loss_interval_
    assert 0 <= low < tuner.corrected_loss_ < high <= 1
    assert_allclose(tuner.corrected_score_, tuner.best_score_ - tuner.optimism_)
    assert_allclose(tuner.score_interval_, [1 - high, 1 - low])


def test_a_candidate_with_one_enormous_loss_does_not_swamp_the_estimate():
    steady = random_losses(100, 1)
    wild = 0.9 * steady
    wild[0] = 1e9
    result = selection_optimism(np.hstack([steady, wild]))
    assert 0 < result.optimism < 0.5 * result.best_loss
    assert result.interval[1] < 3 * result.best_loss
