"""Searches whose losses are known, and ways to read a plot or a page as a user sees it."""

from html.parser import HTMLParser

import numpy as np
from matplotlib.text import Text
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.model_selection import KFold

from cvkit import CVTuner
from tests.support import warnings_of

AWKWARD = ["<script>alert(1)</script>", "$x$", r"$\frac$", "a\nb", "a\\$b$", "_hidden", "\x1b[2J"]


class Scripted(RegressorMixin, BaseEstimator):
    """Takes any parameters, and predicts the number that `script` gives for them."""

    def __init__(self, script, **settings):
        self.script, self.settings = script, settings

    def get_params(self, deep=True):
        return {"script": self.script, **self.settings}

    def set_params(self, **settings):
        self.settings.update(settings)
        return self

    def __sklearn_clone__(self):
        return Scripted(self.script, **self.settings)

    def fit(self, X, y):
        self.level_ = self.script(*self.settings.values())
        return self

    def predict(self, X):
        return np.full(len(X), float(self.level_))


def search(grid, script, **options):
    """A tuner whose loss is `script` of the values, in order of name, plus a little noise."""
    y = -np.random.default_rng(0).uniform(0, 0.5, size=40)
    options = {"loss": "mae", "cv": KFold(4)} | options
    return warnings_of(CVTuner(Scripted(script), grid, **options).fit, np.zeros((40, 1)), y)[0]


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def ticks(ax):
    return [text.get_text() for text in ax.get_xticklabels()]


def artist(ax, label):
    handles, labels = ax.get_legend_handles_labels()
    return handles[labels.index(label)]


def cut_off(ax):
    """Whether the legend, a label or a tick label reaches outside the figure."""
    ax.figure.draw_without_rendering()
    box, page = ax.get_tightbbox(), ax.figure.bbox.padded(1)
    return not (page.contains(box.x0, box.y0) and page.contains(box.x1, box.y1))


def drawn_texts(ax):
    """What the renderer is given to draw. Nothing that a user wrote may be mathematics."""
    renderer, texts = ax.figure.canvas.get_renderer(), []

    def record(gc, x, y, text, prop, angle, ismath=False, mtext=None):
        texts.append("MATH" if ismath else text.strip())

    renderer.draw_text = record
    for text in ax.findobj(Text):
        text.draw(renderer)
    return texts


class Page(HTMLParser):
    """The tags and the visible text of some HTML."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.pieces = set(), []
        self.feed(html)
        self.text = "".join(self.pieces)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        if tag in ("td", "th", "li"):
            self.pieces.append(" ")

    def handle_data(self, data):
        self.pieces.append(data)


def escaped(text):
    return text.replace("\n", r"\n").replace("\x1b", r"\x1b")
