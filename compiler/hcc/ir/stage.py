"""What a kind of stage declares. A model is a front end, any number of Transforms, one Classifier, and Decisions.

A table's front end is one InputStage. That of recordings has the stages of `hcc.stages.stream.stage`. A kind is a
frozen dataclass, with a second one for its quantized form. Passes, the search and the back ends use only the methods
here.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np

from hcc.errors import InputError
from hcc.ir.activations import Activations, Columns
from hcc.ir.arrays import Bools, Floats, Ints, as_float32
from hcc.ir.code import Code
from hcc.ir.input_format import InputFormat, TableFormat
from hcc.ir.input_range import Extents
from hcc.ir.kernels import Kernel
from hcc.ir.layer import Layer
from hcc.ir.outcome import Outcome, Outputs
from hcc.ir.recordings import Recordings
from hcc.ir.rows import Rows

if TYPE_CHECKING:
    from hcc.ir.onnx_builder import OnnxBuilder


@dataclass(frozen=True)
class StageOptions:
    """How one stage is to be built."""

    name: str  # for its C identifiers; no other stage of the model has it
    kernel: Kernel | None  # None for a stage without weights
    shares_kernel: bool  # with another stage
    with_margins: bool
    outputs_read: Sequence[int] | None = None  # by the next stage, if it reads only some


Widths = tuple[int, ...]  # by stage: the bits of a weight, or 0 where there are none


class NodeSummary(NamedTuple):
    kind: str
    hyperplanes: int
    children: tuple[int, ...]  # later nodes, or `leaf(c)`


def leaf(class_index: int) -> int:
    """The child that stands for a class. It is negative, and `~child` gives the class back."""
    return ~int(class_index)


def require(holds: object, fault: str) -> None:
    if not holds:
        raise ValueError(fault)


class Stage(ABC):
    name: ClassVar[str]  # a C identifier

    @property
    @abstractmethod
    def n_inputs(self) -> int: ...

    @property
    @abstractmethod
    def n_outputs(self) -> int:
        """The length of its vector, or its number of classes."""

    @property
    def n_hyperplanes(self) -> int:
        """How many it adds to the model's `classifiers`."""
        return 0

    @property
    def facts(self) -> dict[str, int]:
        """What it adds to the JSON that describes a model."""
        return {}

    @property
    def needs_kernel(self) -> bool:
        """Whether it has fixed 8-bit weights, for which it is given the target's fastest kernel."""
        return False

    @property
    def inputs_read(self) -> Sequence[int] | None:
        """If it is known before quantization that its C reads only some."""
        return None

    @abstractmethod
    def __str__(self) -> str:
        """One line in plain words, for summaries and for the generated file. It holds no users' text."""

    @abstractmethod
    def check(self) -> None:
        """Raise ValueError, as `require` does, unless its fields are consistent. It may come from a damaged file."""

    def to_onnx(self, op: "OnnxBuilder", inputs: str) -> str:
        """Add its float meaning to a graph. Vectors are float64, and classes int64."""
        raise InputError(f"a model with {self} has no ONNX form. Use --format c, arduino or cmake.")

    def compacted(self) -> Self:
        """Without the parameters that only other candidates use."""
        return self

    def without_shortcut(self) -> Self:
        """With no path by which `hcc_predict` skips the front end's vector and `hcc_classify`."""
        return self


class LaterStage(Stage):
    """Any but the first. The size of its code is known before it is quantized."""

    @abstractmethod
    def code(self, options: StageOptions) -> Code: ...


class Weighted:
    """Mixed into a stage that has a layer of weights, for which the search picks a bit width and a kernel."""

    layer: Layer

    @property
    def n_inputs(self) -> int:
        return self.layer.n_inputs

    @property
    def n_outputs(self) -> int:
        return self.layer.n_outputs

    @property
    def n_weights(self) -> int:
        """That a build stores."""
        return self.layer.weights.size

    def with_layers(self, changed: Callable[[Layer], Layer]) -> Any:
        """The stage with this change to each layer that reads its inputs."""
        return replace(self, layer=changed(self.layer))  # type: ignore[type-var]

    def check(self) -> None:
        require(self.layer.is_valid, "a layer's weights have the wrong shape, or are not all finite")


def layer_of(stage: Stage) -> Layer | None:
    return stage.layer if isinstance(stage, Weighted) else None


class QuantizedStage(ABC):
    """A stage in integers. Its `run` is the integer reference, which the C must equal bit for bit."""

    @abstractmethod
    def __str__(self) -> str: ...

    def accumulator_bounds(self) -> dict[str, int]:
        """For each 32-bit accumulator, in words, its largest magnitude over all inputs."""
        return {}

    def used_inputs(self) -> Bools | None:
        """Which inputs can change its outputs, if it can tell."""
        return None


class QuantizedTransform(QuantizedStage):
    @abstractmethod
    def run(self, inputs: Floats) -> Outputs: ...

    @property
    def n_hyperplanes(self) -> int:
        return 0


class QuantizedClassifier(QuantizedStage):
    @abstractmethod
    def run(self, inputs: Floats) -> Outcome: ...


class Decision(QuantizedStage):
    """After the classifier. It is fitted to the quantized model, as an extra of `--with`, so it has no float form.

    If its Code has a `call`, every predicting function answers that. It is an int expression of {inputs}, the front
    end's vector; {answer}, a class; and {margin}, the lead by which that class won. A negative answer is final.
    A decision with state declares its own struct, and its own public functions around those of the model.
    """

    may_be_unknown: ClassVar[bool] = False
    reads_unused_inputs: ClassVar[bool] = False  # those that the classifier ignores

    def run(self, inputs: Floats, outcome: Outcome) -> Outcome:
        """The reference of its `call`."""
        return outcome


class QuantizedFrontEnd(ABC):
    @property
    @abstractmethod
    def stages(self) -> tuple[QuantizedStage, ...]: ...

    @abstractmethod
    def vectors(self, rows: Rows) -> Floats:
        """A row that the C refuses holds a NaN."""

    def used_features(self, used_outputs: Bools) -> Bools:
        """Which of the caller's features, or channels, can change those outputs."""
        return used_outputs


class QuantizedFirstStage(QuantizedStage):
    @abstractmethod
    def front_end(self, stages: tuple[QuantizedStage, ...]) -> QuantizedFrontEnd:
        """Of a model that starts with it."""

    @abstractmethod
    def code(self, options: StageOptions) -> Code:
        """The tables' sizes may depend on the calibration."""

    def with_c_api(self, code: Code, later: Sequence[tuple[Stage, Code]]) -> Code:
        """Its code with the public functions, which run the front end's `later` stages and call `hcc_classify`."""
        return code


class QuantizedInputStage(QuantizedFirstStage, QuantizedFrontEnd):
    @abstractmethod
    def run(self, features: Floats) -> Floats:
        """From float32 features. A row that the C refuses holds a NaN."""

    @property
    def stages(self) -> tuple[QuantizedStage, ...]:
        return (self,)

    def front_end(self, stages: tuple[QuantizedStage, ...]) -> QuantizedFrontEnd:
        return self

    def vectors(self, rows: Rows) -> Floats:
        return self.run(as_float32(rows.features))


class FrontEnd(ABC):
    """The stages that turn what the caller gives into a vector."""

    @property
    @abstractmethod
    def stages(self) -> tuple[Stage, ...]: ...

    @property
    @abstractmethod
    def format(self) -> InputFormat: ...

    @property
    @abstractmethod
    def n_inputs(self) -> int:
        """The width of a stored row."""

    @property
    @abstractmethod
    def n_outputs(self) -> int: ...

    @property
    def needs_recordings(self) -> bool:
        """Whether its vectors depend on quantization, so that stored rows cannot stand for them."""
        return False

    @abstractmethod
    def check(self) -> None:
        """As `Stage.check` does."""

    @abstractmethod
    def vectors(self, rows: Rows) -> Floats:
        """A row that has no answer holds a NaN."""

    @abstractmethod
    def extents(self, rows: Rows) -> Extents:
        """Of what the caller gives, before any conversion."""

    @abstractmethod
    def with_fill(self, fill: Floats) -> Self:
        """The same, taking a NaN for its feature's entry in `fill`."""

    @abstractmethod
    def quantize_all(
        self, first: QuantizedFirstStage, features: Columns, recordings: Recordings | None, widths: Widths
    ) -> tuple[QuantizedFrontEnd, Activations]:
        """Its integer form, which starts with `first`, and the next stage's inputs, from the calibration data."""

    def calibration(self, stored: Floats, groups: Ints | None, kept: Recordings | None) -> tuple[Rows, Ints | None]:
        """Training rows that it can run on, from what a model stores. Rows of one group belong together."""
        return Rows(stored), groups

    def output_names(self, input_names: Sequence[str] | None) -> list[str]:
        """Of the features that it computes, if it does more than scale the caller's."""
        return []

    def input_warnings(self, rows: Rows, names: Sequence[str] | None) -> list[str]:
        """About values that the C cannot be given as they are."""
        return []


class FirstStage(Stage):
    """It supplies the C API. It has no bit width, so it is quantized before the search."""

    @abstractmethod
    def front_end(self, stages: tuple[Stage, ...]) -> FrontEnd:
        """Of a model that starts with it."""

    @abstractmethod
    def quantize(self, features: Columns, following: Layer | None) -> QuantizedFirstStage:
        """`following` is the next stage's layer, whose columns it may balance."""


class InputStage(FirstStage, FrontEnd):
    """From the caller's raw features to a vector."""

    @abstractmethod
    def run(self, features: Floats) -> Floats:
        """A row that has no answer holds a NaN."""

    @abstractmethod
    def quantize(self, features: Columns, following: Layer | None) -> QuantizedInputStage: ...

    @abstractmethod
    def activations(self, quantized: QuantizedInputStage, features: Columns) -> Activations: ...

    @property
    def stages(self) -> tuple[Stage, ...]:
        return (self,)

    @property
    def format(self) -> InputFormat:
        return TableFormat(self.n_inputs)

    def front_end(self, stages: tuple[Stage, ...]) -> FrontEnd:
        return self

    def vectors(self, rows: Rows) -> Floats:
        return self.run(np.asarray(rows.features, dtype=np.float64))

    def extents(self, rows: Rows) -> Extents:
        return Extents(rows.features, rows.features, np.abs(rows.features))

    def quantize_all(
        self, first: QuantizedFirstStage, features: Columns, recordings: Recordings | None, widths: Widths
    ) -> tuple[QuantizedFrontEnd, Activations]:
        assert isinstance(first, QuantizedInputStage)
        return first, self.activations(first, features)


class Transform(LaterStage):
    """From a vector to a vector. In C both are int16_t, within ±ACTIVATION_LIMIT."""

    @abstractmethod
    def run(self, inputs: Floats) -> Outputs: ...

    @abstractmethod
    def quantize(
        self, inputs: Activations, bits: int, following: Layer | None
    ) -> tuple[QuantizedTransform, Activations]:
        """Its integer form, and the next stage's inputs."""


class Classifier(LaterStage):
    """From a vector to a class. With margins, its C also stores the margin in the context."""

    has_thresholds: ClassVar[bool] = False  # on single inputs, so that those cannot be mixed or moved

    @abstractmethod
    def run(self, inputs: Floats) -> Outcome: ...

    @abstractmethod
    def quantize(self, inputs: Activations, bits: int, with_margins: bool) -> QuantizedClassifier: ...

    def with_class_numbers(self, numbers: Ints, n_classes: int) -> Self:
        """The same, answering `numbers[c]` for class c. It never answers any other number below `n_classes`."""
        raise InputError(f"--class-order cannot renumber the classes of {self}. Leave it out.")

    def node_summaries(self) -> list[NodeSummary]:
        """Its decisions, parents first, numbered as in `Outcome.visits`."""
        return [NodeSummary(self.name, self.n_hyperplanes, tuple(map(leaf, range(self.n_outputs))))]

    def node_order(self) -> Ints:
        """Those decisions, in the order in which the C numbers them."""
        return np.zeros(1, dtype=np.int64)
