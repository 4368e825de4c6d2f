"""Fit a ladder's float models: the largest from scratch, and each of the others by pruning the one before."""

import numpy as np
from scipy.cluster.vq import kmeans

from hcc.ir.arrays import Floats
from hcc.train.auto.clock import Clock
from hcc.train.auto.descent import descend
from hcc.train.auto.lessons import Lessons
from hcc.train.auto.plan import Ladder, Shape, Trunk
from hcc.train.auto.pruning import with_outputs, with_rank, with_units
from hcc.train.auto.rows import Rows
from hcc.train.auto.student import Student, random_student

RATE, _DECAY = 0.04, 0.002
_FIRST_EFFORT = 2
_ROWS_A_CENTRE = 30
_CENTRE_GAIN = 8.0  # low, so that rows overlap and each can still find work


def costs(ladder: Ladder) -> list[float]:
    return [trunk.steps * trunk.step_cost * (1 if position else _FIRST_EFFORT) for position, trunk in enumerate(ladder)]


def fit_ladder(ladder: Ladder, lessons: Lessons, rows: Rows, linear: Student, seed: int, clock: Clock) -> list[Student]:
    """One student for each trunk, or fewer if time runs out. `linear` is where a linear ladder starts."""
    rng, sample = np.random.default_rng(seed), lessons.sample().inputs
    students: list[Student] = []
    for trunk, cost, part in zip(ladder, costs(ladder), clock.parts(costs(ladder)), strict=True):
        if not part.left:
            break
        if students:
            start = pruned(students[-1], trunk.shape, sample)
        elif trunk.family == "tree":
            start = _centres(trunk, lessons, rows, rng, part.part(0.25))
        else:
            start = _network(trunk.shape, lessons, rng) if trunk.family == "network" else linear
        students.append(practise(start, lessons, int(cost / trunk.step_cost), rng, part))
    return students


def practise(student: Student, lessons: Lessons, steps: int, rng: np.random.Generator, clock: Clock) -> Student:
    return descend(student, lessons.batches(rng), steps, clock, RATE, _DECAY)


def pruned(student: Student, shape: Shape, sample: Floats) -> Student:
    student = (with_units if any(student.rectified) else with_outputs)(student, shape.units, sample)
    return with_rank(student, shape.rank, sample) if shape.rank else student


def _network(shape: Shape, lessons: Lessons, rng: np.random.Generator) -> Student:
    if shape.rank:
        return random_student((lessons.width, *shape, lessons.n_classes), (False, True), rng)
    return random_student((lessons.width, shape.units, lessons.n_classes), (True,), rng)


def _centres(trunk: Trunk, lessons: Lessons, rows: Rows, rng: np.random.Generator, clock: Clock) -> Student:
    """Rows whose argmax finds the nearest of the classes' k-means centres, behind any projection a network learns."""
    rank, count = trunk.shape
    points, front = rows.inputs, []
    if rank:
        network = practise(_network(Shape(rank, 4 * rank), lessons, rng), lessons, trunk.steps // 2, rng, clock)
        points = network.activations(points.T)[1][:-1].T
        spread = float(points.std(axis=0).mean()) + 1e-6
        points, front = points / spread, [network.layers[0] / spread]
    shares = np.cumsum(np.sqrt(np.bincount(rows.classes, rows.weights)))
    extras = np.diff(np.rint(shares / shares[-1] * (count - rows.n_classes)), prepend=0).astype(int)
    found = []
    for index, extra in enumerate(extras):
        members = rng.permutation(points[rows.classes == index])[: _ROWS_A_CENTRE * (extra + 1)]
        found.append(kmeans(members, members[: extra + 1], thresh=1e-2)[0])
    centres = np.vstack(found)
    owners = np.repeat(np.arange(rows.n_classes), [len(own) for own in found])
    gain = _CENTRE_GAIN / float(points.var(axis=0).sum() + 1e-3)
    planes = gain * np.column_stack([centres, -np.square(centres).sum(axis=1) / 2])
    return Student((), (False,) * len(front), owners).with_layers(*front, planes)
