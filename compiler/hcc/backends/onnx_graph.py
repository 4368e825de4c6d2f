"""The float reference as an ONNX model.

Nodes are data, as in the C: the graph holds the operators of each kind of node once, in a loop that visits the nodes
which some input has reached. Its size is that of the tables, however deep or wide the model is.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np
from onnx import TensorProto, helper

from hcc.backends.onnx_builder import Builder, Value
from hcc.backends.onnx_nodes import DECIDE, Site, fields, one_each
from hcc.ir.model import Model

_OPSET, _IR_VERSION = 17, 8
_LARGEST = float(np.finfo(np.float32).max)


def to_onnx(model: Model, labels: tuple[str, ...], name: str) -> bytes:
    """`features` in; `label` and `class_index` out, which are "" and -1 for a row with a NaN."""
    op = Builder()
    holds_nan = op("ReduceMax", op("Cast", op("IsNaN", "features"), to=TensorProto.INT32), axes=[1], keepdims=0)
    inputs = _transform(op, model)
    weights, biases = op.constant(model.weights, "weights"), op.constant(model.biases, "biases")
    leaves = (_decide_alone if len(model.nodes) == 1 else _walk)(op, model, inputs, weights, biases)
    op("Where", op("Cast", holds_nan, to=TensorProto.BOOL), -1, op("Sub", -1, leaves), output="class_index")
    op("Gather", op.constant(np.array([*labels, ""], dtype=object), "labels"), "class_index", output="label")
    graph = helper.make_graph(
        op.nodes,
        name,
        [helper.make_tensor_value_info("features", TensorProto.FLOAT, ["rows", model.n_features])],
        [
            helper.make_tensor_value_info("label", TensorProto.STRING, ["rows"]),
            helper.make_tensor_value_info("class_index", TensorProto.INT64, ["rows"]),
        ],
        op.constants,
    )
    opsets = [helper.make_opsetid("", _OPSET)]
    proto = helper.make_model(graph, producer_name="hcc", opset_imports=opsets, ir_version=_IR_VERSION)
    return bytes(proto.SerializeToString(deterministic=True))


def _transform(op: Builder, model: Model) -> Value:
    raw = op("Where", op("IsNaN", "features"), 0.0, op("Cast", "features", to=TensorProto.DOUBLE))
    centred = op("Sub", op("Clip", raw, -_LARGEST, _LARGEST), op.constant(model.offset, "offset"))
    scaled = op("Mul", centred, op.constant(model.scale, "scale"))
    return scaled if model.projection is None else op("MatMul", scaled, op.constant(model.projection.T, "projection"))


def _decide_alone(op: Builder, model: Model, inputs: Value, weights: Value, biases: Value) -> Value:
    [node] = model.nodes
    values = {name: op.constant(array, name) for name, array in fields(node).items()}
    site = Site(inputs, weights, biases, lambda _, name: values[name])
    return op("Gather", values["children"], DECIDE[type(node)](op, site))


def _walk(op: Builder, model: Model, inputs: Value, weights: Value, biases: Value) -> Value:
    """Each input has a place, which is a node or a leaf. Parents come first, so the earliest node goes next."""
    end = len(model.nodes)
    kinds = list(dict.fromkeys(map(type, model.nodes)))
    tables = _tables(op, model)

    def earliest(op: Builder, places: Value) -> Value:
        waiting = op("Where", op("Less", places, 0), end, places)
        return op("ReduceMin", op("Concat", waiting, [end], axis=0), keepdims=0)

    def field(node: Value, op: Builder, name: str) -> Value:
        values, starts = tables[name]
        start, stop = (op("Gather", starts, op("Add", node, [step])) for step in (0, 1))
        return op("Slice", values, start, stop)

    def decide(site: Site, node: Value, kinds: Sequence[type], op: Builder) -> Value:
        if len(kinds) == 1:
            return DECIDE[kinds[0]](op, site)
        is_kind = op("Gather", op.constant([type(each) is kinds[0] for each in model.nodes], "is_kind"), node)
        return op.choose(is_kind, partial(decide, site, node, kinds[:1]), partial(decide, site, node, kinds[1:]))

    def visit(op: Builder, _: Value, places: Value, node: Value) -> list[Value]:
        here = op("Squeeze", op("NonZero", op("Equal", places, node)), [0])
        site = Site(op("Gather", inputs, here), weights, biases, partial(field, node))
        children = op("Gather", site.field(op, "children"), decide(site, node, kinds, op))
        places = op("ScatterElements", places, here, children)
        following = earliest(op, places)
        return [op("Less", following, end), places, following]

    places = one_each(op, inputs, 0)
    root = earliest(op, places)
    return op.loop(None, op("Less", root, end), [(places, TensorProto.INT64), (root, TensorProto.INT64)], visit)[0]


def _tables(op: Builder, model: Model) -> dict[str, tuple[Value, Value]]:
    """For each field, all the nodes' values end to end, and where each node's start."""
    by_node = [fields(node) for node in model.nodes]
    tables = {}
    for name in dict.fromkeys(name for own in by_node for name in own):
        values = np.concatenate([own[name] for own in by_node if name in own])
        starts = np.cumsum([0, *(len(own.get(name, ())) for own in by_node)])
        tables[name] = op.constant(values, name), op.constant(starts, f"{name}_starts")
    return tables
