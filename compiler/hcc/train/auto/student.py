"""The one kind of model that descent fits here: affine layers, some rectified, whose last rows stand for classes.

A network, a linear model and the rows that a tree shares are all students, with or without a projection in front.
Activations are laid out one row a unit and one column a sample, which makes numpy's reductions several times faster.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from hcc.ir.arrays import Floats, Ints

_LOWEST_LOGIT = -40.0  # keeps exponentials clear of subnormal numbers, which are slow


@dataclass(frozen=True, eq=False)
class Student:
    """A layer's last column is its biases. `owners` is the class of each output, ascending; all classes have one."""

    layers: tuple[Floats, ...]
    rectified: tuple[bool, ...]
    owners: Ints

    @cached_property
    def membership(self) -> Floats | None:
        """Which outputs each class owns, or None where each owns one."""
        classes = np.arange(self.owners[-1] + 1)
        return None if len(classes) == len(self.owners) else (classes[:, None] == self.owners).astype(np.float32)

    @property
    def projected(self) -> bool:
        return self.rectified[:1] == (False,)

    def unprojected(self) -> "Student":
        """The same function, with any projection multiplied into the layer behind it."""
        if not self.projected:
            return self
        projection, rows, *rest = self.layers
        merged = rows[:, :-1] @ projection
        merged[:, -1] += rows[:, -1]
        return replace(self, rectified=self.rectified[1:]).with_layers(merged, *rest)

    def with_layers(self, *layers: Floats) -> "Student":
        return replace(self, layers=tuple(np.array(layer, dtype=np.float32, order="C") for layer in layers))

    def activations(self, inputs: Floats) -> list[Floats]:
        """What each layer sees, with a row of ones below it, and then the outputs."""
        seen = [with_ones(inputs)]
        for layer, rectified in zip(self.layers[:-1], self.rectified, strict=True):
            units = np.empty((len(layer) + 1, inputs.shape[1]), np.float32)
            np.matmul(layer, seen[-1], out=units[:-1])
            units[-1] = 1
            if rectified:
                np.maximum(units, np.zeros(inputs.shape[1], np.float32), out=units)
            seen.append(units)
        return [*seen, self.layers[-1] @ seen[-1]]

    def outputs(self, inputs: Floats) -> Floats:
        return self.activations(inputs)[-1]

    def gradients(self, inputs: Floats, targets: Floats, barred: Floats | None = None) -> list[Floats]:
        """Of the cross-entropy, where a class's probability is the softmax mass of its outputs.

        `barred` is added to the outputs, so that a large negative entry takes an output out of the running.
        """
        *seen, outputs = self.activations(inputs)
        if barred is not None:
            outputs += barred
        error = softmax(outputs)
        if self.membership is None:
            error -= targets
        else:
            mass = self.membership @ error
            if barred is not None:  # a class with no output in the running teaches nothing
                targets = targets * (mass > 1e-12)
            error *= (targets.sum(axis=0) - targets / mass)[self.owners]
        gradients: list[Floats] = [error @ seen[-1].T]
        for position in range(len(self.layers) - 1, 0, -1):
            error = self.layers[position][:, :-1].T @ error
            if self.rectified[position - 1]:
                error *= seen[position][:-1] > 0
            gradients.append(error @ seen[position - 1].T)
        return gradients[::-1]


def random_student(widths: tuple[int, ...], rectified: tuple[bool, ...], rng: np.random.Generator) -> Student:
    """`widths` runs from the inputs to the classes."""
    layers = [rng.normal(0, (inputs + 1) ** -0.5, (outputs, inputs + 1)) for inputs, outputs in pairwise(widths)]
    layers[-1] *= 0.3
    return Student((), rectified, np.arange(widths[-1])).with_layers(*layers)


def with_ones(inputs: Floats) -> Floats:
    extended = np.empty((len(inputs) + 1, inputs.shape[1]), np.float32)
    extended[:-1], extended[-1] = inputs, 1
    return extended


def softmax(logits: Floats) -> Floats:
    """Down each column, in place."""
    logits -= logits.max(axis=0)
    np.maximum(logits, np.full(logits.shape[1], _LOWEST_LOGIT, logits.dtype), out=logits)
    np.exp(logits, out=logits)
    logits *= 1 / logits.sum(axis=0)
    return logits
