"""The poolings after convolutions. They store no frame. Frames come from a rectifier, so none is negative."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hcc.ir.arrays import Ints
from hcc.ir.code import Call, Code, Constant, Field, RuntimeFile, counter
from hcc.ir.stage import StageOptions, require
from hcc.stages.stream.levels import NARROW_BITS
from hcc.stages.stream.stage import Frames, Pooling

_MOST_FRAMES = 1 << 16  # in a mean, so that its sum fits 31 bits
_MOST_PARTS = 4


class _AfterSteps(Pooling):
    @property
    def n_inputs(self) -> int:
        return self.n_outputs

    def takes(self, period: int, bits: int) -> bool:
        return bits == NARROW_BITS and not self.columns.size


@dataclass(frozen=True, eq=False)
class EventMaxima(_AfterSteps):
    """Each channel's maximum, which does not change with the silence around an event. `stages/maxima.c` is its C."""

    name = "maxima"

    def __str__(self) -> str:
        return "each channel's maximum over the event"

    def check(self) -> None:
        super().check()
        require(not self.signal.window, "its pooling does not suit windows")

    def feature_names(self, frame_names: Sequence[str]) -> list[str]:
        return [f"maximum of {name}" for name in frame_names]

    def features(self, frames: Frames) -> Ints:
        return np.array([clip.max(axis=0, initial=0) for clip in frames.by_clip()], dtype=np.int16)

    def code(self, options: StageOptions) -> Code:
        return Code(
            "front end",
            sources=(RuntimeFile("stages/maxima.c"),),
            state=(Field("int16_t", "maxima", 2, (self.n_outputs,), "of each channel, since the reset"),),
            work=(Call("raise_maxima", 1, self.n_outputs),),
        )


@dataclass(frozen=True, eq=False)
class WindowMeans(_AfterSteps):
    """Each channel's mean, from a ring of sums over *parts* of the window. `stages/means.c` is its C.

    The latest part may be unfinished.
    """

    n_parts: int
    part_length: int  # in frames

    name = "means"

    def __str__(self) -> str:
        return "each channel's mean over the window"

    def check(self) -> None:
        super().check()
        require(self.signal.window, "its pooling does not suit events")
        is_short = 1 <= self.n_parts * self.part_length <= _MOST_FRAMES
        require(is_short and 1 <= self.n_parts <= _MOST_PARTS, "a mean's parts are out of range")

    def feature_names(self, frame_names: Sequence[str]) -> list[str]:
        return [f"mean of {name}" for name in frame_names]

    def features(self, frames: Frames) -> Ints:
        ends = np.concatenate(frames.ends)
        parts_begun = -(-ends // self.part_length)
        firsts = np.maximum(parts_begun - self.n_parts, 0) * self.part_length
        starts = np.repeat(frames.starts, [len(own) for own in frames.ends])
        running = np.zeros((len(frames.values) + 1, self.n_outputs), dtype=np.int64)
        np.cumsum(frames.values.astype(np.int64), axis=0, out=running[1:])
        sums = running[starts + ends] - running[starts + firsts]
        return np.asarray(sums // np.maximum(ends - firsts, 1)[:, None], dtype=np.int16)

    def code(self, options: StageOptions) -> Code:
        width = self.n_outputs
        return Code(
            "front end",
            constants=(
                Constant("N_PARTS", "{}", "of a window, each with its own sums", self.n_parts),
                Constant("PART_LENGTH", "UINT32_C({})", "frames that a part holds", self.part_length),
            ),
            sources=(RuntimeFile("stages/means.c"),),
            state=(
                counter("pooled", "frames in the sums"),
                counter("part", "that is being filled"),
                counter("in_part", "its frames"),
                Field("uint32_t", "sums", 4, (self.n_parts, width)),
            ),
            work=(Call("begin_part", 1, width), Call("mean_of", width, width * self.n_parts)),
        )


@dataclass(frozen=True, eq=False)
class RunningMeans(_AfterSteps):
    """Each channel's exponential moving average, for a detector. `stages/running_means.c` is its C."""

    shift: int  # a frame's weight is 2**-shift

    name = "running_means"

    def __str__(self) -> str:
        return f"each channel's running mean over about {2 ** (self.shift + 1) - 1} frames"

    def check(self) -> None:
        super().check()
        require(self.signal.window and 0 < self.shift < NARROW_BITS, "a running mean is out of range")

    def feature_names(self, frame_names: Sequence[str]) -> list[str]:
        return [f"running mean of {name}" for name in frame_names]

    def features(self, frames: Frames) -> Ints:
        values = frames.values.astype(np.int32)
        means = np.zeros((len(frames.lengths), self.n_outputs), dtype=np.int32)
        for rows in frames.by_time():
            going = means[: len(rows)]
            going += values[rows] - going >> self.shift
            values[rows] = going
        answered = np.concatenate([start + own - 1 for start, own in zip(frames.starts, frames.ends, strict=True)])
        return np.asarray(values[answered], dtype=np.int16)

    def code(self, options: StageOptions) -> Code:
        return Code(
            "front end",
            constants=(Constant("MEAN_SHIFT", "{}", "a frame's weight in a running mean is 2^-this", self.shift),),
            sources=(RuntimeFile("stages/running_means.c"),),
            state=(
                Field("uint16_t", "is_due", 2, comment="the means have changed since they were last classified"),
                Field("int16_t", "means", 2, (self.n_outputs,)),
            ),
            work=(Call("update_means", 1, self.n_outputs),),
        )


def window_parts(frames: int, interval: float) -> tuple[int, int]:
    """Their number and length, for a window of so many frames with answers so many frames apart.

    Where few parts can end at every answer, they do, and so cover the whole window each time.
    """
    length = math.gcd(frames, int(interval))
    if interval % 1 or frames > _MOST_PARTS * length:
        length = math.ceil(frames / _MOST_PARTS)
    return round(frames / length), length
