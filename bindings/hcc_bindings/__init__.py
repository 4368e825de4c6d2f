"""Build a generated C file and call it through cffi. This package knows only the generated C API."""

from hcc_bindings.compiler import BuildError
from hcc_bindings.model import CompiledModel

__all__ = ["BuildError", "CompiledModel"]
