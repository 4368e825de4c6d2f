"""A beam search down a tree, in floating point and in integers."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from hcc.ir.activations import Activations
from hcc.ir.arrays import Bools, Floats, Ints
from hcc.ir.code import Code
from hcc.ir.layer import Layer, QuantizedLayer
from hcc.ir.outcome import Outcome
from hcc.ir.stage import Classifier, NodeSummary, QuantizedClassifier, StageOptions, Weighted, require
from hcc.limits import MAX_BEAM
from hcc.quantization.rounding import CentredLayer, group_means
from hcc.stages.beam.code import beam_code, most_steps
from hcc.stages.beam.onnx_search import search_in_onnx
from hcc.stages.beam.rounding import rival_shares, rounded_together
from hcc.stages.beam.search import Scoring, search_beam
from hcc.stages.beam.tree import BeamTree

if TYPE_CHECKING:
    from hcc.ir.onnx_builder import OnnxBuilder

_LARGEST_SCORE = 2**31 - 1
_LARGEST_COST = 2**32 - 1
_ROWS_FOR_A_CENTRE = 10
_MOST_BITS_ROUNDED_TOGETHER = 4


@dataclass(frozen=True, eq=False)
class Beam(Weighted, Classifier):
    """Of the classes that the `width` cheapest paths reach, the one whose hyperplane in `layer` scores highest.

    With `coarse_biases`, it goes from coarse to fine: the router reads only the first inputs, classes are scored on
    those alone, with these biases, and only the finalists among them are scored on the rest.
    """

    layer: Layer  # by class
    router: Layer
    tree: BeamTree
    width: int
    coarse_biases: Floats | None = None

    name = "beam"

    @property
    def coarse_rank(self) -> int:
        return self.router.n_inputs

    @property
    def fine_rank(self) -> int:
        return self.n_inputs - self.coarse_rank

    @property
    def n_hyperplanes(self) -> int:
        return self.router.n_outputs + self.n_outputs

    @property
    def n_weights(self) -> int:
        return self.router.weights.size + self.layer.weights.size

    @property
    def facts(self) -> dict[str, int]:
        return {"beam": self.width}

    @cached_property
    def coarse(self) -> Layer:
        if self.coarse_biases is None:
            return self.layer
        return Layer(self.layer.weights[:, : self.coarse_rank], self.coarse_biases)

    @cached_property
    def fine(self) -> Layer | None:
        """What the other inputs add to the coarse scores."""
        if self.coarse_biases is None:
            return None
        return Layer(self.layer.weights[:, self.coarse_rank :], self.layer.biases - self.coarse_biases)

    @cached_property
    def most_steps(self) -> Ints:
        return most_steps(self.tree, self.width)

    def __str__(self) -> str:
        counts = {"routers": self.tree.n_routers, "clusters": self.tree.n_nodes - self.tree.n_routers}
        parts = [f"{count:,} {kind}" for kind, count in counts.items() if count > 1]
        first = "" if self.fine is None else f", on {self.coarse_rank} dimensions first"
        return f"a beam of {self.width} through {' and '.join(parts) or 'one router'}{first}"

    def check(self) -> None:
        super().check()
        self.tree.check(self.n_outputs)
        require(isinstance(self.width, int) and 1 <= self.width <= MAX_BEAM, "a beam's width is out of range")
        require(self.router.is_valid and self.coarse.is_valid, "a beam's weights are malformed, or not all finite")
        require(self.router.n_outputs == self.tree.n_hyperplanes, "a beam's tree and router differ in size")
        widths_fit = self.fine_rank == 0 if self.coarse_biases is None else self.fine_rank > 0
        require(widths_fit, "a beam's layers differ in width")

    def with_layers(self, changed: Callable[[Layer], Layer]) -> "Beam":
        """The new inputs have no order of importance, so classes are scored in one step."""
        padding = (0, 0), (0, self.fine_rank)
        router = self.router if self.fine is None else Layer(np.pad(self.router.weights, padding), self.router.biases)
        return Beam(changed(self.layer), changed(router), self.tree, self.width)

    def with_class_numbers(self, numbers: Ints, n_classes: int) -> "Beam":
        """No path reaches an unused number, so its hyperplane may be any."""
        old = np.zeros(n_classes, dtype=np.int64)
        old[numbers] = np.arange(len(numbers))
        children = self.tree.children.copy()
        children[children < 0] = ~numbers[~children[children < 0]]
        layer = Layer(self.layer.weights[old], self.layer.biases[old])
        biases = None if self.coarse_biases is None else self.coarse_biases[old]
        return Beam(layer, self.router, replace(self.tree, children=children), self.width, biases)

    def node_summaries(self) -> list[NodeSummary]:
        return [
            NodeSummary("router", len(children) - self.tree.n_unscored, children)
            if node < self.tree.n_routers
            else NodeSummary("cluster", len(children), children)
            for node, children in enumerate(self.tree.child_lists)
        ]

    def node_order(self) -> Ints:
        return np.arange(self.tree.n_nodes)

    def run(self, inputs: Floats) -> Outcome:
        return next(self.run_widths(inputs, [self.width]))

    def run_widths(self, inputs: Floats, widths: Sequence[int]) -> Iterator[Outcome]:
        """As `run` at each of the ascending widths, sharing the work where it can."""
        scoring = Scoring(self.router, self.coarse, self.fine, self.coarse_rank, self.n_outputs)
        return search_beam(self.tree, widths, scoring, inputs)

    def to_onnx(self, op: "OnnxBuilder", inputs: str) -> str:
        return search_in_onnx(
            op, inputs, self.tree, self.width, router=self.router, coarse=self.coarse, whole=self.layer
        )

    def code(self, options: StageOptions) -> Code:
        return beam_code(
            self.tree,
            options,
            width=self.width,
            n_classes=self.n_outputs,
            coarse_rank=self.coarse_rank,
            fine_rank=self.fine_rank,
            steps=self.most_steps,
        )

    def quantize(self, inputs: Activations, bits: int, with_margins: bool) -> "QuantizedBeam":
        centres = _class_centres(self.layer, inputs)
        first, rest = slice(self.coarse_rank), slice(self.coarse_rank, None)
        router = _centred(self.router, inputs, first, self.tree.hyperplane_centres(centres))
        parts = [_centred(_less_mean(self.coarse), inputs, first, centres)]
        if self.fine is not None:
            parts.append(_centred(_less_mean(self.fine), inputs, rest, centres))
        # Path costs add the scores of many nodes, and a class's score has two parts, so each shares one step.
        steps = np.max([_shared_steps(part, bits) for part in parts], axis=0)
        if bits <= _MOST_BITS_ROUNDED_TOGETHER:
            shares = rival_shares(self.layer, centres[:, : self.n_inputs])
            layers = [rounded_together(part, bits, steps, shares) for part in parts]
        else:
            layers = [part.rounded(bits, steps) for part in parts]
        if sum(layer.bound for layer in layers) >= _LARGEST_SCORE:  # each fits alone, so with coarser steps both do
            layers = [part.rounded(bits, 3 * steps) for part in parts]
        fine = layers[1] if len(layers) > 1 else None
        return QuantizedBeam(layers[0], fine, router.rounded(bits, _shared_steps(router, bits)), self.tree, self.width)


def _less_mean(layer: Layer) -> Layer:
    """The same class wins, and the numbers to round are smaller."""
    return Layer(layer.weights - layer.weights.mean(axis=0), layer.biases - np.median(layer.biases))


def _centred(layer: Layer, inputs: Activations, columns: slice, centres: Floats) -> CentredLayer:
    floats, integers = (part[:, columns] for part in np.hsplit(centres, 2))
    own = replace(
        inputs, floats=inputs.floats[:, columns], integers=inputs.integers[:, columns], steps=inputs.steps[columns]
    )
    return CentredLayer.of(layer, own, floats, integers)


def _shared_steps(layer: CentredLayer, bits: int) -> Floats:
    return layer.choose_steps(bits, np.zeros(len(layer.weights), dtype=np.int64), None)


def _class_centres(layer: Layer, inputs: Activations) -> Floats:
    """Each class's mean input: in float, and beside it in integers.

    Thousands of classes have hardly a calibration row each. But in a linear discriminant a class's mean is an affine
    function of its weights, and all the rows together determine that function.
    """
    both = np.hstack([inputs.floats, inputs.integers])
    if len(both) >= _ROWS_FOR_A_CENTRE * layer.n_outputs or layer.n_outputs <= layer.n_inputs:
        return group_means(both, inputs.classes, layer.n_outputs)
    weights = layer.weights - layer.weights[inputs.classes].mean(axis=0)
    mean = both.mean(axis=0)
    centres: Floats = weights @ np.linalg.lstsq(weights[inputs.classes], both - mean, rcond=1e-4)[0] + mean
    return centres


@dataclass(frozen=True, eq=False)
class QuantizedBeam(QuantizedClassifier):
    layer: QuantizedLayer  # by class, on the inputs that the router reads
    fine: QuantizedLayer | None
    router: QuantizedLayer
    tree: BeamTree
    width: int

    def __str__(self) -> str:
        return f"beam of {self.width}: router {self.router}; classes {self.layer}; then {self.fine or 'nothing'}"

    def run(self, inputs: Floats) -> Outcome:
        n_classes, coarse_rank = self.layer.weights.shape
        scoring = Scoring(self.router, self.layer, self.fine, coarse_rank, n_classes, _LARGEST_COST)
        return next(search_beam(self.tree, [self.width], scoring, inputs))

    def accumulator_bounds(self) -> dict[str, int]:
        whole = self.layer.bound + (self.fine.bound if self.fine else 0)
        return {"a router's score": self.router.bound, "a class's score": whole}

    def used_inputs(self) -> Bools:
        first = self.layer.used_inputs | self.router.used_inputs
        return first if self.fine is None else np.concatenate([first, self.fine.used_inputs])
