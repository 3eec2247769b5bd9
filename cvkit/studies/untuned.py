"""Cross-validating one model as a search of one candidate."""

from cvkit.report.failures import report_failures
from cvkit.results.conclusion import conclude, make_selector
from cvkit.results.correction import Selector
from cvkit.results.records import SearchResult
from cvkit.search.loop import SearchOptions, run_search
from cvkit.search.problem import SearchProblem
from cvkit.search.table import ScoreTable


def run_untuned(
    problem: SearchProblem, options: SearchOptions, confidence_level: float
) -> tuple[SearchResult, ScoreTable, Selector]:
    table = run_search(problem, options)
    report_failures(problem, table, depth=2)
    selector = require_one_metric(make_selector(problem, table))
    return conclude(problem, table, selector, confidence_level=confidence_level), table, selector


def require_one_metric(selector: Selector | None) -> Selector:
    if selector is None:
        raise ValueError("A function given as scoring must return one number here, not several.")
    return selector
