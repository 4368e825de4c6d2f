"""The choice of a model under limits, among hand-made candidates."""

import re
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier

import hcc
from hcc.costs import model as cost_model
from hcc.costs.functions import FunctionCost
from hcc.ir.candidates import Candidate
from hcc.ir.confidence import HeldOutAnswers
from hcc.options import Options, parse_size
from hcc.pipeline.driver import choose_plan
from hcc.search.search import Search
from hcc.targets import TARGETS
from hcc.train.own_choice import with_own_choice
from tests.models import candidates_of, estimator_of, random_model, random_rows, with_active_units
from tests.support import needs
from tests.train.data_sets import blobs

M4 = TARGETS["cortex-m4"]
UNITS = {8: 0.30, 16: 0.45, 32: 0.60, 64: 0.75, 128: 0.90}
MEASURES = {
    "budget": lambda plan: plan.cost.flash,
    "ram": lambda plan: plan.cost.ram,
    "max_classifiers": lambda plan: plan.classifiers,
    "max_instructions": lambda plan: plan.cost.time,
}


def networks(accuracies=UNITS):
    models = {units: random_model(0, "network", 20, scaling="shared", hidden=units) for units in accuracies}
    members = tuple(Candidate(models[units], "network", accuracy) for units, accuracy in accuracies.items())
    return replace(candidates_of(members[0].model, random_rows(members[0].model, 400)), members=members)


def chosen(candidates=None, **limits):
    return Search(candidates or networks(), Options(target=M4, **limits)).choose().trial


def frontier():
    return Search(networks(), Options(target=M4)).frontier()


@pytest.mark.parametrize(
    ("text", "size"), [(4096, 4096), ("4KB", 4096), ("4k", 4096), (" 4 KiB", 4096), ("1.5MB", 1572864), ("90 B", 90)]
)
def test_sizes(text, size):
    assert parse_size(text, "--budget") == size


@pytest.mark.parametrize("text", ["", "-4KB", "4 KBit", "big", "1e3", "4,096", "nan"])
def test_other_text_is_no_size(text):
    with pytest.raises(hcc.InputError, match="Write it like"):
        parse_size(text, "--budget")


@pytest.mark.parametrize("limit", MEASURES)
def test_a_refusal_names_the_least_value_that_works(limit):
    flag = "--" + limit.replace("_", "-")
    with pytest.raises(hcc.NoFitError, match=f"No model fits {flag} 1") as refused:
        chosen(**{limit: 1})
    least = int(re.search(rf"works is {flag} (\d+)", str(refused.value))[1])
    assert MEASURES[limit](chosen(**{limit: least}).plan) == least
    with pytest.raises(hcc.NoFitError):
        chosen(**{limit: least - 1})


def test_a_refusal_names_only_the_limit_that_binds():
    with pytest.raises(hcc.NoFitError) as refused:
        chosen(budget=100_000, ram=10)
    assert "--ram" in str(refused.value)
    assert "--budget" not in str(refused.value)


@pytest.mark.parametrize("tight", MEASURES)
def test_limits_hold_together(tight):
    limits = {limit: measure(chosen(budget=100_000).plan) for limit, measure in MEASURES.items()}
    limits[tight] = limits[tight] * 2 // 3
    plan = chosen(**limits).plan
    assert all(measure(plan) <= limits[limit] for limit, measure in MEASURES.items())


def test_fewer_than_eight_bits_are_only_for_a_limit_that_binds():
    roomy = chosen(budget=100_000).plan
    assert roomy.classifiers == 128
    assert roomy.bits >= 8
    tight = chosen(budget=3500).plan
    assert tight.classifiers == 128
    assert min(tight.widths[1:]) < 8


def test_min_agreement_bars_a_more_accurate_model():
    assert chosen(budget=2400).agreement < 0.99 <= chosen(budget=2400, min_agreement=0.99).agreement
    with pytest.raises(hcc.NoFitError, match=r"works is --min-agreement 0\.\d"):
        chosen(bits=2, min_agreement=0.99)


@pytest.mark.parametrize("limits", [{}, {"budget": 400_000}, {"ram": 4000, "max_instructions": 10**6}])
def test_noise_never_buys_much_flash_or_time(limits):
    assert chosen(networks({8: 0.5, 32: 0.898, 128: 0.9}), **limits).plan.classifiers == 32
    assert chosen(networks({8: 0.998, 128: 1.0}), **limits).plan.classifiers == 8
    assert chosen(networks({8: 0.5, 32: 0.8, 128: 0.9}), **limits).plan.classifiers == 128
    assert chosen(networks({96: 0.89, 128: 0.9}), **limits).plan.classifiers == 128  # it costs only a little more


def with_answers(accuracies, with_poor_margins):
    members = []
    for member, units in zip(networks(accuracies).members, accuracies, strict=True):
        correct = [160, 160] if units == with_poor_margins else [120, 200]
        answers = HeldOutAnswers(np.array([0.0, 1.0]), np.array([200, 200]), np.array(correct))
        members.append(replace(member, held_out=answers))
    return replace(networks(accuracies), members=tuple(members))


@pytest.mark.parametrize(
    ("accuracies", "with_poor_margins", "without", "with_confidence"),
    [({8: 0.8, 128: 0.81}, 8, 8, 128), ({96: 0.8, 128: 0.801}, 128, 128, 96), ({96: 0.7, 128: 0.8}, 128, 128, 128)],
)
def test_noise_never_buys_much_worse_confidence(accuracies, with_poor_margins, without, with_confidence):
    candidates = with_answers(accuracies, with_poor_margins)
    assert chosen(candidates).plan.classifiers == without
    assert chosen(candidates, extras=frozenset({"confidence"})).plan.classifiers == with_confidence
    assert with_own_choice(candidates).best.model.n_hyperplanes == with_confidence  # which gives predict_confidence


@pytest.mark.parametrize(("larger_accuracy", "units"), [(0.801, 32), (0.9, 8)])
def test_min_accuracy_passes_over_much_worse_confidence_at_equal_accuracy(larger_accuracy, units):
    candidates = with_answers({8: 0.8, 32: larger_accuracy}, with_poor_margins=8)
    assert chosen(candidates, min_accuracy=0.7).plan.classifiers == 8
    assert chosen(candidates, min_accuracy=0.7, extras=frozenset({"confidence"})).plan.classifiers == units


def test_min_accuracy_takes_the_least_flash_that_reaches_it():
    trial = chosen(min_accuracy=0.55)
    assert trial.accuracy >= 0.55
    assert all(p.validation_accuracy < 0.55 for p in frontier() if p.flash_bytes < trial.plan.cost.flash)
    with pytest.raises(hcc.NoFitError, match=r"works is --min-accuracy (0\.\d+)") as refused:
        chosen(min_accuracy=0.8, budget=1500)
    nearest = float(re.search(r"works is --min-accuracy (0\.\d+)", str(refused.value))[1])
    assert chosen(min_accuracy=nearest, budget=1500).accuracy >= nearest


def test_bytes_that_are_left_over_widen_the_smaller_stage():
    model = random_model(0, "network", 200, scaling="shared", hidden=40)
    plan = chosen(candidates_of(model, random_rows(model, 400)), budget=4000).plan
    assert plan.widths[1] == 3 < plan.widths[2]


def test_an_offer_gives_what_it_says_and_only_a_real_difference_is_offered():
    candidates = replace(networks({8: 0.5, 24: 0.893, 128: 0.9}), scored_rows=100_000)
    search = Search(candidates, Options(target=M4))
    [offer] = search.offers(search.choose().trial)
    assert (offer.title, offer.trial.plan.classifiers) == ("Faster", 24)
    assert chosen(candidates, max_instructions=offer.value).plan == offer.trial.plan

    search = Search(networks({8: 0.791, 128: 0.792}), Options(target=M4, budget=1200))
    assert search.offers(search.choose().trial) == []


def test_the_summary_offers_a_much_faster_model_in_one_line(run_hcc):
    candidates = replace(networks({24: 0.893, 128: 0.9}), scored_rows=100_000)
    hcc.save_model(estimator_of(candidates), "m.pkl")
    screen = " ".join(run_hcc("compile", "m.pkl", "--target", "host").out.split())
    assert re.search(r"Faster --max-instructions \d+ gives an estimated .* on validation rows, against ", screen)


def test_unrolled_code_gives_way_to_weights():
    one = networks({64: 0.9})
    fast = chosen(one, bits=8).plan
    small = chosen(one, bits=8, budget=fast.cost.flash - 1).plan
    assert (fast.program.kernels[-1].name, small.program.kernels[-1].name) == ("s8_dsp", "s8")


def test_the_frontier_rises_and_each_size_works_as_a_budget():
    points = frontier()
    assert len(points) > len(UNITS)
    for lower, higher in pairwise(points):
        assert lower.flash_bytes < higher.flash_bytes
        assert lower.validation_accuracy < higher.validation_accuracy
    for point in points[::3]:
        assert chosen(budget=point.flash_bytes).accuracy >= point.validation_accuracy - 0.01


@needs("arm-none-eabi-gcc")
def test_a_real_link_overrules_a_cost_model_that_is_wrong(monkeypatch):
    monkeypatch.setattr(cost_model, "function_cost", lambda *_: FunctionCost(per_call=1))

    def flash(budget):
        return hcc.compile_model(estimator_of(networks()), budget=budget, bits=8, target="cortex-m4").summary[
            "flash_bytes"
        ]

    assert flash(2100) <= 2100
    with pytest.raises(hcc.NoFitError, match="No model fits --budget 500 bytes") as refused:
        flash(500)
    least = int(re.search(r"works is --budget (\d+)", str(refused.value))[1])
    assert flash(least) <= least


def advised(refusal, flag):
    return int(re.search(rf"works is --{flag} (\d+)", str(refusal.value))[1])


def small_forest():
    X, y = blobs()
    return RandomForestClassifier(3, max_depth=3, random_state=0).fit(X, y), (X, y)


@needs("arm-none-eabi-gcc")
@pytest.mark.parametrize("target", ["cortex-m0plus", None])
def test_the_advised_budget_is_a_linked_size_and_a_byte_less_is_refused(target):
    model = estimator_of(networks({8: 0.9}))
    with pytest.raises(hcc.NoFitError) as refused:
        hcc.compile_model(model, budget=1, bits=8, target=target)
    least = advised(refused, "budget")
    build = hcc.compile_model(model, budget=least, bits=8, target=target)
    assert build.summary["flash_bytes"] == least
    if "cost model" not in build.summary["measured_by"]:
        assert build.trial.plan.cost.flash > least
    with pytest.raises(hcc.NoFitError, match=f"works is --budget {least} bytes"):
        hcc.compile_model(model, budget=least - 1, bits=8, target=target)


@needs("arm-none-eabi-gcc")
def test_the_advised_budget_is_the_least_among_candidates_of_unlike_code():
    classes = np.arange(300) % 3
    features = np.random.default_rng(0).normal(size=(300, 4)) + 2 * classes[:, None]
    model = hcc.BHCDClassifier().fit(features, classes)
    with pytest.raises(hcc.NoFitError) as refused:
        hcc.compile_model(model, budget=1, target="cortex-m0plus")
    with pytest.raises(hcc.NoFitError):
        hcc.compile_model(model, budget=advised(refused, "budget") - 1, target="cortex-m0plus")


@needs("arm-none-eabi-gcc")
def test_a_better_model_that_links_within_the_budget_is_not_passed_over():
    model = estimator_of(networks({8: 0.5, 32: 0.9}))
    roomy = hcc.compile_model(model, bits=5, target="cortex-m4")
    budget = roomy.summary["flash_bytes"]
    assert roomy.trial.plan.cost.flash > budget
    assert hcc.compile_model(model, budget=budget, bits=5, target="cortex-m4").summary["classifiers"] == 32


@needs("arm-none-eabi-gcc")
def test_a_forest_that_links_within_the_budget_stays_whole_and_its_refusal_works():
    forest, data = small_forest()
    options = {"data": data, "target": "cortex-m0plus"}
    budget = hcc.compile_model(forest, **options).summary["flash_bytes"]
    assert hcc.compile_model(forest, budget=budget, **options).summary["family"] == "imported"
    with pytest.raises(hcc.NoFitError) as refused:
        hcc.compile_model(forest, budget=10, **options)
    least = advised(refused, "budget")
    assert hcc.compile_model(forest, budget=least, **options).summary["flash_bytes"] <= least


@needs("arm-none-eabi-gcc")
@pytest.mark.parametrize("limit", ["ram", "max_instructions"])
def test_advice_on_ram_and_time_works_where_the_cost_model_is_too_low(limit, monkeypatch):
    monkeypatch.setattr(cost_model, "function_cost", lambda *_: FunctionCost(per_call=1))
    model = estimator_of(networks({8: 0.5, 32: 0.9}))
    with pytest.raises(hcc.NoFitError) as refused:
        hcc.compile_model(model, bits=8, target="cortex-m4", **{limit: 1})
    least = advised(refused, limit.replace("_", "-"))
    build = hcc.compile_model(model, bits=8, target="cortex-m4", **{limit: least})
    assert max(peak.ram_bytes if limit == "ram" else peak.worst_instructions for peak in build.peaks) == least
    assert build.summary["classifiers"] == 8


def test_dump_ir_names_every_pass_and_the_banner_has_the_time_limit(run_hcc):
    hcc.save_model(estimator_of(replace(networks({8: 0.9}), seed=3, time_limit=7.5)), "m.pkl")
    dumped = run_hcc("compile", "m.pkl", "--target", "cortex-m4", "--dump-ir").err
    assert ", ".join(re.findall(r"(?m)^After ([a-z ]+):", dumped)) == (
        "load, rescoring, beam, thresholds, class order, hit rates, shortcuts, fill, choose and lower, larger extras, "
        "zero skipping, quantize, fit extras, lay out, emit, link"
    )
    assert "--seed 3 --time-limit 7.5\n" in Path("m.c").read_text()


def test_the_test_rows_choose_nothing():
    model, rows = estimator_of(networks()), random_rows(networks().members[0].model, 300, seed=5)
    builds = [
        hcc.compile_model(model, budget=2500, target="cortex-m4", test=(rows, [label] * 300)) for label in ("c0", "c1")
    ]
    # The banner states the test accuracy, and the last line's checksum covers the banner.
    first, second = (build.source.partition("*/")[2].rpartition("/* hcc checksum")[0] for build in builds)
    assert first == second != ""
    assert builds[0].summary["accuracy"] != builds[1].summary["accuracy"]


def kernel_names(plan):
    return [kernel.name for kernel in plan.program.kernels if kernel]


def test_spare_flash_buys_speed_only_where_a_time_limit_needs_it():
    one = networks({64: 0.9})
    usual = chosen(one).plan
    faster = chosen(one, max_instructions=usual.cost.time - 1).plan
    assert (kernel_names(usual), kernel_names(faster)) == (["s8_dsp"] * 2, ["s8_wide_dsp"] * 2)
    assert faster.cost.flash > usual.cost.flash
    assert kernel_names(chosen(one, max_instructions=usual.cost.time).plan) == kernel_names(usual)


@pytest.mark.parametrize(("are_active", "last_kernel"), [(False, "s8_sparse"), (True, "u8_thumb")])
def test_a_layer_skips_its_inputs_only_where_many_are_zero(are_active, last_kernel):
    model = random_model(0, "network", 20, n_classes=12, scaling="shared", hidden=64)
    candidates = candidates_of(with_active_units(model) if are_active else model)
    plan = choose_plan(Search(candidates, Options(target=TARGETS["cortex-m0plus"], bits=8))).trial.plan
    assert kernel_names(plan) == ["u8_thumb", last_kernel]


@pytest.mark.parametrize(("ram", "last_kernel"), [(None, "u8_thumb"), (3072, "u8_thumb"), (8192, "s8_sparse")])
def test_skipping_zeros_takes_much_ram_only_where_a_limit_grants_it(ram, last_kernel):
    candidates = candidates_of(random_model(0, "network", 20, n_classes=12, scaling="shared", hidden=400))
    plan = choose_plan(Search(candidates, Options(target=TARGETS["cortex-m0plus"], bits=8, ram=ram))).trial.plan
    assert kernel_names(plan) == ["u8_thumb", last_kernel]
