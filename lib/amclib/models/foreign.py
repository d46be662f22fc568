"""A user's own network, as TorchScript or as a torch.export program, with its card beside it."""

import logging
import zipfile
from pathlib import Path

import torch
from torch import Tensor, nn

from amclib.errors import InputError, first_line
from amclib.models import torchscript
from amclib.models.card import EXAMPLE, MAX_CARD_BYTES, Card, parse_card
from amclib.models.model import Model, has_fast_bfloat16


def amplitude_and_phase(planar: Tensor) -> Tensor:
    """I and Q along the second last axis to amplitude and phase, in radians."""
    i, q = planar.unbind(-2)
    i = i + 1e-15  # neither has a gradient at exactly zero
    return torch.stack([torch.hypot(i, q), torch.atan2(q, i)], -2)


class ForeignModel(Model):
    def __init__(self, module: nn.Module, card: Card, device: torch.device, fixed_batch: int | None = None) -> None:
        super().__init__(card, device)
        self.module, self._fixed_batch = module, fixed_batch
        if card.precision == "bfloat16" and has_fast_bfloat16(device):
            self.precision = "bfloat16"

    def normalise(self, planar: Tensor, power: Tensor) -> Tensor:
        if self.card.normalize == "none":
            return planar
        squares = planar.square().sum(2, keepdim=True)
        size = squares.mean(3, keepdim=True).sqrt() if self.card.normalize == "rms" else squares.sqrt().sum(3, True)
        return planar / size.clamp(min=1e-18)

    def embed(self, planar: Tensor) -> Tensor:
        inputs = amplitude_and_phase(planar) if self.card.input == "ap" else planar
        if self._fixed_batch is None:
            return torchscript.run(self.module, inputs)
        padded = nn.functional.pad(inputs, (0, 0, 0, 0, 0, -len(inputs) % self._fixed_batch))
        return torch.cat([self.module(part) for part in padded.split(self._fixed_batch)])[: len(inputs)]

    def fast_embed(self, planar: Tensor) -> Tensor:
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self.precision == "bfloat16"):
            return self.embed(planar).float()

    def head(self, embedding: Tensor, windows: int) -> Tensor:
        return embedding


def load_foreign(path: Path, device: torch.device) -> ForeignModel:
    card = _card_beside(path)
    if not zipfile.is_zipfile(path):
        raise InputError(f"{path}: not a TorchScript or torch.export file, or a damaged one")
    try:
        if path.suffix.lower() == ".pt2":
            module, fixed_batch = _load_exported(path, device)
        else:
            module, fixed_batch = torchscript.load(path, device), None
    except Exception as error:  # torch's loaders raise many kinds
        advice = "Save a network with torch.jit.script(net).save(path) or torch.export.save"
        raise InputError(f"{path}: can't be loaded ({first_line(error)}). {advice}") from error
    model = ForeignModel(module, card, device, fixed_batch)
    _try_out(model, path)
    return model


def _card_beside(path: Path) -> Card:
    wanted = path.with_suffix(".json")
    found = next((name for name in (wanted, path.with_suffix(".JSON")) if name.is_file()), None)
    if found is None:
        raise InputError(f"{path} needs a card beside it. Write {wanted.name}, like this: {EXAMPLE}")
    with found.open("rb") as file:
        return parse_card(file.read(MAX_CARD_BYTES + 1), str(found))


def _load_exported(path: Path, device: torch.device) -> tuple[nn.Module, int | None]:
    """The program as a module, and its batch size unless that was exported as dynamic."""
    from torch.export.passes import move_to_device_pass

    logging.getLogger("torch.export").setLevel(logging.ERROR)  # it logs a traceback before it raises
    with torchscript.quietly(), path.open("rb") as file:
        program = move_to_device_pass(torch.export.load(file), device)
        name = program.graph_signature.user_inputs[0]
        batch = next(node for node in program.graph.nodes if node.name == name).meta["val"].shape[0]
        return program.module().requires_grad_(False), batch if isinstance(batch, int) else None


def _try_out(model: ForeignModel, path: Path) -> None:
    """Fail now, since a failure in a running flowgraph can't reach the user as well."""
    for batch in (1, 3):
        shape, wanted = (batch, 2, model.window), (batch, len(model.labels))
        try:
            with torch.no_grad():
                given = tuple(model.fast_embed(torch.ones(shape, device=model.device)).shape)
        except Exception as error:
            raise InputError(f"{path}: gives no logits for an input of shape {shape}: {first_line(error)}") from error
        if given != wanted:
            raise InputError(f"{path}: gives the shape {given}, but a card with {wanted[1]} labels needs {wanted}")
