"""Turns the Python that people write for heuristics and grids into our expression language."""
