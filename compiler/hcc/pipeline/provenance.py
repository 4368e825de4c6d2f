"""The lines of a generated file's banner that say which data made it, and how well it did."""

import re

from hcc.errors import counted
from hcc.ir.candidates import Candidates, data_hash
from hcc.ir.compiled import FrontierPoint, Parity


def with_provenance(source: str, candidates: Candidates, chosen: FrontierPoint, parity: Parity) -> str:
    """Only comments are added, so every check made before still holds."""
    facts = {"Data": _data(candidates), "Trained": _training(candidates), "Result": _result(candidates, chosen, parity)}
    lines = "".join(f" * {title + ':':8} {text}\n" for title, text in facts.items() if text)
    return re.sub(r"(?m)^ \* Options:.*\n", lambda options: options[0] + lines, source, count=1)


def _training(candidates: Candidates) -> str:
    if candidates.seed is None:
        return ""
    how = "--detect" if candidates.detector else f"--method {candidates.method}"
    flags = f"{how} --seed {candidates.seed}"
    if candidates.time_limit is not None:
        flags += f" --time-limit {candidates.time_limit:g}"
    return flags


def _result(candidates: Candidates, chosen: FrontierPoint, parity: Parity) -> str:
    if parity.listening and (score := parity.listening.score).n_events:
        alarms = counted(len(score.false_alarms), "false alarm")
        length = score.length_text
        return f"listen hits {score.hit_rate:.2%} of {score.n_events:,} {parity.origin} events; {alarms} in {length}"
    accuracies = []
    if parity.is_labelled:
        accuracies.append(f"{parity.accuracy:.2%} on {len(parity.truth):,} {parity.rows_name}")
    if candidates.scored_rows and parity.origin == "test":
        accuracies.append(f"an estimated {chosen.validation_accuracy:.1%} in validation")
    return f"accuracy {'; '.join(accuracies)}" if accuracies else ""


def _data(candidates: Candidates) -> str:
    if candidates.data_hash is not None:
        return f"hash {candidates.data_hash}, of the training rows and their labels"
    assert candidates.calibration is not None
    return f"hash {data_hash(candidates.calibration)}, of the calibration rows"
