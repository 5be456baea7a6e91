"""The graph of the wav2vec2 family: wav2vec2, HuBERT and WavLM."""

import math

import numpy as np

from emorank.audio.windows import LONGEST
from emorank.encoders import wav2vec2_front
from emorank.encoders.graph import Graph


def build(graph: Graph, layers: int) -> tuple[list[str], str, int]:
    """From samples [time, 1] to each block's frames, the encoder's output, and their width."""
    checkpoint = graph.checkpoint
    for name in ("hidden_act", "feat_extract_activation"):
        checkpoint.require(name, "gelu")
    for name in ("add_adapter", "adapter_attn_dim", "conv_pos_batch_norm"):
        checkpoint.require(name, False)
    width, heads = checkpoint.setting("hidden_size"), checkpoint.setting("num_attention_heads")
    inner, epsilon = checkpoint.setting("intermediate_size"), checkpoint.setting("layer_norm_eps", 1e-5)
    norm_first = checkpoint.setting("do_stable_layer_norm", False)

    def norm(x: str, name: str, size: int = width) -> str:
        return graph.norm(x, graph.affine(name, size), epsilon)

    x, channels = wav2vec2_front.build(graph)
    if checkpoint.family != "hubert" or checkpoint.setting("feat_proj_layer_norm", True):
        x = norm(x, "feature_projection.layer_norm", channels)
    x = graph.op("Gemm", x, *graph.dense("feature_projection.projection", channels, width))
    x = graph.op("Add", x, _position_convolution(graph, x, width))
    if not norm_first:
        x = norm(x, "encoder.layer_norm")
    distances = _distance_bias(graph, x, heads) if checkpoint.family == "wavlm" else None

    def attend(x: str, block: str) -> str:
        name = f"{block}.attention"
        bias = distances and graph.op("Mul", distances, _distance_gate(graph, x, name, width, heads))
        return graph.attention(x, name, width, heads, bias)

    def transform(x: str, block: str) -> str:
        name = f"{block}.feed_forward"
        return graph.feed_forward(x, f"{name}.intermediate_dense", f"{name}.output_dense", width, inner)

    blocks = []
    for layer in range(layers):
        block = f"encoder.layers.{layer}"
        for step, name in ((attend, f"{block}.layer_norm"), (transform, f"{block}.final_layer_norm")):
            if norm_first:
                x = graph.op("Add", x, step(norm(x, name), block))
            else:
                x = norm(graph.op("Add", x, step(x, block)), name)
        blocks.append(x)
    return blocks, norm(x, "encoder.layer_norm") if norm_first else x, width


def _position_convolution(graph: Graph, x: str, width: int) -> str:
    checkpoint, name = graph.checkpoint, "encoder.pos_conv_embed.conv"
    kernel = checkpoint.setting("num_conv_pos_embeddings")
    groups = checkpoint.setting("num_conv_pos_embedding_groups")
    length = checkpoint.take(f"{name}.parametrizations.weight.original0", 1, 1, kernel)
    direction = checkpoint.take(f"{name}.parametrizations.weight.original1", width, width // groups, kernel)
    weight = direction * (length / np.sqrt(np.square(direction).sum(axis=(0, 1))))
    bias = checkpoint.take(f"{name}.bias", width)

    x = graph.pad(x, kernel // 2, (kernel - 1) // 2)
    patches = graph.patches(x, kernel, 1)
    parts = graph.ops("Split", groups, x, axis=1, num_outputs=groups)
    outputs = [
        graph.product(part, (filters.T.reshape(-1, len(offsets)), offsets), patches)
        for part, filters, offsets in zip(parts, np.split(weight, groups), np.split(bias, groups), strict=True)
    ]
    return graph.gelu(graph.op("Concat", *outputs, axis=1))


def _distance_bias(graph: Graph, x: str, heads: int) -> str:
    """WavLM's bias for the distance between two frames, [1, heads, time, time], looked up in a table."""
    checkpoint = graph.checkpoint
    buckets, farthest = checkpoint.setting("num_buckets", 320), checkpoint.setting("max_bucket_distance", 800)
    embedding = checkpoint.take("encoder.layers.0.attention.rel_attn_embed.weight", buckets, heads)
    most_frames = LONGEST // math.prod(checkpoint.setting("conv_stride")) + 1
    offsets = np.arange(-most_frames, most_frames + 1)
    # Each direction has half of the buckets: one per frame nearby, then logarithmically wider ones.
    side, near, distance = buckets // 2, buckets // 4, np.abs(offsets)
    growth = np.log(np.maximum(distance, near) / near) / math.log(farthest / near)
    far = np.minimum(near + (growth * (side - near)).astype(int), side - 1)
    table = embedding[np.where(distance < near, distance, far) + side * (offsets > 0)].T

    frames = graph.count_to(graph.length(x))
    rows = graph.op("Sub", graph.reshape(frames, -1, 1), np.array(most_frames, np.int64))
    return graph.op("Gather", table[None], graph.op("Sub", frames, rows), axis=2)


def _distance_gate(graph: Graph, x: str, name: str, width: int, heads: int) -> str:
    """How much of the distance bias each frame and head lets through: [1, heads, time, 1]."""
    weight, bias = graph.dense(f"{name}.gru_rel_pos_linear", width // heads, 8)
    constant = graph.checkpoint.take(f"{name}.gru_rel_pos_const", 1, heads, 1, 1)
    by_head = graph.op("Transpose", graph.reshape(x, 1, -1, heads, width // heads), perm=[0, 2, 1, 3])
    logits = graph.op("MatMul", by_head, weight.reshape(-1, 2, 4).sum(axis=2))
    gates = graph.op("Sigmoid", graph.op("Add", logits, bias.reshape(2, 4).sum(axis=1)))
    update, reset = graph.ops("Split", 2, gates, axis=3, num_outputs=2)
    opening = graph.op("Sub", graph.op("Mul", reset, constant), np.array(1, np.float32))
    return graph.op("Add", graph.op("Mul", update, opening), np.array(2, np.float32))
