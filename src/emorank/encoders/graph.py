"""Writing an ONNX graph layer by layer, in int8 or fp32, from a checkpoint's tensors.

The graph is written directly, not exported from PyTorch: the base install can then compile any encoder, and
frames stay [time, channels] throughout, so every convolution is one quantised matrix product.
"""

from collections.abc import Callable, Sequence
from itertools import count
from typing import Any, BinaryIO

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from emorank.arrays import Floats
from emorank.encoders.checkpoint import Checkpoint
from emorank.encoders.msp_wavlm import MIN_POOLED_VARIANCE, POOLING_PREFIX
from emorank.encoders.spec import EncoderSpec
from emorank.encoders.store import TENSORS_FILE

INPUT, OUTPUT = "input", "features"
_RUNTIME = "com.microsoft"
_RUNTIME_OPS = {"FastGelu", "MatMulIntegerToFloat", "MultiHeadAttention"}
_PAGE = 4096

Value = str | NDArray[Any] | None  # a node's output, a constant, or an optional input left out
Dense = tuple[Floats, Floats]  # weight [inputs, outputs] and bias [outputs]


def quantize(weight: Floats) -> tuple[NDArray[np.int8], Floats]:
    """Round weight [inputs, outputs] to int8, with one scale per output.

    x86 without VNNI adds the products of two neighbouring inputs in 16 bits, and saturates. Keeping every
    sum of two neighbouring weights within ±128 rules that out (128 × 255 < 2¹⁵), and keeps nearly all of
    the bit that halving the range would give away.
    """
    reach = np.maximum(np.abs(weight).max(axis=0), np.abs(weight[1:] + weight[:-1]).max(axis=0, initial=0))
    scale = np.maximum(reach, 1e-12) / np.float32(127)
    return np.rint(weight / scale).astype(np.int8), scale


class Graph:
    """Nodes in the making. Large tensors go straight to `tensors`, so a large encoder is never held whole."""

    def __init__(self, checkpoint: Checkpoint, spec: EncoderSpec, tensors: BinaryIO) -> None:
        self.checkpoint = checkpoint
        self._int8, self._pipeline = spec.precision == "int8", spec.pipeline
        self._tensors = tensors
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[TensorProto] = []
        self._names = (f"t{number}" for number in count())

    def ops(self, kind: str, outputs: int, *inputs: Value, **attributes: Any) -> list[str]:
        """Add a node with several outputs."""
        names = [next(self._names) for _ in range(outputs)]
        given = [self.constant(value) if isinstance(value, np.ndarray) else value or "" for value in inputs]
        domain = _RUNTIME if kind in _RUNTIME_OPS else ""
        self._nodes.append(helper.make_node(kind, given, names, domain=domain, **attributes))
        return names

    def op(self, kind: str, *inputs: Value, **attributes: Any) -> str:
        """Add a node with one output."""
        return self.ops(kind, 1, *inputs, **attributes)[0]

    def constant(self, array: NDArray[Any]) -> str:
        name = next(self._names)
        if array.nbytes < _PAGE:
            self._constants.append(numpy_helper.from_array(array, name))
            return name
        tensor = TensorProto(name=name, dims=array.shape, data_location=TensorProto.EXTERNAL)
        tensor.data_type = helper.np_dtype_to_tensor_dtype(array.dtype)
        self._tensors.write(bytes(-self._tensors.tell() % _PAGE))
        place = {"location": TENSORS_FILE, "offset": self._tensors.tell(), "length": array.nbytes}
        for key, value in place.items():
            tensor.external_data.add(key=key, value=str(value))
        self._tensors.write(array.tobytes())
        self._constants.append(tensor)
        return name

    def reshape(self, x: str, *shape: int) -> str:
        """As in ONNX, 0 keeps an axis and -1 takes what is left."""
        return self.op("Reshape", x, np.array(shape, np.int64))

    def cast(self, x: str, dtype: type[np.generic]) -> str:
        return self.op("Cast", x, to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def length(self, x: str) -> str:
        """The number of frames, as a scalar."""
        return self.op("Squeeze", self.op("Shape", x, end=1))

    def count_to(self, end: Value, step: int = 1) -> str:
        return self.op("Range", np.array(0, np.int64), end, np.array(step, np.int64))

    def mean(self, x: str) -> str:
        """The mean over time: [time, channels] to [channels]."""
        return self.op("ReduceMean", x, np.array([0], np.int64), keepdims=0)

    def dense(self, name: str, inputs: int, outputs: int, bias: bool = True) -> Dense:
        """The tensors of a PyTorch `Linear`."""
        return self.checkpoint.take(f"{name}.weight", outputs, inputs).T, self._bias(name, outputs, bias)

    def filters(self, name: str, inputs: int, outputs: int, kernel: int, bias: bool = True) -> Dense:
        """The tensors of a PyTorch `Conv1d`, as a product with `kernel` frames laid side by side."""
        weight = self.checkpoint.take(f"{name}.weight", outputs, inputs, kernel)
        return weight.T.reshape(-1, outputs), self._bias(name, outputs, bias)

    def _bias(self, name: str, size: int, present: bool) -> Floats:
        return self.checkpoint.take(f"{name}.bias", size) if present else np.zeros(size, np.float32)

    def affine(self, name: str, size: int) -> Dense:
        """The gain and bias of a normalisation."""
        return self.checkpoint.take(f"{name}.weight", size), self.checkpoint.take(f"{name}.bias", size)

    def norm(self, x: str, affine: Dense, epsilon: float = 1e-5) -> str:
        return self.op("LayerNormalization", x, *affine, epsilon=epsilon)

    def gelu(self, x: str) -> str:
        """In int8, the tanh form: it takes 60% of the time, and its error of 0.0005 is lost in the rounding."""
        return self.op("FastGelu" if self._int8 else "Gelu", x)

    def products(self, x: str, layers: Sequence[Dense], patches: str | None = None) -> list[str]:
        """x · weight + bias for each layer; with `patches`, a convolution.

        In int8, x is quantised once, before any copying, with a scale from this window alone.
        """
        if self._int8:
            x, x_scale, x_zero = self.ops("DynamicQuantizeLinear", 3, x)
        if patches:
            x = self.unfold(x, patches)
        if not self._int8:
            return [self.op("Gemm", x, *dense) for dense in layers]
        rounded = [(*quantize(weight), bias) for weight, bias in layers]
        return [self.op("MatMulIntegerToFloat", x, w, x_scale, scale, x_zero, None, b) for w, scale, b in rounded]

    def product(self, x: str, dense: Dense, patches: str | None = None) -> str:
        return self.products(x, [dense], patches)[0]

    def uneven_convolution(self, x: str, dense: Dense, patches: str) -> str:
        """For frames of very different sizes: each patch has its own int8 scale, or quiet ones would round to zero."""
        if not self._int8 or self._pipeline == 1:
            return self.product(x, dense, patches)
        rows = np.array([1], np.int64)
        peaks = self.op("ReduceMax", self.unfold(self.op("ReduceMax", self.op("Abs", x), rows), patches), rows)
        peaks = self.op("Max", peaks, np.array(1e-12, np.float32))
        level = self.op("Div", self.unfold(x, patches), peaks)
        x = self.op("Mul", self.product(level, (dense[0], np.zeros_like(dense[1]))), peaks)
        return self.op("Add", x, dense[1]) if dense[1].any() else x

    def pad(self, x: str, before: int, after: int) -> str:
        """Add frames of zeros."""
        return self.op("Pad", x, np.array([before, 0, after, 0], np.int64))

    def patches(self, x: str, kernel: int, stride: int) -> str:
        """The frame numbers [steps, kernel] that each step of a convolution over x reads."""
        starts = self.count_to(self.op("Sub", self.length(x), np.array(kernel - 1, np.int64)), stride)
        return self.op("Add", self.reshape(starts, -1, 1), np.arange(kernel, dtype=np.int64))

    def unfold(self, x: str, patches: str) -> str:
        """Each patch's frames side by side: [steps, kernel × channels]."""
        return self.reshape(self.op("Gather", x, patches), 0, -1)

    def in_pieces(self, x: str, work: Callable[[str], str], reach: int, hop: int, steps: int, width: int) -> str:
        """`work(x)`, computed `steps` outputs at a time so that its intermediate values stay in the cache.

        Output t of `work` must depend on frames t × hop to t × hop + reach alone, and have `width` channels.
        """
        starts = self.count_to(self.op("Sub", self.length(x), np.array(reach - 1, np.int64)), hop * steps)
        outer, self._nodes = self._nodes, []
        number, going, done = (next(self._names) for _ in range(3))
        start = self.reshape(self.op("Gather", starts, number), 1)
        end = self.op("Add", start, np.array(hop * (steps - 1) + reach, np.int64))
        joined = self.op("Concat", done, work(self.op("Slice", x, start, end, np.array([0], np.int64))), axis=0)
        still_going = self.op("Identity", going)
        value = helper.make_tensor_value_info
        inputs = [value(number, TensorProto.INT64, []), value(going, TensorProto.BOOL, []), _frames(done)]
        outputs = [value(still_going, TensorProto.BOOL, []), _frames(joined)]
        body, self._nodes = helper.make_graph(self._nodes, "piece", inputs, outputs), outer
        return self.op("Loop", self.length(starts), np.array(True), np.empty((0, width), np.float32), body=body)

    def attention(self, x: str, name: str, width: int, heads: int, bias: Value = None) -> str:
        """Self-attention, with `bias` [1, heads, time, time] added to its logits."""
        key_bias = self.checkpoint.family != "whisper"
        parts = [self.dense(f"{name}.{part}_proj", width, width, part != "k" or key_bias) for part in "qkv"]
        query, key, value = (self.reshape(part, 1, -1, width) for part in self.products(x, parts))
        mixed = self.op("MultiHeadAttention", query, key, value, None, None, bias, num_heads=heads)
        return self.product(self.reshape(mixed, -1, width), self.dense(f"{name}.out_proj", width, width))

    def feed_forward(self, x: str, first: str, second: str, width: int, inner: int) -> str:
        x = self.gelu(self.product(x, self.dense(first, width, inner)))
        return self.product(x, self.dense(second, inner, width))

    def statistics(self, blocks: Sequence[str], width: int, deviations: bool) -> str:
        """Each block's mean over time, and perhaps then its deviation, after normalising every frame."""
        pooled = []
        for frames in blocks:
            frames = self.op("LayerNormalization", frames, np.ones(width, np.float32))
            pooled.append(mean := self.mean(frames))
            if deviations:
                centred = self.op("Sub", frames, mean)
                pooled.append(self.op("Sqrt", self.mean(self.op("Mul", centred, centred))))
        return self.op("Concat", *pooled, axis=0)

    def pool_by_attention(self, x: str, width: int) -> str:
        """Attentive statistics pooling (Okabe et al., 2018): the weighted mean over time, then the deviation."""
        hidden = self.op("Tanh", self.op("Gemm", x, *self.dense(f"{POOLING_PREFIX}sap_linear", width, width)))
        logits = self.op("MatMul", hidden, self.checkpoint.take(f"{POOLING_PREFIX}attention", width, 1))
        weights = self.op("Softmax", self.reshape(logits, -1))
        centred = self.op("Sub", x, mean := self.op("MatMul", weights, x))
        variance = self.op("MatMul", weights, self.op("Mul", centred, centred))
        deviation = self.op("Sqrt", self.op("Max", variance, np.array(MIN_POOLED_VARIANCE, np.float32)))
        return self.op("Concat", mean, deviation, axis=0)

    def serialize(self, features: str) -> bytes:
        """The graph from `INPUT` [time, channels] to `features`."""
        graph = helper.make_graph(
            [*self._nodes, helper.make_node("Identity", [features], [OUTPUT])],
            "encoder",
            [_frames(INPUT)],
            [helper.make_tensor_value_info(OUTPUT, TensorProto.FLOAT, ["size"])],
            self._constants,
        )
        opsets = [helper.make_opsetid("", 20), helper.make_opsetid(_RUNTIME, 1)]
        return bytes(helper.make_model(graph, opset_imports=opsets, ir_version=9).SerializeToString())


def _frames(name: str) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, TensorProto.FLOAT, [None, None])
