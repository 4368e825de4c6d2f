"""One detector, from recordings to a listening board."""

import io
import json
import sys
from contextlib import redirect_stdout

import numpy as np
import pytest

import hcc
from hcc.cli.main import main
from hcc.ir.listening import Answer, Event, Stream, tally
from hcc_bindings.stream import CompiledStream
from tests.detection.conftest import RATE, session, train_for, write_session
from tests.support import needs

TEST = session(1, 30)
FIGURES = "hit_rate", "wrong_rate", "false_alarms_per_hour", "hours", "median_delay_seconds"


def command(*arguments):
    with redirect_stdout(io.StringIO()) as out, pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "argv", ["hcc", *map(str, arguments), "--json"])
        with pytest.raises(SystemExit) as ended:
            main()
    assert not ended.value.code
    return json.loads(out.getvalue())


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("detector")
    files = write_session(folder / "train.csv", *session(0, 100)), "--test", write_session(folder / "test.csv", *TEST)
    with pytest.MonkeyPatch.context() as patch:
        train_for(patch, 300)
        trained = command(
            "train", *files, "--detect", "--background-label", "Idle", "--rate", RATE, "-o", folder / "m.pkl"
        )
    limits = "--budget", "4KB", "--ram", "1.5KB", "--false-alarms", 200, "--target", "cortex-m0plus"
    return folder, trained, command("compile", folder / "m.pkl", *limits, "-o", folder, "--report", folder / "m.html")


def heard(folder, samples, spans):
    c = CompiledStream.from_file(folder / "m.c")
    answers = [Answer(at, c.label(index), score) for at, index, score in c.events(samples)]
    return answers, tally([Stream("", samples, tuple(Event(*span) for span in spans))], [answers], RATE)


@needs("arm-none-eabi-gcc", "qemu-system-arm")
def test_from_recordings_to_a_listening_board(built, run_hcc):
    """One test, since each worker would otherwise train the detector again."""
    folder, trained, compiled = built
    answers, score = heard(folder, *TEST)
    assert score.hit_rate >= 0.9
    assert len(score.false_alarms) <= 2
    assert trained["hit_rate"] >= 0.9
    assert compiled["bit_exact"]
    assert compiled["flash_bytes"] <= 4096
    assert compiled["emulated"]["resting_instructions_per_sample"] < compiled["instructions_per_sample"] / 2
    assert [compiled[key] for key in FIGURES] == [getattr(score, key) for key in FIGURES]
    assert "too few to show 200" not in " ".join(compiled["warnings"])

    header = (folder / "m.h").read_text()
    assert f"#define M_THRESHOLD {compiled['threshold']} " in header
    assert "M_N_CLASSES 2" in header
    assert "m_push" not in header
    assert "<svg" in (folder / "m.html").read_text()

    verified = run_hcc("verify", folder / "m.c", "--board", "microbit", "--json").json
    assert [verified[key] for key in FIGURES] == [compiled[key] for key in FIGURES]
    assert len(verified["checked_on"]) == 2
    lines = run_hcc("predict", folder / "m.c", folder / "test.csv", "--csv").out.splitlines()[1:]
    assert [line.partition(",")[2] for line in lines] == [
        f"{each.at},{each.at / RATE},{each.label},{each.score}" for each in answers
    ]

    _weather_changes_nothing(folder, score)
    _the_hit_rate_is_a_gate(folder, run_hcc)
    _idle_is_no_other_unit(folder, run_hcc)
    _fewer_false_alarms_take_a_higher_threshold(folder, compiled)


def _weather_changes_nothing(folder, score):
    assert heard(folder, *session(1, 30, pressure=97_000))[1].was_hit.tolist() == score.was_hit.tolist()


def _the_hit_rate_is_a_gate(folder, run_hcc):
    samples, spans = TEST
    swapped = write_session(folder / "swapped.csv", samples, [(start, end, "shake") for start, end, _ in spans])
    assert run_hcc("verify", folder / "m.c", "--test", swapped, "--min-accuracy", 0.9).status == 1
    refused = run_hcc("compile", folder / "m.pkl", "--min-accuracy", 1, "--false-alarms", 1, "--target", "host")
    assert "or loosen --false-alarms" in refused.err
    assert "Give the model that was compiled" in run_hcc("inspect", folder / "m.c").err
    quiet = hcc.assert_parity(folder / "m.c", test_background=[samples])
    assert (quiet["hit_rate"], quiet["false_alarm_count"]) == (None, len(heard(folder, samples, [])[0]))


def _idle_is_no_other_unit(folder, run_hcc):
    samples, _ = TEST
    for name, given, is_far in ("idle", session(2, 0)[0], False), ("tiny", samples * [0.002, 0.002, 1], True):
        path = write_session(folder / f"{name}.csv", np.rint(given).astype(int), [])
        assert ("far outside" in run_hcc("predict", folder / "m.c", path).err) == is_far


def _fewer_false_alarms_take_a_higher_threshold(folder, compiled):
    model = hcc.load_model(folder / "m.pkl")
    options = {"target": "cortex-m0plus", "test": ([TEST[0]], [TEST[1]]), "class_order": ["shake", "old", "circle"]}
    build = hcc.compile_model(model, false_alarms=10, **options)
    assert build.summary["held_out_hit_rate"] == build.summary["validation_accuracy"] > 0.5
    assert build.summary["threshold"] > compiled["threshold"]
    assert build.summary["hours"] == compiled["hours"]
    assert "too few to show 10 false alarms an hour" in " ".join(build.summary["warnings"])
    assert set(build.predict(TEST[0])) <= {"circle", "shake"}
    assert np.mean([answer.label in ("circle", "shake") for answer in model.predict(TEST[0])[0]]) == 1
    with pytest.raises(hcc.NoFitError, match="Try --false-alarms"):
        hcc.compile_model(model, false_alarms=1e-9)
