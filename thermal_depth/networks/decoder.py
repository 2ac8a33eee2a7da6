"""Decoder parts that every network shares. Shapes are [batch, channels, height, width]."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional


class Prediction(NamedTuple):
    """One channel each, at half the input's size."""

    log_depth: Tensor
    log_spread: Tensor  # of the error in log depth that the network expects
    sky_logit: Tensor


def conv(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, (kernel - stride + 1) // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def resized(features: Tensor, like: Tensor) -> Tensor:
    # Autocast would widen the largest maps to float32.
    with torch.autocast(features.device.type, enabled=False):
        return functional.interpolate(features, like.shape[2:], mode="bilinear")


def attend(query: Tensor, key: Tensor, value: Tensor, heads: int) -> Tensor:
    """Fused softmax(QK / sqrt(d)) V over the positions of feature maps."""
    batch, channels = query.shape[:2]
    q, k, v = (
        each.reshape(batch, heads, channels // heads, -1).transpose(2, 3).contiguous() for each in (query, key, value)
    )
    return functional.scaled_dot_product_attention(q, k, v).transpose(2, 3).reshape(query.shape)


class Context(nn.Module):
    """Self-attention on the coarsest map: depth at one place depends on the layout of the whole view."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.to_qkv = nn.Sequential(nn.BatchNorm2d(width), nn.Conv2d(width, 3 * width, 1))
        self.project = nn.Conv2d(width, width, 1)
        self.mix = nn.Sequential(conv(width, 2 * width, 1), nn.Conv2d(2 * width, width, 1))

    def forward(self, features: Tensor) -> Tensor:
        query, key, value = self.to_qkv(features).chunk(3, 1)
        features = features + self.project(attend(query, key, value, heads=4))
        return features + self.mix(features)


class Up(nn.Module):
    """One U-Net step: double the size and merge a skip connection."""

    def __init__(self, coarse: int, skip: int, width: int, depth: int = 1) -> None:
        super().__init__()
        self.reduce, self.lateral = nn.Conv2d(coarse, width, 1), conv(skip, width, 1)
        self.merge = nn.Sequential(*(conv(width, width) for _ in range(depth)))

    def forward(self, coarse: Tensor, skip: Tensor) -> Tensor:
        return self.merge(resized(self.reduce(coarse), skip) + self.lateral(skip))


class DepthHead(nn.Module):
    """Stride 4 to stride 2, with outlines taken from the image itself."""

    def __init__(self, width: int, image_channels: int) -> None:
        super().__init__()
        self.reduce, self.outlines = nn.Conv2d(width, 16, 1), conv(image_channels, 16, 4, 2)
        self.predict = nn.Sequential(conv(16, 16), nn.Conv2d(16, 3, 1))
        self.direct = nn.Conv2d(width, 3, 1)

    def forward(self, features: Tensor, image: Tensor) -> Prediction:
        outlines = self.outlines(image)
        detail = self.predict(resized(self.reduce(features), outlines) + outlines)
        return Prediction(*(resized(self.direct(features).float(), detail) + detail.float()).chunk(3, 1))
