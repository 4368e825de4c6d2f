"""`--with learning`: the C against its reference over sequences of lessons, and what a user gains by them."""

import re
import subprocess
from copy import copy
from pathlib import Path

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

import hcc
from hcc.backends.c_text import with_prefix
from hcc.costs.model import Cost
from hcc.decisions.onsets import with_pauses
from hcc.errors import InputError, ParityError
from hcc_bindings import CompiledModel
from hcc_bindings.stream import CompiledStream
from tests.differential import LANGUAGES, SANITIZERS, WARNINGS
from tests.measured_builds import measure
from tests.random_learning import lesson_calls_of, random_learning_case, run_lessons
from tests.support import EMULATED_TARGETS, needs

HARNESS = Path(__file__).with_name("lesson_harness.c")
CENTRES = np.array([[0, 0, 0], [6, 0, 0], [0, 6, 0]])  # the last feature tells no known class


def blobs(centre, count=40, seed=0):
    return np.random.default_rng(seed).normal(centre, 0.5, (count, 3))


@pytest.fixture(scope="module")
def table_build():
    features = np.vstack([blobs(centre, seed=seed) for seed, centre in enumerate(CENTRES)])
    labels = np.repeat(list("abc"), 40)
    model = LogisticRegression().fit(features, labels)
    model.coef_[:, 2] = 0
    shifted = np.vstack([blobs(centre, seed=9) for centre in CENTRES]) + np.array([4, 0, 0])
    options = {"data": (features, labels), "test": (shifted, labels), "name": "m", "target": "host"}
    return hcc.compile_model(model, extras="learning", spare_classes=1, **options)


@pytest.fixture(scope="module")
def table(table_build):
    return CompiledModel(table_build.checked_source.encode(), "m")


def test_lessons_mend_a_shifted_class_and_the_summary_says_so(table_build, table):
    shifted = blobs([4, 0, 0])
    memory = table.new_memory()
    assert (table.predict_learned(memory, shifted) == table.predict(shifted)).all()
    assert (table.predict(shifted) == 0).mean() < 0.1
    assert not table.learn(memory, shifted[:5], 0).any()
    assert (table.predict_learned(bytes(memory), shifted) == 0).mean() > 0.9
    assert (table.predict_learned(memory, blobs(CENTRES[2])) == 2).all()
    summary = table_build.summary
    assert summary["accuracy_before_lessons"] < 0.75 < 0.95 < summary["accuracy_after_lessons"]
    assert summary["memory_bytes"] == len(memory)


def test_a_spare_class_is_learned_from_a_feature_that_the_model_ignores(table_build, table):
    new = blobs([0, 0, 5])
    memory = table.new_memory()
    table.learn(memory, new[:5], 3)
    assert (table.predict_learned(memory, new) == 3).all()
    assert (table.predict_learned(memory, blobs(CENTRES[0])) == 0).all()
    assert table_build.unused_features == ()


def test_old_lessons_give_way_and_no_number_of_them_overflows(table):
    memory = table.new_memory()
    assert not table.learn(memory, np.full((70_000, 3), 1e30), 3).any()
    table.learn(memory, blobs([0, 0, 5], 100), 3)
    assert (table.predict_learned(memory, blobs([0, 0, 5], seed=1)) == 3).all()


def test_bad_input_gets_minus_one_and_changes_nothing(table):
    row = blobs(CENTRES[0], 1)
    memory = table.new_memory()
    table.learn(memory, row, 0)
    before = bytes(memory)
    assert table.learn(memory, np.vstack([row, row, row, row * np.nan]), [-1, 4, 2**31 - 1, 0]).tolist() == [-1] * 4
    assert memory == before
    flipped = [before[:at] + bytes([before[at] ^ 0x80]) + before[at + 1 :] for at in range(len(before))]
    for content in bytes(len(before)), b"\xff" * len(before), *flipped:
        damaged = bytearray(content)
        assert (table.learn(damaged, row, 0)[0], table.predict_learned(damaged, row)[0]) == (-1, -1)
        assert damaged == content
    with pytest.raises(ValueError, match="another build"):
        table.learn(bytearray(3), row, 0)


def test_another_build_refuses_the_memory(table_build, table):
    other = re.sub(r"(M_MODEL_HASH )0x\w+", r"\g<1>0x12345678UL", table_build.checked_source)
    assert CompiledModel(other.encode(), "m").predict_learned(table.new_memory(), CENTRES).tolist() == [-1] * 3


def test_spare_classes_need_learning():
    with pytest.raises(InputError, match="--with learning"):
        hcc.compile_model(None, spare_classes=2)


def test_a_spare_class_is_learned_from_a_channel_that_no_known_class_needs(tmp_path):
    rng = np.random.default_rng(0)

    def recording(sizes):
        return rng.normal(0, 1, (800, 3)) * sizes

    sizes = [[1, 1, 1], [8, 1, 1]] * 3
    model = hcc.SignalClassifier(64, classifier=hcc.BHCDClassifier(), time_limit=0.1).fit(
        list(map(recording, sizes)), ["calm", "rough"] * 3
    )
    hcc.save_model(model, tmp_path / "m.pkl", test=([recording(sizes[0])], ["calm"]))
    build = hcc.compile_model(tmp_path / "m.pkl", extras="learning", spare_classes=1, target="host")
    c = CompiledStream(build.checked_source.encode(), "m")
    memory = c.new_memory()
    c.learn(memory, recording([1, 1, 4])[:200], 2)
    for index, own in enumerate([*sizes[:2], [1, 1, 4]]):
        assert (c.predict_learned(memory, recording(own)) == index).mean() > 0.9


def test_a_listener_keeps_the_event_that_it_answered():
    case = random_learning_case(9)
    c = CompiledStream(case.source.encode(), "m")
    samples = case.model.input.format.typed(with_pauses(case.candidates.recordings.clips))
    event = next(
        each for each in case.extras["onsets"].detector.segments(case.model.first.levels(samples)) if each.reported
    )
    expected = c.new_memory()
    c.learn(expected, samples[event.start : event.end], 1)
    listener = c._new_state(c._library, "listen_reset")
    memory = c.new_memory()
    assert c._function("learn")(c._memory(memory), listener, 1) == -1
    for sample in samples[: event.reported + 1]:
        c._function("listen")(listener, c._ffi.from_buffer(sample))
    assert c._function("learn")(c._memory(memory), listener, 1) == 0
    assert memory == expected


@pytest.mark.parametrize(
    ("seed", "compiler"),
    [pytest.param(*pair, marks=needs(pair[1])) for pair in enumerate(["gcc", "clang++", "g++", "gcc"])],
)
def test_sequences_of_lessons_equal_the_reference_on_the_host(seed, compiler, tmp_path):
    case = random_learning_case(seed)
    calls = lesson_calls_of(case)
    (tmp_path / "m.c").write_text(case.source + with_prefix(calls.harness, "m"))
    checks = SANITIZERS if compiler == "gcc" else []
    command = [compiler, *LANGUAGES[compiler], *WARNINGS, *checks, f"-I{tmp_path}", HARNESS, "-o", tmp_path / "run"]
    built = subprocess.run(command, capture_output=True, text=True, check=False)
    assert built.returncode == 0, built.stderr
    done = subprocess.run([tmp_path / "run"], input=calls.rows.tobytes(), capture_output=True, check=False)
    assert done.returncode == 0, done.stderr.decode()
    given = np.frombuffer(done.stdout, dtype="i4,u4").tolist()
    assert {call: given[call] for call in calls.expected} == calls.expected


@pytest.mark.parametrize("target", [each for each in EMULATED_TARGETS if each.id in ("cortex-m4", "rv32imc", "avr")])
def test_sequences_of_lessons_equal_the_reference_on_each_architecture(target):
    run_lessons(random_learning_case(4 if target.name == "rv32imc" else 7, target.kernel), target)


@pytest.mark.parametrize("target", [each for each in EMULATED_TARGETS if each.id == "cortex-m0plus"])
def test_the_estimated_costs_hold_and_a_small_fault_is_caught(target):
    case = random_learning_case(5, target.kernel)
    cost = Cost(case.program, (target,))
    flash, ram, time = measure(case, target)["totals"]
    assert 0.8 * cost.flash <= flash <= cost.flash
    assert 0.7 * cost.ram <= ram <= cost.ram
    assert time <= cost.time
    broken = copy(case)
    vars(broken)["source"] = case.source.replace("M_LESSONS_KEPT - 1;", "M_LESSONS_KEPT - 2;")
    with pytest.raises(ParityError):
        run_lessons(broken, target)
