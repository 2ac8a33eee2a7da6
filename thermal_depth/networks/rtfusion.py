"""RTFusion: depth from RGB and thermal. Numbers in brackets are the paper's equations.

The low level is ConvNeXt's stride-8 stage and the high level its stride-32 stage. Both images have one size,
because RGB is warped into the thermal view, so the interpolation of (4) and (5) has nothing to do.
"""

import torch
from torch import Tensor, nn

from thermal_depth.imaging.resize import Size
from thermal_depth.networks.backbone import ConvNeXt
from thermal_depth.networks.decoder import Context, DepthHead, Prediction, Up, attend, conv, resized

# Per backbone: the channels of the low level, the high level and the decoder's last step.
WIDTHS = {"atto": (64, 128, 32), "tiny": (192, 384, 96)}
HEAD_WIDTH = 32


class MutualComplementaryAttention(nn.Module):
    """RGB asks and thermal answers, at half the size."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.query, self.key, self.value = (  # (9), (10)
            nn.Sequential(nn.Conv2d(width, width, 1), nn.Conv2d(width, width, 3, 2, 1, groups=width)) for _ in range(3)
        )

    def forward(self, rgb: Tensor, thermal: Tensor) -> Tensor:
        heads = rgb.shape[1] // HEAD_WIDTH
        attended = attend(self.query(rgb), self.key(thermal), self.value(thermal), heads)  # (11), (12)
        return rgb + resized(attended, rgb)  # (13), (14)


class EdgeSaliency(nn.Sequential):
    """ESEM's edge weight map (16)."""

    def __init__(self, width: int) -> None:
        super().__init__(
            nn.Conv2d(width, width // 4, 3, padding=1), nn.ReLU(), nn.Conv2d(width // 4, 1, 1), nn.Sigmoid()
        )


class EGFusion(nn.Module):
    """Edge-guided fusion at one level (6). Without MCA, RGB passes unchanged; without ESEM, all weights are 1."""

    def __init__(self, width: int, size: Size, mca: bool, esem: bool) -> None:
        super().__init__()
        self.position = nn.Parameter(0.2 * torch.randn(1, width, size[1], size[0]))
        self.mca = MutualComplementaryAttention(width) if mca else None
        self.esem = EdgeSaliency(width) if esem else None
        self.fusion_conv = conv(width, width)

    def forward(self, rgb: Tensor, thermal: Tensor | None = None) -> Tensor:
        """With one branch, its features come first and there is nothing to fuse."""
        features = rgb + self.position  # (7), (8)
        if thermal is not None:
            placed = thermal + self.position
            cross = self.mca(features, placed) if self.mca else features
            features = cross + (self.esem(placed) * thermal if self.esem else thermal)  # (17)
        return self.fusion_conv(features)  # (18)


class Branch(nn.Module):
    """One camera's ConvNeXt (2), (3) -> its stride-4 skip, low and high features."""

    def __init__(self, backbone: str, channels: int, pretrained: bool) -> None:
        super().__init__()
        self.backbone = ConvNeXt(backbone, channels, pretrained)
        (low, high, _), (_, at_8, _, at_32) = WIDTHS[backbone], self.backbone.widths
        # Normalised, since ConvNeXt's raw features would overflow attention in fp16.
        self.low, self.high = conv(at_8, low, 1), conv(at_32, high, 1)

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        at_4, at_8, _, at_32 = self.backbone(image)
        return at_4, self.low(at_8), self.high(at_32)


class UNetDecoder(nn.Module):
    """(20): down from stride 8 to 32, and up to 4."""

    def __init__(self, low: int, high: int, skip: int, last: int) -> None:
        super().__init__()
        self.entry, self.down_16 = conv(low + high, low, 1), conv(low, 3 * low // 2, 3, 2)
        self.down_32 = nn.Sequential(conv(3 * low // 2, high, 3, 2), Context(high), Context(high))
        self.up_16, self.up_8 = Up(high, 3 * low // 2, 3 * low // 2), Up(3 * low // 2, low, low)
        self.up_4 = Up(low, skip, last)

    def forward(self, features: Tensor, skip: Tensor) -> Tensor:
        at_8 = self.entry(features)
        at_16 = self.down_16(at_8)
        return self.up_4(self.up_8(self.up_16(self.down_32(at_16), at_16), at_8), skip)


class RTFusion(nn.Module):
    """`cameras` is ("rgb", "thermal"), or one of them for the paper's single-camera ablations."""

    def __init__(
        self, backbone: str, input_size: Size, pretrained: bool, cameras: tuple[str, ...], mca: bool, esem: bool
    ) -> None:
        super().__init__()
        (low, high, last), (width, height), fuses = WIDTHS[backbone], input_size, len(cameras) == 2
        channels = [3 if camera == "rgb" else 1 for camera in cameras]
        branches = [Branch(backbone, count, pretrained) for count in channels]
        self.branches = nn.ModuleList(branches)
        self.fuse_low = EGFusion(low, (width // 8, height // 8), mca and fuses, esem and fuses)
        self.fuse_high = EGFusion(high, (width // 32, height // 32), mca and fuses, esem and fuses)
        self.decoder = UNetDecoder(low, high, sum(branch.backbone.widths[0] for branch in branches), last)
        self.head = DepthHead(last, sum(channels))

    def forward(self, *images: Tensor) -> Prediction:
        skips, lows, highs = zip(
            *(branch(image) for branch, image in zip(self.branches, images, strict=True)), strict=True
        )
        low, high = self.fuse_low(*lows), self.fuse_high(*highs)
        features = torch.cat([low, resized(high, low)], 1)  # (19)
        return self.head(self.decoder(features, torch.cat(skips, 1)), torch.cat(images, 1))
