"""Assemble NAME.c and NAME.h."""

import re
from dataclasses import dataclass
from importlib.metadata import version
from itertools import groupby

from jinja2 import Environment, PackageLoader, StrictUndefined

from hcc.backends import c_tables
from hcc.backends.c_runtime import runtime_parts
from hcc.backends.c_text import comment, enumerators
from hcc.ir.quantized import INPUT_LIMIT, InputStage
from hcc.ir.shape import Shape
from hcc.ir.structure import KINDS, LIST_KINDS
from hcc.passes.layout import Layout
from hcc.targets import AVR_LARGEST_TABLE, AVR_TABLE_SPACE

_TEMPLATES = Environment(
    loader=PackageLoader("hcc.backends"),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)


@dataclass(frozen=True)
class Description:
    """What the files say about themselves."""

    name: str
    labels: tuple[str, ...]
    feature_names: tuple[str, ...] | None
    options: str  # of the command that made them


def emit_c(layout: Layout, about: Description) -> tuple[str, str]:
    """The source and the header."""
    shape, name = layout.shape, about.name

    def prefixed(code: str) -> str:
        return re.sub(r"\b(hcc|HCC)_", lambda found: f"{name if found[1] == 'hcc' else name.upper()}_", code)

    sizes = [spec.size for spec in shape.tables.values()]
    context = {
        "name": name,
        "NAME": name.upper(),
        "version": version("hcc"),
        "options": comment(about.options),
        "shape": shape,
        "summary": _summary(shape),
        "model_hash": f"0x{layout.model_hash:08X}",
        "bounds": layout.bounds,
        "classes": list(zip(enumerators(about.labels), (comment(label[:60]) for label in about.labels), strict=True)),
        "features": [comment(feature) for feature in about.feature_names or ()],
        "inputs": _input_lines(layout.input_stage),
        "too_large_for_avr": max(sizes) > AVR_LARGEST_TABLE or sum(sizes) > AVR_TABLE_SPACE,
        "constants": prefixed(c_tables.constants(layout)),
        "tables": [prefixed(table) for table in c_tables.number_tables(layout)],
        "names": shape.names and c_tables.names_table(shape.names),
        "runtime": {part: [prefixed(code) for code in files] for part, files in runtime_parts(shape).items()},
        "steps": _steps(shape),
    }
    source, header = (_TEMPLATES.get_template(f"model.{suffix}.jinja").render(context) for suffix in "ch")
    return source, header


def _summary(shape: Shape) -> str:
    nodes = shape.structure.nodes
    plurals = {"argmax": "argmaxes"}
    kinds = [
        f"{nodes[kind]} {kind if nodes[kind] == 1 else plurals.get(kind, kind + 's')}" for kind in KINDS if nodes[kind]
    ]
    projection = f", projected to {shape.rank}" if shape.rank else ""
    return (
        f"{shape.n_features} features{projection}; {shape.n_classes} classes; "
        f"{shape.structure.n_rows} hyperplanes of {shape.bits}-bit weights in {', '.join(kinds)}"
    )


def _input_lines(stage: InputStage) -> list[str]:
    """How each feature becomes an input, and its range. Neighbours that are alike share a line."""
    lines = []
    scalings = enumerate(zip(stage.exponents.tolist(), stage.offsets.tolist(), strict=True))
    for (exponent, offset), run in groupby(scalings, key=lambda entry: entry[1]):
        first, *rest = (index for index, _ in run)
        low, high = ((offset + end) * 2.0**-exponent for end in (-INPUT_LIMIT, INPUT_LIMIT))
        which = f"{first} to {rest[-1]}" if rest else str(first)
        lines.append(f"{which:>10}  {exponent:8}  {offset:10}  {low:.7g} to {high:.7g}")
    return lines


def _steps(shape: Shape) -> list[tuple[str, int, int]]:
    """For each kind of node: its name, the place that its function counts from, and the place after its last."""
    steps, place, first_list = [], shape.n_classes, shape.n_classes + shape.structure.nodes["split"]
    for kind in KINDS:
        if count := shape.structure.nodes[kind]:
            steps.append((kind, first_list if kind in LIST_KINDS[:-1] else place, place + count))
            place += count
    return steps
