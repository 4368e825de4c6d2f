"""Read recordings for a detector: as the streams that it is judged on, with a few of their hops as rows."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from hcc.data.recordings.laying import is_laid, laid_streams
from hcc.data.recordings.recording import ReadOptions
from hcc.data.recordings.takes import Take, part_of, takes_of, to_background, to_spanned
from hcc.data.schema import Schema, Table
from hcc.errors import InputError
from hcc.ir.detection import DetectorFormat
from hcc.ir.listening import Stream
from hcc.ir.recordings import Recordings, RecordingSchema

_EXCERPT_HOPS = 100
_EXCERPTS = 40
_SECONDS_AFTER_A_CLIP = 1  # an answer comes some time after its event


def read_streams(source: Any, like: Schema, signal: DetectorFormat, background: Any = None, **asked: Any) -> Table:
    """`asked` are fields of ReadOptions. With `ignore_labels`, each recording is a stream as it is."""
    schema = like.recording_schema
    assert schema
    known = (*like.labels, *schema.background_labels)
    options = ReadOptions(events=True, detects=True, like=schema, known_labels=known, **asked)
    parts = []
    takes = []
    if source is not None:
        parts.append(to_spanned(source, replace(options, events=not options.ignore_labels)))
        if parts[0].labels is None and not options.ignore_labels:
            raise InputError(
                "These recordings have no labels, so hits cannot be told from false alarms. Label them as for "
                "training or, if they hold no event, give them as --test-background."
            )
        takes += takes_of(parts[0], like.labels)
    if background is not None:
        parts.append(to_background(background, options))
        takes += takes_of(parts[-1], ())
    if options.ignore_labels:
        streams = [_with_time_to_answer(take, signal) for take in takes]
    else:
        streams = laid_streams(takes, signal, seed=0)
    notes = tuple(text for part in parts for text in part.notes)
    warnings = tuple(text for part in parts for text in part.warnings)
    return replace(table_of(streams, schema, signal), notes=notes, warnings=warnings)


def table_of(streams: Sequence[Stream], schema: RecordingSchema, signal: DetectorFormat) -> Table:
    hops = excerpt_of(streams, schema, signal)
    features = np.zeros((signal.answer_counts(hops.clips).sum(), 1), dtype=np.float32)
    return Table(features, recordings=hops, streams=tuple(streams))


def excerpt_of(streams: Sequence[Stream], schema: RecordingSchema, signal: DetectorFormat) -> Recordings:
    """Short clips from all over the streams."""
    length = signal.window + _EXCERPT_HOPS * signal.hop
    starts = [
        (stream.samples, start)
        for stream in streams
        for start in range(0, len(stream.samples) - signal.window + 1, length)
    ]
    if not starts:
        raise InputError(f"Every recording is shorter than {signal.window:,} samples. Give a longer one.")
    picked = np.unique(np.linspace(0, len(starts) - 1, _EXCERPTS).astype(int))
    clips = [np.array(samples[start : start + length]) for samples, start in (starts[index] for index in picked)]
    return Recordings.of_clips(schema, clips)


def streams_within(streams: Sequence[Stream], most_values: int) -> tuple[Stream, ...]:
    """The same share of the start of each. It ends where a clip or a pause between events does."""
    share = most_values / sum(stream.samples.size for stream in streams)
    if share >= 1:
        return tuple(streams)
    kept = []
    for stream in streams:
        end = int(share * len(stream.samples))
        if is_laid(stream):
            end = max(piece.start for piece in stream.pieces if piece.start <= end and piece.is_pause)
        end = min([end, *(event.start for event in stream.events if event.start < end < event.end)])
        kept.append(part_of(stream, 0, end))
    return tuple(stream for stream in kept if len(stream.samples))


def _with_time_to_answer(take: Take, signal: DetectorFormat) -> Stream:
    """After a clip, its last sample is held."""
    stream = take.stream
    if len(take) > signal.longest_clip:
        return stream
    after = round(_SECONDS_AFTER_A_CLIP * signal.hertz)
    return replace(stream, samples=np.pad(stream.samples, ((0, after), (0, 0)), mode="edge"))
