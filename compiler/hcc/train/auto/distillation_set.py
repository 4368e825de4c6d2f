"""The students' training data: noisy copies of the training rows, labelled with the teacher's probabilities.

This is model compression on synthetic data (Bucilua et al., 2006) with soft targets (Hinton et al., 2015).
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import ceil
from typing import NamedTuple

import numpy as np

from hcc.fitting.deadline import Deadline
from hcc.fitting.descent import Batch
from hcc.fitting.student import Student
from hcc.ir.arrays import Floats
from hcc.train.auto.experts import batch_size
from hcc.train.auto.rows import LabelledRows
from hcc.train.auto.teacher import Teacher
from hcc.train.jobs import Task
from hcc.train.problem import Problem

_COPIES = 40
_MAX_SAMPLES = 400_000
_MAX_CELLS = 32_000_000
_BATCHES_PER_TASK = 200
_BATCHES_AT_ONCE = 4
_MIXUP_SHARE = 0.25
_MAX_MIXUP = 0.5
_EASY_SHARE = 0.12  # of the samples that the teacher is sure of, a hard set keeps this many
_NEAR_NOISE = 0.67  # of the usual
_FEW_WEIGHTS_PER_ROW = 0.4


@dataclass(frozen=True, eq=False)
class DistillationSet:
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

    def batches(self, rng: np.random.Generator, temperature: float = 1.0) -> Iterator[Batch]:
        inputs, targets = np.asarray(self.inputs), np.asarray(self.targets)  # a worker's memory map is slow to index
        batches = (Batch(inputs[index], targets[index]) for index in self.order(rng))
        return batches if temperature == 1 else (batch.softened(temperature) for batch in batches)

    def sample(self, count: int = 6_000) -> Batch:
        """About `count` samples, as one batch."""
        batches = ceil(count / self.inputs.shape[2])
        return Batch(np.hstack(list(self.inputs[:batches])), np.hstack(list(self.targets[:batches])))


@dataclass(frozen=True, eq=False)
class DistillationSets:
    """Those of one teacher. Unless the rows are dense, all three are the same."""

    usual: DistillationSet
    near: DistillationSet  # with less noise: a small student has no weights to spare for unlikely inputs
    hard: DistillationSet  # mostly the copies that the teacher doubts: a large student learns little from the rest
    n_rows: int

    def of(self, student: Student) -> DistillationSet:
        is_small = sum(layer.size for layer in student.layers) < _FEW_WEIGHTS_PER_ROW * self.n_rows
        return self.near if is_small else self.hard


def make_distillation_sets(
    problem: Problem,
    teachers: Sequence[Teacher],
    trainings: Sequence[LabelledRows],
    noise: float,
    deadline: Deadline,
    *,
    has_dense_rows: bool,
) -> list[DistillationSets]:
    n_rows = len(trainings[0])
    copies = _Copies(noise, _MIXUP_SHARE, draw=0)
    usual = _labelled_copies(problem, teachers, trainings, copies, deadline.part(0.5 if has_dense_rows else 1))
    if not has_dense_rows:
        return [DistillationSets(each, each, each, n_rows) for each in usual]
    near = _labelled_copies(problem, teachers, trainings, _Copies(_NEAR_NOISE * noise, 0, draw=1), deadline)
    pairs = zip(usual, near, strict=True)
    return [DistillationSets(*pair, hard_samples(pair, problem.seed), n_rows) for pair in pairs]


class _Copies(NamedTuple):
    noise: float
    mixup_share: float
    draw: int  # another gives other random numbers


def _labelled_copies(
    problem: Problem,
    teachers: Sequence[Teacher],
    trainings: Sequence[LabelledRows],
    copies: _Copies,
    deadline: Deadline,
) -> list[DistillationSet]:
    rows = trainings[0]
    samples = min(_COPIES * len(rows), _MAX_SAMPLES, _MAX_CELLS // (rows.width + rows.n_classes))
    size = batch_size(len(rows))
    batches = ceil(samples / size)
    parts = ceil(batches / _BATCHES_PER_TASK)
    tasks = [
        Task(_label, (teacher, rows, copies, (batches // parts, size), [problem.seed, copies.draw * parts + part]))
        for teacher, rows in zip(teachers, trainings, strict=True)
        for part in range(parts)
    ]
    pieces = problem.runner.until(deadline).share_time("Labelling noisy copies with the teacher", tasks)
    return [_joined(pieces[start : start + parts]) for start in range(0, len(pieces), parts)]


def hard_samples(sets: Sequence[DistillationSet], seed: int) -> DistillationSet:
    """All that the teacher doubts, and a share of the rest."""
    size = sets[0].inputs.shape[2]
    inputs = np.hstack([batch for each in sets for batch in each.inputs])
    targets = np.hstack([batch for each in sets for batch in each.targets])
    chances = _EASY_SHARE + 3 * np.sqrt(np.abs(1 - targets.max(axis=0)))
    rng = np.random.default_rng(seed)
    kept = rng.permutation(np.flatnonzero(rng.random(len(chances)) < chances))
    batches = np.resize(kept, (max(len(kept) // size, 1), size))
    return DistillationSet(*(np.ascontiguousarray(each[:, batches].swapaxes(0, 1)) for each in (inputs, targets)))


def _joined(pieces: Sequence[DistillationSet]) -> DistillationSet:
    return DistillationSet(
        np.vstack([piece.inputs for piece in pieces]), np.vstack([piece.targets for piece in pieces])
    )


def _label(
    teacher: Teacher, rows: LabelledRows, copies: _Copies, shape: tuple[int, int], seed: list[int], deadline: Deadline
) -> DistillationSet:
    rng = np.random.default_rng(seed)
    batches, size = shape
    pieces = []
    for start in range(0, batches, _BATCHES_AT_ONCE):
        count = min(_BATCHES_AT_ONCE, batches - start)
        inputs = noisy_copies(rows, count * size, copies.noise, rng, copies.mixup_share)
        targets = teacher.probabilities(inputs)
        pieces.append(DistillationSet(np.array(np.hsplit(inputs, count)), np.array(np.hsplit(targets, count))))
        if not deadline.left:
            break
    return _joined(pieces)


def noisy_copies(
    rows: LabelledRows, count: int, noise: float, rng: np.random.Generator, mixup_share: float = 0.0
) -> Floats:
    """Rows plus Gaussian noise, one column a copy. A share are also interpolated towards another row, as in mixup."""
    starts, ends = rows.inputs[rows.draw((2, count), rng)]
    mixup = np.where(rng.random((count, 1)) < mixup_share, rng.uniform(0, _MAX_MIXUP, (count, 1)), 0)
    spread = noise * rng.uniform(0.5, 1.5, (count, 1))
    copies = starts + mixup * (ends - starts) + spread * rng.standard_normal(starts.shape, dtype=np.float32)
    return np.ascontiguousarray(copies.T, dtype=np.float32)
