"""A trending monthly series: shuffled folds flatter it, and forward splits do not.

Usage: python time_series.py [folder for the figure]
"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.metrics import root_mean_squared_error
from sklearn.neighbors import KNeighborsRegressor

from cvkit import CVTuner, KFoldSplit, plot_splits

folder = Path(sys.argv[1] if len(sys.argv) > 1 else ".")
folder.mkdir(parents=True, exist_ok=True)
rng = np.random.default_rng(0)

month = np.arange(168)
dates = pd.date_range("2010-01-01", periods=len(month), freq="MS")
X = pd.DataFrame({"month": month}, dates)
y = pd.Series(0.2 * month + 2 * np.sin(month * np.pi / 6) + rng.normal(0, 0.5, len(month)), dates)
past, future = slice(None, "2021"), slice("2022", None)

model, grid = KNeighborsRegressor(), {"n_neighbors": range(1, 13)}
tuners = {
    "Shuffled folds": CVTuner(model, grid, loss="rmse", cv=KFoldSplit(5)),
    "Forward splits": CVTuner(model, grid, loss="rmse"),  # the default under a datetime index
}

figure, axes = plt.subplot_mosaic(
    [["series", "series"], list(tuners)], figsize=(10, 6), layout="constrained"
)
axes["series"].plot(y, color="grey", label="observed")
future_losses = {}
for (name, tuner), style in zip(tuners.items(), ("C3-", "C2--"), strict=True):
    forecast = tuner.fit(X[past], y[past]).predict(X[future])
    future_losses[name] = root_mean_squared_error(y[future], forecast)
    losses = f"CV RMSE {tuner.best_loss_:.1f}, in the future {future_losses[name]:.1f}"
    print(f"{name}: {losses}")
    axes["series"].plot(y[future].index, forecast, style, label=f"forecast, {name.lower()}")
    plot_splits(tuner.cv_, X[past], ax=axes[name]).set_title(f"{name}: {losses}")
axes["series"].set(title="Twelve years to learn from, and two to forecast", ylabel="y")
axes["series"].legend()
figure.savefig(folder / "time_series.png")
