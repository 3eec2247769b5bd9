"""The calibration gates on fewer data sets. The benchmark runs them in full."""

from dataclasses import replace

import pytest

from benchmarks.calibration import comparisons, metrics
from benchmarks.calibration.designs import DESIGNS, GATED, Gate
from benchmarks.calibration.study import DEFAULT, RAW, Errors, run

RACING = next(design for design in DESIGNS if design.name == "racing, noise")
SIZES = {"KNN regression": 200, "subsets noise": 10, "KNN regression, groups": 300}


@pytest.mark.parametrize(
    "design", [*GATED, replace(RACING, gate=GATED[0].gate)], ids=lambda design: design.name
)
def test_the_default_passes_a_gate_that_the_raw_loss_fails(design):
    results = run(replace(design, n_sets=SIZES.get(design.name, 100), n_nested=0))
    assert not results[DEFAULT].failures(design.gate, slack=2)
    assert results[RAW].failures(design.gate, slack=2)


def test_each_limit_of_a_gate_can_fail():
    errors = Errors([(0.1, -0.1, 0.3), (0.3, 0.1, 0.5)])
    assert errors.failures(Gate((0.19, 0.21), 0.23, 0.5, 0.41)) == []
    assert errors.failures(Gate((0, 0.19), 0.22, 0.6, 0.39)) == [
        "bias",
        "RMSE",
        "coverage",
        "width",
    ]


def named(designs, name, n_sets):
    return replace(next(design for design in designs if design.name == name), n_sets=n_sets)


def test_every_metric_is_covered_where_the_raw_score_is_not():
    design = named(metrics.OPEN, "KNN, 30% of 100 rows", 60)
    results = metrics.run(
        replace(design, scoring=("roc_auc", "f1", "precision"), cv=metrics.folds(5))
    )
    short = {key for key, one in results.items() if one.failures(Gate(coverage=0.92), slack=2)}
    assert {method for _, _, method in short} == {RAW}
    assert results["roc_auc", "roc_auc", DEFAULT].width.value < 0.33


def test_a_hundred_candidates_do_not_beat_one_on_noise():
    _, results = comparisons.run(
        replace(named(comparisons.OPEN, "noise: 100 candidates, 1", 20), cv=5)
    )
    assert results[comparisons.DEFAULT][1] <= 0.05 < results[comparisons.PAIRED][1]
