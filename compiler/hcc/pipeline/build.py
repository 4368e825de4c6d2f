"""The result of a compile."""

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hcc.backends.arduino import name_warnings
from hcc.check.apis import check_of
from hcc.check.emulated import Emulation
from hcc.check.rows import parity_facts, schema_of
from hcc.data.rows import read_rows
from hcc.errors import InputError, ParityError
from hcc.files import write_files
from hcc.ir.candidates import Candidates
from hcc.ir.compiled import ExtraFindings, FrontierPoint, Parity, Peak, TimeEstimate
from hcc.ir.model import Model
from hcc.ir.outcome import UNKNOWN
from hcc.pipeline.backups import backup_warnings, text_with_checksum, with_backups, with_checksum
from hcc.pipeline.earlier_build import describe_change, read_earlier_build, renumbering_warnings
from hcc.pipeline.outputs import Outputs, source_among
from hcc.pipeline.provenance import with_provenance
from hcc.reference.measures import accuracy_by_level, mtc
from hcc.saved.record import Record
from hcc.search.search import Search
from hcc.search.trials import Trial
from hcc_bindings.library import LoadedLibrary


@dataclass(eq=False, kw_only=True)
class Build:
    """A compiled and checked model. Its public members are `source`, `header`, `summary`, `write` and `predict`."""

    name: str
    checked_source: str
    checked_header: str
    record: Record  # the part that is saved, as NAME.hcc
    outputs: Outputs
    on_host: LoadedLibrary
    classes: NDArray[Any]  # the labels as Python has them

    target: str | None
    budget: int | None
    extras: frozenset[str]
    candidates: Candidates
    search: Search
    trial: Trial
    model: Model  # the float reference
    chosen: FrontierPoint  # with the reported costs
    reason: str  # why this model, as a sentence

    flash_parts: dict[str, int]  # they add up to chosen.flash_bytes
    measured_by: str  # the compiler behind the flash figure, or the cost model
    peaks: tuple[Peak, ...]
    emulation: Emulation | None
    time: TimeEstimate | None
    instructions_per_sample: float | None  # of a stream, on average
    unused_features: tuple[str, ...]
    parity: Parity
    extra_findings: tuple[ExtraFindings, ...]
    warnings: tuple[str, ...]
    failure: ParityError | None  # `compile_model` raises it

    @property
    def source(self) -> str:
        """The text of NAME.c."""
        return text_with_checksum(with_provenance(self.checked_source, self.candidates, self.chosen, self.parity), ".c")

    @property
    def header(self) -> str:
        """The text of NAME.h."""
        return text_with_checksum(self.checked_header, ".h")

    @property
    def summary(self) -> dict[str, Any]:
        """What `hcc compile --json` prints, less `files`."""
        chosen = self.chosen
        parity = self.parity
        candidates = self.candidates
        emulation = self.emulation
        summary = {
            "name": self.name,
            "target": self.target,
            "family": chosen.family,
            "classifiers": chosen.classifiers,
            "mean_evaluations": chosen.mean_evaluations,
            "lambda": chosen.lam,
            "bits": chosen.bits,
            "rank": chosen.rank,
            "beam": self.model.facts.get("beam", 1),
            "flash_bytes": chosen.flash_bytes,
            "flash_parts": self.flash_parts,
            "measured_by": self.measured_by,
            "ram_bytes": chosen.ram_bytes,
            "worst_instructions": chosen.worst_instructions,
            "limits_checked_on": [peak.target for peak in self.peaks],
            "unused_features": list(self.unused_features),
            "validation_accuracy": chosen.validation_accuracy if candidates.scored_rows else None,
            "validation_accuracy_estimated": chosen.validation_estimated,
            **parity_facts(parity),
            **{key: value for own in self.extra_findings for key, value in own.facts.items()},
            "emulated": None if emulation is None else emulation.facts | {"rows_checked": emulation.rows},
            "warnings": list(self.warnings),
        }
        if self.time is not None:
            summary |= {"worst_cycles": self.time.cycles, "worst_microseconds": self.time.microseconds}
        summary |= self._input_facts()
        if self.model.facts.get("trees"):
            summary |= self.model.facts
        if parity.source_classes is not None or candidates.teacher is not None:
            summary |= {"source_accuracy": parity.source_accuracy, "source_agreement": parity.source_agreement}
        if candidates.taxonomy is not None:
            summary["mtc"] = mtc(candidates.taxonomy, len(candidates.labels), chosen.mean_evaluations)
            summary["accuracy_by_level"] = accuracy_by_level(candidates.taxonomy, parity.truth, parity.c_classes)
        return summary

    def write(self, folder: str | PathLike[str] = ".") -> list[Path]:
        """Write all the files or, on failure, none. Returns their paths."""
        files = files_of(self, Path(folder))
        remarks, _ = remarks_on(self, files)
        write_files(files)
        for remark in remarks:
            warnings.warn(remark, stacklevel=2)
        return list(files)

    def predict(self, X: Any) -> NDArray[Any]:
        """Each row's label, from the compiled C. Given recordings, the label of each answer on each, in order.

        With the extra "unknown" the labels are objects, and an unknown answer is None.
        """
        table = read_rows(X, schema_of(self.record), ignore_labels=True)
        indices = check_of(self.model).predict(self.on_host, table)
        refused = indices == -1
        if refused.any():
            raise InputError(f"Row {refused.argmax()} holds a NaN, for which the C gives -1 and no label. Fill it in.")
        labels: NDArray[Any] = self.classes[np.maximum(indices, 0)]
        if self.parity.may_be_unknown:
            labels = labels.astype(object)
            labels[indices == UNKNOWN] = None
        return labels

    def __repr__(self) -> str:
        return f"<Build {self.name}: {self.chosen.classifiers} classifiers, {self.chosen.flash_bytes} bytes>"

    def _input_facts(self) -> dict[str, Any]:
        """Of a front end that computes features of its own."""
        front_end = self.model.input
        names = front_end.output_names(self.candidates.feature_names)
        if not names:
            return {}
        facts: dict[str, Any] = {
            **front_end.format.facts,
            "features": front_end.n_outputs,
            "feature_names": names,
            "instructions_per_sample": self.instructions_per_sample,
        }
        if self.time and self.instructions_per_sample and facts["rate"]:
            cycles = self.instructions_per_sample * self.time.cycles_per_instruction
            facts["processor_share"] = cycles * facts["rate"] / self.time.clock
        return facts


def files_of(build: Build, folder: Path, keep: Iterable[Path | None] = ()) -> dict[Path, bytes]:
    """`keep` are the user's input files, which no output may replace."""
    files = build.outputs.files(folder, build.record, build.source, build.header, build.candidates)
    report = build.outputs.report
    if report is not None:
        from hcc.report.page import render_report

        if report.resolve() in map(Path.resolve, files):
            raise InputError(f"--report {report} is one of the other outputs. Give it a name that ends in .html.")
        page = render_report(build, build.search.frontier(), build.search.time_frontier(), _time_limit(build))
        files[report] = with_checksum(page.encode(), ".html")
    for path in filter(None, keep):
        if path.resolve() in map(Path.resolve, files):
            raise InputError(f"An output would replace the input {path}. Choose another -o, --name or --report.")
    return with_backups(files)


def _time_limit(build: Build) -> int | None:
    """In instructions, or in cycles on AVR."""
    options = build.search.options
    limits = [options.max_instructions]
    if options.max_cycles is not None and build.time is not None:
        limits.append(int(options.max_cycles / build.time.cycles_per_instruction))
    return min(filter(None, limits), default=None)


def remarks_on(build: Build, files: Mapping[Path, bytes]) -> tuple[list[str], str | None]:
    """Warnings about writing these files, and a line on how the figures differ from the build that they replace."""
    if not files:
        return [], None
    record = build.record
    remarks = backup_warnings(files)
    if build.outputs.format == "arduino":
        remarks += name_warnings(build.name)
    earlier = read_earlier_build(source_among(files, build.name), record.labels, record.feature_names)
    if earlier is None:
        return remarks, None
    change = None if earlier.record is None else describe_change(earlier.record, record)
    return [*renumbering_warnings(earlier, record, build.header), *remarks], change
