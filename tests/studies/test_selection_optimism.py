"""What is particular to `selection_optimism`. The estimate itself is tested with the inference."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from cvkit import selection_optimism
from tests.inference.support import random_losses, tune_matrix


def test_it_is_the_tuners_estimate():
    result, tuner = selection_optimism(random_losses()), tune_matrix(random_losses())
    assert result.best_index == tuner.best_index_
    assert_allclose(
        [result.best_loss, result.optimism, *result.interval],
        [tuner.best_loss_, tuner.optimism_, *tuner.loss_interval_],
    )


def test_coin_flips_are_corrected_to_one_half():
    flips = np.random.default_rng(0).integers(2, size=(60, 100, 50))
    results = [selection_optimism(matrix, n_resamples=200) for matrix in flips]
    assert np.mean([result.best_loss for result in results]) < 0.4
    assert np.mean([result.corrected_loss for result in results]) == pytest.approx(0.5, abs=0.015)


def test_zeros_and_ones_are_a_proportion():
    assert_allclose(selection_optimism(np.zeros((50, 3))).interval, [0, 0.0713], atol=5e-5)
    assert_allclose(selection_optimism(np.ones((50, 3), bool)).interval, [0.9287, 1], atol=5e-5)


def test_negative_losses_are_not_clipped():
    shifted, plain = (selection_optimism(random_losses() + shift) for shift in (-10, 0))
    assert_allclose(np.add(shifted.interval, 10), plain.interval)


@pytest.mark.parametrize("value", [np.nan, -np.inf])
def test_a_candidate_with_a_loss_that_is_not_finite_cannot_win(value):
    broken = np.column_stack([np.where(np.arange(60), 0, value), random_losses()])
    result, expected = selection_optimism(broken), selection_optimism(random_losses())
    assert (result.best_index, result.optimism) == (expected.best_index + 1, expected.optimism)


def test_one_row_gives_no_estimate():
    result = selection_optimism([[2.0, 1.0]])
    assert result.best_index == 1
    assert np.isnan([result.optimism, *result.interval]).all()
