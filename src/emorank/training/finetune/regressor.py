"""The network that fine-tuning trains."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from emorank.arrays import Floats
from emorank.encoders.spec import EncoderSpec
from emorank.encoders.torch_encoder import TorchEncoder

_HEAD_WIDTH = 1024


class Regressor(nn.Module):
    """The encoder under the paper's two ReLU layers, which serve the fine-tuning and are then dropped."""

    centre: Tensor

    def __init__(self, spec: EncoderSpec, size: int, centre: Floats, learn_sigma: bool) -> None:
        super().__init__()
        self.encoder = TorchEncoder(spec)
        hidden = [nn.Linear(size, _HEAD_WIDTH), nn.ReLU(), nn.Linear(_HEAD_WIDTH, _HEAD_WIDTH), nn.ReLU()]
        self.head = nn.Sequential(*hidden, nn.Linear(_HEAD_WIDTH, len(centre)))
        self.log_sigma = nn.Parameter(torch.zeros(len(centre)), learn_sigma)
        self.register_buffer("centre", torch.tensor(centre, dtype=torch.float32))

    def forward(self, windows: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        """Scores [windows, attributes], and σ [attributes]."""
        return self.head(self.encoder(windows)).float() + self.centre, self.log_sigma.exp()
