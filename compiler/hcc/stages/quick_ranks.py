"""Input stages for trees as code, which would spend less time on their tests than on a search for ranks."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hcc.errors import counted
from hcc.ir.activations import Columns
from hcc.ir.arrays import Floats, Ints, as_float32
from hcc.ir.code import Call, Code, Constant, RuntimeFile, fixed_table, index_type
from hcc.ir.layer import Layer
from hcc.ir.stage import StageOptions
from hcc.stages.ranks import QuantizedRanks, Ranks

_MOST_CELLS = 4096  # enough for whole numbers up to 255
_MOST_THRESHOLDS = 1_000_000  # over all features
_MANTISSA_BITS = 23

_QUANTIZE = """\
int hcc_quantize(const float *features, hcc_input_t *input)
{
    return hcc_look_up_ranks(features, input);
}"""
_PREDICT_FROM_KEYS = """\
int hcc_predict_q(const hcc_input_t *input)
{
    return (int)hcc_classify(input);
}

int hcc_predict(const float *features)
{
    hcc_context_t context;
    int32_t keys[HCC_N_FEATURES];
    return hcc_feature_keys(features, keys) != 0 ? -1 : (int)hcc_forest(keys, &context);
}"""


@dataclass(frozen=True, eq=False)
class CellRanks(Ranks):
    """All features have the same thresholds, and a table gives the ranks; see stages/rank_cells.c."""

    @classmethod
    def of(cls, ranks: Ranks) -> "CellRanks | None":
        """With all of its thresholds for each feature, if they have few enough digits."""
        shared = np.unique(ranks.thresholds)
        is_in_range = shared[0] >= 0 and shared[-1] < np.finfo(np.float32).max / 4  # no cell may hold a NaN
        if not is_in_range or ranks.missing_value is not None or len(shared) * ranks.n_inputs > _MOST_THRESHOLDS:
            return None
        if ranks.fill is not None and np.isnan(ranks.fill).any():
            return None
        starts = np.arange(ranks.n_inputs + 1) * len(shared)
        found = cls(starts, np.tile(shared, ranks.n_inputs), fill=ranks.fill, missing_branches=ranks.missing_branches)
        return found if found.n_cells <= _MOST_CELLS else None

    @property
    def shared(self) -> Floats:
        return self.thresholds[: self.starts[1]]

    @cached_property
    def distances(self) -> Ints:
        """From the bits of the least threshold to those of each."""
        bits = self.shared.view(np.int32).astype(np.int64)
        distances: Ints = bits - bits[0]
        return distances

    @property
    def cell_bits(self) -> int:
        return int(np.gcd.reduce(self.distances, initial=1 << _MANTISSA_BITS)).bit_length() - 1

    @property
    def n_cells(self) -> int:
        return 1 + (int(self.distances[-1]) >> self.cell_bits)

    def __str__(self) -> str:
        return f"{counted(self.n_inputs, 'feature')} with the same {counted(len(self.shared), 'threshold')}"

    def quantize(self, features: Columns, following: Layer | None) -> "QuantizedCellRanks":
        return QuantizedCellRanks(self)


@dataclass(frozen=True, eq=False)
class QuantizedCellRanks(QuantizedRanks):
    ranks: CellRanks

    def code(self, options: StageOptions) -> Code:
        stage = self.ranks
        interface = self.interface
        top = len(stage.shared)
        ranks = np.searchsorted(stage.distances, np.arange(stage.n_cells) << stage.cell_bits, side="right")
        tables = [fixed_table("cell_ranks", index_type(top), "By cell: the rank of its floats", ranks.tolist())]
        work = [Call("look_up_ranks", 1, stage.n_inputs)]
        if stage.fill is not None:
            filled = np.searchsorted(stage.shared, as_float32(stage.fill)).tolist()
            tables.append(fixed_table("fill_ranks", index_type(top), "By feature: the rank of a NaN", filled))
            work.append(Call("look_up_ranks +fill", 0, stage.n_inputs))
        first = int(stage.shared[0].view(np.uint32)) + 1
        return replace(
            interface,
            tables=tuple(tables),
            constants=(
                Constant("FIRST_CELL", "UINT32_C(0x{:08X})", f"the bits of the float after {stage.shared[0]!s}", first),
                Constant("CELL_BITS", "{}", "a cell holds 2 to the power of this many floats", stage.cell_bits),
                Constant("N_CELLS", "{}u", f"the last one starts after {stage.shared[-1]!s}", stage.n_cells),
                Constant("TOP_RANK", "{}", "the number of thresholds", top),
            ),
            sources=(RuntimeFile("stages/rank_cells.c"), _QUANTIZE),
            notes=interface.notes.replace("its thresholds in the trees", "all the trees' thresholds"),
            work=(*interface.work, *work),
        )


@dataclass(frozen=True, eq=False)
class KeyedRanks(Ranks):
    """`hcc_predict` hands the features' keys to a forest that tests them; see trees/keys.c."""

    def quantize(self, features: Columns, following: Layer | None) -> "QuantizedKeyedRanks":
        return QuantizedKeyedRanks(self)


@dataclass(frozen=True, eq=False)
class QuantizedKeyedRanks(QuantizedRanks):
    def code(self, options: StageOptions) -> Code:
        stage = self.ranks
        code = super().code(options)
        variants = {
            "": True,
            " +fill": stage.fill is not None,
            " +missing": stage.missing_branches,
            " +missing_value": stage.missing_value is not None,
        }
        linked = [call.times(0) for call in code.work]  # `predict` runs none of it
        work = [Call(f"feature_keys{variant}", 0, stage.n_inputs) for variant, applies in variants.items() if applies]
        return replace(
            code,
            sources=(*code.sources, RuntimeFile("trees/keys.c")),
            entry_points=(_PREDICT_FROM_KEYS,),
            array_bytes=6 * stage.n_inputs,  # `predict_q` has keys beside its caller's ranks
            work=(*linked, *work),
        )
