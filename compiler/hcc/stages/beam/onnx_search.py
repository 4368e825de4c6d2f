"""A beam in ONNX operators. It costs every path at once, and keeps the cheapest: the same paths, but for exact ties."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from hcc.ir.arrays import Ints
from hcc.ir.layer import Layer
from hcc.stages.beam.search import MOST_FINALISTS, n_finalists
from hcc.stages.beam.tree import BeamTree

if TYPE_CHECKING:
    from hcc.ir.onnx_builder import OnnxBuilder


def search_in_onnx(
    op: "OnnxBuilder", inputs: str, tree: BeamTree, width: int, *, router: Layer, coarse: Layer, whole: Layer
) -> str:
    """`whole` scores the classes on all the inputs. `coarse` does so on those that the router reads."""
    width = min(width, tree.most_paths)
    first = op("Slice", inputs, [0], [router.n_inputs], [1])
    scores = op.dense(first, router, "router")
    costs, ends = _level_costs(op, tree, scores, width) if tree.one_vs_rest else _path_costs(op, tree, scores)
    members = _members(tree, ends, whole.n_outputs)
    if tree.rivals > 1:
        runs = [list(range(len(members))[start : start + tree.rivals]) for start in range(0, len(members), tree.rivals)]
        least = op("ReduceMin", op("Gather", costs, _padded(runs), axis=1), axes=[2], keepdims=0)
        beaten = op("Greater", costs, op("Gather", least, np.arange(len(members)) // tree.rivals, axis=1))
        costs = op("Where", beaten, np.inf, costs)
    reached = op("Reshape", op("Gather", members, op.lowest(costs, width)), [0, width * tree.largest_end])

    def scores_of(classes: str, scores: str) -> str:
        """The class after the last pads the lists, and never wins."""
        return op("GatherElements", _with_column(op, scores, -np.inf), classes, axis=1)

    if coarse.n_inputs < whole.n_inputs:
        slots = np.add.outer(tree.slot_step * np.arange(width), np.arange(tree.largest_end)).ravel() % MOST_FINALISTS
        rivals = [np.flatnonzero(slots == slot).tolist() for slot in range(n_finalists(tree, width))]
        table = _padded(rivals)
        by_slot = op("Gather", scores_of(reached, op.dense(first, coarse, "coarse")), table, axis=1)
        best = op("GatherElements", op("Gather", reached, table, axis=1), op("ArgMax", by_slot, axis=2), axis=2)
        reached = op("Squeeze", best, [2])
    winners = op("ArgMax", scores_of(reached, op.dense(inputs, whole, "classes")), axis=1)
    return op("Squeeze", op("GatherElements", reached, winners, axis=1), [1])


def _path_costs(op: "OnnxBuilder", tree: BeamTree, scores: str) -> tuple[str, list[int]]:
    """By row and end, the path's cost where it last leaves a best child, and waits its turn; and the ends."""
    routers = range(tree.n_routers)
    entries = [list(range(tree.starts[node], tree.starts[node + 1])) for node in routers]
    owners = np.repeat(routers, tree.sizes[: tree.n_routers])
    offsets = np.arange(len(owners)) - tree.starts[owners] - tree.n_unscored
    columns = np.where(offsets < 0, -1, tree.first_hyperplanes[owners] + offsets)
    by_entry = op("Gather", _with_column(op, scores, 0.0), columns, axis=1)
    siblings = op("Gather", by_entry, _padded(entries), axis=1)
    best = op("Gather", op("ReduceMax", siblings, axes=[2], keepdims=0), owners, axis=1)
    deficits = op("Sub", best, by_entry)
    is_detour = op("Cast", op("Less", by_entry, best), to=op.FLOAT)

    above: dict[int, list[int]] = {0: []}
    paths, ends = [], []
    for node in routers:
        for entry, child in zip(entries[node], tree.child_lists[node], strict=True):
            if 0 <= child < tree.n_routers:
                above[child] = [*above[node], entry]
            else:
                paths.append([*above[node], entry])
                ends.append(child)
    table = _padded(paths, -1)
    steps, detours = (op("Gather", _with_column(op, each, 0.0), table, axis=1) for each in (deficits, is_detour))
    costs = op("ReduceMax", op("Mul", op("CumSum", steps, 2), detours), axes=[2], keepdims=0)
    return costs, ends


def _level_costs(op: "OnnxBuilder", tree: BeamTree, scores: str, width: int) -> tuple[str, list[int]]:
    """By row and end, a cost, which is infinite if the end is not in the last level's beam; and the ends."""
    children = tree.children[: tree.n_hyperplanes]
    own = op("Neg", scores)
    is_end = (children < 0) | (children >= tree.n_routers)
    entry_of = np.full(tree.n_routers, -1)
    entry_of[children[~is_end]] = np.flatnonzero(~is_end)
    parents = np.repeat(entry_of, tree.sizes[: tree.n_routers])
    costs = op("Where", parents < 0, own, np.inf)
    for _ in tree.levels[1:]:
        last = op("ReduceMax", op("GatherElements", costs, op.lowest(costs, width), axis=1), axes=[1])
        kept = op("Where", op("Greater", costs, last), np.inf, costs)
        is_opened = op("Less", op("Gather", _with_column(op, kept, np.inf), parents, axis=1), np.inf)
        costs = op("Where", is_opened, own, op("Where", is_end, kept, np.inf))
    return op("Gather", costs, np.flatnonzero(is_end), axis=1), children[is_end].tolist()


def _members(tree: BeamTree, ends: list[int], n_classes: int) -> Ints:
    members = [[~end] if end < 0 else [~member for member in tree.child_lists[end]] for end in ends]
    return _padded(members, n_classes)


def _with_column(op: "OnnxBuilder", matrix: str, value: float) -> str:
    return op("Concat", matrix, op("Unsqueeze", op.for_each_row(matrix, value), [1]), axis=1)


def _padded(lists: Sequence[list[int]], filler: int | None = None) -> Ints:
    """Without a filler, each list repeats its first entry."""
    longest = max(map(len, lists))
    return np.array([own + [own[0] if filler is None else filler] * (longest - len(own)) for own in lists])
