"""An edit that could change a kernel's code changes its fingerprint, and moving the kernel does not."""

import importlib.util
import sys
import textwrap

import pytest

from triton_aot_build.runtime.serving.fingerprint import Fingerprint, Indescribable

pytestmark = pytest.mark.quick

SOURCE = """
    import dataclasses, enum, math, types
    from typing import NamedTuple
    import triton, triton.language as tl
    from triton.language import exp as curve
    from triton.language.core import _aggregate

    class Mode(enum.Enum):
        FAST = 11
        @property
        def gain(self):
            return 25

    class Table(dict):
        def first(self):
            return self["a"][0] + self.extra + 26

    class Wrapper:
        def __init__(self, function):
            self.__wrapped__ = function
        def __call__(self, size):
            return self.__wrapped__(size) + 27

    class Level(enum.IntEnum):
        LOW = 0
        def gain(self):
            return 29

    Level.LOW.limit, Level.LOW.next = 33, Level.LOW

    class Pair(NamedTuple):
        first: int
        second: int

    @dataclasses.dataclass(frozen=True)
    class Settings:
        width: int
        def doubled(self):
            return self.width * 12

    TABLE = Table(a=[13])
    TABLE.extra = 28
    MODE = tl.constexpr(Level.LOW)
    WIDTH = tl.constexpr(14)
    SETTINGS = tl.constexpr(Settings(15))
    PAIR = tl.constexpr(Pair(16, 0))
    TYPE = tl.float16
    ZERO = tl.constexpr(0.0)
    unused = x = value = 17
    other = types.ModuleType("other")
    other.LIMIT, other.UNUSED = tl.constexpr(18), 19
    whole = types.ModuleType("whole")
    whole.SIZES, whole._GAIN_ = (30, [31]), 34

    def plain(size):
        return math.floor(size) + TABLE.first() + 20 + plain.bonus
    plain.bonus = 32
    wrapped = Wrapper(plain)

    @triton.constexpr_function
    def folded(size, module=whole):
        return wrapped(size) + module.SIZES[0]

    @_aggregate
    class Box:
        held: tl.tensor
        @triton.jit
        def get(self):
            return self.held + 21

    TIMES = 24
    def make(step):
        @triton.jit
        def helper(value, by=22, *, times=TIMES):
            return value + step + by
        return helper

    helper = make(tl.constexpr(23))

    @triton.jit(do_not_specialize=[])
    def kernel(x, n: tl.int32):
        value = curve(helper(tl.load(x))).to(TYPE) + folded(WIDTH) + SETTINGS.doubled() + other.LIMIT + ZERO
        value += 0  # the rest of other is not read
        tl.store(x, Box(value).get() + Mode.FAST.value + PAIR.first + MODE.gain())
"""
EDITS = [(str(number), "99") for number in (11, 12, 13, 14, 15, 16, 18, *range(20, 35))]
EDITS += [("14", "14.0"), ("(0.0)", "(-0.0)"), ("tl.float16", "tl.bfloat16"), ("import exp ", "import exp2 ")]
EDITS += [("triton.language import exp", "triton.language.extra.cuda.libdevice import exp")]
EDITS += [("tl.int32", "tl.int64"), ("specialize=[]", "specialize=['n']"), ("math.floor", "math.ceil")]
EDITS += [("first: int\n        second", "second: int\n        first"), ("tl.constexpr(14)", "14")]


def imported(path, source, name):
    path.write_text(textwrap.dedent(source))
    spec = importlib.util.spec_from_file_location(name, path)
    module = importlib.util.module_from_spec(spec)
    exec(compile(path.read_text(), path, "exec"), vars(module))
    return module


def parts(path, source):
    return Fingerprint(imported(path, source, path.stem).kernel).parts


@pytest.mark.parametrize(("old", "new"), EDITS)
def test_an_edit_shows(tmp_path, old, new):
    assert old in SOURCE
    assert parts(tmp_path / "a.py", SOURCE) != parts(tmp_path / "b.py", SOURCE.replace(old, new, 1))


def test_its_place_and_what_it_does_not_read_do_not_show(tmp_path):
    moved = "\n\n" + SOURCE.replace("17", "object()").replace("19", "99")
    assert parts(tmp_path / "a.py", SOURCE) == parts(tmp_path / "b.py", moved)


def test_a_module_of_the_users_may_have_the_name_of_one_of_pythons(tmp_path, monkeypatch):
    def with_helper(step):
        helper = f"import triton\n@triton.jit\ndef helper(x):\n    return x + {step}\n"
        monkeypatch.setitem(sys.modules, "wave", imported(tmp_path / f"wave{step}.py", helper, "wave"))
        return parts(tmp_path / "a.py", "import triton, wave\n@triton.jit\ndef kernel(x):\n    wave.helper(x)\n")

    assert with_helper(1) != with_helper(2)


@pytest.mark.parametrize(
    "edit",
    [
        ("math.floor(size)", "os.getenv('A')"),
        ("math.floor(size)", "getenv('A')"),
        ("return math.floor(size)", "from os import environ; return environ['A']"),
        ("math.floor(size)", "torch.get_float32_matmul_precision()"),
        ("constexpr(14)", "constexpr(object())"),
    ],
)
def test_what_cannot_be_compared_is_refused(tmp_path, edit):
    imports = "math, os, types; from os import getenv; torch = types.ModuleType('torch')"
    with pytest.raises(Indescribable):
        parts(tmp_path / "a.py", SOURCE.replace("math, types", imports).replace(*edit))
