import json
import os
import sys
from dataclasses import dataclass

import pytest

from hcc.cli.main import main
from tests.support import LETTER

os.environ.setdefault("OMP_NUM_THREADS", "1")  # tests run side by side


@dataclass(frozen=True)
class Result:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def run_hcc(monkeypatch, capsys, tmp_path):
    """Run the command in this process, in an empty folder. An uncaught exception fails the test."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["hcc", *map(str, arguments)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as ended:
            main()
        return Result(ended.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def letter_bhcd(tmp_path_factory):
    """The path of a BHCD model of all of Letter, with its test rows."""
    import pandas as pd

    import hcc

    train = pd.read_csv(LETTER / "train.csv")
    model = hcc.BHCDClassifier().fit(train.drop(columns="label"), train["label"])
    hcc.save_model(model, path := tmp_path_factory.mktemp("letter") / "letter.pkl", test=LETTER / "test.csv")
    return path
