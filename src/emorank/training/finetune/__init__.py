"""Training the encoder end to end, on one process or several."""
