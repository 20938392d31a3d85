"""The `campplus` and `wespeaker-resnet34` embedders: published networks, known by name."""

from functools import cached_property
from pathlib import Path
from threading import Lock
from typing import Any, ClassVar, Literal, NamedTuple

import platformdirs

import sopd
from sopd_plugins.embedders.onnx.features import Features, FrontEnd, declared_features
from sopd_plugins.embedders.onnx.models import fingerprint, read_model
from sopd_plugins.embedders.onnx.network import Network
from sopd_plugins.embedders.onnx.tuning import load_tuned

PrecisionOption = Literal["auto", "float32"]


class Publication(NamedTuple):
    """One file on Hugging Face. Atlases record its name, so that keeps its file for good."""

    name: str
    description: str
    licence: str
    features: Features
    repository: str
    revision: str
    file: str
    sha256: str

    def weights(self) -> sopd.Weights:
        return sopd.Weights(
            self.name,
            self.description,
            platformdirs.user_cache_path("sopd") / "models" / self.file,
            url=f"https://huggingface.co/{self.repository}/resolve/{self.revision}/{self.file}",
            check=read_model,
            sha256=self.sha256,
            licence=self.licence,
            setting=f"embedder={self.name}",
        )


class _Published:
    """Nothing is read until it is needed, so that `sopd_models` works before the first fetch."""

    concurrent = True
    publication: ClassVar[Publication]

    def __init__(self, model: Path | None = None, precision: PrecisionOption = "auto") -> None:
        self._copy = model and model.resolve()
        self._may_round = precision == "auto"
        self._halves = False
        self._loading = Lock()

    @sopd.hookimpl
    def sopd_embed(self, windows: sopd.Floats) -> sopd.Floats:
        with self._loading:
            network = self._network
        return network(windows)

    @sopd.hookimpl
    def sopd_identify(self) -> sopd.Identity:
        options = {"model": str(self._copy)} if self._copy else {}
        return sopd.Identity(self._fingerprint, options, any_length=True, cosines=self._cosines())

    @sopd.hookimpl
    def sopd_models(self) -> list[sopd.Weights]:
        return [self.publication.weights()]

    def _cosines(self) -> sopd.Cosines | None:
        return None

    @cached_property
    def _path(self) -> Path:
        if self._copy and not self._copy.is_file():
            raise sopd.SopdError(
                f"there is no model at {self._copy}; say where it is with --set embedder.model=FILE"
            )
        if not self._copy and not self.publication.weights().is_fetched:
            raise sopd.SopdError(
                f"get this network first, with `sopd models fetch {self.publication.name}`"
            )
        return self._copy or self.publication.weights().path

    @cached_property
    def _model(self) -> Any:
        return read_model(self._path)

    @cached_property
    def _features(self) -> Features:
        return declared_features(self._model) or self.publication.features

    @cached_property
    def _fingerprint(self) -> str:
        return fingerprint(self._path, self._model, f"{self._features} of any length")

    @cached_property
    def _network(self) -> Network:
        front_end = FrontEnd(self._model, self._features)
        tuned = load_tuned(self._model, front_end, self._fingerprint, self._may_round)
        return Network(tuned, front_end, self._halves)


class CamPlusPlus(_Published):
    """CAM++ (Wang et al., 2023), from 3D-Speaker."""

    publication = Publication(
        "campplus",
        "CAM++ from 3D-Speaker, trained on Chinese and English; the best for names",
        "Apache-2.0",
        "3d-speaker",
        "csukuangfj/speaker-embedding-models",
        "0743f301363dec56491a490f6d6cbc9d67f9a3bf",
        "3dspeaker_speech_campplus_sv_zh_en_16k-common_advanced.onnx",
        "aa3cfc16963a10586a9393f5035d6d6b57e98d358b347f80c2a30bf4f00ceba2",
    )

    def __init__(
        self,
        model: Path | None = None,
        precision: PrecisionOption = "auto",
        halves: bool = False,
    ) -> None:
        super().__init__(model, precision)
        self._halves = halves

    def _cosines(self) -> sopd.Cosines:
        """Measured on LibriSpeech. A final ReLU, as some exports have, raises them."""
        last = self._model.get_results()[0].input_value(0).get_node()
        if last.get_type_name() == "Relu":
            return sopd.Cosines(stranger=0.47, threshold=0.66, own=0.86)
        return sopd.Cosines(stranger=0.12, threshold=0.416, own=0.81)


class WeSpeakerResNet34(_Published):
    """ResNet34 with large-margin fine-tuning, from WeSpeaker."""

    publication = Publication(
        "wespeaker-resnet34",
        "ResNet34-LM from WeSpeaker, trained on VoxCeleb",
        "CC-BY-4.0",
        "wespeaker",
        "Wespeaker/wespeaker-voxceleb-resnet34-LM",
        "f0c48c298fd835726c27956a5d617bad7115627e",
        "voxceleb_resnet34_LM.onnx",
        "7bb2f06e9df17cdf1ef14ee8a15ab08ed28e8d0ef5054ee135741560df2ec068",
    )
