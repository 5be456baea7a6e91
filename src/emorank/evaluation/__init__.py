"""Measuring a model against ratings. Nothing here needs PyTorch."""
