"""Which models to fit. Sizes aim just under common flash budgets, and training steps follow the amount of data."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from math import ceil
from typing import NamedTuple

import numpy as np

from hcc.fitting.descent import step_cost
from hcc.stages.tree_shortlists import MOST_HYPERPLANES
from hcc.train.auto.sizes import Sizes

_POWERS = [1 << power for power in range(9, 20)]
_BUDGETS = sorted([*_POWERS, *(power * 3 // 2 for power in _POWERS)])
_MAX_UNITS = 720
_MAX_DEEP_UNITS = 192  # in the first of two hidden layers; a wider one is not preconditioned
_DEEP_FROM_ROWS = 5_000
_DEEP_FROM_UNITS = 72  # below this, a second layer gains nothing
_UNITS_BESIDE_DEEP = 180  # a single layer gains little from more
_DEEP_EFFORT = 2.5
_WHOLE_BLOCKS = 16, 32, 64  # units that the unrolled kernels take with no code for a tail
_MAX_RANK = 64
_MAX_SHARED_HYPERPLANES = 768
_UNITS_PER_RANK = 3
_PROJECT_FROM, _ONLY_PROJECTED_FROM = 32, 200  # features
_QUANTIZED_BITS = 4
_QUANTIZED_BUDGETS = [size for size in _BUDGETS if size <= 16 << 10]
_FAST_KERNEL_FROM = 3 << 10  # bytes; from here a network leaves room for the fast kernel, at little loss
# A little smaller, for targets and options that need more code.
_SPARE_BUDGETS = [size - spare for size in _POWERS if size <= 4 << 10 for spare in (70, 200)]
_TREE_BUDGETS = [size << 10 for size in (2, 4, 8, 16, 32, 64, 128)]
_PATHS = (12, 18, 23, 28, 40, 56)  # the most hyperplanes that one prediction may evaluate
_THRESHOLD_BUDGETS = (16 << 10, 28 << 10)  # a larger tree of thresholds gains nothing
_THRESHOLD_PATHS = (4, 6, 7, 8)
_SMALL_TREE_BYTES = 32 << 10  # up to here, one set of hyperplanes serves three budgets, and above it two
_TREES_FROM_ROWS = 500
_MAX_PATH_SHARE = 0.7  # of the hyperplanes; a longer path saves too little over scoring them all
_HYPERPLANES_SHARE = 0.6  # of a tree's bytes
_OVERSIZE = 3
_FLAT_HYPERPLANES_PER_CLASS = 5
ONE_BYTE_INDICES = 256
_FULL_STEPS = 3_600
_USUAL_STEP_COST = 220.0
_COST_PER_ROW = 11e3
_MAX_COST = 110e6  # in the units of `step_cost`


class Architecture(NamedTuple):
    """`rank` is 0 without a projection. `units` counts hidden units or, in the other families, hyperplanes."""

    rank: int
    units: int
    second_units: int = 0  # of a second hidden layer


@dataclass(frozen=True)
class QuantizedVariant:
    """A model pruned from its base model, then trained with quantized weights."""

    architecture: Architecture
    bits: int
    steps: int


@dataclass(frozen=True)
class TreeVariant:
    """A tree whose leaves each hold a short list of its base model's hyperplanes. `path` caps the evaluations."""

    table_bytes: int
    path: int
    steps: int
    has_thresholds: bool = False  # as its splits


@dataclass(frozen=True)
class BaseModel:
    """A float model, pruned from the one before it in its schedule, and the variants that are made from it."""

    family: str
    architecture: Architecture
    steps: int
    step_cost: float
    tree_variants: tuple[TreeVariant, ...] = ()
    quantized: tuple[QuantizedVariant, ...] = ()

    @property
    def is_deep(self) -> bool:
        return self.architecture.second_units > 0

    @property
    def variant_steps(self) -> list[float]:
        """Training steps of each variant, plus a half for the pruning."""
        steps = [variant.steps for variant in self.tree_variants] + [variant.steps for variant in self.quantized]
        return [1.5 * count for count in steps]

    @property
    def cost(self) -> float:
        return self.step_cost * (self.steps + sum(self.variant_steps))

    def shortened(self, share: float) -> "BaseModel":
        tree_variants = tuple(replace(variant, steps=ceil(share * variant.steps)) for variant in self.tree_variants)
        quantized = tuple(replace(variant, steps=ceil(share * variant.steps)) for variant in self.quantized)
        return replace(self, steps=ceil(share * self.steps), tree_variants=tree_variants, quantized=quantized)


PruningSchedule = tuple[BaseModel, ...]


@dataclass(frozen=True)
class SchedulePlanner:
    sizes: Sizes
    n_rows: int
    width: int  # of the distillation space
    passes: int  # how often each model is fitted: once a fold, and once for the final rows

    def schedules(self) -> list[PruningSchedule]:
        """One schedule for each family, with the steps scaled to the amount of data. Deep networks add to it."""
        schedules = self._schedules()
        wanted = self.passes * sum(base.cost for schedule in schedules for base in schedule if not base.is_deep)
        share = min(1.0, min(_COST_PER_ROW * self.n_rows * (self.width / 16) ** 0.3, _MAX_COST) / wanted)
        return [tuple(base.shortened(share) for base in schedule) for schedule in schedules]

    def _schedules(self) -> list[PruningSchedule]:
        classes = self.sizes.n_classes
        features = self.sizes.n_features
        worth_projecting = features >= np.clip(2 * classes, _PROJECT_FROM, _ONLY_PROJECTED_FROM)
        schedules = [
            self._trees() if self.n_rows >= _TREES_FROM_ROWS else (),
            self._networks(projected=False) if features < _ONLY_PROJECTED_FROM else (),
            self._networks(projected=True) if worth_projecting else (),
            self._deep_networks() if self.has_dense_rows else (),
            self._linear(),
        ]
        return [schedule for schedule in schedules if schedule]

    @property
    def has_dense_rows(self) -> bool:
        """Many rows of few features, on which one hidden layer stops gaining long before it equals the teacher."""
        return self.n_rows >= _DEEP_FROM_ROWS and self.sizes.n_features <= _PROJECT_FROM

    def _deep_networks(self) -> PruningSchedule:
        def with_units(units: int) -> Architecture:
            return Architecture(0, units, ceil(2 * units / 3))

        def fitting(budget: int, bits: int) -> Architecture:
            units = _largest(_MAX_DEEP_UNITS, lambda count: self.sizes.deep(*with_units(count)[1:], bits) <= budget)
            return with_units(units if units >= _DEEP_FROM_UNITS else 0)

        architectures = _descending(fitting(size, 8) for size in _BUDGETS)
        bases = [self._base("network", architecture, _DEEP_EFFORT) for architecture in architectures]
        return self._with_quantized(bases, (fitting(size, _QUANTIZED_BITS) for size in _QUANTIZED_BUDGETS))

    def _networks(self, projected: bool) -> PruningSchedule:
        def fitting(budget: int, bits: int) -> Architecture:
            return self._network_architecture(budget, bits, projected)

        bases = [
            self._base("network", architecture) for architecture in _descending(fitting(size, 8) for size in _BUDGETS)
        ]
        quantized = [fitting(size, _QUANTIZED_BITS) for size in _QUANTIZED_BUDGETS + _SPARE_BUDGETS]
        if not projected and bases:
            quantized += [Architecture(0, units) for units in _WHOLE_BLOCKS if units < bases[0].architecture.units]
        return self._with_quantized(bases, quantized)

    def _with_quantized(self, bases: list[BaseModel], quantized: Iterable[Architecture]) -> PruningSchedule:
        if self.width < self.sizes.n_features or not bases:
            return tuple(bases)  # weights quantized after PCA would not be quantized weights of the features
        for architecture in _descending(quantized):
            # The bases are in descending order, so this is the smallest that is large enough.
            parent = max((place for place, base in enumerate(bases) if base.architecture >= architecture), default=0)
            variant = QuantizedVariant(architecture, _QUANTIZED_BITS, self._base(bases[0].family, architecture).steps)
            bases[parent] = replace(bases[parent], quantized=(*bases[parent].quantized, variant))
        return tuple(bases)

    def _network_architecture(self, budget: int, bits: int, projected: bool) -> Architecture:
        limit = int(np.clip(self.n_rows // 6, 12, _UNITS_BESIDE_DEEP if self.has_dense_rows else _MAX_UNITS))
        fast = budget >= _FAST_KERNEL_FROM

        def units(rank: int) -> int:
            return _largest(limit, lambda count: self.sizes.network(rank, count, bits, fast) <= budget)

        if not projected:
            return Architecture(0, units(0))
        rank = _largest(min(_MAX_RANK, self.width // 2), lambda rank: units(rank) >= _UNITS_PER_RANK * rank)
        return Architecture(rank, units(rank) if rank else 0)

    def _linear(self) -> PruningSchedule:
        classes = self.sizes.n_classes
        limit = min(self.width, classes) - 1
        # A projection must save a quarter of the weights.
        worth_it = self.sizes.flat(0, classes, 8) - self.sizes.n_features * classes // 4

        def fitting(budget: int) -> int:
            return _largest(limit, lambda rank: self.sizes.flat(rank, classes, 8) <= min(budget, worth_it))

        ranks = map(fitting, _BUDGETS)
        architectures = [Architecture(0, classes), *_descending(Architecture(rank, classes) for rank in ranks if rank)]
        return tuple(self._base("linear", architecture, effort=0.4) for architecture in architectures)

    def _trees(self) -> PruningSchedule:
        classes = self.sizes.n_classes
        features = self.sizes.n_features
        rank = min(32, features // 3, 6 + classes // 2) if features > _PROJECT_FROM else 0
        limit = min(self.n_rows // 12, max(12 * classes, 96), _MAX_SHARED_HYPERPLANES)
        effort = 0.5 if rank else 2.0  # a projection outweighs what a better tree would save
        available_sizes: dict[int, list[int]] = defaultdict(list)
        for budget in _TREE_BUDGETS:
            available = budget - self.sizes.tree_overhead(rank)
            count = min(limit, int(_HYPERPLANES_SHARE * available / self.sizes.shared_hyperplane(rank)))
            if ONE_BYTE_INDICES < count < 2 * ONE_BYTE_INDICES:
                count = ONE_BYTE_INDICES
            most_budgets = 3 if budget <= _SMALL_TREE_BYTES else 2
            if count >= classes and len(available_sizes[count]) < most_budgets:
                available_sizes[count].append(available)
        bases = []
        for count in sorted(available_sizes, reverse=True):
            base = self._base("tree", Architecture(rank, count), effort)
            paths = [path for path in _PATHS if path < _MAX_PATH_SHARE * count] or _PATHS[:1]
            steps = int(base.steps / max(effort, 1.0)) // 5  # longer fine-tuning gains nothing
            variants = [TreeVariant(available, path, steps) for available in available_sizes[count] for path in paths]
            if count == max(filter(lambda count: count <= MOST_HYPERPLANES, available_sizes), default=0):
                variants += self._threshold_variants(rank, steps)
            bases.append(replace(base, tree_variants=tuple(variants)))
        if not bases:
            return ()
        # Many hyperplanes end up never winning, so it pays to start with too many and prune.
        oversized = self._base("tree", Architecture(rank, _OVERSIZE * bases[0].architecture.units), effort)

        def flat(budget: int) -> Architecture:
            count = _largest(2 * limit, lambda count: self.sizes.flat(rank, count, _QUANTIZED_BITS) <= budget)
            return Architecture(rank, count if _FLAT_HYPERPLANES_PER_CLASS * classes <= count <= 1.5 * limit else 0)

        return self._with_quantized([oversized, *bases], map(flat, _QUANTIZED_BUDGETS + _SPARE_BUDGETS))

    def _threshold_variants(self, rank: int, steps: int) -> list[TreeVariant]:
        if rank:  # the projection would take longer than the hyperplanes that the thresholds save
            return []
        sizes = [budget - self.sizes.tree_overhead(rank) for budget in _THRESHOLD_BUDGETS]
        paths = [path for path in _THRESHOLD_PATHS if path < self.sizes.n_classes]
        return [TreeVariant(size, path, steps, has_thresholds=True) for size in sizes for path in paths]

    def _base(self, family: str, architecture: Architecture, effort: float = 1.0) -> BaseModel:
        widths = (self.width, *architecture, self.sizes.n_classes if family == "network" else 0)
        cost = step_cost(tuple(width for width in widths if width))
        steps = min(20 + 0.7 * self.n_rows, _FULL_STEPS * min(1.0, _USUAL_STEP_COST / cost) ** 0.65)
        return BaseModel(family, architecture, int(effort * steps) + 1, cost)


def _descending(architectures: Iterable[Architecture]) -> list[Architecture]:
    return sorted({architecture for architecture in architectures if architecture.units >= 2}, reverse=True)


def _largest(limit: int, allowed: Callable[[int], bool]) -> int:
    """The largest count up to `limit` that is allowed, or 0. Every count below an allowed one is allowed too."""
    return bisect_left(range(1, limit + 1), True, key=lambda count: not allowed(count))
