"""Finds the fastest precision that keeps a model's embeddings, once for each model and CPU."""

import hashlib
import logging
import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import platformdirs

import sopd
from sopd_plugins.common.runtime import (
    MOST_TIME,
    Precision,
    Runner,
    core,
    cpu_can,
    openvino,
    runtime_key,
    time_ratio,
)
from sopd_plugins.embedders.onnx.features import FrontEnd
from sopd_plugins.embedders.onnx.models import cosines, embedding
from sopd_plugins.embedders.onnx.quantisation import quantised
from sopd_plugins.embedders.onnx.segments import with_segments_rewritten, with_shape
from sopd_plugins.embedders.resnetse34l.calibration import varied_speech

log = logging.getLogger(__name__)

LEAST_COSINE, LEAST_MEAN_COSINE = 0.97, 0.992
"""With the original model in float32, on held-out speech."""
_CALIBRATION, _HELD_OUT, _SAMPLES = 32, 16, 2 * sopd.SAMPLE_RATE


@dataclass(frozen=True)
class Tuned:
    precision: Precision
    models: dict[str, Any] = field(repr=False)
    """The `float` model, and the `int8` one if that is faster and close enough."""
    folder: Path | None = None
    """Where they are cached."""

    def runner(self, shape: Sequence[int] | None = None) -> Runner:
        """Return a runner for one input shape, or a slower one for all. int8 needs a fixed one."""
        model = self.models["float"]
        if shape is not None:
            model = with_shape(self.models.get("int8", model), shape)
        return Runner(model, self.precision, cache=self.folder)


def load_tuned(model: Any, front_end: FrontEnd, fingerprint: str, may_round: bool) -> Tuned:
    code = [path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))]
    key = hashlib.sha256(repr([fingerprint, may_round, code, runtime_key()]).encode())
    folder = platformdirs.user_cache_path("sopd") / "onnx" / key.hexdigest()[:24]
    with suppress(OSError, ValueError, RuntimeError):  # Absent or damaged.
        return _read(folder)
    log.info("preparing the network for this CPU, which is done once")
    tuned = tune(model, front_end, may_round)
    with suppress(OSError, RuntimeError):  # Without a cache, the next start only takes longer.
        _write(tuned, folder)
        return _read(folder)
    return tuned


def tune(model: Any, front_end: FrontEnd, may_round: bool) -> Tuned:
    best = Tuned("f32", {"float": with_segments_rewritten(model, front_end)})
    if not may_round:
        return best
    inputs = [front_end(row) for row in varied_speech(_CALIBRATION + _HELD_OUT, _SAMPLES)]
    calibration, held_out = inputs[:_CALIBRATION], inputs[_CALIBRATION:]
    fastest = best.runner(held_out[0].shape)
    general = best.runner()
    exact = np.stack([embedding(general, row) for row in held_out])

    def consider(candidate: Tuned) -> None:
        nonlocal best, fastest
        runner = candidate.runner(held_out[0].shape)
        found = cosines(exact, np.stack([embedding(runner, row) for row in held_out]))
        ratio = time_ratio(runner, fastest, held_out)
        log.debug("cosine %.4f, at least %.4f; time %.2f", found.mean(), found.min(), ratio)
        is_faithful = found.min() >= LEAST_COSINE and found.mean() >= LEAST_MEAN_COSINE
        if is_faithful and ratio <= MOST_TIME:
            best, fastest = candidate, runner

    # OpenVINO may list a precision that it then cannot compile a model for.
    with suppress(RuntimeError):
        if cpu_can("BF16"):
            consider(Tuned("bf16", best.models))
    with suppress(RuntimeError):
        if int8 := quantised(best.models["float"], calibration):
            consider(Tuned(best.precision, best.models | {"int8": int8}))
    return best


def _read(folder: Path) -> Tuned:
    precision: Any
    precision, *names = (folder / "contents").read_text().split()
    models = {name: core.read_model(folder / f"{name}.xml") for name in names}
    return Tuned(precision, models, folder)


def _write(tuned: Tuned, folder: Path) -> None:
    """Write the folder so that it appears whole or not at all."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder.parent) as scratch:
        for name, model in tuned.models.items():
            openvino.save_model(model, Path(scratch, f"{name}.xml"), compress_to_fp16=False)
        Path(scratch, "contents").write_text(" ".join([tuned.precision, *tuned.models]))
        shutil.rmtree(folder, ignore_errors=True)
        Path(scratch).rename(folder)
