"""How rows count towards an accuracy."""

import numpy as np

from hcc.ir.arrays import Floats, Ints


def row_weights(classes: Ints, balanced: bool) -> Floats:
    """Weights with a mean of one. If `balanced`, every class present weighs the same in total."""
    if not balanced:
        return np.ones(len(classes))
    _, inverse, counts = np.unique(classes, return_inverse=True, return_counts=True)
    weights: Floats = len(classes) / (len(counts) * counts[inverse])
    return weights
