"""Check a model that came from outside, so that no later stage meets an index out of range or a NaN."""

from typing import Any

import numpy as np

from hcc import limits
from hcc.errors import InputError
from hcc.ir.candidates import Candidates, Sample
from hcc.ir.model import Model
from hcc.ir.nodes import Argmax, Committee, Ddag, Network, Node, Split, Vote, rows_of
from hcc.ir.taxonomy import Taxonomy


def check_candidates(candidates: Candidates) -> None:
    labels, width = candidates.labels, candidates.n_features
    limits.require_at_most(len(labels), limits.MAX_CLASSES, "classes", "Merge some classes.")
    limits.require_at_most(width, limits.MAX_FEATURES, "features", "Select or pool them first.")
    _require(_are_texts(labels) and len(set(labels)) == len(labels) > 1, "it lacks two distinct labels")
    names = candidates.feature_names
    _require(names is None or (_are_texts(names) and len(names) == width), "its feature names do not fit")
    checked: set[tuple[int, ...]] = set()  # candidates share most of their arrays and nodes
    for member in candidates.members:
        model = member.model
        _require(0 <= member.accuracy <= 1, "an accuracy is not a fraction")
        _require((model.n_classes, model.n_features) == (len(labels), width), "its candidates differ in shape")
        key = tuple(map(id, (model.offset, model.scale, model.projection, model.weights, model.biases)))
        if key not in checked:
            _check_tables(model)
            checked.add(key)
        _require(len(model.nodes) > 0, "it has no nodes")
        for index, node in enumerate(model.nodes):
            if (key := (id(node), index, len(model.nodes), len(model.weights))) not in checked:
                _check_node(node, index, model)
                checked.add(key)
    if candidates.calibration is not None:
        _require_numbers(candidates.calibration, (len(candidates.calibration), width), "calibration rows")
    for sample in filter(None, (candidates.validation, candidates.test)):
        _check_sample(sample, width)
    if candidates.taxonomy is not None:
        _check_taxonomy(candidates.taxonomy, len(labels))


def _check_tables(model: Model) -> None:
    _require_numbers(model.offset, (model.n_features,), "offsets")
    _require_numbers(model.scale, (model.n_features,), "scales")
    if model.projection is not None:
        _require_numbers(model.projection, (model.width, model.n_features), "projection weights")
    width = model.n_features if model.projection is None else model.width
    _require_numbers(model.weights, (len(model.weights), width), "weights")
    _require_numbers(model.biases, (len(model.weights),), "biases")


def _check_node(node: Node, index: int, model: Model) -> None:
    rows, children = rows_of(node), node.children
    count = len(children)
    in_table = rows.dtype.kind in "iu" and rows.ndim == 1 and ((rows >= 0) & (rows < len(model.weights))).all()
    _require(bool(in_table) and count > 0, f"node {index} names a row that does not exist")
    reachable = (-model.n_classes <= child < 0 or index < child < len(model.nodes) for child in children)
    _require(all(reachable), f"node {index} names a child that does not exist")
    match node:
        case Split():
            fits = count == 2
        case Ddag() | Vote():
            fits = len(rows) == count * (count - 1) // 2 and max(children) < 0
        case Argmax():
            fits = len(rows) == count
        case Committee() | Network():
            _require_numbers(node.mix, (count, len(rows)), "mixing weights")
            _require_numbers(node.mix_biases, (count,), "mixing biases")
            fits = count == (len(node.rows) if isinstance(node, Committee) else model.n_classes)
    _require(fits, f"the rows and children of node {index} do not match")


def _check_sample(sample: Sample, width: int) -> None:
    fits = sample.features.shape == (len(sample.labels), width) and sample.features.dtype.kind == "f"
    _require(fits and _are_texts(sample.labels), "its stored rows do not fit")


def _check_taxonomy(taxonomy: Taxonomy, n_classes: int) -> None:
    root = len(taxonomy.parents) - 1
    inner = all(n_classes <= parent <= root for parent in taxonomy.parents[:-1])
    _require(inner and taxonomy.parents[root] == -1 and len(taxonomy.names) == root + 1, "its taxonomy is no tree")
    ancestors = np.array([*taxonomy.parents[:-1], root])
    for _ in range(root.bit_length()):
        ancestors = ancestors[ancestors]
    _require(bool((ancestors == root).all()), "its taxonomy has a cycle")


def _are_texts(values: tuple[Any, ...]) -> bool:
    return all(isinstance(value, str) for value in values)


def _require_numbers(array: Any, shape: tuple[int, ...], what: str) -> None:
    _require(array.shape == shape and array.dtype.kind in "iuf", f"its {what} have the wrong shape")
    _require(bool(np.isfinite(array).all()), f"its {what} are not all finite")


def _require(holds: bool, fault: str) -> None:
    if not holds:
        raise InputError(f"This model is damaged: {fault}. Copy it again, or train it again.")
