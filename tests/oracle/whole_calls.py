"""Random kernels whose parameters get their values in every way that a launch can give them.

`python -m oracle.whole_calls SOURCE BUILD TRACE SEED...` calls each through the built library, and prints each call's
problem, or null, as JSON. With a trace from the emulator, the image that ran must be the one that the JIT compiles.
"""

import hashlib
import json
import random
import sys
from dataclasses import dataclass

import numpy as np

VALUES = {
    "int": [0, 1, 3, 32, -48, 200, 2**31 - 1],
    "wide": [2**31, 2**40 + 16, -(2**33) - 1, 2**63 + 32],
    "float": [1e-8, 0.1, -2.0, 1.0, 65520.0],
    "bool": [True, False],
}
ANNOTATIONS = {
    "int": ["tl.int32", "tl.int64"],
    "float": ["tl.float32", "tl.float64", "tl.bfloat16"],
    "bool": ["tl.int1"],
}
RUN_TIME_TYPES = {"int": "i32", "float": "fp32", "bool": "i1"}
SOURCES = ["signature", "default", "config", "heuristic", "choice", "rewritten choice"]


@dataclass
class Parameter:
    name: str
    kind: str
    source: str
    annotation: str
    values: list  # two; a source that has one value uses the first
    unspecialised: str  # the argument of triton.jit that names it, if any

    @property
    def is_argument(self):
        """Whether the C function takes it among the kernel's own."""
        typed = self.annotation.startswith(("tl.int", "tl.float", "tl.bfloat"))
        return (self.source == "default" and typed) or (self.source == "signature" and not self.annotation)

    def value(self, call):
        """What the kernel must see."""
        if self.source == "rewritten choice":
            return self.values[1 - call["choice"]]
        positions = {"config": call["algo"], "heuristic": int(call["n"] > 5), "choice": call["choice"]}
        return self.values[positions.get(self.source, 0)]


class Kernel:
    def __init__(self, seed):
        rng = random.Random(seed)
        self.name = f"k{seed}"
        self.parameters = [_parameter(rng, f"p{at}") for at in range(rng.randint(2, 4))]
        self.parameters.sort(key=lambda each: each.source == "default")
        self.heuristics_first = rng.random() < 0.5
        self.num_algos = 2 if self.of("config") else 1
        self.call = {"algo": rng.randrange(self.num_algos), "n": rng.choice([3, 7]), "choice": rng.randrange(2)}

    def of(self, *sources):
        return [each for each in self.parameters if each.source in sources]

    def source(self):
        configs = [{each.name: each.values[algo] for each in self.of("config")} for algo in range(self.num_algos)]
        rules = [f"'{p.name}': lambda a: {p.values[1]} if a['n'] > 5 else {p.values[0]}" for p in self.of("heuristic")]
        for p in self.of("rewritten choice"):
            rules.append(f"'{p.name}': lambda a: {p.values[1]} if a['{p.name}'] == {p.values[0]} else {p.values[0]}")
        decorators = [f"@triton.heuristics({{{', '.join(rules)}}})"]
        if self.of("config"):
            decorators.insert(self.heuristics_first, f"@triton.autotune(list(map(triton.Config, {configs})), key=[])")
        lists = {"do_not_specialize": ["n"], "do_not_specialize_on_alignment": []}
        heads, lines = ["x", "h", "out", "n"], ["i = tl.arange(0, 256)"]
        for at, each in enumerate(self.parameters):
            lists.get(each.unspecialised, []).append(each.name)
            annotation = f": {each.annotation}" if each.annotation else ""
            heads.append(each.name + annotation + (f" = {each.values[0]}" if each.source == "default" else ""))
            lines.append(f"tl.store(out + {at}, {each.name})")
            # Where a constant and a typed scalar part ways: narrow data, and a mask that shows the alignment.
            if each.kind == "float":
                lines.append(f"tl.store(out + 256 + i, tl.load(h + i) + {each.name})")
            elif each.kind == "int" and (each.annotation != "tl.constexpr" or set(each.values) <= set(range(256))):
                lines.append(f"tl.store(out + 512 + i, tl.load(x + i) * {each.name}, i < {each.name})")
        jit = f"@triton.jit({', '.join(f'{name}={names}' for name, names in lists.items())})"
        return "\n".join(
            ["\n", *decorators, jit, f"def {self.name}({', '.join(heads)}):", *(f"    {x}" for x in lines)]
        )

    def declaration(self):
        entries = ["*u8:16", "*fp16:16", "*fp64:16", "i32"]
        for each in self.of("signature", "default"):
            if each.is_argument:
                entries.append(f"{each.name}={_promised(each)}")
            elif each.source == "signature":
                entries.append(f"{each.name}={each.values[0]}")
        choices = [f'"{p.name}={p.values[0]}|{p.values[1]}"' for p in self.of("choice", "rewritten choice")]
        # Only the case that is called is built.
        where = [f'"{p.name} == {p.values[self.call["choice"]]}"' for p in self.of("choice")]
        words = [f'SIGNATURE "{", ".join(entries)}" GRID 1']
        words += [
            f"{keyword} {' '.join(items)}" for keyword, items in (("CHOICES", choices), ("WHERE", where)) if items
        ]
        return f"triton_add_kernel({self.name} SOURCE kernels.py {' '.join(words)})\n"

    def chosen(self):
        return {each.name: each.values[self.call["choice"]] for each in self.of("choice", "rewritten choice")}


def _parameter(rng, name):
    source = rng.choice(SOURCES)
    kind = rng.choice(["int", "int", "float", "float", "bool", *(["wide"] if source in ("default", "config") else [])])
    annotation = rng.choice(["", "", "", "tl.constexpr", rng.choice(ANNOTATIONS.get(kind, [""]))])
    unspecialised = rng.choice(["", "", "", "do_not_specialize", "do_not_specialize_on_alignment"])
    if annotation == "tl.constexpr":  # Triton refuses the two together
        unspecialised = ""
    return Parameter(name, kind, source, annotation, rng.sample(VALUES[kind], 2), unspecialised)


def _promised(parameter):
    """The entry of a run-time argument, with what the JIT sees in its value."""
    names = {"tl.int32": "i32", "tl.int64": "i64", "tl.float32": "fp32", "tl.float64": "fp64", "tl.bfloat16": "bf16"}
    entry, value = names.get(parameter.annotation, RUN_TIME_TYPES[parameter.kind]), parameter.values[0]
    if parameter.kind != "int":
        return entry
    if value == 1 and not parameter.annotation and parameter.unspecialised != "do_not_specialize":
        return f"{entry}:1"
    return f"{entry}:16" if value % 16 == 0 and not parameter.unspecialised else f"{entry}:any"


def _as_stored(parameter, value):
    if parameter.kind != "float" or parameter.annotation == "tl.float64":
        return float(value)
    single = np.float32(value)
    return float((single.view(np.uint32) & 0xFFFF0000).view(np.float32) if "bfloat" in parameter.annotation else single)


def jit_digest(function, kernel):
    from triton.runtime import Autotuner

    from .jit import Tensor

    for layer in (function, function.fn):
        if isinstance(layer, Autotuner):  # with one config, it times nothing
            layer.configs = [layer.configs[kernel.call["algo"]]]
    given = {each.name: each.values[0] for each in kernel.of("signature")} | kernel.chosen()
    arrays = Tensor("u8"), Tensor("fp16"), Tensor("fp64")
    return hashlib.sha256(function.run(*arrays, kernel.call["n"], **given, grid=(1,), warmup=True).kernel).hexdigest()


def problems(project, trace, kernels):
    from support.device import Device
    from support.library import Library

    from .jit import import_kernels

    ops, gpu = Library(project), Device(trace)
    gpu.use(0)
    module = import_kernels(project, "90")
    x, h = gpu.array(np.arange(256), np.uint8), gpu.array(np.zeros(256), np.float16)
    for kernel in kernels:
        out = gpu.output(768, np.float64)
        arguments = [each.values[0] for each in kernel.parameters if each.is_argument]
        launch = getattr(ops, f"{kernel.name}_algo")
        launch(x, h, out, kernel.call["n"], *arguments, *kernel.chosen().values(), kernel.call["algo"])
        expected = [_as_stored(each, each.value(kernel.call)) for each in kernel.parameters]
        problem = None
        if (stored := out.get()[: len(expected)].tolist()) != expected:
            problem = f"it saw {stored}, not {expected}"
        if gpu.emulated and (ran := gpu.launch())["sha256"] != jit_digest(getattr(module, kernel.name), kernel):
            problem = f"the image for {ran['entries']} differs from the JIT's"
        yield problem and f"{problem}: {kernel.call} {kernel.source()}"


if __name__ == "__main__":
    from support.projects import Project

    source, build_dir, trace, *seeds = sys.argv[1:]
    print(json.dumps(list(problems(Project(source, build_dir), trace, [Kernel(int(seed)) for seed in seeds]))))
