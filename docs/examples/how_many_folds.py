"""The bias, variance and MSE of a CV estimate against the number of folds, by simulation.

Usage: python how_many_folds.py [folder for the figure]
"""

import sys
import warnings
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from sklearn.linear_model import LinearRegression

from cvkit import compare_folds

folder = Path(sys.argv[1] if len(sys.argv) > 1 else ".")
folder.mkdir(parents=True, exist_ok=True)
rng = np.random.default_rng(0)
n_data_sets, n_rows, beta = 200, 50, np.full(8, 0.5)
n_splits = (2, 3, 5, 10, "loo")

# These rows are independent, but the test of their order flags about one data set in a hundred.
warnings.filterwarnings("ignore", "The rows are ordered")
estimates, true_losses = [], []
for _ in range(n_data_sets):
    X = rng.normal(size=(n_rows, len(beta)))
    y = X @ beta + rng.normal(size=n_rows)
    result = compare_folds(LinearRegression(), X, y, n_splits=n_splits, loss="mse", n_repeats=1)
    estimates.append(result.loss)
    # With standard normal features and noise, a linear fit's loss on new rows is known exactly.
    fit = LinearRegression().fit(X, y)
    true_losses.append(1 + fit.intercept_**2 + np.sum((fit.coef_ - beta) ** 2))

errors = {
    "target: the loss given this training set": np.array(estimates) - np.c_[true_losses],
    "target: the mean loss over fresh training sets": np.array(estimates) - np.mean(true_losses),
}
measures = {
    "Bias": lambda error: error.mean(axis=0),
    "Variance of the error": lambda error: error.var(axis=0),
    "Mean squared error": lambda error: np.mean(error**2, axis=0),
}

figure, axes = plt.subplots(1, 3, figsize=(10, 3.6), layout="constrained")
names = [*map(str, n_splits[:-1]), f"n = {n_rows}"]
for ax, (title, measure) in zip(axes, measures.items(), strict=True):
    for (target, error), style in zip(errors.items(), ("o-", "x--"), strict=True):
        ax.plot(names, measure(error), style, label=target)
        print(f"{title}, {target}: {measure(error).round(3)}")
    ax.axhline(0, color="grey", linewidth=0.8)
    ax.set(title=title, xlabel="number of folds, K")
figure.legend(*ax.get_legend_handles_labels(), loc="outside lower center", ncols=2, frameon=False)
figure.savefig(folder / "how_many_folds.png")
