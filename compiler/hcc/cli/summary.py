"""What `compile` and `verify` show on screen."""

from collections.abc import Iterator
from pathlib import Path

from hcc.check.emulated import Emulation
from hcc.check.rows import parity_facts
from hcc.cli.console import show_facts
from hcc.ir.compiled import Compiled, Parity
from hcc.pipeline.outputs import summary_of
from hcc.pipeline.stages import Product
from hcc.reference.floating import run_float
from hcc.targets import TARGETS

Facts = Iterator[tuple[str, str]]

FAMILIES = {
    "bhcd": "BHCD",
    "erhc": "ER-HC",
    "tree": "tree over shared rows",
    "network": "jointly trained committee",
    "linear": "linear",
    "imported": "imported",
}
_ORIGINS = {"test": "test rows", "validation": "validation rows (the model has no test rows)", "data": "--data rows"}


def show_compile(product: Product, files: list[Path]) -> None:
    compiled = product.compiled
    facts = [*_choice(compiled), *_costs(compiled), *_accuracy(compiled)]
    if "mtc" in (summary := summary_of(product)):
        levels = ", ".join(f"{accuracy:.1%}" for accuracy in summary["accuracy_by_level"])
        saved = f"; MTC {summary['mtc']:.1%}" * (summary["mtc"] >= 0)  # other families test no concepts
        facts.append(("Taxonomy", f"accuracy by level {levels}{saved}"))
    facts += _parity(compiled.parity, product.emulation)
    if files:
        facts.append(("Wrote", ", ".join(map(str, files))))
    show_facts(f"{compiled.name}, for {compiled.target or 'any 32-bit microcontroller'}", facts)


def show_verify(title: str, parity: Parity, emulation: Emulation | None) -> None:
    facts = []
    if parity_facts(parity)["accuracy"] is not None:
        facts.append(("Accuracy", f"C {parity.accuracy:.2%}, float {parity.float_accuracy:.2%}"))
    facts += _parity(parity, emulation)
    if emulation is not None:
        facts.append(("Flash", f"{emulation.flash_bytes:,} bytes, by {emulation.compiler} -Os"))
    show_facts(title, facts)


def _choice(compiled: Compiled) -> Facts:
    chosen = compiled.chosen
    details = [
        FAMILIES.get(chosen.family, chosen.family) + ("" if chosen.lam is None else f" (λ = {chosen.lam:g})"),
        f"{chosen.classifiers:,} classifiers at {chosen.bits} bits",
        *[f"projected to {chosen.rank} features"] * (chosen.rank is not None),
        f"{chosen.mean_evaluations:,.1f} evaluated a row",
    ]
    yield "Model", ", ".join(details)
    yield "Why", compiled.reason


def _costs(compiled: Compiled) -> Facts:
    flash, budget = compiled.chosen.flash_bytes, compiled.budget
    against = "" if budget is None else f" of {budget:,} ({flash / budget:.0%})"
    yield "Flash", f"{flash:,} bytes{against}, by {compiled.measured_by}"
    yield "", ", ".join(f"{part} {size:,}" for part, size in compiled.flash_parts.items())
    if compiled.next_step is not None:
        size, accuracy = compiled.next_step
        now = compiled.chosen.validation_accuracy
        yield "Next step", f"--budget {size} would raise validation accuracy from {now:.1%} to about {accuracy:.1%}"
    unit = TARGETS[compiled.target or "host"].time_unit
    yield "At most", f"{compiled.ram_bytes:,} bytes of RAM and {compiled.worst_instructions:,} {unit} a prediction"
    if compiled.faster is not None:
        time, accuracy = compiled.faster
        yield "Faster", f"--bits 8 would take about {time:,} {unit}, at about {accuracy:.1%} on validation rows"


def _accuracy(compiled: Compiled) -> Facts:
    parity, candidates = compiled.parity, compiled.candidates
    if parity_facts(parity)["accuracy"] is None:
        return
    figures = f"C {parity.accuracy:.2%}, float {parity.float_accuracy:.2%}"
    if len(candidates.members) > 1:
        full = candidates.best.model
        accuracy = (run_float(full, parity.sample.features).classes == parity.truth).mean()
        figures += f", full model {accuracy:.2%} ({len(full.used_rows):,} classifiers)"
    yield "Accuracy", figures


def _parity(parity: Parity, emulation: Emulation | None) -> Facts:
    verdict = "bit-exact" if parity.mismatches == 0 else f"FAILED: {parity.mismatches:,} mismatches"
    rows = f"{len(parity.truth):,} {_ORIGINS[parity.origin]}"
    yield (
        "Parity",
        f"{verdict} on {', '.join(parity.checked_on)}; agrees with float on {parity.agreement:.2%} of {rows}",
    )
    if emulation is not None:
        unit = TARGETS[emulation.target].time_unit
        yield (
            "Emulated",
            f"{emulation.rows:,} rows in {emulation.emulator}: {emulation.mean_instructions:,.0f} {unit} on average "
            f"({emulation.mean_instructions_q:,.0f} in predict_q), {emulation.worst_instructions:,} at worst; "
            f"{emulation.stack_bytes:,} bytes of stack",
        )
