"""The integer reference: what the C must compute, bit for bit. It shares no code with the C or its tables."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from hcc.ir.arrays import Floats, Ints
from hcc.ir.nodes import Committee, Network
from hcc.ir.quantized import (
    CURVE,
    CURVE_STEP,
    GAIN_BITS,
    INPUT_LIMIT,
    SCORE_ONE,
    TIE_BREAK_SHIFT,
    WIDE_SHIFT,
    Hierarchy,
    InputStage,
    IntegerCommittee,
    Layer,
    Projection,
    QuantizedModel,
)
from hcc.reference.walk import Outcome, walk


def as_float32(features: ArrayLike) -> Floats:
    """Features as the C receives them. Values too large for a float become infinite."""
    with np.errstate(over="ignore"):
        return np.ascontiguousarray(features, dtype=np.float32)


def run_integer(model: QuantizedModel, features: ArrayLike) -> Outcome:
    raw = as_float32(features)
    return run_quantized(model, quantize_inputs(model.input_stage, raw)).without_nan_rows(raw)


def run_quantized(model: QuantizedModel, inputs: Floats) -> Outcome:
    """What `predict_q` computes."""
    if model.projection is not None:
        inputs = project(model.projection, inputs)
    return walk(model.nodes, _IntegerArithmetic(model), inputs)


def quantize_inputs(stage: InputStage, features: Floats) -> Floats:
    with np.errstate(invalid="ignore"):  # signalling NaNs
        exact = np.nan_to_num(features).astype(np.float64) * 2.0**stage.exponents
    inputs: Floats = np.clip(np.trunc(exact) - stage.offsets, -INPUT_LIMIT, INPUT_LIMIT)
    return inputs


def project(projection: Projection, inputs: Floats) -> Floats:
    return np.clip(shift_right(layer_sums(projection.layer, inputs), projection.shifts), -INPUT_LIMIT, INPUT_LIMIT)


def rectify(scores: Floats, shift: int) -> Floats:
    return np.clip(shift_right(scores, shift), 0, INPUT_LIMIT)


def shift_right(values: Floats, shift: int | Ints) -> Floats:
    shifted: Floats = np.floor(values / 2.0**shift)
    return shifted


def layer_sums(layer: Layer, inputs: Floats, rows: Ints | slice = slice(None)) -> Floats:
    weights = layer.weights[rows].astype(np.float64)
    if layer.bits == 16:
        dots = np.stack([shift_right(inputs * row, WIDE_SHIFT).sum(axis=1) for row in weights], axis=1)
    else:
        dots = inputs @ weights.T
    sums: Floats = dots + layer.biases[rows] * 2.0**layer.bias_shift
    return sums


@dataclass(frozen=True)
class _IntegerArithmetic:
    model: QuantizedModel

    def score_all(self, rows: Ints, inputs: Floats) -> Floats:
        return self._gain(rows, layer_sums(self.model.rows, inputs, rows))

    def score_each(self, rows: Ints, inputs: Floats) -> Floats:
        layer = self.model.rows
        products = inputs * layer.weights[rows]
        if layer.bits == 16:
            products = shift_right(products, WIDE_SHIFT)
        return self._gain(rows, products.sum(axis=1) + layer.biases[rows] * 2.0**layer.bias_shift)

    def _gain(self, rows: Ints, sums: Floats) -> Floats:
        gains = self.model.gains
        return sums if gains is None else shift_right(shift_right(sums, GAIN_BITS) * gains.factors[rows], gains.shift)

    def tie_breakers(self, scores: Floats) -> Floats:
        return shift_right(scores, TIE_BREAK_SHIFT)

    def committee(self, node: Committee, scores: Floats) -> Floats:
        position = np.clip(scores + 4 * SCORE_ONE, 0, 8 * SCORE_ONE - 1)
        responses = np.floor(np.interp(position / CURVE_STEP, np.arange(len(CURVE)), CURVE))
        own = np.clip(scores[:, : len(node.rows)], -INPUT_LIMIT, INPUT_LIMIT)
        totals: Floats = responses @ node.mix.T + node.mix_biases + node.margin_weight * own
        return totals

    def committee_margin(self, node: Committee, lead: Floats) -> Floats:
        assert isinstance(node, IntegerCommittee)
        return shift_right(lead, node.margin_shift)

    def network(self, node: Network, scores: Floats) -> Floats:
        assert self.model.mix is not None
        return layer_sums(self.model.mix.layer, rectify(scores, self.model.mix.shift))


def sure_concepts(hierarchy: Hierarchy, outcome: Outcome) -> Ints:
    """What `predict_sure` answers."""
    concepts = outcome.classes.copy()
    for visit in reversed(outcome.visits):  # so that the doubt nearest the root stands
        concepts[visit.samples[visit.margins < hierarchy.sure_margin]] = hierarchy.node_concepts[visit.node]
    return np.where(outcome.classes < 0, -1, concepts)
