"""The cost model against real links and emulated runs, on builds that it was not fitted to."""

import itertools

import numpy as np
import pytest

from hcc.search.costs import Cost
from hcc.targets import TARGETS
from tests.random_builds import FORMS, measure, random_case
from tests.support import EMULATED_TARGETS


@pytest.mark.parametrize("target", EMULATED_TARGETS)
def test_estimates_are_never_under_the_truth_and_not_far_over(target):
    excess = []
    for form, seed in itertools.product(FORMS, range(4)):
        key = [9000 + seed, *form.encode(), *target.name.encode()]
        case = random_case(key, target.kernel, form, rising=seed > 0, most_weights=5000)
        real, cost = measure(case, target), Cost(case.shape, (target,))
        slowest = max(real.slowest_by_path.values())
        assert cost.flash >= real.flash, (form, seed)
        assert cost.ram >= real.stack, (form, seed)
        assert cost.time >= slowest, (form, seed)
        excess.append((cost.flash - real.flash, cost.ram - real.stack, cost.time / slowest))
    flash, ram, time = np.median(excess, axis=0)
    allowance = 3 if target.name == "avr" else 1
    assert flash <= 90 * allowance
    assert ram <= 64
    assert time <= 1 + 0.25 * allowance


def test_every_build_has_prices():
    for seed, target in enumerate(list(TARGETS.values()) * 12):
        shape = random_case(20_000 + seed, target.kernel, most_weights=1500).shape
        cost = Cost(shape, (TARGETS["cortex-m4"] if target.name == "host" else target,))
        assert cost.flash > cost.table_bytes
        assert min(cost.ram, cost.time) > 0
