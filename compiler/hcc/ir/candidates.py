"""What training leaves behind: every model worth compiling, and the rows to choose and check with."""

import hashlib
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from hcc.errors import counted
from hcc.ir.arrays import Floats, Ints
from hcc.ir.confidence import HeldOutAnswers, standard_error
from hcc.ir.detection import Detector, Heard
from hcc.ir.input_format import InputFormat
from hcc.ir.input_range import InputRange
from hcc.ir.model import Model, QuantizedModel
from hcc.ir.outcome import UNKNOWN
from hcc.ir.recordings import Recordings, RecordingSchema
from hcc.ir.rows import Rows
from hcc.ir.stage import FrontEnd, Stage
from hcc.ir.taxonomy import Taxonomy
from hcc.ir.teacher import SavedTeacher

NO_SUCH_CLASS = -9  # equals no answer of the C, not even a negative one
NO_LABEL = "\0"  # of an unlabelled row; no class can have it
ONE_CLASS = "one-class"  # the family of a model that was trained on one label
RIDGE = "ridge"  # the family that has hundreds of features, for few examples
_ENOUGH_ANSWERS = 200


@dataclass(frozen=True, eq=False)
class Sample(Rows):
    """Raw features, as float32, with their labels as text. A label may be one that the model never saw."""

    labels: tuple[str, ...]
    groups: tuple[str, ...] | None = None  # the person or machine of each row
    synthetic: bool = False  # training rows, with noise added where needed: no accuracy on them is a measurement
    from_data: bool = False  # given to a compile with --data, so the model may have been trained on it

    def take(self, rows: Ints) -> "Sample":
        labels = tuple(self.labels[row] for row in rows)
        groups = None if self.groups is None else tuple(self.groups[row] for row in rows)
        return replace(self, features=self.features[rows], labels=labels, groups=groups, recordings=None)

    def classes(self, known: tuple[str, ...]) -> Ints:
        """Each row's index among the `known` labels, or NO_SUCH_CLASS. Beside one class, any other is UNKNOWN."""
        index = {NO_LABEL: NO_SUCH_CLASS} | {label: position for position, label in enumerate(known)}
        other = UNKNOWN if len(known) == 1 else NO_SUCH_CLASS
        return np.array([index.get(label, other) for label in self.labels], dtype=np.int64)


@dataclass(frozen=True, eq=False)
class Candidate:
    """`accuracy` is in float, on rows that the scored fit had not seen; balanced, if training was."""

    model: Model
    family: str  # "bhcd", "erhc", "tree" (over shared rows), "routed", "network", "linear", RIDGE or "imported"
    accuracy: float
    lam_range: tuple[float, float] | None = None  # the family's rule gives this model for low <= λ < high
    estimated: bool = False  # `accuracy` was smoothed or adjusted, and must be shown as an estimate
    held_out: HeldOutAnswers | None = None  # imported models and older files have none
    is_passed_over: bool = False  # by `Candidates.best`, since a much cheaper candidate is as good
    heard: tuple[Heard, ...] = ()  # of a detector: by held-out stream

    def has_lam(self, lam: float) -> bool:
        return self.lam_range is not None and self.lam_range[0] <= lam < self.lam_range[1]


@dataclass(frozen=True, eq=False)
class Candidates:
    """Stages, layers and nodes that several candidates share, as the same object, are stored once."""

    method: str
    labels: tuple[str, ...]
    members: tuple[Candidate, ...]
    scored_rows: int  # how many rows stand behind each candidate's accuracy
    calibration: Floats | None = None  # training features, for ranges and rounding
    validation: Sample | None = None  # for the loss to quantization
    test: Sample | None = None  # for checking and reporting alone
    taxonomy: Taxonomy | None = None
    feature_names: tuple[str, ...] | None = None
    label_column: str | None = None
    lam: float | None = None  # the λ that the estimator was given
    balanced: bool = False
    notes: tuple[str, ...] = ()  # what the user should be told about training
    fill: Floats | None = None  # by feature: the value that a NaN stands for
    group_column: str | None = None
    ignored_columns: tuple[int, ...] = ()  # for files with no header: positions from 0, not counting the label
    weighted: bool = False  # training had class weights, balanced or by name
    data_hash: str | None = None  # of the training rows and their labels
    seed: int | None = None
    time_limit: float | None = None  # seconds, as training was given
    recordings: Recordings | None = None  # an excerpt of the training recordings
    calibration_groups: Ints | None = None  # by row; rows with one number stay on one side of a split
    calibration_is_rebuilt: bool = False  # from a projection, so those rows vary less than real ones
    teacher: SavedTeacher | None = None  # the user's own, if the model was distilled from one
    widest_bank: tuple[Stage, ...] = ()  # a front end for spare features, where no candidate may have it
    spare_classes: int = 0  # that a compile leaves room for
    best_with_unknown: QuantizedModel | None = None  # of a model of one class, for `predict`
    detector: Detector | None = None
    smoothing_votes: tuple[tuple[str, int], ...] = ()  # by label, if training had unbroken recordings to choose them
    for_onsets: "Candidates | None" = None  # trained on what `listen` hears, where that differs from the clips

    @property
    def n_features(self) -> int:
        return self.members[0].model.n_features

    @property
    def has_one_class(self) -> bool:
        return self.members[0].family == ONE_CLASS

    @property
    def recording_schema(self) -> RecordingSchema | None:
        return None if self.recordings is None else self.recordings.schema

    @property
    def front_ends(self) -> tuple[FrontEnd, ...]:
        """All that the stored rows have columns for."""
        front_ends = [member.model.input for member in self.members]
        if self.widest_bank:
            front_ends.append(Model(self.widest_bank).input)
        return tuple(dict.fromkeys(front_ends))

    @property
    def input_format(self) -> InputFormat:
        return self.members[0].model.input.format

    @property
    def input_facts(self) -> dict[str, float | None]:
        """What the model takes, for JSON."""
        return {"features": self.best.model.input.n_outputs, **self.input_format.facts}

    @property
    def input_range(self) -> InputRange | None:
        """Of the training data that it keeps, if any."""
        if self.calibration is None or self.calibration_is_rebuilt:
            return None
        return InputRange.of(self.front_ends[0].extents(Rows(self.calibration, recordings=self.recordings)))

    def calibration_of(self, front_end: FrontEnd) -> tuple[Rows, Ints | None]:
        """Training rows on which it can run, and their groups."""
        assert self.calibration is not None
        return front_end.calibration(self.calibration, self.calibration_groups, self.recordings)

    @property
    def takes_label_names(self) -> bool:
        return self.method == "imported" and set(self.labels) == set(map(str, range(len(self.labels))))

    @property
    def few_examples_warning(self) -> str | None:
        """For a model that was trained on recordings, whose validation rests on few answers."""
        if self.has_one_class or self.detector:
            return None
        if self.recordings is None or self.method == "imported" or not 0 < self.scored_rows < _ENOUGH_ANSWERS:
            return None
        accuracy = self.best.accuracy
        lowest = max(accuracy - 2 * standard_error(accuracy, self.scored_rows), 0)
        return (
            f"There are too few examples to trust the validation accuracy of {accuracy:.0%}: it rests on "
            f"{counted(self.scored_rows, 'answer')}. By chance alone the true figure may be {lowest:.0%}, and with "
            "other people or days far less. Record more, or test on new recordings."
        )

    @property
    def best(self) -> Candidate:
        """The candidate that answers `predict`: the most accurate that is not passed over; the smallest of equals."""
        if self.has_one_class:
            return max(self.members, key=lambda member: member.model.input.n_outputs)
        kept = [member for member in self.preferred if not member.is_passed_over] or self.preferred
        top = max(member.accuracy for member in kept)
        equals = (member for member in kept if member.accuracy == top)
        return min(equals, key=lambda member: member.model.n_weights)

    @property
    def preferred(self) -> tuple[Candidate, ...]:
        """Those at the λ that the estimator was given, if there are any, and otherwise all."""
        given = tuple(member for member in self.members if self.lam is not None and member.has_lam(self.lam))
        return given or self.members


def data_hash(*arrays: ArrayLike, labels: tuple[str, ...] = ()) -> str:
    """The start of a SHA-256, which depends on the values, and not on the file or the types that held them."""
    digest = hashlib.sha256("\0".join(labels).encode(errors="replace"))
    for array in arrays:
        digest.update(np.ascontiguousarray(array, dtype="<f4").data)
    return digest.hexdigest()[:16]
