"""Write the parts of the manual that come from the code. A test checks that they are current."""

import inspect
import re
import textwrap
from pathlib import Path

import cvkit
from cvkit.shortcuts.registry import SHORTCUTS

DOCS = Path(__file__).parent
METHODS = (
    "fit",
    "summary",
    "estimates",
    "plot",
    "plot_parameters",
    "out_of_fold",
    "held_out",
    "rescore",
    "score",
)


def call(name, function):
    parameters = [
        p.replace(annotation=p.empty)
        for p in inspect.signature(function).parameters.values()
        if p.name != "self"
    ]
    line = f"{name}{inspect.Signature(parameters)}"
    return f"```text\n{textwrap.fill(line, 96, subsequent_indent='    ')}\n```"


def section(title, body):
    """One numpydoc section as Markdown."""
    if title == "Examples":
        return f"```pycon\n{body}\n```"
    items = []
    for head, text in re.findall(r"(?m)^(\S.*)\n?((?: +.*\n?)*)", body):
        name, _, kind = head.partition(" : ")
        details = [f"`{name}`", kind and f" ({kind})", text and f": {' '.join(text.split())}"]
        items.append(f"- {''.join(details)}")
    return "\n".join([f"**{title}**", "", *items])


def entry(level, name, function):
    summary, *rest = re.split(r"\n\n(\w+)\n-{3,}\n", inspect.getdoc(function))
    sections = map(section, rest[::2], rest[1::2])
    return "\n\n".join([f"{'#' * level} {name}", call(name, function), summary, *sections])


def reference():
    names = sorted(cvkit.__all__, key=lambda name: (name != "CVTuner", name))
    links = ", ".join(f"[{name}](#{name.lower()})" for name in names)
    parts = ["# Reference", f"Generated from the docstrings by `docs/generate.py`.\n\n{links}"]
    for name in names:
        parts.append(entry(2, name, getattr(cvkit, name)))
        if name == "CVTuner":
            parts += [entry(3, f"CVTuner.{m}", getattr(cvkit.CVTuner, m)) for m in METHODS]
    return "\n\n".join(parts) + "\n"


def speed_page():
    rows = ["| classes | may vary | shared |", "|---|---|---|"]
    for shortcut in SHORTCUTS:
        classes = ", ".join(f"`{name.partition('.')[2]}`" for name in shortcut.types)
        varies = dict.fromkeys(
            f"`{name}`" for one in shortcut.types.values() for name in one.varies
        )
        rows.append(f"| {classes} | {', '.join(varies)} | {shortcut.shares} |")
    marked = r"(?s)(?<=<!-- shortcuts -->\n).*(?=<!-- end of shortcuts -->)"
    return re.sub(marked, "\n".join(rows) + "\n", (DOCS / "speed.md").read_text("utf-8"))


PAGES = {"reference.md": reference, "speed.md": speed_page}

if __name__ == "__main__":
    for name, make in PAGES.items():
        (DOCS / name).write_text(make(), "utf-8")
