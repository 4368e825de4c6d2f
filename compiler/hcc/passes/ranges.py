"""Choose the power of two by which each value becomes a 16-bit input.

Two needs pull on it. Columns of weights should come out alike in size, so that no column sets the rounding step for
the others. And the inputs need both room for outliers and resolution for ordinary values.
"""

import numpy as np

from hcc.ir.arrays import Floats, Ints
from hcc.ir.model import Model
from hcc.ir.quantized import INPUT_LIMIT, InputStage

_DEVIATIONS_OF_ROOM = 16
_FEWEST_STEPS_A_DEVIATION = 64  # outliers are clamped rather than leave ordinary values coarser than this
_AMPLE_STEPS_A_DEVIATION, _RARE_SHARE = 512, 0.002  # and to reach this, if so few rows have one
_LARGEST_OFFSET = 2**29
_EXPONENTS = -97, 126  # within which zero, subnormals and infinities need no case of their own in the C
_SHARED_EXPONENT_LOSS = 1.15  # how much more rounding noise is accepted to do without a table of exponents


def plan_input_stage(model: Model, features: Floats) -> InputStage:
    centre = np.median(features, axis=0)
    first_layer = model.weights if model.projection is None else model.projection
    if model.grid is None:
        balance = balance_columns(first_layer, model.scale, features)
    else:
        balance = np.round(np.log2(np.maximum(model.scale, 2.0**-100))).astype(np.int64)

    centred = balance + common_exponent(features, balance, centre)
    uncentred = balance + common_exponent(features, balance, centre, extra_room=np.abs(centre))
    if (centred - uncentred).max() <= 1 and (np.abs(centre) * 2.0**uncentred <= INPUT_LIMIT / 2).all():
        return InputStage(np.clip(uncentred, *_EXPONENTS), np.zeros(len(centre), dtype=np.int64))

    finest = np.floor(np.log2(_LARGEST_OFFSET / np.maximum(np.abs(centre), 1e-60))).astype(np.int64)
    exponents = np.clip(np.minimum(centred, finest), *_EXPONENTS)
    return InputStage(exponents, np.round(centre * 2.0**exponents).astype(np.int64))


def balance_columns(weights: Floats, units: Floats, values: Floats) -> Ints:
    """Exponents, up to a constant, that even out the columns of `weights * units`; all alike if that does as well."""
    weights = weights[:: 1 + len(weights) // 2000].astype(np.float64) * units
    spread = _spread(values)
    lengths = np.linalg.norm(weights * spread, axis=1, keepdims=True)
    size = np.sqrt(np.mean((weights / np.where(lengths > 0, lengths, 1)) ** 2, axis=0))
    if not size.any():
        return np.zeros(len(size), dtype=np.int64)
    # A column of zeros is free to take any exponent. Give it one at which its values ask for no room.
    reach = np.abs(values).max(axis=0)
    idle = np.minimum((size * spread).max() / np.maximum(reach, 1e-60), size.max())
    balance: Ints = np.round(np.log2(np.where(size > 0, size, np.maximum(idle, 1e-60)))).astype(np.int64)

    def rounding_noise(exponents: Ints) -> float:
        return float((size / 2.0**exponents).max() * np.linalg.norm(spread * 2.0**exponents))

    alike = np.zeros_like(balance)
    return alike if rounding_noise(alike) < _SHARED_EXPONENT_LOSS * rounding_noise(balance) else balance


def common_exponent(values: Floats, balance: Ints, centre: Floats, extra_room: Floats | float = 0.0) -> int:
    """What to add to every exponent, so that the values around `centre` fill 16 bits with room to spare."""
    spread = _spread(values) * 2.0**balance
    distances = np.abs(values - centre) * 2.0**balance
    usual = np.quantile(distances.max(axis=1), 1 - _RARE_SHARE, method="higher")
    ample, fewest = (spread.max() * INPUT_LIMIT / n for n in (_AMPLE_STEPS_A_DEVIATION, _FEWEST_STEPS_A_DEVIATION))
    reach = np.maximum(2 * distances.max(axis=0), _DEVIATIONS_OF_ROOM * spread)
    reach = np.minimum(reach, np.clip(2 * usual, ample, fewest)) + extra_room * 2.0**balance
    return int(np.floor(np.log2(INPUT_LIMIT / reach.max()))) if reach.any() else -int(balance.max())


def _spread(values: Floats) -> Floats:
    """Each column's deviation without its outliers; with them, if it has nothing else."""
    low, high = np.quantile(values, [0.02, 0.98], axis=0, method="nearest")
    trimmed = np.where(high > low, np.clip(values, low, high).std(axis=0), values.std(axis=0))
    return np.where(np.ptp(values, axis=0) > 0, trimmed, 0.0)
