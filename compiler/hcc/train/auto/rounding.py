"""Put a student's weights on a grid a few at a time, while descent lets those still free make up for the rest."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from hcc.ir.arrays import Floats
from hcc.train.auto.student import Student

_ALL_FROZEN_AT = 0.95  # of the descent; the biases have the rest to themselves
_HASTE = 0.45  # the first weights are nearly on the grid already, and go quickly


@dataclass(frozen=True)
class Rounding:
    bits: int
    steps: tuple[float, ...]  # one for each layer

    def freeze(self, layers: Sequence[Floats], free: Sequence[Floats], done: float) -> None:
        """Round, in place, the share of weights that is due, nearest the grid first, and clear them in `free`."""
        share, top = min(1.0, done / _ALL_FROZEN_AT) ** _HASTE, _top(self.bits)
        for layer, mask, step in zip(layers, free, self.steps, strict=True):
            weights, movable = layer[:, :-1], mask[:, :-1]
            np.clip(weights, -top * step, top * step, out=weights)
            nearest = np.rint(weights / step) * step
            distances = np.where(movable > 0, np.abs(weights - nearest), -1.0)
            due = distances <= np.quantile(distances, share, method="lower")
            weights[due], movable[due] = nearest[due], 0


def rounding_for(student: Student, bits: int) -> Rounding:
    return Rounding(bits, tuple(_best_step(layer[:, :-1], _top(bits)) for layer in student.layers))


def balanced(student: Student) -> Student:
    """The same answers, with each unit's size split evenly between its two tables, since a table has one step."""
    layers = [layer.copy() for layer in student.layers]
    layers[-1] -= layers[-1].mean(axis=0)
    for before, after in pairwise(layers):
        incoming, outgoing = np.linalg.norm(before[:, :-1], axis=1), np.linalg.norm(after[:, :-1], axis=0)
        gains = np.sqrt((outgoing + 1e-3) / (incoming + 1e-3))
        before *= gains[:, None]
        after[:, :-1] /= gains
    return student.with_layers(*layers)


def _top(bits: int) -> int:
    return (1 << (bits - 1)) - 1


def _best_step(weights: Floats, top: int) -> float:
    """The step with the least squared error. It has few digits, so that its multiples are exact in float32."""
    fractions, exponents = np.frexp(max(float(np.abs(weights).max()), 1e-6) / top * np.linspace(0.25, 1, 16))
    steps = np.ldexp(np.rint(fractions * 256) / 256, exponents)
    errors = [np.square(np.clip(np.rint(weights / step), -top, top) * step - weights).sum() for step in steps]
    return float(steps[np.argmin(errors)])
