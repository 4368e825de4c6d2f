"""Check that a loaded model keeps the IR's rules, so that a damaged file is never compiled."""

from typing import Any

import numpy as np

from hcc.errors import InputError
from hcc.ir.candidates import Candidates
from hcc.ir.model import Model
from hcc.ir.nodes import Argmax, Committee, Ddag, Network, Node, Split, Vote, rows_of


def validate(candidates: Candidates) -> None:
    try:
        _Checker().check(candidates)
    except (AttributeError, IndexError, TypeError, ValueError) as error:
        raise InputError(f"The model is damaged ({error}). Train it again, or restore the file.") from None


def _require(holds: object, fault: str) -> None:
    if not holds:
        raise ValueError(fault)


class _Checker:
    """Candidates share arrays and nodes, so it remembers what it has seen."""

    def __init__(self) -> None:
        self.finite: set[int] = set()
        self.nodes: set[tuple[int, int]] = set()

    def check(self, candidates: Candidates) -> None:
        labels = candidates.labels
        _require(all(isinstance(label, str) for label in labels), "a label is not text")
        _require(len(set(labels)) == len(labels) >= 2, "it needs two or more distinct labels")
        _require(candidates.members, "it holds no candidate")
        features = candidates.n_features
        for member in candidates.members:
            _require(0 <= member.accuracy <= 1, "an accuracy is not a fraction")
            _require(member.model.n_classes == len(labels), "classes and labels differ in number")
            self._model(member.model, features)
        if candidates.calibration is not None:
            self._array(candidates.calibration, (len(candidates.calibration), features), "calibration rows")
        for sample in filter(None, (candidates.validation, candidates.test)):
            _require(sample.features.shape == (len(sample.labels), features), "sample rows have the wrong shape")
        if (taxonomy := candidates.taxonomy) is not None:
            _require(len(taxonomy.names) == len(taxonomy.parents) > len(labels), "the taxonomy lacks concepts")
            above = np.array(taxonomy.parents)
            above[-1] = len(above) - 1
            for _ in range(len(above).bit_length()):
                above = above[above]
            _require(taxonomy.parents[-1] == -1 and (above == len(above) - 1).all(), "the taxonomy is no tree")

    def _array(self, values: Any, shape: tuple[int, ...], what: str) -> None:
        _require(values.shape == shape, f"the {what} have the wrong shape")
        if id(values) not in self.finite:
            _require(np.isfinite(values).all(), f"the {what} are not all finite")
            self.finite.add(id(values))

    def _model(self, model: Model, features: int) -> None:
        self._array(model.offset, (features,), "offsets")
        self._array(model.scale, (features,), "scales")
        if model.projection is not None:
            self._array(model.projection, (model.width, features), "projection's weights")
        rows = len(model.weights)
        self._array(model.weights, (rows, features if model.projection is None else model.width), "weights")
        self._array(model.biases, (rows,), "biases")
        _require(model.nodes, "a candidate has no node")
        rules = {node.sums_break_ties for node in model.nodes if isinstance(node, Vote)}
        _require(len(rules) < 2, "its votes break ties in different ways")
        for index, node in enumerate(model.nodes):
            children = node.children
            _require(-model.n_classes <= min(children) and max(children) < len(model.nodes), "a child is out of range")
            _require(all(child < 0 or child > index for child in children), "a child stands before its parent")
            _require(len(model.nodes) == 1 or not isinstance(node, Network), "a network is not alone")
            if (id(node), rows) not in self.nodes:
                self._node(node, rows)
                self.nodes.add((id(node), rows))

    def _node(self, node: Node, n_rows: int) -> None:
        count = len(node.children)
        if isinstance(node, Split):
            _require(count == 2 and 0 <= node.row < n_rows, "a split is malformed")
            return
        rows = rows_of(node)
        _require(rows.dtype.kind in "iu" and rows.min() >= 0 and rows.max() < n_rows, "a row is out of range")
        match node:
            case Ddag() | Vote():
                _require(len(rows) == count * (count - 1) // 2, "pairs and rows differ in number")
            case Argmax():
                _require(len(rows) == count, "children and rows differ in number")
            case Committee() | Network():
                self._array(node.mix, (count, len(rows)), "committee's weights")
                self._array(node.mix_biases, (count,), "committee's biases")
        if isinstance(node, Committee):
            _require(len(node.rows) == count >= 2, "children and rows differ in number")
            _require(all((np.diff(run) == 1).all() for run in (node.rows, node.advisers)), "rows are not consecutive")
