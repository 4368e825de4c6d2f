"""What a stage or an extra contributes to the generated file: tables, constants, C and the work that it does.

Sizes are known before any weight is rounded, so the search can cost a build without making it. Values come later,
from functions that are given the quantized stage, or the fitted extra.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from hcc.ir.arrays import Ints
from hcc.ir.outcome import Outcome


@dataclass(frozen=True)
class CTable:
    """`const ctype hcc_<name>[count]`"""

    name: str
    ctype: str
    count: int
    comment: str
    values: Callable[[Any], ArrayLike]
    stride: int | None = None  # entries that belong together, and start a new line
    word_aligned: bool = False
    part: str | None = None  # in the breakdown of flash, if not its Code's
    names_features: bool = False  # it has a line for each output of the front end, which a comment names

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype("uint8" if self.ctype == "char" else self.ctype.removesuffix("_t"))

    @property
    def size(self) -> int:
        return self.dtype.itemsize * self.count


def fixed_table(name: str, ctype: str, comment: str, values: Sequence[int], stride: int | None = None) -> CTable:
    """One whose values do not depend on quantization."""
    listed = list(values)
    return CTable(name, ctype, len(listed), comment, lambda _: listed, stride)


@dataclass(frozen=True)
class TextTable(CTable):
    """Users' strings: padded to `stride` or, with no stride, end to end."""

    texts: tuple[bytes, ...] = ()


@dataclass(frozen=True)
class Constant:
    """`#define HCC_<name> <literal>`"""

    name: str
    literal: str  # a format, such as "{}u"
    comment: str
    value: int | Callable[[Any], int]


class Field(NamedTuple):
    """A member of a C struct. One with a dimension of zero is left out."""

    ctype: str
    name: str
    item_size: int
    shape: tuple[int, ...] = ()
    comment: str = ""

    @property
    def size(self) -> int:
        return self.item_size * prod(self.shape)

    def __str__(self) -> str:
        dimensions = "".join(f"[{length}]" for length in self.shape)
        comment = f" /* {self.comment} */" if self.comment else ""
        return f"    {self.ctype} {self.name}{dimensions};{comment}"


def counter(name: str, comment: str) -> Field:
    return Field("uint32_t", name, 4, comment=comment)


def struct_text(name: str, fields: Sequence[Field]) -> str:
    return "\n".join(["typedef struct {", *(str(field) for field in fields if field.size), f"}} {name};"])


def struct_size(fields: Sequence[Field]) -> int:
    """On a target that aligns every type to its size. Any item of more than 8 bytes is a struct, aligned to 8."""
    size = 0
    widest = 1
    for field in fields:
        if field.size:
            alignment = min(field.item_size, 8)
            size = _rounded_up(size, alignment) + field.size
            widest = max(widest, alignment)
    return _rounded_up(size, widest)


def _rounded_up(size: int, alignment: int) -> int:
    return size + -size % alignment


@dataclass(frozen=True)
class RuntimeFile:
    """A file of `hcc_runtime`. It is emitted once, after the headers that it includes."""

    path: str


Source = RuntimeFile | str | Callable[[], str]  # a long text is made only for the build that is chosen


class Call(NamedTuple):
    """Work for the cost model, which takes `calls` × a + `items` × b instructions.

    `function` is a runtime function's name without its prefix. "name +variant" stands for what a variant adds.
    """

    function: str
    calls: int = 1
    items: int = 0  # rounds of its loop, over all the calls
    copies: int = 1  # of its code in this stage, if it is inlined
    shared: bool = False  # one copy serves all stages

    def times(self, factor: int) -> "Call":
        return self._replace(calls=self.calls * factor, items=self.items * factor)


@dataclass(frozen=True)
class Checksum:
    """A constant that is computed from the values of all the file's tables. HCC_EACH_TABLE lists them for the C."""

    name: str
    comment: str
    value: Callable[[Sequence[tuple[CTable, Ints]]], int]
    per_table: Call


@dataclass(frozen=True, eq=False)
class Paths:
    """Work that depends on the input. The slowest path counts."""

    steps: tuple[tuple[Call, ...], ...]
    counts: Ints  # by path: how often it takes each step
    taken: Callable[[Outcome], Ints]  # the same by row of an outcome, for measuring costs


@dataclass(frozen=True, eq=False)
class Code:
    """C text uses the prefixes `hcc_` and `HCC_`, which become the model's name. It never holds users' text."""

    part: str  # its name in the breakdown of flash
    tables: tuple[CTable, ...] = ()
    constants: tuple[Constant | Checksum, ...] = ()
    options: frozenset[str] = frozenset()  # the HCC_HAS_<option> that it turns on, for the whole file
    sources: tuple[Source, ...] = ()  # before hcc_classify
    call: str = ""  # that runs the stage; a format of {inputs}, {outputs} and {context}. `Decision` has its own
    state: tuple[Field, ...] = ()  # its members of a stream's struct, which a reset makes zero
    state_types: str = ""  # that those members need
    entry_points: tuple[RuntimeFile | str, ...] = ()  # after hcc_classify
    functions: tuple[str, ...] = ()  # the public ones, without their prefix
    declarations: str = ""  # macros and types for NAME.h
    prototypes: str = ""  # for NAME.h
    notes: str = ""  # for the comment that opens NAME.h
    scratch_words: int = 0  # of the context, which stages use in turn
    array_bytes: int = 0  # of its other arrays on the stack
    framing_bytes: int = 0  # of arrays on the stack that are gone before any later stage runs
    state_bytes: int = 0  # of the structs that it declares, which the caller keeps between calls
    work: tuple[Call, ...] = ()
    paths: Paths | None = None


def index_type(largest: int) -> str:
    return "uint8_t" if largest < 1 << 8 else "uint16_t" if largest < 1 << 16 else "uint32_t"
