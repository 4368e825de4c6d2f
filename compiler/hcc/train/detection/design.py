"""What detectors of all sizes share on one corpus: their frames, their hop, and where the events lie in the frames."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hcc.data.recordings.takes import Take
from hcc.ir.arrays import Floats, Ints
from hcc.ir.detection import DetectorFormat, detector_format
from hcc.ir.signal_format import in_batches
from hcc.stages.convolutions.scaling import MOST_INPUTS
from hcc.stages.spectrogram.log_mel import FRAME, OCTAVE, LogMel
from hcc.stages.spectrogram.pcen import TIME_CONSTANTS, Pcen
from hcc.stages.stream.block_frames import MOTION_OCTAVE, BlockFrames
from hcc.stages.stream.front_end import Framing
from hcc.stages.stream.levels import NARROW_BITS, SUM_BITS, WIDEST_BITS
from hcc.stages.stream.stage import Frames
from hcc.train.detection.corpus import Corpus
from hcc.train.signals.convolutions.design import BAND_RANGE, BANDS, taps_for
from hcc.train.signals.convolutions.examples import narrow_frames
from hcc.train.signals.scaling import ChannelRanges
from hcc.train.signals.spectrogram_fit import SPEECH_RATE, mel_edges

_HOPS_AN_EVENT = 7  # of the median event. The network then reaches over it, and over as much around it
_LONGEST_HOP = 0.25  # seconds, since an answer is due within one
_LONGEST_OVERLAPPED_HOP = 4 * FRAME // 2
_SENSOR_STRIDE = 2
_SUM_DEVIATION = 2 * MOTION_OCTAVE  # so that sums and motion vary about alike
_EVENTS_FOR_LENGTH = 300
_QUIET = 0.2  # the quantile of a clip's activity that its background has
_TRIMMED = 0.02  # of a clip's activity, at each end
_FRAMES_FOR_STATISTICS = 100_000
_FRAMES_A_RUN = 500
_TIME_CONSTANT = 0.4  # of PCEN, in median events

_Timing = tuple[Framing, int, int]  # with the stride, and the samples of the first frame


class Spans(NamedTuple):
    """Of frames, numbered through the whole corpus."""

    starts: Ints
    ends: Ints

    @property
    def lengths(self) -> Ints:
        return self.ends - self.starts

    def take(self, indices: Ints) -> "Spans":
        return Spans(self.starts[indices], self.ends[indices])


@dataclass(frozen=True, eq=False)
class Design:
    corpus: Corpus
    labels: tuple[str, ...]
    framing: Framing
    stride: int

    @classmethod
    def of(cls, corpus: Corpus, labels: tuple[str, ...], signal: DetectorFormat) -> "Design":
        """The hop follows from the length of the events, less the quiet around them."""
        ranges = ChannelRanges(signal, [take.stream.samples for take in corpus.takes])
        with_events = [take for take in corpus.takes if take.stream.events]
        some = replace(corpus, takes=tuple(with_events[:: 1 + len(with_events) // _EVENTS_FOR_LENGTH]))

        def with_hop(takes: Corpus, hop: float) -> Design:
            hop = min(hop, _LONGEST_HOP * signal.hertz)
            if signal.is_sound:
                framing, stride, first = _spectrogram(signal, ranges, hop)
            else:
                framing, stride, first = _blocks(signal, ranges, takes, hop)
            timed = replace(signal, window=first + (stride - 1) * framing.period, hop=stride * framing.period)
            return cls(takes, labels, replace(framing, signal=timed), stride)

        whole = float(np.median([event.end - event.start for event in corpus.events]))
        trial = with_hop(some, whole / _HOPS_AN_EVENT / 2)
        return with_hop(corpus, float(np.median(trial.events.lengths)) * trial.framing.period / _HOPS_AN_EVENT)

    @property
    def signal(self) -> DetectorFormat:
        return detector_format(self.framing.signal)

    @property
    def is_sound(self) -> bool:
        return self.signal.is_sound

    @property
    def taps(self) -> int:
        return taps_for(self.framing, self.stride)

    @property
    def hop(self) -> int:
        """In samples."""
        return self.signal.hop

    @property
    def sum_exponents(self) -> Ints:
        """By channel of a sensor: a block's sum is that of its samples times 2 to this power."""
        assert isinstance(self.framing, BlockFrames)
        return np.asarray(self.framing.level_scale.exponents - self.framing.shifts)

    @cached_property
    def frames(self) -> Frames:
        """Of each take."""
        samples = [take.stream.samples for take in self.corpus.takes]
        no_answers = np.zeros(0, dtype=np.int64)
        return narrow_frames(self.framing, samples, [no_answers] * len(samples))

    @cached_property
    def takes(self) -> Spans:
        return Spans(self.frames.starts, self.frames.starts + self.frames.lengths)

    @cached_property
    def owners(self) -> Ints:
        """By event: its take."""
        return np.repeat(np.arange(len(self.corpus.takes)), [len(take.stream.events) for take in self.corpus.takes])

    @cached_property
    def classes(self) -> Ints:
        """By event."""
        numbers = {label: number for number, label in enumerate(self.labels)}
        return np.array([numbers[event.label] for event in self.corpus.events])

    @cached_property
    def events(self) -> Spans:
        """Within a clip, only its active part. None is shorter than a hop, unless its take is."""
        takes = self.takes.take(self.owners)
        bounds = np.array([(event.start, event.end) for event in self.corpus.events]) // self.framing.period
        spans = np.minimum(bounds + takes.starts[:, None], takes.ends[:, None])
        for index, owner in enumerate(self.owners):
            if self.corpus.takes[owner].is_event:
                spans[index] = self.active_part(*spans[index])
        starts, ends = spans.T
        ends = np.minimum(np.maximum(ends, starts + self.stride), takes.ends)
        return Spans(np.maximum(np.minimum(starts, ends - self.stride), takes.starts), ends)

    def active_part(self, start: int, end: int) -> tuple[int, int]:
        """Of the frames of a clip: where nearly all the activity above its background lies."""
        frames = self.frames.values[start:end].astype(np.float64)
        if self.is_sound:
            activity = np.exp2(frames[:, -1] / OCTAVE)
        else:
            activity = np.exp2(frames[:, frames.shape[1] // 2 :] / MOTION_OCTAVE).sum(axis=1)
        if not len(activity):
            return start, end
        excess = np.cumsum(np.maximum(activity - 2 * np.quantile(activity, _QUIET), 0))
        if excess[-1] < _QUIET * activity.sum():  # it is active throughout
            return start, end
        first, last = np.searchsorted(excess, np.array([_TRIMMED, 1 - _TRIMMED]) * excess[-1])
        return start + int(first), start + int(last) + 1

    @cached_property
    def pcen(self) -> Pcen | None:
        """For sound. A long event gets a slow mean, which leaves more of it than its start."""
        if not isinstance(self.framing, LogMel):
            return None
        frames = np.clip(_TIME_CONSTANT * np.median(self.events.lengths), *TIME_CONSTANTS)
        return Pcen(self.framing.n_bands, self.framing.band_range, round(float(frames)))

    def inputs(self, frames: Frames) -> Frames:
        """What the first convolution takes."""
        return frames.with_values(self.pcen.run(frames)) if self.pcen else frames

    @cached_property
    def frame_means(self) -> Floats:
        return np.asarray(self._some_frames.values.mean(axis=0), dtype=np.float32)

    @cached_property
    def means(self) -> Floats:
        """Of the `inputs`."""
        return np.asarray(self._some_inputs.mean(axis=0), dtype=np.float32)

    @cached_property
    def spread(self) -> float:
        """One for all channels, so that weights which lie on a grid stay on one when it is folded in."""
        return float((self._some_inputs - self.means).std()) or 1.0

    @cached_property
    def _some_inputs(self) -> Floats:
        return np.asarray(self.inputs(self._some_frames).values, dtype=np.float64)

    @property
    def _some_frames(self) -> Frames:
        """Evenly spread runs, since PCEN needs a past."""
        values = self.frames.values
        every = 1 + len(values) // _FRAMES_FOR_STATISTICS
        some = values[np.arange(len(values)) // _FRAMES_A_RUN % every == 0]
        return Frames(some, np.array([len(some)]), [np.zeros(0, dtype=np.int64)])


def _spectrogram(signal: DetectorFormat, ranges: ChannelRanges, hop: float) -> _Timing:
    decimation = max(round(signal.hertz / SPEECH_RATE), 1)
    step = FRAME // 2 if hop <= _LONGEST_OVERLAPPED_HOP * decimation else FRAME
    stride = int(np.clip(round(hop / (step * decimation)), 1, MOST_INPUTS // (BANDS + 1)))
    scale = ranges.for_spectrogram()
    return LogMel(signal, scale, decimation, step, mel_edges(BANDS), BAND_RANGE), stride, FRAME * decimation


def _blocks(signal: DetectorFormat, ranges: ChannelRanges, corpus: Corpus, hop: float) -> _Timing:
    """A channel that sits on a large constant is read by its changes, with all the headroom that the sums allow."""
    stride = min(_SENSOR_STRIDE, MOST_INPUTS // (2 * signal.n_channels), max(round(hop), 1))
    length = min(max(round(hop / stride), 1), 1 << SUM_BITS - NARROW_BITS)
    scale = ranges.for_convolutions()
    if ranges.on_a_constant.any():
        scale = replace(scale, bits=min(SUM_BITS - (length - 1).bit_length(), WIDEST_BITS))
    no_shifts = np.zeros(signal.n_channels, dtype=np.int64)
    framing = BlockFrames(signal, scale, length, no_shifts, ranges.on_a_constant.astype(np.int64))
    deviations = _deviations(framing, corpus.takes)
    shifts = np.rint(np.log2(np.maximum(deviations / _SUM_DEVIATION, 1))).astype(np.int64)
    return replace(framing, shifts=shifts), stride, length


def _deviations(framing: BlockFrames, takes: Sequence[Take]) -> Floats:
    """Of each channel's sums, over the takes with events."""
    recordings = [take.stream.samples for take in takes if take.stream.events]
    first = next(in_batches(recordings))
    chosen = recordings[:: max(len(recordings) // first.stop, 1)]
    return np.asarray(np.concatenate([framing.sums(framing.levels(samples))[0] for samples in chosen]).std(axis=0))
