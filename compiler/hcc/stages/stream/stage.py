"""What the stages over samples declare. The front end of recordings is a Framing, any Steps, and a Pooling.

In C, a sample that completes a frame runs them all, a frame at a time. Each declares its `state` in its Code, and the
stream's struct is their sum. Only the pooled features are observed, since most frames give no answer.
"""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from hcc.ir.activations import Activations
from hcc.ir.arrays import Floats, Ints
from hcc.ir.layer import Layer
from hcc.ir.runtime import ACTIVATION_LIMIT
from hcc.ir.signal_format import SignalFormat
from hcc.ir.stage import LaterStage, QuantizedStage, require


@dataclass(frozen=True, eq=False)
class Frames:
    """The frames of several clips, end to end. The stream is reset before each clip."""

    values: Floats | Ints  # frames × width
    lengths: Ints  # by clip
    ends: Sequence[Ints]  # by clip: the frames that had arrived when each answer was computed

    @classmethod
    def joined(cls, parts: Sequence["Frames"]) -> "Frames":
        values = np.concatenate([part.values for part in parts])
        lengths = np.concatenate([part.lengths for part in parts])
        return cls(np.asarray(values), lengths, [own for part in parts for own in part.ends])

    @cached_property
    def starts(self) -> Ints:
        return np.asarray(np.cumsum(self.lengths) - self.lengths)

    def by_clip(self) -> list[Ints]:
        return np.split(self.values.astype(np.int32, copy=False), self.starts[1:])

    def by_time(self) -> Iterator[Ints]:
        """For each time since the reset, the rows of the clips that last so long, the longest first."""
        order = np.argsort(-self.lengths, kind="stable")
        starts = self.starts[order]
        going = np.searchsorted(-self.lengths[order], -np.arange(self.lengths.max(initial=0)))
        for time, count in enumerate(going.tolist()):
            yield starts[:count] + time

    def with_values(self, values: Floats | Ints) -> "Frames":
        return replace(self, values=values)

    def delayed(self, count: int) -> Floats:
        """For each frame, the one that came so many before it. Before a reset there are zeros."""
        return np.where((self._since_reset >= count)[:, None], np.roll(self.values, count, axis=0), 0.0)

    def filtered(self, filters: Floats) -> Floats:
        """Each channel through its own filter. `filters` is channels × taps, the oldest first."""
        reach = filters.shape[1] - 1
        spaced, places = self._spaced(reach)
        windows = sliding_window_view(spaced, reach + 1, axis=0)
        return np.asarray(np.einsum("fct,ct->fc", windows, filters)[places - reach])

    def latest(self, count: int, stride: int) -> Floats:
        """For each frame that completes a stride, the latest frames side by side, the oldest first."""
        spaced, places = self._spaced(count - 1)
        taps = spaced[places[self.completing(stride), None] + np.arange(1 - count, 1)]
        return np.asarray(taps.reshape(len(taps), count * spaced.shape[1]))

    def completing(self, stride: int) -> Ints:
        """The frames that complete a stride."""
        return np.flatnonzero(self._since_reset % stride == stride - 1)

    def strided(self, stride: int, values: Floats | Ints) -> "Frames":
        """With a row of `values` for each of those."""
        return Frames(values, self.lengths // stride, [own // stride for own in self.ends])

    @property
    def _since_reset(self) -> Ints:
        return np.asarray(np.arange(len(self.values)) - np.repeat(self.starts, self.lengths))

    def _spaced(self, gap: int) -> tuple[Floats, Ints]:
        """The values with so many frames of zeros before each clip, and one at the end; and each frame's place."""
        n_clips = len(self.lengths)
        places = np.arange(len(self.values)) + gap * np.repeat(np.arange(1, n_clips + 1), self.lengths)
        spaced = np.zeros((len(self.values) + gap * n_clips + 1, self.values.shape[1]))
        spaced[places] = self.values
        return spaced, places


class QuantizedStep(QuantizedStage):
    stride: int = 1

    @abstractmethod
    def run(self, frames: Frames) -> Floats: ...


class Step(LaterStage):
    """From a frame, and the state that earlier ones left, to a frame. In C both are int16_t, within ±ACTIVATION_LIMIT.

    Its `call` reaches its state through `stream`. A pooling counts whole numbers, so the last step's outputs are in
    the same unit in float and in integers.
    """

    stride: int = 1  # it gives one frame for so many
    may_end_frame: ClassVar[bool] = False  # its `call` is then a condition: whether it gave a frame

    @abstractmethod
    def run(self, frames: Frames) -> Floats: ...

    @abstractmethod
    def quantize(
        self, inputs: Activations, timing: Frames, bits: int, following: Layer | None
    ) -> tuple[QuantizedStep, Activations]:
        """Its integer form, and the next stage's inputs. The activations have a row for each frame of `timing`."""


@dataclass(frozen=True, eq=False)
class Pooling(LaterStage):
    """From the frames of a window or an event to a vector: output = (features - offset) * scale.

    The features are the very integers that the C computes, and the next stage absorbs the rest. A fitted model's stored
    rows hold the features of all its poolings side by side, and each reads its own `columns`. After a Step it has none.
    Its C defines `hcc_pool_frame(stream, frame)` and `hcc_compute_features(stream, features)`.
    """

    signal: SignalFormat
    columns: Ints
    n_columns: int
    offset: Floats
    scale: Floats

    @abstractmethod
    def features(self, frames: Frames) -> Ints:
        """Answers × features, from frames of whole numbers."""

    @abstractmethod
    def feature_names(self, frame_names: Sequence[str]) -> list[str]: ...

    @abstractmethod
    def takes(self, period: int, bits: int) -> bool:
        """Whether it suits frames that come once in so many samples, with so many bits and a sign."""

    @property
    def n_outputs(self) -> int:
        return len(self.offset)

    def check(self) -> None:
        require(self.columns.shape in ((self.n_outputs,), (0,)), "a front end's columns are damaged")
        in_range = (self.columns >= 0) & (self.columns < self.n_columns)
        require(self.n_outputs and in_range.all(), "a front end's columns are out of range")
        for values in (self.offset, self.scale):
            require(values.shape == (self.n_outputs,), "a front end's scales are damaged")
            require(np.isfinite(values).all(), "a front end's scales are damaged")

    def scaled(self, features: Floats | Ints) -> Floats:
        return np.asarray((features - self.offset) * self.scale)


@dataclass(frozen=True, eq=False)
class QuantizedPooling(QuantizedStage):
    """Its features are integers already."""

    pooling: Pooling

    def __str__(self) -> str:
        return f"{self.pooling.name}: {self.pooling}"

    def stored(self, rows: Floats) -> Floats:
        """Stored validation rows may have noise added."""
        own = rows[:, self.pooling.columns].astype(np.float64)
        return np.asarray(np.clip(np.rint(own), -ACTIVATION_LIMIT, ACTIVATION_LIMIT))
