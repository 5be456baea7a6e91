"""The MSP lab's Odyssey 2024 baseline, whose config.json names its backbone but omits the backbone's settings."""

import math
from collections.abc import Mapping
from typing import Any

from emorank.errors import InputError

MODEL_TYPE, BACKBONE = "ser", "microsoft/wavlm-large"
POOLING_PREFIX, HEAD_PREFIX = "pool_model.", "ser_model."
BACKBONE_CONFIG = {
    "model_type": "wavlm",
    "num_hidden_layers": 24,
    "hidden_size": 1024,
    "num_attention_heads": 16,
    "intermediate_size": 4096,
    "do_stable_layer_norm": True,
    "feat_extract_norm": "layer",
    "conv_bias": False,
    "conv_dim": [512] * 7,
    "conv_kernel": [10, 3, 3, 3, 3, 2, 2],
    "conv_stride": [5, 2, 2, 2, 2, 2, 2],
    "num_conv_pos_embeddings": 128,
    "num_conv_pos_embedding_groups": 16,
    "num_buckets": 320,
    "max_bucket_distance": 800,
}
MIN_POOLED_VARIANCE = 1e-5
_STD_EPSILON = 1e-6


def expand_config(config: Mapping[str, Any], source: str) -> dict[str, Any]:
    """A WavLM configuration, with the corpus's constants as `input_normalization`: an offset and a divisor."""
    if config.get("ssl_type") != BACKBONE:
        raise InputError(f"{source}: ssl_type={config.get('ssl_type')!r} is not supported. It must be {BACKBONE!r}.")
    mean, std = config.get("mean"), config.get("std")
    if not (isinstance(mean, int | float) and isinstance(std, int | float) and math.isfinite(mean + std) and std > 0):
        raise InputError(f"{source}: config.json needs a finite mean and a positive std, not {mean!r} and {std!r}.")
    return BACKBONE_CONFIG | {"id2label": config.get("id2label"), "input_normalization": [mean, std + _STD_EPSILON]}
