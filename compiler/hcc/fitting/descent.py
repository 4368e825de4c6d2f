"""Train a student by gradient descent, for a number of steps or until a deadline."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from hcc.fitting.deadline import Deadline
from hcc.fitting.incremental import IncrementalQuantizer
from hcc.fitting.soap import MAX_PRECONDITIONED_SIDE, Soap
from hcc.fitting.student import Student
from hcc.ir.arrays import Floats

_WARM_UP_STEPS = 20
_FULL_RATE_WIDTH = 32  # a wider layer takes smaller steps, since more of them add up in each score
_SHARED_HYPERPLANES_RATE_FACTOR = 3.0  # no later layer scales these, so they must grow larger


class Batch(NamedTuple):
    """The arguments of `Student.gradients`."""

    inputs: Floats
    targets: Floats
    logit_mask: Floats | None = None

    def softened(self, temperature: float) -> "Batch":
        targets = self.targets ** (1 / temperature)
        return self._replace(targets=targets / targets.sum(axis=0))


def train_student(
    student: Student,
    batches: Iterator[Batch],
    steps: int,
    deadline: Deadline,
    *,
    rate: float,
    decay: float = 0.0,
    quantizer: IncrementalQuantizer | None = None,
    free: Sequence[Floats] | None = None,
    bounds: Sequence[float] = (),
) -> Student:
    """The learning rate decays linearly with steps or time, whichever ends first, and reaches zero before stopping.

    `free` has a mask for each layer, with a zero for each entry that must not change. `bounds` has the largest
    magnitude for each layer's weights.
    """
    student = student.with_layers(*student.layers)
    optimizers = [Soap(layer.shape) for layer in student.layers]
    rates = [rate * min(1.0, _FULL_RATE_WIDTH / layer.shape[1]) ** 0.5 for layer in student.layers]
    if student.membership is not None:
        rates[-1] *= _SHARED_HYPERPLANES_RATE_FACTOR
    is_masked = free is not None or quantizer is not None
    free = free or [np.ones_like(layer) for layer in student.layers]
    for step, batch in enumerate(islice(batches, steps), start=1):
        done = max(step / (steps + 1), deadline.used)
        if done >= 1:
            break
        if quantizer is not None and step % max(1, steps // 100) == 0:
            quantizer.freeze(student.layers, free, done)
        rate_factor = min(step / _WARM_UP_STEPS, 1 - done)
        for position, gradient in enumerate(student.gradients(*batch)):
            layer = student.layers[position]
            step_size = rates[position] * rate_factor
            if is_masked:
                mask = free[position]
                layer -= step_size * mask * (optimizers[position].direction(gradient * mask) + decay * layer)
            else:
                layer *= 1 - step_size * decay
                layer -= step_size * optimizers[position].direction(gradient)
        for layer, bound in zip(student.layers, bounds, strict=False):
            np.clip(layer[:, :-1], -bound, bound, out=layer[:, :-1])
    if quantizer is not None:
        quantizer.freeze(student.layers, free, 1.0)
    return student


def step_cost(widths: tuple[int, ...]) -> float:
    """Rough microseconds for one step. It is a formula, so that work is divided the same way on every machine."""
    rotated = [width if width < MAX_PRECONDITIONED_SIDE else 0 for width in widths]
    per_weight = 0.025 + 8e-5 * np.add(rotated[:-1], rotated[1:])
    return 40.0 * len(widths) + float(np.multiply(widths[:-1], widths[1:]) @ per_weight) + widths[-1]
