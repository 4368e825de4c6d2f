"""The frames of the training recordings, and batches of varied examples that are cut from them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hcc.ir.arrays import Floats, Ints
from hcc.ir.recordings import Samples
from hcc.ir.signal_format import in_batches
from hcc.stages.stream.front_end import Framing
from hcc.stages.stream.stage import Frames
from hcc.train.signals.augmentation import Augmentation
from hcc.train.signals.splits import RecordingSet

_CONTEXT = 0.5  # of a window: the stream before it, which the filters' state still holds
_WHOLE_EVENTS = 0.98  # the share that a batch has room for; of a longer one it takes a part
_PLACE = 0.6  # of the pace: how far an event moves within its clip, as a share of its length
_WOBBLE = 0.15  # of the pace: the same for each moment, as the pace changes along an event
_FRAMES_FOR_STATISTICS = 100_000


class Cut(NamedTuple):
    """Examples of one length. Each array ends in frames × examples."""

    frames: Ints  # with the channels first
    since_reset: Floats  # 1 from the stream's reset on, and 0 before it
    pooled: Floats  # 1 for the frames of the window or the event


@dataclass(frozen=True, eq=False)
class Examples:
    """An example is a window or an event, numbered as the recordings' rows are."""

    recordings: RecordingSet
    framing: Framing
    frames: Frames

    @classmethod
    def of(cls, recordings: RecordingSet, framing: Framing) -> "Examples":
        return cls(recordings, framing, narrow_frames(framing, recordings.samples, recordings.ends))

    @cached_property
    def window(self) -> int:
        """In frames; 0 for events."""
        return int(self.frames.ends[0][0]) if self.framing.signal.window else 0

    @property
    def length(self) -> int:
        """The frames that an example needs."""
        if self.window:
            return round(self.window * (1 + _CONTEXT))
        return int(np.quantile(self.frames.lengths, _WHOLE_EVENTS))

    @property
    def some_frames(self) -> Floats:
        values = self.frames.values
        return values[:: 1 + len(values) // _FRAMES_FOR_STATISTICS].astype(np.float32)

    def frames_of(self, recordings: Ints) -> Iterator[Frames]:
        """A few recordings at a time."""
        frames = self.frames
        clips = [frames.values[frames.starts[index] :][: frames.lengths[index]] for index in recordings]
        for batch in in_batches(clips):
            own = recordings[batch]
            values = np.asarray(np.concatenate(clips[batch]))
            yield Frames(values, frames.lengths[own], [frames.ends[index] for index in own])

    def cut(self, rows: Ints, length: int, kind: Augmentation, rng: np.random.Generator) -> Cut:
        """Varied in place and pace. The examples must have frames."""
        owners = self.recordings.owners[rows]
        lasts = self.frames.lengths[owners] - 1
        paces = np.exp(rng.normal(0, kind.pace, len(rows)))
        places = np.arange(length)[:, None]
        if self.window:
            hop = self.framing.signal.update_interval / self.framing.period
            ends = np.clip(self._ends[rows] - 1 + rng.uniform(-hop, hop, len(rows)), self.window - 1, lasts)
            times = np.rint(ends - (length - 1 - places) * paces)
            since_reset = times >= 0
            pooled = since_reset & (places >= length - self.window)
        else:
            kept = np.clip(np.rint((lasts + 1) / paces), 1, length)
            times = _event_times(places - (kept - 1) / 2, paces, lasts, kind, rng)
            pooled = places < kept
            since_reset = np.ones_like(pooled)
        positions = self.frames.starts[owners] + np.clip(times, 0, lasts).astype(np.int64)
        frames = self.frames.values.take(positions, axis=0).transpose(2, 0, 1)
        return Cut(np.asarray(frames), since_reset.astype(np.float32), pooled.astype(np.float32))

    @cached_property
    def _ends(self) -> Ints:
        return np.concatenate(self.frames.ends)


def narrow_frames(framing: Framing, recordings: Sequence[Samples], ends: Sequence[Ints]) -> Frames:
    """The very integers that the C computes, in the narrowest type that holds them."""
    narrowest: type = np.uint8 if framing.bits <= np.iinfo(np.uint8).bits else np.int16
    parts = []
    for batch in in_batches(recordings):
        frames = framing.frames_of_levels([framing.levels(samples) for samples in recordings[batch]], ends[batch])
        parts.append(frames.with_values(frames.values.astype(narrowest)))
    return Frames.joined(parts)


def _event_times(
    from_middle: Floats, paces: Floats, lasts: Ints, kind: Augmentation, rng: np.random.Generator
) -> Floats:
    """Where each frame lies in its clip. Beyond the clip's ends, time runs back into it."""
    count = len(lasts)
    middles = lasts * rng.normal(0.5, _PLACE * kind.pace, count)
    turns = from_middle / (lasts + 1) * rng.uniform(1, 3, count) + rng.random(count)
    wobble = np.sin(2 * np.pi * turns, dtype=np.float32) * lasts * rng.normal(0, _WOBBLE * kind.pace, count)
    times = np.abs(middles + from_middle * paces + wobble)
    return np.asarray(np.rint(lasts - np.abs(lasts - times)))
