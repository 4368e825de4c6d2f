"""--clock and --max-time."""

import re
from dataclasses import replace

import pytest

import hcc
from hcc.device.emulate import count_cycles
from hcc.device.link import link_alone
from hcc.errors import InputError, NoFitError
from hcc.options import parse_clock, parse_time
from hcc.targets import find_target
from tests.device.helpers import needs_arm
from tests.models import candidates_of, estimator_of, random_model, random_rows


@pytest.fixture(scope="module")
def fitted():
    """A slow model, and a much faster one that is less accurate."""
    slow = candidates_of(random_model(kinds=("vote",), n_features=16, n_classes=8))
    fast = replace(slow.members[0], model=random_model(kinds=("split",), n_features=16, n_classes=8), accuracy=0.2)
    return estimator_of(replace(slow, members=(*slow.members, fast)))


@needs_arm
def test_the_limit_holds_and_the_advised_one_works(fitted, tmp_path):
    options = {"target": "rp2040", "clock": "125MHz", "name": "m"}
    unlimited = hcc.compile_model(fitted, **options).summary
    assert unlimited["worst_microseconds"] == pytest.approx(unlimited["worst_cycles"] / 125)
    assert unlimited["worst_instructions"] < unlimited["worst_cycles"] < 2 * unlimited["worst_instructions"]

    with pytest.raises(NoFitError, match="No model fits --max-time 1us") as refusal:
        hcc.compile_model(fitted, max_time="1us", **options)
    advised = re.search(r"works is --max-time ([\d.]+)us", str(refusal.value))[1]
    build = hcc.compile_model(fitted, max_time=f"{advised}us", **options)
    assert build.summary["worst_microseconds"] <= float(advised) < unlimited["worst_microseconds"]

    build.write(tmp_path)
    target, rows = find_target("rp2040"), random_rows(fitted.candidates_.best.model, 100, seed=9)
    _, cycles = count_cycles(link_alone(tmp_path / "m.c", target, ["m_predict"], tmp_path), "m", target, rows)
    assert cycles.max() <= build.summary["worst_cycles"]


def test_with_no_emulator_the_summary_says_so(fitted, run_hcc, no_cross_compilers):
    hcc.save_model(fitted, "m.pkl")
    shown = " ".join(run_hcc("compile", "m.pkl", "--target", "rp2040", "--clock", "125MHz").out.split())
    assert re.search("an estimated .* us, .* cycles were not counted; it assumes no flash wait states", shown)
    assert "--clock" in run_hcc("compile", "m.pkl", "--max-time", "1ms").err


def test_rates_and_times_as_people_write_them():
    assert [parse_clock(text) for text in ("64MHz", "64 mhz", "64M", "64e6", 64_000_000)] == [64e6] * 5
    assert [parse_time(text) for text in ("500us", "500 µs", "0.5ms", "500000ns", 5e-4)] == pytest.approx([5e-4] * 5)
    for parse, text in (parse_clock, "64"), (parse_clock, "fast"), (parse_time, "40"), (parse_time, "0us"):
        with pytest.raises(InputError, match="Write it like"):
            parse(text)
