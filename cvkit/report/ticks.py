"""A parameter's values along the horizontal axis."""

import math
import re
import textwrap
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np

from cvkit.report.axes import CHARACTER_POINTS, plain, points
from cvkit.report.display import printable
from cvkit.utils.identity import value_key
from cvkit.utils.text import label_values, shorten
from cvkit.utils.types import Array, Axes
from cvkit.utils.validation import is_number

NOT_SET = "not set"
"""Stands for the value of a parameter that a candidate's grid does not have."""
MOST_LABELLED_NUMBERS = 8
LINE_LENGTH = 26
SLANTED_LINE_POINTS = 26
STEEP_LINE_POINTS = 13
WIDTH_OF_NUMBERS = 4
"""Of a scale of numbers that stands beside other values, in the widths of one of those."""


def place(ax: Axes, name: str, values: Sequence[Any]) -> tuple[Array, Array]:
    """Set up the axis. Returns each value's position, and whether a line may pass through it."""
    _name_axis(ax, name)
    keys = [value_key(value) for value in values]
    distinct = dict(zip(keys, values, strict=True))
    numbers = {key: value for key, value in distinct.items() if _is_finite(value)}
    joined = np.array([key in numbers for key in keys])
    # To some parameters, such as max_features, 1 and 1.0 are different settings.
    meanings = {(isinstance(value, Integral), value) for value in numbers.values()}
    on_scale = len(meanings) == len(set(numbers.values()))
    ascending = np.unique(np.array(list(numbers.values()), dtype=float))
    if on_scale and joined.all():
        _scale_numbers(ax, ascending)
        return np.array(values, dtype=float), joined
    slots = sorted((k for k in distinct if k not in numbers), key=lambda k: distinct[k] is NOT_SET)
    position: dict[Hashable, float] = {}
    marks: dict[float, str] = {}
    if on_scale and len(ascending) > MOST_LABELLED_NUMBERS:
        at, marks = _squeeze_numbers(ascending, np.array(list(numbers.values()), dtype=float))
        position = dict(zip(numbers, at, strict=True))
        ax.axvline(-0.5, color="grey", alpha=0.4, linewidth=0.8)
    else:
        slots = [*sorted(numbers, key=numbers.__getitem__), *slots]
    _label_categories(ax, [distinct[key] for key in slots], marks)
    position |= {key: index for index, key in enumerate(slots)}
    return np.array([position[key] for key in keys], dtype=float), joined


def show_settings(values: Sequence[Any]) -> list[str]:
    return list(map(printable, label_values(values)))


def tell_apart(labels: Sequence[str]) -> list[str]:
    """Number the labels that read alike."""
    total, seen, result = Counter(labels), Counter[str](), []
    for label in labels:
        seen[label] += 1
        result.append(f"{label} #{seen[label]}" if total[label] > 1 else label)
    return result


def _name_axis(ax: Axes, name: str) -> None:
    """A name too long for the axis breaks after the names of steps."""
    room = max(LINE_LENGTH, int(points(ax, ax.bbox.width) / CHARACTER_POINTS))
    lines: list[str] = []
    for piece in re.split("(?<=__)", name):
        if lines and len(lines[-1] + piece) <= room:
            lines[-1] += piece
        else:
            lines.append(piece)
    ax.set_xlabel("\n".join(plain(line, room) for line in lines))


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


def _squeeze_numbers(distinct: Array, numbers: Array) -> tuple[Array, dict[float, str]]:
    """Positions for numbers to the left of some categories, and round numbers as their ticks."""
    from matplotlib.ticker import MaxNLocator

    geometric = distinct[0] > 0 and _is_geometric(distinct)
    ends = np.log10(distinct[[0, -1]]) if geometric else distinct[[0, -1]]
    whole = geometric or (distinct == distinct.round()).all()
    locator = MaxNLocator(WIDTH_OF_NUMBERS, integer=whole, steps=[1, 2, 5, 10], min_n_ticks=1)
    ticks = [tick for tick in locator.tick_values(*ends) if ends[0] <= tick <= ends[1]]
    span = -WIDTH_OF_NUMBERS - 1, -1
    labels = [f"{10.0**tick if geometric else tick:g}" for tick in ticks]
    at = np.interp(np.log10(numbers) if geometric else numbers, ends, span)
    return at, dict(zip(np.interp(ticks, ends, span).tolist(), labels, strict=True))


def _is_geometric(distinct: Array) -> bool:
    """Whether the values span over a decade, and are spaced more evenly on a log scale."""
    positive = distinct[distinct > 0]
    if distinct[0] < 0 or len(positive) < 3 or positive[-1] < 15 * positive[0]:
        return False

    def unevenness(values: Array) -> float:
        scaled = (values - values[0]) / (values[-1] - values[0])
        return float(np.abs(scaled - np.linspace(0, 1, len(values))).max())

    return unevenness(np.log(positive)) < unevenness(positive)


def _label_categories(ax: Axes, values: Sequence[Any], marks: Mapping[float, str]) -> None:
    """Level labels if they fit, else slanted ones of up to three lines. The last is always kept.

    `marks` are the ticks of a scale of numbers to their left, if there is one.
    """
    first = -WIDTH_OF_NUMBERS - 1 if marks else 0
    room = points(ax, ax.bbox.width) / (len(values) - first)
    step = math.ceil(STEEP_LINE_POINTS / room)
    ticks, room = range((len(values) - 1) % step, len(values), step), room * step
    n_lines = int(np.clip(room // SLANTED_LINE_POINTS, 1, 3))
    wrapped = [_wrap(text, n_lines) for text in show_settings([values[tick] for tick in ticks])]
    labels = tell_apart(["\n".join(map(plain, lines)) for lines in wrapped])
    widths = np.array([max(map(len, label.split("\n"))) for label in labels]) * CHARACTER_POINTS
    # A long label has room beside short ones.
    crowded = np.convolve(widths, [0.5, 0.5]).max() > room
    angle = 30 if room >= SLANTED_LINE_POINTS else 60
    slant = {"rotation": angle, "ha": "right", "rotation_mode": "anchor", "fontsize": "small"}
    ax.set_xticks([*marks, *ticks], [*marks.values(), *labels], **(slant if crowded else {}))
    ax.set_xlim(first - 0.5, len(values) - 0.5)


def _wrap(text: str, n_lines: int) -> list[str]:
    """Lines that break after an estimator's name, and between its arguments."""
    if len(text) <= LINE_LENGTH:
        return [text]
    name, bracket, arguments = text.partition("(")
    if n_lines == 1 and " + " in name:  # of a pipeline's steps, the last says most
        return [shorten(f"… + {text.rpartition(' + ')[2]}", LINE_LENGTH)]
    lines = textwrap.wrap(name + bracket, LINE_LENGTH) + textwrap.wrap(arguments, LINE_LENGTH)
    if 0 < len(lines) <= n_lines:
        return lines
    return [*lines[: n_lines - 1], shorten(" ".join(lines[n_lines - 1 :]), LINE_LENGTH)]
