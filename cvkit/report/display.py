"""One layout for everything that is printed, as text and as HTML."""

import math
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

WIDTH = 100
# No colour is set and borders are translucent, so both light and dark themes stay readable.
CELL = "padding:2px 14px 2px 0;vertical-align:top;border:0;background:none;overflow-wrap:anywhere"
RULE = "border-top:1px solid rgba(128,128,128,.35);background:none"


@dataclass(frozen=True)
class Layout:
    """A title, labelled facts, an optional table with a header row, and notes."""

    title: str
    facts: Sequence[tuple[str, str]] = ()
    table: Sequence[Sequence[str]] = ()
    notes: Sequence[str] = ()
    second_table: Sequence[Sequence[str]] = ()

    def text(self) -> str:
        lines = [printable(self.title)]
        indent = max((len(label) for label, _ in self.facts), default=0) + 4
        for label, value in self.facts:
            lines += _wrap(value, f"  {label}".ljust(indent))
        for rows in filter(None, (self.table, self.second_table)):
            lines += [""] * (len(lines) > 1) + _aligned(rows)
        if self.notes:
            lines.append("Notes")
        for note in self.notes:
            lines += _wrap(note, "  - ")
        return "\n".join(lines)

    def html(self) -> str:
        facts = [
            _cell("th", label, "left") + _cell("td", value, "left") for label, value in self.facts
        ]
        tables = "".join(
            '<table style="border-collapse:collapse;margin:6px 0;color:inherit;table-layout:auto">'
            + "".join(f'<tr style="{RULE}">{row}</tr>' for row in rows)
            + "</table>"
            for rows in (facts, _html_rows(self.table), _html_rows(self.second_table))
            if rows
        )
        notes = "".join(f"<li>{_text(note)}</li>" for note in self.notes)
        notes = notes and f'<ul style="margin:6px 0;padding-left:1.2em">{notes}</ul>'
        # The classes keep MathJax from typesetting what stands between dollar signs.
        box = '<div class="tex2jax_ignore mathjax_ignore" style="max-width:56em">'
        return f"{box}<strong>{_text(self.title)}</strong>{tables}{notes}</div>"


def _aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    table = [list(map(printable, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return [
        "  " + "  ".join([first.ljust(widths[0]), *map(str.rjust, rest, widths[1:])]).rstrip()
        for first, *rest in table
    ]


def _html_rows(rows: Sequence[Sequence[str]]) -> list[str]:
    return [
        "".join(
            _cell("td" if row else "th", text, "right" if i else "left")
            for i, text in enumerate(cells)
        )
        for row, cells in enumerate(rows)
    ]


def _wrap(text: str, start: str) -> list[str]:
    return textwrap.wrap(
        printable(text),
        WIDTH,
        initial_indent=start,
        subsequent_indent=" " * len(start),
        break_long_words=False,
        break_on_hyphens=False,
    )


def printable(text: str) -> str:
    """Line breaks and control characters as their escapes."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def _text(text: str) -> str:
    return escape(printable(text)).replace("$", "<span>$</span>")


def _cell(tag: str, text: str, align: str) -> str:
    nowrap = ";white-space:nowrap" if tag == "th" else ""
    return f'<{tag} style="{CELL};text-align:{align}{nowrap}">{_text(text)}</{tag}>'


class Report(str):
    """Text that prints as it is, and renders as a table in a notebook."""

    _html: str

    @classmethod
    def of(cls, layout: Layout) -> "Report":
        report = cls(layout.text())
        report._html = layout.html()
        return report

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return self._html


class Displayed:
    """A result that shows itself through its layout."""

    def _layout(self) -> Layout:
        raise NotImplementedError

    def __repr__(self) -> str:
        return self._layout().text()

    def _repr_html_(self) -> str:
        return self._layout().html()


def number(value: Any) -> str:
    """Four significant digits, or all the digits of a large whole number."""
    if math.isnan(value):
        return "n/a"
    # Adding zero turns -0.0 into 0.0.
    return f"{value:,.0f}" if 9999.5 <= abs(value) < 1e12 else f"{value + 0.0:.4g}"


def count(how_many: int, noun: str) -> str:
    return f"{how_many:,} {noun}{'' if how_many == 1 else 's'}"


def percent(fraction: float) -> str:
    return f"{100 * fraction:g}%"


def span(bounds: Sequence[Any]) -> str:
    return "n/a" if any(map(math.isnan, bounds)) else f"{number(bounds[0])} to {number(bounds[1])}"


def interval(bounds: Sequence[Any], confidence_level: float) -> str:
    if any(map(math.isnan, bounds)):
        return "no interval"
    return f"{percent(confidence_level)} interval {span(bounds)}"
