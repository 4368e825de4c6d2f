"""Check that a loaded model keeps the IR's rules, so that a damaged file is never compiled."""

import numpy as np

from hcc.errors import InputError
from hcc.ir.candidates import Candidates
from hcc.ir.detection import DetectorFormat
from hcc.ir.recordings import Recordings, Samples
from hcc.ir.stage import require
from hcc.ir.taxonomy import Taxonomy


def validate(candidates: Candidates) -> None:
    try:
        _check(candidates)
    except (AttributeError, IndexError, TypeError, ValueError) as error:
        raise InputError(f"The model is damaged ({error}). Train it again, or restore the file.") from None


def _check(candidates: Candidates) -> None:
    labels = candidates.labels
    require(all(isinstance(label, str) for label in labels), "a label is not text")
    require(len(set(labels)) == len(labels), "its labels are not distinct")
    require(candidates.members, "it holds no candidate")
    require(len(labels) >= 2 or candidates.has_one_class or candidates.detector, "it needs two or more labels")
    features = candidates.n_features
    for member in candidates.members:
        member.model.check()
        require(0 <= member.accuracy <= 1, "an accuracy is not a fraction")
        require(member.model.n_classes == len(labels), "classes and labels differ in number")
        require(member.model.n_features == features, "its candidates take different features")
    for stage in candidates.widest_bank:
        stage.check()
    rows = candidates.calibration
    if rows is not None:
        require(rows.shape == (len(rows), features), "the calibration rows have the wrong shape")
        require(np.isfinite(rows).all(), "the calibration rows are not all finite")
        groups = candidates.calibration_groups
        require(groups is None or groups.shape == (len(rows),), "the calibration rows and groups differ in number")
    if candidates.fill is not None:
        require(candidates.fill.shape == (features,), "the fill values have the wrong shape")
    for sample in filter(None, (candidates.validation, candidates.test)):
        require(sample.features.shape == (len(sample.labels), features), "sample rows have the wrong shape")
    require(len({front_end.format for front_end in candidates.front_ends}) == 1, "its candidates' inputs differ")
    require(candidates.input_format.suits(_clips(candidates.recordings)), "its recordings are missing or damaged")
    if candidates.test is not None:
        require(candidates.input_format.suits(_clips(candidates.test.recordings)), "its test recordings are damaged")
    if candidates.validation is not None and any(front_end.needs_recordings for front_end in candidates.front_ends):
        require(candidates.validation.recordings, "its validation recordings are missing")
    require(bool(candidates.detector) == isinstance(candidates.input_format, DetectorFormat), "it is no whole detector")
    if candidates.detector:
        counts = {len(candidates.detector.weights), *(len(member.heard) for member in candidates.members)}
        require(counts == {len(candidates.detector.held_out)}, "its held-out streams are damaged")
    if candidates.for_onsets is not None:
        require(candidates.for_onsets.labels == labels, "its candidates for onsets have other labels")
        validate(candidates.for_onsets)
    if candidates.taxonomy is not None:
        _check_taxonomy(candidates.taxonomy, len(labels))


def _clips(recordings: Recordings | None) -> tuple[Samples, ...] | None:
    return None if recordings is None else recordings.clips


def _check_taxonomy(taxonomy: Taxonomy, n_classes: int) -> None:
    require(len(taxonomy.names) == len(taxonomy.parents) > n_classes, "the taxonomy lacks concepts")
    above = np.array(taxonomy.parents)
    above[-1] = len(above) - 1
    for _ in range(len(above).bit_length()):  # pointer jumping: in a tree, every concept ends at the root
        above = above[above]
    require(taxonomy.parents[-1] == -1 and (above == len(above) - 1).all(), "the taxonomy is no tree")
