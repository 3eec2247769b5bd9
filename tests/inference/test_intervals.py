"""Intervals where the sample shows little or no spread."""

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import cohen_kappa_score, make_scorer
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

from cvkit import CVTuner, assess, selection_optimism
from tests.support import prose

Y = np.arange(20) % 2
X = Y[:, None]


def unseen(trials):
    """Wilson's upper limit for no failures."""
    return 1 / (1 + trials / stats.norm.ppf(0.975) ** 2)


@pytest.mark.parametrize(
    ("scoring", "trials"), [("accuracy", 10), ("f1", 5 * 1.5 / 1.7), ("neg_brier_score", 10)]
)
def test_the_trials_are_groups(scoring, trials):
    groups = np.arange(500) // 50
    tuner = CVTuner(KNeighborsClassifier(), {}, scoring=scoring)
    tuner.fit(groups[:, None] % 2, groups % 2, groups=groups)
    assert tuner.loss_interval_ == pytest.approx((0, unseen(trials)))


def test_the_trials_of_a_loss_matrix_are_groups():
    result = selection_optimism(np.zeros((500, 2)), groups=np.arange(500) // 50)
    assert result.interval == pytest.approx((0, unseen(10)))


@pytest.mark.parametrize(
    ("scoring", "high"),
    [
        ("neg_brier_score", unseen(20)),
        ("neg_log_loss", np.log(2) * unseen(20)),
        (make_scorer(cohen_kappa_score), 2 * unseen(15 * 1.5 / 1.7)),
    ],
)
def test_a_perfect_score_keeps_a_width(scoring, high):
    tuner = CVTuner(DecisionTreeClassifier(), {}, scoring=scoring).fit(X, Y)
    assert tuner.loss_interval_ == pytest.approx((0, high), abs=1e-12)


def test_an_unknown_score_without_spread_has_no_interval():
    options = {"scoring": lambda model, X, y: np.mean(model.predict(X) == y)}
    tuner = CVTuner(DecisionTreeClassifier(), {}, **options).fit(X, Y)
    assert tuner.corrected_score_ == 1
    assert np.isnan(tuner.score_interval_).all()
    assert "spread is unknown" in prose(tuner)
    assert "spread is unknown" in " ".join(
        str(assess(DecisionTreeClassifier(), X, Y, **options)).split()
    )


class OwnScore(DecisionTreeClassifier):
    def score(self, X, y):
        return np.mean(self.predict(X) == y)


@pytest.mark.parametrize("n_wrong", [0, 1])
def test_a_classifiers_own_score_stays_in_range(n_wrong):
    y = np.where(np.arange(20) < n_wrong, 1, Y)
    low, high = CVTuner(OwnScore(), {}).fit(X, y).score_interval_
    assert 0.6 < low < 0.85
    assert high == 1


def test_rows_of_a_group_that_differ_in_label_are_worth_more_trials():
    rng, groups = np.random.default_rng(0), np.arange(1500) // 50
    X = rng.normal(size=(1500, 1))
    y = X[:, 0] + rng.normal(size=1500) > 0
    by_row, by_group = (
        CVTuner(KNeighborsClassifier(), {}).fit(X, y, groups=g) for g in (None, groups)
    )
    assert np.ptp(by_group.loss_interval_) < 1.5 * np.ptp(by_row.loss_interval_)
