"""The steps of `auto`: tune, fit teachers, label noisy copies, fit base models, make their variants, and score them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from hcc.fitting.deadline import Deadline
from hcc.fitting.student import Student
from hcc.ir.candidates import Candidate
from hcc.ir.model import Model
from hcc.ir.taxonomy import Taxonomy
from hcc.reference.held_out import summarize
from hcc.train.auto.distillation_set import make_distillation_sets
from hcc.train.auto.experts import discriminant, logistic
from hcc.train.auto.export import flat_model
from hcc.train.auto.plan import BaseModel, SchedulePlanner
from hcc.train.auto.rows import LabelledRows, labelled_rows
from hcc.train.auto.schedule import costs, fit_schedule
from hcc.train.auto.scoring import EvalSet, FoldScores, smoothed
from hcc.train.auto.sizes import Sizes
from hcc.train.auto.teacher import Teacher, own_teachers, users_teachers
from hcc.train.auto.threshold_trees import TeacherData, TreeFamilies
from hcc.train.auto.tuning import MAX_TRAINING_ROWS, held_out_rows, tune
from hcc.train.auto.variants import VariantBuilder
from hcc.train.jobs import Task
from hcc.train.problem import Problem
from hcc.train.spaces import FeatureSpace

_CENTRE_ROWS = 20_000
_ENOUGH_EVALUATED_ROWS = 560


@dataclass(frozen=True)
class _ScoredModel:
    family: str
    model: Model
    scores: Sequence[FoldScores]  # one for each fold


class _Variants(NamedTuple):
    models: list[Model]
    scores: list[FoldScores]  # none for the final rows


def distil(problem: Problem, teacher: Any, taxonomy: Taxonomy | None, deadline: Deadline) -> list[Candidate]:
    """Every step runs for each fold and then, if they are more than a fold's training rows, for the final rows."""
    settings = tune(problem, deadline.part(0.1))
    space = settings.space
    seed = problem.seed
    numbers = [fold.train for fold in problem.folds]
    if len(numbers[0]) < min(len(problem.final_rows), MAX_TRAINING_ROWS):
        numbers.append(problem.final_rows)
    trainings = [labelled_rows(problem, train, space, MAX_TRAINING_ROWS) for train in numbers]
    if teacher is None:
        teachers = own_teachers(problem, settings, trainings, deadline.part(0.22))
    else:
        teachers = users_teachers(problem, teacher, space, numbers)
    evaluated = _with_fewer_folds(problem)
    folds = len(evaluated.folds)
    held_out = held_out_rows(problem, space)
    fold_bias = 0.0
    if folds < len(held_out):
        fold_bias = _accuracy(teachers, held_out[:folds]) - _accuracy(teachers, held_out)
    dropped = slice(folds, len(held_out))
    del teachers[dropped], trainings[dropped], numbers[dropped]
    sizes = Sizes(problem.features.shape[1], problem.labels, has_input_shifts=bool(np.ptp(space.scale)))
    planner = SchedulePlanner(sizes, len(trainings[0]), trainings[0].width, len(trainings))
    sets = make_distillation_sets(
        problem, teachers, trainings, settings.noise, deadline.part(0.1), has_dense_rows=planner.has_dense_rows
    )
    eval_sets = [
        EvalSet.of(problem, fold, taxonomy, rows, space, own, settings.noise)
        for fold, rows, own in zip(evaluated.folds, held_out, teachers, strict=False)
    ]

    # LDA takes no time, so there is a model however short the time limit is.
    linear = [discriminant(rows, settings.shrinkage) for rows in trainings]
    scored_models = [_scored_linear(linear, space, eval_sets)]
    if teacher is None and settings.C is not None and deadline.left:
        linear = problem.runner.map("Fitting linear models", logistic, [(rows, settings.C) for rows in trainings])
        scored_models.append(_scored_linear(linear, space, eval_sets))

    schedules = planner.schedules()
    tasks = [
        Task(
            fit_schedule,
            (schedule, sets[k], trainings[k].at_most(_CENTRE_ROWS), linear[k], seed),
            sum(costs(schedule)),
        )
        for schedule in schedules
        for k in range(folds)
    ]
    fitted = problem.runner.until(deadline.part(0.3)).share_time("Distilling and pruning", tasks)
    bases = [
        (base, students)
        for position, schedule in enumerate(schedules)
        for base, *students in zip(schedule, *fitted[position * folds : (position + 1) * folds], strict=False)
    ]
    builders = [VariantBuilder(own, space, sizes, seed, refits=k == folds) for k, own in enumerate(sets)]
    scored_models += _build_all_variants(problem, bases, builders, eval_sets, deadline.part(0.9))
    candidates = _candidates(evaluated, scored_models, fold_bias)
    trees = TreeFamilies(
        evaluated, numbers, TeacherData(space, [each.usual for each in sets], eval_sets), taxonomy, fold_bias
    )
    return candidates + trees.candidates(max(candidate.accuracy for candidate in candidates), deadline)


def _scored_linear(students: Sequence[Student], space: FeatureSpace, eval_sets: Sequence[EvalSet]) -> _ScoredModel:
    models = [flat_model(student, space) for student in students]
    return _ScoredModel(
        "linear", models[-1], [eval_set.score(model) for eval_set, model in zip(eval_sets, models, strict=False)]
    )


def _with_fewer_folds(problem: Problem) -> Problem:
    """Students cost too much to fit for every fold. The teachers' accuracy on all folds corrects for those dropped."""
    held_out = np.cumsum([len(fold.held_out) for fold in problem.folds])
    return replace(problem, folds=problem.folds[: np.searchsorted(held_out, _ENOUGH_EVALUATED_ROWS) + 1])


def _accuracy(teachers: Sequence[Teacher], held_out: Sequence[LabelledRows]) -> float:
    hits = [
        own.probabilities(rows.inputs.T).argmax(0) == rows.classes
        for own, rows in zip(teachers, held_out, strict=False)
    ]
    return float(np.average(np.concatenate(hits), weights=np.concatenate([rows.weights for rows in held_out])))


def _build_all_variants(
    problem: Problem,
    bases: Sequence[tuple[BaseModel, list[Student]]],
    builders: Sequence[VariantBuilder],
    eval_sets: Sequence[EvalSet],
    deadline: Deadline,
) -> list[_ScoredModel]:
    """The final models start from the first fold's base models. Where time ran out, that fold's models are kept."""
    tasks = [
        Task(_build_variants, (builder, base, student, eval_set), sum(builder.costs(base)))
        for base, students in bases
        for builder, student, eval_set in zip(builders, [*students, students[0]], [*eval_sets, None], strict=False)
    ]
    results = problem.runner.until(deadline).share_time("Quantizing, growing trees and scoring", tasks)
    scored_models = []
    for position, (base, _) in enumerate(bases):
        passes = results[position * len(builders) : (position + 1) * len(builders)]
        final_models = passes[-1].models
        models = final_models + passes[0].models[len(final_models) :]
        scores = zip(*(fold.scores for fold in passes[: len(eval_sets)]), strict=False)
        scored_models += [_ScoredModel(base.family, model, own) for model, own in zip(models, scores, strict=False)]
    return scored_models


def _build_variants(
    builder: VariantBuilder, base: BaseModel, student: Student, eval_set: EvalSet | None, deadline: Deadline
) -> _Variants:
    models = builder.models(base, student, deadline.part(0.9))
    return _Variants(models, [] if eval_set is None else [eval_set.score(model) for model in models])


def _candidates(problem: Problem, scored_models: Sequence[_ScoredModel], fold_bias: float) -> list[Candidate]:
    families = defaultdict(list)
    for scored in scored_models:
        families[scored.family].append(scored)
    candidates = []
    for family, own in families.items():
        accuracies = [problem.accuracy(np.concatenate([fold.predicted for fold in scored.scores])) for scored in own]
        agreements = [float(np.mean([fold.agreement for fold in scored.scores])) for scored in own]
        for scored, accuracy in zip(own, smoothed(np.array(accuracies) - fold_bias, np.array(agreements)), strict=True):
            held_out = summarize([fold.answers for fold in scored.scores])
            candidates.append(Candidate(scored.model, family, float(accuracy), estimated=True, held_out=held_out))
    return candidates
