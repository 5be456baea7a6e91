"""The graph of Whisper's encoder, run on a clip's own length instead of 30 padded seconds."""

from emorank.encoders.graph import INPUT, Graph


def build(graph: Graph, layers: int) -> tuple[list[str], str, int]:
    """From log-mel frames to each block's frames, the encoder's output, and their width."""
    checkpoint = graph.checkpoint
    checkpoint.require("activation_function", "gelu")
    width, mels = checkpoint.setting("d_model"), checkpoint.setting("num_mel_bins")
    heads, inner = checkpoint.setting("encoder_attention_heads"), checkpoint.setting("encoder_ffn_dim")

    # The first convolution stays in fp32: it is cheap, and rounding its input would reach every block.
    x = graph.pad(INPUT, 1, 1)
    x = graph.op("Gemm", graph.unfold(x, graph.patches(x, 3, 1)), *graph.filters("encoder.conv1", mels, width, 3))
    x = graph.pad(graph.gelu(x), 1, 1)
    x = graph.product(x, graph.filters("encoder.conv2", width, width, 3), graph.patches(x, 3, 2))
    positions = checkpoint.take("encoder.embed_positions.weight", checkpoint.setting("max_source_positions"), width)
    x = graph.op("Add", graph.gelu(x), graph.op("Gather", positions, graph.count_to(graph.length(x))))

    blocks = []
    for layer in range(layers):
        name = f"encoder.layers.{layer}"
        normed = graph.norm(x, graph.affine(f"{name}.self_attn_layer_norm", width))
        x = graph.op("Add", x, graph.attention(normed, f"{name}.self_attn", width, heads))
        normed = graph.norm(x, graph.affine(f"{name}.final_layer_norm", width))
        x = graph.op("Add", x, graph.feed_forward(normed, f"{name}.fc1", f"{name}.fc2", width, inner))
        blocks.append(x)
    return blocks, graph.norm(x, graph.affine("encoder.layer_norm", width)), width
