"""Steps that learn nothing from the data, and so can be applied before it is split."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from cvkit.shortcuts.base import Role, Step
from cvkit.shortcuts.parameters import Parameters
from cvkit.utils.identity import class_of

ROW_BY_ROW = {
    "sklearn.Binarizer": Parameters(fixed="copy threshold"),
    "sklearn.FunctionTransformer": Parameters(
        fixed="accept_sparse check_inverse feature_names_out func inv_kw_args inverse_func "
        "validate",
        declined="kw_args",
    ),
    "sklearn.HashingVectorizer": Parameters(
        fixed="alternate_sign analyzer binary decode_error dtype encoding input lowercase norm "
        "n_features ngram_range preprocessor stop_words strip_accents token_pattern tokenizer"
    ),
    "sklearn.Normalizer": Parameters(fixed="copy norm"),
    "sklearn.PolynomialFeatures": Parameters(fixed="degree include_bias interaction_only order"),
}
SCALERS = {"sklearn.StandardScaler": Parameters(fixed="copy with_mean with_std")}


def is_stateless(step: Step) -> bool:
    """Whether each output row depends on its input row alone.

    scikit-learn's `requires_fit` tag does not tell: a FunctionTransformer may centre its input.
    """
    if step.role is Role.TARGET:
        return step["transformer"] is None and is_elementwise(step["func"])
    return step.skipped or (_is_among(step, ROW_BY_ROW) and is_elementwise(step["func"]))


def is_elementwise(function: Any) -> bool:
    return function is None or (isinstance(function, np.ufunc) and not function.signature)


def is_scaler(step: Step) -> bool:
    return _is_among(step, SCALERS)


def _is_among(step: Step, types: Mapping[str, Parameters]) -> bool:
    parameters = types.get(class_of(step.template))
    return parameters is not None and not step.routes and not step.refusal(parameters)
