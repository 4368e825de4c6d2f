"""`hcc train --detect`: fit a detector, and show how it does on streams."""

import shlex
from dataclasses import replace

from hcc import limits
from hcc.cli.console import note, print_json, progress_bars, show_facts, warn
from hcc.cli.summary import listening_facts
from hcc.cli.train_data import report
from hcc.cli.train_job import TrainJob
from hcc.cli.train_summary import budget_option
from hcc.data.dataset import read_recording_data
from hcc.data.recordings.background import NEEDS_RATE
from hcc.data.recordings.detector_rows import streams_within, table_of
from hcc.data.recordings.laying import described, laid_streams
from hcc.data.recordings.takes import Take, takes_of
from hcc.decisions.detection import threshold_findings
from hcc.errors import InputError, counted
from hcc.ir.candidates import Candidates
from hcc.ir.detection import detector_format
from hcc.ir.listening import Listening, length_text
from hcc.ir.recordings import Recordings
from hcc.pipeline.model_file import save_model
from hcc.train.detection.checks import check_corpus
from hcc.train.detection.corpus import Corpus
from hcc.train.detection.estimator import EventDetector, score_of


def train_detector(job: TrainJob) -> None:
    with progress_bars() as progress:
        parts = read_recording_data(job.data, job.options, progress)
    for part in parts.with_background:
        report(part)
    schema = parts.training.schema
    if not schema.rate:
        raise InputError(NEEDS_RATE)
    events = set(parts.training.labels or ()) - set(schema.background_labels)

    def takes(labelled: Recordings | None, background: Recordings | None = None) -> list[Take]:
        own = takes_of(labelled, events) if labelled else []
        return own + (takes_of(background, ()) if background else [])

    corpus = Corpus.of(takes(parts.training, parts.background))
    check_corpus(corpus, schema)
    job.check_labels(events)
    corpus, test = corpus.with_test(takes(parts.test, parts.test_background), job.seed)
    model = EventDetector(schema.rate, background_label=job.options.background_label, **job.settings)
    with progress_bars() as progress:
        runner = replace(job.runner, progress=progress)
        model._fit(corpus.takes, takes(parts.validation) or None, schema, schema.full_scale, runner)

    candidates = model.candidates_
    signal = detector_format(candidates.input_format)
    streams = tuple(laid_streams(test, signal, seed=0))
    kept = streams_within(streams, limits.MAX_TEST_VALUES)
    save_model(
        model, job.output, test=table_of(kept, schema, signal) if job.keeps_rows else None, keep_rows=job.keeps_rows
    )
    for text in candidates.notes:
        note(text)
    if job.keeps_rows and kept != streams:
        length = length_text(sum(len(stream.samples) for stream in kept) / signal.hertz / 3600)
        note(f"The model keeps {length} of the test streams. Compile with --test and --test-background to check all.")
    _show(job, corpus, candidates, Listening(streams, score_of(candidates, streams), described(streams)))


def _show(job: TrainJob, corpus: Corpus, candidates: Candidates, listening: Listening) -> None:
    signal = detector_format(candidates.input_format)
    threshold = threshold_findings(candidates, candidates.best)
    for text in threshold.warnings:
        warn(text)
    if job.as_json:
        print_json(
            {
                "method": candidates.method,
                "classes": len(candidates.labels),
                **signal.facts,
                "candidates": len(candidates.members),
                "validation_accuracy": candidates.best.accuracy,
                **threshold.facts,
                **listening.score.facts,
                "hits_by_class": listening.hits_by_class,
                "model": str(job.output),
                "feature_names": candidates.feature_names,
            }
        )
        return
    events = f"{len(corpus.events):,} events of {counted(len(candidates.labels), 'class')}"
    background = length_text(corpus.background_samples / signal.hertz / 3600)
    options = f"{budget_option(candidates)} --false-alarms {threshold.facts['false_alarms_wanted']:g}"
    if not job.keeps_rows:
        options += " --data DATA --test DATA"
    lines = [
        ("data", f"{events} and {background} of background; {signal}"),
        ("candidates", f"{len(candidates.members)} networks; these figures are the best one's"),
        ("threshold", threshold.text),
        *((title.lower(), text) for title, text in listening_facts(listening, "test", "the float model")),
        ("next", f"hcc compile {shlex.quote(str(job.output))}{options}"),
    ]
    show_facts(f"Trained {job.output} (detect)", lines)
