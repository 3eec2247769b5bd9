"""A value to try for every parameter that a shortcut claims to understand."""

from importlib import import_module

import numpy as np
from sklearn.feature_selection import f_regression
from sklearn.linear_model import LinearRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.utils import all_estimators

from cvkit.shortcuts.registry import SERVED

ESTIMATORS = dict(all_estimators())
VARIED = {
    "n_neighbors": [1, 2, 5, 12, 20],
    "weights": ["uniform", "distance"],
    "alpha": [1e-3, 0.05, 3.0],
    "l1_ratio": [0.3, 1.0],
    "C": [0.3, 5.0],
    "gamma": [0.05, 0.4],
    "class_weight": [None, "balanced"],
    "epsilon": [0.1, 0.5],
    "degree": [2, 3],
    "coef0": [0.5, 1],
    "n_estimators": [6, 1, 3],
    "max_iter": [4, 1, 3],
    "max_depth": [None, 2, 30],
    "min_samples_split": [2, 9, 0.3],
    "min_samples_leaf": [1, 0.06],
    "max_features": ["sqrt", "log2", 0.8],
    "max_leaf_nodes": [None, 3, 7],
    "ccp_alpha": [0.0, 0.02, 0.1],
    "k": [1, 3, "all"],
    "percentile": [30, 60, 100],
    "n_components": [1, 3, 0.8, None],
}
"""For the parameters that may vary within a group."""
BASE = {"random_state": 0, "min_samples_leaf": 2, "min_child_samples": 2, "n_jobs": 1}
SIGNS = [1, 0, 0, 0, -1]
OTHER = {
    **dict.fromkeys(["bootstrap", "copy_X", "fit_intercept", "fit_prior", "force_alpha"], False),
    **dict.fromkeys(["shrinking", "boost_from_average", "validate_parameters"], False),
    **dict.fromkeys(["use_label_encoder"], False),
    **dict.fromkeys(["break_ties", "positive", "precompute", "probability", "warm_start"], True),
    **dict.fromkeys(["whiten", "deterministic", "extra_trees", "force_col_wise"], True),
    **dict.fromkeys(["force_row_wise", "is_unbalance", "enable_categorical"], True),
    **dict.fromkeys(["colsample_bylevel", "colsample_bynode", "colsample_bytree"], 0.5),
    **dict.fromkeys(["feature_fraction", "max_features", "subsample", "base_score", "alpha"], 0.5),
    **dict.fromkeys(["learning_rate", "eta", "max_delta_step", "validation_fraction"], 0.3),
    **dict.fromkeys(["reg_alpha", "reg_lambda", "lambda", "lambda_l1", "lambda_l2"], 4.0),
    **dict.fromkeys(["l2_regularization", "cat_l2", "cat_smooth", "path_smooth", "gamma"], 2.0),
    **dict.fromkeys(["min_child_weight", "min_sum_hessian_in_leaf", "scale_pos_weight"], 2.0),
    **dict.fromkeys(["min_split_gain", "min_gain_to_split", "huber_slope", "coef0"], 2.0),
    **dict.fromkeys(["ccp_alpha", "min_impurity_decrease", "tol"], 0.02),
    **dict.fromkeys(["max_depth", "degree", "num_parallel_tree", "iterated_power"], 2),
    **dict.fromkeys(["max_leaf_nodes", "num_leaves", "max_leaves", "n_oversamples"], 3),
    **dict.fromkeys(["min_child_samples", "min_data_in_leaf", "min_data_in_bin", "leaf_size"], 5),
    **dict.fromkeys(["min_samples_leaf", "min_samples_split", "max_iter", "cache_size"], 7),
    **dict.fromkeys(["max_bin", "max_bins", "max_cat_threshold", "max_cat_to_onehot"], 8),
    **dict.fromkeys(["random_state", "seed", "bagging_seed", "feature_fraction_seed"], 3),
    **dict.fromkeys(["num_threads", "nthread", "p", "subsample_freq", "bagging_freq"], 1),
    **dict.fromkeys(["monotonic_cst"], SIGNS),
    **dict.fromkeys(["beta_1", "beta_2", "momentum", "power_t", "epsilon", "C"], 0.4),
    **dict.fromkeys(["batch_size", "max_fun", "intercept_scaling"], 9),
    **dict.fromkeys(["nesterovs_momentum", "shuffle"], False),
    "activation": "tanh",
    "algorithm": "ball_tree",
    "bootstrap_features": True,
    "dual": True,
    "hidden_layer_sizes": (4, 3),
    "l1_ratio": 0.0,
    "learning_rate_init": 0.1,
    "multi_class": "crammer_singer",
    "penalty": "l1",
    "splitter": "random",
    "bagging_fraction": {"bagging_fraction": 0.5, "bagging_freq": 1},
    "booster": "gbtree",
    "boosting_type": "goss",
    "categorical_features": {"categorical_features": [False] * 5},
    "class_prior": [0.3, 0.7],
    "class_weight": "balanced",
    "data_sample_strategy": "goss",
    "decision_function_shape": "ovo",
    "device": "cpu",
    "early_stopping": {"early_stopping": True, "n_iter_no_change": 1, "learning_rate": 1.0},
    "estimator": LinearRegression(),
    "eval_metric": "rmse",
    "feature_types": ["q"] * 5,
    "feature_weights": {"feature_weights": np.arange(1.0, 6), "colsample_bynode": 0.5},
    "grow_policy": "lossguide",
    "importance_type": "gain",
    "init": "zero",
    "interaction_constraints": "[[0, 1], [2, 3, 4]]",
    "interaction_cst": "no_interactions",
    "kernel": "rbf",
    "max_samples": {"max_samples": 0.6, "bootstrap": True},
    "metric_params": {"metric_params": {"w": np.arange(1.0, 6)}},
    "min_weight_fraction_leaf": 0.1,
    "missing": 0.0,
    "multi_strategy": "multi_output_tree",
    "n_iter_no_change": 1,
    "n_jobs": 2,
    "num_class": {"num_class": 1},
    "oob_score": {"oob_score": True, "bootstrap": True},
    "power_iteration_normalizer": "QR",
    "quantile": {"quantile": 0.3, "loss": "quantile"},
    "sampling_method": "uniform",
    "score_func": f_regression,
    "scoring": {"scoring": None, "early_stopping": True},
    "selection": "cyclic",
    "solver": "cholesky",
    "subsample_for_bin": 20,
    "svd_solver": "covariance_eigh",
    "tree_method": "approx",
    "tweedie_variance_power": 1.2,
    "verbose": 0,
    "verbosity": 0,
}
"""For those that the candidates have in common. A dict sets others that it needs too."""
BY_CLASS = {
    "KNeighbors": {"metric": "cosine"},
    "KernelRidge": {"kernel": "poly"},
    # In threads a forest adds its trees up in any order, and so breaks tied votes either way.
    "RandomForest": {"n_jobs": None},
    "ExtraTrees": {"bootstrap": True, "n_jobs": None},
    "Classifier": {"criterion": "entropy", "loss": "log_loss"},
    "Regressor": {"criterion": "absolute_error", "loss": "absolute_error"},
    "AdaBoostRegressor": {"loss": "square"},
    "AdaBoostClassifier": {"estimator": GaussianNB()},
    "BaggingClassifier": {"estimator": GaussianNB()},
    "LinearSVC": {"loss": "hinge"},
    "LinearSVR": {"loss": "squared_epsilon_insensitive"},
    "Logistic": {"penalty": "l2", "solver": "lbfgs"},
    "MLP": {
        "early_stopping": {"early_stopping": True, "validation_fraction": 0.3},
        "solver": "sgd",
    },
    "MLPRegressor": {"loss": "squared_error"},
    "GradientBoosting": {"criterion": "squared_error"},
    "LGBM": {"metric": "l1", "monotone_constraints": SIGNS},
    "LGBMClassifier": {"objective": "binary"},
    "LGBMRegressor": {"objective": "huber"},
    "XGB": {"monotone_constraints": tuple(SIGNS)},
    "XGBClassifier": {"objective": "binary:logistic"},
    "XGBRegressor": {"objective": "reg:absoluteerror"},
    "CatBoost": {
        **dict.fromkeys(["allow_writing_files", "boost_from_average"], False),
        **dict.fromkeys(["depth", "leaf_estimation_iterations", "max_ctr_complexity"], 2),
        **dict.fromkeys(["bagging_temperature", "l2_leaf_reg", "random_strength"], 2.0),
        **dict.fromkeys(["border_count", "one_hot_max_size", "random_seed"], 8),
        **{name: {name: 3, "grow_policy": "Lossguide"} for name in ("max_leaves", "num_leaves")},
        "auto_class_weights": "Balanced",
        "boosting_type": "Ordered",
        "bootstrap_type": "Bernoulli",
        "class_weights": (1, 3),
        "eval_metric": "MAE",
        "grow_policy": "Depthwise",
        "has_time": True,
        "leaf_estimation_method": "Gradient",
        "logging_level": "Silent",
        "nan_mode": "Max",
        "rsm": 0.5,
        "silent": True,
        "thread_count": 2,
        "train_dir": "unused",
    },
    "CatBoostClassifier": {
        **dict.fromkeys(["loss_function", "objective"], "MultiClass"),
        "eval_metric": "AUC",
    },
    "CatBoostRegressor": {"loss_function": "MAE", "objective": "RMSE"},
}
"""By a part of the class's name. Later entries prevail."""


VARIED_BY_CLASS = {
    "LGB": {
        **{name: [0.5, 1.0] for name in ("subsample", "colsample_bytree", "learning_rate")},
        **{name: [0, 2] for name in ("reg_alpha", "reg_lambda", "min_split_gain")},
        **{name: [2, 4] for name in ("max_depth", "num_leaves")},
        "min_child_weight": [1e-3, 2],
        "subsample_freq": [0, 1],
    },
    "MLP": {"learning_rate": ["constant", "adaptive", "invscaling"]},
    "XGB": {
        **{name: [0.5, 1.0] for name in ("subsample", "colsample_bytree", "colsample_bylevel")},
        **{name: [0.3, 0.8] for name in ("colsample_bynode", "learning_rate", "eta")},
        **{name: [0.5, 2] for name in ("reg_alpha", "reg_lambda", "lambda", "max_delta_step")},
        **{name: [1, 2] for name in ("min_child_weight", "scale_pos_weight")},
        "max_depth": [2, 4],
        "max_leaves": [0, 3],
        "grow_policy": ["depthwise", "lossguide"],
    },
}


def find(name):
    package, _, kind = name.partition(".")
    if package == "imblearn":
        package += ".pipeline"
    return (ESTIMATORS if package == "sklearn" else vars(import_module(package)))[kind]


def build(name):
    if name.startswith("catboost"):
        return find(name)(leaf_estimation_iterations=1, thread_count=1, allow_writing_files=False)
    made = find(name)()
    made.set_params(**{key: value for key, value in BASE.items() if key in made.get_params()})
    return made.set_params(verbose=-1) if name.startswith("lightgbm") else made


def varied(name):
    """Values for each parameter that may vary, and that this release has under that name."""
    values, present = (
        VARIED | VARIED_BY_CLASS.get(name.split(".")[1][:3], {}),
        build(name).get_params(),
    )
    if name.startswith("catboost"):
        return {"n_estimators": values["n_estimators"]}
    keys = SERVED[name].types[name].varies
    return {key: values[key] for key in keys if present.get(key, "deprecated") != "deprecated"}


def other_settings(name, parameter):
    """Settings that try a parameter. One that has no value here is a KeyError."""
    values = dict(OTHER)
    for part, own in BY_CLASS.items():
        values |= own if part in name else {}
    value = values[parameter]
    return value if isinstance(value, dict) else {parameter: value}
