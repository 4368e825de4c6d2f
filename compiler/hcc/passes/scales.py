"""Decide which rows' scores are compared with each other, and so need a common scale."""

from dataclasses import replace

import numpy as np

from hcc.ir.arrays import Floats, Ints
from hcc.ir.model import Model
from hcc.ir.nodes import Argmax, Committee, Network, Vote
from hcc.ir.quantized import GAIN_BITS, SCORE_ONE, Gains

_LARGEST_FACTOR = (1 << GAIN_BITS) - 1
_LEVELS_FOR_THE_TYPICAL_ROW = 32  # under a shared step; with fewer, each row gets its own step and a gain


def needs_gains(model: Model, bits: int, with_margins: bool) -> bool:
    """Gains cost a byte a row and a multiplication, so only models whose scores need true magnitudes get them."""
    if isinstance(model.nodes[0], Network) or is_on_grid(model, bits):
        return False
    if with_margins or _needs_magnitudes(model):
        return True
    compared = [node.rows for node in model.nodes if isinstance(node, Argmax)]
    if not compared:
        return False
    peaks = np.abs(model.weights[np.concatenate(compared[:: 1 + len(compared) // 50])]).max(axis=1)
    return bool(np.median(peaks) * (1 << bits - 1) < _LEVELS_FOR_THE_TYPICAL_ROW * peaks.max())


def is_on_grid(model: Model, bits: int) -> bool:
    """Whether the weights as trained can be stored at this width."""
    return model.grid is not None and model.grid.bits <= bits and not _needs_magnitudes(model)


def _needs_magnitudes(model: Model) -> bool:
    return any(isinstance(node, Committee) or (isinstance(node, Vote) and node.sums_break_ties) for node in model.nodes)


def comparison_groups(model: Model) -> Ints:
    """A number for each row. The rows of an argmax share theirs; all do, if argmaxes share rows."""
    groups = np.arange(len(model.weights))
    compared = [node.rows for node in model.nodes if isinstance(node, Argmax)]
    if compared and np.bincount(np.concatenate(compared)).max() > 1:
        compared = [np.concatenate(compared)]
    for rows in compared:
        groups[rows] = rows[0]
    return groups


def centre_argmaxes(model: Model) -> Model:
    """Subtract the mean row from the rows that compete. The winner stays the same, and the weights shrink."""
    if any(isinstance(node, Committee) for node in model.nodes):
        return model
    groups = comparison_groups(model)
    weights, biases = model.weights.astype(np.float64), model.biases.astype(np.float64)
    for group in np.flatnonzero(np.bincount(groups) > 1):
        members = groups == group
        weights[members] -= weights[members].mean(axis=0)
        biases[members] -= np.median(biases[members])
    return replace(model, weights=weights, biases=biases)


def fit_gains(steps: Floats, true_units: bool) -> tuple[Gains, Floats]:
    """Gains, and the slightly coarser steps that they express exactly. With `true_units`, SCORE_ONE stands for 1.0."""
    unit, shift = steps.max() / _LARGEST_FACTOR, 0
    if true_units:
        coarsest = 2.0**-GAIN_BITS / SCORE_ONE
        shift = int(np.clip(np.floor(np.log2(coarsest / unit)), 0, 30))
        unit = max(unit, coarsest / 2**shift)  # scores in the hundreds come out smaller, far out on the curve's tails
    factors = np.clip(np.ceil(steps / unit), 1, _LARGEST_FACTOR)
    return Gains(factors.astype(np.int64), shift), factors * unit
