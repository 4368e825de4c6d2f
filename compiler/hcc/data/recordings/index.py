"""The index says what each file holds. A layout, which is a way to keep recordings, is a function that fills it."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from hcc.data.file_names import NamePattern, labels_from_names
from hcc.data.folders import DataFile
from hcc.data.parts import PARTS, TRAINING, part_named, parts_by_folder
from hcc.data.recordings.recording import ReadOptions

_SERIES_SUFFIXES = ".ts", ".arff"


@dataclass(frozen=True)
class Entry:
    """A row of the index. It covers `start:end` of a file or, with no `end`, all."""

    file: DataFile
    label: str | None
    group: str | None = None
    part: str | None = None  # None leaves it to the file's folder
    start: float = 0
    end: float | None = None
    in_seconds: bool = True  # otherwise `start` and `end` are as Edge Impulse counts them
    is_guess: bool = False  # the label comes from a name, and yields to the file's own labels


Index = dict[DataFile, list[Entry]]


def by_file(entries: Iterable[Entry]) -> Index:
    index = defaultdict(list)
    for entry in entries:
        index[entry.file].append(entry)
    return dict(index)


def index_by_names(files: Sequence[DataFile], options: ReadOptions, warnings: list[str]) -> list[Entry]:
    """Labels from the names of files or folders, and the parts from folders named for them."""
    if options.is_background:
        return [Entry(file, None, is_guess=True) for file in files]
    parts = _parts_of_series(files) or parts_by_folder(files, warnings)
    pattern = NamePattern("--label-pattern", options.label_pattern) if options.label_pattern else None
    entries: list[Entry] = []
    for part in PARTS:
        own = [file for file in parts if parts[file] == part]
        known = options.known_labels or {entry.label or "" for entry in entries}
        labels = labels_from_names([without_export_id(file) for file in own], known)
        for file, label in zip(own, labels, strict=True):
            entry = Entry(file, label, part=part, is_guess=True)
            if pattern:
                found = pattern.find(file) if options.like else pattern.require(file)
                if found in known or (found and label not in options.known_labels):
                    entry = Entry(file, found, part=part)
            entries.append(entry)
    if len(entries) == 1 and entries[0].is_guess and entries[0].label not in options.known_labels:
        return [replace(entries[0], label=None)]
    return entries


def _parts_of_series(files: Sequence[DataFile]) -> dict[DataFile, str]:
    """Archives of time series keep NAME_TRAIN.ts beside NAME_TEST.ts."""
    series = [file for file in files if file.suffix in _SERIES_SUFFIXES]
    parts = {file: part for file in series if (part := part_named(re.split(r"[ ._-]", file.stem)[-1]))}
    return parts if len(parts) == len(files) and TRAINING in parts.values() else {}


def without_export_id(file: DataFile) -> DataFile:
    """Edge Impulse names a file LABEL.ID.json, with more dots in the ID."""
    if file.suffix in (".json", ".cbor") or ".ingestion-" in file.name.name:
        return replace(file, name=file.name.with_stem(file.name.name.split(".")[0]))
    return file
