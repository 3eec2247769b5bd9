"""What a shortcut is given, and what it gives back."""

from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import cached_property
from numbers import Integral, Real
from typing import Any, ClassVar, TypeAlias

import numpy as np
from sklearn import config_context
from sklearn.base import BaseEstimator, clone

from cvkit.metrics.responses import METHODS
from cvkit.metrics.target import Target
from cvkit.shortcuts.parameters import Parameters
from cvkit.splitters.splits import Split, Splits
from cvkit.utils.identity import class_of
from cvkit.utils.private import validate_parameters
from cvkit.utils.rows import private_copy, take
from cvkit.utils.types import Array, Data, Estimator, Params

Respond: TypeAlias = Callable[[str, slice], Array | list[Any]]
"""From a method and a slice of the members to their outputs, of shape (rows, members, ...)."""
COPY_SWITCHES = ("copy", "copy_X", "copy_x")
"""With one of these off, an estimator may overwrite its input."""
CLONING = ("__sklearn_clone__", "get_params", "set_params")


class Declined(Exception):
    """A shortcut cannot match separate fits here. The message says why."""


class Role(Enum):
    """What a step does in its chain."""

    TRANSFORMER = auto()
    SAMPLER = auto()
    """It changes the training rows, and leaves the test rows alone."""
    TARGET = auto()
    """It transforms y for the steps after it, and their predictions back."""
    FINAL = auto()


class Shared(Enum):
    """What can be said about the work that candidates shared."""

    PREFIX = auto()
    SHORTCUT = auto()
    LEAVE_ONE_OUT = auto()
    DECLINED = auto()
    CRASHED = auto()
    UNUSED = auto()
    """Candidates differed only in a parameter that their other settings leave unused."""
    NOT_REACHED = auto()
    """Candidates differed only in a limit that the fit did not reach."""
    CUT = auto()
    """Deep trees were cut to serve stricter limits."""
    SEEDED = auto()
    """They would have been, but for a seed."""


@dataclass(frozen=True)
class Step:
    """One estimator as a candidate configures it. It is built only when it has to be fitted."""

    template: Estimator
    defaults: Mapping[str, Any]
    """The template's own parameters."""
    changes: Mapping[str, Any] = field(default_factory=dict)
    routes: Mapping[str, str] = field(default_factory=dict)
    """For each keyword of its `fit`, the name under which the search holds the value."""
    path: tuple[str, ...] = ()
    """The names that lead to it from the whole estimator."""
    role: Role = Role.FINAL

    def __getitem__(self, parameter: str) -> Any:
        return self.changes.get(parameter, self.defaults.get(parameter))

    @property
    def skipped(self) -> bool:
        return self.template is None or isinstance(self.template, str)

    @cached_property
    def plain(self) -> bool:
        """Whether the template is nothing but immutable settings, set in the usual way."""
        kind, settings = type(self.template), (*self.defaults.values(), *self.changes.values())
        return (
            all(getattr(kind, name, None) is getattr(BaseEstimator, name) for name in CLONING)
            and vars(self.template).keys() == self.defaults.keys() >= self.changes.keys()
            and all(isinstance(value, str | Real | None) for value in settings)
        )

    @cached_property
    def native(self) -> bool:
        """Whether only scikit-learn's own code runs when it is fitted."""
        return self.plain and class_of(self.template).startswith("sklearn.")

    @cached_property
    def methods(self) -> frozenset[str]:
        """The responses that it will have once fitted."""
        return methods_of(self.build())

    @cached_property
    def valid(self) -> bool:
        """Whether a scikit-learn estimator accepts each of its settings, taken alone."""
        try:
            validate_parameters(self.build())
        except (ValueError, AttributeError):  # a few estimators declare no constraints
            return False
        return True

    def checked_once(self) -> Any:
        """A context in which fitting does not check the settings again, if they are valid."""
        return config_context(skip_parameter_validation=(self.native and self.valid) or None)

    def refusal(self, parameters: Parameters) -> str | None:
        return parameters.refusal(type(self.template), self.defaults, self.changes)

    def lend(self, data: Any) -> Any:
        """The data itself if this step is known not to overwrite it, else a copy."""
        copies = all(self[name] for name in COPY_SWITCHES if name in self.defaults)
        return data if self.native and copies else private_copy(data)

    def build(self, **changes: Any) -> Estimator:
        """A new, unfitted estimator."""
        changes = {**self.changes, **changes}
        if self.plain:  # cloning takes a tenth of the time of a cheap fit
            estimator: Estimator = object.__new__(type(self.template))
            for name, value in (vars(self.template) | changes).items():
                setattr(estimator, name, value)
            return estimator
        estimator = clone(self.template)
        return estimator.set_params(**clone(changes, safe=False)) if changes else estimator


@dataclass(frozen=True)
class TrainingData:
    """The rows that a step is fitted on. Nothing in it may be overwritten."""

    load: Callable[[], Any]
    """Gives X, which is sliced only if somebody reads it."""
    target: Target
    params: Params
    split: Split | None = None
    prepared: Any = None
    """What the shortcut's `prepare` made for all splits."""
    peers: Sequence[Step] = ()
    """The whole group. Choices of method go by it, so that they do not depend on `n_jobs`."""
    offsets: Mapping[str, Any] = field(default_factory=dict)
    """Keywords that the final estimator needs in order to predict, for all rows of the data."""
    redraw: bool = False
    """Whether a seeded estimator may be served by another draw from the same distribution."""

    @cached_property
    def X(self) -> Any:
        return self.load()

    def offsets_at(self, rows: Array) -> dict[str, Any]:
        return {name: take(values, rows) for name, values in self.offsets.items()}

    def call(self, step: Step, method: Callable[..., Any]) -> Any:
        """Call a fitting method as scikit-learn would, on copies that it may overwrite."""
        y = () if self.target.given is None and not step.path else (self.target.original,)
        params = {k: v.copy() if isinstance(v, np.ndarray) else v for k, v in self.params.items()}
        return method(*map(step.lend, (self.X, *y)), **params)

    def fit(self, step: Step, **changes: Any) -> Estimator:
        estimator = step.build(**changes)
        self.call(step, estimator.fit)
        return estimator


@dataclass(frozen=True)
class Submodels:
    """Fitted candidates that answer together."""

    members: Sequence[int]
    """Their positions among the steps given to the shortcut."""
    methods: Collection[str]
    on: Callable[[Any, Array], Respond]
    """From X, and its rows' positions in the data, to a function that gives the outputs."""
    classes: Any = None
    n_fits: int = 1
    estimator: Estimator | None = None
    ordinary: bool = False
    """Whether this is one real fit, with the result in `estimator`."""
    facts: Sequence[tuple[Shared, str]] = ()
    """For the summary, each with the parameter that it concerns."""

    def repeated(self, counts: Array) -> "Submodels":
        """Each member as many times as it has candidates."""
        source = np.repeat(np.arange(len(counts)), counts)

        def on(X: Data, rows: Array) -> Respond:
            respond = self.on(X, rows)

            def gathered(method: str, members: slice) -> Array | list[Any]:
                first, last = source[members][[0, -1]]
                outputs, columns = respond(method, slice(first, last + 1)), source[members] - first
                return (
                    [outputs[i] for i in columns]
                    if isinstance(outputs, list)
                    else outputs[:, columns]
                )

            return gathered

        members = np.asarray(self.members)[source].tolist()
        return self if len(source) == len(counts) else replace(self, members=members, on=on)

    def as_if(self, methods: Collection[str]) -> "Submodels":
        """Offer all the real estimator's methods, so that a scorer chooses as it would there."""
        lacking = set(methods) - {"predict" if m == "codes" else m for m in self.methods}

        def on(X: Data, rows: Array) -> Respond:
            respond = self.on(X, rows)

            def checked(method: str, members: slice) -> Array | list[Any]:
                if method in lacking:
                    raise Declined(f"the scorer needs {method}")
                return respond(method, members)

            return checked

        return replace(self, methods={*self.methods, *lacking}, on=on) if lacking else self


class Shortcut:
    """A family of estimators whose candidates can share work.

    `fit` and `fit_transform` yield whichever steps they can serve. The engine fits the rest
    separately, also when a shortcut raises, so that any error is the estimator's own.
    """

    types: ClassVar[Mapping[str, Parameters]] = {}
    """The exact classes served, as "package.Class", and what is understood of each."""
    shares = ""
    """What is shared, for the summary and the manual."""
    fewest = 2
    """The smallest group for which it pays: 1 or 2."""

    def part(self, step: Step) -> Hashable:
        """Workers may divide a group, but steps of the same part stay together."""
        return None

    def refusal(self, step: Step) -> str | None:
        """Why these values of the parameters that it understands cannot be served, if so."""
        return None

    def prepare(self, steps: Sequence[Step], whole: TrainingData, splits: Splits) -> Any:
        """Work for all splits at once. Called only where no earlier step learns from the data."""
        return None

    def fit(self, steps: Sequence[Step], data: TrainingData) -> Iterator[Submodels]:
        """Fit final estimators."""
        raise Declined("it is the last step")

    def fit_transform(
        self, steps: Sequence[Step], data: TrainingData
    ) -> Iterator[tuple[int, Any, Any]]:
        """Fit transformers: each one's position, itself, and the transformed training rows."""
        raise Declined("it is not the last step")

    def leave_one_out(
        self,
        steps: Sequence[Step],
        whole: TrainingData,
        methods: Collection[str],
        scaler: Step | None,
    ) -> Iterator[tuple[Array, Submodels]]:
        """Rows, and models that answer for each as if fitted on all the others.

        `scaler` is a StandardScaler that stands just before the steps and is not yet applied.
        """
        return iter(())


def is_count(value: Any) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= 1


def is_amount(value: Any) -> bool:
    """Whether it is a finite number, zero or more."""
    return isinstance(value, Real) and 0 <= float(value) < np.inf


def methods_of(estimator: Estimator) -> frozenset[str]:
    return frozenset(name for name in METHODS if hasattr(estimator, name))


def differing(steps: Sequence[Step], parameters: Iterable[str]) -> list[str]:
    """Those of the parameters in which the steps are not all alike."""
    return [name for name in parameters if len({repr(step[name]) for step in steps}) > 1]


def weights_of(data: TrainingData) -> Array | None:
    """The sample weights, which must be the only fit parameter and be plainly valid."""
    if set(data.params) - {"sample_weight"}:
        raise Declined("it has fit parameters other than sample_weight")
    if data.params.get("sample_weight") is None:
        return None
    weight = np.asarray(data.params["sample_weight"], dtype=float)
    if weight.ndim != 1 or not (np.isfinite(weight).all() and weight.min() >= 0 < weight.max()):
        raise Declined("the weights are not one non-negative number per row")
    return weight


def looked_up(outputs: Mapping[str, Array], first_row: int, X: Data, rows: Array) -> Respond:
    """Answer from outputs already computed for the rows from `first_row` on."""
    return lambda method, members: outputs[method][rows - first_row, members]
