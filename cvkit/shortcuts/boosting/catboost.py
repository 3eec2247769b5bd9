"""CatBoost: a shorter model is a prefix of a longer one only if their defaults came out alike."""

from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

from cvkit.shortcuts.base import Declined, Shortcut, Step, Submodels, TrainingData, is_count
from cvkit.shortcuts.boosting.rounds import NO_LENGTH, check_keywords
from cvkit.shortcuts.ordinary import answered_by
from cvkit.shortcuts.parameters import Parameters, both_kinds
from cvkit.shortcuts.runs import fit_each, runs_of

PARAMETERS = Parameters(
    varies="iterations n_estimators num_boost_round num_trees",
    fixed="allow_writing_files auto_class_weights bagging_temperature boost_from_average "
    "boosting_type bootstrap_type border_count cat_features class_weights colsample_bylevel depth "
    "eta eval_metric grow_policy has_time l2_leaf_reg leaf_estimation_iterations "
    "leaf_estimation_method learning_rate logging_level loss_function max_bin max_ctr_complexity "
    "max_depth max_leaves min_child_samples min_data_in_leaf nan_mode num_leaves objective "
    "one_hot_max_size random_seed random_state random_strength reg_lambda rsm scale_pos_weight "
    "silent subsample thread_count train_dir verbose",
    # These shrink the earlier trees, choose where to stop, or have other defaults.
    declined="langevin model_shrink_rate monotone_constraints posterior_sampling "
    "early_stopping_rounds eval_fraction od_pval od_type od_wait use_best_model task_type",
)
FIT_KEYWORDS = {"sample_weight", "cat_features", "logging_level", "silent", "verbose"}
"""Not `eval_set`, which makes it keep the trees up to the best round only."""
FIXING_THE_RATE = (
    *("learning_rate", "eta", "l2_leaf_reg", "reg_lambda"),
    *("leaf_estimation_iterations", "leaf_estimation_method"),
)
"""With none of these set, it derives the learning rate from the number of rounds."""
LONG = 200
"""With fewer rounds it takes fewer steps in each leaf, and does not combine categories."""


class CatBoost(Shortcut):
    """CatBoost is never imported here."""

    types: ClassVar = both_kinds({"catboost.CatBoost": PARAMETERS})
    shares = f"the longest model under {LONG} rounds, and the longest of the rest"

    def refusal(self, step: Step) -> str | None:
        given = _lengths(step)
        if len(given) != 1 or not is_count(given[0]):
            return NO_LENGTH if given else "its number of rounds is not set"
        if all(step[name] is None for name in FIXING_THE_RATE):
            return "its default learning_rate depends on the number of rounds"
        return None

    def fit(self, steps: Sequence[Step], data: TrainingData) -> Iterator[Submodels]:
        check_keywords(data, FIT_KEYWORDS)
        lengths = [int(_lengths(step)[0]) for step in steps]
        if len({_lengths(peer)[0] < LONG for peer in data.peers}) == len(data.peers):
            raise Declined(f"its defaults change at {LONG} rounds")

        def fit(run: list[int]) -> Submodels:
            model = data.fit(steps[run[-1]])
            if model.tree_count_ != lengths[run[-1]]:
                raise Declined("it stopped before its last round")
            ends = {member: lengths[member] for member in run}
            return answered_by(model, ends, steps[run[-1]], data, keyword="ntree_end")

        return fit_each(runs_of([length < LONG for length in lengths], lengths), fit)


def _lengths(step: Step) -> list[Any]:
    """The number of rounds, under each of its names that is set."""
    return [step[name] for name in PARAMETERS.varies if step[name] is not None]
