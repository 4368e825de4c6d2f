"""Recordings to train on, split so that no person, machine or recording stands on both sides."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hcc.errors import listed
from hcc.fitting.splits import assign_folds, length_before_held_out_end
from hcc.ir.arrays import Ints
from hcc.ir.signal_format import SignalFormat

NEVER_HELD_OUT = -1
_MOST_WINDOWS = 8_000  # of the recordings themselves; each set of copies has as many again
_FEWEST_WINDOWS = 50  # that a class may keep, however many classes there are


@dataclass(frozen=True, eq=False)
class RecordingSet:
    """Each array has one entry for each recording. Every recording holds a window."""

    signal: SignalFormat
    samples: tuple[NDArray[Any], ...]  # in the C's type
    classes: Ints
    units: Ints  # its group, or where there are none a number of its own
    folds: Ints  # the fold that holds it out
    final: NDArray[np.bool_]  # whether the final fit sees it: the user's validation recordings stay unseen
    mountings: Ints | None = None  # where the user named several
    scored: NDArray[np.bool_] | None = None  # if its fold is scored on only some

    @cached_property
    def ends(self) -> list[Ints]:
        """Of the windows that training uses: those at which the C classifies, or an even share if they are many."""
        ends = [np.unique(self.signal.window_ends(len(samples))) for samples in self.samples]
        counts = np.bincount(self.classes, [len(own) for own in ends])
        steps = np.ceil(counts / _fair_share(counts)).astype(np.int64)
        return [own[:: steps[index]] for own, index in zip(ends, self.classes, strict=True)]

    @cached_property
    def owners(self) -> Ints:
        """Each window's recording."""
        return np.repeat(np.arange(len(self.samples)), [len(own) for own in self.ends])

    @cached_property
    def answers_per_window(self) -> NDArray[np.float64]:
        """By recording: how many of its answers each window in `ends` stands for."""
        answers = [len(self.signal.answer_positions(len(samples))) for samples in self.samples]
        return np.asarray(np.divide(answers, [len(own) for own in self.ends]))

    @property
    def n_values(self) -> int:
        return sum(samples.size for samples in self.samples)

    @property
    def typical_length(self) -> int:
        """Of an example."""
        return self.signal.window or int(np.median([len(samples) for samples in self.samples]))


def split_recordings(
    signal: SignalFormat,
    samples: Sequence[NDArray[Any]],
    classes: Ints,
    groups: Ints | None,
    labels: Sequence[str],
    seed: int,
) -> tuple[RecordingSet, list[str]]:
    """Cross-validation by group, or else by recording; and notes on the classes that do not allow it."""
    folds, in_one_group = _folds(classes, groups, seed)
    notes = []
    if in_one_group:
        notes.append(f"Only one group has {_listed(in_one_group, labels)}, so validation there is by recording.")

    pieces = list(samples)
    cut = []
    unscored = []
    for recording in np.flatnonzero(np.bincount(classes)[classes] == 1):
        whole = pieces[recording]
        kept = length_before_held_out_end(len(whole), signal.window)
        if signal.window and kept >= signal.window:
            pieces[recording] = whole[:kept]
            pieces.append(whole[kept + signal.window :])
            cut.append(classes[recording])
        else:
            unscored.append(classes[recording])
        folds[recording] = NEVER_HELD_OUT
    if cut:
        notes.append(
            f"There is one recording of {_listed(cut, labels)}, so its end was held out, after a gap of one window. "
            "That flatters the validation accuracy: record each class several times."
        )
    if unscored:
        notes.append(f"There is one short recording of {_listed(unscored, labels)}, so none could be held out.")
    units = np.arange(len(pieces)) if groups is None or in_one_group or cut else groups
    classes = np.concatenate([classes, np.array(cut, dtype=np.int64)])
    folds = np.concatenate([folds, np.full(len(cut), max(folds.max(), 0))])
    return RecordingSet(signal, tuple(pieces), classes, units, folds, np.ones(len(pieces), dtype=bool)), notes


def _folds(classes: Ints, groups: Ints | None, seed: int) -> tuple[Ints, list[int]]:
    """Each recording's fold, such that no class with several lies in one; and the classes that only one group has."""
    by_recording = assign_folds(classes, None, seed)
    if groups is None:
        return by_recording, []
    folds = assign_folds(classes, groups, seed)
    repeated = np.flatnonzero(np.bincount(classes) > 1).tolist()
    in_one_group = []
    for index in [index for index in repeated if np.ptp(folds[classes == index]) == 0]:
        own = np.flatnonzero(classes == index)
        if np.ptp(groups[own]) > 0:  # its groups fell into one fold: keep one for training
            folds[groups == groups[own[0]]] = NEVER_HELD_OUT
        else:
            folds[own] = by_recording[own]
            in_one_group.append(index)
    return folds, in_one_group


def _fair_share(counts: NDArray[Any]) -> float:
    """The most windows that a class may keep. Rare classes keep all of theirs."""
    ordered = np.sort(counts)
    shares = (_MOST_WINDOWS - (np.cumsum(ordered) - ordered)) / np.arange(len(counts), 0, -1)
    return max(float(shares.max()), _FEWEST_WINDOWS)


def _listed(indices: Sequence[int], labels: Sequence[str]) -> str:
    return listed(labels[index] for index in indices)
