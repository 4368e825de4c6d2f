"""A decision tree whose leaves each hold a short list of shared hyperplanes.

On a core with no DSP extension, one hyperplane of 16 weights takes as long as five of the tree's tests.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import NDArray

from hcc.errors import counted
from hcc.ir.activations import Activations
from hcc.ir.arrays import Bools, Floats, Ints
from hcc.ir.code import Call, Code, Constant, CTable, RuntimeFile, index_type
from hcc.ir.layer import Layer, QuantizedLayer
from hcc.ir.outcome import Outcome
from hcc.ir.runtime import ACTIVATION_LIMIT
from hcc.ir.stage import Classifier, NodeSummary, QuantizedClassifier, StageOptions, Weighted, leaf, require
from hcc.quantization.rounding import CentredLayer, group_means
from hcc.stages.forest.packing import NodeFormat, PackedTrees
from hcc.stages.forest.trees import Trees
from hcc.stages.layer_code import LayerCode

if TYPE_CHECKING:
    from hcc.ir.onnx_builder import OnnxBuilder

MOST_HYPERPLANES = 256  # so that an entry is a byte
TEST_BYTES = 9  # of a node, and the length of the list that it adds
_WORD_VALUES = 1 << 16
_LEAST_THRESHOLD = -ACTIVATION_LIMIT - 1


@dataclass(frozen=True, eq=False)
class TreeShortlists(Weighted, Classifier):
    layer: Layer
    classes: Ints  # by hyperplane
    tree: Trees
    lengths: Ints  # by leaf, in the order of the nodes
    entries: NDArray[np.uint8]  # the leaves' hyperplanes, end to end
    n_classes: int

    name = "shortlist"
    has_thresholds = True

    @property
    def n_outputs(self) -> int:
        return self.n_classes

    @property
    def n_hyperplanes(self) -> int:
        return self.layer.n_outputs

    @property
    def facts(self) -> dict[str, int]:
        return {"trees": 1, "tree_nodes": self.tree.n_inner}

    def __str__(self) -> str:
        tree = f"a decision tree with {counted(self.tree.n_inner, 'inner node')}"
        return f"{tree}, whose leaves list up to {self.lengths.max()} of {counted(self.n_hyperplanes, 'hyperplane')}"

    def check(self) -> None:
        super().check()
        self.tree.check(self.n_inputs)
        require(self.tree.n_trees == 1 and self.tree.missing_goes_right is None, "it needs one plain tree")
        require(self.lengths.shape == (self.tree.n_inner + 1,) and self.tree.n_inner > 0, "a leaf has no list")
        require(0 < self.lengths.min() <= self.lengths.max() < 256, "a list's length is out of range")
        require(self.entries.shape == (self.lengths.sum(),), "its lists' tables differ in length")
        require(self._list_bytes + len(self.lengths) < _WORD_VALUES, "its lists are too long")
        require(self.entries.max() < self.n_hyperplanes <= MOST_HYPERPLANES, "a hyperplane is out of range")
        in_range = 0 <= self.classes.min() <= self.classes.max() < self.n_classes
        require(in_range and self.classes.shape == (self.n_hyperplanes,), "a class is out of range")

    def node_summaries(self) -> list[NodeSummary]:
        return [NodeSummary("shortlists by thresholds", self.n_hyperplanes, tuple(map(leaf, range(self.n_classes))))]

    def with_class_numbers(self, numbers: Ints, n_classes: int) -> Self:
        return replace(self, classes=np.asarray(numbers)[self.classes], n_classes=n_classes)

    @cached_property
    def _lists(self) -> tuple[Ints, Bools]:
        """By node: a leaf's hyperplanes, padded to one length; and which of them count."""
        counts = np.zeros(len(self.tree), dtype=np.int64)
        counts[~self.tree.is_inner] = self.lengths
        is_listed = np.arange(counts.max()) < counts[:, None]
        lists = np.zeros(is_listed.shape, dtype=np.int64)
        lists[is_listed] = self.entries
        return lists, is_listed

    @property
    def _list_bytes(self) -> int:
        return len(self.entries) + len(self.lengths)

    def run(self, inputs: Floats) -> Outcome:
        return self.decide(self.tree, self.layer.paired_scores, inputs)[0]

    def decide(self, tree: Trees, score: Callable[[Floats, Ints], Floats], inputs: Floats) -> tuple[Outcome, Ints]:
        """With each row's winning hyperplane. The first of a list's equals wins."""
        reached = tree.leaves(inputs)[:, 0]
        lists, is_listed = (part[reached] for part in self._lists)
        scores = np.column_stack([score(inputs, hyperplanes) for hyperplanes in lists.T])
        listed = np.where(is_listed, scores, -np.inf)
        winners = lists[np.arange(len(lists)), listed.argmax(axis=1)]
        classes = self.classes[winners]
        rivals = np.where(self.classes[lists] == classes[:, None], -np.inf, listed)
        sums = np.where(is_listed, scores, 0).sum(axis=1)
        outcome = Outcome.of_one_node(classes, listed.max(axis=1) - rivals.max(axis=1), sums)
        return replace(outcome, evaluations=is_listed.sum(axis=1)), winners

    def to_onnx(self, op: "OnnxBuilder", inputs: str) -> str:
        lists, is_listed = self._lists
        nodes = op("Squeeze", self.tree.leaves_in_onnx(op, inputs), [1])
        padded = np.where(is_listed, lists, lists[:, :1])  # a repeat of the first entry never beats it
        hyperplanes = op("Gather", op.constant(padded, "shortlists"), nodes)
        scores = op("GatherElements", op.dense(inputs, self.layer, self.name), hyperplanes, axis=1)
        winners = op("GatherElements", hyperplanes, op("Unsqueeze", op.argmax(scores), [1]), axis=1)
        return op("Gather", self.classes.astype(np.int64), op("Squeeze", winners, [1]))

    def quantize(self, inputs: Activations, bits: int, with_margins: bool) -> "QuantizedTreeShortlists":
        weights = self.layer.weights.astype(np.float64)
        # Subtracting the same from every hyperplane changes no answer, and leaves smaller numbers to round.
        layer = Layer(weights - weights.mean(axis=0), self.layer.biases - np.median(self.layer.biases))
        winners = self.decide(self.tree, self.layer.paired_scores, inputs.floats)[1]
        centres = (group_means(values, winners, self.n_hyperplanes) for values in (inputs.floats, inputs.integers))
        centred = CentredLayer.of(layer, inputs, *centres)
        steps = centred.choose_steps(bits, np.zeros(self.n_hyperplanes, dtype=np.int64), None)
        return QuantizedTreeShortlists(self, self._on_integers(inputs), centred.rounded(bits, steps))

    def _on_integers(self, inputs: Activations) -> Trees:
        features = self.tree.features[self.tree.is_inner]
        origins = np.median(inputs.floats - inputs.integers * inputs.steps, axis=0)
        exact = (self.tree.thresholds[self.tree.is_inner] - origins[features]) / inputs.steps[features]
        thresholds = np.zeros(len(self.tree), dtype=np.int16)
        thresholds[self.tree.is_inner] = np.clip(np.floor(exact), _LEAST_THRESHOLD, ACTIVATION_LIMIT)
        return replace(self.tree, thresholds=thresholds)

    @cached_property
    def _packed(self) -> PackedTrees:
        return PackedTrees.smallest(self.tree, [NodeFormat(16, None, _WORD_VALUES - self._list_bytes)])

    def _tables(self) -> tuple[CTable, ...]:
        starts = np.cumsum(self.lengths) - self.lengths
        codes = np.zeros(len(self.tree), dtype=np.int64)
        codes[~self.tree.is_inner] = starts + np.arange(len(starts))

        def words(stage: "QuantizedTreeShortlists") -> Ints:
            thresholds = stage.tree.thresholds.astype(np.int64) - _LEAST_THRESHOLD
            return self._packed.words(self.tree, thresholds, codes, np.zeros(1, dtype=np.int64))

        nodes = "By inner node: an input, a threshold, the left child and the right child"
        lists = "By leaf: how many hyperplanes it lists, and then those"
        class_type = index_type(self.n_classes - 1)
        tables = (
            CTable("forest_nodes", "uint16_t", self._packed.n_words, nodes, words),
            CTable(
                "shortlists",
                "uint8_t",
                self._list_bytes,
                lists,
                lambda _: np.insert(self.entries, starts, self.lengths),
            ),
            CTable("hyperplane_classes", class_type, self.n_hyperplanes, "By hyperplane", lambda _: self.classes),
        )
        return tuple(replace(table, part="hierarchy") for table in tables)

    def code(self, options: StageOptions) -> Code:
        layer = LayerCode(options, self.n_inputs, self.n_hyperplanes, may_inline=True)
        longest = int(self.lengths.max())
        variants = ["tree_shortlist", "tree_shortlist +margins"] if options.with_margins else ["tree_shortlist"]
        return Code(
            "weights",
            tables=(*layer.tables, *self._tables()),
            constants=(
                *layer.constants,
                Constant("FIRST_LEAF", "{}u", "a child from this value on is a leaf", self._packed.format.first_leaf),
                Constant("LEAST_THRESHOLD", "({})", "stored thresholds count from this", _LEAST_THRESHOLD),
            ),
            options=layer.options | ({"RUNNER_UP"} if options.with_margins else set()),
            sources=(*layer.sources, "typedef uint16_t hcc_forest_word_t;", RuntimeFile("stages/tree_shortlists.c")),
            call=f"hcc_tree_shortlist(&{layer.descriptor}, {{inputs}}, {{context}})",
            scratch_words=layer.scratch_words,
            work=(
                Call("tree_shortlist +test", 0, len(self.tree.levels) - 1),
                *(Call(variant, 1, longest) for variant in variants),
                *layer.prepare_work,
                *(call.times(longest) for call in layer.score_work),
            ),
        )


@dataclass(frozen=True, eq=False)
class QuantizedTreeShortlists(QuantizedClassifier):
    stage: TreeShortlists
    tree: Trees  # with whole thresholds
    layer: QuantizedLayer

    def __str__(self) -> str:
        return f"shortlist: {self.layer}, {self.tree.n_inner} tests"

    def run(self, inputs: Floats) -> Outcome:
        return self.stage.decide(self.tree, self.layer.paired_scores, inputs)[0]

    def accumulator_bounds(self) -> dict[str, int]:
        return {"a hyperplane's sum": self.layer.bound}

    def used_inputs(self) -> Bools:
        return self.layer.used_inputs | np.isin(np.arange(self.stage.n_inputs), self.tree.features)
