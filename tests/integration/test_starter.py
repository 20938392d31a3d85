"""The bundled model and atlas, with the real speech detector."""

from collections import Counter
from itertools import chain

import numpy as np
import pytest
import soundfile
import soxr

import sopd
from helpers import (
    RATE,
    ROOT,
    assert_demo_is_labelled_rightly,
    run_json,
    silence,
    spans,
    tone,
)
from sopd.audio.stream import AudioStream
from sopd.config.reading import load_config
from sopd.host import calls
from sopd.host.host import Host
from sopd_plugins.embedders.resnetse34l.plugin import ResNet


def test_the_demo_labels_both_voices_rightly():
    events = run_json("demo")
    assert_demo_is_labelled_rightly(events)
    assert (events[0]["type"], events[-1]["type"]) == ("stream_start", "stream_end")


def test_the_top_split_is_gender():
    (summary,) = run_json("inspect")
    top = {p["labels"]["gender"]: p["score"] for p in summary["patterns"] if p["parent"] is None}
    assert set(top) == {"female", "male"}
    assert min(top.values()) >= 0.9


@pytest.mark.parametrize(
    ("name", "sha256"),
    [
        ("starter-1", "96a449536071c898"),
        ("starter-2", "72581aad9e110807"),
        ("starter-3", "41f00dc0ccee8be8"),
    ],
)
def test_bundled_weights_keep_their_bytes_since_atlases_depend_on_them(name, sha256):
    assert ResNet(name).sopd_identify().fingerprint.startswith(sha256)


def test_the_model_and_atlas_fit_in_20_megabytes():
    files = [*ROOT.glob("sopd/assets/*.sopd"), *ROOT.glob("plugins/sopd_plugins/*/*/*.safetensors")]
    assert len(files) >= 2
    assert sum(file.stat().st_size for file in files) <= 20_000_000


def noise(slope, level):
    spectrum = np.fft.rfft(np.random.default_rng(0).normal(size=20 * RATE))
    samples = np.fft.irfft(spectrum * np.arange(200.0, 200 + len(spectrum)) ** slope)
    return samples * level / samples.std()


NOT_SPEECH = {
    **{f"{count} samples": noise(0, 0.1)[:count] for count in (0, 1, 256, 1600)},
    "digital silence": silence(10),
    "constant": silence(10) + 0.5,
    "hum": tone(50, 10) + tone(150, 10),
    "NaN": silence(10) * np.nan,
    "infinity": silence(10) + np.inf,
    **{f"noise {s} at {v}": noise(s, v) for s in (0, -0.5, -1) for v in (0.002, 0.05, 0.4)},
}


@pytest.mark.parametrize("name", NOT_SPEECH)
def test_silence_and_noise_give_no_recognition(name):
    events = sopd.analyze(NOT_SPEECH[name], rate=RATE)
    assert [event["type"] for event in events] == ["stream_start", "stream_end"]


@pytest.mark.parametrize("start", [0.7, 3.5, 6, 10.4, 14])
def test_one_second_of_speech_gives_one_recognition(speech, start):
    second = speech[round(start * RATE) :][:RATE]
    assert len(spans(sopd.analyze(second, rate=RATE))) == 1
    assert (
        len(spans(sopd.analyze(np.concatenate([silence(2), second, silence(2)]), rate=RATE))) == 1
    )


@pytest.mark.parametrize(
    ("format_", "subtype", "rate", "channels"),
    [
        ("WAV", "PCM_24", 96000, [1, 1]),
        ("WAV", "FLOAT", 44100, [0, 1]),
        ("WAV", "ULAW", 8000, [1]),
        ("WAVEX", "PCM_16", 48000, [0, 0, 1, 0, 0, 0]),
        ("FLAC", "PCM_16", 22050, [0.05]),
        ("MP3", "MPEG_LAYER_III", 44100, [1, 1]),
        ("OGG", "VORBIS", 32000, [1]),
        ("OGG", "OPUS", 48000, [1]),
        ("AIFF", "PCM_16", 11025, [1]),
    ],
)
def test_every_format_gives_the_plain_files_labels(
    speech, tmp_path, format_, subtype, rate, channels
):
    path = tmp_path / "any name.raw"
    soundfile.write(
        path, np.outer(soxr.resample(speech, RATE, rate), channels), rate, subtype, format=format_
    )
    assert_demo_is_labelled_rightly(sopd.analyze(path))


def test_a_stray_nan_changes_no_label(speech):
    spoilt = speech.copy()
    spoilt[::20_000] = np.nan
    assert_demo_is_labelled_rightly(sopd.analyze(spoilt, rate=RATE))


def test_speech_is_found_as_well_after_an_hour(speech):
    turn = np.concatenate([speech, silence(30)])[: 30 * RATE] + noise(-0.5, 0.01)[
        : 15 * RATE
    ].repeat(2)
    config = load_config()
    stream = AudioStream("hour", RATE, config, calls.Detector.of(Host(config)))
    decisions = (stream.decide() for _ in range(120) if stream.hold(turn))
    found = chain(chain.from_iterable(decisions), stream.flush())
    counts = Counter(each.start // 30 for each in found if isinstance(each, sopd.Window))
    assert min(counts[minute] for minute in range(120)) >= counts[0] - 1 >= 7
