"""Per-channel energy normalization (PCEN: Wang and others, 2017) of log-mel frames. `stages/pcen.c` is its C."""

from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from hcc.ir.activations import Activations
from hcc.ir.arrays import Floats, Ints
from hcc.ir.code import Call, Code, Field, RuntimeFile, fixed_table
from hcc.ir.layer import Layer
from hcc.ir.runtime import c_constant
from hcc.ir.stage import StageOptions, require
from hcc.stages.spectrogram.log_mel import OCTAVE
from hcc.stages.stream.stage import Frames, QuantizedStep, Step

TIME_CONSTANTS = 4, 128  # frames. With a longer one, a mean's changes would round to nothing

_Number = TypeVar("_Number", bound=np.generic)

_SOURCE = "stages/pcen.c"
_GAIN = c_constant(_SOURCE, "PCEN_GAIN")
_GAP_BITS = c_constant(_SOURCE, "PCEN_GAP_BITS")
_BELOW = c_constant(_SOURCE, "PCEN_BELOW")
_ENTRIES = c_constant(_SOURCE, "PCEN_ENTRIES")
_MEAN_OCTAVE = OCTAVE * _GAIN
_EXCESSES = np.exp2((np.arange(_ENTRIES) - _BELOW + 0.5) * 2**_GAP_BITS / _MEAN_OCTAVE)  # a band over its old mean


@dataclass(frozen=True, eq=False)
class Pcen(Step):
    """Each output grows with the root of a band's magnitude over its exponential moving average."""

    n_bands: int
    band_range: int  # as in its LogMel
    time_constant: int  # of that average, in frames

    name = "pcen"

    def __str__(self) -> str:
        return "each band over its recent mean (PCEN)"

    @property
    def n_inputs(self) -> int:
        return self.n_bands + 1

    @property
    def n_outputs(self) -> int:
        return self.n_inputs

    def check(self) -> None:
        shortest, longest = TIME_CONSTANTS
        require(shortest <= self.time_constant <= longest, "a normalization's time constant is out of range")

    def run(self, frames: Frames) -> Floats:
        """The very integers that the C computes."""
        levels, headroom = (part.T for part in self._logarithms(frames.values.T.astype(np.int32)))
        entries = np.ascontiguousarray(levels * _GAIN + (_BELOW << _GAP_BITS))
        means = np.zeros((len(frames.lengths), self.n_outputs), dtype=np.int32)
        for rows in frames.by_time():
            going = means[: len(rows)]
            newest = (entries[rows] - going) >> _GAP_BITS
            entries[rows] = newest
            going += self._rises.take(newest, mode="clip")
        entries = np.minimum(entries, (headroom * _GAIN >> _GAP_BITS) + _BELOW)
        return self._outputs.take(entries, mode="clip").astype(np.float64)

    def unrounded(self, frames: Floats, averaging: Floats) -> Floats:
        """For training, on channels × time × examples. `averaging`, time × time, gives the moving average."""
        magnitudes, most = (np.exp(part * np.float32(np.log(2) / OCTAVE)) for part in self._logarithms(frames))
        of_reset = np.maximum(1 - averaging.sum(axis=1, keepdims=True), 0)  # which leaves a mean of 1
        ratios = magnitudes / (averaging @ magnitudes + of_reset)
        return self._compressed(np.minimum(ratios, most / self._growth(most)))

    def quantize(
        self, inputs: Activations, timing: Frames, bits: int, following: Layer | None
    ) -> tuple["QuantizedPcen", Activations]:
        outputs = self.run(timing.with_values(inputs.integers))
        return QuantizedPcen(self), Activations(outputs, outputs, np.ones(self.n_outputs), inputs.classes)

    def code(self, options: StageOptions) -> Code:
        rises = "By how far a band lies above its mean: the change of that mean"
        return Code(
            "front end",
            tables=(
                fixed_table("pcen_rises", "int16_t", rises, self._rises.tolist()),
                fixed_table("pcen_outputs", "uint8_t", "By the same: the normalized band", self._outputs.tolist()),
            ),
            sources=(RuntimeFile(_SOURCE),),
            call="hcc_pcen(stream->band_means, {inputs}, {outputs})",
            state=(Field("int16_t", "band_means", 2, (self.n_outputs,), "their logarithms"),),
            work=(Call("pcen", 1, self.n_outputs),),
        )

    def _logarithms(self, frames: NDArray[_Number]) -> tuple[NDArray[_Number], NDArray[_Number]]:
        """Of each band and the loudness, along the first axis: its level, and how far it is above its range's end."""
        below = np.concatenate([frames[:-1], np.zeros_like(frames[-1:])])
        return np.subtract(frames[-1], below), np.subtract(self.band_range, below)

    def _growth(self, excesses: Floats) -> Floats:
        """The new mean over the old."""
        return np.asarray(1 + (excesses - 1) / self.time_constant)

    def _compressed(self, ratios: Floats) -> Floats:
        """From 0 to 255. The mean includes the band's newest value, so no ratio exceeds the time constant."""
        scale = np.iinfo(np.uint8).max / ((self.time_constant + 1) ** 0.5 - 1)
        return np.asarray((np.sqrt(ratios + 1) - 1) * scale)

    @cached_property
    def _rises(self) -> Ints:
        return np.asarray(np.rint(np.log2(self._growth(_EXCESSES)) * _MEAN_OCTAVE), dtype=np.int32)

    @cached_property
    def _outputs(self) -> Ints:
        return np.asarray(np.rint(self._compressed(_EXCESSES / self._growth(_EXCESSES))), dtype=np.int32)


@dataclass(frozen=True, eq=False)
class QuantizedPcen(QuantizedStep):
    """Its outputs are integers already."""

    pcen: Pcen

    def __str__(self) -> str:
        return f"{self.pcen.name}: {self.pcen}"

    def run(self, frames: Frames) -> Floats:
        return self.pcen.run(frames)
