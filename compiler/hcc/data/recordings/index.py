"""The index says what each file holds. A layout, which is a way to keep recordings, is a function that fills it."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from hcc.data.file_names import NamePattern, labels_from_names
from hcc.data.folders import DataFile, without_archive_suffix
from hcc.data.parts import PARTS, TRAINING, part_named, parts_by_folder
from hcc.data.recordings.recording import ReadOptions

_SERIES_SUFFIXES = ".ts", ".arff"
_MANY_NAMES = 8
_FEW_CLIPS = 5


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
        if options.detects and not known and _is_one_kind_of_event(own, labels, options):
            labels = (without_archive_suffix(own[0].path_parts[-2]),) * len(own)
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


def _is_one_kind_of_event(files: Sequence[DataFile], by_name: Sequence[str], options: ReadOptions) -> bool:
    """A wake word's clips lie in one folder, and their names tell who spoke, or nothing at all."""
    counts = Counter(by_name)
    if len(counts) < 2 or len({file.name.parent for file in files}) > 1:
        return False
    if options.group_pattern:
        pattern = NamePattern("--group-pattern", options.group_pattern)
        if all(pattern.find(file) == label for file, label in zip(files, by_name, strict=True)):
            return True
    return len(counts) >= _MANY_NAMES and 2 * sum(count < _FEW_CLIPS for count in counts.values()) > len(counts)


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
