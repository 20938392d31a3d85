"""Decodes a track's packets into frames, going on past damage and saying where it was."""

import errno
import math
import os
import re
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, cast

import av
from av.container import InputContainer

from sopd.audio.parts import Part

_BYTE_STREAMS = {"aac", "ac3", "amr", "dts", "eac3", "loas", "mp3"}
"""Formats with no timestamps of their own, and whose duration FFmpeg may only estimate."""
_AMR_SILENCE_BYTES = 6
"""An AMR frame this small stands for silence, which FFmpeg does not decode."""
_SMALL_TAG_BYTES = 128
"""So many bytes between two packets may be a tag, as between the segments of a broadcast."""
_LONGEST_FRAME_BYTES = 1441
_OGG_PAGE_BYTES = 2**16
_MOST_FAILED_READS = 100
_TAGS = b"ID3", b"TAG", b"APETAGEX"


@dataclass(frozen=True)
class Damage:
    """Something before the next frame could not be decoded."""

    seconds: float = 0
    """An estimate of its length, for frames without timestamps."""


@dataclass(frozen=True)
class End:
    """The time at which the container says that the track ends."""

    time: float


type Packet = av.Packet[Any]
Decoded = av.AudioFrame | Damage | End


def decode(track: av.AudioStream, file: Part | None = None) -> Generator[Decoded, None, int]:
    """Yield a track's frames. If FFmpeg stops at an appended file, return where that starts."""
    container = cast(InputContainer, track.container)
    packets = _packets(container, track, is_remote=file is None)
    if container.format.name in _BYTE_STREAMS:
        yield from _of_byte_stream(packets, track)
        return 0
    if track.codec_context.name == "flac":  # Or a damaged frame is decoded into loud noise.
        track.codec_context.options = {"err_detect": "crccheck+explode"}
    form, last = container.format.name, None
    if form == "wav" and file is None:
        packets = _until_metadata(packets, track)
    for packet in packets:
        frames = _frames(packet, track)
        is_break = frames is None or not packet.size
        if (
            is_break
            and form == "ogg"
            and file
            and last
            and (link := _next_link(file, last, packet))
        ):
            yield from frames or _frames(_packet(b"", track), track) or ()
            return link
        last = last if is_break else packet
        for frame in frames or () if form == "flac" else ():
            frame.time_base = Fraction(1, frame.rate)  # A joined file counts at its own rate.
        yield from [Damage()] if frames is None else frames
    if form in ("wav", "aiff"):
        return (yield from _beyond_the_header(file, last, track)) if file and last else 0
    if track.duration and track.time_base:
        yield End(float(((track.start_time or 0) + track.duration) * track.time_base))
    elif container.duration and len(container.streams) == 1:
        yield End(container.duration / av.time_base)
    return 0


def _packets(container: InputContainer, track: av.AudioStream, is_remote: bool) -> Iterator[Packet]:
    """Yield the packets, and at last an empty one, which drains the decoder."""
    failures = 0
    while failures < _MOST_FAILED_READS:
        try:
            for packet in container.demux(track):
                if packet.size:
                    failures = 0
                    yield packet
            break
        except av.FFmpegError as error:
            if is_remote and error.errno == errno.EIO and container.size is None:
                break  # A server that gives no length can only end by closing.
            if is_remote and (
                container.format.name == "hls" or not isinstance(error, av.InvalidDataError)
            ):
                raise  # The connection has failed, and not the audio.
            failures += 1
    yield _packet(b"", track)


def _packet(data: bytes, track: av.AudioStream) -> Packet:
    packet: Packet = av.Packet(data or None)
    packet.stream, packet.time_base = track, cast(Fraction, track.time_base)
    return packet


def _frames(packet: Packet, track: av.AudioStream) -> list[av.AudioFrame] | None:
    """Return a packet's frames, or None if it is damaged."""
    decoder = track.codec_context
    if 0 < packet.size <= _AMR_SILENCE_BYTES and decoder.name.startswith("amr"):
        silence = av.AudioFrame("fltp", "mono", decoder.rate // 50)
        silence.planes[0].update(bytes(silence.planes[0].buffer_size))
        silence.rate = decoder.rate
        return [silence]
    try:
        return decoder.decode(packet)
    except av.FFmpegError:
        return None


def _of_byte_stream(packets: Iterator[Packet], track: av.AudioStream) -> Iterator[Decoded]:
    """Measure damage by its bytes, at the mean bit rate so far."""
    is_mpeg = track.container.format.name == "mp3"
    good_bytes = lost_bytes = tag_bytes = 0
    good_seconds, position = 0.0, None
    for packet in packets:
        if position and packet.pos and packet.pos - position > _SMALL_TAG_BYTES:
            lost_bytes += packet.pos - position
        position = packet.pos and packet.pos + packet.size
        frames = None if tag_bytes > lost_bytes else _frames(packet, track)
        if frames is None:
            tag_bytes += _tag_bytes(bytes(packet))
            # A tag's last packet includes the frame after it, which is the next file's index.
            if (
                lost_bytes
                < tag_bytes
                < lost_bytes + packet.size
                <= tag_bytes + _LONGEST_FRAME_BYTES
            ):
                tag_bytes = lost_bytes + packet.size
            lost_bytes += packet.size
            continue
        # The MPEG decoder skips leading zeros without a word.
        size = len(bytes(packet).lstrip(b"\0")) if is_mpeg and packet.size else packet.size
        lost_bytes += packet.size - size
        for frame in frames:
            good_bytes, good_seconds = good_bytes + size, good_seconds + frame.samples / frame.rate
            if lost_bytes > tag_bytes and good_bytes:
                yield Damage((lost_bytes - tag_bytes) * good_seconds / good_bytes)
            frame.pts = None
            lost_bytes = tag_bytes = size = 0
            yield frame


def _tag_bytes(data: bytes) -> int:
    """Return the length of the ID3 tags that start some bytes, as they do between joined files."""
    if data.startswith(b"TAG"):
        return 128 + _tag_bytes(data[128:138])
    if data.startswith(b"ID3"):
        return 10 + sum(byte << 7 * place for place, byte in enumerate(reversed(data[6:10])))
    return 0


def _next_link(file: Part, last: Packet, failed: Packet) -> int:
    """Return where another Ogg file starts between the last good packet and the next, or else 0.

    FFmpeg follows a chain of them only while the codec, the rate and the channels stay the same.
    """
    if not last.pos:
        return 0
    position, start = file.tell(), last.pos + 1
    file.seek(start)
    found = file.read(2 * _OGG_PAGE_BYTES).find(b"OggS\0\2")
    file.seek(position)
    return start + found if found >= 0 and start + found <= (failed.pos or math.inf) else 0


def _beyond_the_header(
    file: Part, last: Packet, track: av.AudioStream
) -> Generator[Decoded, None, int]:
    """Decode the samples that a killed recorder wrote after it last updated its header.

    A valid file has only chunks of metadata there. Return where an appended file starts, or 0.
    """
    audio_end, size = (last.pos or 0) + last.size, file.seek(0, os.SEEK_END)
    position, has_metadata = audio_end, False
    while (position := position + position % 2) + 8 <= size:
        file.seek(position)
        header = file.read(8)
        if header.startswith(b"RIFF"):
            return position
        if length := _chunk_bytes(header, size - position):
            position, has_metadata = position + length, True
            continue
        if not has_metadata and not header.startswith(_TAGS):
            file.seek(audio_end)
            track.codec_context.flush_buffers()
            while data := file.read(last.size * (1 + 2**16 // last.size)):  # Whole frames.
                yield from _frames(_packet(data, track), track) or ()
        break
    return 0


def _until_metadata(packets: Iterator[Packet], track: av.AudioStream) -> Iterator[Packet]:
    """Yield a remote WAV's packets. Past the length in its header, stop only for metadata."""
    container, codec = cast(InputContainer, track.container), track.codec_context
    size, end = container.size or 0, math.inf
    for index, packet in enumerate(packets):
        start = packet.pos or 0
        if not index and track.duration and size > 0 and codec.name.startswith("pcm"):
            end = start + track.duration * (codec.bit_rate or 0) // (8 * codec.rate)
        if packet.size and start + packet.size > end:
            kept, end = int(end - start), math.inf
            following = next(packets)
            header = (bytes(packet) + bytes(following))[kept + (start + kept) % 2 :][:8]
            if header.startswith(_TAGS) or _chunk_bytes(header, size - start - kept):
                yield _packet(bytes(packet)[:kept], track)
                return
            yield from (packet, following)
        else:
            yield packet


def _chunk_bytes(header: bytes, room: int) -> int:
    """Return the length of the WAV or AIFF chunk that 8 bytes begin, or 0 if they begin none."""
    length = 8 + min(int.from_bytes(header[4:], "little"), int.from_bytes(header[4:], "big"))
    return length if re.match(b"[ -~]{4}", header) and length <= room else 0
