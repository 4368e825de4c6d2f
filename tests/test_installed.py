"""hcc as users get it: installed from a wheel or a git URL, and run in an empty folder."""

import os
import re
import subprocess
import sys

import pytest

from tests.support import ROOT, needs


def python(*arguments, folder, packages=None):
    environment = os.environ | ({"PYTHONPATH": str(packages)} if packages else {})
    done = subprocess.run([sys.executable, *arguments], cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def install(source, folder):
    options = "--quiet", "--no-deps", "--no-index", "--no-build-isolation", "--no-compile"
    python("-m", "pip", "install", *options, "--target", folder / "packages", source, folder=folder)
    homes = "import hcc, hcc_bindings, hcc_runtime; print(hcc.__file__, hcc_bindings.__file__, hcc_runtime.__file__)"
    assert python("-c", homes, folder=folder, packages=folder / "packages").count(str(folder)) == 3
    return folder / "packages"


def test_the_readme_example_runs_from_a_wheel_and_repeats(tmp_path):
    python("-m", "hatchling", "build", "--target", "wheel", "--directory", tmp_path, folder=ROOT)
    packages = install(next(tmp_path.glob("*.whl")), tmp_path)
    example = re.search(r"```python\n(.*?)```", (ROOT / "README.md").read_text("utf-8"), re.DOTALL)[1]
    written = []
    for folder in tmp_path / "first", tmp_path / "second":
        folder.mkdir()
        python("-c", example, folder=folder, packages=packages)
        written.append({file.name: file.read_bytes() for file in folder.rglob("*") if file.is_file()})
    assert sorted(written[0]) == ["digits.c", "digits.h", "digits.hcc"]
    assert written[0] == written[1]


@needs("git")
@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="this is no git checkout")
def test_a_git_url_gives_the_command_and_its_data(tmp_path):
    packages = install(f"git+{ROOT.as_uri()}", tmp_path)
    assert "mps3-an547" in python(next(packages.glob("*/hcc")), "targets", "--json", folder=tmp_path, packages=packages)
