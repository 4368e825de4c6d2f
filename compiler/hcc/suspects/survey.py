"""What a look at some data finds."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

from hcc.suspects.examples import Examples

_MOST_NAMED = 12  # classes or groups in a line


class Fault(IntEnum):
    """The worst first."""

    dead = 0
    scale = 1
    flat = 2
    label = 3
    repeat = 4
    clipped = 5
    unsure = 6  # of its label


IN_SHORT = {
    Fault.dead: "dead",
    Fault.scale: "on another scale",
    Fault.flat: "partly flat",
    Fault.label: "mislabelled",
    Fault.repeat: "repeated",
    Fault.clipped: "clipped",
    Fault.unsure: "perhaps mislabelled",
}


@dataclass(frozen=True)
class Suspect:
    example: int
    fault: Fault
    size: float  # orders those with one fault
    reason: str  # what is odd, and what to do about it
    columns: tuple[int, ...] = ()  # the channels or features at fault
    sample: int | None = None  # where in a recording the fault starts
    rival: int | None = None  # the class that it looks like
    original: int | None = None  # the example that it repeats


@dataclass(frozen=True, eq=False)
class Survey:
    examples: Examples[Any]
    suspects: list[Suspect]  # worst first
    warnings: list[str]  # about the data as a whole
    notes: list[str]  # what was not looked at

    @property
    def facts(self) -> dict[str, Any]:
        examples = self.examples
        suspects = [
            examples.source(suspect.example)
            | {
                "reason": suspect.reason,
                "kind": suspect.fault.name,
                "label": examples.labels[suspect.example],
                "part": examples.part_name(suspect.example),
            }
            for suspect in self.suspects
        ]
        return examples.facts | {
            "classes": examples.class_sizes,
            "groups": examples.group_sizes,
            "suspects": suspects,
            "warnings": self.all_warnings,
            "notes": self.all_notes,
        }

    @property
    def lines(self) -> list[tuple[str, str]]:
        examples = self.examples
        faults = Counter(suspect.fault for suspect in self.suspects)
        return [
            *examples.lines,
            ("classes", _counts(examples.class_sizes)),
            ("groups", _counts(examples.group_sizes)),
            ("suspects", ", ".join(f"{count:,} {IN_SHORT[fault]}" for fault, count in faults.items()) or "none"),
        ]

    @property
    def all_warnings(self) -> list[str]:
        """With those from reading."""
        return [text for part in self.examples.parts.with_background for text in part.warnings] + self.warnings

    @property
    def all_notes(self) -> list[str]:
        return [text for part in self.examples.parts.with_background for text in part.notes] + self.notes


def _counts(sizes: Mapping[str, int]) -> str:
    if not sizes:
        return "none"
    entries = [f"{name} ({size:,})" for name, size in sizes.items()]
    if len(entries) > _MOST_NAMED:
        by_size = sorted(sizes, key=sizes.__getitem__, reverse=True)
        entries = [f"{name} ({sizes[name]:,})" for name in by_size]
        entries[_MOST_NAMED // 2 : -_MOST_NAMED // 2] = ["..."]
    return f"{len(sizes):,}: {', '.join(entries)}"
