"""Opening a model file of any kind."""

from os import PathLike
from pathlib import Path

import torch

from amclib.errors import InputError
from amclib.models.foreign import load_foreign
from amclib.models.model import Model
from amclib.models.own import OwnModel
from amclib.models.weights import load_weights

SHIPPED = Path(__file__).with_name("shipped.safetensors")


def load_model(path: str | PathLike[str] | None = None, device: str = "cpu") -> Model:
    """The model in a .safetensors, .pt or .pt2 file. With no path, the shipped one."""
    file, target = Path(path).expanduser() if path else SHIPPED, _device(device)
    if not file.is_file():
        raise InputError(f"{file}: no such model file")
    if file.suffix.lower() == ".safetensors":
        return OwnModel(*load_weights(file), target)
    if file.suffix.lower() in (".pt", ".pth", ".pt2"):
        return load_foreign(file, target)
    raise InputError(f"{file}: not a model file. Those end in .safetensors, .pt or .pt2")


def _device(name: str) -> torch.device:
    kind, _, number = str(name).lower().partition(":")
    if kind not in ("cpu", "cuda") or (number and not number.isdecimal()):
        raise InputError(f'device must be "cpu", "cuda" or "cuda:N", not {name!r}')
    if kind == "cuda" and int(number or 0) >= torch.cuda.device_count():
        raise InputError(f"device is {name!r}, but torch {torch.__version__} sees {torch.cuda.device_count()} GPUs")
    return torch.device(str(name).lower())
