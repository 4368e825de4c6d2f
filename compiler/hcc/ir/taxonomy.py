"""The tree of concepts above a model's classes."""

from dataclasses import dataclass


@dataclass(frozen=True, eq=False)
class Taxonomy:
    """Concepts 0 to n_classes - 1 are the classes. The inner concepts follow, and the root is the last.

    It is the tree as the user gave it, single-child chains included, less the leaves that had no rows.
    """

    names: tuple[str, ...]
    parents: tuple[int, ...]  # -1 for the root

    def lineage(self, concept: int) -> list[int]:
        """The concept, then its ancestors up to the root."""
        line = [concept]
        while self.parents[line[-1]] >= 0:
            line.append(self.parents[line[-1]])
        return line
