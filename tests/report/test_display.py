import pickle

import numpy as np
import pytest
from sklearn.linear_model import Ridge

from cvkit import assess, bias_variance, bootstrap_fit, compare_folds, selection_optimism
from cvkit.report.display import Layout, Report, interval, number
from tests.report.support import AWKWARD, Page, escaped

OUR_TAGS = {"div", "strong", "table", "tr", "th", "td", "ul", "li", "span"}
rng = np.random.default_rng(0)
X, Y = rng.normal(size=(30, 2)), rng.normal(size=30)


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (0.123456, "0.1235"),
        (-0.0, "0"),
        (9999.7, "10,000"),
        (-1234567.8, "-1,234,568"),
        (1.5e-7, "1.5e-07"),
        (3e15, "3e+15"),
        (np.inf, "inf"),
        (np.nan, "n/a"),
    ],
)
def test_numbers(value, text):
    assert number(value) == text


def test_intervals():
    assert interval((0.1, 0.25), 0.9) == "90% interval 0.1 to 0.25"
    assert interval((np.nan, np.nan), 0.9) == "no interval"


def test_text_lines_up():
    layout = Layout("Title", [("A", "1"), ("Longer", "2")], [["", "n"], ["a\nb", "10"]], ["Mind."])
    assert layout.text().splitlines() == [
        "Title",
        "  A       1",
        "  Longer  2",
        "",
        "         n",
        r"  a\nb  10",
        "Notes",
        "  - Mind.",
    ]


def test_long_text_wraps_and_loses_nothing():
    lines = Layout("Title", notes=["word " * 60]).text().splitlines()
    assert max(map(len, lines)) <= 100
    assert "".join(lines).count("word") == 60


@pytest.mark.parametrize("text", AWKWARD)
def test_users_text_stays_text_in_every_part(text):
    layout = Layout(text, [("fact", text)], [[text], [text]], [text])
    page = Page(layout.html())
    assert layout.text().count(escaped(text)) == page.text.count(escaped(text)) == 5
    assert page.tags <= OUR_TAGS
    # MathJax looks for a pair of dollar signs within one text node.
    assert all(piece == "$" for piece in page.pieces if "$" in piece)


def test_html_leaves_colours_to_the_theme():
    html = Layout("Title", [("a", "b")], [["c"], ["d"]], ["e"]).html()
    assert html.count("color:") == html.count("color:inherit")
    assert html.count("background:") == html.count("background:none")


def test_a_report_is_a_string_that_survives_pickling():
    layout = Layout("Title", [("a", "b")])
    report = pickle.loads(pickle.dumps(Report.of(layout)))
    assert report == repr(report) == layout.text()
    assert report._repr_html_() == layout.html()


@pytest.mark.parametrize(
    ("run", "fields"),
    [
        (lambda: assess(Ridge(), X, Y, cv=3, loss="mse"), ["loss", "interval", "training_loss"]),
        (lambda: selection_optimism(X**2), ["best_loss", "optimism", "interval"]),
        (lambda: bias_variance(Ridge(), X, Y, n_resamples=2), ["loss", "variance"]),
        (
            lambda: compare_folds(Ridge(), X, Y, n_splits=[2, 3], n_repeats=2, loss="mse"),
            ["loss", "spread"],
        ),
        (
            lambda: bootstrap_fit(Ridge(), X, Y, statistic=lambda m: m.coef_, n_resamples=9),
            ["estimate", "standard_error", "interval"],
        ),
    ],
)
def test_results_show_their_figures_as_text_and_html(run, fields):
    result = run()
    figures = {number(value) for field in fields for value in np.ravel(getattr(result, field))}
    for shown in (repr(result), Page(result._repr_html_()).text):
        assert figures <= set(shown.replace(", ", " ").split())
