"""A tree of thresholds with shortlists: its C, its ONNX form and its rounding."""

from dataclasses import replace

import numpy as np
import pytest

from hcc.backends.onnx_graph import to_onnx
from hcc.fitting.student import Student
from hcc.ir.model import Model
from hcc.reference.floating import run_float
from hcc.reference.integer import run_integer
from hcc.stages.tree_shortlists import TEST_BYTES
from hcc.targets import TARGETS
from hcc.train.auto.distillation_set import DistillationSet
from hcc.train.auto.router_pruning import prune_router
from hcc.train.auto.threshold_routing import grow_threshold_router, shortlists_model
from hcc.train.spaces import FeatureSpace
from tests.differential import SANITIZERS, host_mismatches, target_mismatches
from tests.models import random_rows
from tests.random_builds import make_case
from tests.random_shortlists import random_shortlists, shortlists_case
from tests.support import UNLIKE_TARGETS, needs


@needs("gcc")
@pytest.mark.parametrize("seed", range(3))
def test_it_equals_the_reference_on_the_host(seed, tmp_path):
    assert host_mismatches(shortlists_case(seed), tmp_path, "gcc", ["-O1", *SANITIZERS]) == 0


@pytest.mark.parametrize("target", UNLIKE_TARGETS)
def test_it_equals_the_reference_on_every_target(target, tmp_path):
    case = shortlists_case(list(TARGETS).index(target.name), target.kernel)
    assert target_mismatches(case, tmp_path, target, count=16) == 0


@pytest.mark.parametrize("seed", range(6))
def test_whole_thresholds_and_weights_keep_the_answers(seed):
    model = random_shortlists(seed)
    rows = random_rows(model, 300)
    answers = run_integer(make_case(model, rows=rows).quantized, rows).classes
    assert np.mean(answers == run_float(model, rows).classes) > 0.97


def test_the_onnx_form_gives_the_same_classes():
    onnxruntime, model = pytest.importorskip("onnxruntime"), random_shortlists(1)
    graph = to_onnx(model, tuple(map(str, range(model.n_classes))), "shortlists")
    rows = random_rows(model).astype(np.float32)
    _, classes = onnxruntime.InferenceSession(graph).run(None, {"features": rows})
    assert list(classes) == list(run_float(model, rows).classes)


def test_a_damaged_one_fails_its_check():
    first, stage = random_shortlists(1).stages
    Model((first, stage)).check()
    for damage in {"entries": stage.entries[1:]}, {"lengths": stage.lengths[1:]}, {"classes": stage.classes + 999}:
        with pytest.raises(ValueError, match=r"list|range"):
            Model((first, replace(stage, **damage))).check()


def test_a_router_of_thresholds_keeps_the_shared_hyperplanes_answers():
    rng = np.random.default_rng(0)
    centres = rng.normal(size=(20, 3))
    shared = Student((), (), np.arange(20) // 2).with_layers(np.column_stack([centres, -np.square(centres).sum(1) / 2]))
    shared = shared.with_layers(20 * shared.layers[0])
    inputs = rng.normal(size=(40, 3, 200)).astype(np.float32)
    router = grow_threshold_router(shared, DistillationSet(inputs, np.zeros((40, 10, 200), np.float32)))
    space = FeatureSpace(np.full(3, 5.0), np.full(3, 0.5), np.full(3, 24.0))
    model = shortlists_model(shared, prune_router(router, 2000, 4, TEST_BYTES), space)
    model.check()
    assert model.classifier.lengths.max() == 4
    assert sum(table.size for table in make_case(model).program.tables if table.part == "hierarchy") <= 2000 + 21
    points = rng.normal(size=(1000, 3)).astype(np.float32)
    assert np.mean(run_float(model, space.features(points)).classes == shared.outputs(points.T).argmax(0) // 2) > 0.97
