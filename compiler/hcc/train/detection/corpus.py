"""The recordings that a detector learns from, and the part of them that is held out."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from hcc.data.recordings.takes import Take
from hcc.fitting.splits import fifth_of_each_class, numbered
from hcc.ir.arrays import Bools
from hcc.ir.listening import Event

_HELD_OUT = 0.2  # of the groups
_HELD_OUT_BACKGROUND = 0.3  # of the long recordings. False alarms are rare, so they need more
_HELD_OUT_END = 0.25
_FEWEST_GROUPS = 4  # with fewer, training could not spare one
_FEWEST_RECORDINGS = 3
_LONGEST_CLIP = 3  # times the median clip of an event: longer background is played as it is


@dataclass(frozen=True, eq=False)
class Corpus:
    takes: tuple[Take, ...]
    longest_clip: int  # of background, in samples

    @classmethod
    def of(cls, takes: Sequence[Take]) -> Self:
        lengths = [len(take) for take in takes if take.is_event]
        return cls(tuple(takes), _LONGEST_CLIP * int(np.median(lengths)) if lengths else 0)

    def is_clip(self, take: Take) -> bool:
        return take.is_clip(self.longest_clip)

    @cached_property
    def events(self) -> list[Event]:
        return [event for take in self.takes for event in take.stream.events]

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(sorted({event.label for event in self.events}))

    @property
    def background_samples(self) -> int:
        return sum(map(len, self.takes)) - sum(event.end - event.start for event in self.events)

    def split(self, seed: int, validation: Sequence[Take] | None = None) -> tuple[Self, Self]:
        """What is left to train on, and what is held out: groups if there are enough, or else recordings or ends.

        Beside the user's own `validation`, only background is held out.
        """
        if validation is not None:
            kept_background, held_background = self._only(has_events=False).split(seed)
            return self._only(has_events=True)._plus(kept_background.takes), held_background._plus(validation)
        rng = np.random.default_rng(seed)
        groups = self._groups_to_hold_out(rng)
        alike = defaultdict(list)
        kept: list[Take] = []
        held: list[Take] = []
        for take in self.takes:
            is_long_background = not take.stream.events and not self.is_clip(take)
            if groups and take.group is not None and not is_long_background:
                (held if take.group in groups else kept).append(take)
            else:
                alike[self.is_clip(take), bool(take.stream.events), take.kind].append(take)
        for (are_clips, have_events, _), takes in alike.items():
            if not are_clips and (have_events or len(takes) < _FEWEST_RECORDINGS):
                for take in takes:
                    cut = _cut_before_end(take)
                    kept.append(take.part(0, cut))
                    held.append(take.part(cut, len(take)))
                continue
            chosen = _clips_to_hold_out(takes, seed) if are_clips else _some(len(takes), _HELD_OUT_BACKGROUND, rng)
            for take, is_held in zip(takes, chosen, strict=True):
                (held if is_held else kept).append(take)
        return replace(self, takes=tuple(filter(len, kept))), replace(self, takes=tuple(filter(len, held)))

    def with_test(self, given: Sequence[Take], seed: int) -> tuple[Self, list[Take]]:
        """What is left, and the test takes. Where the given ones lack events or background, some are held out."""
        test = replace(self, takes=tuple(given))
        if test.events and test.background_samples:
            return self, list(given)
        if test.events:
            kept, held = self._only(has_events=False).split(seed + 1)
            return self._only(has_events=True)._plus(kept.takes), [*given, *held.takes]
        kept, held = self.split(seed + 1)
        return kept, [*held.takes, *given]

    def _only(self, *, has_events: bool) -> Self:
        return replace(self, takes=tuple(take for take in self.takes if bool(take.stream.events) == has_events))

    def _plus(self, takes: Sequence[Take]) -> Self:
        return replace(self, takes=(*self.takes, *takes))

    def _groups_to_hold_out(self, rng: np.random.Generator) -> set[str]:
        """None, unless the other groups still have every class."""
        with_events = sorted({take.group for take in self.takes if take.stream.events and take.group is not None})
        if len(with_events) < _FEWEST_GROUPS:
            return set()
        others = sorted({take.group for take in self.takes if take.group is not None} - set(with_events))
        held: set[str] = set()
        for names in (with_events, others):
            held |= {names[index] for index in np.flatnonzero(_some(len(names), _HELD_OUT, rng))}
        left = replace(self, takes=tuple(take for take in self.takes if take.group not in held))
        return held if left.labels == self.labels else set()


def _some(count: int, share: float, rng: np.random.Generator) -> Bools:
    return np.asarray(rng.permutation(count) < round(share * count))


def _clips_to_hold_out(clips: Sequence[Take], seed: int) -> Bools:
    labels = [clip.stream.events[0].label if clip.is_event else "" for clip in clips]
    return fifth_of_each_class(numbered(labels), seed)


def _cut_before_end(take: Take) -> int:
    """Half way between two events, with a share of them after it. A take with too few is cut by its length."""
    events = take.stream.events
    after = round(_HELD_OUT_END * len(events))
    if after:
        return (events[-after - 1].end + events[-after].start) // 2
    return max([round((1 - _HELD_OUT_END) * len(take)), *(event.end for event in events)])
