"""From a float model to its integer form."""

from dataclasses import dataclass

import numpy as np

from hcc.ir.arrays import Floats
from hcc.ir.model import Model
from hcc.ir.nodes import Committee, Network, Node
from hcc.ir.quantized import (
    INPUT_LIMIT,
    RESPONSE_ONE,
    SCORE_ONE,
    InputStage,
    IntegerCommittee,
    Layer,
    Mix,
    Projection,
    QuantizedModel,
)
from hcc.passes.anchors import group_means, row_anchors
from hcc.passes.compact import compact
from hcc.passes.ranges import balance_columns, common_exponent, plan_input_stage
from hcc.passes.rounding import Rows, Signal, choose_steps, round_layer
from hcc.passes.scales import centre_argmaxes, comparison_groups, fit_gains, is_on_grid, needs_gains
from hcc.reference.floating import transform
from hcc.reference.integer import as_float32, layer_sums, project, quantize_inputs, rectify

_CALIBRATION_CELLS = 2_000_000
_ACTIVATION_HEADROOM = 4


@dataclass(frozen=True)
class _Front:
    """Everything before the nodes."""

    projection: Projection | None
    signal: Signal


class Quantizer:
    """Quantizes against one set of calibration rows, and keeps the work that candidates with the same rows share."""

    def __init__(self, calibration: Floats, with_margins: bool = False) -> None:
        stride = 1 + calibration.size // _CALIBRATION_CELLS
        self._features = as_float32(calibration[::stride]).astype(np.float64)
        self._with_margins = with_margins
        self._stages: dict[tuple[int, ...], tuple[InputStage, Model]] = {}
        self._latest_front: tuple[tuple[int, ...], _Front] | None = None

    def input_stage(self, model: Model) -> InputStage:
        first_layer = model.weights if model.projection is None else model.projection
        key = id(model.offset), id(model.scale), id(first_layer if model.grid is None else None)
        if key not in self._stages:
            self._stages[key] = plan_input_stage(model, self._features), model  # the model keeps the ids in use
        return self._stages[key][0]

    def has_gains(self, model: Model, bits: int) -> bool:
        return needs_gains(model, bits, self._with_margins)

    def quantize(self, model: Model, bits: int) -> QuantizedModel:
        stage, front = self.input_stage(model), self._front(model, bits)
        on_grid, with_gains = is_on_grid(model, bits), self.has_gains(model, bits)
        model = compact(model) if on_grid else centre_argmaxes(compact(model))

        rows = Rows.at(model.weights, model.biases, front.signal, row_anchors(model, front.signal))
        groups, trained = np.arange(len(model.weights)) if with_gains else comparison_groups(model), None
        if model.grid is not None and on_grid:
            groups, trained = np.zeros_like(groups), _trained_steps(model.grid.weight_step, front.signal)
        steps, gains = choose_steps(rows, front.signal, bits, groups, trained), None
        if with_gains:
            gains, steps = fit_gains(steps, true_units=any(isinstance(node, Committee) for node in model.nodes))
        layer = round_layer(rows, front.signal, bits, steps)

        mix = _quantize_mix(model, layer, steps, front.signal) if isinstance(model.nodes[0], Network) else None
        nodes = tuple(_quantize_node(node, bits) for node in model.nodes)
        return QuantizedModel(model.n_classes, stage, front.projection, layer, gains, mix, nodes)

    def _front(self, model: Model, bits: int) -> _Front:
        stage = self.input_stage(model)
        key = id(stage), id(model.projection), id(model.weights), 0 if model.projection is None else bits
        if self._latest_front is None or self._latest_front[0] != key:
            integers = quantize_inputs(stage, self._features)
            # Clamped values count as what they were clamped to, or one outlier would pull every bias aside.
            clamped = np.abs(integers) == INPUT_LIMIT
            features = np.where(clamped, (integers + stage.offsets) * 2.0**-stage.exponents, self._features)
            signal = Signal((features - model.offset) * model.scale, integers, model.scale * 2.0**-stage.exponents)
            front = _Front(None, signal)
            if model.projection is not None:
                front = _quantize_projection(model, signal, transform(model, features), bits)
            self._latest_front = key, front
        return self._latest_front[1]


def _trained_steps(step: float, signal: Signal) -> Floats:
    return np.array([step * signal.units.max()])


def _quantize_projection(model: Model, signal: Signal, outputs: Floats, bits: int) -> _Front:
    assert model.projection is not None
    # Outputs are centred, to use their range well. The nodes' biases absorb the difference.
    centre = np.median(signal.floats, axis=0), np.median(signal.integers, axis=0)
    rows = Rows.at(model.projection, -np.median(outputs, axis=0), signal, centre)
    groups, trained = np.arange(model.width), None
    if model.grid is not None and is_on_grid(model, bits):
        groups, trained = np.zeros_like(groups), _trained_steps(model.grid.projection_step, signal)
    steps = choose_steps(rows, signal, bits, groups, trained)
    layer = round_layer(rows, signal, bits, steps)

    sums = layer_sums(layer, signal.integers)
    balance = balance_columns(model.weights, steps, sums) if trained is None else np.zeros_like(groups)
    shifts = np.clip(-balance - common_exponent(sums, balance, np.zeros(model.width)), 0, 30)
    projection = Projection(layer, shifts)
    return _Front(projection, Signal(outputs, project(projection, signal.integers), steps * 2.0**shifts))


def _quantize_mix(model: Model, hidden: Layer, hidden_steps: Floats, before: Signal) -> Mix:
    node, bits = model.nodes[0], hidden.bits
    assert isinstance(node, Network)
    sums = layer_sums(hidden, before.integers)
    largest = _ACTIVATION_HEADROOM * np.quantile(sums.max(axis=1), 0.99)
    shift = int(np.ceil(np.log2(max(largest / INPUT_LIMIT, 1))))
    floats = np.maximum(before.floats @ model.weights.T + model.biases, 0)
    signal = Signal(floats, rectify(sums, shift), hidden_steps * 2.0**shift)

    weights, trained = node.mix - node.mix.mean(axis=0), None
    if model.grid is not None and is_on_grid(model, bits):
        weights, trained = node.mix, _trained_steps(model.grid.mix_step, signal)
    winners = (floats @ node.mix.T + node.mix_biases).argmax(axis=1)
    unclamped = (signal.integers < INPUT_LIMIT).all(axis=1)
    float_means, integer_means = (
        group_means(values[unclamped], winners[unclamped], len(weights)) for values in (floats, signal.integers)
    )
    rows = Rows.at(weights, node.mix_biases - np.median(node.mix_biases), signal, (float_means, integer_means))
    steps = choose_steps(rows, signal, bits, np.zeros(len(weights), dtype=np.int64), trained)
    return Mix(round_layer(rows, signal, bits, steps), shift)


def _quantize_node(node: Node, bits: int) -> Node:
    """A committee's own weights are few, so they keep 8 bits or more. Each of its three terms stays under 2**30."""
    if not isinstance(node, Committee):
        return node
    mix, biases = node.mix - node.mix.mean(axis=0), (node.mix_biases - node.mix_biases.mean()) * RESPONSE_ONE
    margin_weight = node.margin_weight * RESPONSE_ONE / SCORE_ONE
    step = max(
        np.abs(mix).max() / (INPUT_LIMIT if bits == 16 else 127),
        np.abs(mix).sum(axis=1).max() * RESPONSE_ONE / 2**29,
        np.abs(biases).max() / 2**29,
        abs(margin_weight) / 2**14,
        1e-30,
    )
    return IntegerCommittee(
        rows=node.rows,
        advisers=node.advisers,
        mix=np.round(mix / step),
        mix_biases=np.round(biases / step),
        margin_weight=round(margin_weight / step),
        exit_margin=None if node.exit_margin is None else int(np.clip(node.exit_margin * SCORE_ONE, 0, 2**31)),
        children=node.children,
        margin_shift=int(np.clip(np.round(np.log2(2 * RESPONSE_ONE / SCORE_ONE / step)), 0, 31)),
    )
