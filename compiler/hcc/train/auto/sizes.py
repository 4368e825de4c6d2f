"""The flash that a student will take on a small Arm core, from the compiler's cost model. Sizes are planned by it."""

from dataclasses import dataclass, fields
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from hcc.costs.model import Cost
from hcc.ir.code import Code
from hcc.ir.kernels import kernels_for
from hcc.ir.layer import Layer
from hcc.ir.model import Model
from hcc.ir.stage import Stage, leaf
from hcc.passes.labels import labels_code
from hcc.passes.lower import lower
from hcc.stages.hierarchy.node import Node
from hcc.stages.hierarchy.stage import Hierarchy
from hcc.stages.input import Input, QuantizedInput
from hcc.stages.nodes.argmax import Argmax
from hcc.stages.nodes.shortlist import Shortlist
from hcc.stages.nodes.split import Split
from hcc.stages.output import Output
from hcc.stages.projection import Projection
from hcc.stages.relu import Relu
from hcc.targets import TARGETS

_TARGET = TARGETS["cortex-m0plus"]
_MANY = 200  # splits or hyperplanes: enough for indices of two bytes, as in most trees


@dataclass(frozen=True)
class Sizes:
    """Sizes include code and labels. A `rank` of 0 means no projection."""

    n_features: int
    labels: tuple[str, ...]
    has_input_shifts: bool

    @property
    def n_classes(self) -> int:
        return len(self.labels)

    def network(self, rank: int, units: int, bits: int, fast: bool = False) -> int:
        hidden = Relu(_layer(units, rank or self.n_features))
        return self._flash(rank, bits, hidden, Output(_layer(self.n_classes, units)), fast=fast)

    def deep(self, units: int, second_units: int, bits: int) -> int:
        hidden = Relu(_layer(units, self.n_features)), Relu(_layer(second_units, units))
        return self._flash(0, bits, *hidden, Output(_layer(self.n_classes, second_units)), fast=True)

    def flat(self, rank: int, hyperplanes: int, bits: int) -> int:
        """One argmax."""
        return self._hierarchy(rank, bits, hyperplanes, Argmax(np.arange(hyperplanes), (leaf(0),) * hyperplanes))

    def tree_overhead(self, rank: int) -> int:
        """All of a tree but its hyperplanes and its lists."""
        return self._tree(rank, _MANY, _MANY) - _MANY * (self.shared_hyperplane(rank) + self.split(rank))

    def shared_hyperplane(self, rank: int) -> int:
        """What one more adds to a tree."""
        return self._tree(rank, _MANY + 1, _MANY) - self._tree(rank, _MANY, _MANY)

    def split(self, rank: int) -> int:
        """What one more adds to a tree, with the list that it makes."""
        return self._tree(rank, _MANY, _MANY + 1) - self._tree(rank, _MANY, _MANY)

    @lru_cache(16)  # noqa: B019
    def _tree(self, rank: int, shared: int, splits: int) -> int:
        """At 8 bits with the fast kernel. Its first list holds all the shared hyperplanes, and the others one each."""
        chain = [Split(shared + index, (index + 1, splits + 1 + index)) for index in range(splits)]
        lists = [Shortlist(np.arange(count), (leaf(0),) * count) for count in [shared] + [1] * splits]
        return self._hierarchy(rank, 8, shared + splits, *chain, *lists, fast=True)

    def _hierarchy(self, rank: int, bits: int, hyperplanes: int, *nodes: Node, fast: bool = False) -> int:
        stage = Hierarchy(_layer(hyperplanes, rank or self.n_features), nodes, self.n_classes)
        return self._flash(rank, bits, stage, fast=fast)

    def _flash(self, rank: int, bits: int, *stages: Stage, fast: bool = False) -> int:
        projection = [Projection(_layer(rank, self.n_features))] if rank else []
        model = Model((Input.identity(self.n_features), *projection, *stages))
        smallest_first = kernels_for(bits, _TARGET.kernel)
        kernel = smallest_first[-1] if fast else smallest_first[0]
        kernels = (None, *(kernel for _ in model.stages[1:]))
        return Cost(lower(model, self._input, kernels, self._labels), (_TARGET,)).flash

    @cached_property
    def _input(self) -> QuantizedInput:
        zeros = np.zeros(self.n_features, dtype=np.int64)
        return QuantizedInput(np.arange(self.n_features) if self.has_input_shifts else zeros, zeros)

    @cached_property
    def _labels(self) -> Code:
        return labels_code(self.labels)

    def __getstate__(self) -> dict[str, Any]:
        """Workers are sent the fields alone, since a `Code` holds functions."""
        return {field.name: getattr(self, field.name) for field in fields(self)}


def _layer(outputs: int, inputs: int) -> Layer:
    """Only its shape counts, so it takes no memory."""
    return Layer(np.broadcast_to(0.0, (outputs, inputs)), np.broadcast_to(0.0, outputs))
