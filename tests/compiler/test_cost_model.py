"""The cost model against real links and emulated runs, on builds that it was not fitted to."""

import itertools

import numpy as np
import pytest

from hcc.ir.kernels import kernels_for
from hcc.ir.shape import EXTRAS, Names, Shape
from hcc.ir.structure import describe
from hcc.search.costs import Cost
from hcc.targets import TARGETS
from tests.models import random_model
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
    assert flash <= 100 * allowance
    assert ram <= 80
    assert time <= 1 + 0.25 * allowance


def every_shape(tuned):
    """Each kind of node and extra; and each kernel, in each variant, with each input stage."""
    names = Names((b"a", b"b" * 99))
    widths = {(bits, k) for bits in (3, 4, 5, 8, 16) for own in (None, tuned) for k in kernels_for(bits, own)}
    for kinds in set(itertools.chain(*FORMS.values())):
        for n_features, rank, n_classes in (16, None, 260), (2, None, 40), (32, None, 9), (64, 2, 9), (160, 16, 9):
            structure = describe(random_model(0, kinds, n_features, n_classes, rank, hidden=16))
            for (bits, kernel), stage in itertools.product(widths, range(4)):
                sizes = n_features + (stage == 3), n_classes, rank, bits
                for extras in (), [EXTRAS, ("selftest",)][stage % 2]:
                    yield Shape(
                        structure, *sizes, kernel, stage % 2 == 1, stage > 1, True, names, 400, frozenset(extras)
                    )


@pytest.mark.parametrize("name", ["cortex-m0plus", "cortex-m3", "cortex-m4", "cortex-m55", "rv32imc", "avr"])
def test_every_build_has_prices(name):
    for shape in every_shape(TARGETS[name].kernel):
        cost = Cost(shape, (TARGETS[name],))
        assert min(cost.flash - cost.table_bytes, cost.ram, cost.time) > 0
