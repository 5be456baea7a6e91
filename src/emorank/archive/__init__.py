"""Archives of scored turns: making them, searching them and exporting the hits."""
