"""What a detector must say at each hop of a stretch, and what it may say.

It must give an event's class for half the event's length, until a short wait after its end. It may give that class
from the event's start until a little later still. Anywhere else it must give the background, and so also between two
events of one class, which could not be counted otherwise.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hcc.ir.arrays import Bools, Floats, Ints
from hcc.train.detection.design import Design

_NO_EVENT = -1
_LONGEST_WAIT = 0.4  # seconds; what follows an event tells it from the start of something else
_WAIT = 1  # of the median event
_LINGERING = 6  # hops
_REPEATED = 8  # hops
_SEEN = 0.75  # the share of an event's past that must be in the stretch, for its class to be required
_AMPLY_SEEN = 16  # hops


class Targets(NamedTuple):
    """Classes × hops × stretches."""

    required: Floats
    allowed: Floats


@dataclass(frozen=True, eq=False)
class Labeller:
    design: Design

    @cached_property
    def wait(self) -> int:
        """In hops."""
        design = self.design
        longest = _LONGEST_WAIT * design.signal.hertz / design.hop
        return round(min(longest, _WAIT * float(np.median(design.events.lengths)) / design.stride))

    def targets(self, sources: Ints, is_ring: bool) -> Targets:
        """`sources` has the corpus's frame at each place of each stretch."""
        design = self.design
        frames = sources[design.stride - 1 :: design.stride]
        events = self._event_of_frame[frames]
        is_event = events != _NO_EVENT
        hops = np.arange(len(frames))[:, None]
        past = (frames - design.events.starts[events]) / design.stride
        has_begun = (events != np.roll(events, 1, axis=0)) | (past < np.roll(past, 1, axis=0))
        seen = hops - np.maximum.accumulate(np.where(has_begun, hops, 0), axis=0) + 1
        is_late = 2 * (past + 1) * design.stride > design.events.lengths[events]
        is_due = is_late & (seen >= np.minimum(_SEEN * past, _AMPLY_SEEN))

        classes = np.where(is_event, design.classes[events], _NO_EVENT)
        present = (classes == np.arange(len(design.labels))[:, None, None]).astype(np.float32)
        ages = hops - hops.T
        if is_ring:
            ages %= len(frames)

        def within(first: int, last: int, marks: Floats, backwards: bool = False) -> Bools:
            """Whether a mark lies so many hops before, or after."""
            band = ((ages >= first) & (ages <= last)).astype(np.float32)
            return np.asarray((band.T if backwards else band) @ marks.astype(np.float32) > 0)

        required = within(self.wait, self.wait, present * is_due).astype(np.float32)
        is_between = within(1, _REPEATED, required) & within(1, _REPEATED, required, backwards=True)
        allowed = within(0, self.wait + _LINGERING, present) & ~(is_between & (required == 0))
        return Targets(required, allowed.astype(np.float32))

    @cached_property
    def _event_of_frame(self) -> Ints:
        """With one more entry, for the places that hold no frame."""
        events = np.full(len(self.design.frames.values) + 1, _NO_EVENT)
        for number, (start, end) in enumerate(zip(*self.design.events, strict=True)):
            events[start:end] = number
        return events
