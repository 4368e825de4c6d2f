"""Score models on held-out rows, and take the luck out of the scores.

Among a hundred models, some win a few hundred held-out rows by chance. So each model also gets a much steadier mark,
its agreement with the teacher on many noisy copies of those rows, and a family's accuracies are smoothed along it.
"""

from dataclasses import dataclass

import numpy as np
from sklearn.isotonic import IsotonicRegression

from hcc.ir.arrays import Floats, Ints
from hcc.ir.model import Model
from hcc.reference.floating import run_float
from hcc.train.auto.lessons import noisy_copies
from hcc.train.auto.rows import Rows
from hcc.train.auto.space import Space
from hcc.train.auto.teacher import Teacher

_COPIES, _MOST_PROBES, _MOST_CELLS = 20, 20_000, 3_000_000
_TIE_BREAK = 0.15


@dataclass(frozen=True)
class Marks:
    predicted: Ints
    agreement: float  # the teacher's mean probability for the model's answers


@dataclass(frozen=True, eq=False)
class Exam:
    """Noisy copies of a fold's held-out rows and then the rows, all raw; and the teacher's view of the copies."""

    features: Floats
    chances: Floats

    def marks(self, model: Model) -> Marks:
        answers, count = run_float(model, self.features).classes, self.chances.shape[1]
        return Marks(answers[count:], float(self.chances[answers[:count], np.arange(count)].mean()))


def set_exam(features: Floats, rows: Rows, space: Space, teacher: Teacher, noise: float, seed: int) -> Exam:
    count = min(_COPIES * len(rows), _MOST_PROBES, _MOST_CELLS // max(features.shape[1], rows.n_classes))
    probes = noisy_copies(rows, count, noise / 2, np.random.default_rng(seed))
    chances = np.hstack([teacher.chances(part) for part in np.array_split(probes, -(-count // 1_000), axis=1)])
    return Exam(np.vstack([space.features(probes.T), features]), chances)


def smoothed(accuracies: Floats, agreements: Floats) -> Floats:
    """The nearest accuracies that rise with agreement. Within a run of equals, agreement decides; the mean stays."""
    levels: Floats = IsotonicRegression().fit_transform(agreements, accuracies)
    runs = np.unique(levels, return_inverse=True)[1]
    means = np.bincount(runs, agreements) / np.bincount(runs)
    ceilings = 1 - _TIE_BREAK * (agreements.max() - agreements)
    return np.clip(levels + _TIE_BREAK * (agreements - means[runs]), 0, ceilings)
