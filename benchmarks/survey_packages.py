"""Loads every launchable kernel of installed packages, and counts what works.

    python benchmarks/survey_packages.py [--mock torch] [--compare 40] [liger_kernel fla]

A kernel counts as launchable if a module defines it at top level with a jit decorator, and the package
has `name[grid](...)` or the kernel has an autotune or heuristics decorator. With --compare N, that many
kernels are also compiled twice, from the capsule and from the imported original, and the cubins compared.
"""

import argparse
import ast
import importlib
import importlib.util
import os
import random
import re
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from triton_aot_build import capsule
from triton_aot_build.loading import load_each
from triton_aot_build.loading.child import run_in_child
from triton_aot_build.loading.location import ImportContext
from triton_aot_build.model.facts import Facts, LoadRequest
from triton_aot_build.spec.archs import Arch
from triton_aot_build.support.errors import BuildError
from triton_aot_build.support.files import digest
from triton_aot_build.triton_api import standin

# Kernels for Huawei's NPUs need another Triton and torch_npu.
OTHER_HARDWARE = re.compile(r"ascend|_npu\b")
INTEGER_NAMES = re.compile(r"stride|^n_|^num_|_size$|^[A-Z]+$|_len$|_index$|^(bs|sl|hd|eps|scale)$")
INDEX_POINTERS = re.compile(r"seqlens|indices|offsets|^Y_ptr$")
FLAG_NAMES = re.compile(r"^(USE|IS|HAS|STORE|RETURN|SAVE|DO)_|_FIRST$|^REVERSE$", re.IGNORECASE)


def launchable_kernels(package: str) -> Iterator[tuple[str, str]]:
    spec = importlib.util.find_spec(package)
    if spec is None or spec.origin is None:
        raise SystemExit(f"{package} is not installed")
    root = Path(spec.origin).parent
    sources = {file: file.read_text() for file in sorted(root.rglob("*.py"))}
    launched = {name for text in sources.values() for name in re.findall(r"(\w+)\[.*\]\(", text)}
    launched |= {name for text in sources.values() for name in re.findall(r"(\w+)\[\(?$", text, re.MULTILINE)}
    for file, text in sources.items():
        module = ".".join(file.relative_to(root.parent).with_suffix("").parts).removesuffix(".__init__")
        for node in ast.parse(text).body if ".jit" in text else ():
            if isinstance(node, ast.FunctionDef):
                decorators = [ast.unparse(decorator).partition("(")[0] for decorator in node.decorator_list]
                is_jit = {"triton.jit", "gluon.jit"}.intersection(decorators)
                if is_jit and (len(decorators) > 1 or node.name in launched):
                    yield module, node.name


def kind_of(message: str) -> str:
    return re.sub(r"^for sm_\d+, | ?\((see )?/.*?\)|/\S+", "", message.splitlines()[0])[:150]


def survey(requests: list[LoadRequest], title: str) -> dict[LoadRequest, Facts]:
    """Prints the counts, and returns the facts for the last architecture."""
    start = time.monotonic()
    found: dict[LoadRequest, dict[str, Facts | BuildError]] = {request: {} for request in requests}
    for index, arch, outcome in load_each(requests):
        found[requests[index]][arch] = outcome
    failures: Counter[str] = Counter()
    loaded = {}
    for request, outcomes in found.items():
        if errors := [outcome for outcome in outcomes.values() if isinstance(outcome, BuildError)]:
            failures[kind_of(errors[0].cause)] += 1
        elif isinstance(last := outcomes[request.archs[-1].name], Facts):
            loaded[request] = last
    heuristics = [heuristic for facts in loaded.values() for heuristic in facts.heuristics]
    problems = Counter(kind_of(heuristic.problem) for heuristic in heuristics if heuristic.expression is None)
    for facts in loaded.values():
        capsule.restore(facts.capsule)
    print(
        f"{title}: {len(loaded)} of {len(requests)} kernels load and restore; "
        f"{len(heuristics) - problems.total()} of {len(heuristics)} heuristics translate; "
        f"{time.monotonic() - start:.0f} s"
    )
    content = [(f.capsule.code, f.parameters, f.configs, f.heuristics) for f in loaded.values()]
    print(f"  digest of all that was read, which --mock must not change: {digest(repr(content))[:16]}")
    for kind, count in (failures + problems).most_common():
        print(f"  {count:4} {kind}")
    return loaded


def guessed_cubin(kernel: Any, facts: Facts, restored: capsule.Restored, arch: Arch) -> bytes | None:
    """Compiled with types and constants guessed from the parameters' names; None if they do not fit."""
    import triton

    given = {p.name: p.default for p in facts.parameters if p.constexpr and p.default} | (facts.configs or ({},))[0]
    signature, constants = {}, {}
    for parameter in facts.parameters:
        name = parameter.name
        if parameter.constexpr or name in given:
            signature[name] = "constexpr"
            guess = "False" if FLAG_NAMES.search(name) else "32"
            constants[name] = restored.constant(given.get(name, guess))
        else:
            pointer = "*i32" if INDEX_POINTERS.search(name) else "*fp32"
            signature[name] = parameter.annotation or ("i32" if INTEGER_NAMES.search(name) else pointer)
    with tempfile.TemporaryDirectory() as cache:  # or the second compile would be served the first
        os.environ["TRITON_CACHE_DIR"] = cache
        try:
            source = triton.compiler.ASTSource(kernel, signature, constants)
            return bytes(triton.compile(source, target=standin.gpu_target(arch)).kernel)
        except Exception:
            return None


def compare(original: Any, facts: Facts, arch: Arch) -> str:
    restored = capsule.restore(facts.capsule)
    if (expected := guessed_cubin(original, facts, restored, arch)) is None:
        return "the guessed signature does not fit"
    return "identical" if expected == guessed_cubin(restored.kernel, facts, restored, arch) else "DIFFERENT"


def compare_with_originals(loaded: dict[LoadRequest, Facts], count: int, arch: Arch) -> Counter[str]:
    from triton.runtime.cache import triton_key

    from triton_aot_build.loading import wrappers
    from triton_aot_build.loading.importer import SLOW_IMPORTS, Importer

    # Guessed constants can unroll a loop nest for minutes.
    os.environ.update(TRITON_DISABLE_LINE_INFO="1", TRITON_AOT_TIMEOUT="8")
    Importer(ImportContext("", (), ()), arch, set(SLOW_IMPORTS))
    triton_key()  # once, not in each child
    results: Counter[str] = Counter()
    for request in random.Random(0).sample(list(loaded), len(loaded)):
        if results["identical"] + results["DIFFERENT"] == count:
            break
        layers = wrappers.layers_of(getattr(importlib.import_module(request.module), request.python_name))
        assert layers
        try:
            result = run_in_child(partial(compare, layers[-1], loaded[request], arch), request.name)
        except BuildError:
            result = "too slow, or the compiler crashed"
        results[result] += 1
        if result == "DIFFERENT":
            print(f"  {request.module}.{request.python_name} differs")
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("packages", nargs="*", default=["liger_kernel", "fla"])
    parser.add_argument("--archs", nargs="+", default=["80", "90"])
    parser.add_argument("--mock", nargs="+", default=[], help="as MOCK_IMPORTS")
    parser.add_argument("--compare", type=int, default=0, metavar="N")
    options = parser.parse_args()
    for package in options.packages:
        kernels = list(launchable_kernels(package))
        requests = [
            LoadRequest(name, name, "", module, tuple(map(Arch, options.archs)), mock_imports=tuple(options.mock))
            for module, name in kernels
            if not OTHER_HARDWARE.search(module)
        ]
        loaded = survey(requests, package)
        print(f"  {len(kernels) - len(requests):4} more are for other hardware, and were not tried")
        if options.compare:
            work = partial(compare_with_originals, loaded, options.compare, Arch(options.archs[-1]))
            print(f"  cubins: {dict(run_in_child(work, package))}")


if __name__ == "__main__":
    main()
