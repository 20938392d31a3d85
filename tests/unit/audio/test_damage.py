"""Files that are damaged, joined, cut short or unusually laid out."""

import io
import struct

import av
import numpy as np
import pytest
import soundfile
import soxr

import sopd
from helpers import RATE
from sopd.audio.files import read_chunks

FORMS = {
    "mp3": ("mp3", "libmp3lame", 44_100),
    "aac": ("adts", "aac", 16_000),
    "ac3": ("ac3", "ac3", 32_000),
    "m4a": ("ipod", "aac", 16_000),
    "opus": ("ogg", "libopus", 48_000),
    "webm": ("webm", "libopus", 48_000),
    "flac": ("flac", "flac", 44_100),
    "ts": ("mpegts", "mp2", 32_000),
    "flv": ("flv", "aac", 16_000),
    "wav": ("wav", "pcm_s16le", 16_000),
}


def mux(file, track, samples, start=0):
    frame = av.AudioFrame.from_ndarray(
        soxr.resample(samples, RATE, track.codec_context.sample_rate)[None], "flt", "mono"
    )
    frame.sample_rate, frame.pts = (
        track.codec_context.sample_rate,
        start * track.codec_context.sample_rate,
    )
    file.mux([*track.encode(frame), *track.encode(None)])


def encoded(samples, form, rate=None, **metadata):
    container, codec, usual_rate = FORMS[form]
    options = {"cluster_time_limit": "500", "page_duration": "500000"}
    with av.open(raw := io.BytesIO(), "w", container, container_options=options) as file:
        file.metadata.update(metadata)
        track = file.add_stream(codec, rate or usual_rate, layout="mono", bit_rate=48_000)
        mux(file, track, samples)
    return raw.getvalue()


@pytest.fixture(scope="module")
def clip(speech):
    return speech[RATE : 7 * RATE]


@pytest.fixture
def hear(tmp_path):
    def hear(data):
        """Return the samples, and each gap's start, end and whether it is damage."""
        (path := tmp_path / "recording").write_bytes(data)
        gaps, expected = [], 0
        for chunk in read_chunks(path, "s"):
            if chunk.offset != expected:
                gaps.append((expected / chunk.rate, chunk.offset / chunk.rate, chunk.damaged))
            expected = chunk.offset + len(chunk.samples)
        return sopd.read_audio(path), gaps

    return hear


def when(part, samples):
    """Return the second at which a piece of audio is heard."""
    size = 2 ** len(samples).bit_length()
    match = np.fft.irfft(np.fft.rfft(samples, size) * np.fft.rfft(part, size).conj())
    return match.argmax() / RATE


@pytest.mark.parametrize("junk", ["zeros", "noise"])
@pytest.mark.parametrize("form", ["mp3", "aac", "ac3", "m4a", "opus", "webm", "flac", "ts"])
def test_a_hole_is_named_and_what_follows_keeps_its_time(clip, hear, form, junk):
    whole = encoded(clip, form)
    start, size = len(whole) // 3, len(whole) // 10
    filling = bytes(size) if junk == "zeros" else np.random.default_rng(0).bytes(size)
    intact, no_gaps = hear(whole)
    samples, gaps = hear(whole[:start] + filling + whole[start + size :])
    assert no_gaps == []
    assert all(1 < start < end < 4 and is_damage for start, end, is_damage in gaps)
    assert 0.35 < sum(end - start for start, end, _ in gaps) < 1.6
    assert len(samples) == pytest.approx(len(intact), abs=0.1 * RATE)
    assert when(intact[4 * RATE :], samples) == pytest.approx(4, abs=0.1)


@pytest.mark.parametrize("form", ["mp3", "aac", "m4a", "opus", "webm", "flac"])
def test_trailing_bytes_cost_nothing(clip, hear, form):
    whole = encoded(clip, form)
    samples, gaps = hear(whole + bytes(4096))
    assert (len(samples), gaps) == (pytest.approx(len(hear(whole)[0]), abs=0.03 * RATE), [])


@pytest.mark.parametrize("second_rate", [None, 24_000])
@pytest.mark.parametrize("form", ["mp3", "aac", "opus", "flac", "ts", "wav", "m4a", "flv", "webm"])
def test_joined_files_are_heard_to_the_end_even_if_the_rate_changes(
    speech, hear, form, second_rate
):
    first, second = speech[RATE : 5 * RATE], speech[11 * RATE : 14 * RATE]
    tagged = encoded(second, form, second_rate, comment="a long tag " * 2000 * (form == "mp3"))
    samples, gaps = hear(encoded(first, form) + tagged)
    assert len(samples) / RATE == pytest.approx(7, abs=0.25)
    assert when(second, samples) == pytest.approx(4, abs=0.25)
    assert sum(end - start for start, end, _ in gaps) == 0


@pytest.mark.parametrize("rates", [(8000, 48_000, 8000), (44_100, 16_000, 96_000)])
def test_joined_flac_files_lose_and_repeat_nothing(clip, hear, rates):
    pieces = np.split(clip, 3)
    samples, gaps = hear(b"".join(map(encoded, pieces, ["flac"] * 3, rates, strict=True)))
    assert (len(samples), gaps) == (pytest.approx(len(clip), abs=4), [])
    assert [when(piece, samples) for piece in pieces] == pytest.approx([0, 2, 4], abs=0.001)


def test_an_unreadable_file_among_joined_ones_is_named(clip, hear, caplog):
    whole = encoded(clip, "m4a")
    samples, _ = hear(whole + whole.replace(b"moov", b"junk") + whole)
    assert len(samples) / RATE == pytest.approx(12, abs=0.25)
    assert f"appended at byte {len(whole)}" in caplog.text


@pytest.mark.parametrize(
    "parts",
    [
        [("OGG", "VORBIS", 16_000, 1), ("OGG", "VORBIS", 44_100, 1), ("OGG", "VORBIS", 16_000, 1)],
        [("OGG", "VORBIS", 16_000, 1), ("OGG", "OPUS", 48_000, 1), ("OGG", "OPUS", 48_000, 2)],
    ],
)
def test_chained_ogg_files_may_differ_in_codec_rate_and_channels(clip, hear, parts):
    pieces, data = np.split(clip, 3), b""
    for piece, (container, codec, rate, channels) in zip(pieces, parts, strict=True):
        samples = np.outer(soxr.resample(piece, RATE, rate), np.ones(channels))
        soundfile.write(raw := io.BytesIO(), samples, rate, codec, format=container)
        data += raw.getvalue()
    heard, _ = hear(data)
    assert len(heard) / RATE == pytest.approx(6, abs=0.3)
    assert [when(piece, heard) for piece in pieces] == pytest.approx([0, 2, 4], abs=0.3)


@pytest.mark.parametrize("form", ["flac", "webm"])
def test_what_a_truncated_file_lacks_is_named(clip, hear, form):
    whole = encoded(clip, form)
    ((start, end, is_damage),) = hear(whole[: len(whole) // 2])[1]
    assert (start, end, is_damage) == (pytest.approx(3, abs=0.6), pytest.approx(6, abs=0.05), True)


def test_amr_silence_frames_are_silence_and_no_gap(hear):
    speech, silence_descriptor, no_data = b"\x3c" + bytes(31), b"\x44" + bytes(5), b"\x7c"
    pause = silence_descriptor + no_data * 24
    samples, gaps = hear(b"#!AMR\n" + (speech * 25 + pause) * 3)
    assert (len(samples), gaps) == (3 * RATE, [])


def wav(samples, **options):
    soundfile.write(raw := io.BytesIO(), samples, RATE, format="WAV", **options)
    return raw.getvalue()


@pytest.mark.parametrize("declared", [0, 2, 12_000, 64_000, 2**31 - 2])
def test_a_wav_whose_header_is_stale_is_heard_to_its_end(clip, hear, declared):
    whole = wav(clip)
    sizes = struct.pack("<I", declared + 36), struct.pack("<I", declared)
    samples, gaps = hear(whole[:4] + sizes[0] + whole[8:40] + sizes[1] + whole[44:])
    np.testing.assert_array_equal(samples, clip)
    assert gaps == []


@pytest.mark.parametrize("tail", [b"", b"LIST\x0c\0\0\0INFOICMT\0\0\0\0", b"TAG" + b"x" * 125])
def test_metadata_after_a_wavs_samples_is_not_heard(clip, hear, tail):
    np.testing.assert_array_equal(hear(wav(clip) + tail)[0], clip)


@pytest.mark.parametrize("channels", [1, 8, 11])
@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16", "PCM_24", "FLOAT", "DOUBLE", "ULAW"])
def test_samples_equal_those_that_libsndfile_reads(clip, tmp_path, subtype, channels):
    samples = np.outer(clip[:RATE], np.linspace(1, 0.5, channels))
    (path := tmp_path / "a.wav").write_bytes(wav(samples, subtype=subtype))
    ours = np.concatenate([chunk.samples for chunk in read_chunks(path, "s") if not chunk.end])
    np.testing.assert_array_equal(ours, soundfile.read(path, dtype="f4", always_2d=True)[0])


def test_the_default_track_is_heard_at_its_time_in_the_container(clip, hear):
    with av.open(raw := io.BytesIO(), "w", "matroska") as file:
        other, default = (file.add_stream("flac", RATE, layout="mono") for _ in range(2))
        default.disposition = av.stream.Disposition.default
        mux(file, other, np.zeros(RATE, "f4"))
        mux(file, default, clip, start=8)
    samples, gaps = hear(raw.getvalue())
    assert (when(clip, samples), gaps) == (8, [(0, 8, False)])


def test_flv_is_read(clip, hear):
    assert when(clip, hear(encoded(clip, "flv"))[0]) < 0.1


def test_a_file_with_nothing_but_damage_is_refused(clip, hear):
    whole = encoded(clip, "flac")
    with pytest.raises(sopd.SopdError, match="cannot read"):
        hear(whole[: whole.index(b"\xff\xf8", 42)] + bytes(9000))
