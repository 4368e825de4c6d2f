"""What networks of all sizes share on one set of recordings: their frames, their stride and their batches."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hcc.ir.arrays import Floats, Ints
from hcc.stages.convolutions.scaling import MOST_INPUTS
from hcc.stages.spectrogram.log_mel import FRAME, OCTAVE, LogMel
from hcc.stages.stream.front_end import Framing, StreamFrontEnd
from hcc.stages.stream.sample_frames import SampleFrames
from hcc.train.signals.augmentation import Augmentation
from hcc.train.signals.convolutions.examples import Examples
from hcc.train.signals.convolutions.variation import is_speech, mixed_up, varied
from hcc.train.signals.scaling import ChannelRanges
from hcc.train.signals.spectrogram_fit import mel_edges
from hcc.train.signals.splits import RecordingSet

BANDS = 20
BAND_RANGE = 10 * OCTAVE
_OUTPUTS = 32  # of the first convolution in an example, if the stride allows. The blocks then reach over most of it
_MOST_OUTPUTS = 128
_FEWEST_OUTPUTS = 4
_LEAST_STRIDE = 2
_AMPLE_INPUTS = 48  # of a filter; its taps overlap the next one's only as far as this


class Batch(NamedTuple):
    """The first three end in time × examples, and time counts the first convolution's outputs."""

    taps: Floats  # its standardized inputs
    since_reset: Floats | None  # None for events, which start at the reset
    pooled: Floats  # 1 within the window or the event
    targets: Floats  # examples × classes


@dataclass(frozen=True, eq=False)
class Design:
    examples: Examples
    variation: Augmentation
    n_columns: int  # of the rows that the model stores for its other front ends

    @classmethod
    def of(cls, recordings: RecordingSet, best: StreamFrontEnd, variation: Augmentation) -> "Design":
        """With the kind of frames that served the other candidates best."""
        return cls(Examples.of(recordings, _framing(recordings, best.framing)), variation, best.n_inputs)

    @property
    def framing(self) -> Framing:
        return self.examples.framing

    @cached_property
    def stride(self) -> int:
        wanted = max(math.ceil(self.examples.length / _OUTPUTS), _LEAST_STRIDE)
        return min(wanted, MOST_INPUTS // self.framing.n_outputs)

    @property
    def taps(self) -> int:
        return taps_for(self.framing, self.stride)

    @property
    def n_inputs(self) -> int:
        return self.taps * self.framing.n_outputs

    @cached_property
    def n_outputs(self) -> int:
        """Along an example."""
        return self.examples.length // self.stride

    @property
    def is_feasible(self) -> bool:
        return _FEWEST_OUTPUTS <= self.n_outputs <= _MOST_OUTPUTS and self.spread > 0

    @cached_property
    def means(self) -> Floats:
        return np.asarray(self.examples.some_frames.mean(axis=0, dtype=np.float64), dtype=np.float32)

    @cached_property
    def spread(self) -> float:
        """One for all channels, so that weights which lie on a grid stay on one when it is folded in."""
        return float((self.examples.some_frames - self.means).std())

    def batch(self, rows: Ints, targets: Floats, rng: np.random.Generator) -> Batch:
        stride = self.stride
        cut = self.examples.cut(rows, self.n_outputs * stride, self.variation, rng)
        frames = varied(cut.frames, self.framing, self.means, self.variation, rng) * cut.since_reset
        frames = np.pad(frames, ((0, 0), (self.taps - stride, 0), (0, 0)))
        frames -= self.means[:, None, None]
        frames /= self.spread
        taps = np.concatenate([frames[:, tap::stride][:, : self.n_outputs] for tap in range(self.taps)])
        if is_speech(self.framing, self.variation):
            taps, targets = mixed_up(taps, targets, rng)
        outputs = slice(stride - 1, None, stride)
        since_reset = cut.since_reset[outputs] if self.examples.window else None
        return Batch(taps, since_reset, cut.pooled[outputs], targets)


def taps_for(framing: Framing, stride: int) -> int:
    return int(np.clip(_AMPLE_INPUTS // framing.n_outputs, stride, 2 * stride))


def _framing(recordings: RecordingSet, best: Framing) -> Framing:
    if not isinstance(best, LogMel):
        signal = recordings.signal
        return SampleFrames(signal, ChannelRanges(signal, recordings.samples).for_convolutions())
    edges = best.edges if best.n_bands > BANDS else mel_edges(BANDS)
    is_short = recordings.typical_length <= 2 * _OUTPUTS * FRAME * best.decimation
    return replace(best, step=FRAME // 2 if is_short else FRAME, edges=edges, band_range=BAND_RANGE)
