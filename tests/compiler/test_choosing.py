"""Properties of the rule that chooses, on random candidates and random limits."""

import math
from dataclasses import replace
from functools import cache
from itertools import pairwise

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier

import hcc
from hcc.importers.reduced import with_reductions
from hcc.ir.candidates import Candidate
from hcc.ir.confidence import paired_error
from hcc.options import Options
from hcc.pipeline.convert import to_source
from hcc.reference.floating import run_float
from hcc.reference.held_out import RowAnswers, summarize
from hcc.search.search import Search
from hcc.targets import TARGETS
from hcc.train.own_choice import with_own_choice
from tests.models import candidates_of, estimator_of, random_model, random_rows
from tests.support import needs
from tests.train.data_sets import blobs

M4 = TARGETS["cortex-m4"]
ROWS = 600
LIMITS = {"budget": "flash", "ram": "ram", "max_instructions": "time"}


@cache
def random_candidates(seed):
    """Accuracy rises slowly and unevenly with size, and the same rows are hard for all."""
    random = np.random.default_rng(seed)
    hardness = random.random(ROWS)
    members = []
    for units in np.unique(np.geomspace(4, 96, 7).astype(int) + random.integers(3, size=7)).tolist():
        model = random_model(0, "network", 12, scaling="shared", hidden=units)
        margins = 0.9 - 0.25 * units**-0.7 - hardness + random.normal(0, 0.04, ROWS)
        held_out = summarize([RowAnswers(margins if random.random() < 0.7 else random.random(ROWS), margins > 0)])
        members.append(Candidate(model, "network", float(np.mean(margins > 0)), held_out=held_out))
    rows = random_rows(members[0].model, 150)
    return replace(candidates_of(members[0].model, rows), members=tuple(members), scored_rows=ROWS)


def chosen(candidates, **options):
    """By a new search, since an answer must not depend on what an earlier one measured."""
    try:
        return Search(candidates, Options(target=M4, **options)).choose().trial
    except hcc.NoFitError:
        return None


def loosening(random, steps):
    """Each step loosens one limit, and the last lifts them all."""
    limits = {"budget": 700, "ram": 170, "max_instructions": 900}
    for limit in random.choice(list(limits), steps):
        limits = limits | {limit: int(limits[limit] * random.uniform(1.1, 2))}
        yield limits
    yield {}


def is_much_cheaper(one, other):
    ratios = [getattr(one.cost, cost) / getattr(other.cost, cost) for cost in LIMITS.values()]
    return max(ratios) <= 1 and min(ratios) <= 0.5


def assert_never_falls(trials):
    accuracies = [-math.inf if trial is None else trial.accuracy for trial in trials]
    assert accuracies == sorted(accuracies)
    assert len(set(accuracies)) > 2


@pytest.mark.parametrize(("seed", "extras"), [(0, ()), (1, ()), (2, ("confidence",))])
def test_looser_limits_never_lose_accuracy_and_nothing_chosen_has_a_much_cheaper_equal(seed, extras):
    candidates = random_candidates(seed)
    steps = loosening(np.random.default_rng(seed), 12)
    trials = [chosen(candidates, extras=frozenset(extras), **limits) for limits in steps]
    assert_never_falls(trials)
    alone = (chosen(replace(candidates, members=(each,)), extras=frozenset(extras)) for each in candidates.members)
    rivals = [*filter(None, trials), *alone]
    for trial in filter(None, trials):
        own = trial.plan.candidate
        for rival in rivals:
            other = rival.plan.candidate
            if other is own or not is_much_cheaper(rival.plan, trial.plan):
                continue
            error = np.std(own.held_out.right.astype(int) - other.held_out.right) / math.sqrt(ROWS)
            is_less_sure = extras and other.held_out.brier_score > own.held_out.brier_score + error
            assert rival.accuracy < trial.accuracy - error or is_less_sure


def test_the_estimators_own_lambda_gives_way_only_to_less_accuracy():
    members = random_candidates(0).members
    at_lam = [replace(each, lam_range=(index, index + 1)) for index, each in enumerate(members)]
    at_lam[-1] = replace(at_lam[-1], accuracy=sorted(each.accuracy for each in members)[3])
    candidates = replace(random_candidates(0), members=tuple(at_lam), lam=len(members) - 1)
    trials = [chosen(candidates, budget=budget) for budget in (500, 560, 620, 700, 900, 1800, None)]
    assert_never_falls(trials)
    assert trials[-1].plan.candidate is at_lam[-1]


def test_a_looser_budget_only_adds_versions_of_a_forest():
    X, y = blobs()
    source = to_source(
        RandomForestClassifier(6, max_depth=6, random_state=0).fit(X, y[np.argsort(X[:, 0] + y)]), (X, y)
    )
    by_budget = [[each.accuracy for each in with_reductions(source, budget).members] for budget in (100, 3000)]
    assert set(by_budget[0]) < set(by_budget[1])


@needs("arm-none-eabi-gcc")
def test_links_that_miss_the_budget_do_not_hide_a_model_that_fits():
    model = estimator_of(random_candidates(1))
    builds = [hcc.compile_model(model, budget=budget, target="cortex-m4") for budget in (640, 740)]
    assert all(tight.trial.accuracy <= loose.trial.accuracy for tight, loose in pairwise(builds))
    exact = hcc.compile_model(model, budget=builds[-1].summary["flash_bytes"], target="cortex-m4")
    assert exact.trial.plan == builds[-1].trial.plan


@pytest.mark.parametrize(("differing", "units"), [(8, 64), (120, 8)])
def test_the_same_gap_counts_only_where_few_rows_differ(differing, units):
    """The larger model is right on 6 rows more, in a compile and in Python alike."""
    right = np.arange(ROWS) < 400
    fewer = right ^ (np.abs(np.arange(ROWS) - 396.5) < differing / 2)
    members = tuple(
        Candidate(
            random_model(0, "network", 12, scaling="shared", hidden=hidden),
            "network",
            float(own.mean()),
            held_out=summarize([RowAnswers(np.zeros(ROWS), own)]),
        )
        for hidden, own in ((8, fewer), (64, right))
    )
    candidates = replace(random_candidates(0), members=members)
    assert chosen(candidates, bits=16).plan.classifiers == units
    assert with_own_choice(candidates).best.model.n_hyperplanes == units


@pytest.mark.parametrize(("rows", "bits"), [(20, 5), (10**7, 6)])
def test_a_slow_width_gives_way_to_a_fast_one_that_validation_cannot_tell_from_it(rows, bits):
    model = random_model(0, "network", 48, scaling="shared", hidden=48)
    candidates = candidates_of(model, random_rows(model, 400))
    own_answers = tuple(candidates.labels[index] for index in run_float(model, candidates.validation).classes)
    candidates = replace(candidates, validation=replace(candidates.validation, labels=own_answers), scored_rows=rows)
    budget = chosen(candidates, bits=6).plan.cost.flash
    assert chosen(candidates, budget=budget).plan.widths[1] == bits


def test_the_error_of_a_difference_is_that_of_repeated_samples():
    random = np.random.default_rng(0)
    one = random.random((2000, 500)) < 0.8
    other = one ^ (random.random(one.shape) < 0.1)
    spread = np.std(one.mean(axis=1) - other.mean(axis=1))
    assert np.mean([paired_error(*pair, 500) for pair in zip(one, other, strict=True)]) == pytest.approx(spread, 0.05)
