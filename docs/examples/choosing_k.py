"""Choose k on pure noise and on real data, and see why the best CV score flatters.

Usage: python choosing_k.py [folder for the figures]
"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_breast_cancer
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from cvkit import CVTuner, KFoldSplit

folder = Path(sys.argv[1] if len(sys.argv) > 1 else ".")
folder.mkdir(parents=True, exist_ok=True)


def tune_on_noise(seed):
    """The labels are coin flips, so every model's true error rate is 0.5."""
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(100, 5)), rng.integers(2, size=100)
    grid = {"n_neighbors": range(1, 30, 2)}
    return CVTuner(KNeighborsClassifier(), grid, loss="zero_one", cv=KFoldSplit(10)).fit(X, y)


on_noise = [tune_on_noise(seed) for seed in range(100)]
best = np.array([tuner.best_loss_ for tuner in on_noise])
corrected = np.array([tuner.corrected_loss_ for tuner in on_noise])
typical = on_noise[np.abs(best - np.median(best)).round(6).argmin()]
print(f"Noise, mean of {len(best)} data sets: {best.mean():.3f}, corrected {corrected.mean():.3f}")

pipeline = Pipeline([("scale", StandardScaler()), ("knn", KNeighborsClassifier())])
real = CVTuner(pipeline, {"knn__n_neighbors": range(1, 51)}, loss="zero_one")
real.fit(*load_breast_cancer(return_X_y=True))
print(real.summary())

figure, axes = plt.subplots(1, 2, figsize=(10, 4.2), layout="constrained")
axes[0].axhline(0.5, color="grey", linestyle=":", label="true error")
for ax, tuner, name in zip(axes, (typical, real), ("Pure noise", "Breast cancer"), strict=True):
    tuner.plot(ax=ax)
    losses = f"best CV error {tuner.best_loss_:.3f}, corrected {tuner.corrected_loss_:.3f}"
    ax.set(title=f"{name}: {losses}", xlabel="neighbours, k", ylabel="error rate")
    ax.title.set_fontsize("medium")
figure.savefig(folder / "choosing_k.png")

figure, ax = plt.subplots(figsize=(7, 3.2), layout="constrained")
edges = np.arange(0.255, 0.66, 0.02)
for name, values in (("best CV error", best), ("corrected", corrected)):
    ax.hist(values, edges, alpha=0.6, label=f"{name}, mean {values.mean():.3f}")
ax.axvline(0.5, color="black", linestyle=":", label="true error")
ax.set(xlabel="error rate", ylabel="data sets of pure noise")
ax.locator_params(axis="y", integer=True)
ax.legend(loc="upper left", fontsize="small")
figure.savefig(folder / "optimism_on_noise.png")
