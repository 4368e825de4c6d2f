"""Make a trunk's models: itself, its trees, and its smaller kin on a grid."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from hcc.ir.model import Model
from hcc.train.auto.clock import Clock
from hcc.train.auto.cutting import adapt, best_cut
from hcc.train.auto.descent import descend
from hcc.train.auto.export import flat_model, tree_model
from hcc.train.auto.ladder import RATE, practise, pruned
from hcc.train.auto.lessons import Lessons
from hcc.train.auto.plan import Trunk
from hcc.train.auto.rounding import balanced, rounding_for
from hcc.train.auto.routing import grow_router
from hcc.train.auto.sizes import Sizes
from hcc.train.auto.space import Space
from hcc.train.auto.student import Student, with_ones

_ROUTED_BATCHES = 800
_REFIT_EFFORT = 0.7


@dataclass(frozen=True, eq=False)
class Finisher:
    """`refits` is set where the lessons are not those that the trunks were fitted to, but the final rows'."""

    lessons: Lessons
    space: Space
    sizes: Sizes
    seed: int
    refits: bool

    def costs(self, trunk: Trunk) -> list[float]:
        steps = [_REFIT_EFFORT * trunk.steps * self.refits + 1, *trunk.branch_steps]
        return [count * trunk.step_cost for count in steps]

    def models(self, trunk: Trunk, student: Student, clock: Clock) -> list[Model]:
        """The trunk's own model and then its branches', as far as the time goes."""
        if not clock.left:
            return []
        rng, clocks = np.random.default_rng(self.seed), clock.parts(self.costs(trunk))
        student = practise(student, self.lessons, int(_REFIT_EFFORT * trunk.steps) * self.refits, rng, next(clocks))
        trees = list(self._routed(trunk, student, rng, clocks)) if trunk.routed else []
        rounded = self._rounded(trunk, student, rng, clocks) if len(trees) == len(trunk.routed) else ()
        return [flat_model(balanced(student), self.space), *trees, *rounded]

    def _rounded(
        self, trunk: Trunk, student: Student, rng: np.random.Generator, clocks: Iterator[Clock]
    ) -> Iterator[Model]:
        for branch, clock in zip(trunk.rounded, clocks, strict=True):
            if not clock.left:
                return
            student = pruned(student, branch.shape, self.lessons.sample().inputs)
            student = balanced(practise(student, self.lessons, branch.steps // 2, rng, clock.part(1 / 3)))
            rounding = rounding_for(student, branch.bits)
            rounded = descend(student, self.lessons.batches(rng), branch.steps, clock.part(1), RATE / 2, 0, rounding)
            yield flat_model(rounded, self.space, rounding)

    def _routed(
        self, trunk: Trunk, student: Student, rng: np.random.Generator, clocks: Iterator[Clock]
    ) -> Iterator[Model]:
        *front, table = student.layers
        rows, rank = Student((table,), (), student.owners), trunk.shape.rank
        inputs = np.asarray(self.lessons.inputs[:_ROUTED_BATCHES])
        if front:
            inputs = np.array([front[0] @ with_ones(batch) for batch in inputs])
        lessons, router = Lessons(inputs, np.asarray(self.lessons.targets[:_ROUTED_BATCHES])), None
        most_splits = max(branch.table_bytes for branch in trunk.routed) // self.sizes.split(rank)
        for branch, clock in zip(trunk.routed, clocks, strict=False):
            if not clock.left:
                return
            router = router or grow_router(rows, lessons, 2 * most_splits)
            room = branch.table_bytes - len(table) * self.sizes.shared_row(rank, 8)
            cut = best_cut(router, room, branch.path, self.sizes.split(rank))
            adapted = adapt(rows, cut, lessons, branch.steps, rng, clock)
            yield tree_model(student.with_layers(*front, *adapted.layers), cut, self.space)
