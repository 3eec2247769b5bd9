"""Corrections for training on fewer rows than the final model has."""

IN_BAG = 0.632
"""About the share of the rows that a bootstrap resample holds."""


def burman(cv_loss: float, training_loss: float, fold_fits_loss: float) -> float:
    """Burman's (1989) adjustment. The last two losses are both taken on all rows."""
    return cv_loss + training_loss - fold_fits_loss


def point632(out_of_bag: float, training_loss: float) -> float:
    """Efron's .632 estimate. It is optimistic for models that memorise their training rows."""
    return IN_BAG * out_of_bag + (1 - IN_BAG) * training_loss


def point632_plus(out_of_bag: float, training_loss: float, no_information: float) -> float:
    """Efron and Tibshirani's (1997) .632+, which trusts the training loss less as overfit grows.

    `no_information` is the loss when predictions and targets are paired at random.
    """
    excess = min(out_of_bag, no_information) - training_loss
    overfit = excess / (no_information - training_loss) if excess > 0 else 0.0
    shift = (1 - IN_BAG) * IN_BAG * overfit / (1 - (1 - IN_BAG) * overfit)
    return point632(out_of_bag, training_loss) + excess * shift
