"""Summarize a model's answers on held-out rows, for confidence and for `predict_sure`."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hcc.ir.arrays import Bools, Floats, Ints
from hcc.ir.confidence import CONFIDENCE_STEPS, HeldOutAnswers
from hcc.ir.model import Model
from hcc.ir.outcome import Outcome
from hcc.ir.taxonomy import Taxonomy

_MIN_ROWS_PER_BIN = 25
_MAX_STOP_MARGINS = 64
_MAX_MARGIN = 2.0**31  # a node with one class has an infinite margin


class RowAnswers(NamedTuple):
    margins: Floats
    correct: Bools
    # With a taxonomy, for each wrong answer: its smallest margin at a node whose concept holds the true class.
    stop_margins: Floats | None = None


def row_answers(model: Model, outcome: Outcome, truth: Ints, taxonomy: Taxonomy | None) -> RowAnswers:
    """`outcome` is the model's, in float or in integers. Rows of unknown classes are left out."""
    known = truth >= 0
    correct = outcome.classes == truth
    if taxonomy is None:
        return RowAnswers(outcome.margins[known], correct[known])
    wrong = known & ~correct
    stops = np.full(len(truth), np.inf)
    concepts = node_concepts(model, taxonomy)
    lineages = _lineages(taxonomy, truth)
    for visit in outcome.visits:
        counts = wrong[visit.rows] & (lineages[visit.rows] == concepts[visit.node]).any(axis=1)
        stops[visit.rows[counts]] = np.minimum(stops[visit.rows[counts]], visit.margins[counts])
    return RowAnswers(outcome.margins[known], correct[known], stops[wrong])


def summarize(parts: Sequence[RowAnswers]) -> HeldOutAnswers:
    """Bins are narrow at small margins, where the errors are."""
    margins = np.minimum(np.concatenate([part.margins for part in parts]), _MAX_MARGIN)
    correct = np.concatenate([part.correct for part in parts])
    ordered = np.sort(margins)
    starts = [0]
    for start in (np.linspace(0, 1, CONFIDENCE_STEPS + 1)[1:-1] ** 2 * len(ordered)).astype(int):
        if min(start - starts[-1], len(ordered) - start) >= _MIN_ROWS_PER_BIN and ordered[start] > ordered[starts[-1]]:
            starts.append(start)
    edges = ordered[starts]
    small = np.min_scalar_type(len(ordered))
    bins = np.searchsorted(edges, margins, side="right") - 1
    rows, hits = (np.bincount(some, minlength=len(edges)).astype(small) for some in (bins, bins[correct]))
    right_bits = np.packbits(correct)
    stops = [part.stop_margins for part in parts if part.stop_margins is not None]
    if not stops:
        return HeldOutAnswers(edges, rows, hits, right_bits=right_bits)
    descending = np.sort(np.minimum(np.concatenate(stops), _MAX_MARGIN))[::-1]
    spaced = np.linspace(0, 1, _MAX_STOP_MARGINS, endpoint=False) ** 2 * len(descending)
    ranks = np.unique(spaced.astype(small))[: len(descending)]
    return HeldOutAnswers(edges, rows, hits, descending[ranks], ranks, right_bits)


def node_concepts(model: Model, taxonomy: Taxonomy) -> Ints:
    """For each of the classifier's nodes, the deepest concept above all the classes that it can reach."""
    nodes = model.classifier.node_summaries()
    concepts = np.zeros(len(nodes), dtype=np.int64)
    for index in reversed(range(len(nodes))):
        below = {~child if child < 0 else int(concepts[child]) for child in nodes[index].children}
        lineages = [taxonomy.lineage(concept) for concept in below]
        common = set(lineages[0]).intersection(*lineages)
        concepts[index] = next(concept for concept in lineages[0] if concept in common)
    return concepts


def holds_class(taxonomy: Taxonomy, concepts: Ints, classes: Ints) -> Bools:
    """Whether each concept is its row's class or an ancestor of it. Neither may be negative."""
    holds: Bools = (_lineages(taxonomy, classes) == concepts[:, None]).any(axis=1) & (concepts >= 0)
    return holds


def _lineages(taxonomy: Taxonomy, classes: Ints) -> Ints:
    """For each row, its class and then the ancestors, padded with -1."""
    parents = np.append(taxonomy.parents, -1)
    levels = [np.maximum(classes, -1)]
    while (levels[-1] >= 0).any():
        levels.append(parents[levels[-1]])
    return np.column_stack(levels)
