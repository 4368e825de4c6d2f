"""Gather what a compile measured, and what the user should be warned of."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from hcc.check.linked import OnTargets
from hcc.ir.compiled import Compiled, Parity
from hcc.options import GOOD_AGREEMENT
from hcc.record import Record
from hcc.search.choose import Choice
from hcc.search.search import Search

_CLASSES_TO_NAME = 5


def findings(search: Search, choice: Choice, record: Record, parity: Parity, on_targets: OnTargets) -> Compiled:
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
        warnings=tuple(_warnings(search, record, parity, on_targets)),
        next_step=None if step is None else (step.cost.flash, step.candidate.accuracy),
    )


def _flash(estimate: int, targets: int, on_targets: OnTargets) -> tuple[int, str]:
    """The largest real link, if every promised target was linked; else the cost model's bound."""
    if on_targets.links:
        name, image = max(on_targets.links.items(), key=lambda link: link[1].flash_bytes)
        if len(on_targets.links) == targets or image.flash_bytes > estimate:
            largest = f", the largest of {targets} targets" if targets > 1 else ""
            return image.flash_bytes, f"{image.compiler} -Os for {name}{largest}"
    return estimate, "the cost model's bound for gcc -Os"


def _warnings(search: Search, record: Record, parity: Parity, on_targets: OnTargets) -> Iterator[str]:
    if parity.agreement < GOOD_AGREEMENT:
        yield (
            f"At {record.quantized.rows.bits} bits the C agrees with the float model on "
            f"{parity.agreement:.1%} of rows, under 99%. --min-agreement 0.99 puts fidelity first."
        )
    target = search.options.target
    if target is not None and target.architecture != "host" and on_targets.emulation is None:
        yield f"The code for {target.name} was not run, only its portable form. `hcc targets` says what to install."
    predicted = np.union1d(parity.c_classes, record.expect(search.judge.features).classes)
    present = parity.truth if search.judge.truth is None else np.union1d(parity.truth, search.judge.truth)
    if never := [record.labels[index] for index in np.setdiff1d(present[present >= 0], predicted)]:
        named = ", ".join(map(repr, never[:_CLASSES_TO_NAME])) + (", ..." if len(never) > _CLASSES_TO_NAME else "")
        yield (
            f"On the validation and checked rows the model never predicts {len(never)} of its classes: {named}. "
            "Train with --class-weight balanced, or on more rows of them."
        )
