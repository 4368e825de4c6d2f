"""Gradient descent on a student, for a number of steps or until a clock runs out."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from hcc.ir.arrays import Floats
from hcc.train.auto.clock import Clock
from hcc.train.auto.optimizer import LONGEST_ROTATED_SIDE, RotatedAdam
from hcc.train.auto.rounding import Rounding
from hcc.train.auto.student import Student

_WARM_UP_STEPS = 20
_FULL_RATE_WIDTH = 32  # a wider layer takes smaller steps, since more of them add up in each score
_SHARED_ROWS_HASTE = 3.0  # with no layer behind them to add gain, these rows grow several times as large


class Batch(NamedTuple):
    """The arguments of `Student.gradients`."""

    inputs: Floats
    targets: Floats
    barred: Floats | None = None


def descend(
    student: Student,
    batches: Iterator[Batch],
    steps: int,
    clock: Clock,
    rate: float,
    decay: float = 0.0,
    rounding: Rounding | None = None,
) -> Student:
    """The rate falls to zero with the steps or with the time, whichever is nearer its end, so no run is cut off hot."""
    student = student.with_layers(*student.layers)
    optimizers = [RotatedAdam(layer.shape) for layer in student.layers]
    rates = [rate * min(1.0, _FULL_RATE_WIDTH / layer.shape[1]) ** 0.5 for layer in student.layers]
    if student.membership is not None:
        rates[-1] *= _SHARED_ROWS_HASTE
    free = [np.ones_like(layer) for layer in student.layers]
    for step, batch in enumerate(islice(batches, steps), start=1):
        done = max(step / (steps + 1), clock.used)
        if done >= 1:
            break
        if rounding is not None and step % max(1, steps // 100) == 0:
            rounding.freeze(student.layers, free, done)
        pace = min(step / _WARM_UP_STEPS, 1 - done)
        for position, gradient in enumerate(student.gradients(*batch)):
            layer, optimizer, stride = student.layers[position], optimizers[position], rates[position] * pace
            if rounding is None:
                layer *= 1 - stride * decay
                layer -= stride * optimizer.direction(gradient)
            else:
                layer -= stride * free[position] * optimizer.direction(gradient * free[position])
    if rounding is not None:
        rounding.freeze(student.layers, free, 1.0)
    return student


def step_cost(widths: tuple[int, ...]) -> float:
    """About the microseconds that a step takes. It shares out effort, the same way on every machine."""
    rotated = [width * (width < LONGEST_ROTATED_SIDE) for width in widths]
    per_weight = 0.025 + 8e-5 * np.add(rotated[:-1], rotated[1:])
    return 40.0 * len(widths) + float(np.multiply(widths[:-1], widths[1:]) @ per_weight) + widths[-1]
