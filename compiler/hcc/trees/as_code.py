"""The forms of a model of trees that spend flash on speed. Each gives the model's own answers."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hcc.extras.extra import Extra
from hcc.ir.arrays import Floats
from hcc.ir.model import Model
from hcc.ir.runtime import ACTIVATION_LIMIT
from hcc.stages.forest.coded import CodedForest, Tested
from hcc.stages.forest.stage import Forest
from hcc.stages.quick_ranks import CellRanks, KeyedRanks
from hcc.stages.ranks import Ranks
from hcc.targets import Target

# About 600 KB, which takes gcc 20 seconds; and on AVR, what 128 KB is sure to hold.
_MOST_TESTS = 65_000
_MOST_AVR_TESTS = 3_000


def coded_forms(model: Model, target: Target | None, extras: Sequence[type[Extra]] = ()) -> list[Model]:
    forest = model.classifier
    most_tests = _MOST_AVR_TESTS if target is not None and target.architecture == "avr" else _MOST_TESTS
    if not isinstance(forest, Forest) or forest.trees.n_inner > most_tests:
        return []
    if forest.trees.thresholds.max() == ACTIVATION_LIMIT:  # compilers warn of a test that cannot hold
        return []
    if not isinstance(model.first, Ranks):
        return [Model((*model.stages[:-1], _coded(forest, "signed", None)))]

    ranks = model.first.without_shortcut()
    trees = forest.trees
    cuts = np.zeros(len(trees), dtype=np.float32)
    cuts[trees.is_inner] = ranks.thresholds[(ranks.starts[trees.features] + trees.thresholds)[trees.is_inner]]
    tested: Tested = "signed" if ranks.missing_branches else "ranks"
    keeps_ranks = any(extra.reads_vector for extra in extras)
    if not keeps_ranks and (cells := CellRanks.of(ranks)):
        shared_ranks = np.searchsorted(cells.shared, cuts).astype(np.int16)
        reranked = replace(forest, trees=replace(trees, thresholds=shared_ranks))
        return [Model((cells, _coded(reranked, tested, cuts)))]
    searching = Model((ranks, _coded(forest, tested, cuts)))
    if keeps_ranks or any(extra.needs_margins for extra in extras):  # margins come by way of `hcc_quantize`
        return [searching]
    keyed = KeyedRanks(ranks.starts, ranks.thresholds, 0, ranks.fill, ranks.missing_branches, ranks.missing_value)
    return [searching, Model((keyed, _coded(forest, "keys", cuts)))]


def _coded(forest: Forest, tested: Tested, cuts: Floats | None) -> CodedForest:
    return CodedForest(forest.width, forest.trees, forest.leaves, forest.step, tested=tested, cuts=cuts)
