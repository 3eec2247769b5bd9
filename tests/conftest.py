import gc
import logging
import os

import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits

os.environ["MPLBACKEND"] = "agg"
settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=60)
settings.load_profile("seeded")


def pytest_collection_finish():
    gc.freeze()  # or each full collection walks the libraries and the thousands of tests again


@pytest.fixture(autouse=True, scope="session")
def one_thread():
    """scikit-learn breaks tied distances differently for each number of threads."""
    import sklearn.neighbors  # noqa: F401  (loads the OpenMP runtime, so that it is limited too)

    with threadpool_limits(1):
        yield


class Crashes(logging.Handler):
    def __init__(self):
        super().__init__()
        self.seen = []

    def emit(self, record):
        self.seen.append(self.format(record))


@pytest.fixture(autouse=True)
def crashes():
    """Fail any test in which a shortcut crashed where separate fits succeeded."""
    logger, handler = logging.getLogger("cvkit"), Crashes()
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    yield handler.seen
    logger.removeHandler(handler)
    assert not handler.seen, handler.seen[0]
