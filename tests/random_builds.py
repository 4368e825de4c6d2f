"""Random builds, for the differential tests and for the cost model."""

from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from hcc.backends.c_source import Description, emit_c
from hcc.device.emulate import run_on_target
from hcc.device.link import link_alone
from hcc.ir.kernels import kernels_for
from hcc.ir.model import Model
from hcc.ir.quantized import Extras, QuantizedModel
from hcc.ir.shape import EXTRAS, Shape
from hcc.ir.structure import describe
from hcc.options import Options
from hcc.passes.extras import fit_extras
from hcc.passes.layout import lay_out
from hcc.record import public_symbols
from hcc.reference.integer import run_integer
from hcc.search.plans import Planner
from hcc.search.search import Search
from hcc.targets import AVR_LARGEST_TABLE
from tests.models import candidates_of, random_model, random_rows, with_rising_scores, without_early_exit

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
    name: str
    model: Model
    quantized: QuantizedModel
    shape: Shape
    extras: Extras
    source: str
    header: str

    @property
    def symbols(self):
        return public_symbols(self.name, self.shape.extras)

    def write(self, folder):
        Path(folder, f"{self.name}.h").write_text(self.header, encoding="utf-8")
        (path := Path(folder, f"{self.name}.c")).write_text(self.source, encoding="utf-8")
        return path


def make_case(model, bits=8, kernel=None, extras=(), labels=None, with_labels=True, name="m", rows=None):
    """Generate C with exactly this kernel, and neither search nor check."""
    candidates = candidates_of(model, random_rows(model, 100) if rows is None else rows, labels)
    options = Options(extras=frozenset(extras), labels=with_labels)
    search = Search(candidates, options)
    planner = Planner(candidates, options, search.quantizer)
    shape = planner.shape(candidates.members[0], bits, kernel or kernels_for(bits, None)[0])
    quantized = search.quantizer.quantize(model, bits)
    judge = search.judge
    fitted = fit_extras(quantized, options.extras, judge.features, judge.truth, candidates.taxonomy, 0.9)
    source, header = emit_c(lay_out(quantized, shape, fitted), Description(name, candidates.labels, None, "none"))
    return Case(name, model, quantized, shape, fitted, source, header)


def random_case(
    seed, tuned=None, form=None, rising=False, most_weights=20_000, name="m", early_exit=True, one_block=False
):
    """Any node kind, width, kernel and shape. `tuned` names the target's own kernel."""
    rng = np.random.default_rng(seed)

    def pick(options):
        return options[rng.integers(len(options))]

    def size(low, high):
        return int(np.exp(rng.uniform(np.log(low), np.log(high))))

    while True:
        chosen = form or pick(list(FORMS))
        kinds, multiple = pick(FORMS[chosen]), pick([1, 1, 16])
        n_features, rank, hidden = (-(-size(1, high) // multiple) * multiple for high in (800, 100, 600))
        n_classes = size(2 * len(kinds), pick([30, 30, 400]))
        rank = pick([None, None, rank]) if n_features > 1 else None
        if one_block:
            n_features, rank = 16, None
        scaling = pick(["shared", "shared", "mixed", "mixed", "offset", "shared offset"])
        if n_classes > 60 and {"ddag", "vote"} & set(kinds) and "split" not in kinds:
            continue
        model = random_model(rng.integers(2**32), kinds, n_features, n_classes, rank, scaling, hidden)
        mixed = hidden * n_classes if kinds == ("network",) else 0
        fits_avr = describe(model).mix_entries <= AVR_LARGEST_TABLE
        if fits_avr and model.weights.size + (rank or 0) * n_features + mixed <= most_weights:
            break
    bits = pick([8, 8, 8, 8, 8, 4, 4, 5, 5, 16, pick([2, 3, 5, 6, 7]), pick([3, 5, 6, 7])])
    kernel = pick([*kernels_for(bits, None), *[kernels_for(bits, tuned)[-1]] * 2])
    if one_block:
        bits, kernel = 8, kernels_for(8, pick([None, tuned]))[-1]
    extras = [extra for extra in EXTRAS if chosen == "any" and rng.random() < 0.3]
    uneven = pick([False, True])
    labels = [f"{index}{'x' * pick([0, 9]) * uneven}" for index in range(n_classes)]
    model = model if early_exit else without_early_exit(model)
    return make_case(
        with_rising_scores(model) if rising else model, bits, kernel, extras, labels, rng.random() < 0.85, name
    )


@dataclass(frozen=True)
class Measured:
    shape: Shape
    flash: int
    stack: int
    slowest_by_path: dict


def measure(case, target):
    """Link and emulate, on inputs that include the slowest ones for the input stage."""
    ordinary = random_rows(case.model, 6, seed=1)
    smallest = 2.0**-case.quantized.input_stage.exponents
    rows = np.vstack([ordinary, -np.abs(ordinary[:2]), -1.5 * smallest, -smallest * 2**14, smallest * 2**14])
    rows = np.vstack([rows, np.full((2, case.model.n_features), [[-1e30], [1e30]])]).astype("f4")
    with TemporaryDirectory() as folder:
        source = case.write(folder)
        image = link_alone(source, target, case.symbols, Path(folder))
        run = run_on_target(source, case.name, target, rows, digests=False, image=image)
    outcome = run_integer(case.quantized, rows)
    assert (run.classes == outcome.classes).all(), f"wrong answers on {target.name}"
    assert image.static_ram == 0
    events = case.shape.structure.node_events
    paths = np.zeros((len(rows), events.shape[1]), dtype=int)
    for visit in outcome.visits:
        paths[visit.samples] += events[visit.node]
    slowest = {}
    for path, time in zip(map(tuple, paths.tolist()), run.instructions.tolist(), strict=True):
        slowest[path] = max(time, slowest.get(path, 0))
    return Measured(case.shape, image.flash_bytes, run.stack_bytes, slowest)
