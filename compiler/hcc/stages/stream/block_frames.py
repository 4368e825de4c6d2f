"""A first stage for sensors at any rate: a frame for each block of samples. `stages/block_frames.c` is its C."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from hcc.errors import counted
from hcc.ir.arrays import Ints
from hcc.ir.code import Call, Code, Constant, Field, RuntimeFile, counter, fixed_table
from hcc.ir.runtime import ACTIVATION_LIMIT, c_constant
from hcc.ir.stage import StageOptions, require
from hcc.stages.stream.fixed_point import LOG_ONE, log2
from hcc.stages.stream.front_end import Framing
from hcc.stages.stream.levels import NARROW_BITS, most_samples
from hcc.stages.stream.stage import Frames

_SOURCE = "stages/block_frames.c"
MOTION_OCTAVE = c_constant(_SOURCE, "MOTION_OCTAVE")


@dataclass(frozen=True, eq=False)
class BlockFrames(Framing):
    """A frame holds each channel's sum, and then the logarithm of each one's motion: the sum of its absolute changes.

    The sum of a `relative` channel is that of its changes, so its baseline has no effect.
    """

    length: int  # of a block, in samples
    shifts: Ints  # by channel: of its sum, to the right
    relative: Ints  # by channel: 0 or 1

    name = "block_frames"
    bits = NARROW_BITS

    def __str__(self) -> str:
        return f"each channel's mean and motion over {counted(self.length, 'sample')}"

    @property
    def n_outputs(self) -> int:
        return 2 * self.signal.n_channels

    @property
    def period(self) -> int:
        return self.length

    def frame_names(self, channel_names: Sequence[str]) -> list[str]:
        sums = ["change" if relative else "mean" for relative in self.relative]
        names = [f"{word} of {name}" for word, name in zip(sums, channel_names, strict=True)]
        return [*names, *(f"motion of {name}" for name in channel_names)]

    def check(self) -> None:
        super().check()
        require(self.shifts.shape == self.relative.shape == (self.signal.n_channels,), "its blocks are damaged")
        require(1 <= self.length <= most_samples(self.level_scale.bits), "its blocks are out of range")
        require(0 <= self.shifts.min() <= self.shifts.max() < 32, "its blocks are out of range")

    def sums(self, levels: Ints) -> tuple[Ints, Ints]:
        """Blocks × channels: the sums before their shifts, and the motion. The first sample has no change."""
        whole = levels[: len(levels) - len(levels) % self.length].astype(np.int64)
        shape = -1, self.length, self.signal.n_channels
        changes = np.diff(whole, axis=0, prepend=whole[:1])
        summed = np.where(self.relative, changes, whole)
        return summed.reshape(shape).sum(axis=1), np.abs(changes).reshape(shape).sum(axis=1)

    def frames_of_levels(self, levels: Sequence[Ints], ends: Sequence[Ints]) -> Frames:
        sums, motion = (np.concatenate(parts) for parts in zip(*map(self.sums, levels), strict=True))
        scaled = np.clip(sums >> self.shifts, -ACTIVATION_LIMIT, ACTIVATION_LIMIT)
        values = np.hstack([scaled, log2(motion) // (LOG_ONE // MOTION_OCTAVE)]).astype(np.int32)
        counts = np.array([len(own) // self.length for own in levels])
        return Frames(values, counts, [own // self.length for own in ends])

    def code(self, options: StageOptions) -> Code:
        n_channels = self.signal.n_channels
        levels = self.level_scale.code(self.signal, range(n_channels))
        relative = "1 where changes are summed, so that the baseline has no effect"
        return replace(
            levels,
            tables=(
                fixed_table("sum_shifts", "uint8_t", "They give the channels one scale", self.shifts.tolist()),
                fixed_table("is_relative", "uint8_t", relative, self.relative.tolist()),
            ),
            constants=(*levels.constants, Constant("BLOCK_LENGTH", "UINT32_C({})", "samples in a frame", self.length)),
            options=levels.options | {"BUFFERED_FRAMES"},
            sources=(*levels.sources, RuntimeFile(_SOURCE)),
            call="hcc_block_frame(stream, {outputs})",
            state=(
                counter("summed", "samples of this block"),
                counter("has_previous", "0 until the first sample"),
                Field("int32_t", "previous", 4, (n_channels,), "levels"),
                Field("int32_t", "sums", 4, (n_channels,)),
                Field("uint32_t", "motion", 4, (n_channels,)),
            ),
            array_bytes=4 * n_channels,
            work=(*levels.work, Call("sum_levels", 1, n_channels), Call("block_frame", 1, n_channels)),
        )
