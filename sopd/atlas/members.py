"""Records which recording, and which part of it, each of an atlas's embeddings comes from."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sopd.base.records import Excerpt, Floats, Ints


@dataclass(frozen=True, eq=False)
class Members:
    files: Sequence[str]
    """Absolute paths."""
    of_rows: Ints
    """For each row, an index into `files`."""
    spans: Floats
    """Each row's start and end in its file (n, 2), in seconds."""
    channels: Ints | None = None
    """Each row's channel, from 1, unless the channels were mixed."""

    @classmethod
    def at(cls, paths: Iterable[Path], spans: Floats, channels: Ints | None = None) -> Members:
        """Build from each row's file and span."""
        indices: dict[Path, int] = {}
        of_rows = [indices.setdefault(path, len(indices)) for path in paths]
        # A file that is a link keeps its own name, as a store's targets are often named by hash.
        files = [str(path.parent.resolve() / path.name) for path in indices]
        return cls(files, np.array(of_rows), spans, channels)

    def __getitem__(self, row: int) -> Excerpt:
        start, end = (round(seconds, 3) for seconds in self.spans[row].tolist())
        channel = None if self.channels is None else int(self.channels[row])
        return Excerpt(self.files[self.of_rows[row]], start, end, channel)
