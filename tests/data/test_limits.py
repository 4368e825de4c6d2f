"""Input past the real limits is refused by the real command, in a process with little memory and time."""

import gzip
import subprocess
import sys

import numpy as np
import pytest

from hcc import limits

resource = pytest.importorskip("resource")
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on memory")

MEMORY, SECONDS = 2 << 30, 120
SMALL = b"label,x\na,1\nb,2\na,3\nb,4\n"


def packed(head, piece):
    """Unpacks to more than the process may hold. A gzip file can be many members, end to end."""
    block = piece * ((1 << 22) // len(piece))
    return gzip.compress(head) + gzip.compress(block) * (2 * MEMORY // len(block))


def wide(features):
    return b"label" + b"".join(b",f%d" % index for index in range(features)) + b"\n", b"a" + b",1" * features + b"\n"


@pytest.fixture
def refusal(tmp_path):
    def refusal(*arguments):
        result = subprocess.run(
            [sys.executable, "-m", "hcc", *arguments],
            cwd=tmp_path,
            capture_output=True,
            text=True,
            timeout=SECONDS,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY)),
        )
        assert result.returncode == 2, result.stderr
        [line] = result.stderr.splitlines()
        return line

    return refusal


@pytest.mark.parametrize(
    ("head", "piece", "what"),
    [
        pytest.param(b"label,x\n", b"a,1\n", "rows", id="rows"),
        pytest.param(*wide(1000), "cells", id="cells"),
        pytest.param(*wide(2 * limits.MAX_FEATURES), "features", id="features"),
        pytest.param(b"label,x\n", b"1,", "bytes in a line", id="line"),
    ],
)
def test_a_gzip_bomb(refusal, tmp_path, head, piece, what):
    (tmp_path / "rows.csv.gz").write_bytes(packed(head, piece))
    line = refusal("train", "rows.csv.gz")
    assert f" {what} " in line
    assert "limit of" in line


def test_a_packed_model(refusal, tmp_path):
    (tmp_path / "model.pkl").write_bytes(packed(b"\x80\x04", b"N"))
    assert "unpacked bytes are more than" in refusal("compile", "model.pkl")


@pytest.mark.parametrize(("command", "name"), [("train", "rows.csv"), ("compile", "model.pkl")])
def test_a_huge_file(refusal, tmp_path, command, name):
    with (tmp_path / name).open("wb") as file:
        file.truncate(limits.MAX_FILE_BYTES + 1)  # sparse, so it takes no disk
    assert f"limit of {limits.MAX_FILE_BYTES:,}" in refusal(command, name)


def test_an_array_is_judged_by_its_header(refusal, tmp_path):
    with (tmp_path / "rows.npy").open("wb") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": "<f8", "fortran_order": False, "shape": (10**9, 16)})
    assert "1,000,000,000 rows" in refusal("train", "rows.npy")


def test_too_many_classes(refusal, tmp_path):
    count = limits.MAX_CLASSES + 1
    (tmp_path / "rows.csv").write_text("label,x\n" + "".join(f"c{row % count},{row}.5\n" for row in range(3 * count)))
    assert f"{count:,} classes" in refusal("train", "rows.csv")


def test_too_deep_a_taxonomy(refusal, tmp_path):
    (tmp_path / "rows.csv").write_bytes(SMALL)
    chain = "".join(f"n{level},n{level + 1}\n" for level in range(10_000))
    (tmp_path / "deep.csv").write_text(f"parent,child\nn0,a\n{chain}n10000,b\n")
    assert "levels of taxonomy" in refusal("train", "rows.csv", "--taxonomy", "deep.csv")
