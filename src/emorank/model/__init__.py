"""The stored model, and scoring, ranking and comparing with it."""
