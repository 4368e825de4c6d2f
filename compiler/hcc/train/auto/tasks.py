"""Run a stage's tasks on the user's workers, each with its share of the stage's time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic

from joblib import effective_n_jobs

from hcc.train.auto.clock import Clock
from hcc.train.problem import Problem, Result


@dataclass(frozen=True)
class Task(Generic[Result]):
    """`work(*arguments, clock)`. Only the ratios of a stage's costs matter."""

    work: Callable[..., Result]
    arguments: tuple[Any, ...]
    cost: float = 1.0


def run_tasks(problem: Problem, stage: str, tasks: Sequence[Task[Result]], clock: Clock) -> list[Result]:
    workers = effective_n_jobs(problem.n_jobs)
    costs = [task.cost for task in tasks]
    shares = [min(1.0, workers * cost / sum(costs[position:])) for position, cost in enumerate(costs)]
    calls = [(task.work, clock, share, *task.arguments) for task, share in zip(tasks, shares, strict=True)]
    return list(problem.map(stage, _run, calls))


def _run(work: Callable[..., Result], stage: Clock, share: float, *arguments: Any) -> Result:
    return work(*arguments, stage.part(share))
