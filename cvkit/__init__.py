"""Tune scikit-learn models by cross-validation, and learn how far to trust the winning score."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cvkit.report.splits import plot_splits as plot_splits
    from cvkit.splitters.bootstrap import BootstrapSplit as BootstrapSplit
    from cvkit.splitters.holdout import HoldoutSplit as HoldoutSplit
    from cvkit.splitters.kfold import KFoldSplit as KFoldSplit
    from cvkit.splitters.leave_one_out import LeaveOneOutSplit as LeaveOneOutSplit
    from cvkit.splitters.rolling import RollingOriginSplit as RollingOriginSplit
    from cvkit.studies.assess import assess as assess
    from cvkit.studies.bias_variance import bias_variance as bias_variance
    from cvkit.studies.bootstrap_fit import bootstrap_fit as bootstrap_fit
    from cvkit.studies.compare_folds import compare_folds as compare_folds
    from cvkit.studies.selection_optimism import selection_optimism as selection_optimism
    from cvkit.tuner import CVTuner as CVTuner

# Each name is imported when first used, so that a script pays only for what it needs.
_HOMES = {
    "BootstrapSplit": "splitters.bootstrap",
    "CVTuner": "tuner",
    "HoldoutSplit": "splitters.holdout",
    "KFoldSplit": "splitters.kfold",
    "LeaveOneOutSplit": "splitters.leave_one_out",
    "RollingOriginSplit": "splitters.rolling",
    "assess": "studies.assess",
    "bias_variance": "studies.bias_variance",
    "bootstrap_fit": "studies.bootstrap_fit",
    "compare_folds": "studies.compare_folds",
    "plot_splits": "report.splits",
    "selection_optimism": "studies.selection_optimism",
}
__all__ = list(_HOMES)


def __dir__() -> list[str]:
    return __all__


if not TYPE_CHECKING:  # a type checker would take every misspelt name for one of these

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'cvkit' has no attribute {name!r}")
        return getattr(import_module(f"cvkit.{_HOMES[name]}"), name)
