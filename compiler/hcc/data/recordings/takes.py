"""Recordings as a detector takes them: each unbroken, with its events, and background everywhere else."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise
from numbers import Integral
from os import PathLike
from pathlib import PurePath
from typing import Any, Self

from hcc.data.recordings.arrays import to_recordings
from hcc.data.recordings.read import read_background
from hcc.data.recordings.recording import ReadOptions
from hcc.errors import InputError
from hcc.ir.labels import label_text
from hcc.ir.listening import Event, Piece, Stream
from hcc.ir.recordings import NO_EVENT, Recordings, Span
from hcc.ir.streams import streams_of

_SPANS = "Give each recording a label, or a list of (start, end, label) in samples."


@dataclass(frozen=True, eq=False)
class Take:
    """One recording. A clip is a take that one event fills, or a short one of background."""

    stream: Stream
    group: str | None = None
    kind: str | None = None  # of background: its folder or its label

    def __len__(self) -> int:
        return len(self.stream.samples)

    @property
    def is_event(self) -> bool:
        events = self.stream.events
        return len(events) == 1 and events[0].end - events[0].start == len(self)

    def is_clip(self, longest: int) -> bool:
        return self.is_event or (not self.stream.events and len(self) <= longest)

    def part(self, start: int, end: int) -> Self:
        """The cut must not pass through an event."""
        return replace(self, stream=part_of(self.stream, start, end))


def part_of(stream: Stream, start: int, end: int) -> Stream:
    inside = (event for event in stream.events if start <= event.start < end)
    events = tuple(Event(event.start - start, event.end - start, event.label) for event in inside)
    later = (replace(piece, start=piece.start - start) for piece in stream.pieces if start < piece.start < end)
    first = stream.pieces[0] if stream.pieces and not start else Piece(0, *stream.place(start))
    return Stream(stream.name, stream.samples[start:end], events, (first, *later))


def takes_of(recordings: Recordings, event_labels: Collection[str]) -> list[Take]:
    """A span with any other label is background."""
    recordings = recordings.with_short_names()
    firsts = (next(spans) for _, spans in groupby(recordings.spans, key=lambda span: span.recording))
    takes = []
    for stream, span in zip(streams_of(recordings, event_labels), firsts, strict=True):
        kind = None if stream.events else span.label or PurePath(span.name).parent.name
        takes.append(Take(stream, span.group, kind))
    return takes


def to_background(source: Any, options: ReadOptions) -> Recordings:
    """`source` is one or more paths, or recordings. Whatever labels they have are dropped."""
    paths = [source] if isinstance(source, str | PathLike) else source
    if isinstance(paths, list | tuple) and paths and all(isinstance(path, str | PathLike) for path in paths):
        return read_background(paths, options)
    return to_recordings(source, replace(options, ignore_labels=True))


def to_spanned(source: Any, options: ReadOptions) -> Recordings:
    """As `to_recordings` does, but in a `(recordings, y)` pair an entry of y may be a list of spans."""
    is_pair = isinstance(source, tuple) and len(source) == 2 and isinstance(source[1], list | tuple)
    if is_pair and any(isinstance(entry, list | tuple) for entry in source[1]):
        return with_spans(to_recordings(list(source[0]), options), source[1])
    return to_recordings(source, options)


def with_spans(recordings: Recordings, y: Sequence[Any]) -> Recordings:
    """Each recording has one span so far. One that gets no events keeps it, as background."""
    if len(y) != len(recordings):
        raise InputError(f"There are {len(recordings):,} recordings, but y has {len(y):,} entries. {_SPANS}")
    spans = []
    for whole, entry in zip(recordings.spans, y, strict=True):
        if isinstance(entry, list | tuple):
            spans += _checked_spans(whole, entry) or [replace(whole, label=NO_EVENT)]
        else:
            spans.append(replace(whole, label=label_text(entry)))
    return replace(recordings, spans=tuple(spans))


def _checked_spans(whole: Span, given: Iterable[Any]) -> list[Span]:
    spans = []
    for entry in given:
        is_triple = isinstance(entry, list | tuple) and len(entry) == 3
        if not (is_triple and all(isinstance(bound, Integral) for bound in entry[:2])):
            raise InputError(f"{whole.name} has the span {entry!r}. {_SPANS}")
        start, end = map(int, entry[:2])
        if start >= end:
            raise InputError(f"{whole.name} has a span from {start:,} to {end:,}, which is empty. {_SPANS}")
        if start < 0 or end > len(whole):
            raise InputError(f"{whole.name} has {len(whole):,} samples, so {start:,} to {end:,} is not within it.")
        spans.append(replace(whole, start=start, end=end, label=label_text(entry[2]), first_sample=start))
    spans.sort(key=lambda span: span.start)
    if any(one.end > other.start for one, other in pairwise(spans)):
        raise InputError(f"{whole.name} has spans that overlap. A detector answers one event at a time, so part them.")
    return spans
