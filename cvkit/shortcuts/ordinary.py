"""The group of one: fit the estimator itself."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from typing import Any

from cvkit.shortcuts.base import Respond, Shortcut, Step, Submodels, TrainingData, methods_of
from cvkit.utils.estimators import last_step, respond
from cvkit.utils.types import Array, Data, Estimator


def check_usable(estimator: Estimator | None) -> None:
    """Refuse more neighbours than rows, which some of scikit-learn's code paths do not notice."""
    final = None if estimator is None else last_step(estimator)
    k, n_rows = getattr(final, "n_neighbors", None), getattr(final, "n_samples_fit_", None)
    # An outlier detector shrinks its k by itself, and then has `n_neighbors_`.
    if k is not None and n_rows is not None and k > n_rows and not hasattr(final, "n_neighbors_"):
        raise ValueError(f"n_neighbors={k} exceeds the {n_rows} training rows.")


class Ordinary(Shortcut):
    """Serves any final estimator, one at a time."""

    fewest = 1

    def fit(self, steps: Sequence[Step], data: TrainingData) -> Iterator[Submodels]:
        (step,) = steps
        with step.checked_once():
            fitted = step.template if step.skipped else data.fit(step)

        def on(X: Data, rows: Array) -> Respond:
            offsets = data.offsets_at(rows)
            return lambda method, members: [respond(fitted, method, step.lend(X), offsets)]

        classes = getattr(fitted, "classes_", None)
        yield Submodels([0], methods_of(fitted), on, classes, estimator=fitted, ordinary=True)


ORDINARY = Ordinary()


def fit_transform(step: Step, transformer: Estimator, data: TrainingData) -> Data:
    """Fit a transformer as a pipeline would, and return its training rows."""
    if hasattr(transformer, "fit_transform"):
        return data.call(step, transformer.fit_transform)
    return data.call(step, transformer.fit).transform(step.lend(data.X))


def answered_by(
    model: Estimator,
    settings: Mapping[int, Hashable],
    step: Step,
    data: TrainingData,
    *,
    derive: Callable[[Any], Estimator] | None = None,
    keyword: str | None = None,
) -> Submodels:
    """Members that one fitted model serves, each under a setting. Equal settings answer once.

    `derive` makes the model for a setting; or the model's methods take it as `keyword`.
    """
    values = list(settings.values())

    def on(X: Data, rows: Array) -> Respond:
        offsets = data.offsets_at(rows)

        def answer(method: str, setting: Hashable) -> Any:
            keywords = offsets | {keyword: setting} if keyword else offsets
            return respond(derive(setting) if derive else model, method, step.lend(X), keywords)

        def answers(method: str, members: slice) -> list[Any]:
            found = {value: answer(method, value) for value in dict.fromkeys(values[members])}
            return [found[value] for value in values[members]]

        return answers

    return Submodels(list(settings), methods_of(model), on, getattr(model, "classes_", None))
