"""The float reference: a model's answers before quantization."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from hcc.ir.arrays import Floats, Ints
from hcc.ir.model import Model
from hcc.ir.nodes import Committee, Network
from hcc.reference.walk import Outcome, walk

_LARGEST = float(np.finfo(np.float32).max)


def transform(model: Model, features: ArrayLike) -> Floats:
    """Raw features, as the hyperplanes see them."""
    scaled: Floats = (np.clip(np.asarray(features, dtype=np.float64), -_LARGEST, _LARGEST) - model.offset) * model.scale
    return scaled if model.projection is None else scaled @ model.projection.T


def run_float(model: Model, features: ArrayLike) -> Outcome:
    """Classify raw features. A row with a NaN gets class -1."""
    inputs = transform(model, features)
    return run_transformed(model, np.nan_to_num(inputs)).without_nan_rows(inputs)


def run_transformed(model: Model, inputs: Floats) -> Outcome:
    return walk(model.nodes, _FloatArithmetic(model), inputs)


@dataclass(frozen=True)
class _FloatArithmetic:
    model: Model

    def score_all(self, rows: Ints, inputs: Floats) -> Floats:
        return inputs @ self.model.weights[rows].T + self.model.biases[rows]

    def score_each(self, rows: Ints, inputs: Floats) -> Floats:
        scores: Floats = np.einsum("ij,ij->i", inputs, self.model.weights[rows]) + self.model.biases[rows]
        return scores

    def tie_breakers(self, scores: Floats) -> Floats:
        return scores

    def committee(self, node: Committee, scores: Floats) -> Floats:
        responses = (1 + np.tanh(scores)) / 2  # sigmoid(2 * scores), without overflow
        totals: Floats = responses @ node.mix.T + node.mix_biases + node.margin_weight * scores[:, : len(node.rows)]
        return totals

    def committee_margin(self, node: Committee, lead: Floats) -> Floats:
        return lead / 2  # totals are logits, and a logit is twice a score

    def network(self, node: Network, scores: Floats) -> Floats:
        return np.maximum(scores, 0) @ node.mix.T + node.mix_biases
