"""The experiments of the two sources, on any ratings."""
