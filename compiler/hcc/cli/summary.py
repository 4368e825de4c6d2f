"""What `compile` and `verify` show on screen."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from hcc.check.emulated import Emulation
from hcc.check.rows import parity_facts
from hcc.cli.breakdown import group_spread, lowest_first
from hcc.cli.console import show_facts
from hcc.errors import counted, listed
from hcc.ir.compiled import Parity
from hcc.ir.listening import Listening, seconds_text
from hcc.pipeline.build import Build
from hcc.reference.floating import run_float
from hcc.targets import TARGETS

Facts = Iterator[tuple[str, str]]


def show_compile(build: Build, files: list[Path]) -> None:
    summary = build.summary
    facts = [*_choice(build), *_costs(build), *_offers(build), *_accuracy(build.parity, _largest(build))]
    facts += _source(build.parity)
    if "mtc" in summary:
        text = "accuracy by level " + ", ".join(f"{accuracy:.1%}" for accuracy in summary["accuracy_by_level"])
        if summary["mtc"] >= 0:  # other families test no concepts
            text += f"; MTC {summary['mtc']:.1%}"
        facts.append(("Taxonomy", text))
    facts += [(own.title, own.text) for own in build.extra_findings]
    facts += _parity(build.parity, build.emulation)
    if "processor_share" in summary:
        share = summary["processor_share"]
        facts.append(("Load", f"an estimated {share:.2%} of the processor's time, at {summary['rate']:,g} Hz"))
    if unused := build.unused_features:
        facts.append(("Unused", f"{len(unused):,} of the features, which {build.name}.h lists: {listed(unused)}"))
    if files:
        facts.append(("Wrote", ", ".join(map(str, files))))
    show_facts(f"{build.name}, for {build.target or 'any 32-bit microcontroller'}", facts)


def show_verify(title: str, parity: Parity, emulation: Emulation | None, board: Mapping[str, float | None]) -> None:
    facts = [*_accuracy(parity), *_parity(parity, emulation)]
    if emulation is not None:
        facts.append(("Flash", f"{emulation.flash_bytes:,} bytes, by {emulation.compiler} -Os"))
    if board:
        mean, worst = board["board_mean_microseconds"], board["board_worst_microseconds"]
        times = (
            "longer than its timer can count" if worst is None else f"{mean:,.1f} us on average, {worst:,.1f} at worst"
        )
        facts.append(("Time", f"measured by the board, with the check's sum of scores: {times}"))
    show_facts(title, facts)


def _choice(build: Build) -> Facts:
    chosen = build.chosen
    lam = "" if chosen.lam is None else f" (λ = {chosen.lam:g})"
    text = f"{chosen.family_name}{lam}: {', '.join(map(str, build.model.stages))}"
    if chosen.widths:
        text += f"; weights of {chosen.bits_text} bits"
    yield "Model", text
    yield "Why", build.reason


def _costs(build: Build) -> Facts:
    chosen = build.chosen
    budget = build.budget
    unit = _time_unit(build)
    against = "" if budget is None else f" of {budget:,} ({chosen.flash_bytes / budget:.0%})"
    yield "Flash", f"{chosen.flash_bytes:,} bytes{against}, by {build.measured_by}"
    yield "", ", ".join(f"{part} {size:,}" for part, size in build.flash_parts.items())
    yield "Worst case", f"an estimated {chosen.ram_bytes:,} bytes of RAM and {chosen.worst_instructions:,} {unit}"
    if peaks := build.peaks:
        stack = max(peak.ram_bytes for peak in peaks)
        time = max(peak.worst_instructions for peak in peaks)
        where = peaks[0].target if len(peaks) == 1 else f"{len(peaks)} targets"
        compilers = " and ".join(dict.fromkeys(peak.compiler for peak in peaks))
        yield "", f"emulated on {where}, built by {compilers}: up to {stack:,} bytes and {time:,} {unit}"
    estimate = build.time
    if estimate is not None:
        yield (
            "Time",
            f"at worst an estimated {estimate.microseconds:,.1f} us, or {estimate.cycles:,} cycles at "
            f"{estimate.clock / 1e6:g} MHz, by {estimate.basis}; it assumes no flash wait states",
        )


def _offers(build: Build) -> Facts:
    now = build.trial.accuracy
    unit = _time_unit(build)
    for offer in build.search.offers(build.trial):
        cost = offer.trial.plan.cost
        flag = offer.limit.replace("_", "-")
        yield (
            offer.title,
            f"--{flag} {offer.value} gives an estimated {cost.flash:,} bytes, {cost.time:,} {unit} and "
            f"{offer.trial.accuracy:.1%} on validation rows, against {now:.1%}",
        )


def _largest(build: Build) -> str:
    parity = build.parity
    candidates = build.candidates
    if len(candidates.members) == 1 or candidates.has_one_class or parity.listening:
        return ""
    accuracy = (run_float(candidates.best.model, parity.sample).classes == parity.truth).mean()
    return f", the best candidate with no limits {accuracy:.2%}"


def _accuracy(parity: Parity, more: str = "") -> Facts:
    if parity.listening:  # firmware cuts out no clips, so their accuracy would mislead
        yield from listening_facts(parity.listening, parity.origin, "the C's listen")
        return
    if parity.may_be_unknown and len(parity.labels) > 1:
        yield "Unknown", f"{parity.unknown_rate:.2%} of the {parity.rows_name}; accuracy counts them as wrong"
    if not parity.is_labelled:
        return
    facts = parity_facts(parity)
    caveat = "" if parity.origin == "test" else f"; only estimates, on {parity.rows_name}"
    yield "Accuracy", f"C {parity.accuracy:.2%}, float {parity.float_accuracy:.2%}{more}{caveat}"
    yield "Recall", lowest_first(facts["recall_by_class"])
    if "accuracy_by_group" in facts:
        yield "By group", group_spread(facts["accuracy_by_group"], parity.origin)


def listening_facts(listening: Listening, origin: str, listener: str) -> Facts:
    score = listening.score
    length = score.length_text
    caveat = "" if origin == "test" else f"; only estimates, on {origin} recordings"
    yield "Streams", f"{listener}, for {length}, on {listening.note}{caveat}"
    if score.n_events:
        yield "Hits", f"{score.hit_rate:.2%} of {counted(score.n_events, 'event')}; wrong class {score.wrong_rate:.2%}"
        yield "By class", lowest_first(listening.hits_by_class)
    count = len(score.false_alarms)
    if score.false_alarms_per_hour is None:
        yield "False alarms", f"{count:,}; train with --rate to see how many an hour"
    else:
        yield "False alarms", f"{score.false_alarms_per_hour:,.1f} an hour: {count:,} in {length}"
    if score.median_delay is not None:
        seconds = score.median_delay_seconds
        delay = f"{score.median_delay:,.0f} samples" if seconds is None else seconds_text(seconds)
        yield "Delay", f"a median of {delay}, from an event's end to its answer"


def _source(parity: Parity) -> Facts:
    if parity.source_agreement is not None:
        accuracy = "" if parity.source_accuracy is None else f"{parity.source_accuracy:.2%} accurate; "
        yield "Your model", f"{accuracy}the C agrees with it on {parity.source_agreement:.2%} of the {parity.rows_name}"


def _parity(parity: Parity, emulation: Emulation | None) -> Facts:
    verdict = "bit-exact" if parity.mismatches == 0 else f"FAILED: {parity.mismatches:,} mismatches"
    rows = f"{len(parity.truth):,} {parity.rows_name}"
    yield (
        "Parity",
        f"{verdict} on {', '.join(parity.checked_on)}; agrees with float on {parity.agreement:.2%} of {rows}",
    )
    if emulation is not None:
        yield "Emulated", _emulated(emulation, "hop" if parity.sample.streams else "answer")


def _emulated(emulation: Emulation, row_name: str) -> str:
    unit = TARGETS[emulation.target].time_unit
    where = f"in {emulation.emulator}, built by {emulation.compiler}"
    worst = f"{emulation.worst_instructions:,}"
    stack = f"{emulation.stack_bytes:,} bytes of stack"
    if emulation.instructions_per_sample is None:
        mean = f"{emulation.mean_instructions:,.0f} {unit} on average"
        mean += f" ({emulation.mean_instructions_q:,.0f} in predict_q)"
        return f"{emulation.rows:,} rows {where}: {mean}, {worst} at worst; {stack}"
    resting = emulation.resting_instructions_per_sample
    mean = "on average" if resting is None else f"while awake and {resting:,.0f} at rest"
    time = f"{emulation.instructions_per_sample:,.0f} {unit} a sample {mean}, {worst} in the longest call"
    return f"{emulation.rows:,} {row_name}s {where}: {time}; {stack}, {emulation.state_bytes:,} of stream"


def _time_unit(build: Build) -> str:
    return TARGETS[build.target or "host"].time_unit
