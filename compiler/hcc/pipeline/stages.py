"""The stages of a compile: choose, generate, check."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from hcc.check.emulated import Emulation
from hcc.check.host import check_on_host, load_on_host
from hcc.check.linked import check_on_targets
from hcc.check.rows import parity_of, rows_to_check
from hcc.check.verdict import parity_failure
from hcc.errors import NoFitError, ParityError
from hcc.importers.convert import to_source
from hcc.ir.compiled import Compiled
from hcc.options import Options
from hcc.pipeline.cautions import cautions
from hcc.pipeline.findings import findings
from hcc.pipeline.generate import Generated, generate
from hcc.pipeline.overrun import Overrun, find_overrun
from hcc.progress import Progress, silent
from hcc.reference.floating import run_float
from hcc.search.choose import Choice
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
    sample, origin = rows_to_check(candidates, test, source.validated_on_data)

    overrun: Overrun | None = None
    while True:
        progress("Choosing and checking", 0, 2)
        choice = _choose(search, overrun)
        plan = choice.trial.plan
        answers = run_float(plan.candidate.model, sample.features).classes
        if source.original is not None and candidates.method == "imported":
            answers = source.original(sample.features)
        generated = generate(search, choice.trial, name, sample, origin, answers)

        progress("Choosing and checking", 1, 2)
        record = generated.record
        expected = record.expect(sample.features)
        on_targets = check_on_targets(generated.source, record, options, expected, plan.cost.table_bytes)
        overrun = find_overrun(options, overrun.tighter if overrun else options, plan.cost, on_targets)
        if overrun is None:
            break

    on_host = load_on_host(generated.source.encode(), record)
    classes, wrong = check_on_host(on_host, record, sample.features, expected)
    checked_on = ["host"]
    if on_targets.emulation is not None:
        wrong[on_targets.emulation.wrong_rows] = True
        checked_on.append(on_targets.emulation.target)
    parity = parity_of(record, expected, classes, int(wrong.sum()), tuple(checked_on))
    warnings = tuple(cautions(search, choice.trial, record, parity, source.validated_on_data))
    compiled = findings(search, choice, record, parity, on_targets, warnings)
    failure = parity_failure(parity, record, options.min_agreement)
    return Product(compiled, generated, on_host, on_targets.emulation, search, source.classes, failure)


def _choose(search: Search, overrun: Overrun | None) -> Choice:
    if overrun is None:
        return search.choose()
    try:
        return search.choose(overrun.tighter)
    except NoFitError:
        raise overrun.refusal from None
