"""The tables, descriptor and kernel of a stage's layer. Its quantized form has that layer in the field `layer`."""

from dataclasses import dataclass

from hcc.ir.code import Call, Constant, CTable, RuntimeFile
from hcc.ir.kernels import Kernel
from hcc.ir.stage import StageOptions

_LARGEST_SHORT_IMMEDIATE = 255
_MOST_SHORT_INPUTS = 16


@dataclass(frozen=True)
class LayerCode:
    stage: StageOptions
    n_inputs: int
    n_outputs: int
    may_inline: bool = False  # its kernel, at each place that scores a hyperplane
    # The 4-bit kernel too. A program holds one `hcc_add_short`, so no other of its stages may inline.
    may_inline_narrow: bool = False

    @property
    def kernel(self) -> Kernel:
        assert self.stage.kernel is not None
        return self.stage.kernel

    @property
    def is_short(self) -> bool:
        """Whether it uses the kernel's `hcc_add_short`, since a call would cost a good part of so short a sum."""
        may_inline = self.may_inline if self.kernel.bits == 8 else self.may_inline_narrow
        return may_inline and self.kernel.short_step is not None and self.n_inputs <= _MOST_SHORT_INPUTS

    @property
    def descriptor(self) -> str:
        return f"hcc_{self.stage.name}_layer"

    @property
    def tables(self) -> tuple[CTable, ...]:
        name = self.stage.name
        kernel = self.kernel
        weights = CTable(
            f"{name}_weights",
            kernel.ctype,
            kernel.table_length(self.n_outputs, self.n_inputs),
            f"{self.n_outputs} x {self.n_inputs} weights, stored for hcc_dot_{kernel.name}",
            lambda stage: kernel.pack(stage.layer.weights),
            stride=kernel.stride(self.n_inputs),
            word_aligned=kernel.word_aligned,
        )
        bias_type = "int32_t" if kernel.bits == 16 else "int16_t"
        return weights, CTable(f"{name}_biases", bias_type, self.n_outputs, "Their biases", lambda s: s.layer.biases)

    @property
    def constants(self) -> tuple[Constant, ...]:
        name = f"{self.stage.name.upper()}_BIAS_UNIT"
        return (Constant(name, "INT32_C({})", "what a stored bias of 1 adds", lambda s: 1 << s.layer.bias_shift),)

    @property
    def options(self) -> frozenset[str]:
        biases = {"WIDE_BIASES"} if self.kernel.bits == 16 else set()
        return self.kernel.options(self.n_inputs, self.is_short) | biases

    @property
    def sources(self) -> tuple[RuntimeFile | str, ...]:
        name = self.stage.name
        kernel = self.kernel
        stride = kernel.stride(self.n_inputs) * (2 if kernel.ctype == "int16_t" else 1)
        prepare = f"hcc_prepare_{kernel.name}" if kernel.scratch else "NULL"
        definition = (
            f"static const hcc_layer_t {self.descriptor} = {{\n"
            f"    {prepare}, {'NULL' if self.is_short else f'hcc_dot_{kernel.name}'},\n"
            f"    hcc_{name}_weights, hcc_{name}_biases, HCC_{name.upper()}_BIAS_UNIT,\n"
            f"    {self.n_inputs} /* inputs */, {self.n_outputs} /* outputs */, {stride} /* stride */\n"
            "};"
        )
        return RuntimeFile("layer.h"), RuntimeFile(kernel.path), definition

    @property
    def scratch_words(self) -> int:
        return self.kernel.scratch_words(self.n_inputs)

    @property
    def prepare_work(self) -> tuple[Call, ...]:
        if self.kernel.scratch is None:
            return ()
        return self._kernel_work("prepare", self.n_inputs, self.kernel.padded(self.n_inputs) - self.n_inputs)

    @property
    def score_work(self) -> tuple[Call, ...]:
        """Of one hyperplane."""
        stride = self.kernel.stride(self.n_inputs)
        # A multiplication by a power of two is a shift, and a small constant fits in its instruction.
        variants = {
            "layer_score +multiply": stride.bit_count() > 1,
            "layer_score +large": max(self.n_inputs, self.n_outputs, stride) > _LARGEST_SHORT_IMMEDIATE,
            "layer_score +pair": self.n_outputs == 2,  # the compiler unrolls a loop of two rounds
            "layer_score +scratch": self.kernel.scratch is not None,
        }
        return *self._dot_work, *(Call(variant) for variant, applies in variants.items() if applies)

    @property
    def work(self) -> tuple[Call, ...]:
        """Of all its hyperplanes."""
        return *self.prepare_work, *(call.times(self.n_outputs) for call in self.score_work)

    @property
    def _dot_work(self) -> tuple[Call, ...]:
        kernel = self.kernel
        if self.is_short and kernel.short_step is not None:
            steps = -(-self.n_inputs // kernel.short_step)
            return (Call(f"add_short +{kernel.name}", 1, steps, copies=steps),)
        blocks, tail = divmod(kernel.padded(self.n_inputs), kernel.block)
        work = self._kernel_work("dot", blocks, tail if kernel.tail == "loop" else None)
        if kernel.block > 1 and blocks > 1:  # the compiler drops a loop of one round
            work += (Call(f"dot_{kernel.name} +loop", shared=True),)
        return work

    def _kernel_work(self, verb: str, items: int, tail_items: int | None) -> tuple[Call, ...]:
        function = f"{verb}_{self.kernel.name}"
        work = [Call(function, 1, items, shared=True)]
        # With one caller, the compiler specializes an unrolled kernel for its one length.
        if self.stage.shares_kernel and self.kernel.block > 1:
            work.append(Call(f"{function} +shared", 1, items, shared=True))
        if tail_items is not None and self.kernel.has_tail(self.n_inputs):
            work.append(Call(f"{function} +tail", 1, tail_items, shared=True))
        return tuple(work)
