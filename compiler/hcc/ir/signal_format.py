"""What a stream takes, and when it answers."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hcc.errors import counted
from hcc.ir.arrays import Ints
from hcc.ir.input_format import InputFormat
from hcc_bindings.samples import as_sample_type

SAMPLE_TYPES: dict[str, Any] = {"int16": np.int16, "int32": np.int32, "float": np.float32}
LONGEST_WINDOW = 1 << 20  # and hop
MOST_CHANNELS = 128
_MOST_OVERLAPPING_WINDOWS = 10
_VALUES_AT_ONCE = 1 << 19


@dataclass(frozen=True)
class SignalFormat(InputFormat):
    """`window` and `hop` count samples, and are both 0 for events. `rate` is in Hz."""

    n_channels: int
    window: int
    hop: int
    sample_type: str
    rate: float | None = None
    keeps_window: bool = False  # the C holds all its samples, so a short hop needs no more state

    name = "recordings"
    row_name = "answer"
    column_name = "channel"

    def __str__(self) -> str:
        rate = f" at {self.rate:,g} Hz" if self.rate else ""
        timing = f"windows of {self.window:,} samples with a hop of {self.hop:,}" if self.window else "events"
        return f"{counted(self.n_channels, 'channel')}{rate}, {timing}"

    @property
    def facts(self) -> dict[str, float | None]:
        return {"channels": self.n_channels, "window": self.window, "hop": self.hop, "rate": self.rate}

    @property
    def header_values(self) -> dict[str, int]:
        return {"N_CHANNELS": self.n_channels, "WINDOW": self.window, "HOP": self.hop}

    def suits(self, clips: Sequence[NDArray[Any]] | None) -> bool:
        return clips is not None and all(clip.shape[1:] == (self.n_channels,) for clip in clips)

    @property
    def overlap(self) -> int:
        return math.ceil(self.window / self.hop) - 1 if self.window else 0

    def batches(self, features: NDArray[Any], clips: Sequence[NDArray[Any]]) -> Iterator[tuple[NDArray[Any], int]]:
        for clip, count in zip(clips, self.answer_counts(clips).tolist(), strict=True):
            if count:
                yield self.typed(clip), count

    def shortened(self, batch: NDArray[Any], count: int) -> NDArray[Any]:
        return batch[: self.answer_positions(len(batch))[count]]

    def changes_since(self, earlier: InputFormat) -> Iterator[str]:
        before = vars(earlier) | {"keeps_window": self.keeps_window}  # which firmware cannot tell
        changes = [f"{key} {before[key]} -> {now}" for key, now in vars(self).items() if before.get(key, now) != now]
        if changes:
            yield f"The earlier build took another signal: {', '.join(changes)}. Check the firmware that feeds it."

    @property
    def ctype(self) -> str:
        return "float" if self.sample_type == "float" else f"{self.sample_type}_t"

    @property
    def sample_range(self) -> tuple[float, float]:
        """The least and the greatest value of the C type."""
        if self.sample_type == "float":
            return -np.inf, np.inf
        held = np.iinfo(SAMPLE_TYPES[self.sample_type])
        return held.min, held.max

    @property
    def is_valid(self) -> bool:
        spans = (self.window, self.hop)
        timed = spans == (0, 0) or all(0 < span <= LONGEST_WINDOW for span in spans)
        return timed and 0 < self.n_channels <= MOST_CHANNELS and self.sample_type in SAMPLE_TYPES

    @property
    def update_interval(self) -> int:
        """The samples between two classifications: a whole number of hops.

        Each window in progress needs sums of its own. Where a short hop would need too many, an answer is repeated.
        """
        if not self.window:
            return 0
        if self.keeps_window:
            return self.hop
        return self.hop * math.ceil(self.window / (_MOST_OVERLAPPING_WINDOWS * self.hop))

    def stretches(self, clips: Sequence[NDArray[Any]]) -> list[NDArray[Any]]:
        """The parts of the clips whose sizes are compared with those in training."""
        return [clip for clip in clips if len(clip)]

    def band_text(self, low: float, high: float) -> str:
        """A band of frequencies, given in cycles a sample."""
        low, high = (float(f"{edge * (self.rate or 1):.2g}") for edge in (low, high))
        return f"{low:,g} to {high:,g} {'Hz' if self.rate else 'cycles a sample'}"

    def typed(self, samples: ArrayLike) -> NDArray[Any]:
        """The samples as firmware's assignment to the C type leaves them: an integer type truncates, and wraps."""
        return as_sample_type(samples, np.dtype(SAMPLE_TYPES[self.sample_type])).reshape(-1, self.n_channels)

    def digitized(self, values: NDArray[Any]) -> NDArray[Any]:
        """A signal that hcc has made, as a converter would give it: rounded, and saturated."""
        if self.sample_type != "float":
            values = np.clip(np.rint(values, dtype=np.float64), *self.sample_range)
        return self.typed(values)

    def answer_positions(self, length: int) -> Ints:
        """The indices of the calls that answer. An event's answer comes from `finish`, after the last sample."""
        return np.arange(self.window - 1, length, self.hop) if self.window else np.array([length])

    def answer_counts(self, clips: Sequence[NDArray[Any]]) -> Ints:
        return np.array([len(self.answer_positions(len(clip))) for clip in clips], dtype=np.int64)

    def window_ends(self, length: int) -> Ints:
        """For each answer, the number of samples that had arrived when it was computed."""
        if not self.window:
            return np.array([length])
        since_first = np.arange(0, length - self.window + 1, self.hop)
        return self.window + since_first - since_first % self.update_interval


def windows_at(clips: Sequence[NDArray[Any]], ends: Sequence[Ints], window: int) -> NDArray[Any]:
    """A row for each of each clip's `ends`: the samples before it, one after another."""
    parts = [clip[own[:, None] + np.arange(-window, 0)] for clip, own in zip(clips, ends, strict=True)]
    return np.concatenate(parts).reshape(-1, window * clips[0].shape[1])


def in_batches(recordings: Sequence[NDArray[Any]]) -> Iterator[slice]:
    """Runs of recordings that are small enough to work on together."""
    first, values = 0, 0
    for index, samples in enumerate(recordings, start=1):
        values += samples.size
        if values >= _VALUES_AT_ONCE or index == len(recordings):
            yield slice(first, index)
            first = index
            values = 0
