"""The group of one: fit the estimator itself."""

from collections.abc import Iterator, Sequence
from typing import Any

from sklearn import config_context
from sklearn.pipeline import Pipeline

from cvkit.metrics.target import Target
from cvkit.shortcuts.base import Models, Respond, Sample, Shortcut, Step, methods_of, qualified
from cvkit.splitters.rows import Array


def find_last_step(estimator: Any) -> tuple[Any, str]:
    """The estimator at the end of any pipelines, and the prefix of its parameters' names."""
    prefix = ""
    while isinstance(estimator, Pipeline) and estimator.steps:
        name, estimator = estimator.steps[-1]
        prefix += f"{name}__"
    return estimator, prefix


def last_step(estimator: Any) -> Any:
    return find_last_step(estimator)[0]


def scoring_step(estimator: Any) -> Any:
    """The estimator whose `score` is the score of this one. A subclass may have its own."""
    while qualified(estimator) in ("sklearn.Pipeline", "imblearn.Pipeline") and estimator.steps:
        estimator = estimator.steps[-1][1]
    return estimator


def check_usable(estimator: Any) -> None:
    """Refuse more neighbours than rows, which some of scikit-learn's code paths do not notice."""
    final = last_step(estimator)
    k, n_rows = getattr(final, "n_neighbors", None), getattr(final, "n_samples_fit_", None)
    # An outlier detector shrinks its k by itself, and then has `n_neighbors_`.
    if k is not None and n_rows is not None and k > n_rows and not hasattr(final, "n_neighbors_"):
        raise ValueError(f"n_neighbors={k} exceeds the {n_rows} training rows.")


class Ordinary(Shortcut):
    """Serves any estimator, one at a time."""

    fewest = 1

    def fit(self, steps: Sequence[Step], sample: Sample) -> Iterator[Models]:
        (step,) = steps
        fitted = step.template if step.skipped else self._fit(step, sample)

        def on(X: Any, rows: Array) -> Respond:
            return lambda method, members: [getattr(fitted, method)(step.lend(X))]

        classes = getattr(fitted, "classes_", None)
        yield Models([0], methods_of(fitted), on, classes, estimator=fitted, ordinary=True)

    def _fit(self, step: Step, sample: Sample) -> Any:
        """Settings that scikit-learn has accepted on one split are not checked on the next."""
        if step.accepted:
            with config_context(skip_parameter_validation=True):
                return sample.fit(step)
        fitted = sample.fit(step)
        step.accepted = step.native
        return fitted

    def fit_transform(
        self, steps: Sequence[Step], sample: Sample
    ) -> Iterator[tuple[int, Any, Any]]:
        (step,) = steps
        fitted = step.build()
        if hasattr(fitted, "fit_transform"):
            yield 0, fitted, sample.call(step, fitted.fit_transform)
        else:
            yield 0, fitted, sample.call(step, fitted.fit).transform(step.lend(sample.X))


ORDINARY = Ordinary()


def transformed(step: Step, X: Any, target: Target) -> Any:
    """X after a transformer that is fitted on all of it."""
    _, _, result = next(ORDINARY.fit_transform([step], Sample(lambda: X, target, {})))
    return result
