from types import SimpleNamespace

import numpy as np
import pytest

from hcc.check.verdict import parity_failure


def fails(disagreeing, min_agreement=None):
    """Of 1,000 rows, after 99.5% agreement on 2,000 validation rows."""
    answers = np.isin(np.arange(1000), disagreeing).astype(int)
    same = np.zeros(1000, dtype=int)
    parity = SimpleNamespace(
        truth=same, float_classes=same, c_classes=answers, agreement=1 - answers.mean(), mismatches=0, origin="test"
    )
    record = SimpleNamespace(validation_agreement=0.995, validation_rows=2000)
    return parity_failure(parity, record, min_agreement) is not None


@pytest.mark.parametrize(
    ("disagreeing", "expected"),
    [(range(0, 1000, 70), False), (range(0, 1000, 25), True), (range(40), False), (range(100), True)],
    ids=["noise", "scattered", "one recording", "many recordings"],
)
def test_agreement_may_fall_only_by_sampling_noise(disagreeing, expected):
    assert fails(disagreeing) == expected


def test_the_flag_makes_no_allowance_for_runs():
    assert fails(range(40), min_agreement=0.99)
    assert not fails(range(15), min_agreement=0.99)
