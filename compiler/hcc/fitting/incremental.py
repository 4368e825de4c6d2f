"""Incremental network quantization (INQ; Zhou et al., 2017).

Weights are rounded and frozen a few at a time, while training lets the rest compensate.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from hcc.fitting.student import Student
from hcc.ir.arrays import Floats

_ALL_FROZEN_AT = 0.95  # of the training steps; only the biases train after that
_CLIPPED_SHARE = 0.8  # of the range that the best grid would have had
_SCHEDULE_EXPONENT = 0.45  # below 1, since the first weights are nearly on the grid already


@dataclass(frozen=True)
class IncrementalQuantizer:
    bits: int
    steps: tuple[float, ...]  # one for each layer

    def freeze(self, layers: Sequence[Floats], free: Sequence[Floats], done: float) -> None:
        """Round in place the share of weights due at progress `done`, nearest the grid first; clear them in `free`."""
        share = min(1.0, done / _ALL_FROZEN_AT) ** _SCHEDULE_EXPONENT
        max_level = _max_level(self.bits)
        for layer, mask, step in zip(layers, free, self.steps, strict=True):
            weights, movable = layer[:, :-1], mask[:, :-1]
            np.clip(weights, -max_level * step, max_level * step, out=weights)
            nearest = np.rint(weights / step) * step
            distances = np.where(movable > 0, np.abs(weights - nearest), -1.0)
            frozen = distances <= np.quantile(distances, share, method="lower")
            weights[frozen] = nearest[frozen]
            movable[frozen] = 0


def quantizer_for(student: Student, bits: int) -> IncrementalQuantizer:
    return IncrementalQuantizer(bits, tuple(_best_step(layer[:, :-1], _max_level(bits)) for layer in student.layers))


def clipping_bounds(student: Student, bits: int) -> list[float]:
    """For each layer. A student that has learned to do without larger weights can be rounded to a finer grid."""
    return [_CLIPPED_SHARE * _max_level(bits) * step for step in quantizer_for(student, bits).steps]


def equalized(student: Student) -> Student:
    """Cross-layer equalization (Nagel et al., 2019): the same answers, with less error from one step for each layer."""
    layers = [layer.copy() for layer in student.layers]
    layers[-1] -= layers[-1].mean(axis=0)
    for before, after in pairwise(layers):
        incoming, outgoing = np.linalg.norm(before[:, :-1], axis=1), np.linalg.norm(after[:, :-1], axis=0)
        gains = np.sqrt((outgoing + 1e-3) / (incoming + 1e-3))
        before *= gains[:, None]
        after[:, :-1] /= gains
    return student.with_layers(*layers)


def _max_level(bits: int) -> int:
    return (1 << (bits - 1)) - 1


def _best_step(weights: Floats, max_level: int) -> float:
    """The step with the least squared error. It has few digits, so that its multiples are exact in float32."""
    fractions, exponents = np.frexp(max(float(np.abs(weights).max()), 1e-6) / max_level * np.linspace(0.25, 1, 16))
    steps = np.ldexp(np.rint(fractions * 256) / 256, exponents)
    errors = [
        np.square(np.clip(np.rint(weights / step), -max_level, max_level) * step - weights).sum() for step in steps
    ]
    return float(steps[np.argmin(errors)])
