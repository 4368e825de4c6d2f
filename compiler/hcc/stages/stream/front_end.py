"""The first stage of a model of recordings, and the front end that it starts."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Self, cast

import numpy as np
from numpy.typing import ArrayLike

from hcc.errors import InputError
from hcc.ir.activations import Activations, Columns
from hcc.ir.arrays import Bools, Floats, Ints
from hcc.ir.code import Code
from hcc.ir.input_range import Extents
from hcc.ir.layer import Layer
from hcc.ir.model import Model, QuantizedModel
from hcc.ir.recordings import Recordings, RecordingSchema, Samples
from hcc.ir.rows import Rows
from hcc.ir.signal_format import SignalFormat, in_batches
from hcc.ir.stage import (
    FirstStage,
    FrontEnd,
    QuantizedFirstStage,
    QuantizedFrontEnd,
    QuantizedStage,
    Stage,
    StageOptions,
    Widths,
    layer_of,
    require,
)
from hcc.stages.stream.c_api import with_c_api
from hcc.stages.stream.levels import NARROW_BITS, LevelScale
from hcc.stages.stream.stage import Frames, Pooling, QuantizedPooling, QuantizedStep, Step


@dataclass(frozen=True, eq=False)
class Framing(FirstStage):
    """From samples to frames. The float model starts at these integers.

    Its Code's `call` makes a frame of `sample`. With the option BUFFERED_FRAMES, its C also defines
    `hcc_buffer_sample(stream, sample)`, which takes every sample and says whether a frame is due.
    """

    signal: SignalFormat
    level_scale: LevelScale

    @property
    @abstractmethod
    def period(self) -> int:
        """The samples from one frame to the next."""

    @property
    @abstractmethod
    def bits(self) -> int:
        """Of a frame's values, without the sign."""

    @abstractmethod
    def frames_of_levels(self, levels: Sequence[Ints], ends: Sequence[Ints]) -> Frames:
        """`ends` has, for each clip, the samples that had arrived at each answer."""

    @abstractmethod
    def frame_names(self, channel_names: Sequence[str]) -> list[str]: ...

    @abstractmethod
    def code(self, options: StageOptions) -> Code: ...

    def channels_behind(self, outputs: Sequence[int] | None) -> Sequence[int]:
        return range(self.signal.n_channels)

    @property
    def n_inputs(self) -> int:
        return self.signal.n_channels

    def check(self) -> None:
        require(self.signal.is_valid, "its window, hop or channels are out of range")
        require(self.level_scale.suits(self.signal), "its scaling of samples is out of range")

    def levels(self, samples: ArrayLike) -> Ints:
        """What `hcc_levels` gives for each sample."""
        return self.level_scale.levels(self.signal.typed(samples))

    def frames(self, clips: Sequence[Samples]) -> Frames:
        ends = [self.signal.window_ends(len(clip)) for clip in clips]
        return self.frames_of_levels([self.levels(clip) for clip in clips], ends)

    def front_end(self, stages: tuple[Stage, ...]) -> "StreamFrontEnd":
        steps = tuple(stage for stage in stages if isinstance(stage, Step))
        return StreamFrontEnd(self, steps, cast(Pooling, stages[1 + len(steps)]))

    def quantize(self, features: Columns, following: Layer | None) -> "QuantizedFraming":
        return QuantizedFraming(self)


@dataclass(frozen=True)
class StreamFrontEnd(FrontEnd):
    framing: Framing
    steps: tuple[Step, ...]
    pooling: Pooling

    @property
    def stages(self) -> tuple[Stage, ...]:
        return self.framing, *self.steps, self.pooling

    @property
    def format(self) -> SignalFormat:
        return self.framing.signal

    @property
    def columns(self) -> Ints:
        return self.pooling.columns

    @property
    def n_inputs(self) -> int:
        return self.pooling.n_columns

    @property
    def n_outputs(self) -> int:
        return self.pooling.n_outputs

    @property
    def needs_recordings(self) -> bool:
        return bool(self.steps)

    def check(self) -> None:
        framing = self.framing
        require(isinstance(self.pooling, Pooling) and self.pooling.signal == self.format, "its stages are out of order")
        steps_fit = framing.bits <= NARROW_BITS <= framing.level_scale.bits
        require(steps_fit or not self.steps, "its frames do not suit a step")
        bits = NARROW_BITS if self.steps else framing.bits
        period = framing.period * math.prod(step.stride for step in self.steps)
        require(self.pooling.takes(period, bits), "its pooling does not suit its frames")
        require(bool(self.steps) != bool(self.columns.size), "a front end's columns are damaged")

    def with_fill(self, fill: Floats) -> Self:
        raise InputError("--fill is for tables. In a stream, a NaN counts as its channel's resting level.")

    def with_pooling(self, **changes: object) -> Self:
        return replace(self, pooling=replace(self.pooling, **changes))  # type: ignore[arg-type]

    def output_names(self, input_names: Sequence[str] | None) -> list[str]:
        names = self.framing.frame_names(input_names or default_channel_names(self.format))
        if self.steps:
            names = [f"channel {index} of the {self.steps[-1].name}" for index in range(self.steps[-1].n_outputs)]
        return self.pooling.feature_names(names)

    def rows(self, recordings: Recordings) -> Rows:
        """A row for each answer, with zeros in other front ends' columns."""
        clips = recordings.clips
        features = np.zeros((self.format.answer_counts(clips).sum(), self.n_inputs), dtype=np.float32)
        if not self.steps and clips:
            parts = [self.pooling.features(self.framing.frames(clips[batch])) for batch in in_batches(clips)]
            features[:, self.columns] = np.concatenate(parts)
        return Rows(features, recordings=recordings)

    def rows_of_clips(self, clips: Sequence[Samples]) -> Rows:
        return self.rows(Recordings.of_clips(RecordingSchema(self.format.n_channels), clips))

    def calibration(self, stored: Floats, groups: Ints | None, kept: Recordings | None) -> tuple[Rows, Ints | None]:
        if not self.steps:
            return Rows(stored), groups
        assert kept is not None
        return self.rows(kept), np.repeat(np.arange(len(kept)), self.format.answer_counts(kept.clips))

    def vectors(self, rows: Rows) -> Floats:
        if not self.steps:
            return self.pooling.scaled(rows.features[:, self.columns].astype(np.float64))
        return self.pooling.scaled(_pooled_rows(self.framing, self.steps, self.pooling, rows))

    def pooled(self, frames: Frames) -> Ints:
        """The features of each answer, from the first stage's frames."""
        return _pooled(self.steps, self.pooling, frames)

    def extents(self, rows: Rows) -> Extents:
        clips = self.format.stretches(_recordings_of(rows).clips)
        lows = np.array([np.fmin.reduce(clip) for clip in clips], dtype=np.float64)
        highs = np.array([np.fmax.reduce(clip) for clip in clips], dtype=np.float64)
        return Extents(lows, highs, highs - lows, fewest_for_sizes=1)

    def input_warnings(self, rows: Rows, names: Sequence[str] | None) -> list[str]:
        signal = self.format
        least, most = signal.sample_range
        extents = self.extents(rows)
        warnings = []
        for channel in np.flatnonzero(((extents.lows < least) | (extents.highs > most)).any(axis=0))[:1]:
            name = repr(names[channel]) if names else f"Channel {channel}"
            warnings.append(
                f"{name} runs from {extents.lows[:, channel].min():.10g} to {extents.highs[:, channel].max():.10g}, "
                f"out of the range of the C's {signal.ctype} samples. Such values wrap in firmware, and so they do "
                "here. Train on recordings like these."
            )
        if signal.sample_type != "float" and any(map(_has_fractions, _recordings_of(rows).clips)):
            warnings.append(
                f"The C takes whole numbers ({signal.ctype}), and these recordings have fractions, which firmware "
                "drops. So they are dropped here. Check their unit, or train on recordings like these."
            )
        return warnings

    def quantize_all(
        self, first: QuantizedFirstStage, features: Columns, recordings: Recordings | None, widths: Widths
    ) -> tuple[QuantizedFrontEnd, Activations]:
        assert isinstance(first, QuantizedFraming)
        pooling = QuantizedPooling(self.pooling)
        if not self.steps:
            floats = self.vectors(Rows(features.values))
            activations = Activations(floats, pooling.stored(features.values), self.pooling.scale, features.classes)
            return QuantizedStreamFrontEnd(first, (), pooling), activations
        assert recordings is not None
        classes = np.unique([span.label or "" for span in recordings.spans], return_inverse=True)[1]
        frames = Frames.joined(_frames_in_batches(self.framing, recordings))
        values = frames.values.astype(np.float64)
        inputs = Activations(values, values, np.ones(values.shape[1]), np.repeat(classes, frames.lengths))
        steps = []
        for step, bits, following in zip(self.steps, widths[1:], self.stages[2:], strict=False):
            quantized, inputs = step.quantize(inputs, frames, bits, layer_of(following))
            frames = frames.strided(step.stride, inputs.integers)
            steps.append(quantized)
        if (inputs.steps != 1).any():
            raise AssertionError(f"{self.pooling} is defined on whole numbers, so the last step may not rescale them")
        floats = self.pooling.scaled(self.pooling.features(frames.with_values(np.rint(inputs.floats))))
        integers = self.pooling.features(frames.with_values(inputs.integers)).astype(np.float64)
        classes = np.repeat(classes, self.format.answer_counts(recordings.clips))
        activations = Activations(floats, integers, self.pooling.scale, classes)
        return QuantizedStreamFrontEnd(first, tuple(steps), pooling), activations


@dataclass(frozen=True, eq=False)
class QuantizedFraming(QuantizedFirstStage):
    """Its frames are integers already."""

    framing: Framing

    def __str__(self) -> str:
        return f"{self.framing.name}: {self.framing}"

    def front_end(self, stages: tuple[QuantizedStage, ...]) -> "QuantizedStreamFrontEnd":
        steps = tuple(stage for stage in stages if isinstance(stage, QuantizedStep))
        return QuantizedStreamFrontEnd(self, steps, cast(QuantizedPooling, stages[1 + len(steps)]))

    def code(self, options: StageOptions) -> Code:
        return self.framing.code(options)

    def with_c_api(self, code: Code, later: Sequence[tuple[Stage, Code]]) -> Code:
        return with_c_api(self.framing.signal, self.framing.bits, [(self.framing, code), *later])


@dataclass(frozen=True, eq=False)
class QuantizedStreamFrontEnd(QuantizedFrontEnd):
    first: QuantizedFraming
    steps: tuple[QuantizedStep, ...]
    last: QuantizedPooling

    @property
    def stages(self) -> tuple[QuantizedStage, ...]:
        return self.first, *self.steps, self.last

    def vectors(self, rows: Rows) -> Floats:
        if not self.steps:
            return self.last.stored(rows.features)
        return _pooled_rows(self.first.framing, self.steps, self.last.pooling, rows)

    def rows_of_clips(self, clips: Sequence[Samples]) -> Rows:
        framing = self.first.framing
        if self.steps:  # they run on the samples, so no feature is stored
            recordings = Recordings.of_clips(RecordingSchema(framing.signal.n_channels), clips)
            shape = framing.signal.answer_counts(clips).sum(), self.last.pooling.n_columns
            return Rows(np.zeros(shape, dtype=np.float32), recordings=recordings)
        return StreamFrontEnd(framing, (), self.last.pooling).rows_of_clips(clips)

    def pooled(self, frames: Frames) -> Ints:
        return _pooled(self.steps, self.last.pooling, frames)

    def used_features(self, used_outputs: Bools) -> Bools:
        """By channel, since those are what the caller gives."""
        framing = self.first.framing
        read = None if self.steps else self.last.pooling.inputs_read
        return np.isin(np.arange(framing.signal.n_channels), framing.channels_behind(read))


def stream_front_end(model: Model) -> StreamFrontEnd:
    """For code that serves only models of recordings."""
    assert isinstance(model.input, StreamFrontEnd)
    return model.input


def framing_of(model: QuantizedModel) -> Framing:
    assert isinstance(model.first, QuantizedFraming)
    return model.first.framing


def default_channel_names(signal: SignalFormat) -> list[str]:
    return [f"channel {index}" for index in range(signal.n_channels)]


def _pooled(steps: Sequence[Step | QuantizedStep], pooling: Pooling, frames: Frames) -> Ints:
    for step in steps:
        frames = frames.strided(step.stride, step.run(frames))
    return pooling.features(frames.with_values(np.rint(frames.values)))


def _pooled_rows(framing: Framing, steps: Sequence[Step | QuantizedStep], pooling: Pooling, rows: Rows) -> Floats:
    batches = _frames_in_batches(framing, _recordings_of(rows))
    return np.concatenate([_pooled(steps, pooling, frames) for frames in batches]).astype(np.float64)


@lru_cache(4)  # the search runs the same recordings through each quantization of the steps
def _frames_in_batches(framing: Framing, recordings: Recordings) -> list[Frames]:
    return [framing.frames(recordings.clips[batch]) for batch in in_batches(recordings.clips)]


def _recordings_of(rows: Rows) -> Recordings:
    assert rows.recordings is not None
    return rows.recordings


def _has_fractions(samples: Samples) -> bool:
    return samples.dtype.kind == "f" and bool((np.modf(samples)[0] != 0).any())
