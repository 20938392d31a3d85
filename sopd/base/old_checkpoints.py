"""Reads the files that torch wrote before version 1.6, which it now opens only by running them."""

import io
import pickle
from collections import OrderedDict
from typing import Any

import numpy as np

_DTYPES = {"Half": "<f2", "Float": "<f4", "Double": "<f8", "Int": "<i4", "Long": "<i8"}
_PREAMBLE = 3
"""Pickles of a magic number, the format's version and facts about the machine."""


def read_old_checkpoint(data: bytes) -> Any:
    """Return what `torch.save` was given, with arrays for tensors. No code in the file is run.

    Anything but tensors and plain containers raises an exception, as does a damaged file.
    """
    file, storages = io.BytesIO(data), dict[str, np.ndarray]()
    *_, content, keys = (_Unpickler(file, storages).load() for _ in range(_PREAMBLE + 2))
    if set(keys) != storages.keys():
        raise pickle.UnpicklingError("some tensors have no data")
    for storage in map(storages.__getitem__, keys):
        count = int.from_bytes(file.read(8), "little")
        if count != len(storage) or file.readinto(storage.data) != storage.nbytes:
            raise pickle.UnpicklingError("a tensor is cut short")
    return content


class _Unpickler(pickle.Unpickler):
    """Tensors become views of empty storages, whose bytes follow the last pickle."""

    def __init__(self, file: io.BytesIO, storages: dict[str, np.ndarray]) -> None:
        super().__init__(file, encoding="utf-8")
        self._storages = storages

    def find_class(self, module: str, name: str) -> Any:
        match module, name:
            case "collections", "OrderedDict":
                return OrderedDict
            case "torch._utils", "_rebuild_tensor_v2":
                return _view
            case "torch._utils", "_rebuild_parameter":
                return lambda tensor, *_: tensor
            case "torch", _ if (kind := name.removesuffix("Storage")) in _DTYPES:
                return kind
        raise pickle.UnpicklingError(f"{module}.{name} is not a tensor")

    def persistent_load(self, pid: Any) -> np.ndarray:
        _, kind, key, _, count, _ = pid
        return self._storages.setdefault(key, np.empty(count, _DTYPES[kind]))


def _view(storage: np.ndarray, offset: int, shape: Any, strides: Any, *_: object) -> np.ndarray:
    size = storage.itemsize
    return np.ndarray(shape, storage.dtype, storage, offset * size, [n * size for n in strides])
