"""Which models to fit. Sizes aim just under the budgets that people ask for, and effort follows the amount of data."""

from bisect import bisect_left
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from math import ceil
from typing import NamedTuple

import numpy as np

from hcc.train.auto.descent import step_cost
from hcc.train.auto.sizes import Sizes

_POWERS = [1 << power for power in range(9, 20)]
_BUDGETS = sorted([*_POWERS, *(power * 3 // 2 for power in _POWERS)])
_MOST_UNITS, _MOST_RANK, _MOST_SHARED_ROWS = 720, 64, 768
_UNITS_A_RANK = 3
_PROJECT_FROM, _ONLY_PROJECTED_FROM = 32, 200  # features
_ROUNDED_BITS, _LARGEST_ROUNDED = 5, 16 << 10
_SPARE_BYTES = (70, 200)  # other targets and options need more code, and should not fall a whole size for it
_TREE_BUDGETS = [size << 10 for size in (2, 4, 8, 16, 32, 64, 128)]
_PATHS = (12, 20, 34, 56)  # the most hyperplanes that one prediction may evaluate
_TREES_FROM_ROWS = 500
_ROWS_SHARE = 0.6  # of a tree's bytes
_SURPLUS, _FLAT_ROWS_A_CLASS = 3, 5
_ONE_BYTE_INDICES = 256
_FULL_STEPS, _USUAL_STEP_COST = 3_600, 220.0
_COST_A_ROW, _MOST_COST = 11e3, 100e6  # in the units of `step_cost`


class Shape(NamedTuple):
    """`rank` is 0 without a projection. `units` counts hidden units or, in the other families, rows."""

    rank: int
    units: int


@dataclass(frozen=True)
class Rounded:
    """A model pruned from its trunk and finished on a grid."""

    shape: Shape
    bits: int
    steps: int


@dataclass(frozen=True)
class Routed:
    """A tree over its trunk's rows."""

    table_bytes: int
    path: int
    steps: int


@dataclass(frozen=True)
class Trunk:
    """A float model, pruned from the one before it in its ladder, and the models that are made from it."""

    family: str
    shape: Shape
    steps: int
    step_cost: float
    routed: tuple[Routed, ...] = ()
    rounded: tuple[Rounded, ...] = ()

    @property
    def branch_steps(self) -> list[float]:
        """With half as many again for pruning or cutting."""
        return [1.5 * branch.steps for branch in self.routed] + [1.5 * branch.steps for branch in self.rounded]

    @property
    def cost(self) -> float:
        return self.step_cost * (self.steps + sum(self.branch_steps))

    def shortened(self, share: float) -> "Trunk":
        routed = tuple(replace(branch, steps=ceil(share * branch.steps)) for branch in self.routed)
        rounded = tuple(replace(branch, steps=ceil(share * branch.steps)) for branch in self.rounded)
        return replace(self, steps=ceil(share * self.steps), routed=routed, rounded=rounded)


Ladder = tuple[Trunk, ...]


@dataclass(frozen=True)
class Planner:
    sizes: Sizes
    n_rows: int
    width: int  # of the working space
    passes: int  # how often each model is fitted: once a fold, and once for the final rows

    def ladders(self) -> list[Ladder]:
        """With their steps cut to the effort that this much data deserves."""
        ladders = self._ladders()
        wanted = self.passes * sum(trunk.cost for ladder in ladders for trunk in ladder)
        share = min(1.0, min(_COST_A_ROW * self.n_rows * (self.width / 16) ** 0.3, _MOST_COST) / wanted)
        return [tuple(trunk.shortened(share) for trunk in ladder) for ladder in ladders]

    def _ladders(self) -> list[Ladder]:
        classes, features = self.sizes.n_classes, self.sizes.n_features
        worth_projecting = features >= np.clip(2 * classes, _PROJECT_FROM, _ONLY_PROJECTED_FROM)
        ladders = [
            self._trees() if self.n_rows >= _TREES_FROM_ROWS else (),
            self._networks(projected=False) if features < _ONLY_PROJECTED_FROM else (),
            self._networks(projected=True) if worth_projecting else (),
            self._linear(),
        ]
        return [ladder for ladder in ladders if ladder]

    def _networks(self, projected: bool) -> Ladder:
        def fitting(budget: int, bits: int) -> Shape:
            return self._network_shape(self.sizes.room(budget, "network", projected), bits, projected)

        trunks = [self._trunk("network", shape) for shape in _descending(fitting(size, 8) for size in _BUDGETS)]
        return self._with_rounded(trunks, lambda budget: fitting(budget, _ROUNDED_BITS))

    def _with_rounded(self, trunks: list[Trunk], fitting: Callable[[int], Shape]) -> Ladder:
        if self.width < self.sizes.n_features or not trunks:
            return tuple(trunks)  # a grid in the working space would be no grid for the features
        budgets = [size for size in _BUDGETS if size <= _LARGEST_ROUNDED]
        budgets += [size - spare for size in _POWERS if size <= 4096 for spare in _SPARE_BYTES]
        for shape in _descending(map(fitting, budgets)):
            # Counting the trunks that are large enough finds the smallest of them.
            parent = max(0, sum(trunk.shape >= shape for trunk in trunks) - 1)
            branch = Rounded(shape, _ROUNDED_BITS, self._trunk(trunks[0].family, shape).steps)
            trunks[parent] = replace(trunks[parent], rounded=(*trunks[parent].rounded, branch))
        return tuple(trunks)

    def _network_shape(self, room: int, bits: int, projected: bool) -> Shape:
        most = int(np.clip(self.n_rows // 6, 12, _MOST_UNITS))

        def units(rank: int) -> int:
            return _largest(most, lambda count: self.sizes.network(rank, count, bits) <= room)

        if not projected:
            return Shape(0, units(0))
        rank = _largest(min(_MOST_RANK, self.width // 2), lambda rank: units(rank) >= _UNITS_A_RANK * rank)
        return Shape(rank, units(rank) if rank else 0)

    def _linear(self) -> Ladder:
        classes, whole = self.sizes.n_classes, self.sizes.linear(0)
        rooms = [min(self.sizes.room(size, "linear", projected=True), whole * 3 // 4) for size in _BUDGETS]
        most = min(self.width, classes) - 1
        ranks = [_largest(most, lambda rank: self.sizes.linear(rank) <= room) for room in rooms]  # noqa: B023
        shapes = [Shape(0, classes), *_descending(Shape(rank, classes) for rank in ranks if rank)]
        return tuple(self._trunk("linear", shape, effort=0.4) for shape in shapes)

    def _trees(self) -> Ladder:
        classes, features = self.sizes.n_classes, self.sizes.n_features
        rank = min(32, features // 3, 6 + classes // 2) if features > _PROJECT_FROM else 0
        most = min(self.n_rows // 12, max(12 * classes, 96), _MOST_SHARED_ROWS)
        effort = 0.5 if rank else 1.0  # a projection outweighs what a better tree would save
        rooms: dict[int, list[int]] = {}
        for budget in _TREE_BUDGETS:
            room = self.sizes.room(budget, "tree", rank > 0) - self.sizes.projection(rank, 8)
            rows = min(most, int(_ROWS_SHARE * room / self.sizes.shared_row(rank, 8)))
            rows = _ONE_BYTE_INDICES if _ONE_BYTE_INDICES < rows < 2 * _ONE_BYTE_INDICES else rows
            if rows >= classes and len(rooms.setdefault(rows, [])) < 2 + (budget <= 32 << 10):
                rooms[rows].append(room)
        trunks = []
        for rows in sorted(rooms, reverse=True):
            trunk = self._trunk("tree", Shape(rank, rows), effort)
            paths = [path for path in _PATHS if path < 0.7 * rows] or _PATHS[:1]
            branches = [Routed(room, path, trunk.steps // 5) for room in rooms[rows] for path in paths]
            trunks.append(replace(trunk, routed=tuple(branches)))
        if not trunks:
            return ()
        # Many rows end up never winning, so it pays to start with too many and keep the best.
        surplus = self._trunk("tree", Shape(rank, _SURPLUS * trunks[0].shape.units), effort)

        def flat(budget: int) -> Shape:
            room = self.sizes.room(budget, "linear", rank > 0) - self.sizes.projection(rank, _ROUNDED_BITS)
            rows = room // self.sizes.shared_row(rank, _ROUNDED_BITS)
            return Shape(rank, rows if _FLAT_ROWS_A_CLASS * classes <= rows <= 1.5 * most else 0)

        return self._with_rounded([surplus, *trunks], flat)

    def _trunk(self, family: str, shape: Shape, effort: float = 1.0) -> Trunk:
        widths = (self.width, shape.rank, shape.units, self.sizes.n_classes if family == "network" else 0)
        cost = step_cost(tuple(width for width in widths if width))
        steps = min(20 + 0.7 * self.n_rows, _FULL_STEPS * min(1.0, _USUAL_STEP_COST / cost) ** 0.65)
        return Trunk(family, shape, int(effort * steps) + 1, cost)


def _descending(shapes: Iterable[Shape]) -> list[Shape]:
    return sorted({shape for shape in shapes if shape.units >= 2}, reverse=True)


def _largest(most: int, allowed: Callable[[int], bool]) -> int:
    """The largest count up to `most` that is allowed, or 0. Every count below an allowed one is allowed too."""
    return bisect_left(range(1, most + 1), True, key=lambda count: not allowed(count))
