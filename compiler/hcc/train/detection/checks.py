"""Refuse data from which no detector can be trained, or no threshold set."""

import shlex
from collections import Counter

from hcc import limits
from hcc.data.recordings.background import WHAT_TO_RECORD
from hcc.errors import InputError, listed
from hcc.ir.listening import length_text
from hcc.ir.recordings import RecordingSchema
from hcc.stages.event_scores import MOST_EVENT_CLASSES
from hcc.train.detection.corpus import Corpus

_FEWEST_EVENTS = 5  # of a class
_LEAST_BACKGROUND = 10  # times the median event
_LONGEST_EVENT = 60  # seconds


def check_corpus(corpus: Corpus, schema: RecordingSchema) -> None:
    assert schema.rate
    counts = Counter(event.label for event in corpus.events)
    if not counts:
        raise InputError("The recordings hold only background. Add clips or labelled spans of the events to find.")
    limits.require_at_most(len(counts), MOST_EVENT_CLASSES, "classes of event", "Check the labels, or merge classes.")
    lengths = sorted(event.end - event.start for event in corpus.events)
    if not corpus.background_samples:
        raise InputError(
            f"There is no background: every sample belongs to one of {listed(corpus.labels)}. {WHAT_TO_RECORD}"
        )
    if corpus.background_samples < _LEAST_BACKGROUND * lengths[len(lengths) // 2]:
        length = length_text(corpus.background_samples / schema.rate / 3600)
        raise InputError(f"There are only {length} of background. {WHAT_TO_RECORD}")
    for event in corpus.events:
        if event.end - event.start > _LONGEST_EVENT * schema.rate:
            raise InputError(
                f"A span of {event.label!r} lasts {length_text((event.end - event.start) / schema.rate / 3600)}, too "
                f"long for one event. If it is background, add --background-label {shlex.quote(event.label)}. "
                "If it holds many events, label each. For a state that lasts, train with --window in place of --detect."
            )
    if rare := sorted(label for label, count in counts.items() if count < _FEWEST_EVENTS):
        raise InputError(
            f"There are fewer than {_FEWEST_EVENTS} events of {listed(rare)}. Record more: 30 of each are a start. "
            "If a file holds many events, label each with a span."
        )


def check_split(training: Corpus, held_out: Corpus, labels: tuple[str, ...]) -> list[str]:
    """Gives notes for the user."""
    if lost := sorted(set(labels) - set(training.labels)):
        raise InputError(
            f"Every event of {listed(lost)} lies in the last quarter of its recording, which is held out. "
            "Record the classes in turn, or give --validation recordings."
        )
    if not held_out.events:
        raise InputError("No event could be held out, to set the threshold on. Record more, or give --validation.")
    if not (training.background_samples and held_out.background_samples):
        raise InputError(f"The background cannot be split between training and validation. {WHAT_TO_RECORD}")
    if unseen := sorted(set(labels) - set(held_out.labels)):
        return [f"No held-out event has the class {listed(unseen)}, so the hit rate says nothing of it."]
    return []
