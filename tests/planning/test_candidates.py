import numpy as np
import pytest
from scipy import stats
from scipy.stats import loguniform
from sklearn.datasets import load_diabetes
from sklearn.linear_model import Ridge
from sklearn.model_selection import RandomizedSearchCV

from cvkit import CVTuner
from cvkit.planning.candidates import list_candidates
from tests.support import assert_same_scores

X, Y = load_diabetes(return_X_y=True)


@pytest.mark.parametrize("seed", [lambda: 3, lambda: np.random.RandomState(3)])
@pytest.mark.parametrize(
    "grid",
    [
        {"alpha": stats.loguniform(1e-3, 10), "fit_intercept": [True, False]},
        {"alpha": range(1, 50), "fit_intercept": [True, False]},
        [{"alpha": stats.expon()}, {"solver": ["svd"]}],
    ],
)
def test_n_iter_draws_randomized_search_candidates(grid, seed):
    ours, theirs = (
        s(Ridge(), grid, n_iter=6, cv=3, random_state=seed()).fit(X, Y)
        for s in (CVTuner, RandomizedSearchCV)
    )
    assert ours.cv_results_["params"] == theirs.cv_results_["params"]
    assert_same_scores(ours, theirs)


@pytest.mark.parametrize("n_parameters", [2, 5])
def test_n_iter_never_builds_the_grid(n_parameters):
    grid = {f"p{index}": range(10**6) for index in range(n_parameters)}
    assert len({tuple(c.values()) for c in list_candidates(grid, 20, 0)}) == 20


def test_a_distribution_needs_n_iter():
    with pytest.raises(TypeError, match="Set n_iter"):
        CVTuner(Ridge(), {"alpha": stats.expon()}).fit(X, Y)


def test_param_distributions_is_the_spelling_of_a_random_search():
    X, y = load_diabetes(return_X_y=True)
    options = {"param_distributions": {"alpha": loguniform(0.01, 10)}, "cv": 3, "random_state": 4}
    ours, theirs = (kind(Ridge(), **options).fit(X, y) for kind in (CVTuner, RandomizedSearchCV))
    assert ours.cv_results_["params"] == theirs.cv_results_["params"]
    assert ours.best_score_ == pytest.approx(theirs.best_score_)
    for given in {}, {"param_grid": {}, **options}:
        with pytest.raises(ValueError, match="either param_grid or param_distributions"):
            CVTuner(Ridge(), **given).fit(X, y)
