"""A network's size, and its weights as training has them."""

from typing import Any, NamedTuple

import numpy as np

from hcc.stages.convolutions.blocks import finest_units

BLOCK_TAPS = 7
BITS = 4  # of the matrices. Trained for so few, a network loses less than one of half the weights does
_STEPS_A_DEVIATION = 2.8  # near the least squared error on normal weights
_COARSEST_STEP = 0.999  # of a block's scores


class Size(NamedTuple):
    width: int
    n_blocks: int


class Weights(NamedTuple):
    """Arrays of numpy or of JAX. Taps have the oldest first, and matrices a row for each output."""

    first: Any  # 1 × width × (taps × channels), over standardized frames
    first_biases: Any
    depthwise: Any  # blocks × width × taps
    pointwise: Any  # blocks × width × width
    pointwise_biases: Any
    last: Any  # 1 × classes × width
    last_biases: Any


def random_weights(size: Size, n_inputs: int, n_classes: int, rng: np.random.Generator) -> Weights:
    """The blocks start small, so that the skips carry the signal and no normalization is needed."""

    def drawn(*shape: int, gain: float) -> Any:
        return rng.normal(0, gain / np.sqrt(shape[-1]), shape).astype(np.float32)

    width, n_blocks = size
    return Weights(
        first=drawn(1, width, n_inputs, gain=1),
        first_biases=np.zeros(width, dtype=np.float32),
        depthwise=drawn(n_blocks, width, BLOCK_TAPS, gain=1),
        pointwise=drawn(n_blocks, width, width, gain=0.5),
        pointwise_biases=np.zeros((n_blocks, width), dtype=np.float32),
        last=drawn(1, n_classes, width, gain=0.3),
        last_biases=np.zeros(n_classes, dtype=np.float32),
    )


def delay_matrices(length: int, is_ring: bool = False) -> Any:
    """Taps × time × time: each delays a sequence by one tap's age. In a ring, what leaves at the end comes back."""
    ages = np.arange(length)[:, None] - np.arange(length)
    if is_ring:
        ages %= length
    return np.stack([ages == BLOCK_TAPS - 1 - tap for tap in range(BLOCK_TAPS)]).astype(np.float32)


def grid_steps(matrices: Any) -> Any:
    """One for each matrix."""
    return (matrices**2).mean(axis=(1, 2), keepdims=True) ** 0.5 / _STEPS_A_DEVIATION


def bounded_filters(weights: Weights) -> Any:
    """The C only shifts a block's scores to the right, so a filter's unit times a pointwise step is at most 1."""
    steps = grid_steps(weights.pointwise) * finest_units(weights.depthwise)[..., None]
    return weights.depthwise / (steps / _COARSEST_STEP).clip(min=1)


def on_grid(matrices: Any) -> Any:
    steps = grid_steps(matrices)
    limit = 2 ** (BITS - 1) - 1
    return (matrices / steps).round().clip(-limit, limit) * steps
