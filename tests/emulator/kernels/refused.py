"""Kernels that the emulator cannot run."""

import triton
import triton.language as tl
from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.language.extra import libdevice


@triton.jit
def assembly(x):
    i = tl.arange(0, 16)
    value = tl.inline_asm_elementwise("abs.f32 $0, $1;", "=f,f", [tl.load(x + i)], tl.float32, True, 1)
    tl.store(x + i, value)


@triton.jit
def bessel(x):
    tl.store(x, libdevice.cyl_bessel_i1(tl.load(x)))


@gluon.jit
def in_gluon(x):
    gl.store(x + gl.arange(0, 128, layout=gl.BlockedLayout([1], [32], [4], [0])), 1.0)


@triton.jit
def endless(x):
    print("spinning")
    while tl.load(x) == 0:
        tl.store(x + 1, 1)


@triton.jit
def narrow_bound(out, rounds):
    for i in range(rounds.to(tl.uint8)):
        tl.store(out, i)


@triton.jit
def lost(out, n):
    mask = None
    if n == 1:
        mask = n > 1
    tl.store(out, 1, mask)
    for i in range(n):
        tl.store(out, i)
    if n == 2:
        tl.store(out, i + 1)


@triton.jit
def overwritten(out, n):
    x = n
    doubled = [x * 2 for x in (n, n + 1)]
    tl.store(out, doubled[1])
    if n == 1:
        tl.store(out, x + 2)
    for j in tl.static_range(2):
        tl.store(out, j)
    tl.store(out, j)
    for _ in range(n):
        for j in tl.static_range(3):
            tl.store(out, j)
    if n == 2:
        tl.store(out, j + 3)
