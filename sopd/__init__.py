"""Second-order pattern recognition for live speech. The names here are the whole public API."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sopd.api import analyze as analyze
    from sopd.api import embed as embed
    from sopd.api import evaluate as evaluate
    from sopd.api import fit as fit
    from sopd.assets import DEMO_AUDIO as DEMO_AUDIO
    from sopd.atlas.atlas import Atlas as Atlas
    from sopd.atlas.condensing import condense as condense
    from sopd.atlas.dendrogram import Dendrogram as Dendrogram
    from sopd.atlas.hierarchy import Hierarchy as Hierarchy
    from sopd.atlas.hierarchy import Pattern as Pattern
    from sopd.audio.containers import decoding as decoding
    from sopd.audio.files import read_audio as read_audio
    from sopd.bus.address import is_loopback as is_loopback
    from sopd.bus.audio import PcmFormat as PcmFormat
    from sopd.bus.audio import from_pcm as from_pcm
    from sopd.client import Client as Client
    from sopd.config.sections import PathOrName as PathOrName
    from sopd.corpus.corpus import Corpus as Corpus
    from sopd.daemon.handle import Daemon as Daemon
    from sopd.errors import DeliveryError as DeliveryError
    from sopd.errors import SopdError as SopdError
    from sopd.events import Event as Event
    from sopd.events import EventType as EventType
    from sopd.geometry.neighbours import Neighbours as Neighbours
    from sopd.geometry.sketch import Device as Device
    from sopd.geometry.sketch import Sketch as Sketch
    from sopd.hookspecs import hookimpl as hookimpl
    from sopd.network.estimate import Exchange as Exchange
    from sopd.parallel import spread as spread
    from sopd.progress import track as track
    from sopd.records import SAMPLE_RATE as SAMPLE_RATE
    from sopd.records import Candidate as Candidate
    from sopd.records import Chunk as Chunk
    from sopd.records import Fault as Fault
    from sopd.records import Floats as Floats
    from sopd.records import Group as Group
    from sopd.records import Identity as Identity
    from sopd.records import Interpretation as Interpretation
    from sopd.records import Ints as Ints
    from sopd.records import Labels as Labels
    from sopd.records import Needs as Needs
    from sopd.records import Query as Query
    from sopd.records import Recognition as Recognition
    from sopd.records import Weights as Weights
    from sopd.report.icicle import ICICLE_FILES as ICICLE_FILES
    from sopd.report.icicle import icicle as icicle
    from sopd.system import available_cores as available_cores
    from sopd.system import write_atomically as write_atomically
    from sopd.training import TrainingJob as TrainingJob

# Imported on first use, so that `sopd --help` and bus clients start without the numerical stack.
_NAMES = {
    "api": "analyze embed evaluate fit",
    "assets": "DEMO_AUDIO",
    "atlas.atlas": "Atlas",
    "atlas.condensing": "condense",
    "atlas.dendrogram": "Dendrogram",
    "atlas.hierarchy": "Hierarchy Pattern",
    "audio.containers": "decoding",
    "audio.files": "read_audio",
    "bus.address": "is_loopback",
    "bus.audio": "PcmFormat from_pcm",
    "client": "Client",
    "config.sections": "PathOrName",
    "corpus.corpus": "Corpus",
    "daemon.handle": "Daemon",
    "errors": "DeliveryError SopdError",
    "events": "Event EventType",
    "geometry.neighbours": "Neighbours",
    "geometry.sketch": "Device Sketch",
    "hookspecs": "hookimpl",
    "network.estimate": "Exchange",
    "parallel": "spread",
    "progress": "track",
    "records": "SAMPLE_RATE Candidate Chunk Fault Floats Identity Interpretation Ints Labels "
    "Group Needs Query Recognition Weights",
    "report.icicle": "ICICLE_FILES icicle",
    "system": "available_cores write_atomically",
    "training": "TrainingJob",
}
_MODULES = {name: module for module, names in _NAMES.items() for name in names.split()}
__all__ = sorted(_MODULES)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _MODULES:
            raise AttributeError(f"module 'sopd' has no attribute {name!r}")
        return getattr(import_module(f"sopd.{_MODULES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
