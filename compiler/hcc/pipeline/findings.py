"""Check the attempt that kept within the limits, and gather what the compile found into a `Build`."""

from collections import Counter
from dataclasses import replace

from hcc.check.apis import check_of
from hcc.check.emulated import Emulation
from hcc.check.listen import ListenCheck
from hcc.check.rows import parity_of
from hcc.check.targets import emulate_record
from hcc.check.verdict import parity_failure
from hcc.importers.source import Source
from hcc.importers.teachers import source_answers
from hcc.ir.candidates import Sample
from hcc.ir.compiled import Peak
from hcc.ir.program import Program
from hcc.pipeline.attempt import Attempt, unused_features
from hcc.pipeline.build import Build
from hcc.pipeline.outputs import Outputs
from hcc.pipeline.warnings import build_warnings
from hcc.reference.floating import run_float
from hcc.reference.integer import after_decisions
from hcc.saved.record import Record
from hcc.search.search import Search


def checked_build(
    source: Source, search: Search, attempt: Attempt, *, name: str, sample: Sample, origin: str, outputs: Outputs
) -> Build:
    options = search.options
    candidates = search.candidates
    trial = attempt.choice.trial
    record = _record(search, attempt, name, sample, origin)

    expected = record.expect(sample)
    check = check_of(record.model)
    on_host = check.load(attempt.source.encode(), record)
    classes, wrong = check.check_on_host(on_host, record, expected)
    listen = None if wrong.any() else ListenCheck.of(record)
    listening = listen.on_host(on_host) if listen else None
    checked_on = ["host"]
    runs: list[Peak | Emulation] = list(attempt.peaks.values())
    emulation = emulate_record(attempt.source, attempt.links, options.target, record, expected, listen)
    if emulation is not None:
        wrong[emulation.wrong_rows] = True
        checked_on.append(emulation.target)
        runs.append(emulation)
    parity = parity_of(record, expected, classes, int(wrong.sum()), tuple(checked_on), listening)
    own = source_answers(source, sample)
    if own is not None:
        parity = replace(parity, source_classes=own, source_decided=after_decisions(record.quantized, sample, own))

    flash = search.limits.figure(trial.plan, "budget")
    chosen = replace(
        trial.as_point(candidates.lam if options.lam is None else options.lam),
        flash_bytes=flash,
        ram_bytes=max([trial.plan.cost.ram, *(run.ram_bytes for run in runs)]),
        worst_instructions=max([trial.plan.cost.time, *(run.worst_instructions for run in runs)]),
        mean_evaluations=float(parity.evaluations.mean()),
    )
    extra_inputs = replace(attempt.extra_inputs, on_host=on_host)
    extra_findings = tuple(filter(None, (extra.findings(extra_inputs, parity) for extra in attempt.extras)))
    extra_warnings = dict.fromkeys(text for findings in extra_findings for text in findings.warnings)
    names = candidates.feature_names
    return Build(
        name=name,
        checked_source=attempt.source,
        checked_header=attempt.header,
        record=replace(record, flash_bytes=flash, accuracy=parity.accuracy if parity.is_labelled else None),
        outputs=outputs,
        on_host=on_host,
        classes=source.classes,
        target=record.target,
        budget=options.budget,
        extras=options.extras,
        candidates=candidates,
        search=search,
        trial=trial,
        model=record.model,
        chosen=chosen,
        reason=attempt.choice.reason,
        flash_parts=_flash_parts(trial.plan.program, flash),
        measured_by=_measured_by(attempt, flash, len(options.promised_targets)),
        peaks=tuple(attempt.peaks.values()),
        emulation=emulation,
        time=attempt.time_estimate(options, chosen.worst_instructions),
        instructions_per_sample=emulation.instructions_per_sample if emulation else None,
        unused_features=tuple(names[index] if names else str(index) for index in unused_features(record.quantized)),
        parity=parity,
        extra_findings=extra_findings,
        warnings=(*source.warnings, *build_warnings(search, attempt, parity, emulation), *extra_warnings),
        failure=parity_failure(parity, record, options.min_agreement),
    )


def _record(search: Search, attempt: Attempt, name: str, sample: Sample, origin: str) -> Record:
    candidates = search.candidates
    options = search.options
    trial = attempt.choice.trial
    model = trial.plan.program.model.compacted()  # without what it shares with other candidates and does not use
    return Record(
        name=name,
        target=options.target.name if options.target else None,
        model_hash=attempt.model_hash,
        labels=candidates.labels,
        has_labels=options.labels,
        feature_names=candidates.feature_names,
        label_column=candidates.label_column,
        extras=attempt.extras,
        ram_bytes=trial.plan.cost.ram,
        worst_instructions=trial.plan.cost.time,
        model=model,
        quantized=attempt.quantized,
        sample=sample,
        origin=origin,
        float_classes=after_decisions(attempt.quantized, sample, run_float(model, sample).classes),
        input_range=candidates.input_range,
        validation_agreement=trial.agreement,
        validation_rows=len(search.evaluator.rows.features),
        min_agreement=options.min_agreement,
        group_column=candidates.group_column,
        ignored_columns=candidates.ignored_columns,
        fill=candidates.fill,
    )


def _flash_parts(program: Program, flash: int) -> dict[str, int]:
    parts: Counter[str] = Counter()
    for code in program.codes:
        for table in code.tables:
            parts[table.part or code.part] += table.size
    parts["code"] = max(flash - program.table_bytes, 0)
    return dict(parts.most_common())


def _measured_by(attempt: Attempt, flash: int, n_targets: int) -> str:
    for target, image in attempt.links.items():
        if image.flash_bytes == flash:
            among = f", the largest of {n_targets} targets" if n_targets > 1 else ""
            return f"{image.compiler} -Os for {target}{among}"
    return "the cost model's estimate for gcc -Os"
