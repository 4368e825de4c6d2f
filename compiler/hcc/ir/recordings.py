"""Recordings of a signal, with their labelled spans."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hcc.ir.signal_format import SignalFormat

Samples = NDArray[Any]  # samples × channels

NO_EVENT = "(background)"  # for a detector, the label of what the user left unlabelled

_EXCERPT_HOPS = 8
_EXCERPT_RECORDINGS = 100
_EXCERPT_VALUES = 500_000


@dataclass(frozen=True)
class RecordingSchema:
    """How the training recordings were read, so that later ones are read alike."""

    n_channels: int
    channel_names: tuple[str, ...] | None = None
    rate: float | None = None  # in Hz
    full_scale: float | None = None  # of audio files: 32768 at 16 bits, 1 for floats
    label_column: str | None = None
    group_column: str | None = None
    dropped: tuple[str, ...] = ()  # the columns of --drop, by name or else by number
    kept: tuple[str, ...] = ()  # those of --keep
    n_columns: int | None = None  # of the tables in which those numbers hold
    group_pattern: str | None = None
    label_pattern: str | None = None
    index_name: str | None = None  # of the file that --labels gave, without its folder
    has_row_examples: bool = False  # a table's row is a whole window or event
    is_resampled: bool = False  # files are brought to `rate`
    source_rate: float | None = None  # before that, of files that state none
    background_labels: tuple[str, ...] = ()  # for a detector: those that mean no event


@dataclass(frozen=True)
class Span:
    """The samples `start:end` of one recording."""

    recording: int
    start: int
    end: int
    label: str | None = None
    group: str | None = None  # the person or machine
    # Where it was read, for messages. That may be a whole path, so saved files hold only the short name.
    name: str = field(default="", metadata={"saved": False})  # the file, or the value of the column 'recording'
    first_sample: int = 0  # counted from the start of what `name` names
    short_name: str = ""  # within the user's data; see `Recordings.with_short_names`
    changes: tuple[tuple[int, str], ...] = ()  # of a joined span: each later label, and its offset from `start`

    def __len__(self) -> int:
        return self.end - self.start

    def parts(self) -> Iterator["Span"]:
        """A span for each of its labels."""
        labelled = [(0, self.label), *(change for change in self.changes if change[0] < len(self))]
        ends = [*(offset for offset, _ in labelled[1:]), len(self)]
        for (offset, label), end in zip(labelled, ends, strict=True):
            first = self.first_sample + offset
            yield replace(
                self, start=self.start + offset, end=self.start + end, label=label, first_sample=first, changes=()
            )

    def leads_into(self, other: "Span") -> bool:
        return (self.recording, self.end, self.group) == (other.recording, other.start, other.group)


@dataclass(frozen=True, eq=False)
class Recordings:
    """Unbroken recordings, with labelled spans. A clip is the samples of one span, and its length counts spans.

    All arrays have one type: int16 or int32 where every value is a whole number that fits it, else float32.
    Where that would round a channel of whole numbers, it is float64.
    """

    schema: RecordingSchema
    unbroken: tuple[Samples, ...]
    spans: tuple[Span, ...]
    notes: tuple[str, ...] = ()  # what the user should be told
    warnings: tuple[str, ...] = ()

    @classmethod
    def of_clips(
        cls,
        schema: RecordingSchema,
        clips: Sequence[Samples],
        labels: Sequence[str] | None = None,
        groups: Sequence[str] | None = None,
    ) -> "Recordings":
        """Each clip is a recording with one span."""
        spans = (
            Span(index, 0, len(clip), labels[index] if labels else None, groups[index] if groups else None)
            for index, clip in enumerate(clips)
        )
        return cls(schema, tuple(clips), tuple(spans))

    def __len__(self) -> int:
        return len(self.spans)

    @cached_property
    def clips(self) -> tuple[Samples, ...]:
        return tuple(self.unbroken[span.recording][span.start : span.end] for span in self.spans)

    @cached_property
    def labels(self) -> tuple[str, ...] | None:
        """By span, if every span has one. That of a joined span is its first."""
        return _if_complete([span.label for span in self.spans])

    @cached_property
    def groups(self) -> tuple[str, ...] | None:
        return _if_complete([span.group for span in self.spans])

    @property
    def n_samples(self) -> int:
        return sum(map(len, self.spans))

    def take(self, indices: Iterable[int]) -> "Recordings":
        """Only these spans, and no samples of the others. Neighbours that are both taken stay unbroken."""
        indices = list(indices)
        if indices == list(range(len(self))):
            return self
        runs: list[list[Span]] = []
        previous = None
        for index in indices:
            span = self.spans[index]
            if previous == index - 1 and runs[-1][-1].recording == span.recording:
                runs[-1].append(span)
            else:
                runs.append([span])
            previous = index
        unbroken, spans = [], []
        for number, run in enumerate(runs):
            start = min(span.start for span in run)
            end = max(span.end for span in run)
            unbroken.append(self.unbroken[run[0].recording][start:end])
            spans += [replace(span, recording=number, start=span.start - start, end=span.end - start) for span in run]
        return replace(self, unbroken=tuple(unbroken), spans=tuple(spans))

    def with_clips(self, clips: Sequence[Samples]) -> "Recordings":
        """Other samples for each span, each as a recording of its own."""
        pairs = enumerate(zip(self.spans, clips, strict=True))
        spans = (replace(span, recording=number, start=0, end=len(clip)) for number, (span, clip) in pairs)
        return replace(self, unbroken=tuple(clips), spans=tuple(spans))

    def runs(self) -> list[list[int]]:
        """The spans' indices, together where each starts as the one before ends."""
        runs: list[list[int]] = []
        for index, span in enumerate(self.spans):
            if index and self.spans[index - 1].leads_into(span):
                runs[-1].append(index)
            else:
                runs.append([index])
        return runs

    def joined(self) -> "Recordings":
        """A span for each run, so that its clip is what firmware would be fed, through every change of label."""
        parted = self.parted()
        spans = []
        for run in parted.runs():
            first, *later = (parted.spans[index] for index in run)
            changes = tuple((span.start - first.start, span.label) for span in later if span.label is not None)
            spans.append(replace(first, end=later[-1].end, changes=changes) if later else first)
        return replace(self, spans=tuple(spans))

    def parted(self) -> "Recordings":
        """A span for each label again."""
        if not any(span.changes for span in self.spans):
            return self
        return replace(self, spans=tuple(part for span in self.spans for part in span.parts()))

    def answer_labels(self, signal: SignalFormat) -> tuple[str, ...] | None:
        """For each answer on each clip. A window is held to the label at its middle."""
        if self.labels is None:
            return None
        labels: list[str] = []
        for span, first in zip(self.spans, self.labels, strict=True):
            names = [first, *(label for _, label in span.changes)]
            middles = signal.answer_positions(len(span)) - signal.window // 2
            picks = np.searchsorted([offset for offset, _ in span.changes], middles, side="right")
            labels += (names[pick] for pick in picks.tolist())
        return tuple(labels)

    def with_short_names(self) -> "Recordings":
        """A short name has at most one folder, and none that all the recordings share."""
        paths = [re.split(r"[/\\]", span.name) for span in self.spans]
        kept = 1 if len({tuple(path[:-1]) for path in paths}) == 1 else 2
        spans = (
            replace(span, short_name=span.short_name or "/".join(path[-kept:]))
            for span, path in zip(self.spans, paths, strict=True)
        )
        return replace(self, spans=tuple(spans))

    def excerpt(self, signal: SignalFormat) -> "Recordings":
        """The few training clips that a model keeps: the classes in turn, and only the start of a long one."""
        parted = self.parted()
        if parted is not self and any(len(span) >= signal.window for span in parted.spans):
            return parted.excerpt(signal)
        length = signal.window + _EXCERPT_HOPS * signal.update_interval if signal.window else None
        by_label: dict[str | None, list[int]] = {}
        for index in np.random.default_rng(0).permutation(len(self)).tolist():
            if len(self.spans[index]) >= max(signal.window, 1):
                by_label.setdefault(self.spans[index].label, []).append(index)
        turns = sorted((turn, index) for indices in by_label.values() for turn, index in enumerate(indices))
        order = [index for _, index in turns[:_EXCERPT_RECORDINGS]]
        totals = np.cumsum([self.clips[index][:length].size for index in order])
        count = int(np.searchsorted(totals, _EXCERPT_VALUES, side="right"))
        kept = self.take(order[: max(count, 1)])
        clips = [signal.typed(clip[:length]).copy() for clip in kept.clips]
        return Recordings.of_clips(self.schema, clips, kept.labels)


def _if_complete(names: Sequence[str | None]) -> tuple[str, ...] | None:
    given = tuple(name for name in names if name is not None)
    return given if len(given) == len(names) else None
