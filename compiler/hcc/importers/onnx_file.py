"""Read the linear classifiers that skl2onnx writes, by walking back from the graph's first output to its input."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
from google.protobuf.message import DecodeError  # type: ignore[import-untyped]
from numpy.typing import NDArray
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator

from hcc.errors import HccError, InputError
from hcc.importers.affine import Affine, fold
from hcc.importers.imported import Imported, best_score, most_votes, one_hidden_layer
from hcc.importers.refusal import unsupported
from hcc.ir.arrays import Floats
from hcc.ir.model import Model

_UNCHANGED = {"Identity", "Cast", "Reshape", "Flatten"}
_KEEP_ORDER = _UNCHANGED | {"Softmax", "Sigmoid"}
_OF_CONSTANTS = {"Constant", "Identity", "Cast", "Transpose", "Sqrt"}
_AFFINE = {"Scaler", "Add", "Sub", "Mul", "Div", "MatMul", "ArrayFeatureExtractor"}


def read_onnx(path: Path) -> Imported:
    try:
        proto = onnx.load_model_from_string(path.read_bytes())
        return _Graph(proto).imported()
    except HccError:
        raise
    except (DecodeError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise InputError("it is cut off, damaged, or not an ONNX classifier. Export it again.") from error


class _Graph:
    def __init__(self, proto: onnx.ModelProto) -> None:
        graph = proto.graph
        if any(tensor.data_location == onnx.TensorProto.EXTERNAL for tensor in graph.initializer):
            raise InputError("it keeps its weights in another file. Export it as one file.")
        self.proto = proto
        self.constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
        self.makers = {name: node for node in graph.node for name in node.output}
        for node in graph.node:
            if node.op_type in _OF_CONSTANTS and all(name in self.constants for name in node.input):
                operands = {name: self.constants[name] for name in node.input}
                [self.constants[node.output[0]]] = _evaluate(node, operands)
        self.visited: set[str] = set()
        inputs = [value for value in graph.input if value.name not in self.constants]
        if len(inputs) > 1:
            raise InputError(f"it has {len(inputs)} inputs. Export it with one: to_onnx(model, X[:1]), for an array X.")
        self.input = inputs[0]
        self.n_features = self.input.type.tensor_type.shape.dim[-1].dim_value

    def imported(self) -> Imported:
        model, classes = self._classifier(self._maker(self.proto.graph.output[0].name, _UNCHANGED))
        return Imported(model, classes, self._predict)

    def _predict(self, features: Floats) -> NDArray[Any]:
        """By the ONNX project's own evaluator, on the part of the graph that gives the labels."""
        graph = self.proto.graph
        needed, nodes = {graph.output[0].name}, []
        for node in reversed(graph.node):
            if needed.intersection(node.output):
                needed.update(node.input)
                nodes.append(node)
        part = helper.make_graph(nodes[::-1], "labels", [self.input], [graph.output[0]], graph.initializer)
        kind = helper.tensor_dtype_to_np_dtype(self.input.type.tensor_type.elem_type)
        model = helper.make_model(part, opset_imports=self.proto.opset_import)
        return np.ravel(_evaluate(model, {self.input.name: features.astype(kind)})[0])

    def _scores(self, argmax: Any) -> Any:
        """The node that computes the scores. Two classes' are a single score, beside its opposite."""
        node = self._maker(argmax.input[0], _KEEP_ORDER)
        if node.op_type == "Concat" and len(node.input) == 2:
            opposite = self.makers[node.input[0]]
            if opposite.op_type in ("Sub", "Mul", "Neg") and node.input[1] in opposite.input:
                return self._maker(node.input[1], _KEEP_ORDER)
        return node

    def _maker(self, name: str, skipping: set[str]) -> Any:
        """The node that computes a value, or None for the graph's input."""
        while name != self.input.name:
            if name in self.visited:
                raise unsupported("this ONNX graph", "it is not one chain of steps")
            self.visited.add(name)
            node = self.makers[name]
            if node.op_type not in skipping:
                return node
            name = node.input[0]
        return None

    def _classifier(self, node: Any) -> tuple[Model, NDArray[Any]]:
        settings = _settings(node)
        if node.op_type in ("LinearClassifier", "SVMClassifier"):
            classes = np.array(
                settings.get("classlabels_ints") or [s.decode() for s in settings["classlabels_strings"]]
            )
            model = _linear(settings) if node.op_type == "LinearClassifier" else _svm(settings, len(classes))
            return fold(self._whole_front(node.input[0]), [model])[0], classes
        if node.op_type not in ("ArrayFeatureExtractor", "Gather") or node.input[0] not in self.constants:
            raise _refusal(node)
        argmax = self._maker(node.input[1], _UNCHANGED)
        if argmax.op_type != "ArgMax":
            raise _refusal(argmax)
        steps, source = self._chain(self._scores(argmax))
        classes = self.constants[node.input[0]]
        if source is None:
            scores = _composed(steps, self.n_features)
            front = Affine(scores.offset, scores.scale)
            return fold(front, [best_score(Affine.linear(scores.matrix, scores.shift))])[0], classes
        if source.op_type != "Relu":
            raise _refusal(source)
        hidden = self._whole_front(source.input[0])
        model = one_hidden_layer(Affine.linear(hidden.matrix, hidden.shift), _composed(steps, hidden.n_outputs))
        return fold(Affine(hidden.offset, hidden.scale), [model])[0], classes

    def _whole_front(self, name: str) -> Affine:
        steps, source = self._chain(self._maker(name, _UNCHANGED))
        if source is not None:
            raise _refusal(source)
        return _composed(steps, self.n_features)

    def _chain(self, node: Any) -> tuple[list[tuple[Any, list[Any]]], Any]:
        """The affine nodes that end at this one, each with its constants, and the node before them."""
        steps = []
        while node is not None and node.op_type in _AFFINE and all(name in self.constants for name in node.input[1:]):
            steps.append((node, [self.constants[name] for name in node.input[1:]]))
            node = self._maker(node.input[0], _UNCHANGED)
        return steps[::-1], node


def _evaluate(graph: Any, inputs: dict[str, Any]) -> Any:
    return ReferenceEvaluator(graph).run(None, inputs)


def _composed(steps: list[tuple[Any, list[Any]]], n_inputs: int) -> Affine:
    whole = Affine.scaling(n_inputs)
    for node, constants in steps:
        count = whole.n_outputs
        match node.op_type:
            case "Scaler":
                step = Affine.scaling(count, _settings(node).get("offset"), _settings(node).get("scale"))
            case "Add" | "Sub":
                step = Affine.scaling(count, constants[0] if node.op_type == "Sub" else -constants[0])
            case "Mul" | "Div":
                step = Affine.scaling(count, None, constants[0] if node.op_type == "Mul" else 1 / constants[0])
            case "MatMul":
                step = Affine.linear(constants[0].T)
            case _:
                step = Affine.selection(count, constants[0].ravel())
        whole = whole.then(step)
    return whole


def _linear(settings: dict[str, Any]) -> Model:
    biases = settings["intercepts"]
    return best_score(Affine.linear(np.reshape(settings["coefficients"], (len(biases), -1)), biases))


def _svm(settings: dict[str, Any], n_classes: int) -> Model:
    """Sum each pair's support vectors into one row."""
    if (kernel := settings.get("kernel_type", b"LINEAR").decode()) != "LINEAR":
        raise unsupported(f"an SVMClassifier with the {kernel} kernel", "only a linear kernel compiles")
    ends = np.cumsum(settings["vectors_per_class"])
    vectors = np.split(np.reshape(settings["support_vectors"], (ends[-1], -1)), ends[:-1])
    duals = np.split(np.reshape(settings["coefficients"], (n_classes - 1, -1)), ends[:-1], axis=1)
    pairs = zip(*np.triu_indices(n_classes, 1), strict=True)
    weights = np.array([duals[i][j - 1] @ vectors[i] + duals[j][i] @ vectors[j] for i, j in pairs])
    return most_votes(n_classes, weights, np.array(settings["rho"]), sums_break_ties=False)


def _settings(node: Any) -> dict[str, Any]:
    return {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}


def _refusal(node: Any) -> InputError:
    return unsupported(f"the ONNX operator {node.op_type!r} here", "only linear classifiers and their scalers are read")
