"""A forest whose trees are code. It takes a third of the time of walking a table, and nearly three times the flash."""

import zlib
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Literal

import numpy as np

from hcc.ir.activations import Activations
from hcc.ir.arrays import Bools, Floats, Ints
from hcc.ir.code import Call, Code, Constant, Source
from hcc.ir.stage import StageOptions
from hcc.stages.forest.combining import combining_code
from hcc.stages.forest.leaves import LeafEncoding
from hcc.stages.forest.nesting import FUNCTION_TESTS, NestedTrees
from hcc.stages.forest.stage import Forest, QuantizedForest

Tested = Literal["ranks", "signed", "keys"]

_C_TYPES = {"ranks": "uint16_t", "signed": "int16_t", "keys": "int32_t"}
_SHORT_CONSTANTS = 256  # that one short instruction holds
_SHORT_OFFSETS = 32  # entries of an array that one short load reaches
_FRAME_BYTES = 24  # at most, of a function of tests

_OF_RANKS = """\
static HCC_INLINE unsigned hcc_forest_of_ranks(const int16_t *ranks, hcc_context_t *context)
{
    int32_t keys[HCC_N_FEATURES];
    hcc_rank_keys(ranks, keys);
    return hcc_forest(keys, context);
}"""
_MISSING_RANKS = "/* A missing value is -1. Where it goes with the high values, a test reads it as unsigned. */"
_MISSING_KEYS = """\
/* A missing value has the least key. Where it goes with the high values, a test subtracts one, which wraps it round. */
#define HCC_LESS_ONE(key) ((int32_t)((uint32_t)(key) - 1u))"""


@dataclass(frozen=True, eq=False)
class CodedForest(Forest):
    tested: Tested = "signed"  # its inputs; the same as unsigned, which loads faster; or those of trees/keys.c
    cuts: Floats | None = None  # by node: the raw feature's threshold, if its input is a rank
    function_tests: int = FUNCTION_TESTS

    def __str__(self) -> str:
        return f"{super().__str__()}, as code"

    def best_classes(self, inputs: Floats) -> tuple[Ints, Floats, Floats]:
        return super().best_classes(inputs % 65536.0 if self.tested == "ranks" else inputs)

    def quantize(self, inputs: Activations, bits: int, with_margins: bool) -> QuantizedForest:
        kind = LeafEncoding.of(self.trees, self.leaves, with_margins).kind
        quantized = super().quantize(inputs, bits, with_margins)
        return replace(quantized, observes_scores=with_margins or kind in ("sums", "scores"))

    def code(self, options: StageOptions) -> Code:
        encoding = LeafEncoding.of(self.trees, self.leaves, options.with_margins)
        leaf_codes = encoding.codes[self.leaves.rows]
        code = combining_code(encoding, self.leaves.biases, options.with_margins)
        tested_type = f"typedef {_C_TYPES[self.tested]} hcc_tested_t;"
        sources: list[Source] = [tested_type, partial(self._trees_text, leaf_codes), *code.sources]
        call = "hcc_forest((const hcc_tested_t *){inputs}, {context})"
        if self.tested == "keys":
            sources.append(_OF_RANKS)
            call = "hcc_forest_of_ranks({inputs}, {context})"
        frames = int(self.trees.longest_paths(self._nested.starts_function).max())
        return replace(
            code,
            constants=(*code.constants, self._checksum(encoding, leaf_codes)),
            sources=tuple(sources),
            call=call,
            array_bytes=code.array_bytes + frames * _FRAME_BYTES,
            work=(*self._tests_work(leaf_codes), *code.work),
        )

    @cached_property
    def _nested(self) -> NestedTrees:
        return NestedTrees.of(self.trees, self.function_tests)

    def _checksum(self, encoding: LeafEncoding, leaf_codes: Ints) -> Constant:
        """The model's hash is that of its tables and constants."""

        def value(_: object) -> int:
            owners = None if encoding.tree_classes is None else encoding.tree_classes.tolist()
            return zlib.crc32(f"{self._trees_text(leaf_codes)}{owners}".encode())

        return Constant("TREES_CRC", "UINT32_C(0x{:08X})", "stands for the trees in the model's hash", value)

    def _trees_text(self, leaf_codes: Ints) -> str:
        opening = "/* The trees. x[i] stands for feature i. */"
        if self.cuts is not None:
            opening = "/* The trees. x[i] stands for feature i, and each comment gives the raw feature's threshold. */"
        if self.trees.missing_goes_right is not None:
            opening += "\n" + (_MISSING_KEYS if self.tested == "keys" else _MISSING_RANKS)
        return f"{opening}\n\n{self._nested.functions(self._condition, self._remark, leaf_codes)}"

    def _condition(self, node: int, goes_right: bool) -> str:
        value = f"x[{self.trees.features[node]}]"
        bound = str(self.trees.thresholds[node])
        relations = "<=", ">"
        if self.tested == "keys":
            assert self.cuts is not None
            cut = self.cuts[node]
            bound = f"{'-' if cut < 0 else ''}0x{int(np.abs(cut).view(np.uint32)):08X}L"
        if self.trees.missing_goes_right is not None and self.trees.missing_goes_right[node]:
            value = f"HCC_LESS_ONE({value})" if self.tested == "keys" else f"(uint16_t){value}"
            relations = ("<", ">=") if self.tested == "keys" else relations
        return f"{value} {relations[goes_right]} {bound}"

    def _remark(self, node: int) -> str:
        return "" if self.cuts is None else f" /* {self.cuts[node]!s} */"

    def _tests_work(self, leaf_codes: Ints) -> list[Call]:
        """Each kind of node counts as often as it stands on any one path of each tree."""
        trees = self.trees
        is_inner = trees.is_inner
        nodes: dict[str, Bools] = {
            f"+{self.tested}": is_inner,
            "+function": self._nested.starts_function,
            "+far_input": trees.features >= _SHORT_OFFSETS,
        }
        if self.tested != "keys":
            nodes["+wide_threshold"] = (trees.thresholds < 0) | (trees.thresholds >= _SHORT_CONSTANTS)
        if trees.missing_goes_right is not None:
            nodes[f"+{self.tested} +missing"] = trees.missing_goes_right
        work = [
            Call(f"predict_q +tree {kind}", 0, int(trees.longest_paths(own).sum()), copies=int(own.sum()))
            for kind, own in nodes.items()
            if own.any()
        ]
        work.append(Call("predict_q +tree", trees.n_trees))
        if wide_leaves := int(np.count_nonzero(leaf_codes[~is_inner] >= _SHORT_CONSTANTS)):
            work.append(Call("predict_q +tree +wide_leaf", trees.n_trees, copies=wide_leaves))
        return work
