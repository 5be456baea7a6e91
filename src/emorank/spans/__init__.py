"""The user's own segments: reading them, and assigning them to recordings."""

from emorank.spans.matching import spans_by_file
from emorank.spans.read import read_spans
from emorank.spans.span import Span

__all__ = ["Span", "read_spans", "spans_by_file"]
