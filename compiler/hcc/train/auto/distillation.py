"""From a problem to scored ladders: tune, fit teachers, ask them, fit the ladders, finish and score their models."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hcc.ir.candidates import Candidate
from hcc.ir.model import Model
from hcc.train.auto.clock import Clock
from hcc.train.auto.experts import discriminant, logistic
from hcc.train.auto.export import flat_model
from hcc.train.auto.finishing import Finisher
from hcc.train.auto.ladder import costs, fit_ladder
from hcc.train.auto.lessons import make_lessons
from hcc.train.auto.plan import Planner, Trunk
from hcc.train.auto.rows import rows_of
from hcc.train.auto.scoring import Exam, Marks, set_exam, smoothed
from hcc.train.auto.sizes import Sizes
from hcc.train.auto.space import Space
from hcc.train.auto.student import Student
from hcc.train.auto.tasks import Task, run_tasks
from hcc.train.auto.teacher import Teacher, own_teachers, users_teachers
from hcc.train.auto.tuning import MOST_TRAINING_ROWS, Split, splits_of, tune
from hcc.train.problem import Problem

_CENTRE_ROWS = 20_000
_ENOUGH_EXAMINED_ROWS = 560


@dataclass(frozen=True)
class _Rung:
    family: str
    model: Model
    marks: Sequence[Marks]  # one for each fold


def distil(problem: Problem, teacher: Any, clock: Clock) -> list[Candidate]:
    """Every stage runs for each fold and then, where they are more than a fold's, for the final rows."""
    settings = tune(problem, clock.part(0.1))
    space, seed = settings.space, problem.seed
    numbers = [fold.train for fold in problem.folds]
    if len(numbers[0]) < min(len(problem.final_rows), MOST_TRAINING_ROWS):
        numbers.append(problem.final_rows)
    trainings = [rows_of(problem, train, space, MOST_TRAINING_ROWS) for train in numbers]
    if teacher is None:
        teachers = own_teachers(problem, settings, trainings, clock.part(0.22))
    else:
        teachers = users_teachers(problem, teacher, space, numbers)
    examined = _examined(problem)
    folds, splits = len(examined.folds), splits_of(problem, space, 0)
    easiness = _accuracy(teachers, splits[:folds]) - _accuracy(teachers, splits)
    del teachers[folds : len(splits)], trainings[folds : len(splits)]
    lessons = make_lessons(problem, teachers, trainings, settings.noise, clock.part(0.1))
    exams = [
        set_exam(problem.features[fold.held_out], held_out, space, own, settings.noise, seed)
        for fold, (_, held_out), own in zip(examined.folds, splits, teachers, strict=False)
    ]

    # Discriminants take no time, so there is a model however early the clock runs out.
    linear = [discriminant(rows, settings.shrinkage) for rows in trainings]
    rungs = [_linear_rung(linear, space, exams)]
    if teacher is None and settings.slack is not None and clock.left:
        linear = list(problem.map("Fitting linear models", logistic, [(rows, settings.slack) for rows in trainings]))
        rungs.append(_linear_rung(linear, space, exams))

    label_bytes = problem.n_classes * (max(len(label.encode()) for label in problem.labels) + 1)
    features = problem.features.shape[1]
    sizes = Sizes(features, problem.n_classes, label_bytes + features * bool(np.ptp(space.scale)))
    ladders = Planner(sizes, len(trainings[0]), trainings[0].width, len(trainings)).ladders()
    tasks = [
        Task(fit_ladder, (ladder, lessons[k], trainings[k].at_most(_CENTRE_ROWS), linear[k], seed), sum(costs(ladder)))
        for ladder in ladders
        for k in range(folds)
    ]
    fitted = run_tasks(problem, "Fitting the ladders", tasks, clock.part(0.3))
    trunks = [
        (trunk, students)
        for position, ladder in enumerate(ladders)
        for trunk, *students in zip(ladder, *fitted[position * folds : (position + 1) * folds], strict=False)
    ]
    finishers = [Finisher(own, space, sizes, seed, refits=k == folds) for k, own in enumerate(lessons)]
    return _candidates(examined, rungs + _finished(problem, trunks, finishers, exams, clock), easiness)


def _linear_rung(students: Sequence[Student], space: Space, exams: Sequence[Exam]) -> _Rung:
    models = [flat_model(student, space) for student in students]
    return _Rung("linear", models[-1], [exam.marks(model) for exam, model in zip(exams, models, strict=False)])


def _examined(problem: Problem) -> Problem:
    """Ladders cost too much to fit for every fold. The teacher's folds show how much easier these are than all."""
    held_out = np.cumsum([len(fold.held_out) for fold in problem.folds])
    return replace(problem, folds=problem.folds[: np.searchsorted(held_out, _ENOUGH_EXAMINED_ROWS) + 1])


def _accuracy(teachers: Sequence[Teacher], splits: Sequence[Split]) -> float:
    held_out = [rows for _, rows in splits]
    hits = [own.chances(rows.inputs.T).argmax(0) == rows.classes for own, rows in zip(teachers, held_out, strict=False)]
    return float(np.average(np.concatenate(hits), weights=np.concatenate([rows.weights for rows in held_out])))


def _finished(
    problem: Problem,
    trunks: Sequence[tuple[Trunk, list[Student]]],
    finishers: Sequence[Finisher],
    exams: Sequence[Exam],
    clock: Clock,
) -> list[_Rung]:
    """The final rows' models start from the first fold's trunks. Where time ran out, the fold's own models stand in."""
    tasks = [
        Task(_finish, (finisher, trunk, student, exam), sum(finisher.costs(trunk)))
        for trunk, students in trunks
        for finisher, student, exam in zip(finishers, [*students, students[0]], [*exams, None], strict=False)
    ]
    results = run_tasks(problem, "Finishing and scoring", tasks, clock)
    rungs = []
    for position, (trunk, _) in enumerate(trunks):
        passes = results[position * len(finishers) : (position + 1) * len(finishers)]
        models = passes[-1][0] + passes[0][0][len(passes[-1][0]) :]
        marks = zip(*(marks for _, marks in passes[: len(exams)]), strict=False)
        rungs += [_Rung(trunk.family, model, own) for model, own in zip(models, marks, strict=False)]
    return rungs


def _finish(
    finisher: Finisher, trunk: Trunk, student: Student, exam: Exam | None, clock: Clock
) -> tuple[list[Model], list[Marks]]:
    models = finisher.models(trunk, student, clock.part(0.9))
    return models, [] if exam is None else [exam.marks(model) for model in models]


def _candidates(problem: Problem, rungs: Sequence[_Rung], easiness: float) -> list[Candidate]:
    families = defaultdict(list)
    for rung in rungs:
        families[rung.family].append(rung)
    candidates = []
    for family, own in families.items():
        accuracies = [problem.accuracy(np.concatenate([marks.predicted for marks in rung.marks])) for rung in own]
        agreements = [float(np.mean([marks.agreement for marks in rung.marks])) for rung in own]
        scores = smoothed(np.array(accuracies) - easiness, np.array(agreements))
        candidates += [Candidate(rung.model, family, float(score)) for rung, score in zip(own, scores, strict=True)]
    return candidates
