"""A beam's C: its layers, its tree's tables, and the work that it does."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hcc.ir.arrays import Ints
from hcc.ir.code import Call, Code, Constant, CTable, Paths, RuntimeFile, index_type
from hcc.ir.outcome import Outcome
from hcc.ir.stage import StageOptions
from hcc.stages.beam.search import MOST_FINALISTS, BeamOutcome, Step, n_finalists
from hcc.stages.beam.tree import BeamTree
from hcc.stages.layer_code import LayerCode

_ENTRY_BYTES = 8  # of a path or a finalist
_ID_BYTES = 4
_LEAF_BYTES = 10  # of a tournament: two scores and a child


@dataclass(frozen=True)
class _OneLayer:
    """Shows one of the quantized stage's layers to LayerCode, which reads the field `layer`."""

    layer: Any


def beam_code(
    tree: BeamTree, options: StageOptions, *, width: int, n_classes: int, coarse_rank: int, fine_rank: int, steps: Ints
) -> Code:
    """The coarse and the fine layer read that many inputs each. `steps` are those of `most_steps`."""
    options = replace(options, shares_kernel=options.shares_kernel or fine_rank > 0)
    inlines = tree.has_one_router  # it scores hundreds of short hyperplanes, and does little else
    layers = {
        "router": LayerCode(replace(options, name="router"), coarse_rank, tree.n_hyperplanes, inlines, inlines),
        "layer": LayerCode(replace(options, name="class"), coarse_rank, n_classes, inlines, inlines),
    }
    if fine_rank:
        layers["fine"] = LayerCode(replace(options, name="fine"), fine_rank, n_classes)
    width = min(width, tree.most_paths)
    finalists = n_finalists(tree, width)
    routing, routing_bytes = _routing(tree, width)
    variants = {"fine_scores": fine_rank > 0, "clusters": tree.has_clusters, "margins": options.with_margins}
    applied = [name for name, applies in variants.items() if applies]
    turned_on = {"RUNNER_UP" if name == "margins" else name.upper() for name in applied}
    if _goes_round(tree, width):
        turned_on.add("SLOTS_GO_ROUND")
    turned_on.add("ONE_ROUTER" if tree.has_one_router else "PATH_COSTS")
    if tree.one_vs_rest:
        turned_on.add("ONE_VS_REST")
    return Code(
        "weights",
        tables=(
            *(_table_of(field, table) for field, layer in layers.items() for table in layer.tables),
            *_tree_tables(tree, n_classes, options.with_margins),
        ),
        constants=(
            *(_constant_of(field, constant) for field, layer in layers.items() for constant in layer.constants),
            Constant("BEAM_WIDTH", "{}u", "paths that are followed", width),
            *routing,
            Constant("SLOT_STEP", "{}u", "from one path's first slot to the next path's", tree.slot_step),
            Constant("N_FINALISTS", "{}u", "classes that are compared at the end", finalists),
        ),
        options=frozenset(turned_on).union(*(layer.options for layer in layers.values())),
        sources=(
            *(source for layer in layers.values() for source in layer.sources),
            *([f"typedef {index_type(n_classes + tree.n_nodes - 1)} hcc_beam_id_t;"] if tree.has_clusters else []),
            RuntimeFile("stages/beam.c"),
        ),
        call="hcc_beam({inputs}, {context})",
        scratch_words=max(layer.scratch_words for layer in layers.values()),
        array_bytes=_ENTRY_BYTES * (width + finalists) + routing_bytes,
        work=(
            Call("beam", 1, finalists),
            *(Call(f"beam +{name}", 1, finalists) for name in applied),
            *_tournament_work(tree, width),
            *(call for field, layer in layers.items() if field != "router" for call in layer.prepare_work),
        ),
        paths=Paths(_step_work(tree, width, layers), steps[None], _steps_taken),
    )


def _routing(tree: BeamTree, width: int) -> tuple[list[Constant], int]:
    """The constants of this tree's kind of search, and the bytes of its arrays."""
    if tree.has_one_router:
        rivals = Constant("RIVALS", "{}u", "children of the root that compete for one path", tree.rivals)
        leaves = 1 << _tournament_rounds(tree)
        return [rivals, Constant("N_LEAVES", "{}u", "of the tournament between runs", leaves)], _LEAF_BYTES * leaves
    routers = Constant("N_ROUTERS", "{}u", "the nodes after them are clusters", tree.n_routers)
    if tree.one_vs_rest:
        return [routers], _ID_BYTES * width
    kept = min(width, int(tree.sizes[: tree.n_routers].max()))
    comment = "of one router: the most that can start a path"
    return [Constant("KEPT_CHILDREN", "{}u", comment, kept), routers], _ENTRY_BYTES * kept


def _tournament_rounds(tree: BeamTree) -> int:
    return (tree.most_paths - 1).bit_length()


def _tournament_work(tree: BeamTree, width: int) -> tuple[Call, ...]:
    if not tree.has_one_router:
        return ()
    rounds = _tournament_rounds(tree)
    return (
        Call("beam_select +runs", 0, tree.most_paths),
        Call("beam_rank", 1, 1 << rounds),
        Call("beam_take", width, width * rounds),
    )


def _goes_round(tree: BeamTree, width: int) -> bool:
    """Whether some path's classes can pass the last slot."""
    return any(path * tree.slot_step % MOST_FINALISTS + tree.largest_end > MOST_FINALISTS for path in range(width))


def _table_of(field: str, table: CTable) -> CTable:
    return replace(table, values=lambda stage: table.values(_OneLayer(getattr(stage, field))))


def _constant_of(field: str, constant: Constant) -> Constant:
    value = constant.value
    if not callable(value):
        return constant
    return replace(constant, value=lambda stage: value(_OneLayer(getattr(stage, field))))


def _tree_tables(tree: BeamTree, n_classes: int, with_margins: bool) -> list[CTable]:
    def table(name: str, largest: int, count: int, comment: str, values: Any) -> CTable:
        return CTable(f"beam_{name}", index_type(largest), count, comment, values, part="hierarchy")

    entries = len(tree.children)
    n_ids = n_classes + tree.n_nodes
    tables = [
        table("starts", entries, len(tree.starts), "By node: where its children start", lambda _: tree.starts),
        table("children", n_ids - 1, entries, "Their ids", lambda _: tree.ids(n_classes)),
    ]
    if with_margins:
        comment = "By id: the node above it"
        tables.append(table("parents", tree.n_nodes - 1, n_ids, comment, lambda _: tree.parents(n_classes)))
    # The walk through one router reads no start but a cluster's.
    return tables[1:] if tree.has_one_router and tree.n_nodes == 1 else tables


def _step_work(tree: BeamTree, width: int, layers: dict[str, LayerCode]) -> tuple[tuple[Call, ...], ...]:
    search = "descend" if tree.one_vs_rest else "route"
    if tree.has_one_router:
        search = "select"
    variant = f" +{layers['layer'].kernel.name}" if layers["layer"].is_short else ""
    route, insert, score_end = f"beam_{search}{variant}", f"beam_insert +{search}", f"beam_score{variant}"
    going_round = [Call("beam_score +round", 0, 1)] if _goes_round(tree, width) else []
    copies = len(layers) + 1 if tree.has_clusters else len(layers)

    def score(field: str) -> tuple[Call, ...]:
        calls = layers[field].score_work if field in layers else ()
        return tuple(call if call.shared else _inlined(call, copies) for call in calls)

    work = {
        Step.ROUTER: (Call(route),),
        Step.ROUTER_SCORE: (Call(route, 0, 1), *score("router")),
        Step.INSERTION: () if tree.has_one_router else (Call(insert),),
        Step.MOVE: () if tree.has_one_router else (Call(insert, 0, 1),),
        Step.PATH: (Call(score_end),),
        Step.CLASS_SCORE: (Call(score_end, 0, 1), *going_round, *score("layer")),
        Step.FINALIST: (Call("beam_winner", 0, 1), *score("fine")),
        Step.LEVEL: (Call("beam_descend +level", 0, width),) if tree.one_vs_rest else (),
    }
    return tuple(work[step] for step in Step)


def _inlined(call: Call, copies: int) -> Call:
    """A kernel is measured apart in a beam's loops, which leave it fewer registers than other stages do."""
    function = f"{call.function} +beam" if call.function.startswith("add_short") else call.function
    return call._replace(function=function, copies=call.copies * copies)


def _steps_taken(outcome: Outcome) -> Ints:
    assert isinstance(outcome, BeamOutcome)
    return outcome.steps


def most_steps(tree: BeamTree, width: int) -> Ints:
    """By Step, a bound over all inputs."""
    width = min(width, tree.most_paths)
    cluster_sizes = np.where(tree.is_router, 0, tree.sizes)
    classes = int(tree.path_gains(cluster_sizes, by_class=1)[:width].sum())
    if tree.has_one_router:
        steps = {Step.ROUTER: 1, Step.ROUTER_SCORE: tree.n_hyperplanes}
    else:
        steps = _most_by_levels(tree, width) if tree.one_vs_rest else _most_by_paths(tree, width)
    steps |= {Step.PATH: width, Step.CLASS_SCORE: classes, Step.FINALIST: min(classes, n_finalists(tree, width))}
    return np.array([steps.get(step, 0) for step in Step], dtype=np.int64)


def _most_by_paths(tree: BeamTree, width: int) -> dict[Step, int]:
    sizes = tree.sizes
    kept = np.minimum(sizes, width)

    def most(by_router: Ints) -> Ints:
        return tree.path_gains(np.where(tree.is_router, by_router, 0))[:width]

    # At worst, each child of a router passes all that were kept before it.
    sorting = most(kept * (kept - 1) // 2 + (sizes - kept) * (kept - 1)).sum()
    # Path i's alternatives can pass the paths after the next. The root's come in order, and pass none.
    alternatives = np.append(0, kept[1:] - 1)
    merging = most(alternatives) @ np.maximum(width - 2 - np.arange(width), 0)
    return {
        Step.ROUTER: int(most(np.ones_like(sizes)).sum()),
        Step.ROUTER_SCORE: int(most(sizes - tree.n_unscored).sum()),
        Step.INSERTION: int(most(sizes + kept - 1).sum()),
        Step.MOVE: int(sorting + merging),
    }


def _most_by_levels(tree: BeamTree, width: int) -> dict[Step, int]:
    """At worst, each level's largest routers are in the beam, and each child passes all that were kept before it."""
    sizes = np.concatenate([np.sort(tree.sizes[routers])[-width:] for routers in tree.levels])
    scores = int(sizes.sum())
    return {
        Step.LEVEL: len(tree.levels),
        Step.ROUTER: len(sizes),
        Step.ROUTER_SCORE: scores,
        Step.INSERTION: scores,
        Step.MOVE: int(np.minimum(np.arange(scores), width - 1).sum()),
    }
