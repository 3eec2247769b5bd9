"""Put CV curves beside the true test curve, and split the loss into bias and variance.

Usage: python true_curve.py [folder for the figure]
"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from sklearn.neighbors import KNeighborsRegressor

from cvkit import CVTuner, KFoldSplit, LeaveOneOutSplit, bias_variance

folder = Path(sys.argv[1] if len(sys.argv) > 1 else ".")
folder.mkdir(parents=True, exist_ok=True)
rng = np.random.default_rng(0)


def simulate(n_rows):
    """Features, noisy targets and noise-free targets. The noise has variance 1."""
    X = rng.uniform(-3, 3, size=(n_rows, 1))
    truth = 2 * np.sin(1.5 * X[:, 0])
    return X, truth + rng.normal(size=n_rows), truth


X, y, truth = simulate(200)
X_new, y_new, _ = simulate(10_000)
ks = [1, 2, 3, 4, 6, 8, 11, 15, 20, 27, 36, 48, 64]
model, grid = KNeighborsRegressor(), {"n_neighbors": ks}

fits = [KNeighborsRegressor(k).fit(X, y) for k in ks]
curves = {"true test loss": np.array([np.mean((y_new - fit.predict(X_new)) ** 2) for fit in fits])}
for name, cv in (("leave-one-out", LeaveOneOutSplit()), ("10-fold", KFoldSplit(10))):
    curves[name] = CVTuner(model, grid, loss="mse", cv=cv).fit(X, y).cv_losses_
parts = bias_variance(model, X, y, param_grid=grid, truth=truth)
print(parts)

figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
for (name, losses), style in zip(curves.items(), ("k-", "C0--", "C1-."), strict=True):
    best = losses.argmin()
    print(
        f"{name}: lowest at k={ks[best]}, whose true loss is {curves['true test loss'][best]:.3f}"
    )
    left.plot(ks, losses, style, marker="*", markersize=11, markevery=[best], label=name)
left.set(title="Fits on these 200 rows", xscale="log", ylabel="mean squared error")
left.legend(loc="upper center", title="★ marks the minimum")
parts.plot(ax=right).set_title(f"Bias and variance of fits on {parts.train_size} rows")
for ax in (left, right):
    ax.set_xticks([1, 2, 4, 8, 16, 32, 64], [1, 2, 4, 8, 16, 32, 64])
    ax.set_xlabel("neighbours, k")
figure.savefig(folder / "true_curve.png")
