"""ONNX Runtime, set up for repeatable results and kept off the network."""

import os
from collections.abc import Callable
from pathlib import Path

import numpy as np

from emorank.arrays import Floats

# Its official builds report usage to Microsoft unless this is set before they load.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import onnxruntime

onnxruntime.disable_telemetry_events()  # for programs that had loaded it already

# glibc gives freed blocks back to the system unless it has seen a larger one freed, and then every clip's arrays
# fault their pages in afresh, which costs a tenth of the time. This block is never touched.
np.empty(8 << 20, np.uint8)


def open_graph(graph: Path) -> Callable[[Floats], Floats]:
    """A graph with one input and one output, as a function that threads may share.

    One window per core is as fast as many cores per window, and gives the same bits for any number of jobs.
    """
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.enable_mem_pattern = False  # it would keep a plan for every length that it has seen
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
    name, outputs = session.get_inputs()[0].name, [session.get_outputs()[0].name]
    return lambda values: session.run(outputs, {name: values})[0]
