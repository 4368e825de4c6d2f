"""A compile, as the list of its passes. Each result is dumped as the next pass takes it."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from hcc.backends.c_source import Description, emit_c
from hcc.check.api_check import PeakLoad
from hcc.check.rows import rows_to_check
from hcc.check.targets import can_link, link_for_targets, peaks_on_targets
from hcc.errors import NoFitError
from hcc.extras.extra import ExtraInputs
from hcc.importers.reduced import with_reductions
from hcc.importers.source import Source
from hcc.ir.candidates import Candidates
from hcc.options import Options
from hcc.passes.fill import with_fill
from hcc.passes.lower import lay_out
from hcc.passes.shortcuts import without_shortcuts
from hcc.passes.spare_features import with_spare_classes
from hcc.passes.thresholds import with_thresholds
from hcc.pipeline.attempt import Attempt, unused_features
from hcc.pipeline.beam import with_beam
from hcc.pipeline.build import Build
from hcc.pipeline.class_order import ClassOrder, with_class_order
from hcc.pipeline.detector_options import require_suit_a_detector
from hcc.pipeline.findings import checked_build
from hcc.pipeline.onsets import with_hit_rates
from hcc.pipeline.outputs import Outputs
from hcc.pipeline.rescoring import with_rescoring
from hcc.progress import Progress, silent
from hcc.search.choose import Choice
from hcc.search.plan import Plan
from hcc.search.refusal import RefusalError
from hcc.search.search import Search
from hcc.search.spare_room import with_larger_extras
from hcc.search.sparsity import with_zeros_skipped

Dump = Callable[[str, object], None]  # is given each pass's name and result


def no_dump(name: str, result: object) -> None:
    """The `Dump` that shows nothing."""


def compile_source(
    source: Source,
    options: Options,
    name: str,
    outputs: Outputs,
    *,
    data: Any = None,
    test: Any = None,
    class_order: ClassOrder | None = None,
    progress: Progress = silent,
    dump: Dump = no_dump,
) -> Build:
    """`data` is what `source` was made with."""
    dump("load", source.candidates)
    if source.candidates.detector:
        require_suit_a_detector(options, outputs)
    source = replace(source, candidates=with_rescoring(source.candidates, options, data))
    dump("rescoring", source.candidates)
    source = replace(source, candidates=with_beam(source.candidates, options))
    dump("beam", source.candidates)
    source = replace(source, candidates=with_thresholds(source.candidates, options.false_alarms))
    dump("thresholds", source.candidates)
    source = with_class_order(source, class_order)
    dump("class order", source.candidates)
    source = replace(source, candidates=with_hit_rates(source.candidates, options))
    dump("hit rates", source.candidates)

    search = search_of(source.candidates, options, dump)
    sample, origin = rows_to_check(search.candidates, test, source.validated_on_data)
    progress("Choosing and checking", 0, 2)
    attempt = choose_and_measure(search, name, dump) if source.trees is None else _whole_forest(search, name, dump)
    if attempt is None:
        progress("Reducing the trees", 0, 1)
        reduced = with_reductions(source, options.budget)
        dump("reduce trees", reduced)
        search = search_of(reduced, options, dump)
        attempt = choose_and_measure(search, name, dump)

    # Only now are the test rows run, so they choose nothing.
    progress("Choosing and checking", 1, 2)
    return checked_build(source, search, attempt, name=name, sample=sample, origin=origin, outputs=outputs)


def search_of(candidates: Candidates, options: Options, dump: Dump = no_dump) -> Search:
    if any(extra.reads_vector for extra in options.extra_kinds):
        candidates = without_shortcuts(candidates)
    dump("shortcuts", candidates)
    candidates = with_fill(candidates)
    dump("fill", candidates)
    if options.spare_classes:
        candidates = with_spare_classes(candidates, options.spare_classes)
        dump("spare features", candidates)
    return Search(candidates, options, will_link=can_link(options))


def choose_and_measure(search: Search, name: str, dump: Dump = no_dump, *, advises: bool = True) -> Attempt:
    """Choose until a plan keeps within the limits as measured. With `advises`, a refusal's advice is measured too."""
    attempts: dict[Plan, Attempt] = {}
    advised: set[Plan] = set()
    while True:
        try:
            choice = choose_plan(search, dump)
        except RefusalError as refusal:
            plan = next((plan for plan in refusal.nearest if plan not in advised), None)
            if plan is None or not advises:
                raise NoFitError(str(refusal)) from None
            advised.add(plan)
            dump("refusal", plan)
            choice = Choice(search.evaluator.evaluate(plan), "the nearest to the limits")
            attempts[plan] = run_passes(search, choice, name, dump, most_flash=None)
            search.limits.measured[plan] = attempts[plan].measured(search.options)
            continue
        plan = choice.trial.plan
        if plan not in attempts:
            attempts[plan] = run_passes(search, choice, name, dump, most_flash=search.options.budget)
            search.limits.measured[plan] = attempts[plan].measured(search.options)
        if search.limits.fits(plan):
            return replace(attempts[plan], choice=choice)


def choose_plan(search: Search, dump: Dump = no_dump) -> Choice:
    """The search lowers every plan to a program, to know its costs."""
    choice = search.choose()
    plan = choice.trial.plan
    dump("choose and lower", plan)
    plan = with_larger_extras(plan, search.candidates, search.limits)
    dump("larger extras", plan)
    plan = with_zeros_skipped(plan, search.planner, search.evaluator.rows, search.limits)
    dump("zero skipping", plan)
    return replace(choice, trial=replace(choice.trial, plan=plan))


def run_passes(search: Search, choice: Choice, name: str, dump: Dump, most_flash: int | None) -> Attempt:
    """From a plan to its C, linked and run. Linking stops once it shows more than `most_flash`."""
    candidates = search.candidates
    options = search.options
    plan = choice.trial.plan

    quantized = search.quantizer.quantize(plan.program.model, plan.widths)
    dump("quantize", quantized)
    inputs = ExtraInputs(
        candidates=candidates,
        candidate=plan.candidate,
        quantized=quantized,
        rows=search.evaluator.rows,
        truth=search.evaluator.truth,
        sure=options.sure,
        known=options.known,
        codes=plan.program.extras,
    )
    extras = tuple(extra.fit(inputs) for extra in options.extra_kinds)
    quantized = quantized.with_decisions(extras)
    dump("fit extras", quantized)
    layout = lay_out(plan.program, quantized, extras)
    dump("lay out", layout)
    about = Description(
        name=name,
        labels=candidates.labels,
        feature_names=candidates.feature_names,
        options=" ".join(options.as_flags()) or "none",
        target=options.target,
        unused_features=unused_features(quantized),
        groups=tuple(group for extra in options.extra_kinds for group in extra.names(candidates)),
    )
    source, header = emit_c(layout, about)
    dump("emit", f"{name}.c, of {len(source.splitlines()):,} lines")
    links = link_for_targets(source, name, plan.program, options, most_flash)
    dump("link", "\n".join(f"{target}: {image.flash_bytes:,} bytes" for target, image in links.items()))
    load = PeakLoad(inputs.rows.features, candidates.recordings, extras, with_cycles=options.clock is not None)
    peaks = peaks_on_targets(source, name, links, plan.program.model, options, load)
    return Attempt(
        choice=choice,
        quantized=quantized,
        extras=extras,
        extra_inputs=inputs,
        source=source,
        header=header,
        model_hash=layout.model_hash,
        links=links,
        peaks=peaks,
    )


def _whole_forest(search: Search, name: str, dump: Dump) -> Attempt | None:
    """An imported forest stays whole, unless a limit binds or the least flash is asked for."""
    if search.options.min_accuracy is not None:
        return None
    try:
        return choose_and_measure(search, name, dump, advises=False)
    except NoFitError:
        return None
