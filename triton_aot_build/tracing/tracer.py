"""Traces one function of an imported module, for the architecture of the stand-in driver."""

import inspect
import os
from collections.abc import Callable
from functools import partial
from types import ModuleType
from typing import Any

import torch

from ..loading import wrappers
from ..loading.child import run_in_child
from ..loading.importer import Importer
from ..loading.named_tuples import named_tuple_form
from ..model.facts import Facts
from ..model.program import Candidate, Program
from ..planning.function_binding import bind_function
from ..spec import expressions
from ..spec.function_declaration import FunctionDeclaration
from ..support.errors import BuildError, choose_from, did_you_mean
from ..translation import unknown
from ..triton_api import standin
from . import python_stand_ins, running
from .assembly import Assembly
from .cases import Case, cases_of
from .exploring import Decision, explore
from .identities import identity_tests
from .lowering import own_kernels
from .stores import stores_of
from .symbols import Sample
from .trace import Trace

_ABSENT = object()
_NO_EFFECT = (
    "it has no results and no WRITES, so a call gives nothing. "
    "A result is a tensor that it returns, alone or in a tuple, list, dict or dataclass."
)


def trace_function(declaration: FunctionDeclaration, module: ModuleType, importer: Importer) -> Program:
    function = _find(module, declaration.python_name)
    written, signature = _definition(function)
    code = getattr(written, "__code__", None)
    file, line = (code.co_filename, code.co_firstlineno) if code else (module.__file__ or "", 0)
    parameters = _parameters(signature, declaration)
    forms = {name: str(named_tuple_form(written, name, ()) or "") for name in parameters if inspect.isfunction(written)}
    binding = bind_function(declaration, list(parameters.items()), f"{file}:{line}", forms)
    look_up = partial(_look_up, module, prefix="@")
    subject = running.Subject(_caller(function, signature), tuple(parameters), look_up, declaration, binding, importer)
    driver = standin.active()
    if any("arch" in expressions.names_in(expressions.parse(text)) for text in declaration.where):
        driver.ask()
    own_kernels()
    files_run: set[str] = set()
    files_read = importer.files_read()

    def run(case: Case, sample: Sample) -> tuple[list[Decision], Trace]:
        report = run_in_child(lambda: running.run(subject, case, sample), f"'{declaration.python_name}'")
        for each in report.files_run - files_run:  # so that later runs find these cached
            python_stand_ins.builtins_only_called(each)
            identity_tests(each)
        files_run.update(report.files_run)
        files_read.update(report.files_read)
        for name in report.variables:
            os.environ.get(name)  # so that this process has read it too
        subject.captured.update(report.captured)
        driver.asked |= report.depends_on_arch
        return report.decisions, report.trace

    def find_stores(facts: Facts, candidate: Candidate) -> set[str] | None:
        work = partial(stores_of, facts, candidate.entries, candidate.options, driver.arch)
        return run_in_child(work, f"the IR of '{facts.python_name}'")

    cases = list(cases_of(declaration, binding, driver.arch))  # WHERE may leave none for this architecture
    explored = [(case, explore(partial(run, case), case.known, case.sample)) for case in cases]
    assembly = Assembly(declaration, binding, explored, find_stores)
    sources = {file, *files_run, *(each for facts in assembly.facts for each in facts.sources)}
    notices = [each for _, tree in explored for leaf in tree.leaves() for each in leaf.outcome.notices]
    if cases and not (assembly.names or binding.written):
        notices.append(_NO_EFFECT)
    return Program(
        python_name=getattr(written, "__qualname__", declaration.python_name),
        file=file,
        line=line,
        doc=inspect.cleandoc(written.__doc__ or ""),
        parameters={name: str(entry) for name, entry in binding.entries.items()},
        results=tuple(assembly.names.values()),
        cases=assembly.cases,
        kernels=tuple(assembly.kernels),
        facts=assembly.facts,
        sources=tuple(sorted(filter(os.path.isfile, sources))),
        imports=tuple(sorted(sources | files_read)),
        notices=tuple(dict.fromkeys(notices)),
        chosen=tuple(name for name in parameters if name in declaration.choices),
    )


def _look_up(module: ModuleType, dotted: str, prefix: str = "") -> Any:
    value: Any = module
    for name in dotted.split("."):
        owner, value = value, getattr(value, name, _ABSENT)
        unknown.require_known(value, f"'{prefix}{dotted}'")
        if value is _ABSENT and prefix:
            fix = f"{did_you_mean(name, dir(owner))}After @ comes a global of that file."
            raise BuildError(f"'@{dotted}' is not defined in {module.__file__}.", fix)
        if value is _ABSENT:
            functions = [key for key, each in vars(owner).items() if inspect.isfunction(each) and key[0] != "_"]
            fix = choose_from(name, functions, "Functions there")
            raise BuildError(
                f"{module.__file__} has no function '{dotted}'.", f"{fix}\nFUNCTION gives the Python name."
            )
    return value


def _is_autograd_function(value: object) -> bool:
    return isinstance(value, type) and issubclass(value, torch.autograd.Function)


def _find(module: ModuleType, name: str) -> Any:
    unknown.require_known(module, f"'{name}'")
    function = _look_up(module, name)
    if _is_autograd_function(function):
        return function.apply
    if (layers := wrappers.layers_of(function)) and hasattr(layers[0], "__getitem__"):
        raise BuildError(
            f"'{name}' is a kernel.", "Declare it with triton_add_kernel, or name the function that launches it."
        )
    if not callable(function):
        raise BuildError(f"'{name}' is a {type(function).__name__}, not a function.", "Name one with FUNCTION.")
    return function


def _definition(function: Any) -> tuple[Any, inspect.Signature]:
    """The Python that the user wrote, and the parameters that a caller fills."""
    owner: Any = getattr(function, "__self__", None)
    if _is_autograd_function(owner) and function.__name__ == "apply":
        parameters = list(inspect.signature(owner.forward).parameters.values())
        takes_context = owner.setup_context is torch.autograd.Function.setup_context
        by_position = [
            each.replace(kind=each.POSITIONAL_ONLY) for each in parameters if each.kind < each.VAR_POSITIONAL
        ]
        return inspect.unwrap(owner.forward), inspect.Signature(by_position[takes_context:])
    written = function.forward if isinstance(function, torch.nn.Module) else getattr(function, "_init_fn", function)
    if getattr(written, "__module__", "") == "torch._library.triton":  # `triton_op` wraps it, and hides its parameters
        written = inspect.getclosurevars(written).nonlocals["fn"]
    return inspect.unwrap(written), inspect.signature(written)


def _parameters(signature: inspect.Signature, declaration: FunctionDeclaration) -> dict[str, bool]:
    """Whether each has a default. Where the function takes `**keywords`, the signature may name any."""
    every = signature.parameters.values()
    found = {
        each.name: each.default is not each.empty or each.kind is each.VAR_POSITIONAL
        for each in every
        if each.kind is not each.VAR_KEYWORD
    }
    if any(each.kind is each.VAR_KEYWORD for each in every):
        found |= {name: True for name in declaration.signatures[0].named if name.isidentifier() and name not in found}
    return found


def _caller(function: Any, signature: inspect.Signature) -> Callable[[dict[str, Any]], Any]:
    """Passes by position as far as it can, since a decorator may look only at `args`."""

    def call(arguments: dict[str, Any]) -> Any:
        named, positional = dict(arguments), list[Any]()
        has_rest = any(
            each.kind is each.VAR_POSITIONAL and each.name in named for each in signature.parameters.values()
        )
        for each in signature.parameters.values():
            if each.kind is each.VAR_POSITIONAL:
                rest = named.pop(each.name, ())
                positional += rest if isinstance(rest, tuple) else [rest]
            elif each.kind is each.POSITIONAL_ONLY or (
                each.kind is each.POSITIONAL_OR_KEYWORD and (has_rest or each.name in named)
            ):
                positional.append(named.pop(each.name, each.default))
            else:
                break
        return function(*positional, **named)

    return call
