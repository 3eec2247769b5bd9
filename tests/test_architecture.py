import ast
import subprocess
import sys
from pathlib import Path

import cvkit

LAYERS = [
    *(
        "tuner",
        "fitted",
        "studies",
        "report",
        "results",
        "search",
        "execution",
        "planning",
        "shortcuts",
    ),
    *("inference", "metrics", "splitters", "utils"),
]
PACKAGE = Path(cvkit.__file__).parent


def upward_imports(layer, source):
    names = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            start = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            names += [f"{start}{alias.name}" for alias in node.names]
    allowed = tuple(f"cvkit.{below}" for below in LAYERS[LAYERS.index(layer) :])
    return [name for name in names if name.startswith("cvkit") and not name.startswith(allowed)]


def test_imports_go_one_way():
    for path in set(PACKAGE.rglob("*.py")) - {PACKAGE / "__init__.py"}:
        layer = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        assert upward_imports(layer, path.read_text("utf-8")) == [], path


def test_the_check_sees_an_upward_import():
    for source in (
        "from cvkit.planning import plan",
        "import cvkit.tuner",
        "from cvkit import assess",
    ):
        assert upward_imports("metrics", f"def late():\n    {source}")


def test_optional_libraries_are_not_imported():
    code = "import sys, cvkit; from cvkit import *; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "cvkit" in loaded
    assert not loaded & {"lightgbm", "xgboost", "catboost"}
    assert not loaded & {"matplotlib", "tqdm", "distributed", "polars"}


def test_only_what_is_pickled_reads_the_migrations():
    for path in set(PACKAGE.rglob("*.py")) - {PACKAGE / "tuner.py", PACKAGE / "studies/assess.py"}:
        assert "results.migrations" not in path.read_text("utf-8"), path


def test_private_api_is_imported_in_one_place():
    for path in set(PACKAGE.rglob("*.py")) - {PACKAGE / "utils" / "private.py"}:
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and not node.module.startswith("cvkit"):
                names = [*node.module.split("."), *(alias.name for alias in node.names)]
                assert not any(name.startswith("_") for name in names), path
