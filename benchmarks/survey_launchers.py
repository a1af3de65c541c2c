"""Traces the public launchers of the installed Liger and fla, and counts those that give a host program.

    PYTHONPATH=tests python benchmarks/survey_launchers.py [--jobs 4] [name ...]

Public means, for Liger, a function of a module in `ops` whose name has forward, backward, fwd or bwd and no leading
underscore; for fla, a function that `fla.ops` or a package in `fla.modules` lists in `__all__`. Each has one
declaration in tests/third_party/launchers.py, which takes one of its modes. Nothing is compiled.
"""

import argparse
import ast
import importlib.util
import multiprocessing
import os
import re
from collections import Counter
from concurrent.futures import ProcessPoolExecutor, as_completed
from pathlib import Path

from third_party.launchers import LAUNCHERS
from tracing.tracing_only import trace_all

from triton_aot_build.support.errors import BuildError

BATCH = 3  # launchers that share one import of their package
REASONS = {
    "reads device memory": "it reads device memory on the host",
    "a matrix product": "it calls torch's matrix product or convolution",
    "is not one that we can compile": "it uses another torch operator that we lack",
    "needs the value of": "a size reaches a constant, and the declaration does not bound it",
    "every call raises": "its own Python raises on every call",
}


def folder_of(package: str) -> Path:
    spec = importlib.util.find_spec(package)
    assert spec and spec.origin, f"{package} is not installed"
    return Path(spec.origin).parent


def functions_in(file: Path) -> list[ast.FunctionDef]:
    defined = [node for node in ast.parse(file.read_text()).body if isinstance(node, ast.FunctionDef)]
    return [each for each in defined if not any("jit" in ast.unparse(line) for line in each.decorator_list)]


def public_launchers() -> dict[str, set[str]]:
    liger = [each for file in (folder_of("liger_kernel") / "ops").glob("*.py") for each in functions_in(file)]
    pattern = re.compile(r"(?!_|get_).*(forward|backward|fwd|bwd).*")
    root = folder_of("fla")
    defined = {each.name for file in root.rglob("*.py") for each in functions_in(file)}
    listed = {
        name
        for file in (root / "ops/__init__.py", *root.glob("modules/*/__init__.py"))
        for node in ast.parse(file.read_text()).body
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "__all__"
        for name in ast.literal_eval(node.value)
    }
    return {"liger_kernel": {each.name for each in liger if pattern.fullmatch(each.name)}, "fla": listed & defined}


def messages_of(names: list[str]) -> dict[str, str]:
    """Empty for each that traces."""
    outcomes = trace_all([LAUNCHERS[name] for name in names])
    return {name: str(outcome) if isinstance(outcome, BuildError) else "" for name, outcome in outcomes.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", help="only these launchers")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    options = parser.parse_args()
    public = public_launchers()
    declared = {(str(each.module).partition(".")[0], each.function): name for name, each in LAUNCHERS.items()}
    every = {(package, function) for package, functions in public.items() for function in functions}
    chosen = sorted(each for each in every if not options.names or each[1] in options.names)
    names = [declared[each] for each in chosen if each in declared]
    messages: dict[str, str] = {}
    importlib.import_module("torch._dynamo")  # once, for all the processes
    with ProcessPoolExecutor(options.jobs, multiprocessing.get_context("fork")) as pool:
        batches = [pool.submit(messages_of, names[start : start + BATCH]) for start in range(0, len(names), BATCH)]
        for batch in as_completed(batches):
            for name, message in batch.result().items():
                print(f"{name}: {message or 'traced'}".replace(f"{folder_of('fla').parent}/", ""), flush=True)
                messages[name] = message
    for package in public:
        counts: Counter[str] = Counter()
        for key in (each for each in chosen if each[0] == package):
            message = messages.get(declared[key], "") if key in declared else "it has no declaration here"
            reasons = (reason for words, reason in REASONS.items() if words in message)
            counts[next(reasons, message.partition("\n")[0]) if message else "traced"] += 1
        print(f"\n{package}: {counts.pop('traced', 0)} of {sum(each[0] == package for each in chosen)} trace")
        for reason, count in counts.most_common():
            print(f"{count:5}  {reason}")


if __name__ == "__main__":
    main()
