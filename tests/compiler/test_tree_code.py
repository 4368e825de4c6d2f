"""Trees as code: they answer as the tables do, within C's limits and their costs, and only where time binds."""

import re

import numpy as np
import pytest
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier

from hcc import compile_model
from hcc.costs.model import Cost
from hcc.reference.floating import run_float
from hcc.stages.forest.nesting import FUNCTION_TESTS
from hcc.targets import TARGETS
from hcc.trees.as_code import coded_forms
from hcc.trees.ensemble import LinkedTree, TreeEnsemble
from hcc.trees.lowering import to_model
from tests.differential import SANITIZERS, host_mismatches, target_mismatches
from tests.measured_builds import measure
from tests.models import extreme_rows
from tests.random_builds import TABLE_EXTRAS, make_case
from tests.random_tree_code import random_table_forest, rows_to_leaves, tree_code_case
from tests.support import UNLIKE_TARGETS, needs


def test_every_form_answers_as_the_table_does():
    for seed in range(24):
        model = random_table_forest(seed, 60)
        for form in coded_forms(model, None):
            rows = np.vstack([rows_to_leaves(form), extreme_rows(model)])
            rows[np.isnan(rows)] = np.nan  # a signalling one would warn
            form.check()
            assert list(run_float(form, rows).classes) == list(run_float(model, rows).classes), seed


@needs("gcc", "clang++")
def test_every_form_equals_the_reference_on_the_host(tmp_path):
    seen = set()
    for seed in range(48):
        case = tree_code_case(seed, None, 40, TABLE_EXTRAS if seed % 7 == 3 else ())
        terms = {call.function for code in case.program.stages for call in code.work}
        if not terms <= seen:
            seen |= terms
            compiler, flags = ("clang++", ["-O0"]) if seed % 3 == 0 else ("gcc", ["-O1", *SANITIZERS])
            assert host_mismatches(case, tmp_path, compiler, flags, count=200) == 0, seed
    assert {
        "add_vote",
        "add_score +vote",
        "add_score",
        "add_pairs",
        "tally_winner +margins",
        "look_up_ranks +fill",
    } <= seen
    assert {"feature_keys +fill", "feature_keys +missing_value", "predict_q +tree +keys +missing"} <= seen
    assert {"predict_q +tree +ranks", "predict_q +tree +signed +missing"} <= seen


@pytest.mark.parametrize("target", UNLIKE_TARGETS)
def test_a_new_build_equals_the_reference_and_keeps_to_its_costs(target, tmp_path):
    case = tree_code_case(list(TARGETS).index(target.name), target, 300, alike=True)
    assert target_mismatches(case, tmp_path, target, count=16) == 0
    flash, stack, time = measure(case, target)["totals"]
    cost = Cost(case.program, (target,))
    assert flash <= cost.flash
    assert stack <= cost.ram
    assert time <= cost.time


def comb(count):
    """One tree that is `count` tests deep, and turns left and right by turns."""
    children = np.full((2 * count + 1, 2), -1)
    thresholds = np.zeros(2 * count + 1)
    for test in range(count):
        leaf, rest = 2 * test + 1, 2 * test + 2
        children[2 * test] = (leaf, rest) if test % 2 else (rest, leaf)
        thresholds[2 * test] = test if test % 2 else 3 * count - test
    scores = np.eye(3)[np.arange(len(children)) % 3]
    return to_model(TreeEnsemble.of(1, [LinkedTree(np.zeros(len(children), int), thresholds, children, scores)]))


@needs("clang")
def test_a_tree_deeper_than_compilers_may_nest_stays_flat(tmp_path):
    case = make_case(coded_forms(comb(300), None)[-1])
    functions = re.findall(r"unsigned m_tree_\w+\(.*?\n}\n", case.source, re.DOTALL)
    assert max(function.count("x[") for function in functions) <= FUNCTION_TESTS
    assert not any(" " * 9 in function for function in functions)
    assert host_mismatches(case, tmp_path, "clang", ["-O0"]) == 0


def test_the_hash_tells_trees_apart_that_differ_only_in_a_leaf():
    def hash_of(classes):
        stump = LinkedTree(np.zeros(3, int), np.ones(3), np.array([[1, 2], [-1, -1], [-1, -1]]), np.eye(3)[classes])
        source = make_case(coded_forms(to_model(TreeEnsemble.of(1, [stump])), None)[0]).source
        return re.search(r"M_MODEL_HASH.*", source)[0]

    assert hash_of([0, 0, 1]) != hash_of([0, 0, 2])


@needs("arm-none-eabi-gcc")
@pytest.mark.parametrize("kind", [RandomForestClassifier, GradientBoostingClassifier])
def test_an_imported_ensemble_becomes_code_only_where_time_binds(kind):
    X = np.random.default_rng(0).normal(size=(200, 4)).astype(np.float32)
    y = (X[:, 0] > X[:, 1]).astype(int) + (X[:, 2] > 0)
    ensemble = kind(n_estimators=5, random_state=0).fit(X, y)

    def build(most):
        return compile_model(ensemble, data=(X, y), target="cortex-m0plus", max_instructions=most)

    roomy = build(100_000)
    tight = build(roomy.chosen.worst_instructions * 3 // 4)
    assert "as code" not in roomy.source
    assert "as code" in tight.source
    assert list(tight.predict(X)) == list(ensemble.predict(X))
