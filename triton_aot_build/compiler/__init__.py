"""Turns one job into one image, and reads Triton's IR."""
