from itertools import combinations

import numpy as np
import pytest

from hcc import BHCDClassifier
from hcc.errors import InputError
from hcc.reference.floating import run_float
from hcc.stages.nodes.ddag import Ddag
from hcc.stages.nodes.split import Split
from hcc.train.bhcd import fit
from hcc.train.bhcd.knapsack import Hits, best_cuts
from hcc.train.bhcd.pairs import ddag_order
from hcc.train.bhcd.rule import classifiability, pair_classifiability
from hcc.train.bhcd.tree import grow_tree
from hcc.train.tuning import TrainingSet
from tests.train.data_sets import blobs, letter


def size(candidate):
    return candidate.model.n_hyperplanes


def at(model, lam):
    return [member for member in model.candidates_.members if member.has_lam(lam)]


def test_letter_beats_the_published_table():
    members = BHCDClassifier().fit(*letter("train")).candidates_.members
    X, y = letter("test")
    truth = np.unique(y, return_inverse=True)[1]
    for limit, floor in {25: 0.71, 50: 0.74, 105: 0.765, 200: 0.785, 325: 0.825}.items():
        chosen = max((member for member in members if size(member) <= limit), key=lambda member: member.accuracy)
        assert np.mean(run_float(chosen.model, X).classes == truth) >= floor


@pytest.mark.parametrize("spread", [0.01, 1, 100])
def test_every_lambda_gives_one_model_from_the_ddag_to_the_tree(spread):
    model = BHCDClassifier().fit(*blobs(9, 15, spread=spread))
    edges = [edge for member in model.candidates_.members for edge in member.lam_range or () if edge < np.inf]
    sizes = [[size(member) for member in at(model, lam)] for lam in sorted([*edges, *np.linspace(0, 3, 31), 1000])]
    assert sizes[0] == [36]
    assert sizes[-1] == [8]
    assert all(len(found) == 1 for found in sizes)
    assert sizes == sorted(sizes, reverse=True)


@pytest.mark.parametrize(("method", "kind", "rows"), [("bhc", Split, 5), ("ddag", Ddag, 15)])
def test_the_pure_methods_keep_one_model(method, kind, rows):
    (member,) = BHCDClassifier(method=method).fit(*blobs()).candidates_.members
    assert size(member) == rows
    assert all(isinstance(node, kind) for node in member.model.classifier.nodes)


def test_a_ddag_past_the_cap_becomes_several(monkeypatch):
    monkeypatch.setattr(fit, "_MAX_PAIRS", 30)
    model = BHCDClassifier().fit(*blobs(12, 8))
    (widest,) = at(model, 0)
    assert 11 < size(widest) <= 30 + 11
    assert "too many to keep" in model.candidates_.notes[0]
    with pytest.raises(InputError, match="66 classifiers"):
        BHCDClassifier(method="ddag").fit(*blobs(12, 8))


def test_with_very_many_classes_fewer_cuts_serve_every_lambda(monkeypatch):
    monkeypatch.setattr(fit, "_MAX_NODES", 0)
    monkeypatch.setattr(fit, "_FEWEST_CUTS", 3)
    model = BHCDClassifier().fit(*letter("train", 400), validation=letter("test", 100))
    assert sum(member.lam_range is not None for member in model.candidates_.members) == 3
    assert all(len(at(model, lam)) == 1 for lam in np.linspace(0, 3, 31))
    assert [size(*at(model, lam)) for lam in (0, 1000)] == [325, 25]


def test_stored_accuracy_is_what_each_cut_scores():
    X, y = blobs(10, 60, spread=0.8)
    model = BHCDClassifier().fit(X[::2], y[::2], validation=(X[1::2], y[1::2]))
    assert len(model.candidates_.members) > 3
    for member in model.candidates_.members:
        assert member.accuracy == pytest.approx(np.mean(run_float(member.model, X[1::2]).classes == y[1::2]))


def test_wide_data_gets_several_ranks():
    X, y = blobs(8, 40, features=60, spread=1)
    model = BHCDClassifier().fit(X[::2], y[::2], validation=(X[1::2], y[1::2]))
    by_width = {member.model.classifier.n_inputs: member.accuracy for member in at(model, 0)}
    assert list(by_width) == [2, 4, 6, 8, 12, 16, 60]
    assert by_width[2] < 0.95 < by_width[8]


def test_very_wide_data_is_projected():
    X, y = blobs(4, 10, features=1_100, spread=1)
    model = BHCDClassifier().fit(X[::2], y[::2], validation=(X[1::2], y[1::2]))
    assert max(member.accuracy for member in model.candidates_.members if member.model.classifier.n_inputs == 4) == 1


@pytest.mark.parametrize("seed", range(5))
def test_the_knapsack_equals_trying_every_cut(seed):
    X, y = blobs(12, 4, seed=seed)
    tree = grow_tree(TrainingSet(X, y, np.ones(len(y))), seed)
    random = np.random.default_rng(seed)
    hits = Hits(tree.sizes * random.uniform(0.7, 1, size=11), random.uniform(0.5, 1, size=12))

    def rows(cut):
        return sum(tree.pair_counts[node] if node in cut else 1 for node in tree.reached(cut))

    ddag_allowed = tree.sizes > 2
    ends = np.flatnonzero(ddag_allowed)
    every = {tree.topmost(np.isin(range(11), some)) for n in range(len(ends) + 1) for some in combinations(ends, n)}
    found = best_cuts(tree, hits, ddag_allowed, 100)
    for limit in range(11, 67):
        best = [max(hits.of(tree, cut) for cut in cuts if rows(cut) <= limit) for cuts in (every, found)]
        assert best[0] == pytest.approx(best[1])


def test_likely_classes_stand_in_the_middle_of_a_ddag():
    assert ddag_order(np.arange(5), np.array([1, 50, 3, 40, 2])).tolist() == [0, 2, 1, 3, 4]


def test_pairs_have_the_classifiability_of_their_rows_alone():
    X, y = blobs(4, 14, spread=1)
    X, y = X[9:], y[9:]
    distances = np.linalg.norm(X[:, None] - X, axis=2) + np.diag(np.full(len(y), np.inf))
    table = pair_classifiability(distances, y)
    for one, other in combinations(range(4), 2):
        rows = np.isin(y, [one, other])
        assert table[one, other] == pytest.approx(classifiability(distances[rows][:, rows], y[rows] == one))
