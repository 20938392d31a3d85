"""What a service plugin may do with the daemon that it runs in."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from threading import Event as Flag
from typing import Any

from sopd.atlas.atlas import Atlas
from sopd.config.keys import Config
from sopd.events import Event
from sopd.records import Chunk, Query


@dataclass(frozen=True)
class Daemon:
    """Each of these may be called from any thread."""

    config: Config
    stopping: Flag
    status: Callable[[], dict[str, Any]]
    atlas: Callable[[], Atlas]
    """The one in use, which a reload replaces."""
    history: Callable[[Query], list[Event]] | None
    """None unless a sink keeps one."""
    publish: Callable[[Event], None]
    answer: Callable[[str, Callable[[dict[str, Any]], Mapping[str, Any]]], None]
    """Add a control command. Its handler runs in the daemon's event loop, so it must be quick."""
    tap: Callable[[Callable[[Chunk], None]], None]
    """Get every chunk ahead of the pipeline, in the pipeline's thread."""
