"""Networks trained by epochs: a run's first epochs are each shorter run."""

from collections.abc import Hashable, Iterator, Sequence
from copy import copy
from dataclasses import replace
from typing import Any, ClassVar

from sklearn.neural_network import MLPClassifier

from cvkit.shortcuts.base import Shared, Shortcut, Step, Submodels, TrainingData, differing
from cvkit.shortcuts.iterations import NETWORK, warn_unconverged
from cvkit.shortcuts.networks.training import Training
from cvkit.shortcuts.ordinary import answered_by
from cvkit.shortcuts.parameters import Parameters, both_kinds
from cvkit.shortcuts.runs import fit_each, runs_of
from cvkit.shortcuts.self_check import Example, require_agreement
from cvkit.utils.private import replace_training
from cvkit.utils.types import Array, Data, Estimator

VARIES = ("max_iter", "learning_rate")


class Networks(Shortcut):
    types: ClassVar = both_kinds(
        {"sklearn.MLP": Parameters(varies=" ".join(VARIES), fixed=NETWORK)}
    )
    shares = "the longest run, whose first epochs are each shorter one"
    fewest = 1

    def part(self, step: Step) -> Hashable:
        return _decays(step)

    def refusal(self, step: Step) -> str | None:
        if not step.valid:
            return "its settings are unusual"
        if step["solver"] == "lbfgs":
            return "L-BFGS has no epochs"
        return "it prints each epoch" if step["verbose"] else None

    def fit(self, steps: Sequence[Step], data: TrainingData) -> Iterator[Submodels]:
        require_agreement(_fit, _example, steps[0]["solver"], bool(steps[0]["early_stopping"]))
        return _fit(steps, data)


def _example(solver: str, early_stopping: bool) -> Example:
    network = MLPClassifier((3,), solver=solver, batch_size=12, random_state=0, alpha=0.1)
    network.set_params(early_stopping=early_stopping, validation_fraction=0.3)
    network.set_params(learning_rate_init=1e-5, n_iter_no_change=1, tol=1e3, max_iter=5)
    return Example(network, [{"max_iter": 1}, {}, {"learning_rate": "adaptive"}])


def _decays(step: Step) -> bool:
    return bool(step["solver"] == "sgd" and step["learning_rate"] == "invscaling")


def _adapts(step: Step) -> bool:
    return bool(step["solver"] == "sgd" and step["learning_rate"] == "adaptive")


def _fit(steps: Sequence[Step], data: TrainingData) -> Iterator[Submodels]:
    runs = runs_of([_decays(step) for step in steps], [step["max_iter"] for step in steps])
    return fit_each(runs, lambda run: _fit_run({member: steps[member] for member in run}, data))


def _fit_run(steps: dict[int, Step], data: TrainingData) -> Submodels:
    """An adaptive rate is constant until the run first stalls, which is where a constant stops."""
    leader, ends, weights = max(steps.values(), key=_adapts), dict[int, int](), dict[int, Any]()
    network = leader.build()

    def train(X: Data, y: Array, weight: Array | None) -> None:
        training = Training(network, X, y, weight)
        for epoch, stalled in enumerate(training.epochs(), 1):
            for member in steps.keys() - ends.keys():
                stops = stalled and not _adapts(steps[member])
                if stops or epoch == steps[member]["max_iter"]:
                    ends[member], weights[epoch] = epoch, training.parts.weights()
                    if not stops:
                        warn_unconverged("The network", epoch)
            if len(ends) == len(steps):
                break
        ends.update(dict.fromkeys(steps.keys() - ends.keys(), epoch))
        network.coefs_, network.intercepts_ = weights[epoch] = training.parts.weights()

    def after(epoch: int) -> Estimator:
        shorter = copy(network)
        shorter.coefs_, shorter.intercepts_ = weights[epoch]
        return shorter

    with replace_training(network, train), leader.checked_once():
        data.call(leader, network.fit)
    alike = ([steps[member] for member in steps if ends[member] == epoch] for epoch in weights)
    names = dict.fromkeys(name for same in alike for name in differing(same, VARIES))
    models = answered_by(network, dict(sorted(ends.items())), leader, data, derive=after)
    return replace(models, facts=[(Shared.NOT_REACHED, name) for name in names])
