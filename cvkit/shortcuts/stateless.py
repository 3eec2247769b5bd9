"""Steps that learn nothing from the data, and so can be applied before it is split."""

import numpy as np

from cvkit.shortcuts.base import Step, qualified

ROW_BY_ROW = {
    "sklearn.Binarizer",
    "sklearn.HashingVectorizer",
    "sklearn.Normalizer",
    "sklearn.PolynomialFeatures",
}


def is_stateless(step: Step) -> bool:
    """Whether each output row depends on its input row alone.

    scikit-learn's `requires_fit` tag does not tell: a FunctionTransformer may centre its input.
    """
    if step.skipped:
        return True
    if qualified(step.template) == "sklearn.FunctionTransformer":
        return step["func"] is None or (isinstance(step["func"], np.ufunc) and not step["kw_args"])
    return qualified(step.template) in ROW_BY_ROW and not step.routes


def is_scaler(step: Step) -> bool:
    return qualified(step.template) == "sklearn.StandardScaler" and not step.routes
