"""The worker lets the detector begin on live audio, and does other work before it finishes."""

from dataclasses import replace
from itertools import islice
from threading import Event

import numpy as np
import pytest

import sopd
from helpers import chunk, of_type, pushed, silence, spans, tone
from sopd.config.reading import load_config
from sopd.daemon.guard import Guard
from sopd.daemon.inbox import Inbox, Queue
from sopd.daemon.worker import Worker
from sopd.host.calls import Detector
from sopd.pipeline.engine import Engine
from sopd.pipeline.pipeline import Pipeline


class Eager:
    """Takes any sound for speech, and counts the calls that it had begun on."""

    def __init__(self, fails_at=None):
        self.begun = self.finished = self.most_at_once = 0
        self._fails_at = fails_at

    @sopd.hookimpl
    def sopd_prefetch_frames(self, frames, state):
        self.begun += 1
        if self.begun == self._fails_at:
            raise RuntimeError("out of luck")
        state["begun"] = frames.copy()
        self.most_at_once = max(self.most_at_once, self.begun - self.finished)

    @sopd.hookimpl
    def sopd_detect_speech(self, frames, state):
        if "begun" in state:
            self.finished += 1
            np.testing.assert_array_equal(state.pop("begun"), frames)
        return (frames.std(axis=1) > 0.01).astype(float)


class Wrapper:
    @sopd.hookimpl(wrapper=True)
    def sopd_detect_speech(self):
        return (yield)


class Trickle(Inbox):
    """Each stream's next few chunks arrive before each of the worker's rounds."""

    def __init__(self, streams):
        super().__init__()
        self._senders = [(iter(chunks), Queue()) for chunks in streams]
        self._random = np.random.default_rng(0)

    def wait(self, timeout):
        for chunks, queue in self._senders:
            for each in islice(chunks, self._random.integers(1, 4)):
                self.put(each, queue)
        return super().wait(timeout)


def pipeline_with(tones, detector, *others, **options):
    engine = Engine(load_config(tones))
    engine.detect = Detector(engine.host.adopt("eager", detector))
    for other in others:
        engine.host.adopt("other", other)
    return Pipeline(engine, **options)


def worked(tones, detector, streams, *others):
    """The events that a worker publishes for some streams, which are lists of chunks."""
    guard, inbox, events, done = Guard(10), Trickle(streams), [], Event()
    pipeline = pipeline_with(tones, detector, *others, perform=guard.perform)
    done.set()
    Worker(pipeline, inbox, guard, events.extend).run(done)
    return [event.as_dict() for event in events]


def talk(name, random, live=True):
    parts = [
        part
        for hertz in random.choice([240, 3040], 3)
        for part in (tone(hertz, random.uniform(0.5, 6)), silence(random.uniform(0.1, 3)))
    ]
    pieces = chunk(*parts, stream=name).pieces(random.uniform(0.02, 0.9))
    return [replace(each, live=live, meta={"n": n // 7}) for n, each in enumerate(pieces)]


@pytest.mark.parametrize("seed", range(5))
def test_each_stream_gets_the_events_that_it_would_get_alone(tones, seed):
    random, detector = np.random.default_rng(seed), Eager()
    streams = [talk(name, random, live=name != "file") for name in ("a", "b", "c", "file")]
    events = worked(tones, detector, streams)
    assert detector.begun == detector.finished > detector.most_at_once > 1
    for chunks in streams:
        alone = pushed(pipeline_with(tones, Eager()), *chunks)
        assert spans(alone)
        assert [event for event in events if event["stream"] == chunks[0].stream] == alone


def test_a_detector_that_fails_to_begin_is_not_asked_again_and_loses_no_audio(tones):
    chunks = list(replace(chunk(tone(240, 12)), live=True).pieces(0.1))
    events = worked(tones, detector := Eager(fails_at=3), [chunks])
    (error,) = of_type("error", events)
    assert "eager failed in sopd_prefetch_frames" in error["message"]
    assert (detector.begun, of_type("gap", events)) == (3, [])
    assert spans(events) == spans(pushed(pipeline_with(tones, Eager()), *chunks))


def test_a_wrapped_detector_begins_nothing_because_the_wrapper_may_change_the_frames(tones):
    events = worked(tones, detector := Eager(), [talk("a", np.random.default_rng(0))], Wrapper())
    assert spans(events)
    assert detector.begun == 0
