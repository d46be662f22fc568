"""Our network's convolutions in 8-bit integers."""

import torch
from torch import Tensor, nn

from amclib.models import torchscript
from amclib.models.network import FEATURE_LIMIT, Network, as_image, features, raw_features


def is_available() -> bool:
    """Int8 beats float32 on any x86 processor with AVX2."""
    return "onednn" in torch.backends.quantized.supported_engines and torch.cpu._is_avx2_supported()


def activation_limits(network: Network, planar: Tensor) -> list[float]:
    """For each convolution, the output that these windows hardly ever pass. Int8 spreads its levels up to there."""
    limits = []
    with torch.no_grad():
        activations = features(planar)
        for layer in network.convolutions:
            activations = layer(activations)
            if isinstance(layer, nn.ReLU):
                limits.append(float(activations.flatten().topk(activations.numel() // 50_000 + 1).values[-1]))
    return limits


class Int8Embedding(nn.Module):
    def __init__(self, network: Network, limits: list[float]) -> None:
        super().__init__()
        self.summary = network.summary
        convolutions = [layer for layer in network.convolutions if isinstance(layer, nn.Conv2d)]
        engine = torch.backends.quantized.engine
        torch.backends.quantized.engine = "onednn"  # weights are packed for the engine of the moment
        try:
            with torchscript.quietly():
                self.layers = nn.Sequential(*map(_quantised, convolutions, limits))
        finally:
            torch.backends.quantized.engine = engine

    def forward(self, planar: Tensor) -> Tensor:
        image = as_image(torch.quantize_per_tensor(raw_features(planar), FEATURE_LIMIT / 127, 128, torch.quint8))
        embedding: Tensor = self.layers(image).dequantize().mean((2, 3))
        return embedding if self.summary is None else embedding + self.summary(planar)


def _quantised(convolution: nn.Conv2d, limit: float) -> nn.Module:
    from torch.ao.nn.intrinsic.quantized import ConvReLU2d

    # Without VNNI, pairs of products are summed in 16 bits, which weights of 7 bits can't overflow.
    levels = 63
    weight = convolution.weight.detach()
    scales = weight.abs().amax((1, 2, 3)).double().clamp(min=1e-12) / levels
    layer = ConvReLU2d(
        convolution.in_channels,
        convolution.out_channels,
        convolution.kernel_size,
        convolution.stride,
        convolution.padding,
    )
    zeros = torch.zeros(len(weight), dtype=torch.long)
    layer.set_weight_bias(torch.quantize_per_channel(weight, scales, zeros, 0, torch.qint8), convolution.bias)
    layer.scale, layer.zero_point = limit / 255, 0
    return layer
