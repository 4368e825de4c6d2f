"""What a detector takes, when it rests, and what it said on the held-out streams."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hcc.errors import counted
from hcc.ir.arrays import Bools, Floats, Ints
from hcc.ir.input_format import InputFormat
from hcc.ir.listening import Answer, Stream
from hcc.ir.peaks import HopScores, PeakPicker
from hcc.ir.recordings import Samples
from hcc.ir.runtime import c_constant
from hcc.ir.signal_format import SignalFormat

DETECTOR = "detector"  # the family of its candidates
LISTENER_SOURCE = "decisions/detection.c"
LARGEST_CHANGE = c_constant(LISTENER_SOURCE, "LARGEST_CHANGE")
_FALL_SHIFT = c_constant(LISTENER_SOURCE, "FLOOR_FALL_SHIFT")
_RISE_SHIFT = c_constant(LISTENER_SOURCE, "FLOOR_RISE_SHIFT")
_HOPS_A_STRETCH = 3
_LEAST_SOUND_RATE = 2_000
_MOST_SOUND_CHANNELS = 2


@dataclass(frozen=True)
class DetectorFormat(SignalFormat):
    """Its network first runs after `window` samples, and then once a `hop`. A row is one such run."""

    longest_clip: int = 0  # a recording of background with more samples is played as it is

    name = "streams"
    row_name = "hop"

    def __str__(self) -> str:
        return f"{counted(self.n_channels, 'channel')} at {self.hertz:,g} Hz, as an unbroken stream"

    @property
    def hertz(self) -> float:
        """The rate, which a detector always knows."""
        assert self.rate
        return self.rate

    @property
    def is_sound(self) -> bool:
        return self.hertz >= _LEAST_SOUND_RATE and self.n_channels <= _MOST_SOUND_CHANNELS

    @property
    def is_valid(self) -> bool:
        return super().is_valid and self.window > 0 and self.keeps_window and bool(self.rate)

    def stretches(self, clips: Sequence[Samples]) -> list[Samples]:
        """So short that many lie between events. A pause that hcc made by holding a sample is none."""
        length = _HOPS_A_STRETCH * self.hop
        parts = [clip[start : start + length] for clip in clips for start in range(0, len(clip), length)]
        return [part for part in parts if (part != part[0]).any()] or parts


def detector_format(form: InputFormat) -> DetectorFormat:
    """For code that serves only detectors."""
    assert isinstance(form, DetectorFormat)
    return form


@dataclass(frozen=True)
class Rest:
    """An activity detector with a hangover. While the signal is quiet or steady, frames are dropped uncomputed.

    A frame's activity is the sum of its new levels' absolute changes. It wakes the network if it is above `least`, and
    half as much again as the noise floor.
    """

    lag: int  # samples over which a change is taken: a power of two, so that the C's count of them may wrap
    least: int
    hangover: int  # frames

    def activity(self, levels: Ints, ends: Ints) -> Ints:
        """`ends` are the samples that had arrived at each frame. Before a reset, all levels count as zero."""
        earlier = np.pad(levels, ((self.lag, 0), (0, 0)))[: len(levels)]
        changes = np.minimum(np.abs(levels - earlier), LARGEST_CHANGE).sum(axis=1, dtype=np.int64)
        return np.diff(np.cumsum(changes)[ends - 1], prepend=0)

    def awake(self, levels: Ints, ends: Ints) -> Bools:
        """Whether each frame reaches the network."""
        frames = []
        floor = 0
        left = self.hangover
        for activity in self.activity(levels, ends).tolist():
            if activity > self.least and activity > floor + floor // 2:
                left = self.hangover
            elif left:
                left -= 1
            frames.append(left > 0)
            if floor == 0:
                floor = activity
            elif activity < floor:
                floor -= (floor - activity >> _FALL_SHIFT) + 1
            else:
                floor += (floor >> _RISE_SHIFT) + 1
        return np.array(frames, dtype=bool)


@dataclass(frozen=True, eq=False)
class Heard:
    """What a network gave on one stream."""

    positions: Ints  # by hop: the sample that completed it
    leading: HopScores

    def answers(self, picker: PeakPicker, labels: Sequence[str], threshold: int) -> list[Answer]:
        peaks = picker.peaks(self.leading, len(self.positions), threshold)
        return [Answer(int(self.positions[peak.hop]), labels[peak.class_index], peak.score) for peak in peaks]


@dataclass(frozen=True, eq=False)
class Detector:
    """What a detector's candidates share. Each has its own `Heard` for each of these streams."""

    rest: Rest | None  # None where resting would cost hits
    picker: PeakPicker
    labels: tuple[str, ...]  # as each `Heard` numbers them, whatever order a compile gives the classes
    held_out: tuple[Stream, ...]  # their samples have a length, but no channels
    weights: Floats  # by stream: how much its hours and its false alarms count
    false_alarms: float | None = None  # an hour: what the candidates' thresholds were set for

    def hours(self, rate: float) -> float:
        """That count."""
        return float(self.weights @ [len(stream.samples) for stream in self.held_out]) / rate / 3600
