"""Fit what `--with` adds to a quantized model, on validation rows."""

from dataclasses import replace

import numpy as np

from hcc.ir.arrays import Floats, Ints
from hcc.ir.confidence import ConfidenceCurve
from hcc.ir.nodes import Node
from hcc.ir.quantized import Extras, Hierarchy, QuantizedModel
from hcc.ir.shape import SELFTESTS
from hcc.ir.taxonomy import Taxonomy
from hcc.passes.anchors import group_means
from hcc.reference.confidence import fit_confidence
from hcc.reference.integer import as_float32, quantize_inputs, run_integer, run_quantized, sure_concepts
from hcc.reference.walk import Outcome

_NEVER_SURE = 2**32 - 1


def fit_extras(
    model: QuantizedModel, wanted: frozenset[str], features: Floats, truth: Ints, taxonomy: Taxonomy | None, sure: float
) -> Extras:
    extras = Extras()
    if not wanted:
        return extras
    outcome = run_integer(model, features)
    if "confidence" in wanted:
        curve = fit_confidence(outcome.margins, outcome.classes == truth)
        extras = replace(extras, confidence=ConfidenceCurve(curve.thresholds, np.round(100 * curve.levels)))
    if "hierarchy" in wanted and taxonomy is not None:
        extras = replace(extras, hierarchy=_fit_hierarchy(model, taxonomy, outcome, truth, sure))
    if "selftest" in wanted:
        # Means, so that no user's row ends up in the firmware.
        means = group_means(quantize_inputs(model.input_stage, as_float32(features)), outcome.classes, model.n_classes)
        inputs = np.round(means[np.linspace(0, model.n_classes - 1, SELFTESTS).astype(int)])
        classes = run_quantized(model, inputs).classes
        extras = replace(extras, selftest_inputs=inputs.astype(np.int64), selftest_classes=classes)
    return extras


def is_above(parents: Ints, concepts: Ints, classes: Ints) -> Floats:
    """1 where the concept is the class itself or one of its ancestors, else 0."""
    found, climbing = np.zeros(len(classes), dtype=bool), classes.copy()
    while (climbing >= 0).any():
        found |= (climbing == concepts) & (climbing >= 0)
        climbing = np.where(climbing >= 0, parents[np.maximum(climbing, 0)], -1)
    return found.astype(np.float64)


def _fit_hierarchy(model: QuantizedModel, taxonomy: Taxonomy, outcome: Outcome, truth: Ints, sure: float) -> Hierarchy:
    """The lowest threshold, and so the deepest answers, at which the share `sure` of the answers are true."""
    hierarchy = Hierarchy(np.array(taxonomy.parents), _node_concepts(model.nodes, taxonomy), 0)
    thresholds = [0, *np.unique(np.minimum(outcome.margins + 1, _NEVER_SURE)).astype(np.int64), _NEVER_SURE]
    low, high = 0, len(thresholds) - 1
    while low < high:
        middle = (low + high) // 2
        answers = sure_concepts(replace(hierarchy, sure_margin=int(thresholds[middle])), outcome)
        if is_above(hierarchy.parents, answers, truth)[truth >= 0].mean() >= sure:
            high = middle
        else:
            low = middle + 1
    return replace(hierarchy, sure_margin=int(thresholds[low]))


def _node_concepts(nodes: tuple[Node, ...], taxonomy: Taxonomy) -> Ints:
    """For each node, the deepest concept above all the classes that it can reach."""
    concepts = np.zeros(len(nodes), dtype=np.int64)
    for index in reversed(range(len(nodes))):
        lineages = [taxonomy.lineage(~child if child < 0 else int(concepts[child])) for child in nodes[index].children]
        common = set(lineages[0]).intersection(*lineages)
        concepts[index] = next(concept for concept in lineages[0] if concept in common)
    return concepts
