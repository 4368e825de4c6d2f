"""What `auto` adds for many rows of few features."""

from dataclasses import replace

import numpy as np
import pytest

from hcc import AutoClassifier, compile_model
from hcc.fitting.deadline import Deadline
from hcc.train.auto import plan
from hcc.train.auto.distillation_set import DistillationSet, hard_samples
from hcc.train.auto.experts import kernel_ridge, noisy_network
from hcc.train.auto.local_kernels import local_kernels
from hcc.train.auto.rows import LabelledRows
from tests.support import needs


def stripes(count, seed):
    """Two features decide the class, and six are noise."""
    inputs = np.random.default_rng(seed).standard_normal((count, 8), dtype=np.float32)
    classes = (np.floor(inputs[:, 0]) + (inputs[:, 1] > 0)).astype(int) % 3
    return LabelledRows(inputs, classes, np.ones(count), 3)


def test_local_kernels_use_all_rows_and_ignore_what_the_network_ignores():
    rows, unseen = stripes(2_600, 0), stripes(2_000, 1)
    network = noisy_network(rows, (32,), 0.05, 400, Deadline(), seed=0)
    experts = kernel_ridge(rows.at_most(2_000), 3), local_kernels(rows, network, 3, 0, Deadline())
    plain, local = (np.mean(expert.outputs(unseen.inputs.T).argmax(axis=0) == unseen.classes) for expert in experts)
    assert local > max(plain + 0.1, 0.85)


def test_a_hard_set_keeps_what_the_teacher_doubts_with_its_own_inputs():
    sure = np.tile(np.float32([1, 1, 1, 0.6]), (50, 1, 16))
    hard = hard_samples([DistillationSet(sure, np.hstack([sure, 1 - sure]))], seed=0)
    assert (hard.inputs[:, 0] == hard.targets[:, 0]).all()
    assert np.sum(hard.inputs < 1) == pytest.approx(800, abs=64)
    assert np.mean(hard.inputs < 1) > 0.65


@needs("gcc")
def test_networks_of_two_layers_are_pruned_quantized_and_compiled(monkeypatch):
    for name, value in {"DEEP_FROM_ROWS": 0, "DEEP_FROM_UNITS": 12, "MAX_DEEP_UNITS": 24}.items():
        monkeypatch.setattr(plan, f"_{name}", value)
    monkeypatch.setattr(plan, "_UNITS_BESIDE_DEEP", 2)
    rows, unseen = stripes(180, 0), stripes(300, 1)
    held_out = unseen.inputs[:, :2], unseen.classes
    model = AutoClassifier().fit(rows.inputs[:, :2], rows.classes, validation=held_out)
    deep = [member for member in model.candidates_.members if len(member.model.transforms) == 2]
    assert {member.model.trained_bits for member in deep} == {None, 4}
    assert len({member.model.n_weights for member in deep}) > 1
    assert min(member.accuracy for member in deep) > 0.7
    model.candidates_ = replace(model.candidates_, members=tuple(deep))
    assert compile_model(model, target="host", test=held_out).summary["bit_exact"]
