"""The classifier stage for trees of thresholds."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from hcc.ir.activations import Activations
from hcc.ir.arrays import Bools, Floats, Ints
from hcc.ir.code import Call, Code, Constant, CTable, RuntimeFile, index_type
from hcc.ir.outcome import Outcome, argmax_with_margin
from hcc.ir.stage import Classifier, QuantizedClassifier, StageOptions, require
from hcc.stages.forest.leaves import LeafEncoding, LeafScores
from hcc.stages.forest.packing import NodeFormat, PackedTrees
from hcc.stages.forest.trees import Trees

if TYPE_CHECKING:
    from hcc.ir.onnx_builder import OnnxBuilder

_CELLS_AT_ONCE = 2_000_000


@dataclass(frozen=True, eq=False)
class Forest(Classifier):
    """The class whose bias and leaves sum highest. Inputs, thresholds and scores are whole, so nothing is rounded.

    If the trees have branches for missing values, a negative input is missing.
    """

    width: int
    trees: Trees
    leaves: LeafScores
    step: float = 1.0  # the margin that a lead of one stands for
    walks_floats: bool = False  # `predict` compares raw features at each node, and ranks none; see stages/ranks.py
    packs_tests: bool = True  # a feature and a threshold share a word where they fit: a quarter smaller, but slower

    name = "forest"
    has_thresholds = True

    @property
    def n_inputs(self) -> int:
        return self.width

    @property
    def n_outputs(self) -> int:
        return len(self.leaves.biases)

    @property
    def facts(self) -> dict[str, int]:
        return {"trees": self.trees.n_trees, "tree_nodes": self.trees.n_inner}

    def __str__(self) -> str:
        trees = "a decision tree" if self.trees.n_trees == 1 else f"{self.trees.n_trees:,} decision trees"
        nodes = "1 inner node" if self.trees.n_inner == 1 else f"{self.trees.n_inner:,} inner nodes"
        return f"{trees} with {nodes}, of depth {len(self.trees.levels) - 1}"

    def without_shortcut(self) -> Self:
        return replace(self, walks_floats=False)

    def check(self) -> None:
        self.trees.check(self.width)
        self.leaves.check(len(self.trees))
        require(self.trees.thresholds.dtype == np.int16, "a forest's thresholds are not 16-bit integers")
        require(self.trees.missing_goes_right is None or not self._least_threshold, "a rank's threshold is negative")
        require(self.trees.is_inner[: self.trees.n_trees].all(), "a tree is a single leaf")
        require(self.leaves.biases.min() >= 0 and self.score_bound < 2**31, "a forest's scores are out of range")

    @property
    def score_bound(self) -> int:
        return int(self.leaves.biases.max()) + self.trees.n_trees * int(self.leaves.scores.max(initial=0))

    def run(self, inputs: Floats) -> Outcome:
        classes, leads, sums = self.best_classes(inputs)
        return Outcome.of_one_node(classes, leads * self.step, sums)

    def best_classes(self, inputs: Floats) -> tuple[Ints, Floats, Floats]:
        """With each one's lead, and the sum of all the classes' scores."""
        if self.trees.missing_goes_right is not None:
            inputs = np.where(inputs < 0, np.nan, inputs)
        parts = []
        for rows in np.array_split(inputs, 1 + len(inputs) * max(self.trees.n_trees, self.n_outputs) // _CELLS_AT_ONCE):
            totals = self.leaves.totals(self.trees.leaves(rows))
            parts.append((*argmax_with_margin(totals, np.arange(self.n_outputs)), totals.sum(axis=1)))
        classes, leads, sums = map(np.concatenate, zip(*parts, strict=True))
        return classes, leads, sums

    def with_class_numbers(self, numbers: Ints, n_classes: int) -> Self:
        """A tie still goes to the lowest number. A number that is not used scores less than any class."""
        leaves = self.leaves
        biases = np.zeros(n_classes, dtype=np.int64)
        biases[numbers] = leaves.biases
        if leaves.biases.any() or not np.diff(leaves.starts).all():  # otherwise the best score is above zero already
            biases[numbers] += 1
        classes = np.asarray(numbers, dtype=np.int16)[leaves.classes]
        return replace(self, leaves=replace(leaves, classes=classes, biases=biases))

    def to_onnx(self, op: "OnnxBuilder", inputs: str) -> str:
        nodes = self.trees.leaves_in_onnx(op, inputs)
        scores = op(
            "Gather", op.constant(self.leaves.matrix.toarray(), "scores"), op("Gather", self.leaves.rows, nodes)
        )
        return op.argmax(op("Add", op("ReduceSum", scores, [1], keepdims=0), self.leaves.biases.astype(np.float64)))

    def quantize(self, inputs: Activations, bits: int, with_margins: bool) -> "QuantizedForest":
        require((inputs.steps == 1).all(), "a forest's inputs must be whole numbers")
        return QuantizedForest(self, observes_scores=with_margins or self.trees.n_trees > 1)

    @cached_property
    def _least_threshold(self) -> int:
        """Stored thresholds count from here. Ranks need no such base."""
        return min(0, int(self.trees.thresholds.min()))

    def _stored_thresholds(self) -> Ints:
        thresholds = self.trees.thresholds.astype(np.int64) - self._least_threshold
        if self.trees.missing_goes_right is None:
            return thresholds
        return np.where(self.trees.missing_goes_right, 2 * thresholds + 1, 2 * thresholds)

    def code(self, options: StageOptions) -> Code:
        encoding = LeafEncoding.of(self.trees, self.leaves, options.with_margins)
        largest = int(self.trees.features.max()), int(self._stored_thresholds().max())
        formats = NodeFormat.options(*largest, int(encoding.codes.max()) + 1, self.packs_tests)
        packed = PackedTrees.smallest(self.trees, formats)
        switches = {
            "PACKED_TESTS": packed.format.feature_bits is not None,
            "FAR_CHILDREN": packed.is_far.any(),
            "FLOAT_WALK": self.walks_floats,
            "RUNNER_UP": options.with_margins,
        }
        types = f"typedef uint{packed.format.word_bits}_t hcc_forest_word_t;"
        score_bytes = 4 if encoding.kind == "scores" else 0
        if encoding.kind == "votes":
            count_type = index_type(self.score_bound)
            types += f"\ntypedef {count_type} hcc_votes_t;"
            score_bytes = np.dtype(count_type.removesuffix("_t")).itemsize
        if self.walks_floats:
            types += f"\n#define HCC_FOREST hcc_forest_{encoding.kind}"
        return Code(
            "trees",
            tables=(*self._node_tables(packed, encoding), *encoding.tables),
            constants=self._constants(packed.format, encoding),
            options=frozenset(name for name, is_on in switches.items() if is_on),
            sources=(types, RuntimeFile(f"trees/{encoding.kind}.c")),
            call=f"hcc_forest_{encoding.kind}({{inputs}}, HCC_INPUTS, {{context}})",
            array_bytes=self.n_outputs * score_bytes,
            work=self._work(packed, encoding, options.with_margins),
        )

    def _node_tables(self, packed: PackedTrees, encoding: LeafEncoding) -> list[CTable]:
        node_format = packed.format
        slots = packed.tree_slots[encoding.tree_order]

        def words(_: object) -> Ints:
            codes = encoding.codes[self.leaves.rows]
            return packed.words(self.trees, self._stored_thresholds(), codes, encoding.tree_order)

        test = "a feature, a threshold" if node_format.feature_bits is None else "a threshold above a feature"
        comment = f"By inner node: {test}, the left child and the right child"
        tables = [CTable("forest_nodes", f"uint{node_format.word_bits}_t", packed.n_words, comment, words)]
        if encoding.kind != "single":
            comment = "By tree: the slots that it takes in the table of nodes"
            tables.append(
                CTable("forest_tree_slots", index_type(int(slots.max())), len(slots), comment, lambda _: slots)
            )
        return tables

    def _constants(self, node_format: NodeFormat, encoding: LeafEncoding) -> tuple[Constant, ...]:
        constants = [
            Constant("FIRST_LEAF", "{}u", "a child from this value on is a leaf", node_format.first_leaf),
            Constant("LEAST_THRESHOLD", "({})", "stored thresholds count from this", self._least_threshold),
        ]
        if node_format.feature_bits is not None:
            constants.append(Constant("FEATURE_BITS", "{}", "of a node's first word", node_format.feature_bits))
        if encoding.kind in ("votes", "scores"):
            constants.append(Constant("N_TREES", "{}u", "in the forest", self.trees.n_trees))
        return tuple(constants)

    def _work(self, packed: PackedTrees, encoding: LeafEncoding, with_margins: bool) -> tuple[Call, ...]:
        count = self.trees.n_trees
        steps = int(self.trees.longest_paths().sum())
        forest = f"forest_{encoding.kind}"
        copies = 2 if self.walks_floats else 1
        single = " +single" if encoding.kind == "single" else ""
        floats = " +floats" if self.walks_floats else ""
        packing = "" if packed.format.feature_bits is None else " +packed"
        # These variants compete for registers, so each combination has a cost of its own.
        work = [Call(f"tree_leaf{single}{floats}{packing}", count, steps)]
        work.append(Call(forest, 1, 0 if single else self.n_outputs, copies))
        if not single:
            work.append(Call(f"{forest} +tree", count, count * encoding.longest_list))
        if with_margins:
            work.append(Call(f"{forest} +margins", 1, self.n_outputs, copies))
        if packed.is_far.any():
            far_steps = int(self.trees.longest_paths(packed.is_far).sum())
            work.append(Call(f"tree_leaf +far{single}", 0, far_steps, copies))
        if self.trees.missing_goes_right is not None:
            work.append(Call(f"tree_leaf +missing{floats}", 0, steps))
        return tuple(work)


@dataclass(frozen=True, eq=False)
class QuantizedForest(QuantizedClassifier):
    forest: Forest
    observes_scores: bool  # a single tree without margins computes none

    def __str__(self) -> str:
        return f"forest: {self.forest}"

    def run(self, inputs: Floats) -> Outcome:
        outcome = Outcome.of_one_node(*self.forest.best_classes(inputs))
        return outcome if self.observes_scores else replace(outcome, score_sums=np.zeros(len(inputs)))

    def accumulator_bounds(self) -> dict[str, int]:
        return {"a class's score": self.forest.score_bound} if self.observes_scores else {}

    def used_inputs(self) -> Bools:
        return np.isin(np.arange(self.forest.width), self.forest.trees.features)
