"""A pytest plugin that runs scikit-learn's search tests on CVTuner, and writes down the results."""

import json
import os
from pathlib import Path

import numpy as np
import sklearn.model_selection

from cvkit import CVTuner

reached, failed = set(), {}


class Search(CVTuner):
    """CVTuner with five folds in row order by default, and the plain mean of folds."""

    def configure(self, arguments):
        given = {name: value for name, value in arguments.items() if name != "self"}
        super().__init__(
            **given | {"cv": 5 if given["cv"] is None else given["cv"]}, aggregate="folds"
        )

    def fit(self, X, y=None, **params):
        reached.add(os.environ["PYTEST_CURRENT_TEST"].split("::", 1)[1].rsplit(" ", 1)[0])
        return super().fit(X, y, **params)


class GridSearchCV(Search):
    def __init__(
        self,
        estimator,
        param_grid,
        *,
        scoring=None,
        n_jobs=None,
        refit=True,
        cv=None,
        verbose=0,
        pre_dispatch="2*n_jobs",
        error_score=np.nan,
        return_train_score=False,
    ):
        self.configure(locals())


class RandomizedSearchCV(Search):
    def __init__(
        self,
        estimator,
        param_distributions,
        *,
        n_iter=10,
        scoring=None,
        n_jobs=None,
        refit=True,
        cv=None,
        verbose=0,
        pre_dispatch="2*n_jobs",
        random_state=None,
        error_score=np.nan,
        return_train_score=False,
    ):
        self.configure(locals())


sklearn.model_selection.GridSearchCV = GridSearchCV
sklearn.model_selection.RandomizedSearchCV = RandomizedSearchCV


def pytest_runtest_logreport(report):
    if report.failed:
        failed[report.nodeid.split("::", 1)[1]] = report.longreprtext[-600:]


def pytest_sessionfinish():
    Path(os.environ["CVKIT_REPORT"]).write_text(
        json.dumps({"reached": sorted(reached), "failed": failed})
    )
