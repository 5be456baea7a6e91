"""The convolutions that turn a waveform into the frames of the wav2vec2 family.

The first one's output is the largest tensor in the encoder (6.5 MB for each second), so it is never
normalised or held whole: its normalisation is folded into its small input, and the rest runs in pieces.
"""

import numpy as np

from emorank.encoders.graph import INPUT, Dense, Graph, Value

_PIECE_FRAMES = 48
_EPSILON = np.array(1e-5, np.float32)


def build(graph: Graph) -> tuple[str, int]:
    """From samples [time, 1] to frames, and their width."""
    setting = graph.checkpoint.setting
    norm_each, bias = setting("feat_extract_norm", "group") == "layer", setting("conv_bias", False)
    widths, kernels, strides = setting("conv_dim"), setting("conv_kernel"), setting("conv_stride")
    names = [f"feature_extractor.conv_layers.{layer}" for layer in range(len(widths))]

    patches = graph.unfold(INPUT, graph.patches(INPUT, kernels[0], strides[0]))
    filters = graph.filters(f"{names[0]}.conv", 1, widths[0], kernels[0], bias)
    fold = _fold_layer_norm if norm_each else _fold_group_norm
    patches, weight = fold(graph, patches, filters, graph.affine(f"{names[0]}.layer_norm", widths[0]))

    def convolve(piece: str) -> str:
        x = graph.gelu(graph.op("MatMul", piece, weight))  # fp32: eight bits are too few for a waveform
        for layer in range(1, len(names)):
            dense = graph.filters(f"{names[layer]}.conv", widths[layer - 1], widths[layer], kernels[layer], bias)
            convolution = graph.product if norm_each else graph.uneven_convolution
            x = convolution(x, dense, graph.patches(x, kernels[layer], strides[layer]))
            if norm_each:
                x = graph.norm(x, graph.affine(f"{names[layer]}.layer_norm", widths[layer]))
            x = graph.gelu(x)
        return x

    reach = hop = 1
    for kernel, stride in zip(kernels[1:], strides[1:], strict=True):
        reach, hop = reach + (kernel - 1) * hop, hop * stride
    frames = graph.in_pieces(_with_ones(graph, patches), convolve, reach, hop, _PIECE_FRAMES, widths[-1])
    return frames, widths[-1]


def _with_ones(graph: Graph, x: str) -> str:
    """Add a column of ones, which meets the bias as the weight's last row."""
    return graph.op("Pad", x, np.array([0, 0, 0, 1], np.int64), np.array(1, np.float32))


def _fold_layer_norm(graph: Graph, patches: str, filters: Dense, affine: Dense) -> tuple[str, Value]:
    """Patches and a weight whose product is the convolution, normalised over channels.

    With the filters centred, a frame's variance is a quadratic form of its patch.
    """
    weight = np.vstack(filters).astype(np.float64)
    weight -= weight.mean(axis=1, keepdims=True)
    root = np.linalg.qr(weight.T / np.sqrt(weight.shape[1])).R.T.astype(np.float32)
    patches = _with_ones(graph, patches)
    variance = graph.op("ReduceSumSquare", graph.op("MatMul", patches, root), np.array([1], np.int64))
    patches = graph.op("Div", patches, graph.op("Sqrt", graph.op("Add", variance, _EPSILON)))
    return patches, np.vstack([weight * affine[0], affine[1]]).astype(np.float32)


def _fold_group_norm(graph: Graph, patches: str, filters: Dense, affine: Dense) -> tuple[str, Value]:
    """Likewise, normalised over time: a channel's variance follows from the covariance of the patches."""
    # In float64, since a high-pass filter's variance is a small difference of large terms.
    patches = graph.op("Sub", patches, graph.mean(patches))
    wide, weight = graph.cast(patches, np.float64), filters[0].astype(np.float64)
    scatter = graph.op("MatMul", graph.op("Transpose", wide), wide)
    squares = graph.op("Mul", graph.op("MatMul", scatter, weight), weight)
    total = graph.cast(graph.op("ReduceSum", squares, np.array([0], np.int64)), np.float32)
    variance = graph.op("Div", total, graph.cast(graph.length(patches), np.float32))
    scaled = graph.op("Div", filters[0] * affine[0], graph.op("Sqrt", graph.op("Add", variance, _EPSILON)))
    return patches, graph.op("Concat", scaled, affine[1][None], axis=0)
