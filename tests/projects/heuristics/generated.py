import tempfile
import threading
import types

limits = types.SimpleNamespace(most=40, lock=threading.Lock())
TEXT = """
import triton
import triton.language as tl

@triton.jit
def plus_one(value: tl.constexpr = limits.most):
    return value + 1

@triton.jit
def made(out):
    tl.store(out, plus_one())
"""

with tempfile.NamedTemporaryFile("w", suffix=".py") as file:
    file.write(TEXT)
    file.flush()
    exec(compile(TEXT, file.name, "exec"))
