"""optimism="nested" against a naive nested loop on the same folds."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from cvkit import BootstrapSplit, CVTuner, HoldoutSplit, KFoldSplit, RollingOriginSplit
from tests.inference.support import classification, regression, width
from tests.support import Unfittable

KS = [1, 3, 6, 10, 15, 22]


def mse(folds):
    return np.mean([np.mean((y - predicted) ** 2) for y, predicted in folds])


def pooled_mse(folds):
    return mse([np.concatenate(folds, axis=1)])


def rmse(folds):
    return np.sqrt(mse(folds))


def pooled_r2(folds):
    return 1 - r2_score(*np.concatenate(folds, axis=1))


def auc(folds):
    return 1 - np.mean([roc_auc_score(*fold) for fold in folds])


def naive_nested(X, y, cv, loss_of, *, one_se=False, groups=None):
    """Also the winners. The mean of the neighbours' labels is a classifier's probability too."""

    def held_out(k, train, test):
        return y[test], KNeighborsRegressor(k).fit(X[train], y[train]).predict(X[test])

    splits, outer, winners = list(cv.split(X, y, groups)), [], []
    for i, (train, test) in enumerate(splits):
        others = [s[1] for j, s in enumerate(splits) if j != i and j // 4 == i // 4]
        inner = [[held_out(k, np.setdiff1d(train, fold), fold) for fold in others] for k in KS]
        losses = np.array([loss_of(folds) for folds in inner])
        best = losses.round(12).argmin()
        if one_se:
            error = np.std([loss_of([fold]) for fold in inner[best]], ddof=1) / np.sqrt(3)
            best = np.flatnonzero(losses <= losses[best] + error)[-1]
        winners.append(best)
        outer.append(held_out(KS[best], train, test))
    return loss_of(outer), winners


@pytest.mark.parametrize("shortcuts", [True, False])
@pytest.mark.parametrize(
    ("loss_of", "options", "n_repeats", "groups"),
    [
        (mse, {"loss": "mse"}, 1, None),
        (mse, {"loss": "mse"}, 2, None),
        (pooled_mse, {"loss": "mse"}, 1, np.arange(62) % 13),
        (mse, {"loss": "mse", "selection": "one_se"}, 2, None),
        (mse, {"scoring": ["r2", "neg_mean_squared_error"]}, 1, None),
        (rmse, {"loss": "rmse"}, 1, None),
        (pooled_r2, {"scoring": "r2", "aggregate": "pooled"}, 2, None),
        (auc, {"scoring": "roc_auc"}, 1, None),
    ],
)
def test_against_a_naive_loop(loss_of, options, n_repeats, groups, shortcuts):
    X, y = classification(62, 3) if loss_of is auc else regression(62, 3)
    model = KNeighborsClassifier() if loss_of is auc else KNeighborsRegressor()
    cv = KFoldSplit(4, n_repeats=n_repeats)
    expected, winners = naive_nested(
        X, y, cv, loss_of, one_se="selection" in options, groups=groups
    )
    assert len(set(winners)) > 1
    options = options | {"cv": cv, "shortcuts": shortcuts, "refit": "neg_mean_squared_error"}
    tuner = CVTuner(model, {"n_neighbors": KS}, optimism="nested", **options)
    tuner.fit(X, y, groups=groups)
    assert_allclose(tuner.corrected_loss_, expected)
    assert_allclose(tuner.optimism_, expected - tuner.best_loss_, atol=1e-12)


def test_a_fit_serves_two_pairs_of_folds_and_only_the_centre_moves():
    options = {"loss": "mse", "cv": KFoldSplit(10), "shortcuts": False}
    plain, nested = (
        CVTuner(Ridge(), {"alpha": [1, 10]}, optimism=optimism, **options).fit(*regression())
        for optimism in ("bootstrap", "nested")
    )
    assert (plain.n_fits_, nested.n_fits_) == (2 * 10, 2 * (10 + 45))
    assert_allclose(nested.cv_losses_, plain.cv_losses_)
    assert_allclose(width(nested), width(plain))
    assert_allclose(np.mean(nested.loss_interval_), nested.corrected_loss_)


@pytest.mark.parametrize(
    "cv", [2, HoldoutSplit(n_repeats=5), BootstrapSplit(5), RollingOriginSplit()], ids=repr
)
def test_splits_that_are_not_k_fold_are_refused_before_any_fit(cv):
    with pytest.raises(ValueError, match="needs K-fold splits"):
        CVTuner(Unfittable(), {"setting": [0, 1]}, cv=cv, optimism="nested").fit(*regression())
