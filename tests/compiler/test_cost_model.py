"""The measured costs against the runtime's source, and against builds that they were not measured on."""

import numpy as np
import pytest

from hcc.costs.functions import SHARED_COSTS, measured, source_hash
from hcc.costs.model import Cost, function_copies
from hcc.targets import TARGETS
from tests.measured_builds import costed_case, link_without_libc, measure
from tests.support import EMULATED_TARGETS

REFRESH = "Run python -m benchmarks.costs"


def test_no_function_has_changed_since_it_was_measured():
    assert [name for name, entry in measured().items() if entry["source"] != source_hash(name)] == [], REFRESH
    assert all(entry["source"] for entry in measured().values()), "a cost names no function of the runtime"


def test_the_costs_are_few():
    assert sum(len(costs) for entry in measured().values() for key, costs in entry.items() if key != "source") < 3500


@pytest.mark.parametrize("name", [name for name in TARGETS if name != "host" and name not in SHARED_COSTS])
def test_every_function_in_use_has_been_measured(name):
    used = {function for seed in range(60) for function in function_copies(costed_case(seed, TARGETS[name]).program)}
    assert [function for function in used if name not in measured().get(function, ())] == [], REFRESH


@pytest.mark.parametrize("target", EMULATED_TARGETS)
def test_estimates_are_never_under_the_truth_and_not_far_over(target):
    excess = []
    for seed in range(9000, 9010):
        case = costed_case(seed, target)
        (flash, stack, time), cost = measure(case, target)["totals"], Cost(case.program, (target,))
        assert cost.flash >= flash, seed
        assert cost.ram >= stack, seed
        assert cost.time >= time, seed
        excess.append((cost.flash - flash, cost.ram - stack, cost.time / time))
    flash, ram, time = np.median(excess, axis=0)
    allowance = 3 if target.name == "avr" else 1
    assert flash <= 100 * allowance
    assert ram <= 80
    assert time <= 1 + 0.25 * allowance


@pytest.mark.parametrize("target", EMULATED_TARGETS)
def test_padding_the_inputs_calls_no_memset(target, tmp_path):
    for seed in 317, 387, 702:
        case = costed_case(seed, target)
        link_without_libc(case.write(tmp_path), target, case, tmp_path)
