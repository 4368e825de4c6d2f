"""Flash and instructions from the cross-compiled code, and accuracy from the same source built for the host."""

import ctypes
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.peers.letter import letter
from benchmarks.peers.program import NAME, Program
from hcc.check.emulated import spread
from hcc.device.emulate import run_on_target
from hcc.device.link import link_alone
from hcc.device.programs import run_program
from hcc.device.toolchain import require_compiler
from hcc.targets import TARGETS
from hcc_bindings.compiler import host_compiler

M0PLUS, M4 = CORES = "cortex-m0plus", "cortex-m4"
_EMULATED = "predict", "quantize", "predict_q"
_INSTRUCTIONS_TO_EMULATE, _ROWS_TO_EMULATE = 20_000_000, (10, 1000)


@dataclass(frozen=True)
class Point:
    series: str
    setting: str
    core: str
    accuracy: float
    flash: int
    instructions: float  # the mean, from floats
    instructions_q: float | None  # the mean, from integers


def measure(series, setting, program: Program, cores=CORES) -> list[Point]:
    X, y = letter().test
    answers = answers_on_host(program, X)
    accuracy = float(np.mean(answers == y))
    return [Point(series, setting, core, accuracy, *_on_core(program, core, X, answers)) for core in cores]


def flash_of(program: Program, core) -> int:
    with TemporaryDirectory() as folder:
        return _link(_cross_compile(program, core, Path(folder)), core, program.functions).flash_bytes


def answers_on_host(program: Program, X):
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        source, library = Path(folder, NAME + program.suffix), Path(folder, f"{NAME}.so")
        source.write_text(program.source, encoding="utf-8")
        run_program([*host_compiler(), "-shared", "-fPIC", *_flags(program), source, "-lm", "-o", library], "build")
        predict = ctypes.CDLL(str(library)).model_predict
        return np.array([predict(row.ctypes) for row in np.ascontiguousarray(X, np.float32)])


def _on_core(program, core, X, answers):
    with TemporaryDirectory() as folder:
        compiled = _cross_compile(program, core, Path(folder))
        flash, image = _link(compiled, core, program.functions).flash_bytes, _link(compiled, core, _EMULATED)

    def run(rows):
        return run_on_target(compiled, NAME, TARGETS[core], X[rows], counted_rows=len(rows), digests=False, image=image)

    probe = run(spread(len(X), 1))
    rows = spread(len(X), int(np.clip(_INSTRUCTIONS_TO_EMULATE // probe.instructions[0], *_ROWS_TO_EMULATE)))
    done = run(rows)
    if (done.classes != answers[rows]).any():
        raise RuntimeError(f"The code answers differently on {core} and on the host.")
    return flash, float(done.instructions.mean()), float(done.instructions_q.mean()) if program.takes_integers else None


def _cross_compile(program, core, folder):
    """An object file that holds what it needs of libm, which hcc's own link leaves out."""
    source, compiled = folder / (NAME + program.suffix), folder / f"{NAME}.o"
    source.write_text(program.source, encoding="utf-8")
    kept = [f"-Wl,-u,{NAME}_{function}" for function in (*_EMULATED, "label")]
    arguments = ["-r", "-nostdlib", *kept, *_flags(program), source, "-lm"]
    require_compiler(TARGETS[core]).link(arguments, compiled, source.name)
    return compiled


def _link(compiled, core, functions):
    return link_alone(compiled, TARGETS[core], [f"{NAME}_{function}" for function in functions], compiled.parent)


def _flags(program):
    return [f"-I{folder}" for folder in program.includes] + ["-fno-exceptions"]
