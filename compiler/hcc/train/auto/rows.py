"""Labelled rows in the distillation space."""

from dataclasses import dataclass

import numpy as np

from hcc.fitting.splits import stratified_sample
from hcc.ir.arrays import Floats, Ints
from hcc.train.problem import Problem
from hcc.train.spaces import FeatureSpace


@dataclass(frozen=True, eq=False)
class LabelledRows:
    """`inputs` has one row a sample, and `weights` a mean of about one."""

    inputs: Floats
    classes: Ints
    weights: Floats
    n_classes: int

    def __len__(self) -> int:
        return len(self.classes)

    @property
    def width(self) -> int:
        return int(self.inputs.shape[1])

    def at_most(self, count: int) -> "LabelledRows":
        return self.take(stratified_sample(np.arange(len(self)), self.classes, max(count, self.n_classes), seed=0))

    def take(self, rows: Ints) -> "LabelledRows":
        return LabelledRows(self.inputs[rows], self.classes[rows], self.weights[rows], self.n_classes)

    def draw(self, shape: tuple[int, ...], rng: np.random.Generator) -> Ints:
        """Row numbers, drawn in proportion to the weights."""
        return rng.choice(len(self), shape, p=self.weights / self.weights.sum())


def labelled_rows(problem: Problem, numbers: Ints, space: FeatureSpace, limit: int) -> LabelledRows:
    numbers = stratified_sample(numbers, problem.classes, limit, problem.seed)
    classes = problem.classes[numbers]
    inputs = space.inputs(problem.features[numbers], clipped=True)
    return LabelledRows(inputs, classes, problem.weigh(classes), problem.n_classes)


def one_hot(classes: Ints, count: int) -> Floats:
    """One column a sample."""
    targets = np.zeros((count, len(classes)), np.float32)
    targets[classes, np.arange(len(classes))] = 1
    return targets
