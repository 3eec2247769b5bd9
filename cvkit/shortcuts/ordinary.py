"""The group of one: fit the estimator itself."""

from collections.abc import Iterator, Sequence
from typing import Any

from sklearn import config_context

from cvkit.metrics.target import Target
from cvkit.shortcuts.base import Models, Respond, Sample, Shortcut, Step, methods_of
from cvkit.splitters.rows import Array
from cvkit.utils.estimators import last_step, respond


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
            offsets = sample.offsets_at(rows)
            return lambda method, members: [respond(fitted, method, step.lend(X), offsets)]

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
