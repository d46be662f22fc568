"""Our model file: safetensors weights, with the card as JSON in the metadata."""

from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from amclib.errors import InputError, first_line
from amclib.files import replacing
from amclib.labels import WINDOW
from amclib.models.card import Card, parse_card
from amclib.models.network import Network

ARCHITECTURE = "amc"
_CARD_KEY = "gr-amc"


def save_weights(path: Path, network: Network, card: Card) -> None:
    tensors = {name: tensor.cpu().contiguous() for name, tensor in network.state_dict().items()}
    with replacing(path) as partial:
        partial.write_bytes(save(tensors, {_CARD_KEY: card.to_json()}))


def load_weights(path: Path) -> tuple[Network, Card]:
    try:
        with safe_open(path, "pt") as file:
            metadata = file.metadata() or {}
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (not a dictionary)
    except SafetensorError as error:
        raise InputError(f"{path}: not a safetensors file, or a damaged one ({first_line(error)})") from error
    if _CARD_KEY not in metadata:
        raise InputError(f"{path}: these weights have no gr-amc card in their metadata")
    card = parse_card(metadata[_CARD_KEY], str(path))
    if (card.architecture, card.window) != (ARCHITECTURE, WINDOW):
        raise InputError(f"{path}: unknown architecture {card.architecture!r} with a window of {card.window}")
    if not all(tensor.isfinite().all() for tensor in tensors.values()):
        raise InputError(f"{path}: damaged, since some weights are not finite")
    network = Network(len(card.labels))
    try:
        network.load_state_dict(tensors)
    except RuntimeError as error:
        raise InputError(f"{path}: the weights don't fit the architecture and labels on the card") from error
    return network.eval().requires_grad_(False), card
