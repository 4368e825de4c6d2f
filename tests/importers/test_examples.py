import re
import runpy
import sys

import pytest

from tests.support import ROOT, needs


@needs("cc")
@pytest.mark.parametrize(
    ("script", "files"),
    [("import_sklearn.py", {"letter.c", "letter.html"}), ("onnx_export.py", {"wine.c", "wine.onnx"})],
)
def test_an_example_runs_and_agrees(script, files, tmp_path, monkeypatch, capsys):
    if "onnx" in script:
        pytest.importorskip("onnxruntime")
    monkeypatch.setattr(sys, "argv", [script, str(tmp_path)])
    runpy.run_path(str(ROOT / "examples" / script))
    assert float(re.search(r"([\d.]+)%", capsys.readouterr().out)[1]) >= 99
    assert files <= {path.name for path in tmp_path.iterdir()}


@needs("cc")
def test_rejecting_doubtful_rows_raises_accuracy(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["confidence.py", str(tmp_path)])
    runpy.run_path(str(ROOT / "examples" / "confidence.py"))
    lines = [list(map(float, re.findall(r"\d[\d.]*", line))) for line in capsys.readouterr().out.splitlines()]
    _, coverage, accuracy = zip(*lines, strict=True)
    assert list(coverage) == sorted(set(coverage), reverse=True)
    assert list(accuracy) == sorted(set(accuracy))
    assert all(right >= least for least, _, right in lines)
