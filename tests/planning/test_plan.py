"""The plan is data: nothing here fits anything."""

import pytest
from sklearn.decomposition import PCA
from sklearn.linear_model import Ridge
from sklearn.model_selection import ParameterGrid
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import Binarizer, StandardScaler

from cvkit.planning.candidates import representatives
from cvkit.planning.chains import Depth, make_chains
from cvkit.planning.plan import leaves, make_plan, restrict


def plan_of(estimator, grid, **options):
    candidates = list(ParameterGrid(grid))
    models = representatives(estimator, candidates)
    return make_plan(make_chains(estimator, candidates, models, {}, Depth.ALL), **options)


def groups(plan):
    return [node.candidates for _, node in leaves(plan)]


PIPELINE = Pipeline([("a", StandardScaler()), ("m", KNeighborsClassifier())])


def test_one_prefix_serves_groups_that_differ_in_other_parameters():
    plan = plan_of(
        PIPELINE, {"m__p": [1, 2], "m__n_neighbors": [1, 3], "m__weights": ["uniform", "distance"]}
    )
    assert len(plan) == 1
    assert groups(plan) == [[0, 1, 4, 5], [2, 3, 6, 7]]
    assert groups(restrict(plan, {1, 4})) == [[1, 4]]


def test_replaced_steps_are_read_from_the_configured_pipeline():
    plan = plan_of(
        PIPELINE,
        {"a": ["passthrough", PCA(2), PCA(3)], "m": [GaussianNB()], "m__var_smoothing": [0.1, 0.2]},
    )
    assert [node.candidates for node in plan] == [[0, 1], [2, 3], [4, 5]]
    assert [prefix[0]["n_components"] for prefix, _ in leaves(plan)] == [None, None, 2, 2, 3, 3]
    assert [node.steps[0].build().var_smoothing for _, node in leaves(plan)] == [0.1, 0.2] * 3


def test_equal_values_of_different_types_are_different_settings():
    pipeline = Pipeline([("a", Binarizer()), ("m", Ridge())])
    assert len(plan_of(pipeline, {"a__threshold": [1, 1.0, True, 1]})) == 3


class Mine(Ridge):
    pass


@pytest.mark.parametrize(
    ("estimator", "options", "reason"),
    [
        (Mine(), {}, "subclass"),
        (Ridge(solver="sag"), {}, "solver"),
        (Ridge(), {"refusal": "no"}, "no"),
    ],
)
def test_a_declined_shortcut_leaves_groups_of_one(estimator, options, reason):
    plan = plan_of(estimator, {"alpha": [1, 2]}, **options)
    assert groups(plan) == [[0], [1]]
    assert reason in plan[0].refusal
