"""A trainer's input (`Problem`) and output (`Fitted`)."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from hcc.fitting.splits import Fold
from hcc.ir.arrays import Floats, Ints
from hcc.ir.candidates import Candidate
from hcc.ir.scoring import row_weights
from hcc.ir.stage import Stage
from hcc.ir.taxonomy import Taxonomy
from hcc.train.jobs import Runner

_MAX_ANSWER_ROWS = 5_000


@dataclass(frozen=True)
class Problem:
    """Score candidates on the `folds`' held-out rows, then fit the final weights on `final_rows`.

    Large data has one fold and small data several. Where the user gave validation rows, they are the one fold's
    held-out rows and are not among `final_rows`.
    """

    features: Floats  # float32
    classes: Ints
    labels: tuple[str, ...]
    groups: Ints | None
    folds: tuple[Fold, ...]
    final_rows: Ints
    balanced: bool = False
    seed: int = 0
    runner: Runner = field(default_factory=Runner)
    class_weights: Floats | None = None  # the user's own, one for each class
    feature_names: tuple[str, ...] | None = None
    log_floors: Floats | None = None  # if set, `features` are `pseudo_log(raw_features, log_floors)`
    raw_features: Floats | None = None
    learned_taxonomy: Taxonomy | None = None  # by the first fit, where an estimator is fitted twice

    @property
    def n_classes(self) -> int:
        return len(self.labels)

    @cached_property
    def row_weights(self) -> Floats:
        """How much each row counts in fitting."""
        return self.weigh(self.classes)

    @cached_property
    def scored_rows(self) -> Ints:
        """The held-out rows of all folds, in the folds' order."""
        return np.concatenate([fold.held_out for fold in self.folds])

    @cached_property
    def scored_weights(self) -> Floats:
        """Each scored row's share of an accuracy."""
        weights = self.weigh(self.classes[self.scored_rows])
        shares: Floats = weights / weights.sum()
        return shares

    @cached_property
    def portable(self) -> "Problem":
        """A copy that can be pickled for a worker process: it has no progress callback."""
        return replace(self, runner=Runner(), raw_features=None)

    def raw(self, rows: Ints) -> Floats:
        """The rows' features as the user gave them."""
        return (self.features if self.raw_features is None else self.raw_features)[rows]

    def answer_rows(self, fold: Fold) -> Ints:
        """The held-out rows that confidence is calibrated on: all, or a random sample if they are very many."""
        if len(fold.held_out) <= _MAX_ANSWER_ROWS:
            return fold.held_out
        shuffled: Ints = np.random.default_rng(self.seed).permutation(fold.held_out)
        return shuffled[:_MAX_ANSWER_ROWS]

    def weigh(self, classes: Ints) -> Floats:
        """Weights with a mean of one, for rows of these classes."""
        if self.class_weights is None:
            return row_weights(classes, self.balanced)
        weights: Floats = self.class_weights[classes] / self.class_weights[classes].mean()
        return weights

    def accuracy(self, predicted: Ints) -> float:
        """Score the classes predicted for `scored_rows`."""
        truth = self.classes[self.scored_rows]
        return float(np.average(predicted == truth, weights=self.weigh(truth)))


@dataclass(frozen=True)
class Fitted:
    members: tuple[Candidate, ...]
    taxonomy: Taxonomy | None = None
    notes: tuple[str, ...] = ()
    widest_bank: tuple[Stage, ...] = ()
