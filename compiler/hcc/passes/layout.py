"""From a quantized model to the values of the C's tables and constants."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from hcc.ir.arrays import Ints
from hcc.ir.nodes import Argmax, Node, Split
from hcc.ir.quantized import CURVE, TIE_BREAK_SHIFT, Extras, InputStage, IntegerCommittee, Layer, QuantizedModel
from hcc.ir.shape import SELFTESTS, Shape
from hcc.ir.structure import KINDS, LIST_KINDS

# A float is mantissa * 2**(biased exponent - 158), when its mantissa is moved to the top of 32 bits.
_FLOAT_BIAS = 158
_NO_EXIT = 2**32 - 1


@dataclass(frozen=True, eq=False)
class Layout:
    """In the C, a *place* is a class index or, from n_classes up, a node. Nodes are numbered kind by kind."""

    shape: Shape
    tables: dict[str, Ints]
    constants: dict[str, int]
    bounds: dict[str, int]  # of each accumulator, over all inputs
    input_stage: InputStage

    @property
    def model_hash(self) -> int:
        checksum = zlib.crc32(repr(sorted(self.constants.items())).encode())
        for values in self.tables.values():
            checksum = zlib.crc32(values.astype("<i8").tobytes(), checksum)
        return checksum


def lay_out(model: QuantizedModel, shape: Shape, extras: Extras) -> Layout:
    packer = _Packer(shape)
    packer.input_stage(model)
    packer.layers(model)
    order = sorted(range(len(model.nodes)), key=lambda index: KINDS.index(shape.structure.kinds[index]))
    packer.nodes(model.nodes, order)
    packer.extras(extras, order)
    packer.names()
    tables: dict[str, Ints] = {name: np.asarray(packer.tables[name], dtype=np.int64).ravel() for name in shape.tables}
    for name, spec in shape.tables.items():
        limits = np.iinfo(spec.ctype.removesuffix("_t").replace("char", "uint8"))
        values = tables[name]
        if len(values) != spec.count or values.min() < limits.min or values.max() > limits.max:
            raise AssertionError(f"the table {name} does not fit its declaration")
    if max(packer.bounds.values()) >= 2**31 - 1:
        raise AssertionError(f"an accumulator could overflow: {packer.bounds}")
    return Layout(shape, tables, packer.constants, packer.bounds, model.input_stage)


class _Packer:
    def __init__(self, shape: Shape) -> None:
        self.shape = shape
        self.tables: dict[str, ArrayLike] = {}
        self.constants: dict[str, int] = {"ROW_LENGTH": shape.width, "N_ROWS": shape.structure.n_rows}
        self.bounds: dict[str, int] = {}

    def input_stage(self, model: QuantizedModel) -> None:
        shifts = _FLOAT_BIAS - model.input_stage.exponents
        self.tables |= {"input_shifts": shifts, "offsets": model.input_stage.offsets}
        if not self.shape.has_input_shifts:
            self.constants["SHARED_SHIFT"] = int(shifts[0])
        self.constants["LEAST_SHIFT"] = 2 if self.shape.has_offsets else 17

    def layers(self, model: QuantizedModel) -> None:
        self.constants["BITS"] = self.shape.bits
        if self.shape.kernel.unsigned:
            self.constants["WEIGHT_OFFSET"] = 1 << self.shape.bits - 1
        if model.projection is not None:
            self._layer(model.projection.layer, "projection", "projection_biases", "PROJECTION_")
            self.tables["projection_shifts"] = model.projection.shifts
        self._layer(model.rows, "weights", "biases", "ROW_")
        if model.gains is not None:
            self.tables["gains"], self.constants["GAIN_SHIFT"] = model.gains.factors, model.gains.shift
            self.bounds["a score times its gain"] = ((model.rows.bound >> 8) + 1) * int(model.gains.factors.max())
        if model.mix is not None:
            self._layer(model.mix.layer, "mix", "mix_biases", "MIX_")
            self.constants["RESPONSE_SHIFT"] = model.mix.shift

    def _layer(self, layer: Layer, weights: str, biases: str, prefix: str) -> None:
        count, length = layer.weights.shape
        stored: Ints = layer.weights.astype(np.int64) + self.constants.get("WEIGHT_OFFSET", 0)
        if layer.bits < 8:
            bits = np.unpackbits(stored.astype(np.uint8)[..., None], axis=2)[..., -layer.bits :]
            stored = np.packbits(bits.reshape(count, -1), axis=1)
        stride = self.shape.stride(length)
        rows = np.pad(stored, ((0, 0), (0, stride - stored.shape[1]))).ravel()
        self.tables[weights] = np.pad(rows, (0, self.shape.tables[weights].count - len(rows)))
        self.tables[biases] = layer.biases
        self.constants |= {f"{prefix}STRIDE": stride, f"{prefix}BIAS_UNIT": 1 << layer.bias_shift}
        self.bounds[f"a sum over a row of {weights}"] = layer.bound

    def nodes(self, nodes: tuple[Node, ...], order: list[int]) -> None:
        structure = self.shape.structure
        places = self.shape.n_classes + np.argsort(order)

        def of_kind(*kinds: str) -> list[Node]:
            return [nodes[index] for index in order if structure.kinds[index] in kinds]

        def children(node: Node) -> list[int]:
            return [~child if child < 0 else places[child] for child in node.children]

        self.constants["ROOT"] = int(places[0])
        lists = [node for node in of_kind(*LIST_KINDS) if not isinstance(node, Split)]
        self.tables |= {
            "split_children": [children(node) for node in of_kind("split")],
            "list_rows": [node.rows[0] for node in lists],
            "list_starts": np.cumsum([0, *(len(node.children) for node in lists)]),
            "list_children": [child for node in lists for child in children(node)],
        }
        if shortlists := [node for node in of_kind("shortlist") if isinstance(node, Argmax)]:
            rows = np.concatenate([node.rows for node in shortlists]) - structure.owned_rows
            row_children = np.zeros(structure.n_rows - structure.owned_rows, dtype=np.int64)
            row_children[rows] = wanted = np.concatenate([children(node) for node in shortlists])
            if (row_children[rows] != wanted).any():
                raise AssertionError("a shared row leads to two children")
            self.constants["FIRST_SHARED_ROW"] = structure.owned_rows
            self.tables |= {
                "shortlist_starts": np.cumsum([0, *(len(node.rows) for node in shortlists)]),
                "shortlist_rows": rows,
                "row_children": row_children,
            }
        if structure.has("vote"):
            self.constants["MOST_VOTERS"] = structure.most_voters
        if structure.tie_sums:
            largest_share = (self.bounds["a sum over a row of weights"] >> TIE_BREAK_SHIFT) + 1
            self.bounds["a class's sum in a vote"] = largest_share * (structure.most_voters - 1)
        if committees := [node for node in lists if isinstance(node, IntegerCommittee)]:
            self._committees(committees, lists[: -len(committees)])

    def _committees(self, nodes: list[IntegerCommittee], lists_before: Sequence[Node]) -> None:
        self.constants |= {
            "FIRST_COMMITTEE_LIST": len(lists_before),
            "FIRST_COMMITTEE_ENTRY": sum(len(node.children) for node in lists_before),
            "MOST_CHILDREN": self.shape.structure.most_children,
            "MOST_ADVISERS": max(self.shape.structure.most_advisers, 1),
        }
        self.tables |= {
            "curve": CURVE,
            "exit_margins": [_NO_EXIT if node.exit_margin is None else node.exit_margin for node in nodes],
            "adviser_rows": [node.advisers[0] if len(node.advisers) else 0 for node in nodes],
            "adviser_counts": [len(node.advisers) for node in nodes],
            "mix_starts": np.cumsum([0, *(node.mix.size for node in nodes[:-1])]),
            "committee_mix": np.concatenate([node.mix.ravel() for node in nodes]),
            "committee_biases": np.concatenate([node.mix_biases for node in nodes]),
            "margin_weights": [node.margin_weight for node in nodes],
            "margin_shifts": [node.margin_shift for node in nodes],
        }
        self.bounds["a committee's total"] = max(node.bound for node in nodes)

    def extras(self, extras: Extras, order: list[int]) -> None:
        if (curve := extras.confidence) is not None:
            self.tables |= {"confidence_thresholds": curve.thresholds, "confidence_levels": curve.levels}
            self.constants["N_THRESHOLDS"] = len(curve.thresholds)
        if (hierarchy := extras.hierarchy) is not None:
            self.tables |= {"parents": hierarchy.parents[:-1], "node_concepts": hierarchy.node_concepts[order]}
            self.constants["SURE_MARGIN"] = hierarchy.sure_margin
        if extras.selftest_inputs is not None and extras.selftest_classes is not None:
            self.tables |= {"selftest_inputs": extras.selftest_inputs, "selftest_classes": extras.selftest_classes}
            self.constants |= {"N_SELFTESTS": SELFTESTS, "CHECKSUM": self._checksum()}

    def _checksum(self) -> int:
        """As extras/selftest.c computes it."""
        checksum = 0
        for name, spec in self.shape.number_tables.items():
            stored = np.asarray(self.tables[name], dtype=np.int64).astype(spec.ctype.removesuffix("_t"))
            for byte_sum in stored.reshape(-1, 1).view(np.uint8).sum(axis=1).tolist():
                checksum = (33 * checksum + byte_sum) % 2**32
        return checksum

    def names(self) -> None:
        if (names := self.shape.names) is not None:
            stored = b"".join((text + b"\0").ljust(names.stride or 0, b"\0") for text in names.texts)
            self.tables["names"] = np.frombuffer(stored, dtype=np.uint8)
