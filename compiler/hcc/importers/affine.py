"""Chains of scalers, projections and selections, and how they fold into a model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from hcc.ir.arrays import Floats, Ints
from hcc.ir.model import Model


@dataclass(frozen=True, eq=False)
class Affine:
    """`(x - offset) * scale`, and then, if there is a matrix, `@ matrix.T + shift`.

    The matrix may be sparse, so that selecting among thousands of features costs nothing.
    """

    offset: Floats
    scale: Floats
    matrix: Any = None
    shift: Floats | float = 0.0

    @classmethod
    def scaling(cls, count: int, offset: Any = None, scale: Any = None) -> "Affine":
        offsets = np.zeros(count) + (0 if offset is None else np.ravel(offset))
        scales = np.ones(count) * (1 if scale is None else np.ravel(scale))
        return cls(offsets, scales)

    @classmethod
    def linear(cls, matrix: Any, shift: Any = 0.0, offset: Any = None) -> "Affine":
        matrix = matrix.astype(np.float64) if sparse.issparse(matrix) else np.atleast_2d(np.asarray(matrix, np.float64))
        shifts = np.zeros(matrix.shape[0]) + np.ravel(shift)
        return replace(cls.scaling(matrix.shape[1], offset), matrix=matrix, shift=shifts)

    @classmethod
    def selection(cls, count: int, kept: Ints) -> "Affine":
        return cls.linear(sparse.eye_array(count, format="csr")[kept])

    @classmethod
    def stacked(cls, parts: Sequence["Affine"]) -> "Affine":
        """The outputs of all the parts, side by side."""
        rows = [part.rows() for part in parts]
        return cls.linear(np.vstack([weights for weights, _ in rows]), np.concatenate([biases for _, biases in rows]))

    @property
    def n_outputs(self) -> int:
        return len(self.offset) if self.matrix is None else int(self.matrix.shape[0])

    def __call__(self, inputs: Floats) -> Floats:
        scaled: Floats = (inputs - self.offset) * self.scale
        return scaled if self.matrix is None else scaled @ self.matrix.T + self.shift

    def then(self, second: "Affine") -> "Affine":
        if len(second.offset) != self.n_outputs:
            raise ValueError(f"a step gives {self.n_outputs} values, and the next takes {len(second.offset)}")
        if self.matrix is None:
            return replace(second, offset=self.offset + second.offset / self.scale, scale=self.scale * second.scale)
        matrix = sparse.diags_array(second.scale) @ self.matrix
        matrix = matrix if second.matrix is None else second.matrix @ matrix
        return replace(self, matrix=matrix, shift=second(np.zeros(self.n_outputs) + self.shift))

    def rows(self) -> tuple[Floats, Floats]:
        """The same map as `x @ weights.T + biases`."""
        weights = np.diag(self.scale) if self.matrix is None else dense(self.matrix) * self.scale
        return weights, self.shift - weights @ self.offset


def dense(matrix: Any) -> Floats:
    return np.asarray(matrix.toarray() if sparse.issparse(matrix) else matrix, dtype=np.float64)


def fold(front: Affine, models: Sequence[Model]) -> list[Model]:
    """The models, taking the inputs of `front`. Arrays that they shared stay shared."""
    folded: dict[tuple[int, ...], Model] = {}
    results = []
    for model in models:
        rows, raw = len(model.used_rows), len(front.offset)
        keep_projection = model.width * (raw + rows) < rows * raw
        key = (keep_projection, *map(id, (model.offset, model.scale, model.projection, model.weights, model.biases)))
        if key not in folded:
            folded[key] = _fold_one(front, model, keep_projection)
        unscaled = front.matrix is None and (front.scale == 1).all()
        results.append(replace(folded[key], nodes=model.nodes, grid=model.grid if unscaled else None))
    return results


def _fold_one(front: Affine, model: Model, keep_projection: bool) -> Model:
    whole = front.then(Affine(model.offset, model.scale, model.projection))
    model = replace(model, offset=whole.offset, scale=whole.scale)
    if front.matrix is None:
        return model
    biases = model.biases + model.weights @ (np.zeros(model.width) + whole.shift)
    if keep_projection:
        return replace(model, projection=dense(whole.matrix), biases=biases)
    return replace(model, projection=None, weights=dense(model.weights @ whole.matrix), biases=biases)
