"""One fit of a part of Letter, and what it must hold."""

import numpy as np
import pytest

from hcc import AutoClassifier, compile_model
from hcc.reference.floating import run_float
from hcc.train.auto.plan import SchedulePlanner
from hcc.train.auto.sizes import Sizes
from tests.support import needs
from tests.train.data_sets import letter

LETTERS = list("BDEHKOQR")  # ones that are confused with each other


def some_letters(name, rows):
    X, y = letter(name)
    return X[np.isin(y, LETTERS)][:rows], y[np.isin(y, LETTERS)][:rows]


@pytest.fixture(scope="module")
def model():
    return AutoClassifier().fit(*some_letters("train", 1_000), validation=some_letters("test", 2_400))


@pytest.fixture(scope="module")
def unseen():
    X, y = some_letters("train", 3_500)
    return X[1_000:], y[1_000:]


def accuracy(model, member, rows):
    return np.mean(model.classes_[run_float(member.model, rows[0]).classes] == rows[1])


def test_networks_and_trees_pass_the_published_models(model, unseen):
    best = {member.family: member for member in sorted(model.candidates_.members, key=lambda member: member.accuracy)}
    scores = {family: accuracy(model, member, unseen) for family, member in best.items()}
    assert scores.keys() == {"network", "tree", "decision tree", "linear", "bhcd"}
    assert min(scores["network"], scores["tree"]) > max(scores["bhcd"], scores["linear"]) + 0.05


def test_stored_accuracies_hold_on_other_rows(model, unseen):
    for member in model.candidates_.members:
        assert member.accuracy == pytest.approx(accuracy(model, member, unseen), abs=0.05)


def test_only_smoothed_accuracies_are_marked_as_estimates(model):
    assert all(member.estimated == (member.family != "bhcd") for member in model.candidates_.members)


def test_every_path_of_a_tree_keeps_to_a_cap(model):
    def longest(nodes, index=0):
        node = nodes[index]
        below = [longest(nodes, child) for child in node.children if child >= 0]
        return len(node.evaluated()) + max(below, default=0)

    stages = [member.model.classifier for member in model.candidates_.members if member.family == "tree"]
    assert 4 <= max(stage.lengths.max() for stage in stages if stage.has_thresholds) <= 8
    trees = [stage.nodes for stage in stages if not stage.has_thresholds]
    paths = [longest(nodes) for nodes in trees if len(nodes) > 1]
    assert min(paths) <= 12
    assert 12 < max(paths) <= 56


@needs("gcc")
def test_a_small_budget_is_filled_with_weights_as_they_were_trained(model, unseen):
    facts = compile_model(model, budget="1KB", target="cortex-m0plus", test=unseen).summary
    assert facts["bit_exact"]
    assert 0.8 * 1024 < facts["flash_bytes"] <= 1024
    assert facts["accuracy"] > 0.85


@needs("gcc")
def test_an_instruction_limit_picks_a_tree(model, unseen):
    facts = compile_model(model, budget="16KB", target="cortex-m4", max_instructions=1_500, test=unseen).summary
    assert facts["family"] == "tree"
    assert facts["accuracy"] > 0.85


@pytest.mark.parametrize("rows", [2, 200, 5_000, 200_000])
@pytest.mark.parametrize(("features", "classes"), [(1, 2), (16, 26), (64, 2), (784, 116), (16_000, 3), (8, 10_000)])
def test_schedules_only_shrink_and_their_effort_is_bounded(rows, features, classes):
    schedules = SchedulePlanner(
        Sizes(features, tuple(map(str, range(classes))), False), max(rows, classes), min(features, 160), passes=2
    ).schedules()
    assert "linear" in [schedule[0].family for schedule in schedules]
    for schedule in schedules:
        architectures = [
            base.architecture for base in schedule if schedule[0].family != "linear" or base.architecture.rank
        ]
        assert architectures == sorted(architectures, reverse=True)
    assert 2 * sum(base.cost for schedule in schedules for base in schedule) < 2e8
