"""Triton's interpreter, mended so that it computes what the compiler's code would, or refuses.

These modules run only in the child process that `emulator.process` starts.
"""
