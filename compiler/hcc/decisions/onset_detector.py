"""Find events in an endless stream: the integer reference of decisions/onsets.c, and a first guess of its settings.

It is endpoint detection with two thresholds (Rabiner and Sambur, 1975), above a background level that it tracks.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hcc.ir.arrays import Ints

_BLOCKS_PER_EVENT = 32
_SHORTEST_BLOCK = 4
_LARGEST_COUNT = 30_000  # fits a 16-bit int


class Segment(NamedTuple):
    """The samples `start:end`, which the call for the last of them classifies."""

    start: int
    end: int
    reported: int | None  # the sample whose call returns that class, unless the event goes on or is too short


@dataclass(frozen=True)
class OnsetDetector:
    """A block's activity is the sum, over the channels, of its levels' peak-to-peak range. Lengths count blocks."""

    block: int  # in samples
    low: int  # activity above twice the background by this much starts or prolongs an event
    high: int  # an event must once be above four times the background by this much
    pause: int  # quiet blocks that end an event
    shortest: int
    longest: int

    def segments(self, levels: Ints) -> list[Segment]:
        activity = block_activity(levels, self.block)
        return self.segments_at(activity, backgrounds(activity))

    def segments_at(self, activity: Ints, background: Ints) -> list[Segment]:
        """From each block's activity, and the background before it."""
        are_active = ((activity - self.low) // 2 > background).tolist()
        are_strong = ((activity - self.high) // 4 > background).tolist()
        segments = []
        length = active_length = 0
        is_strong = False
        for index, is_active in enumerate(are_active):
            length += 1
            if is_active:
                active_length = length
                is_strong |= are_strong[index]
            quiet = length - active_length
            end = (index + 1) * self.block
            if is_strong and (quiet == 1 or (quiet == 0 and length >= self.longest)):
                segments.append(Segment(end - length * self.block, end, None))
            if quiet >= (self.pause if is_strong else 1) or length >= self.longest:
                if is_strong and active_length >= self.shortest:
                    segments[-1] = segments[-1]._replace(reported=end - 1)
                length = active_length = 0
                is_strong = False
        return segments


def backgrounds(activity: Ints) -> Ints:
    """The tracked level, as each block finds it."""
    levels = []
    background = int(activity[0]) if len(activity) else 0
    for own in activity.tolist():
        levels.append(background)
        if own > background:
            background += background // 64 + 1
        else:
            background -= (background - own + 3) // 4
    return np.array(levels, dtype=np.int64)


def loud_blocks(activity: Ints) -> Ints:
    """Those of a clip that are within 18 dB of its loudest, and clear of its noise. There is always one."""
    if not len(activity):
        return np.zeros(1, dtype=np.int64)
    least = activity.max() // 8
    faintest, faint = np.quantile(activity, [0.1, 0.35])
    if faint <= 1.5 * faintest and 3 * faint <= activity.max():  # much of it is at one low level, which is then noise
        least = max(least, 2 * faint)
    return np.flatnonzero(activity >= least)


def block_activity(levels: Ints, block: int) -> Ints:
    blocks = levels[: len(levels) // block * block].astype(np.int64).reshape(-1, block, levels.shape[1])
    activity: Ints = np.ptp(blocks, axis=1).sum(axis=1)
    return activity


def block_for(events: Sequence[Ints]) -> int:
    typical = np.median([len(levels) for levels in events])
    return int(np.clip(typical // _BLOCKS_PER_EVENT, _SHORTEST_BLOCK, _LARGEST_COUNT))


def first_guess(events: Sequence[Ints]) -> OnsetDetector:
    """From the levels of recordings that each hold one event, with or without silence around it."""
    block = block_for(events)
    activities = [block_activity(levels, block) for levels in events if len(levels) >= block] or [np.zeros(1, np.int64)]
    # 24 dB under the quietest events, since a new speaker or wearer may be much quieter still.
    high = int(np.quantile([activity.max() for activity in activities], 0.05) / 16)
    low = high // 8
    lengths, pauses = [], []
    for activity in activities:
        loud = loud_blocks(activity)
        lengths.append(loud[-1] - loud[0] + 1)
        pauses.append(np.diff(loud).max(initial=1))
    pause = int(max(np.median(lengths) / 2, 1.25 * np.quantile(pauses, 0.9), 2))
    longest = min(2 * max(map(len, activities)) + pause, _LARGEST_COUNT)
    return OnsetDetector(block, low, high, min(pause, longest), max(1, int(min(lengths)) // 2), longest)
