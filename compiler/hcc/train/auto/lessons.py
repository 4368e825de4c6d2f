"""What students learn from: many noisy copies of the training rows, with the teacher's probabilities for each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from hcc.ir.arrays import Floats
from hcc.train.auto.clock import Clock
from hcc.train.auto.descent import Batch
from hcc.train.auto.experts import batch_size
from hcc.train.auto.rows import Rows
from hcc.train.auto.tasks import Task, run_tasks
from hcc.train.auto.teacher import Teacher
from hcc.train.problem import Problem

_COPIES = 40
_MOST_SAMPLES, _MOST_CELLS = 400_000, 32_000_000
_BATCHES_A_TASK, _BATCHES_AT_ONCE = 200, 4
_MIXED_SHARE, _FARTHEST_MIX = 0.25, 0.5


@dataclass(frozen=True, eq=False)
class Lessons:
    """Both arrays are indexed by batch, then by feature or class, then by sample."""

    inputs: Floats
    targets: Floats

    @property
    def width(self) -> int:
        return int(self.inputs.shape[1])

    @property
    def n_classes(self) -> int:
        return int(self.targets.shape[1])

    def order(self, rng: np.random.Generator) -> Iterator[int]:
        while True:
            yield from rng.permutation(len(self.inputs))

    def batches(self, rng: np.random.Generator) -> Iterator[Batch]:
        inputs, targets = np.asarray(self.inputs), np.asarray(self.targets)  # a worker's memory map is slow to index
        return (Batch(inputs[index], targets[index]) for index in self.order(rng))

    def sample(self, count: int = 6_000) -> Batch:
        """About `count` samples, as one batch."""
        batches = -(-count // self.inputs.shape[2])
        return Batch(np.hstack(list(self.inputs[:batches])), np.hstack(list(self.targets[:batches])))


def make_lessons(
    problem: Problem, teachers: Sequence[Teacher], trainings: Sequence[Rows], noise: float, clock: Clock
) -> list[Lessons]:
    rows = trainings[0]
    samples = min(_COPIES * len(rows), _MOST_SAMPLES, _MOST_CELLS // (rows.width + rows.n_classes))
    size = batch_size(len(rows))
    batches = -(-samples // size)
    parts = -(-batches // _BATCHES_A_TASK)
    tasks = [
        Task(_label, (teacher, rows, noise, (batches // parts, size), [problem.seed, part]))
        for teacher, rows in zip(teachers, trainings, strict=True)
        for part in range(parts)
    ]
    pieces = run_tasks(problem, "Asking the teacher", tasks, clock)
    return [_joined(pieces[start : start + parts]) for start in range(0, len(pieces), parts)]


def _joined(pieces: Sequence[Lessons]) -> Lessons:
    return Lessons(np.vstack([piece.inputs for piece in pieces]), np.vstack([piece.targets for piece in pieces]))


def _label(
    teacher: Teacher, rows: Rows, noise: float, shape: tuple[int, int], seed: list[int], clock: Clock
) -> Lessons:
    rng, (batches, size) = np.random.default_rng(seed), shape
    pieces = []
    for start in range(0, batches, _BATCHES_AT_ONCE):
        count = min(_BATCHES_AT_ONCE, batches - start)
        inputs = noisy_copies(rows, count * size, noise, rng, _MIXED_SHARE)
        targets = teacher.chances(inputs)
        pieces.append(Lessons(np.array(np.hsplit(inputs, count)), np.array(np.hsplit(targets, count))))
        if not clock.left:
            break
    return _joined(pieces)


def noisy_copies(rows: Rows, count: int, noise: float, rng: np.random.Generator, mixed_share: float = 0.0) -> Floats:
    """One column a copy. A share of them also move part of the way to another row, to show the boundaries between."""
    starts, ends = rows.inputs[rows.draw((2, count), rng)]
    reach = (rng.random((count, 1)) < mixed_share) * rng.uniform(0, _FARTHEST_MIX, (count, 1))
    spread = noise * rng.uniform(0.5, 1.5, (count, 1))
    copies = starts + reach * (ends - starts) + spread * rng.standard_normal(starts.shape, dtype=np.float32)
    return np.ascontiguousarray(copies.T, dtype=np.float32)
