import numpy as np
import pytest

from hcc.ir.listening import Answer, Event, Piece, Stream, tally

EVENTS = Event(10, 20, "a"), Event(22, 30, "b"), Event(60, 70, "a"), Event(90, 95, "b")
STREAMS = Stream("one", np.zeros((100, 1)), EVENTS), Stream("two", np.zeros((80, 1)))


def test_an_event_takes_its_first_answer_and_any_other_is_a_false_alarm():
    # Too early; of the later open event; just in time; a second answer; wrong; and just too late.
    said = [Answer(9, "a"), Answer(25, "b"), Answer(29, "a"), Answer(31, "b"), Answer(60, "b"), Answer(105, "b")]
    score = tally(STREAMS, [said, [Answer(3, "a")]], rate=10)
    assert score.was_hit.tolist() == [True, True, False, False]
    assert [(stream, answer.at) for stream, answer in score.false_alarms] == [(0, 9), (0, 31), (0, 105), (1, 3)]
    assert score.wrong_classes == ((0, EVENTS[2], said[4]),)
    assert score.misses == ((0, EVENTS[3]),)
    assert (score.hit_rate, score.wrong_rate, score.median_delay_seconds) == (0.5, 0.25, -0.5)
    assert (score.hours, score.false_alarms_per_hour) == pytest.approx((0.005, 800))


def test_without_a_rate_an_answer_may_be_late_by_the_median_event():
    score = tally(STREAMS, [[Answer(28, "a"), Answer(39, "b")], []], rate=None)
    assert score.was_hit.tolist() == [True, False, False, False]
    assert (score.hours, score.false_alarms_per_hour, score.median_delay_seconds) == (None, None, None)


def test_a_position_in_laid_clips_is_found_in_its_clip():
    stream = Stream("clips", np.zeros((100, 1)), pieces=(Piece(0, "a.wav", -10), Piece(50, "b.wav", 200)))
    assert [stream.place(at) for at in (3, 14, 53)] == [("a.wav", 0), ("a.wav", 4), ("b.wav", 203)]
    assert STREAMS[0].place(7) == ("one", 7)
