"""When the machine fails a compile, earlier outputs stay whole."""

import errno
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import hcc
from tests.models import candidates_of, estimator_of, random_model
from tests.support import needs

COMPILE = "compile", "m.pkl", "--target", "host", "-o", "out"


def outputs():
    return {path: path.read_bytes() for path in Path("out").iterdir()}


@pytest.fixture
def earlier(run_hcc):
    hcc.save_model(estimator_of(candidates_of(random_model())), "m.pkl")
    assert run_hcc(*COMPILE, "--bits", 16).status == 0
    return outputs()


def start(*more, **settings):
    command = [sys.executable, "-m", "hcc", *COMPILE, *more]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, **settings)


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EROFS, errno.EACCES])
def test_a_disk_that_refuses_the_last_file(run_hcc, earlier, monkeypatch, code):
    write = Path.write_bytes

    def failing(path, content):
        if content.startswith(b"hcc record"):
            write(path, content[:10])
            raise OSError(code, os.strerror(code))
        return write(path, content)

    monkeypatch.setattr(Path, "write_bytes", failing)
    result = run_hcc(*COMPILE)
    assert result.status == 2
    assert os.strerror(code) in result.err
    assert outputs() == earlier


@pytest.mark.parametrize(
    ("compiler", "words"), [("no-such-cc", "Cannot run"), (f"{sys.executable} -c exit(1)", "failed")]
)
def test_a_missing_or_failing_compiler_never_skips_the_check(run_hcc, earlier, monkeypatch, compiler, words):
    monkeypatch.setenv("CC", compiler)
    result = run_hcc(*COMPILE)
    assert result.status == 2
    assert words in result.err
    assert outputs() == earlier


@needs("sh")
def test_ctrl_c_during_the_check(earlier):
    stalling = f"sh -c 'touch \"{Path('reached').absolute()}\"; sleep 60'"
    with start(env=os.environ | {"CC": stalling}, start_new_session=True) as process:
        while process.poll() is None and not Path("reached").exists():
            time.sleep(0.05)
        os.killpg(process.pid, signal.SIGINT)
        assert "Traceback" not in process.stderr.read()
    assert process.returncode == 130
    assert outputs() == earlier


def test_ctrl_c_between_two_renames_leaves_one_whole_build(run_hcc, earlier, monkeypatch):
    rename, renamed = Path.replace, []

    def interrupted(path, target):
        renamed.append(rename(path, target))
        if len(renamed) == 1:
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(Path, "replace", interrupted)
    run_hcc(*COMPILE)
    assert outputs().keys() == earlier.keys()
    assert hcc.assert_parity("out/m.c")["bit_exact"]


def test_two_compiles_at_once_leave_one_whole_build(earlier):
    for process in [start("--bits", "8"), start("--bits", "7")]:
        errors = process.communicate()[1]
        assert process.returncode == 0, errors
    assert outputs().keys() == earlier.keys()
    assert hcc.assert_parity("out/m.c")["bit_exact"]


@needs("arm-none-eabi-gcc")
def test_paths_with_spaces_and_accents(run_hcc, earlier):
    model = Path("m.pkl").rename("2nd modèle $x.pkl")
    files = run_hcc("compile", model, "--target", "cortex-m4", "-o", "été [1]/a b", "--json").json["files"]
    assert run_hcc("verify", files[0], "--target", "cortex-m4", "--json").json["bit_exact"]


def test_a_console_that_lacks_a_labels_letters(tmp_path):
    hcc.save_model(hcc.BHCDClassifier().fit([[0], [1], [8], [9]], ["é", "é", "猫", "猫"]), tmp_path / "m.pkl")
    (tmp_path / "rows.csv").write_text("x\n0\n9\n")
    command, plain = [sys.executable, "-m", "hcc", "predict", "m.pkl", "rows.csv"], {"PYTHONIOENCODING": "ascii"}
    done = subprocess.run(command, cwd=tmp_path, env=os.environ | plain, capture_output=True, text=True)
    assert (done.stdout.split(), done.stderr) == (["\\xe9", "\\u732b"], "")
