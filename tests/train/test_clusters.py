"""Routed models of many classes: their space, their clusters, and their rounding to 4 bits."""

from dataclasses import replace

import numpy as np
import pytest

from hcc.ir.model import Model
from hcc.passes.quantize import Quantizer
from hcc.stages.beam import stage
from hcc.stages.input import Input
from hcc.train.auto.clusters import neighbours, routes
from hcc.train.auto.routed import _Discriminant, _Shape

N_CLASSES, RANK, COARSE_RANK = 1_700, 24, 16
RANDOM = np.random.default_rng(0)
HALF = RANDOM.normal(size=(N_CLASSES // 2, 32)) * np.geomspace(4, 1, 32)
TWINS = np.vstack([HALF, HALF + 0.7 * RANDOM.normal(size=HALF.shape)]).astype(np.float32)


def discriminant(means):
    width = means.shape[1]
    first = Input(np.zeros(width), np.ones(width))
    return _Discriminant(first, np.eye(width, dtype=np.float32), means, np.zeros(len(means)))


@pytest.fixture(scope="module")
def model():
    (narrow,) = discriminant(TWINS).models([_Shape(RANK, COARSE_RANK)], seed=0)
    return Model((*narrow.stages[:-1], replace(narrow.classifier, width=8)))


def at_4_bits(model):
    rows = TWINS + np.random.default_rng(1).normal(size=TWINS.shape)
    return Quantizer(rows, model).quantize(model, (0, 8, 4)).stages[-1]


def test_the_space_keeps_the_direction_that_parts_neighbours():
    apart = np.column_stack([HALF[:, :24], np.ones(len(HALF))])
    means = np.vstack([apart, apart * np.append(np.ones(24), -1)]).astype(np.float32)
    kept = discriminant(means).reduced(20).directions
    assert np.linalg.norm(kept[:, -1]) > 0.99  # LDA's order has it last
    spreads = (means @ kept.T).std(axis=0)
    assert (np.diff(spreads) <= 0).all()


def test_clusters_are_even_and_a_class_is_routed_to_its_own(model):
    beam = model.classifier
    tree = beam.tree
    assert tree.largest_end <= 1.1 * N_CLASSES / (tree.n_nodes - 1)
    scores = np.pad(beam.router.scores(beam.coarse.weights), ((0, 0), (1, 0)))
    assert np.mean(tree.children[scores.argmax(axis=1)] == tree.parents(N_CLASSES)[:N_CLASSES]) > 0.97


def test_neighbours_do_not_compete_for_a_slot(model):
    tree = model.classifier.tree
    assert tree.shares_slots
    slots = np.zeros(N_CLASSES, dtype=int)
    for members in tree.child_lists[1:]:
        slots[np.invert(members)] = np.arange(len(members))
    near = neighbours(model.classifier.coarse.weights, 5)
    assert np.mean(slots[near] == slots[:, None]) < 0.1 / tree.largest_end


@pytest.mark.parametrize("distinct", [1, 3, 40])
def test_classes_with_equal_means_are_still_divided(distinct):
    router, tree = routes(TWINS[np.arange(120) % distinct, :4], seed=0)
    tree.check(120)
    assert router.is_valid
    assert tree.largest_end <= 5


def test_4_bits_keep_the_router_exact_and_the_columns_alike(model):
    beam, quantized = model.classifier, at_4_bits(model)
    exact = beam.router.weights / beam.coarse.weights.std(axis=0)
    assert quantized.router.weights == pytest.approx(exact * 7 / np.abs(exact).max(), abs=1e-3)
    spreads = np.hstack([quantized.layer.weights, quantized.fine.weights]).std(axis=0)
    assert spreads.max() < 1.1 * spreads.min()


def test_twins_are_rounded_alike(model, monkeypatch):
    def error_of_differences():
        rounded, exact = at_4_bits(model).layer.weights, model.classifier.coarse.weights
        errors = rounded / rounded.std(axis=0) - exact / exact.std(axis=0)
        return np.square(np.subtract(*np.split(errors, 2))).mean()

    together = error_of_differences()
    monkeypatch.setattr(stage, "_MOST_BITS_ROUNDED_TOGETHER", 0)
    assert together < 0.85 * error_of_differences()
