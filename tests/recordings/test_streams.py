import shutil
import subprocess
import sys
import zlib
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import hcc
from hcc.check.verify import verify
from hcc.cli.main import main
from hcc.decisions.smoothing_fit import smoothed
from hcc.ir.listening import tally
from hcc.saved.record import load_record
from hcc_bindings.stream import PENDING, CompiledStream
from tests.recordings.conftest import recordings, write_table
from tests.support import needs

ARM = needs("arm-none-eabi-gcc")


@pytest.fixture(scope="module")
def trained(tmp_path_factory, windows_test, short_training):
    """A folder with wave.pkl, trained by the command, and its test.csv."""
    folder = tmp_path_factory.mktemp("wave")
    training = write_table(folder / "train.csv", *recordings(0, 3, (80, 100)))
    samples, labels = windows_test
    test = write_table(folder / "test.csv", [*samples, samples[0][:9]], [*labels, "fast"])
    arguments = ["train", training, "--test", test, "-o", folder / "wave.pkl", "--group", "subject", "--jobs", 1]
    with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit) as ended:
        patch.setattr(sys, "argv", ["hcc", *map(str, arguments), "--window", "640ms", "--hop", "16", "--rate", "50"])
        main()
    assert not ended.value.code
    return folder


@pytest.fixture(scope="module")
def build(trained):
    options = {"ram": "1.5KB", "target": "cortex-m0plus", "extras": "smoothing", "report": trained / "report.html"}
    build = hcc.compile_model(trained / "wave.pkl", **options)
    build.write(trained)
    return build


@pytest.fixture(scope="module")
def events_build(events_model, tmp_path_factory):
    build = hcc.compile_model(events_model, name="tap", target="cortex-m0plus", extras="onsets", format="arduino")
    build.write(folder := tmp_path_factory.mktemp("tap"))
    return build, folder / "tap"


@ARM
def test_accuracy_counts_every_answer_on_every_test_recording(trained, build, windows_test):
    c, right = CompiledStream.from_file(trained / "wave.c"), []
    for samples, label in zip(*windows_test, strict=True):
        answers = c.feed(samples)
        assert np.flatnonzero(answers != PENDING).tolist() == list(range(31, len(samples), 16))
        right += [c.label(answer) == label for answer in answers[31::16]]
    summary = build.summary
    assert (summary["rows_checked"], summary["accuracy"]) == (len(right), np.mean(right))
    assert summary["accuracy"] > 0.9
    assert (summary["bit_exact"], summary["checked_on"]) == (True, ["host", "cortex-m0plus"])
    assert set(summary["accuracy_by_group"]) == {"p0", "p1"}


@ARM
def test_ram_counts_the_stream_and_time_the_longest_call(trained, build):
    summary, emulated = build.summary, build.summary["emulated"]
    assert emulated["state_bytes"] == CompiledStream.from_file(trained / "wave.c").stream_bytes
    assert emulated["state_bytes"] + emulated["stack_bytes"] <= summary["ram_bytes"] <= 1536
    assert 0 < summary["instructions_per_sample"] < emulated["worst_instructions"] <= summary["worst_instructions"]
    with pytest.raises(hcc.NoFitError, match="--ram"):
        hcc.compile_model(trained / "wave.pkl", ram=40, target="cortex-m0plus")


@ARM
def test_every_way_to_predict_gives_a_label_for_each_answer(trained, build, windows_test, run_hcc):
    from_c = build.predict(windows_test[0]).tolist()
    assert len(from_c) == build.summary["rows_checked"]
    assert build.predict(trained / "test.csv").tolist() == from_c
    assert build.predict(windows_test[0][0]).tolist() == from_c[: (len(windows_test[0][0]) - 32) // 16 + 1]
    for model in "wave.pkl", "wave.c":
        result = run_hcc("predict", trained / model, trained / "test.csv")
        assert result.out.split() == from_c
        assert "1 of 7 recordings are shorter than the window" in result.err


@ARM
def test_verify_finds_a_changed_front_end(trained, build, tmp_path, run_hcc):
    assert run_hcc("verify", trained / "wave.c", "--rows", 5, "--json").json["rows_checked"] == 5
    shutil.copy(trained / "wave.hcc", tmp_path)
    changed = build.source.replace(
        "wave_compute_features(stream, features);", "wave_compute_features(stream, features), features[0]++;"
    )
    assert changed != build.source
    (tmp_path / "wave.c").write_text(changed)
    with pytest.raises(hcc.ParityError, match="differs from its integer reference"):
        hcc.assert_parity(tmp_path / "wave.c")


@needs("arm-none-eabi-gcc", "qemu-system-arm")
def test_a_board_is_fed_raw_samples(trained, build, events_build):
    record = load_record(trained / "wave.c")
    assert record.stack_bytes <= record.ram_bytes - build.summary["emulated"]["state_bytes"]
    for source in trained / "wave.c", events_build[1] / "src/tap.c":
        checked = verify(source, None, None, board="microbit", most_rows=6)
        assert (checked.failure, len(checked.parity.checked_on), len(checked.parity.truth)) == (None, 2, 6)


@ARM
def test_features_are_named_and_plotted(trained, build, run_hcc):
    names, page = build.summary["feature_names"], (trained / "report.html").read_text()
    assert any(" of x" in name for name in names)
    assert all(name in page for name in names)
    assert (page.count("<figure>"), page.count("<polyline")) == (3, 6)
    assert "Answers along a stream" in page
    shown = run_hcc("inspect", trained / "wave.pkl", "--target", "cortex-m0plus").out
    assert "2 channels at 50 Hz" in shown
    assert " of x" in shown


@ARM
def test_smoothing(trained, build):
    assert smoothed([PENDING, 0, 0, 0, 1, 0, PENDING, 1, 1, 1]) == [PENDING, 0, 0, 0, 0, 0, PENDING, 0, 1, 1]
    answers = np.random.default_rng(0).choice([PENDING, -2, 0, 1, 2], 500).tolist()
    [smoothing] = build.record.extras
    assert CompiledStream.from_file(trained / "wave.c").smooth(answers).tolist() == smoothed(answers, smoothing.votes)


@ARM
def test_onsets_find_each_event_in_noise(events_build, events_test):
    c, rng = CompiledStream.from_file(events_build[1] / "src/tap.c"), np.random.default_rng(0)
    parts = [part for event in events_test[0] for part in (rng.normal(0, 25, (150, 2)), event)]
    answers = c.listen(np.vstack([*parts, rng.normal(0, 25, (150, 2))]))
    assert [c.label(answer) for answer in answers[answers != PENDING]] == events_test[1]


def write_log(path, events, labels):
    """One recording, with noise around each event. The last is mislabelled, and one has no label of the model's."""
    rng = np.random.default_rng(0)
    parts = [part for event in events for part in (rng.normal(0, 25, (150, 2)), event)] + [np.zeros((150, 2))]
    names = [name for label in labels for name in ("idle", label)] + ["idle"]
    names[1], names[-2] = "idle", labels[-2]
    frame = pd.DataFrame(np.rint(np.vstack(parts))).assign(label=np.repeat(names, [len(part) for part in parts]))
    frame.rename(columns={0: "x", 1: "y"}).to_csv(path, index=False)
    return frame


@ARM
def test_a_listener_is_judged_on_the_unbroken_recording(events_build, events_test, tmp_path, run_hcc):
    source, log = events_build[1] / "src/tap.c", tmp_path / "day.csv"
    frame = write_log(log, *events_test)
    facts = run_hcc("verify", source, "--test", log, "--target", "cortex-m0plus", "--json").json
    hours = len(frame) / 50 / 3600
    figures = [facts[key] for key in ("hit_rate", "wrong_rate", "hours", "false_alarms_per_hour")]
    assert figures == pytest.approx([6 / 7, 1 / 7, hours, 1 / hours])
    assert 0 < facts["median_delay_seconds"] < 1
    failed = run_hcc("verify", source, "--test", log, "--min-accuracy", 0.9)
    assert failed.status == 1
    assert "hits 85.71% of the 7 test events" in " ".join(failed.err.split())
    assert "Accuracy" not in failed.out

    c = CompiledStream.from_file(source)
    answers = c.listen(frame[[0, 1]].to_numpy())
    rows = [f"day.csv from row 2,{at},{at / 50},{c.label(answers[at])}," for at in np.flatnonzero(answers != PENDING)]
    assert run_hcc("predict", source, log, "--csv").out.splitlines() == ["recording,sample,time,label,score", *rows]


@ARM
def test_verify_finds_a_changed_listen(events_build, tmp_path):
    build, library = events_build
    shutil.copy(library / "src/tap.hcc", tmp_path)
    (tmp_path / "tap.c").write_text(build.source.replace("(quiet != 0 ||", "(quiet > 1 ||"))
    with pytest.raises(hcc.ParityError, match="tap_listen differs"):
        hcc.assert_parity(tmp_path / "tap.c")


@ARM
def test_the_report_names_the_mistakes_and_plots_the_thresholds(events_model, events_test, tmp_path):
    write_log(tmp_path / "day.csv", *events_test)
    options = {"target": "cortex-m0plus", "extras": "onsets", "report": tmp_path / "report.html"}
    build = hcc.compile_model(events_model, test=tmp_path / "day.csv", **options)
    listening = build.parity.listening
    deaf = tally(listening.streams, [[]], 50)
    curved = replace(listening, curve=((10, listening.score), (90, deaf)), threshold=10)
    build.parity = replace(build.parity, listening=curved)
    build.write(tmp_path)
    page = (tmp_path / "report.html").read_text()
    assert page.count('<td class="text name">day.csv from row 2<td>0:') == 2
    assert "threshold 90: hits 0.0%, false alarms 0.0 an hour" in page
    assert str(tmp_path).encode() not in zlib.decompress((tmp_path / "model.hcc").read_bytes()[12:])


@ARM
def test_without_test_recordings_the_check_says_that_it_ran_on_training_ones(events_build, events_test):
    build, _ = events_build
    assert (build.summary["rows_from"], build.summary["synthetic_rows"]) == ("training", True)
    assert build.predict(events_test[0]).tolist() == events_test[1]


@needs("arm-none-eabi-gcc", "g++")
def test_the_arduino_library_has_a_sensor_loop(events_build, tmp_path):
    _, library = events_build
    sketch = library / "examples/SensorLoop/SensorLoop.ino"
    assert "PERIOD_MICROSECONDS = 20000" in sketch.read_text()
    (tmp_path / "core.h").write_text(
        "#include <stddef.h>\nenum { A0 };\nint analogRead(int);\nunsigned long micros();\n"
        "extern struct Port { void begin(long); void println(int); void println(const char *); } Serial;\n"
    )
    checking = ["-fsyntax-only", "-Wall", "-Wextra", "-Werror", "-I", library / "src"]
    subprocess.run(["g++", *checking, "-include", tmp_path / "core.h", "-x", "c++", sketch], check=True)
    subprocess.run(["gcc", *checking, library / "examples/SerialCheck/observed-model.c"], check=True)


def test_a_model_saved_without_rows_holds_no_samples(events_model, events_test, tmp_path, monkeypatch):
    monkeypatch.setattr("hcc.check.targets.find_compiler", lambda target: None)
    hcc.save_model(events_model, tmp_path / "tap.pkl", keep_rows=False)
    assert not hcc.load_model(tmp_path / "tap.pkl").candidates_.recordings.clips
    with pytest.raises(hcc.InputError, match="--data"):
        hcc.compile_model(tmp_path / "tap.pkl")
    build = hcc.compile_model(tmp_path / "tap.pkl", data=events_test, target="cortex-m0plus")
    assert build.summary["bit_exact"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"extras": "int-input"}, "is for models of tables"),
        ({"extras": "smoothing"}, "is for windows"),
        ({"fill": 0}, "--fill is for tables"),
        ({"format": "onnx"}, "no ONNX form"),
    ],
)
def test_what_does_not_apply_is_refused(events_model, options, message, tmp_path, monkeypatch):
    monkeypatch.setattr("hcc.check.targets.find_compiler", lambda target: None)
    with pytest.raises(hcc.InputError, match=message):
        hcc.compile_model(events_model, target="cortex-m0plus", **options).write(tmp_path)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--hop 5", "Add --window"),
        ("--events --window 5", "no window or hop"),
        ("--window soon", "200, 2s or 250ms"),
        ("--window 2s", "Add --rate"),
        ("--window 5 --fill 0", "is for tables"),
        ("--window 500", "shorter than the window"),
    ],
)
def test_bad_options_of_train(run_hcc, tmp_path, windows_test, options, message):
    result = run_hcc("train", write_table(tmp_path / "a.csv", *windows_test), *options.split())
    assert result.status == 2
    assert message in " ".join(result.err.split())
