import re
import struct
import subprocess
import time
from pathlib import Path

import av
import numpy as np
import pytest
import soundfile
import soxr

import sopd
from helpers import RATE, SOPD, assert_demo_is_labelled_rightly
from sopd.audio.files import read_chunks


@pytest.mark.parametrize("suffix", ["wav", "flac", "ogg", "mp3"])
def test_the_size_of_a_block_changes_no_sample(speech, tmp_path, suffix):
    path = tmp_path / f"a.{suffix}"
    soundfile.write(path, soxr.resample(speech, RATE, 44_100), 44_100)
    small, whole = (
        np.concatenate([chunk.samples for chunk in read_chunks(path, "s", seconds)])
        for seconds in (0.1, 60)
    )
    assert len(whole) == soundfile.info(path).frames
    np.testing.assert_array_equal(small, whole)


def encode(path, samples, container, codec, rate, layout):
    """As a phone or a browser would."""
    mono = soxr.resample(samples, RATE, rate)
    with path.open("wb") as raw, av.open(raw, "w", container) as file:
        track = file.add_stream(codec, rate, layout=layout)
        frame = av.AudioFrame.from_ndarray(mono[None], "flt", "mono")
        frame.sample_rate = rate
        file.mux([*track.encode(frame), *track.encode(None)])


@pytest.mark.parametrize(
    "form",
    [
        ("ipod", "aac", 44_100, "stereo"),
        ("ipod", "alac", 16_000, "mono"),
        ("webm", "libopus", 48_000, "mono"),
        ("adts", "aac", 22_050, "mono"),
    ],
)
def test_what_phones_and_browsers_record_gives_the_plain_files_labels(speech, tmp_path, form):
    encode(path := tmp_path / "concat:a b?.wav", speech, *form)
    events = sopd.analyze(path)
    assert_demo_is_labelled_rightly(events)
    assert events[-1]["seconds"] == pytest.approx(len(speech) / RATE, abs=0.15)


@pytest.mark.parametrize("suffix", ["mp3", "ogg"])
def test_files_joined_end_to_end_are_read_to_their_end(speech, tmp_path, suffix):
    for name, part in zip("ab", np.split(speech, [5 * RATE]), strict=True):
        soundfile.write(tmp_path / f"{name}.{suffix}", part, RATE)
    (tmp_path / "both").write_bytes(b"".join(p.read_bytes() for p in sorted(tmp_path.iterdir())))
    assert len(sopd.read_audio(tmp_path / "both")) == pytest.approx(len(speech), abs=RATE / 4)


def test_a_wav_whose_recorder_was_killed_is_read(speech, tmp_path):
    soundfile.write(path := tmp_path / "a.wav", speech, RATE)
    whole = path.read_bytes()
    path.write_bytes(whole[:4] + struct.pack("<I", 36) + whole[8:40] + bytes(4) + whole[44:])
    np.testing.assert_array_equal(sopd.read_audio(path), speech)


def test_a_playlist_opens_nothing(speech, tmp_path):
    encode(tmp_path / "a.m4a", speech[:RATE], "ipod", "aac", RATE, "mono")
    (tmp_path / "list.wav").write_text("ffconcat version 1.0\nfile a.m4a\n")
    with pytest.raises(sopd.SopdError, match="cannot read"):
        sopd.read_audio(tmp_path / "list.wav")


def test_ten_hours_take_no_more_memory_than_ten_minutes(tones, tmp_path):
    def peak(seconds):
        size = 2 * RATE * seconds
        header = b"RIFF", size + 36, b"WAVEfmt ", 16, 1, 1, RATE, 2 * RATE, 2, 16, b"data", size
        with (tmp_path / "long.wav").open("wb") as file:
            file.write(struct.pack("<4sI8sIHHIIHH4sI", *header))
            file.truncate(44 + size)
        keys = "-c", tones, "--set=detector=null", "--set=window.hop=60", "-o", tmp_path / "a.csv"
        process = subprocess.Popen([*SOPD, "analyze", tmp_path / "long.wav", *keys])
        with process:
            most = 0
            while process.poll() is None:
                status = Path(f"/proc/{process.pid}/status").read_text()
                most = max([most, *map(int, re.findall(r"VmHWM:\s+(\d+)", status))])
                time.sleep(0.005)
        assert len((tmp_path / "a.csv").read_text().splitlines()) == 1 + seconds // 60
        return most

    assert peak(36_000) < peak(600) + 20_000  # Kilobytes.
