"""Random builds, for the differential tests and for the cost model."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from hcc.backends.c_source import Description, emit_c
from hcc.extras.extra import ExtraInputs
from hcc.ir.candidates import Candidates
from hcc.ir.kernels import SPARSE, WIDE, kernels_for
from hcc.ir.program import Program
from hcc.ir.stage import layer_of
from hcc.passes.labels import labels_code
from hcc.passes.lower import lay_out, lower
from hcc.passes.quantize import Quantizer
from hcc.registry import extra_kinds
from hcc.targets import AVR_LARGEST_TABLE
from tests.models import (
    candidates_of,
    random_model,
    random_rows,
    with_active_units,
    with_rising_scores,
    without_early_exit,
)
from tests.random_forests import random_forest

TABLE_EXTRAS = ("confidence", "hierarchy", "int-input", "selftest")
UNKNOWN_SEEDS = range(20_000, 20_100)  # their builds are --with unknown
SMALL_SEEDS = range(30_000, 30_060)  # their builds have so few classes that the compiler unrolls loops
FORMS = {
    "network": [("network",)],
    "tree": [("split",), ("ddag",), ("argmax",), ("shortlist",)]
    + [("split", "ddag"), ("split", "shortlist")] * 2
    + [("split", "argmax")],
    "any": [
        *[("committee",), ("committee", "argmax"), ("committee", "argmax", "split"), ("vote",), ("network",)] * 2,
        *[("split",), ("split", "ddag"), ("split", "shortlist"), ("argmax",), ("ddag",), ("shortlist",)],
        ("split", "ddag", "argmax"),
        ("split", "committee", "ddag", "vote", "argmax"),
        ("split", "committee", "vote", "ddag", "shortlist"),
    ],
}


@dataclass(frozen=True)
class Case:
    """A program. Its weights are rounded, and its C is made, on first use."""

    name: str
    candidates: Candidates
    quantizer: Quantizer
    program: Program
    extra_names: tuple

    @property
    def model(self):
        return self.program.model

    @property
    def symbols(self):
        return [f"{self.name}_{function}" for function in self.program.functions]

    @cached_property
    def quantized(self):
        return self.stages.with_decisions(self.extras.values())

    @cached_property
    def stages(self):
        """The integer model, with no extra."""
        return self.quantizer.quantize(self.model, tuple(k.bits if k else 0 for k in self.program.kernels))

    @cached_property
    def extras(self):
        candidates, sample = self.candidates, self.candidates.validation
        truth = sample.classes(candidates.labels)
        inputs = ExtraInputs(
            candidates, candidates.members[0], self.stages, sample, truth, 0.9, codes=self.program.extras
        )
        return {name: extra_kinds()[name].fit(inputs) for name in self.extra_names}

    @cached_property
    def texts(self):
        layout = lay_out(self.program, self.quantized, list(self.extras.values()))
        return emit_c(layout, Description(self.name, self.candidates.labels, None, "none"))

    @cached_property
    def source(self):
        return self.texts[0]

    @property
    def header(self):
        return self.texts[1]

    def write(self, folder):
        Path(folder, f"{self.name}.h").write_text(self.header, encoding="utf-8")
        (path := Path(folder, f"{self.name}.c")).write_text(self.source, encoding="utf-8")
        return path


def make_case(
    model,
    bits=8,
    kernel=None,
    extras=(),
    labels=None,
    with_labels=True,
    name="m",
    rows=None,
    tuned=None,
    recordings=None,
    spare_classes=0,
):
    """With exactly this kernel, or a list of them for the stages that have weights; with neither search nor check."""
    candidates = candidates_of(model, random_rows(model, 100) if rows is None else rows, labels)
    candidates = replace(candidates, recordings=recordings, spare_classes=spare_classes)
    kinds = [kind for name, kind in extra_kinds().items() if name in extras]
    with_margins = any(kind.needs_margins for kind in kinds)
    quantizer = Quantizer(candidates.calibration, model, with_margins)
    given = iter(kernel if isinstance(kernel, list) else [kernel or kernels_for(bits, None)[0]] * len(model.stages))
    kernels = tuple(layer_of(stage) and next(given) for stage in model.stages)
    names = candidates.labels + tuple(text for kind in kinds for text in kind.names(candidates))
    codes = labels_code(names if with_labels else None), tuple(kind.code(model, candidates) for kind in kinds)
    program = lower(model, quantizer.quantize_first(model), kernels, *codes, with_margins, tuned)
    return Case(name, candidates, quantizer, program, tuple(kind.name for kind in kinds))


def random_case(seed, tuned=None, form=None, rising=False, most_weights=20_000, name="m", early_exit=True):
    """Any stages, nodes, widths, kernels and sizes. `tuned` names the target's own kernel."""
    rng = np.random.default_rng(seed)

    def pick(options):
        return options[rng.integers(len(options))]

    def size(low, high):
        return int(np.exp(rng.uniform(np.log(low), np.log(high))))

    def kernel():
        bits = pick([8, 8, 8, 8, 8, 8, 4, 4, 4, 5, 5, pick([2, 3, 6, 7]), pick([3, 4, 6, 7])])
        fast = [kernels_for(bits, tuned)[-1]] * (3 if bits in (4, 8) else 0)
        return pick([*kernels_for(bits, None), *fast, *([WIDE[tuned]] * 2 if bits == 8 and tuned in WIDE else [])])

    while True:
        chosen = form or pick(list(FORMS))
        kinds, multiple = pick(FORMS[chosen]), pick([1, 1, 16])
        kinds = pick([kinds, ("vote",), ("ddag",)]) if seed in SMALL_SEEDS else kinds
        n_features, rank, *hidden = (-(-size(1, high) // multiple) * multiple for high in (800, 100, 600, 60, 60))
        n_features = pick([n_features] * 5 + [16, size(3, 16)])  # one block of a kernel is common in use
        n_classes = size(2 * len(kinds), 2 * len(kinds) + 4 if seed in SMALL_SEEDS else pick([30, 30, 400]))
        n_features = size(3, 24) if seed in SMALL_SEEDS else n_features
        rank = pick([None, None, rank]) if n_features > 1 else None
        scaling = pick(["shared", "shared", "mixed", "mixed", "offset", "shared offset"])
        scaling += pick([""] * 8 + [" log", " fill", " log fill"]) if n_features > 1 else ""
        if n_classes > 60 and {"ddag", "vote"} & set(kinds) and "split" not in kinds:
            continue
        hidden = hidden[: pick([1, 1, 1, 1, 2, 3])]
        model = random_model(rng.integers(2**32), kinds, n_features, n_classes, rank, scaling, hidden)
        if model.n_weights > most_weights:
            continue
        kernels = [pick([kernel()] * 11 + [kernels_for(16, None)[0]])] * len(model.stages)
        if kernels[0].bits != 16 and rng.random() < 0.2:
            by_width = {each.bits: each for each in (kernels[0], kernel())}
            kernels = [pick(list(by_width.values())) for _ in model.stages]
        if tuned in SPARSE and kinds == ("network",) and kernels[0].bits == 8 and rng.random() < 0.3:
            kernels[-1 - len(hidden) : -1] = [SPARSE[tuned]] * len(hidden)  # each layer that follows a ReLU
        extras = [extra for extra in TABLE_EXTRAS if chosen == "any" and rng.random() < 0.3]
        extras += ["unknown"] * (seed in UNKNOWN_SEEDS)
        uneven = pick([False, True])
        labels = [f"{index}{'x' * pick([0, 9]) * uneven}" for index in range(n_classes)]
        model = model if early_exit else without_early_exit(model)
        model = with_active_units(model) if not early_exit and SPARSE.get(tuned) in kernels else model
        model = with_rising_scores(model) if rising else model
        case = make_case(model, None, kernels, extras, labels, rng.random() < 0.85, name)
        if max(table.size for table in case.program.tables) <= AVR_LARGEST_TABLE:
            return case


def forest_case(seed, full=False):
    rng = np.random.default_rng(seed)
    while True:
        extras = [extra for extra in TABLE_EXTRAS if rng.random() < 0.08]
        case = make_case(random_forest(rng.integers(2**32), full=full), extras=extras)
        if case.program.table_bytes <= AVR_LARGEST_TABLE:
            return case
