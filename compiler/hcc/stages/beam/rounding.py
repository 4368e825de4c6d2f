"""Round the classes' hyperplanes together, so that classes which are easily confused get nearly the same error.

Only the difference of two scores decides between their classes, and an error that both share cancels in it.
"""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from hcc.ir.arrays import Floats
from hcc.ir.layer import Layer, QuantizedLayer
from hcc.quantization.rounding import CentredLayer

_RIVALS = 8
_SCORES_AT_ONCE = 4_000_000
_NEARNESS_POWER = 3
_OWN_WEIGHT = 2.0  # of a hyperplane's own error, where a usual nearest rival has 1
_ROUNDS = 9
_PARTS = 3  # classes take turns, or two rivals would swap their errors


def rival_shares(layer: Layer, centres: Floats) -> csr_array:
    """By class, how much of each rival's error it should copy. Rivals score highest at the class's centre."""
    count = layer.n_outputs
    own = np.arange(count)
    n_rivals = min(_RIVALS, count - 1)
    rivals, leads = [], []
    for classes in np.array_split(own, 1 + count * count // _SCORES_AT_ONCE):
        scores = layer.scores(centres[classes])
        rows = np.arange(len(classes))
        gaps = scores[rows, classes, None] - scores
        gaps[rows, classes] = np.inf
        rivals.append(np.argpartition(gaps, n_rivals - 1, axis=1)[:, :n_rivals])
        leads.append(np.take_along_axis(gaps, rivals[-1], axis=1))
    lead = np.abs(np.vstack(leads)) + 1e-9
    usual = np.median(lead.min(axis=1))
    nearness = (usual / np.maximum(lead, usual / 8)) ** _NEARNESS_POWER
    pairs = csr_array((nearness.ravel() / 2, (own.repeat(n_rivals), np.vstack(rivals).ravel())), shape=(count, count))
    pairs += pairs.T
    return csr_array(pairs / (pairs.sum(axis=1) + _OWN_WEIGHT)[:, None])


def rounded_together(layer: CentredLayer, bits: int, steps: Floats, shares: csr_array) -> QuantizedLayer:
    """Coordinate descent: each class in turn is rounded towards its own weights plus its rivals' errors."""
    aims = layer.weights.copy()
    rounded = layer.rounded(bits, steps)
    for number in range(_ROUNDS):
        errors = rounded.weights * steps[:, None] - layer.weights
        turn = np.random.default_rng(number).integers(_PARTS, size=len(aims)) == 0
        aims[turn] = (layer.weights + shares @ errors)[turn]
        rounded = replace(layer, weights=aims).rounded(bits, steps)
    return rounded
