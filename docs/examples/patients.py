"""Several visits for each patient: folds must keep patients whole.

Usage: python patients.py [folder for the figure]
"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from sklearn.neighbors import KNeighborsRegressor

from cvkit import CVTuner, KFoldSplit, plot_splits

folder = Path(sys.argv[1] if len(sys.argv) > 1 else ".")
folder.mkdir(parents=True, exist_ok=True)
rng = np.random.default_rng(0)


def simulate(n_patients, n_visits=5):
    """A patient's visits look alike, and share an effect that the features do not explain."""
    patient = np.repeat(np.arange(n_patients), n_visits)
    X = rng.normal(size=(n_patients, 4))[patient] + rng.normal(0, 0.1, size=(len(patient), 4))
    y = X[:, 0] + rng.normal(size=n_patients)[patient] + rng.normal(0, 0.3, size=len(patient))
    return X, y, patient


X, y, patient = simulate(60)
X_new, y_new, _ = simulate(2000)
model, grid, cv = KNeighborsRegressor(), {"n_neighbors": range(1, 81)}, KFoldSplit(5)
tuners = {
    "Rows shuffled": CVTuner(model, grid, loss="mse", cv=cv).fit(X, y),
    "Patients kept whole": CVTuner(model, grid, loss="mse", cv=cv).fit(X, y, groups=patient),
}
true_losses = {name: np.mean((y_new - t.predict(X_new)) ** 2) for name, t in tuners.items()}

figure, (top, bottom) = plt.subplots(
    2, 2, figsize=(10, 6), height_ratios=(1, 2), sharey="row", layout="constrained"
)
plot_splits(list(cv.split(X)), X, groups=patient, ax=top[0])
plot_splits(cv, X, groups=patient, ax=top[1])
for above, ax, (name, tuner) in zip(top, bottom, tuners.items(), strict=True):
    k, true_loss = tuner.best_params_["n_neighbors"], true_losses[name]
    print(f"{name}: k={k}, corrected loss {tuner.corrected_loss_:.2f}, true {true_loss:.2f}")
    above.set_title(name)
    ax.plot(k, true_loss, "D", color="C2", zorder=5, label="on new patients")
    tuner.plot(ax=ax)
figure.savefig(folder / "patients.png")
