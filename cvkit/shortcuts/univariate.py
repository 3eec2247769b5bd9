"""Univariate feature selection: the features are scored once, however many are kept."""

from collections.abc import Iterator, Sequence
from copy import copy
from typing import Any, ClassVar

from cvkit.shortcuts.base import Declined, Shortcut, Step, TrainingData, is_amount, is_count
from cvkit.shortcuts.parameters import Parameters


class Univariate(Shortcut):
    types: ClassVar = {
        "sklearn.SelectKBest": Parameters(varies="k", fixed="score_func"),
        "sklearn.SelectPercentile": Parameters(varies="percentile", fixed="score_func"),
    }
    shares = "one scoring of the features for every k or percentile"

    def refusal(self, step: Step) -> str | None:
        if "k" in step.defaults:
            usable = is_count(step["k"]) or (isinstance(step["k"], str) and step["k"] == "all")
        else:
            usable = is_amount(step["percentile"]) and step["percentile"] <= 100
        return None if usable else "the amount to keep is unusual"

    def fit_transform(
        self, steps: Sequence[Step], data: TrainingData
    ) -> Iterator[tuple[int, Any, Any]]:
        name, everything = ("k", "all") if "k" in steps[0].defaults else ("percentile", 100)
        scored = data.fit(steps[0], **{name: everything})
        for index, step in enumerate(steps):
            if name != "k" or step["k"] == "all" or step["k"] <= scored.n_features_in_:
                selector = copy(scored)
                setattr(selector, name, step[name])
                yield index, selector, selector.transform(data.X)
        raise Declined("k exceeds the features")
