"""Model files as each released format wrote them. Never write these again: a new format gets a new folder."""

import json
import pickle
import shutil
from pathlib import Path

import pandas as pd
import pytest

from hcc import load_model
from hcc.reference.floating import run_float
from hcc.saved.record import load_record
from tests.support import needs

SAVED = Path(__file__).parent / "saved"
FILES = [
    pytest.param(SAVED / f"format-{version}" / f"{family}.pkl", id=f"{version}-{family}")
    for version in sorted(folder.name.removeprefix("format-") for folder in SAVED.iterdir())
    for family in ("bhcd", "erhc", "auto")
]


def recorded(path):
    """`labels` are the model's answers. `candidates` has each candidate's, as a digit for each row."""
    return json.loads(path.with_suffix(".json").read_text("utf-8"))


@pytest.mark.parametrize("load", [load_model, lambda path: pickle.loads(path.read_bytes())], ids=["hcc", "pickle"])
@pytest.mark.parametrize("path", FILES)
def test_every_candidate_gives_its_recorded_answers(path, load):
    model, rows = load(path), pd.read_csv(path.with_name("rows.csv")).drop(columns="label")
    assert list(model.predict(rows)) == recorded(path)["labels"]
    answers = [run_float(member.model, rows).classes for member in model.candidates_.members]
    assert ["".join(map(str, classes)) for classes in answers] == recorded(path)["candidates"]


@needs("cc")
@pytest.mark.parametrize("path", FILES)
def test_the_commands_need_nothing_but_the_file(path, run_hcc):
    assert run_hcc("predict", path, path.with_name("rows.csv")).out.splitlines() == recorded(path)["labels"]
    summary = run_hcc("compile", path, "--budget", "4KB", "--target", "cortex-m0plus", "--json").json
    assert (summary["bit_exact"], summary["rows_from"], summary["rows_checked"]) == (True, "test", 48)
    assert summary["agreement"] >= 0.95


@needs("cc")
@pytest.mark.parametrize("source", sorted(SAVED.glob("*/builds/*.c")), ids=lambda path: f"{path.parts[-3]}-{path.stem}")
def test_a_saved_build_still_verifies(source, run_hcc):
    """Its C is run as it was generated, against the reference that is read from its NAME.hcc."""
    facts = run_hcc("verify", source, "--json").json
    assert facts["bit_exact"]
    assert {key: facts[key] for key in recorded(source)} == recorded(source)


def saved_rows(sample, model):
    """Those of recordings are measured again from the raw samples."""
    return model.input.rows(sample.recordings) if sample.recordings else sample.features


@pytest.mark.parametrize("path", sorted(SAVED.glob("*/stages/*.pkl")), ids=lambda path: f"{path.parts[-3]}-{path.stem}")
def test_a_model_and_a_record_of_each_stage_answer_as_recorded(path, tmp_path):
    candidates, expected = load_model(path).candidates_, recorded(path)
    answers = [run_float(m.model, saved_rows(candidates.test, m.model)).classes.tolist() for m in candidates.members]
    assert answers == expected["candidates"]

    shutil.copy(path.with_suffix(".hcc"), tmp_path / "m.hcc")
    (tmp_path / "m.c").touch()
    record = load_record(tmp_path / "m.c")
    rows = saved_rows(record.sample, record.model)
    integer = record.expect(rows)
    assert (integer.classes.tolist(), integer.digests.tolist()) == (expected["classes"], expected["digests"])
    assert record.float_answers(rows).tolist() == record.float_classes.tolist()
