"""What a hierarchy keeps so that a beam can follow it."""

from dataclasses import dataclass

from hcc.ir.confidence import HeldOutAnswers
from hcc.ir.layer import Layer
from hcc.ir.stage import require


@dataclass(frozen=True, eq=False)
class BeamScore:
    """How a beam of one width did on held-out rows."""

    width: int
    accuracy: float
    held_out: HeldOutAnswers | None


@dataclass(frozen=True, eq=False)
class Rescoring:
    """One hyperplane a class, over the hierarchy's inputs. Hierarchies cut from one tree share it."""

    layer: Layer
    scores: tuple[BeamScore, ...]  # on the whole tree, the narrowest beam first
    one_vs_rest: bool = False  # each of the tree's hyperplanes tells its child from all other classes
    largest_subtree: int = 0  # classes; up to this many, the beam scores them all and does not descend

    def check(self, n_classes: int, n_inputs: int) -> None:
        is_valid = self.layer.is_valid and self.layer.weights.shape == (n_classes, n_inputs)
        require(is_valid and self.scores[0].width == 2, "the second scoring is malformed")
