"""All that differs between showing a loss and showing a score."""

from dataclasses import dataclass

from cvkit.metrics.scorers import LossScale


@dataclass(frozen=True)
class Direction:
    noun: str
    better: str
    best: str
    winning: str
    axis_label: str
    """With a place for the metric's name."""
    worst_edge: float
    """As a fraction of the Axes' height. Just inside, so that no mark is taken for a tick."""
    arrow: str
    """The marker that points past that edge."""
    as_far_as: str


LOSS = Direction("loss", "lower", "minimum", "lowest", "loss ({})", 0.975, "^", "up to")
SCORE = Direction(
    "score", "higher", "maximum", "highest", "{} (higher is better)", 0.025, "v", "down to"
)


def direction(scale: LossScale) -> Direction:
    return SCORE if scale.is_score else LOSS
