"""The windows or events of the recordings and of their varied copies, as the rows of a table."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hcc.ir.arrays import Bools, Floats, Ints
from hcc.ir.signal_format import in_batches
from hcc.stages.stream.levels import LevelScale
from hcc.train.auto.user_teacher import MatchedTeacher
from hcc.train.signals.augmentation import Augmentation
from hcc.train.signals.splits import NEVER_HELD_OUT, RecordingSet
from hcc.train.window_teacher import taught_classes

_MOST_VALUES = 48_000_000  # in the recordings and all their copies
_MOST_ROWS = 32_000
_UNVARIED = Augmentation()


@dataclass(frozen=True, eq=False)
class WindowSet:
    """The originals' rows come first, and only they are scored. A copy belongs to its original's fold."""

    originals: RecordingSet
    class_weights: Floats  # what an answer of each class counts for
    copies: tuple[RecordingSet, ...] = ()
    augmentation: Augmentation = _UNVARIED  # that made the copies, or would have if memory had allowed any
    teacher: MatchedTeacher | None = None  # the user's; it gives the classes of all rows but the originals'
    parts_mountings: bool = False  # a discriminant then has a mean for each class in each mounting

    @property
    def sets(self) -> tuple[RecordingSet, ...]:
        taught = () if self.teacher is None else (self.originals,)  # again, with the teacher's classes
        return self.originals, *taught, *self.copies

    @property
    def n_classes(self) -> int:
        return len(self.class_weights)

    @property
    def n_originals(self) -> int:
        return len(self.originals.owners)

    @property
    def n_unvaried(self) -> int:
        """The rows that come before the copies'."""
        return self.n_originals * (len(self.sets) - len(self.copies))

    @cached_property
    def owners(self) -> Ints:
        return np.concatenate([each.owners for each in self.sets])

    @cached_property
    def classes(self) -> Ints:
        labelled = self.originals.classes[self.owners]
        if self.teacher is None:
            return labelled
        window = self.originals.signal.window
        answers = [taught_classes(self.teacher, window, each.samples, each.ends) for each in self.sets[1:]]
        taught = np.concatenate([labelled[: self.n_originals], *answers])
        return np.where(taught < 0, labelled, taught)

    @property
    def n_modes(self) -> int:
        """The means that a discriminant has for one class."""
        mountings = self.originals.mountings
        return 1 if mountings is None or not self.parts_mountings else int(mountings.max()) + 1

    @cached_property
    def modes(self) -> Ints:
        """Each row's mean, where those of one class have consecutive numbers."""
        if self.originals.mountings is None or not self.parts_mountings:
            return self.classes
        return self.classes * self.n_modes + self.originals.mountings[self.owners]

    @cached_property
    def weights(self) -> Floats:
        answers = np.concatenate([each.answers_per_window[each.owners] for each in self.sets])
        return np.asarray(answers * self.class_weights[self.classes])

    @cached_property
    def folds(self) -> list[int]:
        """With nothing to hold out, the one fold is scored on its training rows."""
        return sorted(set(self.originals.folds[self._is_scored].tolist()) - {NEVER_HELD_OUT}) or [NEVER_HELD_OUT]

    @cached_property
    def scored_rows(self) -> Ints:
        return np.concatenate([self.held_out(fold) for fold in self.folds])

    def held_out(self, fold: int) -> Ints:
        return np.flatnonzero(((self.originals.folds == fold) & self._is_scored)[self.originals.owners])

    @property
    def _is_scored(self) -> Bools:
        scored = self.originals.scored
        return np.ones(len(self.originals.folds), dtype=bool) if scored is None else scored

    def training_rows(self, fold: int | None) -> Ints:
        """None stands for the final fit."""
        seen = self.originals.final if fold in (None, NEVER_HELD_OUT) else self.originals.folds != fold
        return np.flatnonzero(seen[self.owners])

    def accuracy(self, predicted: Sequence[Ints]) -> float:
        """Of the classes predicted for each fold."""
        rows = self.scored_rows
        return float(np.average(np.concatenate(predicted) == self.classes[rows], weights=self.weights[rows]))

    def with_copies(self, augmentation: Augmentation, count: int, centres: Floats, seed: int) -> "WindowSet":
        """With `count` copies, or as many as memory allows."""
        own = self.originals
        copies = []
        count = min(count, _MOST_VALUES // own.n_values - 1, _MOST_ROWS // self.n_originals - 1)
        for index in range(count):
            rng = np.random.default_rng([seed, index])
            varied = tuple(augmentation.copy(samples, own.signal, centres, rng) for samples in own.samples)
            copies.append(replace(own, samples=varied))
        return replace(self, copies=tuple(copies), augmentation=augmentation)

    def measured(self, scale: LevelScale, measure: Callable[[list[Ints], list[Ints]], Ints]) -> Ints:
        """The rows that `measure(levels, ends)` gives."""
        tables = []
        for recordings in self.sets:
            for batch in in_batches(recordings.samples):
                samples = recordings.samples[batch]
                starts = np.cumsum([len(each) for each in samples[:-1]], dtype=np.int64)
                levels = np.split(scale.levels(np.concatenate(samples)), starts)  # one call is far quicker than many
                tables.append(measure(levels, recordings.ends[batch]))
        return np.concatenate(tables)
