"""How long work tells its caller where it stands."""

from typing import Protocol


class Progress(Protocol):
    def __call__(self, stage: str, done: float, total: float) -> None:
        """Report that `done` of the `total` units of the named stage are finished."""


def silent(stage: str, done: float, total: float) -> None:
    """The `Progress` that shows nothing."""
