"""The input stage before a forest: each feature becomes its rank among that feature's thresholds."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from hcc.ir.activations import Activations, Columns
from hcc.ir.arrays import Floats, Ints, as_float32
from hcc.ir.code import Call, Code, Constant, CTable, RuntimeFile, index_type
from hcc.ir.layer import Layer
from hcc.ir.runtime import ACTIVATION_LIMIT
from hcc.ir.stage import InputStage, QuantizedInputStage, StageOptions, require
from hcc.stages.table_interface import table_interface

if TYPE_CHECKING:
    from hcc.ir.onnx_builder import OnnxBuilder

_NOTES = "In this build an input is the feature's rank: how many of its thresholds in the trees it is above."
_MISSING_RANK = -1


@dataclass(frozen=True, eq=False)
class Ranks(InputStage):
    """A feature is above its k-th threshold exactly when its rank is above k, so a forest needs only the ranks.

    Ranking every feature costs more than a few short walks do. With `float_steps`, `hcc_predict` hands the raw
    features to a Forest that `walks_floats`; `hcc_quantize` and `hcc_predict_q` still use ranks.
    """

    starts: Ints  # by feature, and one more: where its thresholds start
    thresholds: Floats  # float32, ascending for each feature; never minus zero
    float_steps: int = 0  # the most tests in that forest's walks
    fill: Floats | None = None  # by feature: the raw value that a NaN stands for
    missing_branches: bool = False  # the forest has them, so a NaN gets the rank -1 and is not refused
    missing_value: float | None = None  # a number that is missing too, such as a sparse matrix's zero

    name = "ranks"

    @property
    def n_inputs(self) -> int:
        return len(self.starts) - 1

    @property
    def n_outputs(self) -> int:
        return self.n_inputs

    @property
    def counts(self) -> Ints:
        return np.diff(self.starts)

    @property
    def takes_nan(self) -> bool:
        return self.fill is not None or self.missing_branches

    def __str__(self) -> str:
        features = "1 feature" if self.n_inputs == 1 else f"{self.n_inputs:,} features"
        thresholds = "1 threshold" if len(self.thresholds) == 1 else f"{len(self.thresholds):,} thresholds"
        return f"{features} with {thresholds}"

    def check(self) -> None:
        in_order = self.starts[0] == 0 and self.starts[-1] == len(self.thresholds) and self.counts.min() >= 0
        require(in_order and self.counts.max() <= ACTIVATION_LIMIT, "its thresholds are miscounted")
        ascending = all((own[1:] >= own[:-1]).all() for own in np.split(self.thresholds, self.starts[1:-1]))
        require(ascending and self.thresholds.dtype == np.float32, "its thresholds are not ascending float32 values")
        require(self.fill is None or self.fill.shape == (self.n_inputs,), "the input stage's tables differ in length")

    def without_shortcut(self) -> Self:
        return replace(self, float_steps=0)

    def with_fill(self, fill: Floats) -> Self:
        return replace(self, fill=fill)

    def run(self, features: Floats) -> Floats:
        values = as_float32(features)
        if self.fill is not None:
            values = np.where(np.isnan(values), as_float32(self.fill), values)
        ranks = np.where(np.isnan(values), np.nan, 0.0)
        for feature in np.flatnonzero(self.counts):
            own = self.thresholds[self.starts[feature] : self.starts[feature + 1]]
            ranks[:, feature] += np.searchsorted(own, values[:, feature])
        if self.missing_value is not None:
            ranks[values == np.float32(self.missing_value)] = np.nan
        return np.nan_to_num(ranks, nan=_MISSING_RANK) if self.missing_branches else ranks

    def to_onnx(self, op: "OnnxBuilder", inputs: str) -> str:
        """A binary search of all features at once, which settles one bit of each rank at a time."""
        if self.fill is not None:
            inputs = op("Where", op("IsNaN", inputs), op.constant(as_float32(self.fill), "fill"), inputs)
        values = inputs if self.missing_branches else op.refuse_nan(inputs)
        thresholds = op.constant(self.thresholds, "thresholds")
        ranks = op("Expand", 0, op("Shape", values))
        for bit in reversed(range(int(self.counts.max()).bit_length())):
            tried = op("Add", ranks, 1 << bit)
            places = op("Min", op("Add", tried, self.starts[:-1] - 1), len(self.thresholds) - 1)
            is_above = op("Greater", values, op("Gather", thresholds, places))
            ranks = op("Where", op("And", op("LessOrEqual", tried, self.counts), is_above), tried, ranks)
        if self.missing_branches:
            ranks = op("Where", op("IsNaN", values), _MISSING_RANK, ranks)
        if self.missing_value is not None:
            ranks = op("Where", op("Equal", values, np.float32(self.missing_value)), _MISSING_RANK, ranks)
        return op("Cast", ranks, to=11)  # TensorProto.DOUBLE

    def quantize(self, features: Columns, following: Layer | None) -> "QuantizedRanks":
        return QuantizedRanks(self)

    def activations(self, quantized: QuantizedInputStage, features: Columns) -> Activations:
        ranks = self.run(features.values)
        return Activations(ranks, ranks, np.ones(self.n_inputs), features.classes)


@dataclass(frozen=True, eq=False)
class QuantizedRanks(QuantizedInputStage):
    ranks: Ranks

    def __str__(self) -> str:
        return f"ranks: {self.ranks}"

    def run(self, features: Floats) -> Floats:
        return self.ranks.run(features)

    @property
    def interface(self) -> Code:
        """The C API, and the options for missing values."""
        stage = self.ranks
        switches = {
            "NEGATIVE_THRESHOLDS": stage.thresholds.min() < 0,
            "FILL": stage.fill is not None,
            "MISSING_BRANCHES": stage.missing_branches,
            "MISSING_VALUE": stage.missing_value is not None,
        }
        nan_takes = "its own branches" if stage.fill is None else "the fill value"
        return replace(
            table_interface(stage.n_inputs, stage.takes_nan, nan_takes),
            options=frozenset(name for name, is_on in switches.items() if is_on),
            notes=self._notes(),
        )

    def code(self, options: StageOptions) -> Code:
        stage = self.ranks
        count = self.ranks.n_inputs
        interface = self.interface
        searched = int(np.ceil(np.log2(stage.counts + 1)).sum())
        work = [*interface.work, Call("rank", count, searched), *self._variants("rank", count, searched)]
        code = replace(
            interface,
            tables=self._tables(),
            constants=self._constants(),
            sources=(RuntimeFile("stages/ranks.c"),),
            work=tuple(work),
        )
        if not stage.float_steps:
            return code
        work = [call.times(0) for call in work]  # linked, but `predict` does not run it
        work.append(Call("has_nan", 1, 0 if stage.takes_nan else count))
        work += self._variants("walk", stage.float_steps, stage.float_steps)
        return replace(code, entry_points=(RuntimeFile("trees/predict.c"),), array_bytes=0, work=tuple(work))

    def _tables(self) -> tuple[CTable, ...]:
        stage = self.ranks
        starts_type = index_type(len(stage.thresholds))
        tables = [
            _table("threshold_starts", starts_type, stage.starts, "By feature: its first threshold"),
            _float_table("thresholds", stage.thresholds, "The bits of floats, ascending for each feature"),
        ]
        if stage.fill is not None:
            tables.append(_float_table("fill", stage.fill, "By feature: the float that a NaN stands for"))
        return tuple(tables)

    def _constants(self) -> tuple[Constant, ...]:
        value = self.ranks.missing_value
        if value is None:
            return ()
        mask = 0x7FFFFFFF if value == 0 else 0xFFFFFFFF  # zero has two signs
        bits = int(np.float32(value).view(np.uint32)) & mask
        return (
            Constant("MISSING_BITS", "UINT32_C({:#x})", f"of the float {value:g}, which means missing", bits),
            Constant("MISSING_MASK", "UINT32_C({:#x})", "the bits of a feature that must equal those", mask),
        )

    def _notes(self) -> str:
        notes = _NOTES
        if self.ranks.missing_branches:
            notes += f"\nA missing value has the rank {_MISSING_RANK}."
        if self.ranks.missing_value is not None:
            notes += f" A feature of exactly {self.ranks.missing_value:g} is missing, as it was in training."
        return notes

    def _variants(self, user: str, reads: int, comparisons: int) -> list[Call]:
        """What each option adds to the reads of features, or to the comparisons."""
        stage = self.ranks
        calls = []
        if stage.fill is not None:
            calls.append(Call(f"feature_bits +{user}", 0, reads))
        if stage.missing_branches and user == "rank":  # the forest counts its own tests
            calls.append(Call("is_missing +rank", 0, reads))
        if stage.missing_value is not None:
            calls.append(Call(f"is_missing +value +{user}", 0, reads))
        if stage.thresholds.min() < 0:
            calls.append(Call(f"is_above +{user}", 0, comparisons))
        return calls


def _table(name: str, ctype: str, values: Ints, comment: str) -> CTable:
    return CTable(name, ctype, len(values), comment, lambda _: values)


def _float_table(name: str, values: Floats, comment: str) -> CTable:
    return _table(name, "uint32_t", as_float32(values).view(np.uint32), comment)
