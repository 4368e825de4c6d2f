"""Recordings as firmware is fed them: unbroken, whatever their labels do."""

from collections.abc import Collection
from itertools import groupby

from hcc.ir.listening import Event, Piece, Stream
from hcc.ir.recordings import Recordings


def streams_of(recordings: Recordings, event_labels: Collection[str]) -> list[Stream]:
    """A stream for each recording that has a span. A span with any other label is background."""
    streams = []
    for number, group in groupby(recordings.parted().spans, key=lambda span: span.recording):
        spans = sorted(group, key=lambda span: span.start)
        first = spans[0]
        name = first.short_name or f"recording {number + 1}"
        events = (Event(span.start, span.end, span.label or "") for span in spans if span.label in event_labels)
        piece = Piece(0, name, first.first_sample - first.start)
        streams.append(Stream(name, recordings.unbroken[number], tuple(events), (piece,)))
    return streams
