"""Pick the runtime files that a build needs, and settle their options, so that the reader sees only live code."""

import re
from importlib import resources

from hcc.ir.shape import Shape
from hcc.ir.structure import KINDS

_OPTION = re.compile(r"#(if|elif) HCC_HAS_(\w+)")
_INCLUDE = re.compile(r'#include "(\w+\.c)"')


def runtime_parts(shape: Shape) -> dict[str, list[str]]:
    """The code that stands before the tables, before the walk's step, and after it."""
    structure = shape.structure
    needs_clamp = shape.has_offsets or shape.rank is not None or structure.has("committee")
    before_step = [
        *["clamp.c"] * needs_clamp,
        "input.c",
        f"kernels/{shape.kernel.name}.c",
        *["projection.c"] * (shape.rank is not None),
        "score.c",
        *["nodes/race.c"] * structure.has("argmax", "shortlist", "committee", "network"),
        *(f"nodes/{kind}.c" for kind in KINDS if structure.has(kind)),
    ]
    after_step = ["predict.c", "labels.c", *(f"extras/{extra.replace('-', '_')}.c" for extra in sorted(shape.extras))]
    options = _options(shape)
    parts = {"platform": ["platform.c"], "before_step": before_step, "after_step": after_step}
    return {part: [_settle(_read(path), options) for path in paths] for part, paths in parts.items()}


def _options(shape: Shape) -> dict[str, bool]:
    structure = shape.structure
    return {
        "OFFSETS": shape.has_offsets,
        "WEIGHT_OFFSET": shape.kernel.unsigned,
        "REMAINDER": shape.has_remainder,
        "PROJECTION": shape.rank is not None,
        "GAINS": shape.has_gains,
        "MARGINS": shape.has_margins,
        "RIVALS": shape.has_margins or structure.has("committee"),
        "COMMITTEE": structure.has("committee"),
        "NETWORK": structure.has("network"),
        "TIE_SUMS": structure.tie_sums,
        "ONE_NODE": len(structure.kinds) == 1,
        "NAMES": shape.names is not None,
        "EVEN_NAMES": shape.names is not None and shape.names.stride is not None,
    }


def _read(path: str) -> str:
    """A runtime file, with the kernel files that it includes put in place."""
    text = resources.files("hcc_runtime").joinpath(path).read_text(encoding="utf-8")
    return _INCLUDE.sub(lambda included: _read(f"kernels/{included[1]}").rstrip("\n"), text)


def _settle(text: str, options: dict[str, bool]) -> str:
    """Resolve every `#if HCC_HAS_...`. Other conditionals are the C compiler's to decide, and stay."""
    kept = []
    open_blocks: list[list[bool] | None] = []  # for an option: [this branch is live, some branch has been]
    for line in text.splitlines():
        option, block = _OPTION.fullmatch(line), open_blocks[-1] if open_blocks else None
        if option and option[1] == "if":
            open_blocks.append([options[option[2]]] * 2)
        elif block is not None and (option or line == "#else"):
            block[0] = not block[1] and (option is None or options[option[2]])
            block[1] |= block[0]
        elif block is not None and line == "#endif":
            open_blocks.pop()
        else:
            if all(enclosing is None or enclosing[0] for enclosing in open_blocks):
                kept.append(line)
            if line.startswith("#if"):
                open_blocks.append(None)
            elif line == "#endif":
                open_blocks.pop()
    return "\n".join(kept)
