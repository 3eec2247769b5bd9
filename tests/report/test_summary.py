from dataclasses import replace
from time import process_time
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import expon, randint, uniform
from sklearn.linear_model import Lasso, LinearRegression, Ridge
from sklearn.model_selection import GroupKFold, KFold, LeaveOneOut, ParameterGrid
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier as KNN
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures

from cvkit import CVTuner
from cvkit.report.display import number
from cvkit.report.edges import open_side
from cvkit.report.notes import LEAKAGE, list_notes
from cvkit.report.summary import summarise
from tests.inference.support import classification
from tests.report.support import AWKWARD, Page, Scripted, escaped, search
from tests.support import warnings_of

BAYES = GaussianNB(), {"var_smoothing": [5, 1e-9, 1]}


def notes(tuner):
    """All but those on skill, and the note on leakage, which always comes last."""
    *others, last = list_notes(tuner._result)
    assert last == LEAKAGE
    return [note for note in others if "from y alone" not in note]


def words(tuner):
    return " ".join(tuner.summary().split())


def test_text_and_html_state_the_tuners_figures():
    tuner = search({"a": [1, 2, 3]}, lambda a: abs(a - 2), confidence_level=0.9)
    low, high = map(number, tuner.loss_interval_)
    for shown in (words(tuner), Page(tuner.summary()._repr_html_()).text):
        assert "3 candidates, 4 splits" in shown
        assert "Winner a=2, by the lowest CV loss" in shown
        assert f"CV loss {number(tuner.best_loss_)} (mean absolute error)" in shown
        assert "standard error" not in shown
        assert f"No skill {number(-tuner.estimates()['baseline'][0])}" in shown
        assert f"Optimism {number(tuner.optimism_)} (" in shown
        assert f"loss {number(tuner.corrected_loss_)}, 90% interval {low} to {high}" in shown
        assert "Fits 12" in shown
        assert "not leakage" in shown
    assert notes(tuner) == []


def test_a_missing_estimate_or_winner_has_its_reason():
    assert "not estimated: optimism=None" in words(search({"a": [1, 2]}, float, optimism=None))
    tuner = search({"a": [1]}, float, loss=None, scoring=["r2", "explained_variance"], refit=False)
    assert "Winner none Optimism not estimated: there are several metrics" in words(tuner)
    assert notes(tuner) == []


def test_scores_that_differ_only_by_rounding_tie():
    scores = {0: [0.3, 0.2, 0.1], 1: [0.1, 0.2, 0.3], 2: [0, 0, 0]}

    def scoring(model, X, y):
        return scores[model.level_][int(X[0, 0])]

    tuner = CVTuner(Scripted(int), {"a": [0, 1, 2]}, scoring=scoring, cv=KFold(3))
    tuner.fit(np.arange(3)[:, None], [0.5, 2.5, 1.5])
    assert notes(tuner) == [
        "A tie: the winner shares its result with a=1. The first in grid order wins."
    ]


def test_a_parameter_with_no_effect_is_named_and_has_no_edge():
    tuner = search({"a": [1, 2, 3], "b": [5, 6, 7]}, lambda a, b: abs(a - 2))
    tie, idle = notes(tuner)
    assert tie.startswith("A tie: the winner shares its result with 2 others, such as a=2, b=6.")
    assert idle == "b has no effect on the result."


@pytest.mark.parametrize(
    ("grid", "script"),
    [
        ({"a": [1, 2], "b": [1, 2]}, lambda a, b: 1 if a == 1 else 1 + b),
        ({"b": [1, 2, 0]}, lambda b: b / b),
        ([{"a": [1], "b": [1, 2]}, {"a": [2], "b": [3]}], lambda a, b: a),
    ],
    ids=["matters elsewhere", "one value fails", "one value is never compared"],
)
def test_no_effect_is_not_claimed_without_proof(grid, script):
    assert not any("no effect" in note for note in notes(search(grid, script)))


def test_a_winner_on_the_edge():
    assert notes(search({"a": [2, 3, 4]}, lambda a: 9 - a)) == [
        "a=4 is on the edge of the grid: a larger value may do better."
    ]


def test_a_level_curve_does_not_point_past_the_edge():
    (note,) = notes(search({"a": [2, 3, 4]}, lambda a: max(a, 3)))
    assert note.startswith("A tie")


def test_the_one_se_choice_on_the_edge_is_not_said_to_improve_there():
    tuner = search({"alpha": [2, 3, 4]}, lambda alpha: alpha / 1000, selection="one_se")
    assert notes(tuner) == [
        "The best result, at alpha=2, is on the edge of the grid: a smaller value may do better.",
        "alpha=4 is on the edge of the grid: the rule may prefer a larger value.",
    ]
    assert f"standard error is {number(tuner.cv_standard_errors_[0])}" in words(tuner)


def side(name, candidates):
    return open_side(name, 0, SimpleNamespace(candidates=candidates, edges=None)) or ""


@pytest.mark.parametrize(
    ("values", "script", "edge"),
    [
        (randint(2, 20), lambda a: abs(a - 17), None),
        (range(2, 200), lambda a: abs(a - 190), None),
        (randint(2, 5), lambda a: 9 - a, "larger"),
        (uniform(0, 1), float, None),
        (expon(), lambda a: 9 - a, None),
    ],
)
def test_a_random_search_is_judged_by_the_range_sampled(values, script, edge):
    found = [note for note in notes(search({"a": values}, script, n_iter=9)) if "edge" in note]
    assert [f"a {edge} value" in note for note in found] == [True] * bool(edge)


def test_a_score_is_shown_in_its_own_units():
    tuner = CVTuner(*BAYES, scoring=["roc_auc", "neg_brier_score"], refit="roc_auc")
    shown, found = words(tuner.fit(*classification(90))), tuner.estimates()
    low, high = map(number, tuner.score_interval_)
    assert f"CV score {number(tuner.best_score_)} (roc auc)" in shown
    assert f"score {number(tuner.corrected_score_)}, 95% interval {low} to {high}" in shown
    brier = [number(-found[key][1]) for key in ("score", "corrected", "high", "low", "baseline")]
    assert "brier_score {} {} {} to {} {}".format(*brier) in shown
    assert "1 - " not in shown


def test_a_winner_without_skill_is_pointed_out():
    X, y = classification(200)
    rare = np.random.default_rng(1).random(200) < 0.13
    grid = {"n_neighbors": [51, 71]}
    assert "always predicting the commonest" in words(CVTuner(KNN(), grid).fit(X, rare))
    assert "better than" not in words(CVTuner(KNN(), grid).fit(X, y))


def test_one_candidate_is_no_selection():
    shown = words(search({"a": [1]}, float))
    assert "nothing was selected" in shown
    assert "Optimism" not in shown
    assert "95% interval" in shown


def test_nearly_dependent_columns_get_advice():
    x = np.random.default_rng(0).uniform(50, 230, size=(80, 1))
    model = make_pipeline(PolynomialFeatures(), LinearRegression())
    tuner = CVTuner(model, {"polynomialfeatures__degree": [1, 5]}, cv=LeaveOneOut(), loss="mse")
    work, advice = tuner.fit(x, np.sin(x[:, 0])).summary().split("Notes")
    assert "dependent" not in work
    assert "StandardScaler" in advice


def test_groups_are_mentioned_under_any_metric():
    tuner = CVTuner(*BAYES, scoring=lambda model, X, y: model.score(X, y), cv=GroupKFold(3))
    assert "12 groups" in words(tuner.fit(*classification(60), groups=np.arange(60) % 12))


@pytest.mark.parametrize(
    ("name", "values", "expected"),
    [
        ("C", [1, 10, 100], "smaller"),
        ("C", [100, 1, 10], "larger"),
        ("C", [10, 1, 100], ""),
        ("alpha", [0, 1, 10], ""),
        ("knn__n_neighbors", [1, 3, 5], ""),
        ("knn__n_neighbors", [3, 5, 7], "smaller"),
        ("max_depth", np.arange(1, 4), ""),
        ("max_depth", [8, 2, None], ""),
        ("max_depth", [8, 2, -1], ""),
        ("max_depth", [-1, 2, 8], ""),
        ("max_depth", [2, 8, None], "smaller"),
        ("min_samples_split", [2, 5, 10], ""),
        ("l1_ratio", [1, 0.5, 0.1], ""),
        ("max_features", [1.0, 0.5], ""),
        ("max_features", [0.8, 0.5, "sqrt"], "larger"),
        ("k", [20, 10, "all"], ""),
        ("random_state", [3, 2, 1], ""),
        ("fit_intercept", [True, False], ""),
        ("a", [1j, 2j], ""),
        ("a", [np.ones(2), 1, 2], ""),
        ("a", [3, 2, np.ones(2)], "larger"),
    ],
)
def test_an_edge_is_open_only_if_values_lie_beyond_it(name, values, expected):
    assert side(name, [{name: value} for value in values]) == expected


def test_each_model_has_its_own_edge():
    grids = [{"m": [Lasso()], "m__alpha": [1, 0.1]}, {"m": [Ridge()], "m__alpha": [1, 100]}]
    assert side("m__alpha", list(ParameterGrid(grids))) == "larger"


def test_failed_candidates_are_counted_with_their_cause():
    count, cause = notes(search({"a": [0, 1, 2, 3]}, lambda a: abs(2 / a - 1)))
    assert count == "1 of 4 candidates failed, and cannot win."
    assert cause.startswith("Failed: a=0 on split 0: ZeroDivisionError")


def test_dropped_candidates_are_counted():
    tuner = search({"a": range(6)}, float, race=True, cv=10)
    assert notes(tuner) == [f"The race dropped {tuner.dropped_.sum()} of 6 candidates."]


def test_losses_that_are_not_finite_are_counted():
    def scoring(model, X, y):
        return np.nan if model.level_ else 1.0

    tuner = search({"a": [0, 1]}, float, loss=None, scoring=scoring)
    assert notes(tuner) == ["1 of 2 candidates had a loss that is not finite, and cannot win."]
    assert "score not finite" in tuner.plot().get_legend_handles_labels()[1]


@pytest.mark.parametrize(
    ("dated", "cv", "phrase"),
    [(True, None, "forward in time"), (False, None, "keep that order"), (False, 5, "in row order")],
)
def test_the_order_of_the_rows_is_noted(dated, cv, phrase):
    month = np.arange(48)
    X = pd.DataFrame({"month": month}, pd.date_range("2020", periods=48) if dated else None)
    tuner, _ = warnings_of(CVTuner(Ridge(), {}, cv=cv).fit, X, month + 3 * np.sin(month))
    assert phrase in " ".join(tuner.summary().split())


@pytest.mark.parametrize("text", AWKWARD)
def test_users_text_stays_text(text):
    def script(value):
        if value == "bad":
            raise ValueError(text)
        return 1

    def loss(y_true, y_pred):
        return np.abs(y_true - y_pred)

    loss.__name__ = text
    tuner = search({text: [text, "bad"]}, script, loss=loss)
    page = Page(tuner.summary()._repr_html_())
    for shown in (words(tuner), page.text):
        assert f"Winner {escaped(text)}={text!r}" in shown
        assert f"({escaped(text)}), 95% interval" in shown
        assert f"ValueError: {escaped(text.splitlines()[0])}" in shown
    assert "script" not in page.tags


def test_a_hundred_thousand_candidates_take_seconds_at_most():
    candidates = list(ParameterGrid({"a": range(1, 1001), "b": range(100)}))
    losses, none = np.repeat(np.linspace(2, 1, 1000), 100), np.zeros(100_000, dtype=bool)
    small = search({}, float)._result
    metric = replace(small.metric, losses=losses, errors=losses)
    result = replace(
        small, candidates=candidates, best=99_900, metric=metric, failed=none, dropped=none
    )
    start = process_time()
    summary = summarise(result)
    assert process_time() - start < 5
    assert "a=1000 is on the edge" in summary
    assert "b has no effect" in summary
