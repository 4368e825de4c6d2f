"""One classifier, in floating point."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hcc.ir.arrays import Floats, Ints
from hcc.ir.nodes import Node, rows_of


@dataclass(frozen=True, eq=False)
class Grid:
    """Says that a model was trained with its rounding in the loop, so that compiling at `bits` changes no weight.

    Each table's weights are whole multiples of its step, within ±(2**(bits - 1) - 1) steps, and every entry of the
    model's `scale` is a power of two. Biases are free.
    """

    bits: int
    weight_step: float
    mix_step: float = 1.0
    projection_step: float = 1.0


@dataclass(frozen=True, eq=False)
class Model:
    """Hyperplanes see `(features - offset) * scale`, multiplied by `projection.T` if there is one.

    `nodes` is flat and parent-first, with the root at 0. Rows that no node names cost nothing, so many models can
    share one `weights` array. A `scale` that is the same for all features makes the input stage smaller.
    """

    n_classes: int
    offset: Floats
    scale: Floats
    projection: Floats | None
    weights: Floats
    biases: Floats
    nodes: tuple[Node, ...]
    grid: Grid | None = None

    @property
    def n_features(self) -> int:
        return len(self.offset)

    @property
    def width(self) -> int:
        """The weights in one row."""
        return int(self.weights.shape[1])

    @cached_property
    def used_rows(self) -> Ints:
        """The hyperplanes that a build stores, ascending."""
        used = np.zeros(len(self.weights), dtype=bool)
        used[np.concatenate([rows_of(node) for node in self.nodes])] = True
        return np.flatnonzero(used)
