"""Opens a file or a URL with FFmpeg, and picks its audio track."""

import logging
import ssl
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from functools import partial
from typing import BinaryIO

import av
from av.container import InputContainer
from av.stream import Discard, Disposition

from sopd.audio import frames, timeline
from sopd.audio.parts import Part
from sopd.base.errors import NoAudioError, SopdError
from sopd.base.records import Chunk

log = logging.getLogger(__name__)

# The options here are for whichever format or protocol turns out to need them.
warnings.filterwarnings("ignore", "The demuxer did not use", module="sopd")

_FILE_OPTIONS = {
    # No playlists and no protocols: a file must never make FFmpeg open a file or an address.
    "format_whitelist": "aac,ac3,aiff,amr,ape,asf,au,avi,caf,dss,dts,dv,eac3,flac,flv,ircam,loas,"
    "matroska,mov,mp3,mpc,mpc8,mpeg,mpegts,mxf,nistsphere,nut,ogg,qcp,rm,sox,tta,voc,w64,wav,wv",
    "protocol_whitelist": "none",
    # FFmpeg searches a WAV's first packets for other codecs, which costs far more than decoding.
    "max_probe_packets": "1",
}
_HLS_OPTIONS = {
    "m3u8_hold_counters": "8",  # Reloads of a playlist that brings nothing new.
    "http_persistent": "0",  # These two need FFmpeg's own connections.
    "http_multiple": "0",
}
_PROBE_SECONDS = 10
"""Allowed beyond the timeout while FFmpeg listens to a live stream to learn its format."""
_SEGMENT_SECONDS = 120
"""The longest wait for a playlist's next segment."""


@dataclass(frozen=True)
class Track:
    """The audio track that a player would choose."""

    _frames: Iterator[frames.Decoded]
    start: float
    """The container's first timestamp in seconds, from which the chunks' offsets count."""
    seconds: float | None
    """The container's duration, which includes any video and may be an estimate."""
    size: int | None
    """In bytes. A live stream or a playlist has none."""
    is_playlist: bool

    def chunks(self, stream: str, seconds: float) -> Iterator[Chunk]:
        """Decode the track, once, into chunks of at most so many seconds, all at one rate."""
        return timeline.chunks(self._frames, stream, seconds, self.start)


@contextmanager
def decoding(source: BinaryIO | str, timeout: float = 5) -> Iterator[Track]:
    """Open the audio of a binary file or a URL. `timeout` is the seconds a server may be silent."""
    place = source if isinstance(source, str) else Part(source)
    try:
        with _open_url(place, timeout) if isinstance(place, str) else _open(place) as container:
            track = _choose_track(container)
            is_playlist = container.format.name in ("hls", "dash")
            yield Track(
                frames.decode(track) if isinstance(place, str) else _of_file(place, track),
                start=(container.start_time or 0) / av.time_base,
                seconds=container.duration / av.time_base if container.duration else None,
                size=container.size if (container.size or 0) > 0 and not is_playlist else None,
                is_playlist=is_playlist,
            )
    except av.FFmpegError as error:
        raise SopdError(error.strerror or "it cannot be decoded") from None


def _open(part: Part, flags: str = "") -> InputContainer:
    part.seek(0)
    options = _FILE_OPTIONS | ({"fflags": flags} if flags else {})
    container = av.open(part, "r", container_options=options)
    if container.format.name == "aac" and not flags:
        container.close()  # Its parser hides how many damaged bytes were skipped.
        return _open(part, "+noparse")
    return container


@contextmanager
def _open_url(url: str, timeout: float) -> Iterator[InputContainer]:
    import certifi

    scheme = url.partition(":")[0].lower()
    is_http = scheme.startswith("http")
    # FFmpeg's TLS library does not know where this system keeps its certificate authorities.
    ca_file = ssl.get_default_verify_paths().cafile or certifi.where()
    options = {
        "rw_timeout": str(round(timeout * 1e6)),
        "tls_verify": "1",
        "ca_file": ca_file,
        "ignore_length": "1",  # Of a WAV, whose header may be stale.
    }
    if scheme.startswith("rtsp"):
        options |= {"rtsp_flags": "prefer_tcp", "allowed_media_types": "audio"}
    if is_http:
        options["format_whitelist"] = ",".join(av.formats_available - {"hls"})
    # Over HTTP, one read may wait for a whole segment, so `rw_timeout` finds a silent server.
    read_timeout = timeout + _SEGMENT_SECONDS if is_http else timeout
    connect = partial(av.open, url, "r", timeout=(read_timeout + _PROBE_SECONDS, read_timeout))
    with ExitStack() as stack:
        container = None
        if not (is_http and url.partition("?")[0].endswith(".m3u8")):
            # This error is the whitelist's refusal of a playlist under another name.
            with suppress(av.ArgumentError) if is_http else nullcontext():
                container = connect(container_options=options)
        if container is None:
            from sopd.audio.playlists import Fetcher

            fetcher = stack.enter_context(Fetcher(url, ca_file, timeout))
            container = connect("hls", container_options=_HLS_OPTIONS, io_open=fetcher.open)
        yield stack.enter_context(container)


def _choose_track(container: InputContainer) -> av.AudioStream:
    """Return the default audio track, or else the first. The other tracks are not even read."""
    if not container.streams.audio:
        raise NoAudioError("it has no audio track")
    tracks = [track for track in container.streams.audio if track.codec_context]
    if not tracks:
        raise SopdError("FFmpeg has no decoder for its audio")
    chosen = max(tracks, key=lambda track: bool(track.disposition & Disposition.default))
    for stream in container.streams:
        if stream.index != chosen.index:
            stream.discard = Discard.all
    return chosen


def _of_file(part: Part, track: av.AudioStream) -> Iterator[frames.Decoded]:
    """Decode a track, and then any files that were appended to its own."""
    following = part.following((yield from frames.decode(track, part)))
    while following:
        try:
            with _open(following) as container:
                at = yield from frames.decode(_choose_track(container), following)
        except av.FFmpegError, SopdError:
            log.warning(
                "left out a file that is appended at byte %d, and unreadable", following.start
            )
            at = 0
        following = following.following(at)
