"""An encoder in transformers' own layers, for fine-tuning and for GPUs. It gives the compiled one's features."""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoConfig, AutoModel
from transformers.models.whisper.modeling_whisper import WhisperEncoder

from emorank.arrays import Floats
from emorank.encoders.checkpoint import Checkpoint
from emorank.encoders.msp_wavlm import MIN_POOLED_VARIANCE
from emorank.encoders.spec import EncoderSpec


class AttentivePooling(nn.Module):
    """`Graph.pool_by_attention` for a padded batch [windows, time, width]. Parameters have the checkpoint's names."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.sap_linear, self.attention = nn.Linear(width, width), nn.Parameter(torch.zeros(width, 1))

    def forward(self, frames: Tensor, mask: Tensor) -> Tensor:
        logits = (self.sap_linear(frames).tanh() @ self.attention).float()
        weights = logits.masked_fill(~mask[..., None], -torch.inf).softmax(dim=1)
        mean = (weights * frames).sum(1)
        variance = (weights * (frames - mean[:, None]).square()).sum(1)
        return torch.cat([mean, variance.clamp(min=MIN_POOLED_VARIANCE).sqrt()], dim=1)


class TorchEncoder(nn.Module):
    """Maps prepared windows, each [time, channels], to features [windows, size].

    The convolutions are frozen, and run on each window alone: padding would reach wav2vec2's group norm,
    which no mask covers. Only the transformer sees a padded batch, with its mask.
    """

    def __init__(self, spec: EncoderSpec) -> None:
        super().__init__()
        self.checkpoint, self.pooling, self.layers = Checkpoint(spec), spec.pooling, spec.layers or 0
        settings = {name: value for name, value in self.checkpoint.cut_config(self.layers).items() if value is not None}
        # Every block feeds the features, so none may be dropped; and the paper masks no frames.
        settings |= {
            "layerdrop": 0.0,
            "mask_time_prob": 0.0,
            "mask_feature_prob": 0.0,
        }
        config: Any = AutoConfig.for_model(**settings)
        self.is_whisper = self.checkpoint.family == "whisper"
        self.model: Any
        if self.is_whisper:
            config._attn_implementation = "sdpa"
            self.model = nn.ModuleDict({"encoder": WhisperEncoder(config)})
            frozen = [self.model.encoder.conv1, self.model.encoder.conv2, self.model.encoder.embed_positions]
        else:
            self.model = AutoModel.from_config(config, dtype=torch.float32)
            frozen = [self.model.feature_extractor]
        if self.pooling == "attention":
            self.model.pool_model = AttentivePooling(config.hidden_size)
        tensors = self.checkpoint.tensors(self.layers)
        self.model.load_state_dict({name: torch.tensor(tensor) for name, tensor in tensors.items()})
        if self.pooling in ("means", "layers") and (self.is_whisper or config.do_stable_layer_norm):
            frozen.append(self.model.encoder.layer_norm)  # it comes after all that is pooled
        for part in frozen:
            part.requires_grad_(False)

    def forward(self, windows: Sequence[Tensor]) -> Tensor:
        with torch.no_grad():
            frames = [self._front(window) for window in windows]
        x = pad_sequence(frames, batch_first=True)
        lengths = torch.tensor([len(each) for each in frames], device=x.device)
        mask = torch.arange(x.shape[1], device=x.device) < lengths[:, None]

        blocks: list[Tensor] = []

        def record_output(_: nn.Module, __: object, output: Tensor | tuple[Tensor, ...]) -> None:
            blocks.append(output[0] if isinstance(output, tuple) else output)

        with ExitStack() as hooks:  # they must not outlive an exception, such as running out of memory
            for layer in self.model.encoder.layers:
                hooks.enter_context(layer.register_forward_hook(record_output))
            output = self._transform(x, mask)

        def mean(values: Tensor) -> Tensor:
            return (values.float() * mask[..., None]).sum(1) / lengths[:, None]

        if self.pooling == "last":
            return mean(output)
        if self.pooling == "attention":
            return torch.as_tensor(self.model.pool_model(output.float(), mask))
        pooled = []
        for block in blocks:
            normed = nn.functional.layer_norm(block.float(), block.shape[-1:])
            pooled.append(centre := mean(normed))
            if self.pooling == "layers":
                pooled.append((mean((normed - centre[:, None]) ** 2) + 1e-12).sqrt())
        return torch.cat(pooled, dim=1)

    def tensors(self) -> dict[str, Floats]:
        """The weights, under the names that `Checkpoint` reads."""
        return {name: tensor.detach().float().cpu().numpy() for name, tensor in self.model.state_dict().items()}

    def _front(self, window: Tensor) -> Tensor:
        if not self.is_whisper:
            return torch.as_tensor(self.model.feature_extractor(window.T)[0].T)
        encoder, gelu = self.model.encoder, nn.functional.gelu
        x = gelu(encoder.conv2(gelu(encoder.conv1(window.T)))).T
        return torch.as_tensor(x + encoder.embed_positions.weight[: len(x)])

    def _transform(self, x: Tensor, mask: Tensor) -> Tensor:
        if not self.is_whisper:
            projected = self.model.feature_projection(x)
            x = projected[0] if isinstance(projected, tuple) else projected
            return torch.as_tensor(self.model.encoder(x, attention_mask=mask)[0])
        for layer in self.model.encoder.layers:  # transformers' own forward pass insists on 30 seconds
            x = layer(x, mask[:, None, None])
        return torch.as_tensor(self.model.encoder.layer_norm(x))
