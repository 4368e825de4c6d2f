"""The sample rate that time stamps show, and the gaps and jitter in them."""

import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from hcc.data.names import TIME_UNITS, words
from hcc.data.sheet import Sheet
from hcc.errors import InputError, counted
from hcc.ir.arrays import Floats

_SECONDS = dict(zip(TIME_UNITS, (1.0, 1e-3, 1e-6, 1e-9), strict=True))
_SECONDS_SINCE_1970 = 1e9, 4e9  # the years 2001 to 2096
_GAP = 2.5  # typical steps; one lost sample counts as jitter
_JITTER = 0.2  # of a period
_RATE_NOTED, _RATE_REFUSED = 1.02, 1.08  # ratios; 48 kHz is 1.088 times 44.1
_STAMPS_TO_PROVE_A_RATE = 30
_LONGEST_BURST = 0.15  # seconds; samples that trickle in for longer were stamped as they were taken
_STAMPS_TO_FIND_A_UNIT = 100_000


@dataclass(frozen=True)
class Timing:
    name: str  # of the recording or span
    rate: float | None = None
    stamps: int = 0  # how many were measured; none where a header gives the rate
    guessed_unit: str | None = None
    step: float = np.inf  # the typical one, in seconds
    gaps: int = 0
    longest_gap: float = 0.0  # in seconds
    reversals: int = 0  # steps back in time
    jitter: float = 0.0  # the steps' standard deviation, as a share of the period

    def is_break(self, step: float) -> bool:
        return step < 0 or step > _GAP * self.step


def read_times(sheet: Sheet, column: int, expected_rate: float | None) -> tuple[Floats, str | None]:
    """The column in seconds, with NaN where it is unreadable, and the name of its unit if that had to be guessed."""
    cells = sheet.cells[column]
    if not sheet.is_text(column):
        stamps = sheet.numbers(column)
        unit, guessed = _unit(sheet.handle(column), stamps, expected_rate)
        return stamps * _SECONDS[unit], unit if guessed else None
    if cells.dtype.kind != "m":
        with warnings.catch_warnings(action="ignore"):
            dates = pd.to_datetime(cells, errors="coerce", utc=True, format="ISO8601")
            dates = pd.to_datetime(cells, errors="coerce", utc=True, format="mixed") if dates.isna().all() else dates
        cells = dates - pd.Timestamp(0, tz="UTC")  # one origin, so that files can be joined by time
    return cells.dt.total_seconds().to_numpy(dtype=np.float64, na_value=np.nan), None


def measure_timing(seconds: Floats, name: str = "") -> Timing:
    """Stamps may be coarser than the samples, or come in bursts, so the period is a mean and not a median."""
    steps = np.diff(seconds)
    steps = steps[np.isfinite(steps)]
    if not (steps > 0).any():
        return Timing(name)
    forward = steps[steps > 0]
    typical = float(np.median(forward))
    long = forward[forward > _GAP * typical]
    comes_in_bursts = long.sum() > forward.sum() / 2 and len(long) > len(forward) / 50
    are_pauses = (steps != 0).all() and forward.sum() - long.sum() > _LONGEST_BURST * (len(long) + 1)
    if comes_in_bursts and not are_pauses:
        typical = float(np.median(long))
    is_gap = steps > _GAP * typical
    regular = steps[~is_gap & (steps >= 0)]
    return Timing(
        name,
        rate=1 / float(regular.mean()),
        stamps=len(seconds),
        step=typical,
        gaps=int(is_gap.sum()),
        longest_gap=float(steps[is_gap].max(initial=0)),
        reversals=int((steps < 0).sum()),
        jitter=float(regular.std() / regular.mean()),
    )


def common_rate(timings: Sequence[Timing], rate: float | None, source: str, warnings: list[str]) -> float | None:
    """The `rate` that `source` states or, without one, the recordings' median. All must be near it."""
    timed = [(timing.rate, timing) for timing in timings if timing.rate]
    sure = [(own, timing) for own, timing in timed if not 0 < timing.stamps < _STAMPS_TO_PROVE_A_RATE]
    if rate is None:
        if not timed:
            return None
        by_rate = sorted(sure or timed, key=lambda pair: pair[0])
        rate, median = by_rate[len(by_rate) // 2]
        source = f"{median.name} has"
        if median.stamps:
            rate = float(f"{rate:.4g}")
    if not sure:
        return rate
    own, worst = max(sure, key=lambda pair: max(pair[0] / rate, rate / pair[0]))
    ratio = max(own / rate, rate / own)
    mismatch = f"{worst.name} has a rate of {own:.5g} Hz, but {source} {rate:.5g} Hz."
    if ratio > _RATE_REFUSED:
        hint = " If the time stamps are wrong, --drop their column." if worst.stamps else ""
        raise InputError(
            f"{mismatch} The C works at one rate: convert or leave out those that differ, "
            f"or train with --resample HZ, at the device's rate.{hint}"
        )
    if ratio > _RATE_NOTED:
        warnings.append(f"{mismatch} All were taken as {rate:.5g} Hz.")
    return rate


def timing_warnings(timings: Sequence[Timing]) -> list[str]:
    """One warning for each kind of fault, however many recordings have it."""
    found = []
    if guessed := [timing for timing in timings if timing.guessed_unit and timing.rate]:
        found.append(
            f"The time stamps name no unit, and were read as {guessed[0].guessed_unit}, which gives "
            f"about {guessed[0].rate:.3g} Hz. If that is wrong, give --rate."
        )
    if gapped := [timing for timing in timings if timing.gaps]:
        worst = max(gapped, key=lambda timing: timing.longest_gap)
        total = sum(timing.gaps for timing in gapped)
        found.append(
            f"The time stamps have {counted(total, 'gap')}, in {counted(len(gapped), 'recording')}; the longest "
            f"is {worst.longest_gap:.3g} s, in {worst.name}. The samples on both sides of a gap were joined. "
            "If they are separate recordings, number them in a column named 'recording'."
        )
    if reversed_ := [timing.name for timing in timings if timing.reversals]:
        found.append(
            f"Time goes backwards in {counted(len(reversed_), 'recording')}, such as {reversed_[0]}. "
            "The rows were taken in the file's order. Sort them or, if the clock restarts for each recording, "
            "add a column named 'recording'."
        )
    if uneven := [(timing.jitter, timing.name) for timing in timings if timing.jitter > _JITTER]:
        jitter, name = max(uneven)
        found.append(
            f"The time stamps of {counted(len(uneven), 'recording')} have jitter, up to {jitter:.0%} of a period "
            f"in {name}. The samples were taken as evenly spaced, as the C will take them."
        )
    return found


def _unit(name: str, stamps: Floats, expected_rate: float | None) -> tuple[str, bool]:
    """The stamps' unit, and whether that is a guess."""
    for unit, spellings in TIME_UNITS.items():
        if re.search(rf"\b({spellings})\b", words(name)):
            return unit, False
    head = stamps[:_STAMPS_TO_FIND_A_UNIT]
    rates = {unit: measure_timing(head * seconds).rate or 1 / seconds for unit, seconds in _SECONDS.items()}
    if expected_rate:
        return min(rates, key=lambda unit: abs(np.log(rates[unit] / expected_rate))), False
    for unit, seconds in _SECONDS.items():
        is_unix_time = _SECONDS_SINCE_1970[0] < np.nanmin(stamps) * seconds < _SECONDS_SINCE_1970[1]
        if is_unix_time and rates[unit] > 0.01:  # else it is a long uptime in a finer unit
            return unit, False
    # The coarsest unit that gives more than one sample a second.
    return next((unit for unit in rates if rates[unit] > 1.5), "nanoseconds"), True
