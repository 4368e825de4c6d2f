"""What the modes of `hcc train` share: their settings, their checks of the data, and how they end."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hcc.cli.console import note, one_line, print_json, warn
from hcc.cli.train_summary import show_summary
from hcc.data.dataset import DataOptions
from hcc.data.parts import Parts
from hcc.data.schema import Table
from hcc.data.taxonomy import resolve_taxonomy
from hcc.errors import InputError, listed
from hcc.pipeline.model_file import save_model
from hcc.suspects.search import worst_in_a_line
from hcc.train.assessment import assess
from hcc.train.jobs import Runner


@dataclass(frozen=True, kw_only=True)
class TrainJob:
    runner: Runner
    data: list[Path]
    options: DataOptions
    settings: dict[str, Any]  # that every estimator takes
    taxonomy: Any
    teacher: Any
    output: Path
    keeps_rows: bool
    as_json: bool

    @property
    def seed(self) -> int:
        return int(self.settings["random_state"])

    def check_labels(self, labels: Iterable[str]) -> None:
        """So that a fault is named before the long work."""
        known = tuple(sorted(set(labels)))
        weights = self.settings["class_weight"]
        if isinstance(weights, dict) and (unknown := [name for name in weights if name not in known]):
            raise InputError(
                f"A weight was given for {unknown[0]!r}, which is no class. The classes are {listed(known)}."
            )
        if self.taxonomy is not None:
            resolve_taxonomy(self.taxonomy, known)

    def name_suspects(self, parts: Parts[Any]) -> None:
        if line := worst_in_a_line(parts, self.options.window, self.runner.deadline):
            note(one_line(line))

    def finish(
        self,
        model: Any,
        test: Table | None,
        kept: Table | None,
        class_sizes: Counter[str],
        size: str,
        is_held_out: bool,
    ) -> None:
        """Save a classifier with the `kept` part of its test rows, and show how it does on all."""
        candidates = model.candidates_
        result = assess(candidates, test, class_sizes)
        save_model(model, self.output, test=kept, keep_rows=self.keeps_rows)
        for text in candidates.notes + (kept.notes if kept else ()):
            note(text)
        for text in result.warnings:
            warn(text)
        if self.teacher is not None and not self.options.test:
            warn("A teacher that was fitted on this file saw the held-out rows, so they flatter the model. Use --test.")
        if self.as_json:
            print_json(result.facts | {"model": str(self.output), "feature_names": candidates.feature_names})
        else:
            show_summary(result, candidates, self.output, size, held_out=is_held_out, no_rows=not self.keeps_rows)
