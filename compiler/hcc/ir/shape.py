"""Everything that fixes a build's size and speed, and that is known before a weight is rounded."""

from dataclasses import dataclass
from functools import cached_property

from hcc.ir.confidence import CONFIDENCE_STEPS
from hcc.ir.kernels import Kernel
from hcc.ir.quantized import CURVE
from hcc.ir.structure import LIST_KINDS, Structure

EXTRAS = ("confidence", "hierarchy", "int-input", "selftest")
MARGIN_EXTRAS = frozenset({"confidence", "hierarchy"})
SELFTESTS = 3

_TYPE_BYTES = {"char": 1, "int8_t": 1, "uint8_t": 1, "int16_t": 2, "uint16_t": 2, "int32_t": 4, "uint32_t": 4}
_PADDING_WORTH_A_SHORTER_LOOKUP = 16
_LONGEST_EVEN_NAME = 100


@dataclass(frozen=True)
class TableSpec:
    ctype: str
    count: int
    part: str  # of the summary's "where the bytes go"

    @property
    def size(self) -> int:
        return _TYPE_BYTES[self.ctype] * self.count


@dataclass(frozen=True, eq=False)
class Names:
    """The strings in a build: of the classes and, with the hierarchy, of the groups above them."""

    texts: tuple[bytes, ...]

    @cached_property
    def stride(self) -> int | None:
        """The length to which all are padded, or None if they stand end to end."""
        longest = max(map(len, self.texts))
        padding = sum(longest - len(text) for text in self.texts)
        return longest + 1 if padding <= _PADDING_WORTH_A_SHORTER_LOOKUP and longest <= _LONGEST_EVEN_NAME else None

    @cached_property
    def size(self) -> int:
        return len(self.texts) * self.stride if self.stride else sum(len(text) + 1 for text in self.texts)


def index_type(largest: int) -> str:
    return "uint8_t" if largest < 1 << 8 else "uint16_t" if largest < 1 << 16 else "uint32_t"


@dataclass(frozen=True, eq=False)
class Shape:
    structure: Structure
    n_features: int
    n_classes: int
    rank: int | None
    bits: int
    kernel: Kernel
    has_input_shifts: bool  # a table of them, rather than one for all features
    has_offsets: bool
    has_gains: bool
    names: Names | None
    n_concepts: int
    extras: frozenset[str]

    @property
    def width(self) -> int:
        return self.rank or self.n_features

    @property
    def has_margins(self) -> bool:
        return bool(self.extras & MARGIN_EXTRAS)

    @property
    def row_lengths(self) -> list[int]:
        """Of each table that the kernel runs over: the projection, the rows, a network's mix."""
        mix = [self.structure.n_rows] if self.structure.has("network") else []
        return [self.n_features] * (self.rank is not None) + [self.width] + mix

    @property
    def has_remainder(self) -> bool:
        return any(length % self.kernel.block for length in self.row_lengths)

    @property
    def weight_type(self) -> str:
        return "int16_t" if self.bits == 16 else "uint8_t" if self.kernel.unsigned or self.bits < 8 else "int8_t"

    def stride(self, length: int) -> int:
        """Table entries from one row of `length` weights to the next."""
        return _round_up(_round_up(length * min(self.bits, 8), 8) // 8, self.kernel.row_alignment)

    def padded(self, length: int) -> int:
        """How many weights the kernel reads for a row of `length`."""
        return _round_up(length, self.kernel.block) if self.kernel.remainder == "padded" else length

    @cached_property
    def tables(self) -> dict[str, TableSpec]:
        tables = self._input_tables() | self._layer("weights", "biases", self.structure.n_rows, self.width, "weights")
        if self.has_gains:
            tables["gains"] = TableSpec("uint8_t", self.structure.n_rows, "weights")
        if self.structure.has("network"):
            tables |= self._layer("mix", "mix_biases", self.n_classes, self.structure.n_rows, "committees")
        tables |= self._node_tables() | self._committee_tables() | self._extra_tables()
        if self.names is not None:
            tables["names"] = TableSpec("char", self.names.size, "labels")
        return tables

    @property
    def number_tables(self) -> dict[str, TableSpec]:
        return {name: spec for name, spec in self.tables.items() if name != "names"}

    def _layer(self, weights: str, biases: str, rows: int, length: int, part: str) -> dict[str, TableSpec]:
        entries = (rows - 1) * self.stride(length) + self.stride(self.padded(length))
        bias_type = "int32_t" if self.bits == 16 else "int16_t"
        return {weights: TableSpec(self.weight_type, entries, part), biases: TableSpec(bias_type, rows, part)}

    def _input_tables(self) -> dict[str, TableSpec]:
        tables = {}
        if self.has_input_shifts:
            tables["input_shifts"] = TableSpec("uint8_t", self.n_features, "input stage")
        if self.has_offsets:
            tables["offsets"] = TableSpec("int32_t", self.n_features, "input stage")
        if self.rank is not None:
            tables |= self._layer("projection", "projection_biases", self.rank, self.n_features, "projection")
            tables["projection_shifts"] = TableSpec("uint8_t", self.rank, "projection")
        return tables

    def _node_tables(self) -> dict[str, TableSpec]:
        structure, sizes = self.structure, {}
        places = self.n_classes + len(structure.kinds) - 1
        if structure.has("split"):
            sizes["split_children"] = places, structure.children["split"]
        if structure.has(*LIST_KINDS):
            lists = sum(structure.nodes[kind] for kind in LIST_KINDS)
            entries = sum(structure.children[kind] for kind in LIST_KINDS)
            sizes["list_rows"] = structure.n_rows - 1, lists
            sizes["list_starts"] = entries, lists + 1
            sizes["list_children"] = places, entries
        if structure.has("shortlist"):
            shared = structure.n_rows - structure.owned_rows
            sizes["shortlist_starts"] = structure.children["shortlist"], structure.nodes["shortlist"] + 1
            sizes["shortlist_rows"] = shared - 1, structure.children["shortlist"]
            sizes["row_children"] = places, shared
        return {name: TableSpec(index_type(largest), count, "hierarchy") for name, (largest, count) in sizes.items()}

    def _committee_tables(self) -> dict[str, TableSpec]:
        structure, count = self.structure, self.structure.nodes["committee"]
        sizes = {
            "curve": ("uint16_t", len(CURVE)),
            "exit_margins": ("uint32_t", count),
            "adviser_rows": (index_type(structure.n_rows - 1), count),
            "adviser_counts": (index_type(structure.most_advisers), count),
            "mix_starts": (index_type(structure.mix_entries), count),
            "committee_mix": ("int16_t" if self.bits == 16 else "int8_t", structure.mix_entries),
            "committee_biases": ("int32_t", structure.children["committee"]),
            "margin_weights": ("int16_t", count),
        }
        if self.has_margins:
            sizes["margin_shifts"] = "uint8_t", count
        return {name: TableSpec(*size, "committees") for name, size in sizes.items() if count}

    def _extra_tables(self) -> dict[str, TableSpec]:
        sizes = {}
        if "confidence" in self.extras:
            sizes["confidence_thresholds"] = "uint32_t", CONFIDENCE_STEPS - 1
            sizes["confidence_levels"] = "uint8_t", CONFIDENCE_STEPS
        if "hierarchy" in self.extras:
            sizes["parents"] = index_type(self.n_concepts - 1), self.n_concepts - 1
            sizes["node_concepts"] = index_type(self.n_concepts - 1), len(self.structure.kinds)
        if "selftest" in self.extras:
            sizes["selftest_inputs"] = "int16_t", SELFTESTS * self.n_features
            sizes["selftest_classes"] = index_type(self.n_classes - 1), SELFTESTS
        return {name: TableSpec(*size, "extras") for name, size in sizes.items()}


def _round_up(value: int, multiple: int) -> int:
    return -(-value // multiple) * multiple
