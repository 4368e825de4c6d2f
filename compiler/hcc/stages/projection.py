"""A linear projection, which shortens the vector once for all the hyperplanes that follow."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from hcc.errors import counted
from hcc.ir.activations import Activations, Columns
from hcc.ir.arrays import Bools, Floats, Ints
from hcc.ir.code import Call, Code, CTable, RuntimeFile
from hcc.ir.layer import Layer, QuantizedLayer, shift_right
from hcc.ir.outcome import Outputs
from hcc.ir.runtime import ACTIVATION_LIMIT
from hcc.ir.stage import QuantizedTransform, StageOptions, Transform, Weighted
from hcc.quantization.ranges import equalizing_exponents, fitting_exponent, needed_range
from hcc.quantization.rounding import CentredLayer
from hcc.stages.layer_code import LayerCode

if TYPE_CHECKING:
    from hcc.ir.onnx_builder import OnnxBuilder

_MUCH_LARGER = 8  # times the weights


@dataclass(frozen=True, eq=False)
class Projection(Weighted, Transform):
    layer: Layer

    name = "projection"

    @property
    def facts(self) -> dict[str, int]:
        return {"rank": self.n_outputs}

    def __str__(self) -> str:
        return f"a projection to {counted(self.n_outputs, 'dimension')}"

    def run(self, inputs: Floats) -> Outputs:
        return Outputs(self.layer.scores(inputs))

    def to_onnx(self, op: "OnnxBuilder", inputs: str) -> str:
        return op.dense(inputs, self.layer, self.name)

    def quantize(
        self, inputs: Activations, bits: int, following: Layer | None
    ) -> tuple["QuantizedProjection", Activations]:
        floats = self.layer.scores(inputs.floats)
        grid = self.layer.grid_at(bits)
        # Outputs are centred, to use their range well. The next stage's bias correction absorbs the difference.
        layer = replace(self.layer, biases=self.layer.biases - np.median(floats, axis=0))
        centred = CentredLayer.of(layer, inputs, np.median(inputs.floats, axis=0), np.median(inputs.integers, axis=0))
        steps = centred.choose_steps(bits, np.arange(self.n_outputs), grid)
        columns = None if grid is not None or following is None else following.weights
        if columns is not None and self._has_a_bit_to_spare(columns, bits):
            columns = columns.std(axis=0, dtype=np.float64, keepdims=True)
            steps = _equalizing_steps(steps, columns[0])
        rounded = centred.rounded(bits, steps)

        sums = Columns(rounded.scores(inputs.integers), inputs.classes)
        exponents: Ints = np.zeros(self.n_outputs, dtype=np.int64)
        if columns is not None:
            exponents = equalizing_exponents(columns, steps, sums)
        exponents = exponents + fitting_exponent(needed_range(sums, exponents, np.zeros(self.n_outputs)), exponents)
        quantized = QuantizedProjection(rounded, np.clip(-exponents, 0, 30))
        integers = quantized.run(inputs.integers).values
        return quantized, Activations(floats, integers, steps * 2.0**quantized.shifts, inputs.classes)

    def _has_a_bit_to_spare(self, following: Floats, bits: int) -> bool:
        """For the next layer's weights, if they are so many more that they may get fewer bits."""
        return bits >= 8 and following.size >= _MUCH_LARGER * self.layer.weights.size

    def code(self, options: StageOptions) -> Code:
        layer = LayerCode(options, self.n_inputs, self.n_outputs)
        shifts = f"{options.name}_shifts"
        comment = "By output: brings its sum into 16 bits"
        return Code(
            "projection",
            tables=(*layer.tables, CTable(shifts, "uint8_t", self.n_outputs, comment, lambda stage: stage.shifts)),
            constants=layer.constants,
            options=layer.options,
            sources=(*layer.sources, RuntimeFile("stages/projection.c")),
            call=f"hcc_project(&{layer.descriptor}, hcc_{shifts}, {{inputs}}, {{outputs}}, {{context}})",
            scratch_words=layer.scratch_words,
            work=(Call("project", 1, self.n_outputs), *layer.work),
        )


def _equalizing_steps(steps: Floats, spreads: Floats) -> Floats:
    """Up to twice as coarse, so that shifts can make the `spreads` of the next layer's columns exactly equal."""
    sizes = np.where(spreads > 0, spreads * steps, 1)
    coarser: Floats = steps * 2 ** np.ceil(np.log2(sizes)) / sizes
    return coarser


@dataclass(frozen=True, eq=False)
class QuantizedProjection(QuantizedTransform):
    """output = clamp(score >> shift)"""

    layer: QuantizedLayer
    shifts: Ints

    def __str__(self) -> str:
        return f"projection: {self.layer}, outputs >> {self.shifts.min()} to {self.shifts.max()}"

    def run(self, inputs: Floats) -> Outputs:
        outputs = shift_right(self.layer.scores(inputs), self.shifts)
        return Outputs(np.clip(outputs, -ACTIVATION_LIMIT, ACTIVATION_LIMIT))

    def accumulator_bounds(self) -> dict[str, int]:
        return {"a sum of the projection": self.layer.bound}

    def used_inputs(self) -> Bools:
        return self.layer.used_inputs
