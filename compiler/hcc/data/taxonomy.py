"""Join a user's taxonomy to the labels of the training rows. docs/taxonomies.md states the rules."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from difflib import get_close_matches
from typing import Any

from hcc.data.sheet import name_key
from hcc.data.spelling import lookalikes
from hcc.data.taxonomy_forms import NodePath, node_paths, second_parent, split_path
from hcc.errors import InputError
from hcc.ir.taxonomy import Taxonomy

_MOST_NAMED = 5


def labels_are_paths(labels: Sequence[str]) -> bool:
    """Two labels with the same start show a hierarchy. A lone "N/A" or "km/h" does not."""
    starts = [path[0] for path in map(split_path, labels) if len(path) > 1]
    return len(set(starts)) < len(starts)


def resolve_taxonomy(given: Any, labels: Sequence[str]) -> tuple[Taxonomy, tuple[str, ...]]:
    """The tree over these labels, and what the user should be told. With None, the labels themselves are the paths."""
    if given is None:
        homes = [split_path(label) or (label,) for label in labels]
        paths = node_paths([(*home, None, None) for home in homes])[0]
    else:
        paths, doubled = node_paths(given)
        if max(map(len, paths), default=0) < 2:
            raise InputError("the taxonomy puts no node under another. Fill in both its parents and its children.")
        homes = _find_nodes(paths, labels)
        if unexplained := {path[-1] for path in doubled} - {home[-1] for home in homes if home in doubled}:
            name = min(unexplained)
            raise second_parent(name, [path[-2] for path in sorted(doubled) if path[-1] == name])
    owners: dict[NodePath, str] = {}
    for label, home in zip(labels, homes, strict=True):
        if owners.setdefault(home, label) != label:
            raise InputError(
                f"the labels {owners[home]!r} and {label!r} name one node of the taxonomy. Use one of them."
            )

    inner = {home[:end] for home in homes for end in range(len(home))}
    if len({home[0] for home in homes}) == 1:
        inner.remove(())  # the taxonomy has a root of its own
    ordered = sorted(inner, reverse=True)  # so that the order of a file's rows changes nothing, and the root is last
    concepts = {path: len(labels) + index for index, path in enumerate(ordered)}
    parents = [concepts[home if home in inner else home[:-1]] for home in homes]
    taxonomy = Taxonomy(
        names=(*labels, *(path[-1] if path else "root" for path in ordered)),
        parents=(*parents, *(concepts[path[:-1]] for path in ordered[:-1]), -1),
    )

    notes = []
    branching = {path[:-1] for path in paths}
    if unused := [path[-1] for path in paths if path not in branching and path not in owners]:
        notes.append(f"Leaves of the taxonomy with no training rows are never predicted: {_some(unused)}.")
    if labelled := [label for home, label in owners.items() if home in inner]:
        notes.append(f"Rows labelled at an inner node form a class of their own under it: {_some(labelled)}.")
    if given is not None and () in inner:  # in an edge list, this is how a misspelt parent shows
        tops = sorted({home[0] for home in homes})
        notes.append(f"Nodes of the taxonomy that have no parent were joined under one root: {_some(tops)}.")
    for spellings in lookalikes(["/".join(path) for path in ordered[::-1]])[:1]:
        notes.append(f"Nodes of the taxonomy that look alike are kept apart: {_some(list(spellings))}.")
    return taxonomy, tuple(notes)


def _find_nodes(paths: list[NodePath], labels: Sequence[str]) -> list[NodePath]:
    """A label is a node's name or the end of its path: as written or, failing that, in any case and spacing."""
    spellings: tuple[Callable[[str], str], ...] = (str.strip, _loose)
    by_name: dict[tuple[int, str], list[NodePath]] = defaultdict(list)
    for path in paths:
        for kind, spell in enumerate(spellings):
            by_name[kind, spell(path[-1])].append(path)

    def find(label: str) -> NodePath | None:
        for kind, spell in enumerate(spellings):
            for steps in filter(None, ((spell(label),), tuple(map(spell, split_path(label))))):
                found = [p for p in by_name[kind, steps[-1]] if tuple(map(spell, p[-len(steps) :])) == steps]
                whole = [p for p in found if len(p) == len(steps) and (len(p) > 1 or p not in branching)]
                found = whole or [p for p in found if p not in branching] or found
                if len(found) > 1:
                    raise second_parent(found[0][-1], [("the top", *path)[-2] for path in found])
                if found:
                    return found[0]
        return None

    branching = {path[:-1] for path in paths}
    homes = list(map(find, labels))
    if unknown := [label for label, home in zip(labels, homes, strict=True) if home is None]:
        near = get_close_matches(unknown[0], sorted(path[-1] for path in set(paths) - set(homes))[:20_000], n=1)
        hint = f" (it has {near[0]!r})" if near else ""
        raise InputError(f"labels that the taxonomy lacks: {_some(unknown)}{hint}. Add them, or correct the spelling.")
    return [home for home in homes if home is not None]


def _loose(name: str) -> str:
    return name_key(name).removesuffix(".0")


def _some(names: list[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(map(repr, names[:_MOST_NAMED])) + more
