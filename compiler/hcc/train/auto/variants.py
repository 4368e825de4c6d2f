"""Make a base model's variants: trees over its hyperplanes, and smaller quantized models."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np

from hcc.fitting.deadline import Deadline
from hcc.fitting.descent import train_student
from hcc.fitting.incremental import clipping_bounds, equalized, quantizer_for
from hcc.fitting.student import Student, with_ones
from hcc.ir.model import Model
from hcc.stages.tree_shortlists import TEST_BYTES
from hcc.train.auto.distillation_set import DistillationSet, DistillationSets
from hcc.train.auto.export import flat_model, tree_model
from hcc.train.auto.plan import BaseModel
from hcc.train.auto.router_pruning import fine_tune_in_tree, prune_router
from hcc.train.auto.routing import grow_router
from hcc.train.auto.schedule import fine_tune, pruned, rate_for, temperature_for
from hcc.train.auto.sizes import Sizes
from hcc.train.auto.threshold_routing import grow_threshold_router, shortlists_model
from hcc.train.spaces import FeatureSpace

_TREE_BATCHES = 800
_REFIT_EFFORT = 0.7


@dataclass(frozen=True, eq=False)
class VariantBuilder:
    """`refits` is set where `sets` come from the final rows, and the base models from a fold's."""

    sets: DistillationSets
    space: FeatureSpace
    sizes: Sizes
    seed: int
    refits: bool

    def costs(self, base: BaseModel) -> list[float]:
        steps = [self._refit_steps(base) + 1, *base.variant_steps]
        return [count * base.step_cost for count in steps]

    def models(self, base: BaseModel, student: Student, deadline: Deadline) -> list[Model]:
        """The base model and then its variants, as many as the deadline allows."""
        if not deadline.left:
            return []
        rng = np.random.default_rng(self.seed)
        deadlines = deadline.parts(self.costs(base))
        student = fine_tune(student, self.sets.of(student), self._refit_steps(base), rng, next(deadlines))
        trees = list(self._trees(base, student, rng, deadlines)) if base.tree_variants else []
        quantized = self._quantized(base, student, rng, deadlines) if len(trees) == len(base.tree_variants) else ()
        return [flat_model(equalized(student), self.space), *trees, *quantized]

    def _refit_steps(self, base: BaseModel) -> int:
        return int(_REFIT_EFFORT * base.steps) if self.refits else 0

    def _quantized(
        self, base: BaseModel, student: Student, rng: np.random.Generator, deadlines: Iterator[Deadline]
    ) -> Iterator[Model]:
        for variant, deadline in zip(base.quantized, deadlines, strict=True):
            if not deadline.left:
                return
            student = equalized(pruned(student, variant.architecture, self.sets.usual.sample().inputs))
            batches = self.sets.of(student).batches(rng, temperature_for(student))
            rate = rate_for(student)
            bounds = clipping_bounds(student, variant.bits) if any(student.relu) else []  # hyperplanes lose by it
            clipped = train_student(
                student, batches, variant.steps // 2, deadline.part(1 / 3), rate=rate, bounds=bounds
            )
            quantizer = quantizer_for(clipped, variant.bits)
            quantized = train_student(
                clipped, batches, variant.steps, deadline.part(1), rate=rate / 2, quantizer=quantizer
            )
            yield flat_model(quantized, self.space, quantizer)
            student = clipped

    def _trees(
        self, base: BaseModel, student: Student, rng: np.random.Generator, deadlines: Iterator[Deadline]
    ) -> Iterator[Model]:
        *front, table = student.layers
        shared = Student((table,), (), student.output_classes)
        rank = base.architecture.rank
        whole = self.sets.of(student)
        inputs = np.asarray(whole.inputs[:_TREE_BATCHES])
        if front:
            inputs = np.array([front[0] @ with_ones(batch) for batch in inputs])
        dataset = DistillationSet(inputs, np.asarray(whole.targets[:_TREE_BATCHES]))
        max_splits = max(variant.table_bytes for variant in base.tree_variants) // self.sizes.split(rank)
        by_hyperplanes = cache(lambda: grow_router(shared, dataset, 2 * max_splits))
        by_thresholds = cache(lambda: grow_threshold_router(shared, self.sets.usual))
        for variant, deadline in zip(base.tree_variants, deadlines, strict=False):
            if not deadline.left:
                return
            available = variant.table_bytes - len(table) * self.sizes.shared_hyperplane(rank)
            if variant.has_thresholds:
                pruned_router = prune_router(by_thresholds(), available, variant.path, TEST_BYTES)
                adapted = fine_tune_in_tree(shared, pruned_router, self.sets.usual, variant.steps, rng, deadline)
                yield shortlists_model(adapted, pruned_router, self.space)
            else:
                pruned_router = prune_router(by_hyperplanes(), available, variant.path, self.sizes.split(rank))
                adapted = fine_tune_in_tree(shared, pruned_router, dataset, variant.steps, rng, deadline)
                yield tree_model(student.with_layers(*front, *adapted.layers), pruned_router, self.space)
