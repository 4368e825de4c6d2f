"""Fixed filters and ridge classifiers, from training to the C."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import hcc
from hcc.ir.signal_format import SignalFormat
from hcc.stages.bank.fixed_filters import FilterBatch, FixedFilters
from hcc.train.few_examples import with_cautious_accuracies
from hcc.train.lda import ClassMoments
from hcc.train.signals import ridge
from hcc_bindings.stream import CompiledStream
from tests.random_front_ends import random_bank

ORDERS = {"abc": (0, 1, 2), "bca": (1, 2, 0), "cab": (2, 0, 1), "cba": (2, 1, 0)}
WAVES = [np.sin(pace * np.arange(16)) for pace in (0.5, 1.0, 2.0)]


def bursts(seed, each):
    """The same three bursts in each class, in another order, after a wait of any length."""
    rng = np.random.default_rng(seed)
    labels = [*ORDERS] * each
    clips = []
    for label in labels:
        clean = np.concatenate([np.zeros(rng.integers(30)), *(WAVES[i] * rng.choice([-1, 1]) for i in ORDERS[label])])
        clips.append(rng.uniform(-50, 50) + clean + rng.normal(0, 0.15, len(clean)))
    return clips, labels


@pytest.fixture(scope="module")
def fitted(short_training):
    return hcc.SignalClassifier().fit(*bursts(0, 10), channel_names=["sway"])


def test_few_examples_get_many_features_that_see_order_and_ignore_a_baseline(fitted, tmp_path):
    build = hcc.compile_model(fitted, name="m", target="cortex-m0plus", budget="6KB")
    build.write(tmp_path)
    stream = CompiledStream.from_file(tmp_path / "m.c")
    clips, labels = bursts(1, 25)
    answers = [stream.label(stream.predict(clip[:, None] + 300)[0]) for clip in clips]
    assert np.mean(np.array(answers) == labels) >= 0.9
    assert fitted.candidates_.best.family == "ridge"
    assert re.search(r"share of time that filter 1 is high, on sway over \d+ samples", (tmp_path / "m.c").read_text())


def test_train_and_compile_say_that_validation_has_few_answers(fitted, run_hcc):
    rows = [f"{label},{i},{value}" for i, label in enumerate("ab" * 4) for value in np.arange(6) * (label == "a")]
    Path("few.csv").write_text("\n".join(["label,recording,x", *rows]))
    trained = run_hcc("train", "few.csv", "--events", "--jobs", 1, "-o", "few.pkl")
    for result in trained, run_hcc("compile", "few.pkl", "--target", "host"):
        assert "too few examples to trust" in " ".join(result.err.split())
    assert replace(fitted.candidates_, scored_rows=500).few_examples_warning is None


@pytest.mark.parametrize(("small", "rows", "family"), [(0.91, 40, "ridge"), (0.91, 9000, "linear"), (1, 40, "linear")])
def test_a_cheaper_model_must_be_clearly_the_better_one_where_validation_is_noisy(fitted, small, rows, family):
    by_family = {member.family: replace(member, is_passed_over=False) for member in fitted.candidates_.members}
    members = replace(by_family["ridge"], accuracy=0.9), replace(by_family["linear"], accuracy=small)
    candidates = with_cautious_accuracies(replace(fitted.candidates_, members=members, scored_rows=rows))
    assert candidates.best.family == family
    assert candidates.best.accuracy == (0.9 if family == "ridge" else small)


def test_a_share_is_the_part_of_an_event_in_which_a_filter_is_high():
    rises = FixedFilters(np.array([[0, 0, 0, 1, 2, 0, 0, 0], [1, 0, 0, 1, 2, 0, 0, 0]]), shift=0, delay=1)
    peak = 7000 + 10 * np.concatenate([np.arange(1, 17), 16 - np.arange(1, 49)])[:, None]
    shares = FilterBatch(rises, SignalFormat(1, 0, 0, "int16"), 15, [peak]).shares([np.array([64])])
    assert (shares / 2**30).tolist() == [[15 / 64, 8 / 32]]


def test_the_discriminant_from_a_regression_is_the_usual_one():
    rng = np.random.default_rng(0)
    classes = np.arange(20) % 3
    inputs = rng.normal(size=(20, 50))
    inputs -= inputs.mean(axis=0)
    moments = ClassMoments.of(inputs, classes, np.ones(20), 3)
    targets = np.eye(3)[classes] - moments.priors
    found = ridge._discriminant(ridge._ridge(inputs, targets), inputs.T @ targets, moments.priors, 20)
    usual = moments.hyperplanes(ridge._PENALTY * 50 / 20 / moments.variances.mean())
    assert np.allclose(found, usual - moments.priors @ usual, atol=5e-3)


@pytest.mark.parametrize(("column", "value"), [(0, 11), (1, 6), (3, 256), (4, -1), (7, 40_000)])
def test_damaged_filters_are_refused(column, value):
    bank = random_bank(np.random.default_rng(0), (0, 0), "int16", width=4, n_fixed=3).pooling
    rows = bank.fixed.rows.copy()
    rows[-1, column] = value
    with pytest.raises(ValueError, match="fixed filters are damaged"):
        replace(bank, fixed=replace(bank.fixed, rows=rows)).check()
