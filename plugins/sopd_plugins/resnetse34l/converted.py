"""The network as OpenVINO models. Making them takes torch and some seconds, so they are cached."""

import hashlib
import shutil
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import platformdirs

import sopd
from sopd_plugins.runtime import Precision, core, openvino


@dataclass(frozen=True)
class Converted:
    window: sopd.Floats
    """The Fourier transform's, padded to its size."""
    precision: Precision
    models: dict[str, Any]
    """`mel` and `trunk`, and the trunk in `int8` if these weights allow that."""


def is_ordinary(bands: sopd.Floats) -> bool:
    """Whether a window's bands (bands, frames) are of the kind that int8 was checked on.

    A lone click overflows its ranges. In digital silence every frame rounds the same way, so that
    the errors add up instead of averaging out.
    """
    steps = np.abs(bands[:, 1:] - bands[:, :-1]).sum(axis=0)
    still_frames = np.count_nonzero(steps < 0.02 * len(bands))
    return bool(np.abs(bands).max() < 6 and still_frames < 0.05 * len(steps))


def load_converted(weights: Path, fingerprint: str, samples: int, may_round: bool) -> Converted:
    folder = platformdirs.user_cache_path("sopd") / "resnetse34l"
    folder /= _key(fingerprint, samples, may_round)
    with suppress(OSError, ValueError, EOFError, RuntimeError):  # Absent or damaged.
        return _read(folder)
    # In another process, or torch would add 700 MB to this one for as long as it runs.
    arguments = map(str, (folder, weights, samples, int(may_round)))
    with suppress(OSError, ValueError, EOFError, RuntimeError):
        subprocess.run([sys.executable, "-P", "-m", __name__, *arguments], capture_output=True)
        return _read(folder)
    # The cache cannot be written, or the weights are bad, which this will say.
    return _convert(weights, samples, may_round)


def _convert(weights: Path, samples: int, may_round: bool) -> Converted:
    from sopd_plugins.resnetse34l.conversion import convert

    return convert(weights, samples, may_round)


def _key(*inputs: object) -> str:
    code = [path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))]
    cpu = [
        core.get_property("CPU", key) for key in ("FULL_DEVICE_NAME", "OPTIMIZATION_CAPABILITIES")
    ]
    return hashlib.sha256(repr([inputs, code, cpu, openvino.get_version()]).encode()).hexdigest()[
        :24
    ]


def _read(folder: Path) -> Converted:
    precision: Any
    precision, *names = (folder / "contents").read_text().split()
    models = {name: core.read_model(folder / f"{name}.xml") for name in names}
    return Converted(np.load(folder / "window.npy"), precision, models)


def _write(converted: Converted, folder: Path) -> None:
    """The folder appears whole or not at all."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder.parent) as scratch:
        for name, model in converted.models.items():
            openvino.save_model(model, Path(scratch, f"{name}.xml"), compress_to_fp16=False)
        np.save(Path(scratch, "window.npy"), converted.window)
        Path(scratch, "contents").write_text(" ".join([converted.precision, *converted.models]))
        shutil.rmtree(folder, ignore_errors=True)
        Path(scratch).rename(folder)


if __name__ == "__main__":
    target, source, length, rounding = sys.argv[1:]
    _write(_convert(Path(source), int(length), rounding == "1"), Path(target))
