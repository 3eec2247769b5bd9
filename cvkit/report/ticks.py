"""A parameter's values along the horizontal axis."""

import math
import textwrap
from collections import Counter
from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np

from cvkit.planning.candidates import value_key
from cvkit.report.axes import plain, points
from cvkit.report.display import printable
from cvkit.utils.text import shorten, show_value
from cvkit.utils.types import Array, Axes
from cvkit.utils.validation import is_number

NOT_SET = "not set"
"""Stands for the value of a parameter that a candidate's grid does not have."""
MOST_LABELLED_NUMBERS = 8
LINE_LENGTH = 26
CHARACTER_POINTS = 6.5
SLANTED_LINE_POINTS = 26


def place(ax: Axes, name: str, values: Sequence[Any]) -> tuple[Array, Array]:
    """Set up the axis. Returns each value's position, and whether a line may pass through it."""
    ax.set_xlabel(plain(name))
    keys = [value_key(value) for value in values]
    distinct = dict(zip(keys, values, strict=True))
    numbers = {key: value for key, value in distinct.items() if _is_finite(value)}
    joined = np.array([key in numbers for key in keys])
    # To some parameters, such as max_features, 1 and 1.0 are different settings.
    meanings = {(isinstance(value, Integral), value) for value in numbers.values()}
    if joined.all() and len(meanings) == len(set(numbers.values())):
        _scale_numbers(ax, np.unique(np.array(list(numbers.values()), dtype=float)))
        return np.array(values, dtype=float), joined
    order = [*sorted(numbers, key=numbers.__getitem__), *(k for k in distinct if k not in numbers)]
    _label_categories(ax, [distinct[key] for key in order])
    position = {key: index for index, key in enumerate(order)}
    return np.array([position[key] for key in keys], dtype=float), joined


def show_setting(value: Any) -> str:
    return printable(value) if isinstance(value, str) else show_value(value)


def tell_apart(labels: Sequence[str]) -> list[str]:
    """Number the labels that read alike."""
    total, seen, result = Counter(labels), Counter[str](), []
    for label in labels:
        seen[label] += 1
        result.append(f"{label} #{seen[label]}" if total[label] > 1 else label)
    return result


def _is_finite(value: Any) -> bool:
    return is_number(value) and isinstance(value, Real) and math.isfinite(value)


def _scale_numbers(ax: Axes, distinct: Array) -> None:
    from matplotlib.ticker import MaxNLocator

    whole, geometric = (distinct == distinct.round()).all(), _is_geometric(distinct)
    if geometric and distinct[0] > 0:
        ax.set_xscale("log")
    elif geometric:
        ax.set_xscale("symlog", linthresh=distinct[1])
    apart = (distinct[1:] >= 1.5 * distinct[:-1]).all() and len(distinct) <= MOST_LABELLED_NUMBERS
    if len(distinct) == 1 or (geometric and whole and apart):
        ax.set_xticks(distinct, [f"{value:g}" for value in distinct])
        ax.set_xticks([], minor=True)
    elif whole and not geometric:
        ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))


def _is_geometric(distinct: Array) -> bool:
    """Whether the values span over a decade, and are spaced more evenly on a log scale."""
    positive = distinct[distinct > 0]
    if distinct[0] < 0 or len(positive) < 3 or positive[-1] < 15 * positive[0]:
        return False

    def unevenness(values: Array) -> float:
        scaled = (values - values[0]) / (values[-1] - values[0])
        return float(np.abs(scaled - np.linspace(0, 1, len(values))).max())

    return unevenness(np.log(positive)) < unevenness(positive)


def _label_categories(ax: Axes, values: Sequence[Any]) -> None:
    """Level labels if they fit, else slanted ones of up to three lines. The last is always kept."""
    width = points(ax, ax.bbox.width)
    step = math.ceil(len(values) * SLANTED_LINE_POINTS / width)
    ticks = range((len(values) - 1) % step, len(values), step)
    texts, room = [show_setting(values[tick]) for tick in ticks], width / len(ticks)
    n_lines = int(np.clip(room // SLANTED_LINE_POINTS, 1, 3))
    wrapped = [_wrap(text, n_lines) for text in texts]
    longest = max(len(line) for lines in wrapped for line in lines)
    slant = {"rotation": 30, "ha": "right", "rotation_mode": "anchor", "fontsize": "small"}
    labels = tell_apart(["\n".join(map(plain, lines)) for lines in wrapped])
    ax.set_xticks(ticks, labels, **(slant if longest * CHARACTER_POINTS > room else {}))
    ax.set_xlim(-0.5, len(values) - 0.5)


def _wrap(text: str, n_lines: int) -> list[str]:
    """Lines that break after an estimator's name, and between its arguments."""
    if len(text) <= LINE_LENGTH:
        return [text]
    name, bracket, arguments = text.partition("(")
    lines = textwrap.wrap(name + bracket, LINE_LENGTH) + textwrap.wrap(arguments, LINE_LENGTH)
    if 0 < len(lines) <= n_lines:
        return lines
    return [*lines[: n_lines - 1], shorten(" ".join(lines[n_lines - 1 :]), LINE_LENGTH)]
