"""Read a table whose rows are samples: its channels, its unbroken recordings and their labelled spans."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import pandas as pd

from hcc import limits
from hcc.data.cells import usable_rows
from hcc.data.folders import DataFile
from hcc.data.formats import read_sheet
from hcc.data.guesses import guess_column
from hcc.data.recordings import stretches
from hcc.data.recordings.recording import ReadOptions, Recording, narrowed
from hcc.data.recordings.timing import Timing, measure_timing, read_times
from hcc.data.sheet import Sheet
from hcc.data.spelling import unify_accents
from hcc.errors import InputError, counted, listed
from hcc.ir.arrays import Bools, Floats, Ints
from hcc.ir.recordings import NO_EVENT, RecordingSchema, Span

WIDE = 16  # a row of so many values may be a window
_HEAD_ROWS = 1000
_ROWS_A_TAG = 10
_NUMBER = r"([-+]?\d*[.,]?\d+)"
_FIRST_IN_TEXT = re.compile(rf"^\D{{0,24}}?{_NUMBER}(?:\D.{{0,40}})?$")
_LAST_IN_TEXT = re.compile(rf"^.{{0,40}}[\s=>\]|]{_NUMBER}$")  # after a count or a time, as in [12] 0.5
_HEXADECIMAL = re.compile(r"0[xX][\da-fA-F]+")


@dataclass
class _Columns:
    channels: list[int]
    label: int | None
    group: int | None
    recording: int | None
    sessions: list[int]  # other columns, such as 'trial', whose change starts a recording
    time: int | None = None


def read_samples_sheet(file: DataFile, options: ReadOptions, notes: list[str]) -> Sheet:
    like = options.like or RecordingSchema(0)
    expected = options.expected_names(like.label_column, *like.channel_names or ())
    sheet = read_sheet(file, expected, limits.MAX_SAMPLES, may_have_tags=True)
    notes += sheet.notes
    return sheet


def read_table_recordings(sheet: Sheet, options: ReadOptions, notes: list[str], may_part: bool) -> list[Recording]:
    """With `may_part`, a recording also ends at a long gap in time, and an event at a marker line."""
    if like := options.like:
        options = with_columns_of(like, sheet, options, by_number=sheet.width == like.n_columns)
    columns = _find_columns(sheet, options, notes)
    roles = columns.label, columns.group, columns.recording, *columns.sessions
    keys = {column: column_texts(sheet, column) for column in roles if column is not None}
    if options.like:  # new recordings need no labels
        keys = {column: texts for column, texts in keys.items() if (texts != "").any()}
    required = [columns.recording] if options.ignore_labels else [columns.label, columns.group, columns.recording]
    needed = {column: texts for column, texts in keys.items() if column in required}
    if options.detects and columns.label in needed:  # a blank label is background
        del needed[columns.label]

    samples = np.column_stack([sheet.numbers(column) for column in columns.channels])
    bad = ~(np.abs(samples) <= limits.MAX_MAGNITUDE)
    rows = np.flatnonzero(~bad.any(axis=1))  # a row that lacks only its label stays, in no span
    starts = _span_starts(sheet, [texts.codes[rows] for texts in keys.values()], len(rows))
    seconds, unit = None, None
    if columns.time is not None:
        seconds, unit = read_times(sheet, columns.time, options.unstated_rate)
        seconds = seconds[rows]
    breaks: set[int] = set()
    is_marker = np.zeros(len(bad), dtype=bool)
    if may_part and columns.recording is None:
        breaks, is_marker = _breaks(sheet, bad, starts, seconds, options.events, notes)
    blanks = {column: np.asarray(texts == "") & ~is_marker for column, texts in needed.items()}
    bad[is_marker] = False
    _, dropped = usable_rows(
        sheet,
        columns.channels,
        bad,
        blanks,
        training=not options.like,
        drop_missing=options.drop_missing,
        can_drop=not options.ignore_labels,
    )
    notes += dropped
    samples = narrowed(samples[rows] if len(rows) < len(samples) else samples)
    starts = sorted({*starts, *breaks}) if len(rows) else []

    common = Recording(
        samples,
        sheet.source,
        channel_names=sheet.names_of(columns.channels),
        label_column=column_handle(sheet, columns.label, options.label),
        group_column=column_handle(sheet, columns.group, options.group),
        dropped=column_handles(sheet, options.drop),
        kept=column_handles(sheet, options.keep),
        n_columns=sheet.width,
    )
    recordings: list[Recording] = []
    origin = 0  # of the recording that is being extended
    previous_cells = None
    timing = Timing(sheet.source)  # of the span before
    for start, end in pairwise([*starts, len(rows)]):
        cells: dict[int | None, str] = {column: str(texts[rows[start]]) for column, texts in keys.items()}
        is_complete = all(cells[column] for column in needed)
        label = cells.pop(columns.label, None)
        if label == "" and options.detects:
            label = NO_EVENT
        name = sheet.source if len(starts) == 1 else f"{sheet.source} from row {sheet.cells.index[rows[start]]}"
        clock_jumps = seconds is not None and start > 0 and timing.is_break(seconds[start] - seconds[start - 1])
        if cells != previous_cells or clock_jumps or start in breaks:
            origin = start
            previous_cells = cells
            group = cells.get(columns.group, "").removesuffix(".0") or None
            own_name = cells.get(columns.recording)
            recordings.append(replace(common, name=name, group=group, own_name=own_name, spans=[], timings=[]))
        recordings[-1].samples = samples[origin:end]
        recordings[-1].seconds = None if seconds is None else seconds[origin:end]
        if is_complete:
            recordings[-1].spans.append(Span(0, start - origin, end - origin, label))
        if is_complete and seconds is not None:
            timing = replace(measure_timing(seconds[start:end], name), guessed_unit=unit)
            recordings[-1].timings.append(timing)
    return [recording for recording in recordings if recording.spans]


def _breaks(
    sheet: Sheet, bad: Bools, starts: list[int], seconds: Floats | None, events: bool, notes: list[str]
) -> tuple[set[int], Bools]:
    """The usable rows at which a new recording starts, and which of all rows only mark that."""
    breaks, pauses = stretches.gaps(seconds)
    is_marker = np.zeros(len(bad), dtype=bool)
    causes = "gaps in time"
    if events:
        rows = np.flatnonzero(~bad.any(axis=1))
        no_numbers = np.asarray(bad.all(axis=1))
        marked = stretches.after_markers(sheet, rows, no_numbers)
        certain = [*starts, *breaks]
        found = stretches.event_starts([*marked, *pauses], certain, len(rows))
        if found is None and marked:
            notes.append(
                f"{sheet.source}: its blank or marker lines do not part it into several events of like length, and "
                "were skipped. If they do end events, number those in a column named 'recording'."
            )
        if found is not None and marked:
            is_marker = no_numbers
            causes = "blank or marker lines"
        breaks += found or []
    if new := set(breaks) - set(starts):
        notes.append(f"{sheet.source}: {causes} part it into {counted(len(starts) + len(new), 'recording')}.")
    return set(breaks), is_marker


def _find_columns(sheet: Sheet, options: ReadOptions, notes: list[str]) -> _Columns:
    like = options.like
    if like:
        label = sheet.find(options.label or like.label_column or "label")
        group_name = options.group or like.group_column
        kept, dropped = sheet.find_all(options.keep), sheet.find_all(options.drop)
    else:
        label = sheet.require(options.label, "--label") if options.label else sheet.named("label")
        group_name = options.group
        kept, dropped = sheet.find_all(options.keep, "--keep"), sheet.find_all(options.drop, "--drop")
    label = sheet.label if label is None else label
    group = sheet.find(group_name) if group_name else None
    if like and sheet.names is None and len(sheet.usable(dropped)) == like.n_channels:
        label = group = None  # by position, they would be channels
    columns = _Columns([], label, group, sheet.named("recording"), sessions=[])
    available = sheet.usable({label, group, columns.recording, *dropped})
    if like and like.channel_names and sheet.names_of(available):
        columns.channels = sheet.match(like.channel_names)
    elif like and len(available) == like.n_channels:
        columns.channels = available

    classes = np.zeros(len(sheet.cells), dtype=np.int64) if label is None else pd.factorize(sheet.cells[label])[0]
    undecided = [column for column in available if column not in {*kept, *columns.channels}]
    guessed = {column: guess_column(sheet, column, classes, in_time_order=True) for column in undecided}
    guesses = {column: guess for column, guess in guessed.items() if guess}
    left_out = {column: guess for column, guess in guesses.items() if guess.leave_out}
    times = [column for column, guess in left_out.items() if guess.is_time]
    columns.time = max(times, key=lambda column: sheet.cells[column].iloc[:1000].nunique(), default=None)
    columns.sessions = [column for column, guess in left_out.items() if guess.group_rank is not None]
    if columns.sessions and not (like or options.group or options.group_pattern):
        columns.group = min(columns.sessions, key=lambda column: guesses[column].group_rank or 0)
    texts = [column for column in undecided if column not in guesses and sheet.is_text(column)]
    columns.channels = columns.channels or [column for column in available if column not in {*left_out, *texts}]
    if not like:
        for column in texts:
            _refuse_hidden_readings(sheet, column)
        notes += [f"{sheet.source}: {sheet.title(column)} holds no numbers, and was left out." for column in texts]
        for column, guess in guesses.items():
            effect = ", and it groups the recordings" if column == columns.group else ""
            if guess.from_values_alone or not guess.is_time:
                notes.append(guess.explained(sheet, column, "channel", effect))

    if not columns.channels:
        raise InputError(f"{sheet.source} has no channels. It needs a column of numbers for each.")
    way_out = "If each row is a whole window or event, give its number of channels with --channels N."
    limits.require_at_most(len(columns.channels), limits.MAX_CHANNELS, f"channels in {sheet.source}", way_out)
    sheet.require_distinct(sheet.names_of(columns.channels))
    return columns


def _refuse_hidden_readings(sheet: Sheet, column: int) -> None:
    """A column of text is left out. It must not hold a reading, nor say which sensor each row is from."""
    head = sheet.cells[column].dropna().iloc[:_HEAD_ROWS].astype(str)
    changes = float((head != head.shift()).iloc[1:].mean())
    holds_readings = _vary(head, _FIRST_IN_TEXT) or _vary(head, _LAST_IN_TEXT) or all(map(_HEXADECIMAL.fullmatch, head))
    leave_out = f"or leave it out with {sheet.option('--drop', column)}."
    if changes > 0.5 and holds_readings:
        raise InputError(
            f"{sheet.place(0, column)}: {head.iloc[0]!r} holds a number among other text, like most of that column. "
            f"Write a row for each sample, of plain numbers, {leave_out}"
        )
    if changes > 0.9 and len(head) >= _ROWS_A_TAG * head.nunique():
        raise InputError(
            f"{sheet.source}: {sheet.title(column)} takes turns among {listed(head.unique())}, so the rows seem "
            f"to come from several sensors. Put all channels of a sample in one row, {leave_out}"
        )


def _vary(texts: "pd.Series[str]", number: re.Pattern[str]) -> bool:
    """Whether nearly all hold such a number, and it does not just count up."""
    numbers = pd.to_numeric(texts.str.extract(number)[0].str.replace(",", "."), errors="coerce")
    return bool(numbers.notna().mean() > 0.9) and not numbers.dropna().is_monotonic_increasing


def _span_starts(sheet: Sheet, keys: list[Ints], length: int) -> list[int]:
    changes = np.zeros(max(length - 1, 0), dtype=bool)
    for codes in keys:
        changes |= codes[1:] != codes[:-1]
    starts = np.flatnonzero(changes) + 1
    way_out = "A new one starts wherever the label or the column 'recording' changes: keep each one's rows together."
    limits.require_at_most(len(starts) + 1, limits.MAX_RECORDINGS, f"recordings in {sheet.source}", way_out)
    return [0, *starts.tolist()]


def column_handle(sheet: Sheet, column: int | None, asked: str | None) -> str | None:
    """How to find the column in later files. Without a header, "last" must stay "last"."""
    if column is None:
        return None
    return sheet.handle(column) if sheet.names else asked


def column_handles(sheet: Sheet, asked: Sequence[str]) -> tuple[str, ...]:
    return tuple(map(sheet.handle, sorted(sheet.find_all(asked))))


def with_columns_of(like: RecordingSchema, sheet: Sheet, options: ReadOptions, by_number: bool) -> ReadOptions:
    """With the --drop and --keep of training, unless others are given. `by_number` if the columns are in its order."""

    def present(handles: Sequence[str]) -> list[str]:
        return [handle for handle in handles if by_number or sheet.named(handle) is not None]

    return replace(options, drop=options.drop or present(like.dropped), keep=options.keep or present(like.kept))


def column_texts(sheet: Sheet, column: int) -> "pd.Categorical[str]":
    cells = sheet.cells[column]
    if pd.api.types.infer_dtype(cells) != "string":
        cells = pd.Series(sheet.texts(column), dtype=object)  # as written: "01" and "1" differ
    codes, distinct = pd.factorize(cells)
    texts = [*unify_accents([text.strip() for text in distinct]), ""]  # an empty cell has the code -1
    return pd.Categorical(texts)[codes]
