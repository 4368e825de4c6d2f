"""The user's own split into training, validation and test data."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from hcc.data.file_names import labels_from_names
from hcc.data.folders import DataFile, folders_that_differ
from hcc.data.names import words
from hcc.errors import counted, listed

T = TypeVar("T")

TRAINING, VALIDATION, TEST = PARTS = "training", "validation", "test"
_SPELLINGS = {TRAINING: "train(ing)?", VALIDATION: "val|valid|validate|validation|dev", TEST: "tests?|testing"}
_FILLERS = "set|data|dataset|split|files|list|clips"


@dataclass(frozen=True)
class Parts(Generic[T]):
    """Nothing is held out here: a part that the user did not set out is None."""

    training: T
    validation: T | None = None
    test: T | None = None
    background: T | None = None  # of a detector, as is the next
    test_background: T | None = None
    detects: bool = False

    def __iter__(self) -> Iterator[T]:
        """The labelled ones."""
        return (part for part in (self.training, self.validation, self.test) if part is not None)

    @property
    def with_background(self) -> list[T]:
        return [*self, *(part for part in (self.background, self.test_background) if part is not None)]


def part_named(name: str) -> str | None:
    """The part that a name such as "Val" or "test_set" stands for."""
    for part, spellings in _SPELLINGS.items():
        if re.fullmatch(rf"(({_FILLERS}) ?)?({spellings})( ?({_FILLERS}))*", words(name)):
            return part
    return None


def parts_by_folder(files: Sequence[DataFile], warnings: list[str]) -> dict[DataFile, str]:
    """The part of each file that is in the split. A folder named for a part may lie above the classes, or in each."""
    side_by_side = {part_named(file.stem): file for file in files}
    if len(side_by_side) == len(files) and {TRAINING, TEST} <= side_by_side.keys() <= set(PARTS):
        training = side_by_side[TRAINING].name
        test = side_by_side[TEST].name
        warnings.append(f"{training} and {test} were read as one. For your own split, give the second with --test.")
    folders = dict(zip(files, folders_that_differ(files), strict=True))
    upper = _parts_at(0, folders)
    lower = _parts_at(1, folders)
    if len(lower) == len(files) > len(upper) and len(set(lower.values())) > 1:
        return lower
    outside = [file for file in files if file not in upper]
    is_beside_classes = any(folders[file] for file in outside) or len(set(upper.values())) < 2
    if upper and outside and is_beside_classes:
        named = upper
        upper = _without_classes(named, {file: folders[file] for file in outside})
        if classes := sorted({folders[file][0] for file in named if file not in upper}):
            warnings.append(
                f"The folder {listed(classes)} was read as a class. To make it a part of the split, "
                "give it the same classes as the other folders, in subfolders."
            )
    if TRAINING not in upper.values():
        return {file: upper.get(file, TRAINING) for file in files}
    if left_out := [file for file in files if file not in upper]:
        warnings.append(
            f"Left out {counted(len(left_out), 'file')}, such as {left_out[0].name}, that the folders of the split do "
            "not hold. To use them, move them into a folder named train, val or test."
        )
    return upper


def _parts_at(depth: int, folders: dict[DataFile, tuple[str, ...]]) -> dict[DataFile, str]:
    names = {file: own[depth] for file, own in folders.items() if len(own) > depth}
    parts = {name: part_named(name) for name in set(names.values())}
    return {file: part for file, name in names.items() if (part := parts[name])}


def _without_classes(parts: dict[DataFile, str], outside: dict[DataFile, tuple[str, ...]]) -> dict[DataFile, str]:
    """A class may be called "train" or "testing" too. A part holds classes that also occur elsewhere."""
    elsewhere = {folder for folders in outside.values() for folder in folders}
    elsewhere.update(labels_from_names([file for file, folders in outside.items() if not folders]))
    labels = {
        part: set(labels_from_names([file for file in parts if parts[file] == part], elsewhere))
        for part in set(parts.values())
    }
    true_parts = {part for part, own in labels.items() if own & elsewhere}
    for part in labels.keys() - {TRAINING}:
        shared = labels[part] & labels.get(TRAINING, set())
        if not all(label.isdecimal() for label in shared):  # the clips of any two classes may be numbered alike
            true_parts |= {part, TRAINING}
    return {file: part for file, part in parts.items() if part in true_parts}
