"""Every type that is saved, by the name that it has in files, and every extra of `--with`.

A stage or an extra is found by itself, and saved under its class's name. These names and the saved field names are the
file format: to rename one, add it to `_RENAMED` or to SAVED_FIELDS.
"""

import importlib
import pkgutil
from collections.abc import Iterator
from dataclasses import is_dataclass
from functools import cache
from typing import TypeVar

from hcc import decisions, extras, stages
from hcc.decisions.learner import Embedding, Learner
from hcc.decisions.novelty import NoiseNetwork, NoveltyDetector
from hcc.decisions.onset_detector import OnsetDetector
from hcc.extras.extra import Extra
from hcc.ir.candidates import Candidate, Candidates, Sample
from hcc.ir.confidence import ConfidenceCurve, HeldOutAnswers
from hcc.ir.detection import Detector, DetectorFormat, Heard, Rest
from hcc.ir.input_range import InputRange
from hcc.ir.layer import Grid, Layer, QuantizedLayer
from hcc.ir.listening import Event, Piece, Stream
from hcc.ir.model import Model, QuantizedModel
from hcc.ir.peaks import HopScores, PeakPicker
from hcc.ir.recordings import Recordings, RecordingSchema, Span
from hcc.ir.signal_format import SignalFormat
from hcc.ir.stage import Decision, QuantizedStage, Stage
from hcc.ir.taxonomy import Taxonomy
from hcc.ir.teacher import SavedTeacher
from hcc.stages.activation import Activation, QuantizedActivation
from hcc.stages.bank.features import Filters
from hcc.stages.bank.fixed_filters import FixedFilters
from hcc.stages.beam.tree import BeamTree
from hcc.stages.convolution import ConvolutionShape
from hcc.stages.forest.leaves import LeafScores
from hcc.stages.forest.trees import Trees
from hcc.stages.hierarchy.node import Node
from hcc.stages.hierarchy.rescoring import BeamScore, Rescoring
from hcc.stages.hierarchy.scales import Gains
from hcc.stages.nodes.argmax import Argmax
from hcc.stages.nodes.committee import Committee, QuantizedCommittee
from hcc.stages.nodes.ddag import Ddag
from hcc.stages.nodes.split import Split
from hcc.stages.nodes.vote import Vote
from hcc.stages.stream.levels import LevelScale

_Kind = TypeVar("_Kind")

# The saved types that are neither a stage, a node nor an extra.
_PARTS: tuple[type, ...] = (
    *(Candidates, Candidate, HeldOutAnswers, SavedTeacher, Taxonomy, Sample, InputRange),
    *(Recordings, RecordingSchema, Span, SignalFormat, LevelScale, Filters, FixedFilters),
    *(Stream, Event, Piece, DetectorFormat, Detector, Rest, PeakPicker, Heard, HopScores),
    *(Model, QuantizedModel, Layer, QuantizedLayer, Grid),
    *(Activation, QuantizedActivation, ConvolutionShape),
    *(Gains, Rescoring, BeamScore, BeamTree, Trees, LeafScores),
    *(ConfidenceCurve, NoveltyDetector, NoiseNetwork, OnsetDetector, Embedding, Learner),
)
_RENAMED: dict[type, str] = {QuantizedCommittee: "IntegerCommittee"}

# The saved name of each field that is called otherwise in the code. An entry holds for subclasses too.
SAVED_FIELDS: dict[type, dict[str, str]] = {
    Split: {"hyperplane": "row"},
    **{kind: {"hyperplanes": "rows"} for kind in (Ddag, Vote, Argmax)},
    Committee: {"grandchildren": "advisers", "weights": "mix", "biases": "mix_biases", "score_weight": "margin_weight"},
}


def saved_types() -> dict[str, type]:
    bases: tuple[type, ...] = Stage, QuantizedStage, Node, Extra
    kinds = list(_PARTS)
    for base in bases:
        kinds += _kinds_of(base)
    return {_RENAMED.get(kind, kind.__name__): kind for kind in kinds}


def extra_kinds() -> dict[str, type[Extra]]:
    """By name, in the order that a build has them: decisions last."""
    kinds = sorted(_kinds_of(Extra), key=lambda kind: (issubclass(kind, Decision), kind.name))  # type: ignore[type-abstract]
    return {kind.name: kind for kind in kinds}


def _kinds_of(base: type[_Kind]) -> Iterator[type[_Kind]]:
    _import_all_kinds()
    for kind in base.__subclasses__():
        if is_dataclass(kind):
            yield kind
        yield from _kinds_of(kind)


@cache
def _import_all_kinds() -> None:
    for package in stages, extras, decisions:
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            importlib.import_module(module.name)
