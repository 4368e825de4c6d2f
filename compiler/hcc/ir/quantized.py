"""One classifier, in the integers that the C computes with."""

from dataclasses import dataclass

import numpy as np

from hcc.ir.arrays import Ints
from hcc.ir.confidence import ConfidenceCurve
from hcc.ir.nodes import Committee, Node

BIT_WIDTHS = (2, 3, 4, 5, 6, 7, 8, 16)
INPUT_LIMIT = 32767
WIDE_SHIFT = 8  # 16-bit weights are 8-bit weights with this many fraction bits, which each product drops
TIE_BREAK_SHIFT = 10  # lets a vote among 1,024 classes add up its scores in 32 bits
GAIN_BITS = 8  # a sum gives up this many bits to make room for its row's gain

# A committee's curve takes scores in 1/1024ths, from -4 to 4, and gives responses in 1/4096ths.
SCORE_ONE = 1024
RESPONSE_ONE = 4096
CURVE_STEP = 128
CURVE = np.round(RESPONSE_ONE * (1 + np.tanh(np.linspace(-4, 4, 8 * SCORE_ONE // CURVE_STEP + 1))) / 2).astype(np.int64)


@dataclass(frozen=True, eq=False)
class InputStage:
    """input = clamp(trunc(feature * 2**exponent) - offset, ±INPUT_LIMIT)"""

    exponents: Ints
    offsets: Ints


@dataclass(frozen=True, eq=False)
class Layer:
    """sum = weights @ inputs + biases * 2**bias_shift"""

    bits: int
    weights: Ints
    biases: Ints
    bias_shift: int

    @property
    def bound(self) -> int:
        """No sum, whole or partial, exceeds this in magnitude, whatever the 16-bit inputs."""
        products = np.abs(self.weights.astype(np.int64)).sum(axis=1) * (INPUT_LIMIT + 1)
        if self.bits == 16:
            products >>= WIDE_SHIFT
        return int((products + (np.abs(self.biases.astype(np.int64)) << self.bias_shift)).max())


@dataclass(frozen=True, eq=False)
class Projection:
    """output = clamp(sum >> shift, ±INPUT_LIMIT)"""

    layer: Layer
    shifts: Ints


@dataclass(frozen=True, eq=False)
class Gains:
    """Makes rows with their own scales comparable: score = (sum >> GAIN_BITS) * factor >> shift."""

    factors: Ints
    shift: int


@dataclass(frozen=True, eq=False)
class Mix:
    """A network's second layer, over clamp(score >> shift, 0, INPUT_LIMIT)."""

    layer: Layer
    shift: int


@dataclass(frozen=True, eq=False)
class IntegerCommittee(Committee):
    """A committee whose numbers are whole. A lead in its totals, shifted by `margin_shift`, counts as a score."""

    margin_shift: int = 0

    @property
    def bound(self) -> int:
        mixed = np.abs(self.mix).sum(axis=1) * RESPONSE_ONE + np.abs(self.mix_biases)
        return int(mixed.max() + abs(self.margin_weight) * INPUT_LIMIT)


@dataclass(frozen=True, eq=False)
class QuantizedModel:
    """Rows stand in the order that `hcc.passes.compact` gives them."""

    n_classes: int
    input_stage: InputStage
    projection: Projection | None
    rows: Layer
    gains: Gains | None
    mix: Mix | None
    nodes: tuple[Node, ...]


@dataclass(frozen=True, eq=False)
class Hierarchy:
    """What `predict_sure` needs: it stops at a node whose margin is under `sure_margin`, and names its concept."""

    parents: Ints
    node_concepts: Ints
    sure_margin: int


@dataclass(frozen=True, eq=False)
class Extras:
    """The contents of what `--with` adds."""

    confidence: ConfidenceCurve | None = None  # its levels are whole percentages
    hierarchy: Hierarchy | None = None
    selftest_inputs: Ints | None = None
    selftest_classes: Ints | None = None
