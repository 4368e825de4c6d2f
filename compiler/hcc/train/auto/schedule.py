"""Iterative pruning: fit a schedule's largest model from scratch, and each other by pruning the one before."""

import numpy as np
from scipy.cluster.vq import kmeans

from hcc.fitting.deadline import Deadline
from hcc.fitting.descent import train_student
from hcc.fitting.student import Student, random_student
from hcc.ir.arrays import Floats
from hcc.train.auto.distillation_set import DistillationSet, DistillationSets
from hcc.train.auto.plan import Architecture, BaseModel, PruningSchedule
from hcc.train.auto.pruning import prune_outputs, prune_units, reduce_rank
from hcc.train.auto.rows import LabelledRows

_RATE = 0.04
_DECAY = 0.002
_FIRST_EFFORT = 2
_DEEP_TEMPERATURE = 2.0
_CENTRES_TEMPERATURE = 1.4  # softer targets let hyperplanes that do not yet win learn too
_ROWS_PER_CENTRE = 30
_CENTRE_GAIN = 8.0  # low, so that the softmax is soft and every hyperplane gets gradients


def costs(schedule: PruningSchedule) -> list[float]:
    return [base.steps * base.step_cost * (1 if position else _FIRST_EFFORT) for position, base in enumerate(schedule)]


def fit_schedule(
    schedule: PruningSchedule,
    sets: DistillationSets,
    rows: LabelledRows,
    linear: Student,
    seed: int,
    deadline: Deadline,
) -> list[Student]:
    """One student for each base model, or fewer if time runs out. A linear schedule starts from `linear`."""
    rng = np.random.default_rng(seed)
    dataset = sets.usual
    sample = dataset.sample().inputs
    students: list[Student] = []
    for base, cost, part in zip(schedule, costs(schedule), deadline.parts(costs(schedule)), strict=True):
        if not part.left:
            break
        temperature = None
        if students:
            start = pruned(students[-1], base.architecture, sample)
        elif base.family == "tree":
            start = _centres(base, dataset, rows, rng, part.part(0.25))
            temperature = _CENTRES_TEMPERATURE
        elif base.family == "network":
            start = _network(base.architecture, dataset, rng)
        else:
            start = linear
        students.append(fine_tune(start, sets.of(start), int(cost / base.step_cost), rng, part, temperature))
    return students


def fine_tune(
    student: Student,
    dataset: DistillationSet,
    steps: int,
    rng: np.random.Generator,
    deadline: Deadline,
    temperature: float | None = None,
) -> Student:
    """Shared hyperplanes have no weight decay, under which the rarer winners die out."""
    batches = dataset.batches(rng, temperature or temperature_for(student))
    decay = _DECAY if student.membership is None else 0
    return train_student(student, batches, steps, deadline, rate=rate_for(student), decay=decay)


def temperature_for(student: Student) -> float:
    return _DEEP_TEMPERATURE if sum(student.relu) > 1 else 1.0


def rate_for(student: Student) -> float:
    return _RATE / max(sum(student.relu), 1)


def pruned(student: Student, architecture: Architecture, sample: Floats) -> Student:
    if architecture.second_units:
        student = prune_units(student, architecture.units, sample, position=-3)
        return prune_units(student, architecture.second_units, sample)
    prune = prune_units if any(student.relu) else prune_outputs
    student = prune(student, architecture.units, sample)
    return reduce_rank(student, architecture.rank, sample) if architecture.rank else student


def _network(architecture: Architecture, dataset: DistillationSet, rng: np.random.Generator) -> Student:
    rank, *hidden = architecture
    relu = [True for units in hidden if units]
    if rank:
        relu.insert(0, False)
    return random_student((dataset.width, *filter(None, architecture), dataset.n_classes), tuple(relu), rng)


def _centres(
    base: BaseModel, dataset: DistillationSet, rows: LabelledRows, rng: np.random.Generator, deadline: Deadline
) -> Student:
    """A nearest-prototype classifier over each class's k-means centres, after a projection if a network learns one."""
    rank, count, _ = base.architecture
    points = rows.inputs
    front = []
    if rank:
        network = fine_tune(
            _network(Architecture(rank, 4 * rank), dataset, rng), dataset, base.steps // 2, rng, deadline
        )
        points = network.activations(points.T)[1][:-1].T
        spread = float(points.std(axis=0).mean()) + 1e-6
        points = points / spread
        front = [network.layers[0] / spread]
    shares = np.cumsum(np.sqrt(np.bincount(rows.classes, rows.weights)))
    extras = np.diff(np.rint(shares / shares[-1] * (count - rows.n_classes)), prepend=0).astype(int)
    found = []
    for index, extra in enumerate(extras):
        members = rng.permutation(points[rows.classes == index])[: _ROWS_PER_CENTRE * (extra + 1)]
        found.append(kmeans(members, members[: extra + 1], thresh=1e-2)[0])
    centres = np.vstack(found)
    output_classes = np.repeat(np.arange(rows.n_classes), [len(own) for own in found])
    gain = _CENTRE_GAIN / float(points.var(axis=0).sum() + 1e-3)
    hyperplanes = gain * np.column_stack([centres, -np.square(centres).sum(axis=1) / 2])
    return Student((), (False,) * len(front), output_classes).with_layers(*front, hyperplanes)
