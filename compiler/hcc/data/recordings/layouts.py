"""Fill the index from every layout that the files show, and turn its rows into spans."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from hcc.data.folders import DataFile
from hcc.data.parts import TRAINING
from hcc.data.recordings import edge_impulse
from hcc.data.recordings.index import Entry, Index, by_file, index_by_names
from hcc.data.recordings.lists import FileFinder, index_by_table, index_by_tracks, is_index, parts_by_lists
from hcc.data.recordings.recording import ReadOptions, Recording, Remarks
from hcc.data.recordings.resample import own_rate
from hcc.data.recordings.sensors import with_sensors_joined
from hcc.errors import InputError, counted
from hcc.ir.recordings import NO_EVENT, Span

_NOISE_FOLDER = "_background_noise_"  # beside lists of clips, it holds long recordings to mix in
_PAST_THE_END = 0.05  # seconds by which a span may overshoot its recording, from rounding


@dataclass(frozen=True)
class Layout:
    index: Index  # of the files to read, in their order; every entry has its part
    table: DataFile | None  # the user's own index


def find_layout(listing: Sequence[DataFile], paths: Sequence[Path], options: ReadOptions, remarks: Remarks) -> Layout:
    table = _users_index(listing, paths, options)
    files = edge_impulse.data_files(listing, remarks.notes)
    if options.labels or table:
        apart = table or DataFile.at(Path(options.labels or ""))
        files = [file for file in files if file.path_parts != apart.path_parts]
    tracked, tracks = index_by_tracks(files)
    listed_parts, lists = parts_by_lists([file for file in files if file not in tracks], remarks.warnings)
    files = [file for file in files if file not in tracks and file not in lists]
    if not files:
        raise InputError(f"{paths[0]} holds labels, but no recordings. Name the folder that holds both.")
    if lists:
        files = _in_the_lists(files, listed_parts, remarks)
    files = with_sensors_joined(files, options, remarks)

    described = by_file(tracked) | by_file(edge_impulse.index_by_lists(listing, options, remarks.notes))
    if table:
        described = _by_table(table, files, options, remarks)
        files = [file for file in files if file in described] or files
    on_names: list[str] = []
    named = by_file(index_by_names(files, options, on_names))
    if any(file not in described for file in files):
        remarks.warnings += on_names
    if tracked and not options.like:
        _require_tracks(named, described)
    index = {}
    for file in files:
        part = listed_parts.get(file) or (named[file][0].part if file in named else TRAINING)
        if file in described:
            index[file] = [replace(entry, part=entry.part or part) for entry in described[file]]
        elif file in named:
            index[file] = [replace(entry, part=part) for entry in named[file]]
    return Layout(index, table)


def _users_index(listing: Sequence[DataFile], paths: Sequence[Path], options: ReadOptions) -> DataFile | None:
    """That of --labels. Later data for a model may have one of the same name, in its folder or beside it."""
    label_column = options.label or (options.like.label_column if options.like else None)
    if options.labels:
        given = DataFile.at(Path(options.labels))
        return given if is_index(given, label_column) else None
    name = options.like.index_name if options.like else None
    if not name:
        return None
    inside = [file for file in listing if file.name.name == name]
    beside = paths[0].parent / name
    candidates = inside or ([DataFile.at(beside)] if beside.is_file() else [])
    return next((file for file in candidates if is_index(file, label_column)), None)


def _by_table(table: DataFile, files: Sequence[DataFile], options: ReadOptions, remarks: Remarks) -> Index:
    entries, absent = index_by_table(table, FileFinder(files), options)
    index = by_file(entries)
    unlisted = [file for file in files if file not in index]
    if not options.labels:
        if not index or (unlisted and options.ignore_labels):
            return {}
        remarks.notes.append(f"{table.name} was read as the index, as in training.")
    if unlisted and (absent or not index):
        instead = f", but it does name {absent[0]!r}, which is not among the data" if absent else ""
        raise InputError(
            f"{table.name} does not name {unlisted[0].name}{instead}. "
            "Correct the index, or keep only the files that it names."
        )
    if unlisted:
        remarks.warnings.append(
            f"Left out {counted(len(unlisted), 'file')} that {table.name} does not name, such as {unlisted[0].name}."
        )
    if absent and not options.like:
        remarks.warnings.append(
            f"{table.name} has {counted(len(absent), 'row')} for files that the data lacks, such as {absent[0]!r}."
        )
    return index


def _in_the_lists(files: list[DataFile], parts: dict[DataFile, str], remarks: Remarks) -> list[DataFile]:
    clips = [file for file in files if file.name.parent.name != _NOISE_FOLDER]
    if len(clips) < len(files):
        remarks.notes.append(f"The folder {_NOISE_FOLDER} is no class, and was left out. Rename it to make it one.")
    if unlisted := [file for file in clips if file not in parts]:
        remarks.warnings.append(
            f"Left out {counted(len(unlisted), 'file')} that no list names, such as {unlisted[0].name}."
        )
    return [file for file in clips if file in parts]


def _require_tracks(named: Index, described: Index) -> None:
    """A recording whose track is missing would become a class."""
    labels = {entry.label for entries in described.values() for entry in entries}
    folders = {file.name.parent for file in described}
    for file, [entry] in named.items():
        if file not in described and file.name.parent in folders and entry.is_guess and entry.label not in labels:
            raise InputError(
                f"{file.name} has no label track, though others beside it have. Add {file.stem}.txt, with a start, "
                "an end and a label on each line, or move the recording out. "
                "With --detect, an empty track means no event."
            )


def spans_of(recording: Recording, entries: list[Entry], options: ReadOptions) -> list[tuple[Span, Entry]]:
    """Each span with the row of the index that gave it."""
    first = entries[0]
    has_own_events = options.events and first.in_seconds and first.end is not None
    if first.is_guess or (options.ignore_labels and not has_own_events):
        return [(replace(span, label=span.label or first.label), first) for span in recording.spans]
    if options.detects and not any(entry.label for entry in entries):  # an empty label track
        return [(replace(span, label=NO_EVENT), first) for span in recording.spans]
    if all(entry.end is None for entry in entries):
        if first.in_seconds and len(set(entries)) > 1:
            raise InputError(
                f"The index lists {recording.name} twice, differently. Keep one row, or give each its span."
            )
        return [(replace(span, label=first.label), first) for span in recording.spans if first.label]
    if first.in_seconds:
        bounds = [_in_samples(entry, recording, options) for entry in entries]
    else:
        bounds = edge_impulse.bounds_in_samples(entries, recording)
    return _later_wins(bounds, entries)


def _in_samples(entry: Entry, recording: Recording, options: ReadOptions) -> tuple[int, int]:
    rate = own_rate(recording) or options.unstated_rate
    if rate is None:
        raise InputError(
            f"The labels of {recording.name} are in seconds, but it does not show its rate. Add --rate HZ."
        )
    count = len(recording.samples)
    times = np.array([entry.start, np.inf if entry.end is None else entry.end])
    elapsed = None if recording.seconds is None else recording.seconds - recording.seconds[0]
    duration = count / rate if elapsed is None else elapsed[-1] + 1 / rate
    latest = times[np.isfinite(times)].max()
    if latest > duration + max(_PAST_THE_END, 2 / rate):
        raise InputError(
            f"{recording.name} lasts {duration:.6g} s, but its label {entry.label!r} reaches {latest:.6g} s. "
            "Give each span in seconds from the start of its file."
        )
    positions = np.rint(times * rate) if elapsed is None else np.searchsorted(elapsed, times - 0.5 / rate)
    start, end = np.minimum(positions, count)
    return int(start), int(end)


def _later_wins(bounds: list[tuple[int, int]], entries: list[Entry]) -> list[tuple[Span, Entry]]:
    """Where spans overlap, a sample belongs to the one that is listed later."""
    edges = np.unique(bounds)
    owners = np.full(len(edges), -1)  # of the samples from each edge to the next
    for number, own in enumerate(bounds):
        first, last = np.searchsorted(edges, own)
        owners[first:last] = number
    changes = np.flatnonzero(np.diff(owners, prepend=-1))
    return [
        (Span(0, int(edges[first]), int(edges[last]), entries[owners[first]].label), entries[owners[first]])
        for first, last in pairwise(changes)
        if owners[first] >= 0 and entries[owners[first]].label
    ]
