"""A generated model, built for the host and loaded."""

import tempfile
from functools import cached_property
from importlib import resources
from pathlib import Path
from typing import Any

import numpy as np
from cffi import FFI
from numpy.typing import ArrayLike, DTypeLike, NDArray

from hcc_bindings.compiler import build_library

_DECLARATIONS = """
void hccbatch_describe(uint32_t *);
void hccbatch_run(void *, const void *, size_t, size_t, void *);
void hccbatch_run_with_output(void *, const void *, size_t, void *, void *, size_t);
void hccbatch_observe(const void *, size_t, void *, void *);
int NAME_predict(const void *);
int NAME_predict_q(const void *);
int NAME_predict_int(const void *);
int NAME_predict_sure(const void *);
int NAME_quantize(const void *, void *);
int NAME_predict_confidence(const void *, void *);
int NAME_parent(int);
int NAME_selftest(void);
const char *NAME_label(int);
const char *NAME_concept_name(int);
"""


class CompiledModel:
    """Each method is the C function of the same name, over a batch of rows where it takes a row."""

    def __init__(self, source: bytes, name: str) -> None:
        self._source, self._name, self._ffi = source, name, FFI()
        self._ffi.cdef(_DECLARATIONS.replace("NAME", name))
        self._library = self._load("")
        facts = self._ffi.new("uint32_t[3]")
        self._library.hccbatch_describe(facts)
        self.n_features: int = facts[0]
        self.n_classes: int = facts[1]
        self.model_hash: int = facts[2]

    @classmethod
    def from_file(cls, path: str | Path) -> "CompiledModel":
        return cls(Path(path).read_bytes(), Path(path).stem)

    def predict(self, features: ArrayLike) -> NDArray[np.int32]:
        return self._run("predict", self._rows(features, np.float32))

    def predict_q(self, inputs: ArrayLike) -> NDArray[np.int32]:
        return self._run("predict_q", self._rows(inputs, np.int16))

    def predict_int(self, counts: ArrayLike) -> NDArray[np.int32]:
        return self._run("predict_int", self._rows(counts, np.int32))

    def predict_sure(self, features: ArrayLike) -> NDArray[np.int32]:
        return self._run("predict_sure", self._rows(features, np.float32))

    def quantize(self, features: ArrayLike) -> tuple[NDArray[np.int32], NDArray[np.int16]]:
        """Each row's status, and the inputs."""
        return self._run_with_output("quantize", features, (self.n_features,), np.int16)

    def predict_confidence(self, features: ArrayLike) -> tuple[NDArray[np.int32], NDArray[np.intc]]:
        """Each row's class, and the percentage."""
        return self._run_with_output("predict_confidence", features, (), np.intc)

    def label(self, index: int) -> str | None:
        return self._text(self._function("label")(index))

    def concept_name(self, index: int) -> str | None:
        return self._text(self._function("concept_name")(index))

    def parent(self, index: int) -> int:
        return int(self._function("parent")(index))

    def selftest(self) -> int:
        return int(self._function("selftest")())

    def observe(self, features: ArrayLike) -> tuple[NDArray[np.uint32], NDArray[np.uint32]]:
        """For each row: the sum, modulo 2**32, of the scores that `predict` computes, and their number."""
        rows = self._rows(features, np.float32)
        digests, counts = np.empty((2, len(rows)), dtype=np.uint32)
        buffer = self._ffi.from_buffer
        self._observed.hccbatch_observe(buffer(rows), len(rows), buffer(digests), buffer(counts))
        return digests, counts

    @cached_property
    def _observed(self) -> Any:
        """A second build, so that the first is the file exactly as it ships."""
        observer = "(hccbatch_digest += (uint32_t)(score), hccbatch_scores++)"
        return self._load(f"#define {self._name.upper()}_OBSERVE(score) {observer}\n")

    def _load(self, preamble: str) -> Any:
        prefixes = f"#define HCCBATCH_NAME(x) {self._name}_##x\n#define HCCBATCH_MACRO(x) {self._name.upper()}_##x\n"
        batch = resources.files("hcc_bindings").joinpath("batch.c").read_text(encoding="utf-8")
        # A new folder each time, or the loader would hand back an earlier build. Windows cannot delete a loaded one.
        with tempfile.TemporaryDirectory(prefix="hcc-", ignore_cleanup_errors=True) as folder:
            work = Path(folder)
            (work / "model.c").write_bytes(self._source)
            (work / "batch.c").write_text(preamble + prefixes + batch, encoding="utf-8")
            build_library(work / "batch.c", work / "model.so")
            return self._ffi.dlopen(str(work / "model.so"))

    def _function(self, suffix: str) -> Any:
        try:
            return self._ffi.addressof(self._library, f"{self._name}_{suffix}")
        except AttributeError:
            raise ValueError(f"The model has no {self._name}_{suffix}. Compile it --with that extra.") from None

    def _rows(self, rows: ArrayLike, dtype: DTypeLike) -> NDArray[Any]:
        with np.errstate(over="ignore"):
            array = np.atleast_2d(np.ascontiguousarray(rows, dtype=dtype))
        if array.ndim != 2 or array.shape[1] != self.n_features:
            raise ValueError(
                f"The model takes rows of {self.n_features} features, not an array of shape {array.shape}."
            )
        return array

    def _run(self, suffix: str, rows: NDArray[Any]) -> NDArray[np.int32]:
        answers, buffer = np.empty(len(rows), dtype=np.int32), self._ffi.from_buffer
        row_bytes = self.n_features * rows.itemsize
        self._library.hccbatch_run(self._function(suffix), buffer(rows), row_bytes, len(rows), buffer(answers))
        return answers

    def _run_with_output(
        self, suffix: str, features: ArrayLike, shape: tuple[int, ...], dtype: DTypeLike
    ) -> tuple[NDArray[np.int32], NDArray[Any]]:
        rows, buffer = self._rows(features, np.float32), self._ffi.from_buffer
        answers, outputs = np.empty(len(rows), dtype=np.int32), np.zeros((len(rows), *shape), dtype=dtype)
        arguments = buffer(rows), len(rows), buffer(answers), buffer(outputs), outputs[:1].nbytes
        self._library.hccbatch_run_with_output(self._function(suffix), *arguments)
        return answers, outputs

    def _text(self, pointer: Any) -> str | None:
        return None if pointer == self._ffi.NULL else str(self._ffi.string(pointer).decode(errors="replace"))
