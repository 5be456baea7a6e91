"""Augmented copies of training audio: other voices, rooms, microphones, lines and lengths."""
