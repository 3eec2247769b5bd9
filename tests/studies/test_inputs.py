"""What every study must do with the forms that data takes, with workers and with bad input."""

from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest
from joblib import parallel_config
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge
from sklearn.naive_bayes import GaussianNB

from cvkit import (
    CVTuner,
    assess,
    bias_variance,
    bootstrap_fit,
    compare_folds,
    selection_optimism,
)
from tests.inference.support import classification, random_losses, regression
from tests.support import Unfittable

X, Y = regression(40)
LABELS, GROUPS = classification(40)[1], np.arange(40) % 10
RIDGES = CVTuner(Ridge(), {"alpha": [1, 30]}, cv=3)


def fitted_values(model):
    return model.theta_ if hasattr(model, "theta_") else model.coef_


STUDIES = {
    "assess": (partial(assess, cv=None, correction="burman"), "corrected_loss"),
    "bias_variance": (partial(bias_variance, n_resamples=4), "variance"),
    "bootstrap_fit": (
        partial(bootstrap_fit, statistic=fitted_values, n_resamples=9),
        "distribution",
    ),
    "compare_folds": (partial(compare_folds, n_splits=[2, 4], n_repeats=2), "loss"),
}
FORMS = {
    "lists": (np.ndarray.tolist, np.ndarray.tolist),
    "pandas": tuple(partial(kind, index=[7, 3] * 20) for kind in (pd.DataFrame, pd.Series)),
    "polars": (pl.DataFrame, pl.Series),
}


def figures(name, *arguments, **options):
    study, field = STUDIES[name]
    values = getattr(study(*arguments, **options), field)
    assert np.isfinite(values).all()
    return values


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", STUDIES)
def test_frames_and_lists_give_what_arrays_do(name, form):
    table, column = FORMS[form]
    names = column(np.array(list("abcdefghij"))[GROUPS])
    expected = figures(name, Ridge(), X, Y, groups=GROUPS)
    assert_allclose(figures(name, Ridge(), table(X), column(Y), groups=names), expected)


@pytest.mark.parametrize("dtype", ["str", "category"])
@pytest.mark.parametrize("name", ["assess", "bootstrap_fit", "compare_folds"])
def test_string_labels_give_what_integers_do(name, dtype):
    words = pd.Series(np.array(["no", "yes"])[LABELS], dtype=dtype)
    assert_allclose(figures(name, GaussianNB(), X, words), figures(name, GaussianNB(), X, LABELS))


@pytest.mark.parametrize("loss", ["zero_one", "log_loss"])
def test_632_plus_takes_string_labels(loss):
    study = partial(assess, GaussianNB(), X, loss=loss, correction=".632+")
    words = np.array(["no", "yes"])[LABELS]
    assert_allclose(study(words).corrected_loss, study(LABELS).corrected_loss)


@pytest.mark.parametrize("form", FORMS)
def test_a_loss_matrix_in_any_form(form):
    losses = random_losses(40)
    result = selection_optimism(FORMS[form][0](losses))
    assert_allclose(result.interval, selection_optimism(losses).interval)


@pytest.mark.parametrize("name", STUDIES)
def test_the_seed_decides_the_result_and_the_workers_do_not(name):
    expected = figures(name, Ridge(), X, Y)
    with parallel_config("loky"):
        assert_allclose(figures(name, Ridge(), X, Y, n_jobs=2), expected, 1e-12)
    assert not np.allclose(figures(name, Ridge(), X, Y, random_state=1), expected)


@pytest.mark.parametrize("name", ["assess", "bias_variance", "compare_folds"])
def test_a_tuner_with_one_candidate_is_that_candidate(name):
    tuner = CVTuner(Ridge(), {"alpha": [30]}, cv=2, refit=False)
    expected = figures(name, Ridge(30), X, Y, groups=GROUPS)
    assert_allclose(figures(name, tuner, X, Y, groups=GROUPS), expected)


def test_a_tuner_is_refitted_on_each_resample():
    result = bootstrap_fit(
        RIDGES, X, Y, statistic=lambda t: t.best_params_["alpha"], n_resamples=30
    )
    assert set(result.distribution) == {1, 30}


EVERYWHERE = [
    ({"y": Y[:-1]}, "39"),
    ({"groups": GROUPS[:-1]}, "39"),
    ({"groups": np.zeros(40)}, "group"),
    ({"n_jobs": 0}, "n_jobs"),
    ({"random_state": "seed"}, "random_state"),
    ({"estimator": "ridge"}, "fit method"),
]
PARTICULAR = [
    ("assess", {"correction": "632"}, "correction must be"),
    ("assess", {"correction": ".632", "cv": 5}, "needs bootstrap splits"),
    ("assess", {"correction": ".632+", "scoring": lambda *_: 0}, "metric of the predictions"),
    ("assess", {"confidence_level": 95}, "confidence_level"),
    ("compare_folds", {"scoring": ["r2", "neg_mean_squared_error"]}, "one metric"),
    ("assess", {"scoring": "r2", "loss": "mse"}, "loss"),
    ("assess", {"groups": GROUPS, "params": {"groups": GROUPS}}, "twice"),
    ("bias_variance", {"estimator": GaussianNB(), "y": LABELS}, "needs a regressor"),
    ("bias_variance", {"truth": Y[:-1]}, "truth must"),
    ("bias_variance", {"truth": np.full(40, np.nan)}, "truth must"),
    ("bias_variance", {"truth": ["a"] * 40}, "truth must"),
    ("bias_variance", {"n_resamples": 0}, "n_resamples"),
    ("bias_variance", {"param_grid": {"other": [1]}}, "other"),
    ("bias_variance", {"param_grid": []}, "param_grid"),
    ("bootstrap_fit", {"statistic": "coef_"}, "statistic must"),
    ("bootstrap_fit", {"n_resamples": 1}, "n_resamples"),
    ("bootstrap_fit", {"confidence_level": 0}, "confidence_level"),
    ("compare_folds", {"n_splits": 5}, "n_splits must"),
    ("compare_folds", {"n_splits": []}, "n_splits must"),
    ("compare_folds", {"n_splits": [2, "LOO"]}, "'loo'"),
    ("compare_folds", {"n_splits": [2, 41]}, "41"),
    ("compare_folds", {"n_repeats": 0}, "n_repeats"),
    ("compare_folds", {"n_repeats": 0, "n_splits": ["loo"]}, "n_repeats"),
]


@pytest.mark.parametrize(
    ("name", "changes", "message"),
    [*((name, *case) for name in STUDIES for case in EVERYWHERE), *PARTICULAR],
)
def test_bad_input_is_refused_before_any_fit(name, changes, message):
    with pytest.raises((ValueError, TypeError), match=message):
        STUDIES[name][0](**{"estimator": Unfittable(), "X": X, "y": Y} | changes)


def test_a_statistic_must_give_numbers():
    with pytest.raises(TypeError, match="statistic must return"):
        bootstrap_fit(Ridge(), X, Y, statistic=lambda model: None)


@pytest.mark.parametrize(
    ("losses", "options", "message"),
    [
        ([1.0, 2.0], {}, "rows × candidates"),
        (np.empty((0, 3)), {}, "rows × candidates"),
        ([["a", "b"]], {}, "losses must"),
        ([[1, 2], [3]], {}, "losses must"),
        ([[np.nan, 1], [1, np.inf]], {}, "Every candidate"),
        (X, {"groups": GROUPS[:-1]}, "groups has 39"),
        (X, {"n_resamples": 1}, "n_resamples"),
        (X, {"confidence_level": 1}, "confidence_level"),
    ],
)
def test_a_bad_loss_matrix_is_refused(losses, options, message):
    with pytest.raises(ValueError, match=message):
        selection_optimism(losses, **options)
