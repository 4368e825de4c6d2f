"""Stretches of stream to train on, spliced together from the corpus's frames.

A stretch is a ring: its end runs on into its start, so the network has a past at every frame and no work is spent on
filling its filters. Each holds one *piece*, an event or some background, and may hold a neighbour close to that.
Arrays end in time × stretches.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hcc.ir.arrays import Bools, Floats, Ints
from hcc.train.detection.design import Design, Spans

NO_FRAME = -1

_HOPS_AROUND = 26  # beside the longer events, in a stretch
_MOST_HOPS = 96
_LONGER = 0.8  # the quantile of the events' lengths that a stretch has room for
_PACE = 0.1  # a deviation of its logarithm
_BACKGROUND_PACE = 0.2
_WITH_NEIGHBOUR = 0.15
_REPEATED = 0.25  # the share of neighbours that are the same piece again
_LARGEST_GAP = 1.2  # to a neighbour, in median events
_CUT_OUT = 0.15  # the share of pieces of long background that are as short as an event, and stand alone like one
_REVERSED = 0.15  # the share of the background that plays backwards
_EVEN_CHANCE = 0.1  # added to the loss of a piece of background, to give its chance of being drawn
_LARGEST_LOSS = 2  # that counts for that. Some background does hold events
_MEMORY = 0.5  # of a piece's loss, when it is drawn again


class Pieces(NamedTuple):
    """Of each, `core` is never cut. Frames around it may be shown, as far as `whole`."""

    core: Spans
    whole: Spans

    def take(self, indices: Ints) -> "Pieces":
        return Pieces(self.core.take(indices), self.whole.take(indices))


class Stretches(NamedTuple):
    sources: Ints  # the corpus's frame at each place, or NO_FRAME
    pieces: Ints  # by stretch: the main one


@dataclass(eq=False)
class Splicer:
    """It draws background by how hard the network has found it (hard negative mining)."""

    design: Design
    event_weights: Floats  # by class
    rng: np.random.Generator

    def __post_init__(self) -> None:
        design = self.design
        clips, chunks = self._background
        events = Pieces(design.events, design.takes.take(design.owners))
        parts = [np.concatenate(arrays, axis=1) for arrays in zip(events, clips, chunks, strict=True)]
        self._pieces = Pieces(*(Spans(*part) for part in parts))
        self._n_events = len(design.owners)
        self._first_chunk = self._n_events + len(clips.core.starts)
        self._losses = np.ones(len(self._pieces.core.starts))
        self._event_chances = np.cumsum(self.event_weights[design.classes] * (design.events.lengths > 0))

    @cached_property
    def n_hops(self) -> int:
        longer = np.quantile(self.design.events.lengths, _LONGER) / self.design.stride
        return min(round(longer) + _HOPS_AROUND, _MOST_HOPS)

    @property
    def n_frames(self) -> int:
        return self.n_hops * self.design.stride

    @cached_property
    def typical(self) -> int:
        """The frames of the median event."""
        return max(int(np.median(self.design.events.lengths)), 1)

    def draw(self, n_events: int, n_background: int) -> Stretches:
        """Those with an event come first."""
        rng = self.rng
        count = n_events + n_background
        main = np.concatenate([self._events(n_events), self._hard_background(n_background)])
        pieces = self._shortened(main)
        paces = np.exp(rng.normal(0, np.where(main < self._first_chunk, _PACE, _BACKGROUND_PACE)))
        paces[(main >= self._n_events) & (rng.random(count) < _REVERSED)] *= -1
        places = np.arange(self.n_frames)[:, None] - rng.uniform(0.3, 0.7, count) * self.n_frames
        sources = _played(pieces, places, paces)

        is_event = rng.random(count) < 0.5
        chosen = np.where(is_event, self._events(count), self._hard_background(count))
        neighbours = self._pieces.take(np.where(rng.random(count) < _REPEATED, main, chosen))
        halves = pieces.core.lengths / np.abs(paces) / 2, np.minimum(neighbours.core.lengths, 2 * self.typical) / 2
        gaps = rng.uniform(0, _LARGEST_GAP * self.typical, count)
        sides = rng.choice([-1, 1], count)
        beside = _played(neighbours, places - sides * (halves[0] + gaps + halves[1]), np.ones(count))
        is_beside = (places * sides > halves[0] + gaps / 2) & (rng.random(count) < _WITH_NEIGHBOUR)
        sources = np.where(is_beside, beside, sources)
        if not self.design.is_sound:  # sound gets noise added instead
            sources = np.where(sources == NO_FRAME, self.plain_background(count), sources)
        return Stretches(sources, main)

    def plain_background(self, count: int) -> Ints:
        """Frames of long background if there is any. Each recording has the same chance, whatever its length."""
        wholes = self._plain.take(self.rng.integers(len(self._plain.starts), size=count))
        times = np.arange(self.n_frames)[:, None] + (self.rng.random(count) * wholes.lengths).astype(np.int64)
        lasts = np.maximum(wholes.lengths - 1, 1)
        back_and_forth = lasts - np.abs(lasts - times % (2 * lasts))
        return np.asarray(wholes.starts + np.minimum(back_and_forth, wholes.lengths - 1))

    def learn(self, stretches: Stretches, losses: Floats) -> None:
        """`losses` are those of the worst false alarm in each stretch."""
        known = self._losses[stretches.pieces]
        self._losses[stretches.pieces] = known + (1 - _MEMORY) * (np.minimum(losses, _LARGEST_LOSS) - known)

    def _events(self, count: int) -> Ints:
        chances = self._event_chances
        return np.asarray(np.searchsorted(chances, self.rng.random(count) * chances[-1], side="right"))

    def _hard_background(self, count: int) -> Ints:
        chances = np.cumsum(self._losses[self._n_events :] + _EVEN_CHANCE)
        return np.asarray(self._n_events + np.searchsorted(chances, self.rng.random(count) * chances[-1]))

    def _shortened(self, indices: Ints) -> Pieces:
        """Some are cut out of their recordings, so that a splice tells nothing of the class."""
        core, whole = self._pieces.take(indices)
        count = len(indices)
        is_chunk = indices >= self._first_chunk
        is_cut = self.rng.random(count) < _CUT_OUT
        if self.design.is_sound:
            is_cut &= is_chunk
        lengths = np.where(is_chunk, self.typical * self.rng.uniform(0.5, 1.5, count), core.lengths)
        margins = self.rng.uniform(0, 0.5 * self.typical, (2, count)) * ~is_chunk
        middles = (core.starts + core.ends) / 2 + is_chunk * self.rng.uniform(-0.5, 0.5, count) * core.lengths
        starts = np.where(is_cut, np.maximum(middles - lengths / 2 - margins[0], whole.starts), whole.starts)
        ends = np.where(is_cut, np.minimum(middles + lengths / 2 + margins[1], whole.ends), whole.ends)
        bounds = np.rint([middles - lengths / 2, middles + lengths / 2, starts, ends]).astype(np.int64)
        return Pieces(Spans(*bounds[:2]), Spans(*bounds[2:]))

    @cached_property
    def _is_clip(self) -> Bools:
        corpus = self.design.corpus
        return np.array([corpus.is_clip(take) for take in corpus.takes])

    @cached_property
    def _gaps(self) -> tuple[Spans, Ints]:
        """The background between the events of each take, and the takes."""
        design = self.design
        gaps = []
        for index, take in enumerate(design.corpus.takes):
            if not take.is_event:
                events = design.events.take(np.arange(*np.searchsorted(design.owners, [index, index + 1])))
                starts, ends = [design.takes.starts[index], *events.ends], [*events.starts, design.takes.ends[index]]
                gaps += [(start, end, index) for start, end in zip(starts, ends, strict=True) if start < end]
        starts_of_all, ends_of_all, owners = np.array(gaps).T
        return Spans(starts_of_all, ends_of_all), owners

    @cached_property
    def _plain(self) -> Spans:
        gaps, owners = self._gaps
        is_long = ~self._is_clip[owners] & (gaps.lengths >= self.typical)
        return gaps.take(np.flatnonzero(is_long)) if is_long.any() else gaps

    @cached_property
    def _background(self) -> tuple[Pieces, Pieces]:
        """Its clips, and the rest in chunks about twice as long as an event."""
        design = self.design
        gaps, owners = self._gaps
        are_clips = self._is_clip[owners]
        clips = gaps.take(np.flatnonzero(are_clips))
        active = np.array([design.active_part(*clip) for clip in zip(*clips, strict=True)], dtype=np.int64)
        counts = np.where(are_clips, 0, np.ceil(gaps.lengths / (2 * self.typical))).astype(np.int64)
        parents = np.repeat(np.arange(len(counts)), counts)
        numbers = np.arange(len(parents)) - (np.cumsum(counts) - counts)[parents]
        lengths = gaps.lengths[parents] / counts[parents]
        starts = gaps.starts[parents] + numbers * lengths
        chunks = Spans(starts.astype(np.int64), (starts + lengths).astype(np.int64))
        return Pieces(Spans(*active.reshape(-1, 2).T), clips), Pieces(chunks, design.takes.take(owners[parents]))


def _played(pieces: Pieces, places: Floats, paces: Floats) -> Ints:
    """The frame at each place, which is counted from the middle of the core."""
    core, whole = pieces
    times = np.floor((core.starts + core.ends) / 2 + places * paces).astype(np.int64)
    return np.where((times >= whole.starts) & (times < whole.ends), times, NO_FRAME)
