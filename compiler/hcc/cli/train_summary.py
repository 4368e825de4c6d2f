"""What `hcc train` shows of the model."""

import math
import shlex
from pathlib import Path

from hcc.cli.breakdown import group_spread, lowest_first
from hcc.cli.console import show_facts
from hcc.errors import HccError
from hcc.ir.candidates import Candidates
from hcc.ir.metrics import FlaggedShares
from hcc.options import Options
from hcc.search.search import Search
from hcc.train.assessment import Assessment

_HEADROOM = 1.1  # the flash is an estimate


def show_summary(
    result: Assessment, candidates: Candidates, output: Path, size: str, *, held_out: bool, no_rows: bool
) -> None:
    facts = result.facts
    kind = "held-out" if held_out else "test"
    if facts["test_rows"]:
        accuracy = f"{facts['accuracy']:.1%} on {facts['test_rows']:,} {kind} {candidates.input_format.row_name}s"
    else:
        stand_in = "training rows, with noise added where needed" if facts["synthetic_rows"] else "validation rows"
        accuracy = f"{facts['accuracy']:.1%}, estimated on {stand_in}"
    best = f"{facts['classifiers']:,} classifiers, {facts['mean_evaluations']:.1f} evaluated per row"
    classes = "one class" if candidates.has_one_class else f"{facts['classes']:,} classes"
    lines = [
        (
            "data",
            f"{size}, {candidates.input_format}, {classes}",
        ),
        ("candidates", f"{facts['candidates']:,}, with up to {result.most:,} classifiers"),
        ("best", best if facts["classifiers"] else str(candidates.best.model.classifier)),
        ("accuracy", f"{accuracy}, in float"),
        ("recall", lowest_first(facts["recall_by_class"])),
    ]
    if candidates.has_one_class:
        shares = FlaggedShares(facts["false_alarm_rate"], facts["detection_rate"])
        lines.append(("flagged", shares.text(candidates.labels[0])))
    if groups := facts.get("accuracy_by_group"):
        lines.append(("by group", group_spread(groups, kind)))
    if "balanced_accuracy" in facts:
        lines.append(("balanced", f"{facts['balanced_accuracy']:.1%}"))
    if "mtc" in facts:
        lines.append(("by level", ", ".join(f"{share:.1%}" for share in facts["accuracy_by_level"])))
    if facts.get("mtc", 0) > 0:
        lines.append(("time saved", f"{facts['mtc']:.0%} against testing every concept (MTC)"))
    needed_rows = " --data DATA --test DATA" if no_rows else ""
    lines.append(("next", f"hcc compile {shlex.quote(str(output))}{budget_option(candidates)}{needed_rows}"))
    show_facts(f"Trained {output} ({facts['method']})", lines)


def budget_option(candidates: Candidates) -> str:
    """A power of two that holds the model that `hcc compile` would choose with no limit."""
    try:
        flash = Search(candidates, Options()).choose().trial.plan.cost.flash
    except HccError:  # `hcc compile` will explain
        return ""
    return f" --budget {2 ** max(0, math.ceil(math.log2(_HEADROOM * flash / 1024)))}KB"
