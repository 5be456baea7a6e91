"""Pretrained speech encoders, compiled to ONNX, and the features that they give."""
