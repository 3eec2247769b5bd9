import pytest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import parametrize_with_checks

from cvkit import CVTuner

pytestmark = pytest.mark.filterwarnings("ignore")
SEARCHES = [(Ridge(), {"alpha": [0.1, 1.0]}), (LogisticRegression(), {"C": [0.1, 1.0]})]


def failure(check, estimator):
    try:
        check(estimator)
    except Exception as error:
        return error
    return None


@parametrize_with_checks([CVTuner(*search, cv=2, error_score="raise") for search in SEARCHES])
def test_passes_each_check_that_grid_search_passes(estimator, check):
    error = failure(check, estimator)
    if error is not None:
        peer = GridSearchCV(estimator.estimator, estimator.param_grid, cv=2, error_score="raise")
        if failure(check, peer) is None:
            raise error
        pytest.xfail("GridSearchCV fails it too, or it is skipped for both")
