"""Reads weights in the layout of the authors' trainer. Only torch's own format needs torch."""

import io
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

import sopd
from sopd import from_torch
from sopd_plugins.common.spectra import mel_filterbank
from sopd_plugins.embedders.resnetse34l.graphs import trunk_shapes
from sopd_plugins.embedders.resnetse34l.metadata import COHORT
from sopd_plugins.embedders.resnetse34l.sizes import BANDS, FFT_SIZE, WINDOW_SIZE

NETWORK, _LOSS = "__S__.", "__L__."
"""The prefixes of a file's keys."""
WINDOW, FILTERBANK = "torchfb.spectrogram.window", "torchfb.mel_scale.fb"
_ZIP, _PICKLE = b"PK", b"\x80"
"""How torch's files begin, from version 1.6 on and before it."""


def read_weights(path: Path) -> dict[str, sopd.Floats]:
    """Return the trunk's tensors by their names in `Trunk`, and `WINDOW` and `FILTERBANK`.

    A missing, extra or misshapen tensor is an error.
    """
    front_end = {
        WINDOW: np.hamming(WINDOW_SIZE + 1)[:-1].astype(np.float32),
        FILTERBANK: mel_filterbank(FFT_SIZE, BANDS),
    }
    shapes = trunk_shapes() | {key: value.shape for key, value in front_end.items()}
    # A stored window and filterbank win: the authors changed theirs after publishing the weights.
    tensors = front_end | _network_tensors(_read(path))
    if problem := _mismatch(tensors, shapes):
        raise sopd.SopdError(f"{path} is not a ResNetSE34L: {problem:.160}")
    arrays = {key: _as_floats(tensor) for key, tensor in tensors.items()}
    if not all(np.isfinite(array).all() for array in arrays.values()):
        raise sopd.SopdError(f"{path} holds weights that are NaN or infinite")
    return arrays


def _read(path: Path) -> Any:
    data = path.read_bytes()
    if data.startswith(b"version https://git-lfs"):
        raise sopd.SopdError(f"{path} is a Git LFS pointer, not weights; run `git lfs pull`")
    if data.lstrip()[:5].lower() in (b"<!doc", b"<html"):
        raise sopd.SopdError(f"{path} is an HTML page, not weights; download the file itself")
    try:
        return _parse(data)
    except sopd.SopdError:
        raise
    except Exception:  # Damage surfaces as almost any type of error.
        raise sopd.SopdError(
            f"{path} is cut short, damaged, or holds more than tensors; get the weights again"
        ) from None


def _parse(data: bytes) -> Any:
    is_safetensors = data[8:9] == b"{"
    header = data[: 8 + int.from_bytes(data[:8], "little")]
    if is_safetensors and b'"BF16"' not in header:  # NumPy has no such type.
        return safetensors.numpy.load(data)
    if not is_safetensors and data.startswith(_PICKLE):
        return sopd.read_old_checkpoint(data)
    if not is_safetensors and not data.startswith(_ZIP):
        raise ValueError("unknown format")  # Installing torch would not help.
    with from_torch():
        import torch
        from safetensors.torch import load

    return load(data) if is_safetensors else torch.load(io.BytesIO(data), "cpu", weights_only=True)


def _network_tensors(state: Any) -> dict[str, Any]:
    if not isinstance(state, dict):
        return {}
    for nest in ("model_state_dict", "model"):
        if nest in state:
            return _network_tensors(state[nest])
    tensors = {str(key).removeprefix("module."): value for key, value in state.items()}
    return {
        key.removeprefix(NETWORK): value
        for key, value in tensors.items()
        if not key.startswith((_LOSS, COHORT)) and not key.endswith(".num_batches_tracked")
    }


def _mismatch(tensors: dict[str, Any], shapes: dict[str, tuple[int, ...]]) -> str | None:
    if missing := shapes.keys() - tensors.keys():
        return f"it lacks {', '.join(sorted(missing))}"
    if extra := tensors.keys() - shapes.keys():
        return f"it also has {', '.join(sorted(extra))}"
    for key, shape in shapes.items():
        if getattr(tensors[key], "shape", None) != shape:
            return f"{key} must have the shape {list(shape)}"
    return None


def _as_floats(tensor: Any) -> sopd.Floats:
    array = tensor if isinstance(tensor, np.ndarray) else tensor.detach().float().numpy()
    return np.array(array, np.float32, order="C")
