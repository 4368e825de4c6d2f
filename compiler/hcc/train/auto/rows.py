"""Labelled rows in the working space."""

from dataclasses import dataclass

import numpy as np

from hcc.ir.arrays import Floats, Ints
from hcc.train.auto.space import Space
from hcc.train.folds import thin
from hcc.train.problem import Problem


@dataclass(frozen=True, eq=False)
class Rows:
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

    def at_most(self, count: int) -> "Rows":
        kept = thin(np.arange(len(self)), self.classes, max(count, self.n_classes), seed=0)
        return Rows(self.inputs[kept], self.classes[kept], self.weights[kept], self.n_classes)

    def draw(self, shape: tuple[int, ...], rng: np.random.Generator) -> Ints:
        """Row numbers, each as likely as its weight says."""
        return rng.choice(len(self), shape, p=self.weights / self.weights.sum())


def rows_of(problem: Problem, numbers: Ints, space: Space, most: int) -> Rows:
    numbers = thin(numbers, problem.classes, max(most, problem.n_classes), problem.seed)
    classes = problem.classes[numbers]
    return Rows(space.inputs(problem.features[numbers]), classes, problem.weigh(classes), problem.n_classes)


def one_hot(classes: Ints, count: int) -> Floats:
    """One column a sample."""
    targets = np.zeros((count, len(classes)), np.float32)
    targets[classes, np.arange(len(classes))] = 1
    return targets
