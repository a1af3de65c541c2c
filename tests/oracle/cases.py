"""Random kernels that store every argument, each with its declaration and the values for one call.

Cases depend on their seeds alone, so each process that needs them makes them again.
"""

import math
import random
import struct
from dataclasses import dataclass, field

from triton_aot_build.spec.dtypes import BY_NAME

INTEGERS = ["i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64"]
FLOATS = ["fp16", "bf16", "fp32", "fp64"]
INFERRED = ["i1", "i32", "i64", "u64", "fp32"]  # the JIT needs an annotation for any other scalar
ABSENT = -7  # what a kernel stores for None
NAN = -1  # and for NaN, whose bits are the card's choice
# Each constant, an expression that makes a number of it, and that number.
CONSTANTS = [
    ("1024", "{}", 1024),
    ("-3", "{}", -3),
    ("1", "{}", 1),
    (str(2**40), "{}", 2**40),
    ("0.5", "{} * 8", 4),
    ("True", "{} == True", 1),
    ("'relu'", "{} == 'relu'", 1),
    ("tl.float16", "{}.primitive_bitwidth", 16),
]
OPTIONS = {
    "num_warps": [1, 2, 8],
    "num_stages": [1, 5],
    "enable_fp_fusion": [False],
    "debug": [True],
    "launch_cooperative_grid": [True],
}
OPTIONS_OF_ARCH = {
    "90": {"maxnreg": [64], "launch_pdl": [True], "num_ctas": [2]},
    "gfx942": {"waves_per_eu": [2]},
}


@dataclass
class Leaf:
    name: str  # `p3`, or `p3[1]` in a tuple
    kind: str  # integer, float, bool, pointer, descriptor, constant or none
    type: str = ""  # of the scalar or element; a constant's text
    hint: str = ""
    value: object = None  # a pointer's is its offset in the data; None for an optional argument that is left out
    optional: bool = False
    const: bool = False
    under_2gb: bool = False
    block: tuple = ()

    @property
    def size(self):
        return BY_NAME[self.type].size

    def entry(self):
        if self.kind in ("none", "constant"):
            return self.type or "None"
        if self.kind == "descriptor":
            return f"tensordesc<{self.type}{list(self.block)}>"
        star = "*" + "k" * self.const if self.kind == "pointer" else ""
        return star + self.type + f":{self.hint}" * bool(self.hint) + ":2gb" * self.under_2gb + "|None" * self.optional

    def annotation(self):
        if self.kind == "constant" or self.const:
            return ": tl.const" if self.const else ": tl.constexpr"
        needed = self.kind in ("integer", "float") and self.type not in INFERRED
        return f": {BY_NAME[self.type]!r}" if needed else ""

    def stored(self):
        """What the kernel writes of it, one expression a word. A descriptor's first block follows."""
        if self.kind == "descriptor":
            return [f"{self.name}.{part}[{dim}]" for part in ("shape", "strides") for dim in range(len(self.block))]
        if self.kind == "constant":
            return [next(code for text, code, _ in CONSTANTS if text == self.type).format(self.name)]
        code = {"float": "bits({})", "pointer": "{}.to(tl.int64)"}.get(self.kind, "{}").format(self.name)
        return [f"{ABSENT} if {self.name} is None else {code}" if self.optional or self.kind == "none" else code]


@dataclass
class Case:
    name: str
    options: dict
    parameters: list = field(default_factory=list)  # each a Leaf or a tuple

    def leaves(self):
        def flatten(item):
            return [leaf for each in item for leaf in flatten(each)] if isinstance(item, tuple) else [item]

        return flatten(tuple(self.parameters))

    def felt(self):
        """The leaves whose hints show in the code. In a cluster, Triton lays such code out differently each time."""
        leaves = [] if "num_ctas" in self.options else self.leaves()[:16]
        return [leaf for leaf in leaves if leaf.kind in ("integer", "pointer")]

    def declaration(self):
        def entry(item):
            return f"({', '.join(map(entry, item))},)" if isinstance(item, tuple) else item.entry()

        signature = ", ".join(["*i64:16", "*i8:16", *map(entry, self.parameters)])
        options = [f"{name.upper()} {value}" for name, value in self.options.items() if name.startswith("num_")]
        others = [f"{name}={value}" for name, value in self.options.items() if not name.startswith("num_")]
        options += ["OPTIONS", *others] * bool(others)
        return f'triton_add_kernel({self.name} SOURCE kernels.py SIGNATURE "{signature}" GRID 1 {" ".join(options)})\n'

    def source(self):
        names = [f"p{at}{'' if isinstance(p, tuple) else p.annotation()}" for at, p in enumerate(self.parameters)]
        lanes = 128 * self.options.get("num_warps", 4)
        lines, word = [f"lanes = tl.arange(0, {lanes})"], 0
        for leaf in self.leaves():
            for code in leaf.stored():
                lines.append(f"tl.store(out + {word}, {code})")
                word += 1
            if leaf.kind == "descriptor":
                count = math.prod(leaf.block)
                block = f"{leaf.name}.load({[0] * len(leaf.block)}).reshape({count})"
                lines.append(f"tl.store(out + {word} + tl.arange(0, {count}), bits({block}))")
                word += count
        lines += [f"feel_hints(sink, lanes, {leaf.name}, {leaf.const})" for leaf in self.felt()]
        return f"\n\n@triton.jit\ndef {self.name}(out, sink, {', '.join(names)}):\n    " + "\n    ".join(lines) + "\n"


PREAMBLE = f'''\
import triton
import triton.language as tl


@triton.jit
def bits(x):
    width: tl.constexpr = x.dtype.primitive_bitwidth
    return tl.where(x != x, {NAN}, x.to(tl.core.get_int_dtype(width, False), bitcast=True).to(tl.int64))


@triton.jit
def feel_hints(sink, lanes, x, CONST: tl.constexpr):
    """Accesses whose width depends on what is known of x, so that a lost hint changes the image.

    Without CONST, Triton 3.9 would confuse the versions for a const pointer and a plain one."""
    if x is not None:
        value = x + tl.zeros((), tl.int8)
        if value.dtype.is_ptr():
            tl.store(sink.to(tl.pointer_type(value.dtype.element_ty)) + lanes, tl.load(x + lanes))
        else:
            tl.store(sink + lanes, 1, lanes < x)
'''


def _integer(rng, name, hint):
    bits = 8 * BY_NAME[name].size
    low, high = (-(1 << bits - 1), (1 << bits - 1) - 1) if name[0] == "i" else (0, (1 << bits) - 1)
    value = rng.choice([low, high, 0, 1, *(rng.randint(low, high) for _ in range(4))])
    if hint == "1" or (hint == "1?" and rng.random() < 0.5):
        return 1
    return value & ~15 if hint == "16" or (hint in ("16?", "") and rng.random() < 0.5) else value


def _float(rng, name):
    """Any value of the type but NaN, with infinities and subnormals."""
    while True:
        raw = rng.randbytes(BY_NAME[name].size)
        (value,) = struct.unpack({"fp16": "e", "fp64": "d"}.get(name, "f"), b"\0\0" * (name == "bf16") + raw)
        if value == value:
            return rng.choice([value] * 6 + [-0.0, math.inf])


def _descriptor(rng, name):
    leaf = Leaf(name, "descriptor", rng.choice(INTEGERS + FLOATS))
    rank, row = rng.randint(1, 5), 16 // leaf.size
    leaf.block = (*(rng.choice([1, 2]) for _ in range(rank - 1)), row * rng.choice([1, 2]))
    shape = [*(rng.randint(1, 3) for _ in range(rank - 1)), rng.randint(1, 3 * row)]
    strides = [*(row * rng.randint(3, 40) for _ in range(rank - 1)), 1]
    leaf.value = (16 * rng.randrange(64), shape, strides, leaf.type in FLOATS and rng.random() < 0.5)
    return leaf


def _leaf(rng, name, kind, arch, forks):
    """One that `forks` may have two variants."""
    in_tuple = "[" in name
    if kind == "descriptor":
        return _descriptor(rng, name)
    if kind in ("none", "constant"):
        return Leaf(name, kind, rng.choice(CONSTANTS)[0] if kind == "constant" else "")
    if kind == "bool":
        return Leaf(name, kind, "i1", value=rng.random() < 0.5)
    if kind == "pointer":
        leaf = Leaf(name, kind, rng.choice([*INTEGERS, *FLOATS, "i1", "fp8e5"]), rng.choice(["16", "any"]))
        leaf.const, leaf.under_2gb = not in_tuple and rng.random() < 0.2, arch == "gfx942" and rng.random() < 0.5
        if forks:
            leaf.hint, leaf.optional = rng.choice([("16?", False), ("", False), (leaf.hint, not leaf.const)])
        leaf.value = rng.randrange(64) * (16 if leaf.hint == "16" or rng.random() < 0.3 else leaf.size)
    else:
        types = [each for each in (INTEGERS if kind == "integer" else FLOATS) if each in INFERRED or not in_tuple]
        leaf = Leaf(name, kind, rng.choice(types))
        leaf.optional = forks and leaf.type in INFERRED and rng.random() < 0.5
        if kind == "integer":
            # The JIT never makes a constant of an annotated parameter.
            hints = ["16", "any"] + ["1"] * (leaf.type in INFERRED)
            leaf.hint = rng.choice([each.replace("any", "") and f"{each}?" for each in hints] if forks else hints)
            leaf.hint = "any" if leaf.optional else leaf.hint
        leaf.value = _integer(rng, leaf.type, leaf.hint) if kind == "integer" else _float(rng, leaf.type)
    if leaf.optional and rng.random() < 0.5:
        leaf.value = None
    return leaf


def make_case(seed, arch, count=None):
    """`count` is the number of parameters, after `out` and `sink`; if given, none is a tuple or a descriptor."""
    rng = random.Random(seed)
    options = OPTIONS | OPTIONS_OF_ARCH[arch]
    case = Case(f"k{seed}", {name: rng.choice(values) for name, values in options.items() if rng.random() < 0.2})
    kinds = ["integer"] * 4 + ["pointer"] * 3 + ["float"] * 2 + ["bool"]
    if count is None:
        kinds += ["none", "constant", "tuple", "tuple"] + ["descriptor"] * ("num_ctas" not in case.options)
    count = count or rng.randint(1, 9)
    forking = f"p{rng.randrange(2 * count)}" + rng.choice(["", "", "[0]"])

    def item(name):
        kind = rng.choice(kinds)
        if kind == "tuple" and name.count("[") < 2:
            return tuple(item(f"{name}[{at}]") for at in range(rng.randint(1, 3)))
        return _leaf(rng, name, "integer" if kind == "tuple" else kind, arch, name == forking)

    case.parameters = [item(f"p{at}") for at in range(count)]
    return case


def make_cases(arch, seeds):
    """Seed 0 is a kernel with 300 parameters."""
    return [make_case(seed, arch, 298 if seed == 0 else None) for seed in seeds]
