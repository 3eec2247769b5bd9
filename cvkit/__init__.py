"""Tune scikit-learn models by cross-validation, and learn how far to trust the winning score."""

from cvkit.splitters.bootstrap import BootstrapSplit
from cvkit.splitters.holdout import HoldoutSplit
from cvkit.splitters.kfold import KFoldSplit
from cvkit.splitters.leave_one_out import LeaveOneOutSplit
from cvkit.splitters.rolling import RollingOriginSplit
from cvkit.studies.assess import assess
from cvkit.studies.bias_variance import bias_variance
from cvkit.studies.bootstrap_fit import bootstrap_fit
from cvkit.studies.compare_folds import compare_folds
from cvkit.studies.compare_models import compare_models
from cvkit.studies.plot_splits import plot_splits
from cvkit.studies.selection_optimism import selection_optimism
from cvkit.tuner import CVTuner

__version__ = "0.2.0"
__all__ = [
    "BootstrapSplit",
    "CVTuner",
    "HoldoutSplit",
    "KFoldSplit",
    "LeaveOneOutSplit",
    "RollingOriginSplit",
    "assess",
    "bias_variance",
    "bootstrap_fit",
    "compare_folds",
    "compare_models",
    "plot_splits",
    "selection_optimism",
]
