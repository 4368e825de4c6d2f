"""Each kind of node in ONNX operators: from the inputs that reached the node, the position of the child to take."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto

from hcc.backends.onnx_builder import Builder, Value
from hcc.ir.nodes import Argmax, Committee, Ddag, Network, Node, Split, Vote, rows_of

_INT, _FLOAT = TensorProto.INT64, TensorProto.DOUBLE


@dataclass(frozen=True)
class Site:
    """One node at work. `field(builder, name)` gives one of its `fields`, as a vector."""

    inputs: Value
    weights: Value
    biases: Value
    field: Callable[[Builder, str], Value]


def fields(node: Node) -> dict[str, NDArray[Any]]:
    """All that tells a node from others of its kind."""
    values: dict[str, Any] = {"rows": rows_of(node), "children": node.children}
    if isinstance(node, Committee | Network):
        values |= {"mix": node.mix.astype(float), "mix_biases": node.mix_biases.astype(float)}
    if isinstance(node, Committee):
        values["margin_weight"] = float(node.margin_weight)
        values["exit_margin"] = np.inf if node.exit_margin is None else float(node.exit_margin)
    if isinstance(node, Vote):
        values["sum_weight"] = float(node.sums_break_ties)
    return {name: np.ravel(value) for name, value in values.items()}


def _split(op: Builder, site: Site) -> Value:
    return op("Cast", op("Less", op("Squeeze", _own_scores(op, site), [1]), 0.0), to=_INT)


def _argmax(op: Builder, site: Site) -> Value:
    return _best(op, _own_scores(op, site))


def _network(op: Builder, site: Site) -> Value:
    return _best(op, _mixed(op, site, op("Relu", _own_scores(op, site))))


def _committee(op: Builder, site: Site) -> Value:
    scores, children = _own_scores(op, site), site.field(op, "children")
    own = op("Slice", scores, [0], op("Shape", children), [1])
    leader = _best(op, own)
    same_child = op("Equal", children, op("Unsqueeze", op("Gather", children, leader), [1]))
    lead = op("Sub", _highest(op, own), _highest(op, op("Where", same_child, -np.inf, own)))
    responses = op("Mul", op("Add", op("Tanh", scores), 1.0), 0.5)
    totals = op("Add", _mixed(op, site, responses), op("Mul", own, site.field(op, "margin_weight")))
    return op("Where", op("Less", lead, site.field(op, "exit_margin")), _best(op, totals), leader)


def _ddag(op: Builder, site: Site) -> Value:
    """After each test one class is gone, so the last position follows from the first."""
    rows, count = site.field(op, "rows"), op("Size", site.field(op, "children"))
    tests = op("Sub", count, 1)

    def test(op: Builder, done: Value, first: Value) -> list[Value]:
        row = op("Gather", rows, _pair_index(op, first, op("Add", first, op("Sub", tests, done)), count))
        products = op("Mul", site.inputs, op("Gather", site.weights, row))
        scores = op("Add", op("ReduceSum", products, [1], keepdims=0), op("Gather", site.biases, row))
        return [op.constant(True), op("Add", first, op("Cast", op("Less", scores, 0.0), to=_INT))]

    return op.loop(tests, True, [(one_each(op, site.inputs, 0), _INT)], test)[0]


def _vote(op: Builder, site: Site) -> Value:
    """One class at a time, so that memory grows with the classes and not with their pairs."""
    rows, count = site.field(op, "rows"), op("Size", site.field(op, "children"))
    sum_weight = site.field(op, "sum_weight")
    others = op("Range", 0, op("Sub", count, 1), 1)

    def tally(op: Builder, position: Value, winner: Value, most: Value, best_sum: Value) -> list[Value]:
        is_first = op("GreaterOrEqual", others, position)
        rivals = op("Add", others, op("Cast", is_first, to=_INT))
        pairs = _pair_index(op, op("Where", is_first, position, rivals), op("Where", is_first, rivals, position), count)
        scores = _scores(op, site, op("Gather", rows, pairs))
        votes = op("ReduceSum", op("Cast", op("Xor", op("Less", scores, 0.0), is_first), to=_FLOAT), [1], keepdims=0)
        sums = op("Mul", op("ReduceSum", op("Where", is_first, scores, op("Neg", scores)), [1], keepdims=0), sum_weight)
        wins_tie = op("And", op("GreaterOrEqual", votes, most), op("Greater", sums, best_sum))
        leads = op("Or", op("Greater", votes, most), wins_tie)
        kept = (op("Where", leads, new, old) for new, old in ((position, winner), (votes, most), (sums, best_sum)))
        return [op.constant(True), *kept]

    nobody = one_each(op, site.inputs, -1.0)
    return op.loop(count, True, [(one_each(op, site.inputs, 0), _INT), (nobody, _FLOAT), (nobody, _FLOAT)], tally)[0]


DECIDE: dict[type, Callable[[Builder, Site], Value]] = {
    Split: _split,
    Argmax: _argmax,
    Ddag: _ddag,
    Vote: _vote,
    Committee: _committee,
    Network: _network,
}


def one_each(op: Builder, inputs: Value, value: float) -> Value:
    """The value, once for each row of the inputs."""
    return op("Expand", value, op("Shape", inputs, end=1))


def _scores(op: Builder, site: Site, rows: Value) -> Value:
    return op("Gemm", site.inputs, op("Gather", site.weights, rows), op("Gather", site.biases, rows), transB=1)


def _own_scores(op: Builder, site: Site) -> Value:
    return _scores(op, site, site.field(op, "rows"))


def _mixed(op: Builder, site: Site, responses: Value) -> Value:
    biases = site.field(op, "mix_biases")
    mix = op("Reshape", site.field(op, "mix"), op("Concat", op("Shape", biases), [-1], axis=0))
    return op("Gemm", responses, mix, biases, transB=1)


def _best(op: Builder, scores: Value) -> Value:
    return op("ArgMax", scores, axis=1, keepdims=0)


def _highest(op: Builder, scores: Value) -> Value:
    return op("ReduceMax", scores, axes=[1], keepdims=0)


def _pair_index(op: Builder, first: Value, second: Value, count: Value) -> Value:
    """As `hcc.ir.nodes.pair_index`."""
    span = op("Sub", op("Sub", op("Mul", count, 2), 3), first)
    return op("Add", op("Div", op("Mul", first, span), 2), op("Sub", second, 1))
