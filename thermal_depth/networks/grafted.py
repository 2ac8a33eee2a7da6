"""RTFusion's colour branch and EGFusion on a trained one-camera network: the network behind `starter-fusion`.

What fusion finds is added in that network's own decoder, through weights that start at zero. So it begins as good as
the one-camera network, which learns at twice the rate.
"""

from torch import Tensor, nn

from thermal_depth.imaging.resize import Size
from thermal_depth.networks.decoder import Prediction, conv
from thermal_depth.networks.mono import WIDTH_AT_8, WIDTH_AT_32, MonoDepth
from thermal_depth.networks.rtfusion import WIDTHS, Branch, EGFusion


class Graft(nn.Module):
    """At one level: the colour branch's features and the thermal backbone's -> what to add in the decoder."""

    def __init__(self, thermal: int, width: int, decoder: int, size: Size, mca: bool, esem: bool) -> None:
        super().__init__()
        self.thermal, self.fuse = conv(thermal, width, 1), EGFusion(width, size, mca, esem)
        self.out = nn.Conv2d(width, decoder, 1, bias=False)
        nn.init.zeros_(self.out.weight)

    def forward(self, rgb: Tensor, thermal: Tensor) -> Tensor:
        return self.out(self.fuse(rgb, self.thermal(thermal)))


class GraftedFusion(nn.Module):
    def __init__(self, backbone: str, input_size: Size, mca: bool, esem: bool) -> None:
        super().__init__()
        self.mono, self.colour = MonoDepth(backbone, input_size, False), Branch(backbone, 3, False)
        (low, high, _), (_, at_8, _, at_32), (width, height) = WIDTHS[backbone], self.mono.backbone.widths, input_size
        self.low = Graft(at_8, low, WIDTH_AT_8, (width // 8, height // 8), mca, esem)
        self.high = Graft(at_32, high, WIDTH_AT_32, (width // 32, height // 32), mca, esem)

    def copy_backbone(self) -> None:
        """The colour branch starts as the thermal one, which knows depth, looking at the picture in grey."""
        weights = self.mono.backbone.state_dict()
        weights["stages.stem_0.weight"] = weights["stages.stem_0.weight"].repeat(1, 3, 1, 1) / 3
        self.colour.backbone.load_state_dict(weights)

    def forward(self, rgb: Tensor, thermal: Tensor) -> Prediction:
        maps, (_, low, high) = self.mono.backbone(thermal), self.colour(rgb)
        return self.mono.decode(thermal, maps, (self.low(low, maps[1]), self.high(high, maps[3])))
