"""Gather what a compile measured."""

from collections import Counter
from dataclasses import replace

from hcc.check.linked import OnTargets
from hcc.ir.compiled import Compiled, Parity
from hcc.record import Record
from hcc.search.choose import Choice
from hcc.search.search import Search


def findings(
    search: Search, choice: Choice, record: Record, parity: Parity, on_targets: OnTargets, warnings: tuple[str, ...]
) -> Compiled:
    options, plan = search.options, choice.trial.plan
    flash, measured_by = _flash(plan.cost.flash, len(options.promised_targets), on_targets)
    parts: Counter[str] = Counter()
    for spec in plan.shape.tables.values():
        parts[spec.part] += spec.size
    parts["code"] = max(flash - plan.cost.table_bytes, 0)
    run, step = on_targets.emulation, choice.next_step
    chosen = choice.trial.as_point(search.candidates.lam if options.lam is None else options.lam)
    return Compiled(
        name=record.name,
        target=record.target,
        extras=options.extras,
        candidates=search.candidates,
        model=record.model,
        chosen=replace(chosen, flash_bytes=flash, mean_evaluations=float(parity.evaluations.mean())),
        reason=choice.reason,
        budget=options.budget,
        flash_parts=dict(parts.most_common()),
        measured_by=measured_by,
        ram_bytes=max(plan.cost.ram, run.stack_bytes if run else 0),
        worst_instructions=max(plan.cost.time, run.worst_instructions if run else 0),
        parity=parity,
        warnings=warnings,
        next_step=None if step is None else (step.cost.flash, step.candidate.accuracy),
        faster=None if choice.faster is None else (choice.faster.cost.time, choice.faster.candidate.accuracy),
    )


def _flash(estimate: int, targets: int, on_targets: OnTargets) -> tuple[int, str]:
    """The largest real link, if every promised target was linked; else the cost model's bound."""
    if on_targets.links:
        name, image = max(on_targets.links.items(), key=lambda link: link[1].flash_bytes)
        if len(on_targets.links) == targets or image.flash_bytes > estimate:
            largest = f", the largest of {targets} targets" if targets > 1 else ""
            return image.flash_bytes, f"{image.compiler} -Os for {name}{largest}"
    return estimate, "the cost model's bound for gcc -Os"
