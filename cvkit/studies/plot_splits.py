"""A picture of how a `cv` splits the user's data."""

from typing import Any

from cvkit.metrics.target import Target
from cvkit.report.splits import draw_splits
from cvkit.report.splitting import warn_of_guesses
from cvkit.search.inputs import check_data
from cvkit.splitters.choice import Dataset, choose_splitter
from cvkit.splitters.rolling import RollingOriginSplit
from cvkit.splitters.splits import make_splits
from cvkit.splitters.time_sources import find_dates
from cvkit.utils.rows import count_rows, group_codes, most_classes
from cvkit.utils.types import Axes, Data


def plot_splits(cv: Any, X: Data, y: Data = None, *, groups: Any = None, ax: Axes = None) -> Any:
    """Draw which rows each split trains and tests on, and return the matplotlib Axes.

    Rows are sorted by time or by group, where there is one, and dates label them. At most 30
    splits and a sample of 500 rows are drawn, and the axes' labels say so.

    Parameters
    ----------
    cv : splitter, iterable of splits, int or None
        As for `CVTuner`. An integer or None stratifies if y holds class labels.
    X : array-like of n_rows rows
    y, groups : array-like of shape (n_rows,), optional
        Classes and groups get a strip of their own.
    ax : Axes, optional

    Examples
    --------
    >>> from cvkit import RollingOriginSplit, plot_splits
    >>> ax = plot_splits(RollingOriginSplit(4, gap=2), range(60))
    >>> [text.get_text() for text in ax.get_legend().get_texts()]
    ['unused', 'train', 'test']
    """
    X, y, params = check_data(X, y, {"groups": groups})
    n_rows, target = count_rows(X), Target.of(y, classifier=True)
    codes = group_codes(groups)
    classes = target.classes
    if classes is not None and target.numeric and len(classes) > most_classes(n_rows):
        classes = None
    data = Dataset(X, y, groups, None if classes is None else "classifier")
    splitter, reason = choose_splitter(cv, data, seed=0)
    warn_of_guesses(reason)
    # Groups are not checked here: seeing a leak is one reason to draw the splits.
    splits = make_splits(splitter, X, y, params, None)
    times = None
    if isinstance(splitter, RollingOriginSplit):
        times, codes = splitter.times(X, y, groups), None
    elif groups is None:
        found = (d for d in find_dates(X, y) if d.complete and d.orders_rows)
        times = next((dates.read() for dates in found), None)
    return draw_splits(splits, None if classes is None else target, codes, times, ax)
