"""A clip travels with its control request, as a file in the frames after the JSON."""

import io
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from sopd.base.errors import SopdError

if TYPE_CHECKING:
    from sopd.base.records import Floats

    Clip = str | PathLike[str] | bytes | Floats

CLIP_PATIENCE = 600
"""Seconds allowed for the answer."""
_FRAME_BYTES = 2**15
"""Well under the control socket's limit on a frame, to which encryption adds."""


def frames_of(audio: Clip, rate: int | None) -> list[bytes]:
    """Return a clip's frames, or raise if the daemon would refuse its size."""
    from sopd.audio.clips import check_clip_size

    if isinstance(audio, str | PathLike):
        check_clip_size(Path(audio).stat().st_size)
        audio = Path(audio).read_bytes()
    elif not isinstance(audio, bytes):
        audio = _as_wav(audio, rate)
    check_clip_size(len(audio))
    if not audio:
        raise SopdError("the file is empty")
    return [audio[at : at + _FRAME_BYTES] for at in range(0, len(audio), _FRAME_BYTES)]


def _as_wav(samples: Floats, rate: int | None) -> bytes:
    import soundfile

    from sopd.base.records import Chunk

    if rate is None:
        raise SopdError("give the `rate` of the samples")
    checked, file = Chunk("clip", samples, rate), io.BytesIO()
    soundfile.write(file, checked.samples.astype("f4"), checked.rate, "FLOAT", format="WAV")
    return file.getvalue()
