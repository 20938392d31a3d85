"""The pipeline's first step alone, for code that wants windows of speech and no recognitions."""

from collections.abc import Iterable, Iterator
from functools import partial

from sopd.audio.channels import select_channels
from sopd.audio.stream import AudioStream
from sopd.base.errors import SopdError
from sopd.base.events import Error
from sopd.base.records import Chunk, Fault, Window
from sopd.host import calls
from sopd.host.host import Host
from sopd.pipeline.segmentation import Segmentation


def speech_windows(source: Iterable[Chunk | Fault], host: Host) -> Iterator[Window]:
    """Cut audio into windows by a host's config and detector, and raise at the first error."""
    open_stream = partial(AudioStream, config=host.config, detect=calls.Detector.of(host))
    segmentation = Segmentation(open_stream)
    items = select_channels(source, host.config.channel)
    for record in (record for item in items for record in segmentation.take(item)):
        if isinstance(record, Error):
            raise SopdError(record.message)
        if isinstance(record, Window):
            yield record
