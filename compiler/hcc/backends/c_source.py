"""Assemble NAME.c and NAME.h."""

import math
import re
import textwrap
from collections.abc import Iterable
from dataclasses import dataclass
from importlib.metadata import version

from jinja2 import Environment, PackageLoader, StrictUndefined

from hcc.backends import c_tables
from hcc.backends.c_runtime import Assembler
from hcc.backends.c_text import comment, enumerators, with_prefix
from hcc.ir.code import Checksum, RuntimeFile, Source
from hcc.ir.program import Layout, Program
from hcc.targets import AVR_LARGEST_TABLE, AVR_TABLE_SPACE, Target, may_be_avr

_TEMPLATES = Environment(
    loader=PackageLoader("hcc.backends"),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
_BUFFERS = "buffer_a", "buffer_b"


@dataclass(frozen=True)
class Description:
    """What the files say about themselves."""

    name: str
    labels: tuple[str, ...]
    feature_names: tuple[str, ...] | None
    options: str  # of the command that made them
    target: Target | None = None  # with none, the file has the code for every chip
    unused_features: tuple[int, ...] = ()
    groups: tuple[str, ...] = ()  # of the taxonomy, numbered after the classes


def emit_c(layout: Layout, about: Description) -> tuple[str, str]:
    """The source and the header."""
    program = layout.program
    name = about.name

    def prefixed(code: str) -> str:
        return with_prefix(code, name)

    assembler = Assembler(program.options, about.target)

    def texts_of(source: Source) -> list[str]:
        if isinstance(source, RuntimeFile):
            return assembler.include(source.path)
        return [source() if callable(source) else source]

    def assembled(sources: Iterable[Source]) -> str:
        return prefixed("\n\n".join(text for source in sources for text in texts_of(source)))

    with_avr = may_be_avr(about.target)
    has_checksum = any(isinstance(constant, Checksum) for code in program.codes for constant in code.constants)
    sizes = [table.size for table in program.tables]
    features = about.feature_names or ()
    context = {
        "name": name,
        "NAME": name.upper(),
        "version": version("hcc"),
        "options": comment(about.options),
        "summary": _stage_lines(program),
        "model_hash": f"0x{layout.model_hash:08X}",
        "bounds": layout.bounds,
        "classes": list(zip(enumerators(about.labels), (comment(label[:60]) for label in about.labels), strict=True)),
        "groups": list(
            zip(enumerators(group or "root" for group in about.groups), map(comment, about.groups), strict=True)
        ),
        "features": list(zip(enumerators(features), map(comment, features), strict=True)),
        "unused": about.unused_features,
        "unused_lines": textwrap.wrap(", ".join(map(str, about.unused_features)), 110),
        "notes": [prefixed(code.notes).splitlines() for code in program.codes if code.notes],
        "declarations": [prefixed(code.declarations) for code in program.codes if code.declarations],
        "prototypes": [prefixed(code.prototypes) for code in program.codes if code.prototypes],
        "scratch_words": max(program.scratch_words, 1),
        "may_be_avr": with_avr,
        "too_large_for_avr": max(sizes) > AVR_LARGEST_TABLE or sum(sizes) > AVR_TABLE_SPACE,
        "platform": assembled([RuntimeFile("hcc.h")]),
        "constants": prefixed(c_tables.constants(layout)),
        # A table's body may be users' text, which the prefixing must not touch.
        "tables": [
            f"{prefixed(head)}\n{body}\n}};"
            for head, body in c_tables.tables(layout, program.model.input.output_names(about.feature_names))
        ],
        "table_list": prefixed(c_tables.table_list(program)) if with_avr or has_checksum else "",
        "far_address": assembled([RuntimeFile("far_address.c")]),
        "table_pages": math.ceil(sum(sizes) / 256),
        "stages": assembled(source for code in program.codes for source in code.sources),
        "classify": prefixed(_classify(program)),
        "entry_points": assembled(source for code in program.codes for source in code.entry_points),
    }
    assembler.check_options()
    source, header = (_TEMPLATES.get_template(f"model.{suffix}.jinja").render(context) for suffix in "ch")
    return source, header


def _stage_lines(program: Program) -> list[str]:
    stages = zip(program.model.stages, program.kernels, strict=True)
    return [f"{stage}, at {kernel.bits} bits" if kernel else str(stage) for stage, kernel in stages]


def _classify(program: Program) -> str:
    """The functions that run the stages after the front end."""
    calls = []
    inputs = "input"
    for position, code in enumerate(program.after_front_end):
        outputs = _BUFFERS[position % 2]
        calls.append(code.call.format(inputs=inputs, outputs=outputs, context="&context"))
        inputs = outputs
    decisions = [code.call.format(inputs="input", answer="index", margin="margin") for code in program.decisions]
    parameters = ["input", "margin"] if program.with_margins else ["input"]
    return _TEMPLATES.get_template("classify.c.jinja").render(
        with_margins=program.with_margins,
        needs_context=any("&context" in call for call in calls),
        buffers=list(zip(_BUFFERS, program.buffer_lengths, strict=False)),
        calls=calls,
        decisions=decisions,
        unused_by_decisions=[name for name in parameters if not re.search(rf"\b{name}\b", " ".join(decisions))],
    )
