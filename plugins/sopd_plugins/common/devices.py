"""The `device` option that plugins share."""

from typing import TYPE_CHECKING, Annotated

from pydantic import Field

import sopd

if TYPE_CHECKING:
    import torch

DeviceName = Annotated[str, Field(pattern=r"^(cpu|cuda(:\d+)?)$")]


def torch_device(name: str, cores: int | None = None) -> torch.device:
    """Set torch's thread count, and return the named device after checking that it exists."""
    import torch

    torch.set_num_threads(cores or sopd.available_cores())
    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise sopd.SopdError(f"torch {torch.__version__} finds no device {name}; use device=cpu")
    return device
