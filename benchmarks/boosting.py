"""Early stopping beside a fixed 1,000 rounds, and beside Optuna given the same CPU time.

Run `python -m benchmarks.boosting`; it needs Optuna besides the `test` extra. Each search tunes
LightGBM on one thread and is refitted, and its log loss or squared error is taken on a test set.
"""

import argparse
import warnings
from time import process_time

import lightgbm
import numpy as np
import optuna
from scipy.stats import loguniform, randint, t, uniform
from sklearn.base import clone, is_classifier
from sklearn.model_selection import KFold, RandomizedSearchCV, train_test_split
from threadpoolctl import threadpool_limits

from benchmarks.searches.data import frame
from benchmarks.timing import duration, machine, print_row, times
from cvkit import CVTuner

DATA = {"credit": None, "churn": None, "earnings": 8000}
SPACE = {
    "learning_rate": loguniform(0.02, 0.3),
    "num_leaves": randint(4, 64),
    "min_child_samples": randint(5, 100),
    "colsample_bytree": uniform(0.5, 0.5),
    "reg_lambda": loguniform(0.01, 30),
}
ROUNDS, PATIENCE, SHARE, N_ITER = 1000, 30, 0.15, 20


def row_losses(model, X, y):
    if not is_classifier(model):
        return (model.predict(X) - np.asarray(y)) ** 2
    return -np.log(model.predict_proba(X)[np.arange(len(y)), y])


def suggest(trial):
    """The same space, in Optuna's terms."""
    settings = {}
    for name, values in SPACE.items():
        low, high, kind = *values.support(), values.dist.name
        if kind == "randint":
            settings[name] = trial.suggest_int(name, int(low), int(high))
        else:
            settings[name] = trial.suggest_float(name, low, high, log=kind == "loguniform")
    return settings


def by_optuna(model, X, y, cv, seconds, seed):
    """Its default sampler and pruner, with the same early stopping and the same kind of refit."""

    def objective(trial):
        own, losses, rounds = clone(model).set_params(**suggest(trial)), [], []
        for fold, (train, test) in enumerate(cv.split(X)):
            strata = y.iloc[train] if is_classifier(model) else None
            fit, held = train_test_split(train, test_size=SHARE, stratify=strata, random_state=0)
            own.fit(X.iloc[fit], y.iloc[fit], eval_X=X.iloc[held], eval_y=y.iloc[held])
            losses.append(row_losses(own, X.iloc[test], y.iloc[test]).mean())
            rounds.append(own.best_iteration_)
            trial.report(np.mean(losses), fold)
            if trial.should_prune():
                raise optuna.TrialPruned
        trial.set_user_attr("rounds", round(np.median(rounds)))
        return np.mean(losses)

    study, end = (
        optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed)),
        process_time() + seconds,
    )
    while process_time() < end:
        study.optimize(objective, n_trials=1)
    fixed = {"n_estimators": study.best_trial.user_attrs["rounds"], "early_stopping_round": 0}
    return clone(model).set_params(**study.best_params, **fixed).fit(X, y), len(study.trials)


def against(losses, ours):
    """A mean loss, and by how much cvkit's exceeds it, with a 95% interval over the test rows."""
    gaps = ours - losses
    margin = t.ppf(0.975, len(gaps) - 1) * gaps.std(ddof=1) / np.sqrt(len(gaps))
    return f"{losses.mean():.4f} ({gaps.mean():+.4f} ± {margin:.4f})"


def measure(name, n_rows, seed):
    X, y = frame(name, n_rows)
    X = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
    classes = y.nunique() == 2
    X, X_test, y, y_test = train_test_split(X, y if classes else np.log(y), random_state=seed)
    kind = lightgbm.LGBMClassifier if classes else lightgbm.LGBMRegressor
    fixed, cv = kind(n_estimators=ROUNDS, verbose=-1, n_jobs=1, random_state=0), KFold(5)
    early = clone(fixed).set_params(early_stopping_round=PATIENCE)
    scoring = "neg_log_loss" if classes else "neg_mean_squared_error"
    options = {"n_iter": N_ITER, "cv": cv, "scoring": scoring, "random_state": seed}
    seconds, losses = [], []
    for search in (
        RandomizedSearchCV(fixed, SPACE, **options),
        CVTuner(early, SPACE, validation_size=SHARE, **options),
    ):
        start = process_time()
        losses.append(row_losses(search.fit(X, y).best_estimator_, X_test, y_test))
        seconds.append(process_time() - start)
    rival, n_trials = by_optuna(early, X, y, cv, seconds[1], seed)
    others = losses[0], row_losses(rival, X_test, y_test)
    cells = [*map(duration, seconds), times(seconds[0] / seconds[1]), f"{losses[1].mean():.4f}"]
    print_row(
        [
            f"{name}, {len(y):,} × {X.shape[1]}",
            *cells,
            *(against(one, losses[1]) for one in others),
            n_trials,
        ]
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    seed = parser.parse_args().seed
    warnings.simplefilter("ignore")
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    header = ["data", "1,000 rounds", "CVTuner", "ratio", "its test loss", "that of 1,000 rounds"]
    print_row([*header, "Optuna's", "Optuna's trials"])
    print_row(["---"] * (len(header) + 2))
    with threadpool_limits(1):
        for name, n_rows in DATA.items():
            measure(name, n_rows, seed)
    print(f"\n{machine()}")


if __name__ == "__main__":
    main()
