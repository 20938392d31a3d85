"""Shows FFmpeg one at a time of several files that were appended to each other."""

import io
import os
import re
from typing import BinaryIO

_HEADER_BYTES = 13
_HEADERS = [
    re.compile(rb"fLaC[\0\x80]\0\0\x22"),
    re.compile(rb"FLV\x01[\x01\x04\x05]\0\0\0\x09\0\0\0\0"),
]
"""How such files start. They are too long to turn up in audio by chance."""


class Part(io.RawIOBase):
    """The file that begins at `start`. Where it ends may be found only as it is read."""

    def __init__(self, file: BinaryIO, start: int = 0) -> None:
        self._file, self.start, self._position = file, start, start
        self.end = self._size = file.seek(0, os.SEEK_END)
        head = self._bytes(start, _HEADER_BYTES)
        self._header = next((header for header in _HEADERS if header.match(head)), None)
        if head[4:8] == b"ftyp":
            self.end = self._next_mp4()

    def following(self, at: int = 0) -> Part | None:
        """Return the next file, if there is one. `at` is its place, if that is within this one."""
        start = self.start + at if at else self.end
        return Part(self._file, start) if start < self._size else None

    def read(self, size: int = -1) -> bytes:
        position = self._position
        size = max(0, min(self.end - position, self._size if size < 0 else size))
        data = self._bytes(position, size + _HEADER_BYTES * bool(self._header))
        if self._header and (found := self._header.search(data, position == self.start)):
            self.end = min(self.end, position + found.start())
        data = data[: min(size, self.end - position)] if size else b""
        self._position += len(data)
        return data

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = max(self.start, (self.start, self._position, self.end)[whence] + offset)
        return self._position - self.start

    def seekable(self) -> bool:
        return True

    def readable(self) -> bool:
        return True

    def _bytes(self, position: int, size: int) -> bytes:
        self._file.seek(min(position, self._size))
        return self._file.read(size)

    def _next_mp4(self) -> int:
        """Step over boxes, each of which starts with its length and its type, to another `ftyp`."""
        position = self.start
        while len(box := self._bytes(position, 16)) == 16:
            if box[4:8] == b"ftyp" and position > self.start:
                return position
            length = int.from_bytes(box[:4])
            if (length := int.from_bytes(box[8:]) if length == 1 else length) < 8:
                break
            position += length
        return self._size
