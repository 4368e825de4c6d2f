"""The forms of a model of trees that spend flash on speed. Each gives the model's own answers."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hcc.extras.extra import Extra
from hcc.ir.model import Model
from hcc.ir.runtime import ACTIVATION_LIMIT
from hcc.stages.forest.coded import CodedForest
from hcc.stages.forest.nesting import AVR_FUNCTION_TESTS, FUNCTION_TESTS
from hcc.stages.forest.stage import Forest
from hcc.stages.quick_ranks import CellRanks, KeyedRanks
from hcc.stages.ranks import Ranks
from hcc.targets import Target

# About 600 KB, which takes gcc 20 seconds; and on AVR, what 128 KB is sure to hold.
_MOST_TESTS = 65_000
_MOST_AVR_TESTS = 3_000


def coded_forms(model: Model, target: Target | None, extras: Sequence[type[Extra]] = ()) -> list[Model]:
    forest = model.classifier
    is_avr = target is not None and target.architecture == "avr"
    if not isinstance(forest, Forest) or forest.trees.n_inner > (_MOST_AVR_TESTS if is_avr else _MOST_TESTS):
        return []
    if forest.trees.thresholds.max() == ACTIVATION_LIMIT:  # compilers warn of a test that cannot hold
        return []
    function_tests = AVR_FUNCTION_TESTS if is_avr else FUNCTION_TESTS
    coded = CodedForest(forest.width, forest.trees, forest.leaves, forest.step, function_tests=function_tests)
    if isinstance(model.first, Ranks):
        return _after_ranks(model.first.without_shortcut(), coded, extras)
    return [Model((*model.stages[:-1], coded))]


def _after_ranks(ranks: Ranks, coded: CodedForest, extras: Sequence[type[Extra]]) -> list[Model]:
    """One that tests ranks, from a table if they can be; and then a larger one that tests keys."""
    trees = coded.trees
    cuts = np.zeros(len(trees), dtype=np.float32)
    cuts[trees.is_inner] = ranks.thresholds[(ranks.starts[trees.features] + trees.thresholds)[trees.is_inner]]
    coded = replace(coded, tested="signed" if ranks.missing_branches else "ranks", cuts=cuts)
    forms = [Model((ranks, coded))]
    if any(extra.reads_vector for extra in extras):
        return forms
    if cells := CellRanks.of(ranks):
        shared_ranks = np.searchsorted(cells.shared, cuts).astype(np.int16)
        forms = [Model((cells, replace(coded, trees=replace(trees, thresholds=shared_ranks))))]
    if any(extra.needs_margins for extra in extras):  # their functions call `hcc_quantize`
        return forms
    keyed = KeyedRanks(ranks.starts, ranks.thresholds, 0, ranks.fill, ranks.missing_branches, ranks.missing_value)
    return [*forms, Model((keyed, replace(coded, tested="keys")))]
