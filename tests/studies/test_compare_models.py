import pickle

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose
from scipy.stats import ttest_rel
from sklearn import config_context
from sklearn.base import clone
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import (
    GridSearchCV,
    KFold,
    StratifiedKFold,
    cross_val_predict,
    cross_val_score,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.semi_supervised import SelfTrainingClassifier
from xgboost import XGBRanker

from cvkit import CVTuner, assess, compare_models
from cvkit.report.display import number
from tests.inference.support import classification, regression
from tests.report.support import AWKWARD, Page, cut_off, drawn_texts, escaped

X, Y = classification(120)
BAYES = GaussianNB()


def knn(**options):
    return CVTuner(KNeighborsClassifier(), {"n_neighbors": [1, 5, 15]}, **options)


def test_each_model_has_the_estimates_of_its_own_search():
    scoring, given = ["roc_auc", "neg_brier_score"], knn()
    result = compare_models({"knn": given, "bayes": BAYES}, X, Y, scoring=scoring, cv=4)
    frame = pd.DataFrame(pickle.loads(pickle.dumps(result)).estimates()).set_index("model")
    for name, tuner in {"knn": knn(), "bayes": CVTuner(BAYES, {})}.items():
        alone = tuner.set_params(scoring=scoring, refit="roc_auc", cv=4).fit(X, Y)
        pd.testing.assert_frame_equal(
            frame.loc[name].reset_index(drop=True), pd.DataFrame(alone.estimates())
        )
    for place, metric in enumerate(scoring):
        estimate, low, high = result.difference("knn", "bayes", metric)
        assert estimate == pytest.approx(
            frame.corrected.iloc[place] - frame.corrected.iloc[2 + place]
        )
        assert_allclose(result.difference("bayes", "knn", metric), (-estimate, -high, -low))
    assert result.difference("knn", "bayes") == result.difference("knn", "bayes", "roc_auc")
    assert result.tuners["knn"].predict(X).shape == Y.shape
    assert not hasattr(given, "best_params_")
    assert given.scoring is None


def test_two_plain_models_are_paired_row_by_row():
    """The rows left out of a draw vary about 1.31 times as much as a mean over all rows."""
    X, y = regression(300)
    models = {"a": LinearRegression(), "b": KNeighborsRegressor()}
    errors = [(cross_val_predict(model, X, y, cv=5) - y) ** 2 for model in models.values()]
    expected = ttest_rel(*errors[::-1]).confidence_interval()
    estimate, low, high = compare_models(models, X, y, loss="mse", cv=5).difference("a", "b")
    assert estimate == pytest.approx(np.mean(expected))
    assert high - low == pytest.approx(1.1 * 1.31 * np.ptp(expected), rel=0.08)


@pytest.mark.parametrize("cv", [lambda: KFold(4, shuffle=True), lambda: KFold(4).split(X)])
def test_splits_that_cannot_be_repeated_are_still_shared(cv):
    result = compare_models({"a": knn(), "b": BAYES, "c": knn(random_state=5)}, X, Y, cv=cv())
    assert result.difference("a", "c") == (0, 0, 0)


def test_groups_and_weights_reach_every_model():
    groups, weight = np.arange(120) % 15, np.linspace(1, 3, 120)
    pipeline = make_pipeline(StandardScaler(), LogisticRegression())
    models = {"plain": BAYES, "tuned": CVTuner(pipeline, {"logisticregression__C": [0.1, 1]})}
    result = compare_models(models, X, Y, groups=groups, params={"sample_weight": weight})
    alone = clone(models["tuned"]).fit(
        X, Y, groups=groups, logisticregression__sample_weight=weight
    )
    assert_allclose(result.tuners["tuned"].cv_losses_, alone.cv_losses_)
    assert "bootstrap of 15 groups" in repr(result)


def test_another_librarys_search_is_nested():
    search = GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [1, 15]}, cv=3)
    result = compare_models({"search": search, "bayes": BAYES}, X, Y, cv=3)
    assert result.estimates()["score"][0] == pytest.approx(
        cross_val_score(search, X, Y, cv=3).mean()
    )


@pytest.mark.parametrize(
    ("own", "given"),
    [
        ({"cv": 3, "scoring": "f1"}, {}),
        ({"cv": StratifiedKFold(3), "scoring": "f1"}, {"cv": 3, "scoring": "f1"}),
        ({"scoring": "f1", "optimism": None}, {"cv": 3, "scoring": ["recall", "f1"]}),
        ({"scoring": ["recall", "f1"], "refit": "f1"}, {"cv": 3}),
    ],
)
def test_a_tuners_own_settings_serve_all_if_nothing_contradicts_them(own, given):
    found = compare_models({"bayes": BAYES, "knn": knn(**own)}, X, Y, **given)
    expected = compare_models({"bayes": BAYES, "knn": knn()}, X, Y, cv=3, scoring="f1")
    assert found.difference("knn", "bayes") == pytest.approx(expected.difference("knn", "bayes"))


class Unfittable(GaussianNB):
    def fit(self, X, y):
        raise SystemExit("a fit was attempted")


@pytest.mark.parametrize(
    ("others", "options", "message"),
    [
        ({}, {}, "two or more"),
        ({"b": knn(cv=3)}, {"cv": 5}, "'b' has its own cv"),
        ({"b": knn(cv=3), "c": knn(cv=4)}, {}, "'c' has its own cv"),
        ({"b": knn(scoring="f1")}, {"scoring": "roc_auc"}, "'b' has its own scoring"),
        ({"b": knn(scoring="f1"), "c": knn(loss="brier")}, {}, "'c' has its own loss"),
        ({"b": knn(aggregate="folds")}, {"aggregate": "pooled"}, "its own aggregate"),
        ({"b": knn(refit=lambda results: 0)}, {}, "refit function"),
        ({"b": Ridge()}, {}, "give a loss or a scoring"),
    ],
)
def test_a_contradiction_is_refused_before_any_fit(others, options, message):
    with pytest.raises(ValueError, match=message):
        compare_models({"a": Unfittable(), **others}, X, Y, **options)


def test_an_error_names_its_model():
    with pytest.raises(ValueError, match="finite score") as raised:
        compare_models({"a": BAYES, "b": LogisticRegression(C=-1)}, X, Y)
    assert "'b'" in raised.value.__notes__[0]
    with pytest.raises(KeyError, match="no model 'c'"):
        compare_models({"a": BAYES, "b": knn()}, X, Y).difference("a", "c")


@pytest.mark.parametrize("loss", [None, "brier"])
def test_the_table_and_the_plot_show_the_differences_in_the_metrics_units(loss):
    result = compare_models(
        {"knn": knn(), "bayes": BAYES, "one": KNeighborsClassifier(1)}, X, Y, loss=loss
    )
    estimate, *ends = (-1 if loss else 1) * np.array(result.difference("bayes", "one"))
    line = "bayes - one {} {} to {}".format(*map(number, (estimate, *sorted(ends))))
    for shown in (" ".join(repr(result).split()), Page(result._repr_html_()).text):
        assert line in shown
        assert "confidence_level=0.9834" in shown
    left, right = result.plot()
    assert right.lines[0].get_xdata()[2] == pytest.approx(estimate)
    assert_allclose(
        left.lines[0].get_xdata().astype(float), np.abs(result.estimates()["corrected"])
    )
    assert not any(map(cut_off, (left, right)))
    pyplot.close("all")


@pytest.mark.parametrize("text", AWKWARD)
def test_users_text_stays_text(text):
    result = compare_models({text: BAYES, "b": KNeighborsClassifier()}, X, Y, cv=3)
    page = Page(result._repr_html_())
    assert f"{escaped(text)} - b" in page.text
    assert "script" not in page.tags
    assert "MATH" not in drawn_texts(result.plot()[0])
    pyplot.close("all")


def test_two_perfect_models_may_still_differ():
    models = {"a": BAYES, "b": KNeighborsClassifier()}
    estimate, low, high = compare_models(models, X + 99 * Y[:, None], Y, cv=3).difference("a", "b")
    assert low < -0.02 < estimate == 0 < 0.02 < high


def test_a_search_that_was_cut_short_is_pointed_out():
    short = knn(max_time=0, shortcuts=False)
    result = compare_models({"a": BAYES, "b": short}, X, Y, cv=KFold(3).split(X))
    assert "b: max_time ran out with 2 candidates" in repr(pickle.loads(pickle.dumps(result)))


def test_routed_weights_need_no_scorer():
    params = {"sample_weight": np.linspace(1, 3, 120)}
    models = {"a": GaussianNB(), "b": GaussianNB(var_smoothing=9)}
    expected = compare_models(models, X, Y, params=params).difference("a", "b")
    with config_context(enable_metadata_routing=True):
        models = {name: one.set_fit_request(sample_weight=True) for name, one in models.items()}
        assert compare_models(models, X, Y, params=params).difference("a", "b") == expected


def in_both_orders(models, *data, **options):
    for names in (list(models), list(models)[::-1]):
        result = compare_models({name: models[name] for name in names}, *data, **options)
        assert result.estimates()["model"] == names
        yield pd.DataFrame(result.estimates()).set_index("model").sort_index()


def test_unlabelled_rows_are_scored_for_no_model():
    y = np.where(np.arange(len(Y)) % 5 < 2, -1, Y)
    models = {"plain": BAYES, "semi": SelfTrainingClassifier(BAYES)}
    first, second = in_both_orders(models, X, y, cv=5, scoring="accuracy")
    pd.testing.assert_frame_equal(first, second)
    assert_allclose(first.score["semi"], 1 - assess(models["semi"], X, y, cv=5).loss)


def test_a_rankers_queries_stay_whole_for_every_model():
    frame = pd.DataFrame({"x": X[:, 0], "qid": np.arange(len(X)) // 6})
    models = {"plain": Ridge(), "ranker": XGBRanker(n_estimators=3, n_jobs=1)}
    first, second = in_both_orders(models, frame, Y, loss="mse")
    pd.testing.assert_frame_equal(first, second)
    alone = assess(models["ranker"], frame, Y, loss="mse")
    assert_allclose(first.score["ranker"], -alone.loss)


def test_a_metric_is_known_by_the_name_that_is_printed():
    result = compare_models({"a": knn(), "b": BAYES}, X, Y, scoring=["roc_auc", "neg_log_loss"])
    assert result.difference("a", "b", "log_loss") == result.difference("a", "b", "neg_log_loss")
