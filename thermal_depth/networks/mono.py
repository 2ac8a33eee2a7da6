"""The one-image network behind `starter` and `starter-lines`: ConvNeXt, global context, U-Net decoder."""

import torch
from torch import Tensor, nn

from thermal_depth.imaging.resize import Size
from thermal_depth.networks.backbone import DINOS, ConvNeXt, Dino
from thermal_depth.networks.decoder import Context, DepthHead, Prediction, Up, conv

WIDTH_AT_8, WIDTH_AT_32 = 64, 160


class MonoDepth(nn.Module):
    def __init__(self, backbone: str, input_size: Size, pretrained: bool) -> None:
        super().__init__()
        self.backbone = Dino(backbone) if backbone in DINOS else ConvNeXt(backbone, 1, pretrained)
        at_4, at_8, at_16, at_32 = self.backbone.widths
        self.reduce = conv(at_32, WIDTH_AT_32, 1)
        self.position = nn.Parameter(0.2 * torch.randn(1, WIDTH_AT_32, input_size[1] // 32, input_size[0] // 32))
        self.context = nn.Sequential(Context(WIDTH_AT_32), Context(WIDTH_AT_32))
        self.up_16, self.up_8 = Up(WIDTH_AT_32, at_16, 96, 2), Up(96, at_8, WIDTH_AT_8)
        self.up_4, self.head = Up(WIDTH_AT_8, at_4, 32), DepthHead(32, 1)

    def forward(self, image: Tensor, *encoded: Tensor) -> Prediction:
        return self.decode(image, self.backbone(image, *encoded))

    def decode(self, image: Tensor, maps: list[Tensor], added: tuple[Tensor, Tensor] | None = None) -> Prediction:
        """`added` is what another camera contributes, at strides 8 and 32."""
        at_4, at_8, at_16, at_32 = maps
        features = self.reduce(at_32) + self.position
        features = self.context(features + added[1] if added else features)
        features = self.up_8(self.up_16(features, at_16), at_8)
        return self.head(self.up_4(features + added[0] if added else features, at_4), image)
