"""The beam stage: its reference against the definition, and its C and ONNX against the reference."""

from dataclasses import replace

import numpy as np
import pytest

from hcc.backends.onnx_graph import to_onnx
from hcc.importers.affine import Affine, fold
from hcc.ir.kernels import kernels_for
from hcc.ir.layer import Layer
from hcc.reference.floating import run_float
from hcc.stages.beam import tree as tree_module
from hcc.stages.beam.from_hierarchy import beam_over
from hcc.stages.beam.search import Step, n_finalists
from tests.differential import SANITIZERS, host_mismatches, target_mismatches
from tests.models import random_model, random_rows, with_classifier
from tests.random_beams import TREES, random_beam, random_beam_case
from tests.random_builds import make_case
from tests.support import EMULATED_TARGETS, needs


def cheapest_paths(tree, scores, width):
    """Cost every path up to its last turn away from a best child."""
    ends, above = [], {0: (0.0, 0.0)}
    for node in range(tree.n_routers):
        own = np.append(0, scores[slice(*tree.first_hyperplanes[node : node + 2])])
        for child, score in zip(tree.child_lists[node], own, strict=True):
            cost = above[node][0] + own.max() - score
            above[child] = cost, above[node][1] if score == own.max() else cost
            if not 0 <= child < tree.n_routers:
                ends.append((above[child][1], child))
    ends = [min(ends[start : start + tree.rivals]) for start in range(0, len(ends), tree.rivals)]
    return [end for _, end in sorted(ends)[:width]]


def best_of_each_level(tree, scores, width):
    score_of, kept = dict(zip(tree.children.tolist(), scores, strict=False)), [0]
    for _ in tree.levels:
        opened = (tree.child_lists[node] if 0 <= node < tree.n_routers else [node] for node in kept)
        kept = sorted((child for children in opened for child in children), key=score_of.get)[-width:]
    return kept


def by_definition(beam, row):
    """The best class of those reached, and its lead over the next."""
    tree, search = beam.tree, best_of_each_level if beam.tree.one_vs_rest else cheapest_paths
    ends = search(tree, beam.router.scores(row[None])[0], beam.width)
    reached = [~child for end in ends for child in ([end] if end < 0 else tree.child_lists[end])]
    scores = beam.layer.scores(row[None])[0]
    second, best = np.sort(np.append(scores[reached], -np.inf))[-2:]
    return max(reached, key=scores.__getitem__), best - second


@pytest.mark.parametrize("kind", TREES)
@pytest.mark.parametrize("width", [1, 3, 40])
def test_it_scores_the_classes_of_the_cheapest_paths_within_its_bounds(kind, width):
    beam = random_beam(1, kind, 60, width).classifier
    beam.check()
    rows = np.random.default_rng(0).normal(size=(60, beam.n_inputs))
    outcome = beam.run(rows)
    classes, margins = np.array([by_definition(beam, row) for row in rows]).T
    assert (outcome.classes == classes).all()
    if width * beam.tree.largest_end == n_finalists(beam.tree, width):  # or the runner-up may share the winner's slot
        assert outcome.margins == pytest.approx(margins)
    assert (outcome.steps <= beam.most_steps).all()


def test_the_bounds_are_reached_on_the_slowest_input(monkeypatch):
    beam = random_beam(2, "clusters", 60, 4, rising=True).classifier
    beam = replace(beam, tree=replace(beam.tree, rivals=1))
    monkeypatch.setattr(tree_module, "MOST_RUNS", 0)  # a tournament sorts nothing
    steps, routing = beam.run(np.zeros((1, beam.n_inputs))).steps[0], [Step.ROUTER_SCORE, Step.INSERTION, Step.MOVE]
    assert steps[Step.MOVE] > 0
    assert (steps[routing] == beam.most_steps[routing]).all()


@pytest.mark.parametrize("kinds", [("split",), ("split", "argmax")])
def test_one_path_ends_where_the_hierarchy_does_and_all_paths_are_the_flat_model(kinds):
    hierarchy, flat = random_model(3, kinds, 12, 40).classifier, random_beam().classifier.layer
    rows = np.random.default_rng(0).normal(size=(100, 12))
    beam = beam_over(hierarchy, flat, 1)
    (one, every), parents = beam.run_widths(rows, [1, 40]), beam.tree.parents(40)
    greedy = hierarchy.run(rows).classes
    in_cluster = parents[greedy] >= beam.tree.n_routers
    assert (parents[one.classes] == parents[greedy]).all()
    assert (one.classes == greedy)[~in_cluster].all()
    assert (every.classes == flat.scores(rows).argmax(axis=1)).all()


def test_small_subtrees_become_clusters():
    hierarchy, flat = random_model(3, ("split",), 12, 40).classifier, random_beam().classifier.layer
    whole, collapsed = (beam_over(hierarchy, flat, 40, largest_subtree=largest) for largest in (0, 6))
    collapsed.check()
    assert whole.tree.largest_end == 2 < collapsed.tree.largest_end <= 6
    assert collapsed.router.n_outputs < whole.router.n_outputs
    rows = np.random.default_rng(0).normal(size=(100, 12))
    assert (collapsed.run(rows).classes == flat.scores(rows).argmax(axis=1)).all()


@needs("gcc")
@pytest.mark.parametrize("shares_slots", [False, True])
def test_equal_clusters_take_their_turns_in_order(shares_slots, tmp_path):
    model = random_beam(5, "clusters", 300, 6, rank=24, coarse_rank=16)
    beam = model.classifier
    router = Layer(0 * beam.router.weights, np.arange(beam.router.n_outputs) % 7 // 6.0)
    model = with_classifier(model, router=router, tree=replace(beam.tree, rivals=3, shares_slots=shares_slots))
    assert model.classifier.tree.has_one_router
    flags = ["-O1", "-DESP8266"] if shares_slots else ["-O1"]  # that chip reads its tables in another way
    assert host_mismatches(make_case(model), tmp_path, "gcc", flags, count=100) == 0


@needs("gcc")
@pytest.mark.parametrize("seed", range(4))
def test_random_beams_equal_the_reference_on_the_host(seed, tmp_path):
    assert host_mismatches(random_beam_case(seed, "simd"), tmp_path, "gcc", [f"-O{seed}"]) == 0


@needs("gcc")
def test_extras_follow_the_beam(tmp_path):
    model = random_beam(kind="taxonomy", rank=9, coarse_rank=4, width=8)
    case = make_case(model, extras=("confidence", "hierarchy", "unknown"))
    assert case.extras["hierarchy"].sure_margin > 0
    assert host_mismatches(case, tmp_path, "gcc", ["-O1", *SANITIZERS], count=300) == 0


@pytest.mark.parametrize("target", EMULATED_TARGETS)
def test_it_equals_the_reference_on_every_target(target, tmp_path):
    trees = random_beam(5, "mixed", 300, 12), random_beam(5, "taxonomy", 100, 5)
    if target.name in ("cortex-m3", "cortex-m7", "cortex-m33", "cortex-m55"):  # they search as the Cortex-M4 does
        trees = ()
    for model in *trees, random_beam(5, "clusters", 300, 6, rank=24, coarse_rank=15):
        assert target_mismatches(make_case(model, kernel=kernels_for(8, target.kernel)[-1]), tmp_path, target, 12) == 0
    if target.name in ("cortex-m4", "cortex-m55"):
        case = make_case(model, kernel=kernels_for(4, target.kernel)[-1])
        assert "U4_DSP_SHORT" in case.program.options
        assert target_mismatches(case, tmp_path, target, 12) == 0


@pytest.mark.parametrize(("kind", "coarse_rank"), [("binary", None), ("taxonomy", None), ("mixed", 3), ("clusters", 3)])
def test_onnx_gives_the_same_classes(kind, coarse_rank):
    runtime = pytest.importorskip("onnxruntime")
    model = random_beam(6, kind, 200, 6, rank=8, coarse_rank=coarse_rank)
    model = with_classifier(model, tree=replace(model.classifier.tree, shares_slots=kind == "clusters"))
    session, rows = runtime.InferenceSession(to_onnx(model, tuple(map(str, range(200))), "m")), random_rows(model)
    answers = session.run(None, {session.get_inputs()[0].name: rows})
    assert (next(own for own in answers if own.dtype.kind == "i") == run_float(model, rows).classes).all()


def test_renumbering_and_folding_keep_its_answers():
    model = random_beam(rank=12, coarse_rank=5, width=3)
    rows, numbers = random_rows(model), np.random.default_rng(0).permutation(50)[:40]
    beam = model.classifier.with_class_numbers(numbers, 50)
    beam.check()
    renumbered = replace(model, stages=(*model.stages[:-1], beam))
    assert (run_float(renumbered, rows).classes == numbers[run_float(model, rows).classes]).all()

    model = random_beam(rank=12, coarse_rank=5, width=1, kind="binary")
    front = Affine.linear(np.random.default_rng(1).normal(size=(12, 6)))
    [folded] = fold(front, [model])
    assert len(folded.stages) == 2
    assert (run_float(folded, rows[:, :6]).classes == run_float(model, front(rows[:, :6])).classes).all()


@pytest.mark.parametrize("damage", [lambda c: np.append(c[:-1], c[0]), lambda c: np.append(c[:-1], -99), np.flip])
def test_a_damaged_tree_is_refused(damage):
    model = random_beam()
    tree = model.classifier.tree
    with pytest.raises(ValueError, match=r"child|node"):
        with_classifier(model, tree=replace(tree, children=damage(tree.children))).check()
