"""The stages of a compile: choose, generate, check."""

from dataclasses import dataclass, replace
from typing import Any

from numpy.typing import NDArray

from hcc.check.emulated import Emulation
from hcc.check.host import check_on_host, load_on_host
from hcc.check.linked import OnTargets, check_on_targets
from hcc.check.rows import parity_of, rows_to_check
from hcc.check.verdict import parity_failure
from hcc.errors import ParityError
from hcc.importers.convert import to_source
from hcc.ir.compiled import Compiled
from hcc.options import Options
from hcc.pipeline.findings import findings
from hcc.pipeline.generate import Generated, generate
from hcc.progress import Progress, silent
from hcc.reference.floating import run_float
from hcc.search.plans import Plan
from hcc.search.search import Search
from hcc_bindings import CompiledModel


@dataclass(frozen=True)
class Product:
    compiled: Compiled
    generated: Generated
    on_host: CompiledModel
    emulation: Emulation | None
    search: Search
    classes: NDArray[Any]  # the labels as Python has them
    failure: ParityError | None


def run_pipeline(model: Any, options: Options, name: str, data: Any, test: Any, progress: Progress = silent) -> Product:
    source = to_source(model, data)
    candidates = source.candidates
    search = Search(candidates, options)
    sample, origin = rows_to_check(candidates, test)

    limits: Options | None = options
    while limits is not None:
        progress("Choosing and checking", 0, 2)
        choice = search.choose(limits)
        plan = choice.trial.plan
        answers = run_float(plan.candidate.model, sample.features).classes
        if source.original is not None and candidates.method == "imported":
            answers = source.original(sample.features)
        generated = generate(search, choice.trial, name, sample, origin, answers)

        progress("Choosing and checking", 1, 2)
        record = generated.record
        expected = record.expect(sample.features)
        on_targets = check_on_targets(generated.source, record, options, expected, plan.cost.table_bytes)
        limits = _tightened(limits, options, plan, on_targets)

    on_host = load_on_host(generated.source.encode(), record)
    classes, wrong = check_on_host(on_host, record, sample.features, expected)
    checked_on = ["host"]
    if on_targets.emulation is not None:
        wrong[on_targets.emulation.wrong_rows] = True
        checked_on.append(on_targets.emulation.target)
    parity = parity_of(record, expected, classes, int(wrong.sum()), tuple(checked_on))
    compiled = findings(search, choice, record, parity, on_targets)
    failure = parity_failure(parity, record, options.min_agreement)
    return Product(compiled, generated, on_host, on_targets.emulation, search, source.classes, failure)


def _tightened(limits: Options, asked: Options, plan: Plan, found: OnTargets) -> Options | None:
    """Limits for another round, if this machine's compiler broke one that the cost model had kept."""
    flash = max((image.flash_bytes for image in found.links.values()), default=0)
    if asked.budget is not None and flash > asked.budget:
        return replace(limits, budget=plan.cost.flash - (flash - asked.budget))
    if (run := found.emulation) is None or run.target not in found.links:
        return None
    if asked.ram is not None and run.stack_bytes > asked.ram:
        return replace(limits, ram=plan.cost.ram - (run.stack_bytes - asked.ram))
    if asked.max_instructions is not None and run.worst_instructions > asked.max_instructions:
        return replace(limits, max_instructions=plan.cost.time * asked.max_instructions // run.worst_instructions)
    return None
