"""The spans or the rows of all parts of some data, one after another."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np
import pandas as pd

from hcc.data.parts import Parts
from hcc.data.recordings.background import background_samples
from hcc.data.schema import Table
from hcc.errors import counted
from hcc.ir.arrays import Floats, Ints
from hcc.ir.recordings import Recordings, Samples, Span
from hcc.limits import MAX_MAGNITUDE

Part = TypeVar("Part", Table, Recordings)
PART_NAMES = "training", "validation", "test"
_SOUND_RATE, _SOUND_CHANNELS = 4_000, 2  # at least, and at most


@dataclass(frozen=True, eq=False)
class Examples(ABC, Generic[Part]):
    parts: Parts[Part]

    noun: ClassVar[str]

    @property
    @abstractmethod
    def columns(self) -> Sequence[str]:
        """The names of the channels or features."""

    @property
    @abstractmethod
    def facts(self) -> dict[str, Any]:
        """For JSON."""

    @property
    @abstractmethod
    def lines(self) -> list[tuple[str, str]]:
        """The same for people."""

    @abstractmethod
    def source(self, index: int) -> dict[str, Any]:
        """For JSON: its `name`, and where to find it."""

    @abstractmethod
    def title(self, index: int) -> str:
        """The same for people."""

    def __len__(self) -> int:
        return len(self.labels)

    @cached_property
    def labels(self) -> list[str]:
        return [label for part in self.parts for label in part.labels or ()]

    @cached_property
    def class_sizes(self) -> dict[str, int]:
        return dict(sorted(Counter(self.labels).items()))

    @cached_property
    def classes(self) -> Ints:
        """In the order of `class_sizes`."""
        return np.asarray(
            pd.Index(list(self.class_sizes), dtype=object).get_indexer(pd.Index(self.labels, dtype=object))
        )

    @cached_property
    def group_sizes(self) -> dict[str, int]:
        return dict(sorted(Counter(group for part in self.parts for group in part.groups or ()).items()))

    @cached_property
    def groups(self) -> Ints | None:
        """A part that names none counts as one group."""
        if not self.parts.training.groups:
            return None
        names = [group for part in self.parts for group in part.groups or [""] * len(part.labels or ())]
        return np.asarray(pd.factorize(np.array(names, dtype=object))[0])

    @cached_property
    def part_sizes(self) -> list[int]:
        """In the order of PART_NAMES."""
        parts = self.parts.training, self.parts.validation, self.parts.test
        return [0 if part is None else len(part.labels or ()) for part in parts]

    @cached_property
    def part_numbers(self) -> Ints:
        return np.repeat(np.arange(len(PART_NAMES)), self.part_sizes)

    def part_name(self, index: int) -> str:
        return PART_NAMES[int(self.part_numbers[index])]

    def _counts(self, key: str) -> dict[str, int]:
        return dict(zip((key, f"validation_{key}", f"test_{key}"), self.part_sizes, strict=True))

    def _parts_text(self) -> str:
        return ", ".join(f"{size:,} for {name}" for name, size in zip(PART_NAMES, self.part_sizes, strict=True) if size)

    def _in_part(self, index: int, title: str) -> str:
        """Parts may use the same names."""
        return f"{title} ({self.part_name(index)})" if self.part_numbers[index] else title


@dataclass(frozen=True, eq=False)
class RecordingExamples(Examples[Recordings]):
    window: int  # 0 for events

    noun = "recording"

    @cached_property
    def spans(self) -> list[Span]:
        return [span for part in self.parts for span in part.spans]

    @cached_property
    def clips(self) -> list[Samples]:
        return [clip for part in self.parts for clip in part.clips]

    @cached_property
    def lengths(self) -> Ints:
        return np.array([len(span) for span in self.spans])

    @property
    def rate(self) -> float | None:
        return self.parts.training.schema.rate

    @property
    def is_sound(self) -> bool:
        return (self.rate or 0) >= _SOUND_RATE and len(self.columns) <= _SOUND_CHANNELS

    @property
    def columns(self) -> Sequence[str]:
        schema = self.parts.training.schema
        return schema.channel_names or [f"channel {index}" for index in range(schema.n_channels)]

    @property
    def facts(self) -> dict[str, Any]:
        lengths = self.lengths
        background = {"background_samples": background_samples(self.parts)} if self.parts.detects else {}
        return (
            self._counts("recordings")
            | background
            | {
                "channels": list(self.columns),
                "rate": self.rate,
                "samples": int(lengths.sum()),
                "lengths": {
                    "shortest": int(lengths.min()),
                    "median": int(np.median(lengths)),
                    "longest": int(lengths.max()),
                },
            }
        )

    @property
    def lines(self) -> list[tuple[str, str]]:
        shortest, median, longest = map(self.duration, self.facts["lengths"].values())
        lengths = f"{shortest} each" if shortest == longest else f"{shortest} to {longest}, with a median of {median}"
        background = [("background", f"{self.duration(background_samples(self.parts))} to train on")]
        return [
            ("recordings", self._parts_text()),
            *(background if self.parts.detects else ()),
            ("channels", f"{len(self.columns):,}: {', '.join(self.columns)}"),
            ("rate", f"{self.rate:,g} Hz" if self.rate else "not known"),
            ("lengths", f"{lengths}; {counted(int(self.lengths.sum()), 'sample')} in all"),
        ]

    def source(self, index: int) -> dict[str, Any]:
        span = self.spans[index]
        return {"name": span.name, "first_sample": span.first_sample, "samples": len(span)}

    def title(self, index: int) -> str:
        span = self.spans[index]
        if self._spans_by_name[self.part_numbers[index], span.name] == 1:
            return self._in_part(index, span.name)
        return self._in_part(index, f"{span.name} from {self.moment(index, 0)}")

    def duration(self, samples: int) -> str:
        return f"{samples / self.rate:,.4g} s" if self.rate else counted(samples, "sample")

    def moment(self, index: int, sample: int) -> str:
        """Of a span's sample, counted from the start of its file or named recording."""
        sample += self.spans[index].first_sample
        return f"{round(sample / self.rate, 2):,.10g} s" if self.rate else f"sample {sample:,}"

    @cached_property
    def _spans_by_name(self) -> Counter[tuple[int, str]]:
        return Counter(zip(self.part_numbers.tolist(), (span.name for span in self.spans), strict=True))


@dataclass(frozen=True, eq=False)
class TableExamples(Examples[Table]):
    noun = "row"

    @property
    def columns(self) -> Sequence[str]:
        table = self.parts.training
        return table.feature_names or [f"feature {index + 1}" for index in range(table.features.shape[1])]

    @property
    def facts(self) -> dict[str, Any]:
        return self._counts("rows") | {
            "features": len(self.columns),
            "feature_names": self.parts.training.feature_names,
        }

    @property
    def lines(self) -> list[tuple[str, str]]:
        return [("rows", self._parts_text()), ("features", f"{len(self.columns):,}")]

    def rows(self, indices: Ints) -> Floats:
        """The features of these examples. An infinity, which only test rows may hold, becomes a large number."""
        rows = np.empty((len(indices), len(self.columns)))
        start = 0
        for part in self.parts:
            is_here = (start <= indices) & (indices < start + len(part.features))
            rows[is_here] = part.features[indices[is_here] - start]
            start += len(part.features)
        return np.asarray(rows.clip(-MAX_MAGNITUDE, MAX_MAGNITUDE, out=rows))

    def source(self, index: int) -> dict[str, Any]:
        row = index
        for table in self.parts:
            if row < len(table.features):
                break
            row -= len(table.features)
        assert table.lines is not None
        return {"name": str(table.lines[row]), "file": table.files[row] if table.files else None}

    def title(self, index: int) -> str:
        source = self.source(index)
        line = f"line {source['name']}"
        return self._in_part(index, f"{source['file']}, {line}" if source["file"] else line)
