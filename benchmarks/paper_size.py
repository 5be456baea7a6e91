"""The paper's encoder as others run it. Its weights are random, since speed does not depend on them."""

import warnings
from functools import cache

import numpy as np
import torch
from onnx import TensorProto, helper, numpy_helper
from torch.utils.flop_counter import FlopCounterMode
from transformers import Wav2Vec2Config, Wav2Vec2Model

from benchmarks.harness import WORK
from emorank.encoders.frontend import prepare
from emorank.files import replacing
from emorank.runtime import onnxruntime

FOLDER, EXPORT, STOCK_INT8 = WORK / "paper-size", WORK / "paper-size.onnx", WORK / "paper-size-int8.onnx"
PRODUCT = (2000, 1024, 4096)


class Pooled(torch.nn.Module):
    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, samples):
        return self.model(samples).last_hidden_state.mean(1)[0]


@cache
def _model(device="cpu", attention="sdpa"):
    return Pooled(Wav2Vec2Model.from_pretrained(FOLDER, attn_implementation=attention)).eval().to(device)


@torch.inference_mode()
def in_transformers(clip, device="cpu"):
    with torch.autocast(device, torch.float16, enabled=device == "cuda"):
        return _model(device)(torch.tensor(prepare(clip, None).T, device=device)).cpu()


def operations(clips):
    """The multiplications and additions in the encoder's matrix products and convolutions."""
    with torch.device("meta"), FlopCounterMode(display=False) as counter:
        model = Wav2Vec2Model(Wav2Vec2Config.from_pretrained(FOLDER, attn_implementation="eager")).eval()
        for clip in clips:
            model(torch.empty(1, len(clip)))
    return counter.get_total_flops()


def _session(model, threads):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    return onnxruntime.InferenceSession(model, options)


def in_onnx_runtime(export, threads):
    session = _session(export, threads)
    return lambda clip: session.run(None, {"samples": prepare(clip, None).T})[0]


def bare_product(threads):
    """A function that makes one int8 matrix product, whose weights are packed beforehand."""
    (rows, inner, columns), random = PRODUCT, np.random.default_rng(0)
    weight = numpy_helper.from_array(random.integers(-64, 64, (inner, columns), np.int8), "b")
    given = helper.make_tensor_value_info("a", TensorProto.UINT8, [rows, inner])
    made = helper.make_tensor_value_info("c", TensorProto.INT32, [rows, columns])
    graph = helper.make_graph([helper.make_node("MatMulInteger", ["a", "b"], ["c"])], "bare", [given], [made], [weight])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)], ir_version=9)
    session, left = _session(model.SerializeToString(), threads), random.integers(256, size=(rows, inner), dtype="u1")
    return lambda _: session.run(None, {"a": left})[0][0, 0]


def build():
    if STOCK_INT8.exists():
        return
    torch.manual_seed(0)
    config = Wav2Vec2Config(
        hidden_size=1024,
        num_hidden_layers=12,
        num_attention_heads=16,
        intermediate_size=4096,
        feat_extract_norm="layer",
        do_stable_layer_norm=True,
        conv_bias=True,
    )
    Wav2Vec2Model(config).save_pretrained(FOLDER)
    with warnings.catch_warnings(action="ignore"):
        names = {"input_names": ["samples"], "dynamic_axes": {"samples": {1: "time"}}}
        example = (torch.randn(1, 48_000),)
        torch.onnx.export(_model(attention="eager"), example, EXPORT, opset_version=20, dynamo=False, **names)
    from onnxruntime.quantization import quantize_dynamic

    with replacing(STOCK_INT8) as scratch:
        quantize_dynamic(EXPORT, scratch, op_types_to_quantize=["MatMul"])
