"""What a call of a function must meet before its host program runs: possible sizes, promises, and WHERE."""

import ast
from collections.abc import Iterator

from ..model.functions import Requirement
from ..model.host_expressions import conjuncts
from ..model.manifest import Interface
from ..spec import expressions
from ..spec.archs import Arch
from ..spec.constants import parse_constant
from ..spec.function_declaration import FunctionDeclaration
from ..spec.hints import ONE
from ..spec.signature import Entry, Fixed, leaves, runtime_arguments
from ..spec.tensors import tensors_in
from ..support.errors import about, shorten
from .instances import Known
from .interface import ABSENT
from .scope import Scope


def requirements(
    declaration: FunctionDeclaration,
    interface: Interface,
    entries: dict[str, Entry],
    selection: dict[str, str],
    arch: Arch,
) -> tuple[Requirement, ...]:
    scope = Scope(interface, entries, arch)
    known = scope.built_in | _case_values(declaration, entries, selection)
    found = [*_sizes(interface, entries, known), *_promises(entries, known)]
    terms: dict[str, list[ast.expr]] = {}
    for text in declaration.where:
        with about(f"WHERE '{shorten(text)}'"):
            condition = expressions.fold_condition(expressions.parse(text), known)
            scope.check_run_time(condition)
        terms[text] = list(conjuncts(condition))
    idle = _idle_sizes(interface, entries, known, [term for each in terms.values() for term in each])
    for text, each in terms.items():
        if kept := [term for term in each if idle.isdisjoint(expressions.names_in(term))]:
            message = f"the arguments break WHERE '{' '.join(text.split())}'."
            condition = ast.BoolOp(ast.And(), kept) if len(kept) > 1 else kept[0]
            found.append(Requirement(ast.unparse(condition), message, invalid=False))
    return tuple(dict.fromkeys(found))


def _idle_sizes(interface: Interface, entries: dict[str, Entry], known: Known, terms: list[ast.expr]) -> set[str]:
    """The sizes of absent tensors alone, whose bounds mean nothing. None is, if WHERE ties one to another value."""
    idle = {argument.name for argument in interface.arguments if argument.role == "extra"}
    idle -= {name for tree in _extents(entries, known) for name in expressions.names_in(tree)}
    used = [set(expressions.names_in(term)) for term in terms]
    return set() if any(names & idle and names - idle for names in used) else idle


def _extents(entries: dict[str, Entry], known: Known) -> list[ast.expr]:
    """And strides, of the tensors that are given."""
    given = [tensor for name, tensor in tensors_in(entries).items() if name not in known]
    return [expressions.parse(text) for tensor in given for text in (*tensor.shape, *(tensor.strides or ()))]


def _case_values(declaration: FunctionDeclaration, entries: dict[str, Entry], selection: dict[str, str]) -> Known:
    known: Known = {name: parse_constant(selection[name]) for name in declaration.choices}
    for name, leaf in (leaf for parameter, entry in entries.items() for leaf in leaves(parameter, entry)):
        if isinstance(leaf, Fixed):
            known[name] = parse_constant(leaf.text)
        elif selection.get(name) == ABSENT:
            known[name] = None
        else:
            known[expressions.given(name)] = True
            known[f"{name}.dtype"] = leaf.dtype or known[leaf.element]
    return known


def _sizes(interface: Interface, entries: dict[str, Entry], known: Known) -> Iterator[Requirement]:
    """The names come first, since an expression of them may not even have a value otherwise."""
    trees = _extents(entries, known)
    names = [argument.name for argument in interface.arguments if argument.role == "extra"]
    names += [name for tree in trees for name in expressions.names_in(tree) if name not in known]
    for name in names:
        yield Requirement(f"{name} >= 0", f"the size '{name}' is negative.", invalid=True)
    for tree in trees:
        if not isinstance(tree, ast.Name | ast.Constant):
            condition = expressions.fold(ast.Compare(tree, [ast.GtE()], [ast.Constant(0)]), known)
            if not (isinstance(condition, ast.Constant) and condition.value):
                yield Requirement(ast.unparse(condition), f"the size '{ast.unparse(tree)}' is negative.", invalid=True)


def _promises(entries: dict[str, Entry], known: Known) -> Iterator[Requirement]:
    for name, entry in runtime_arguments(entries).items():
        if not entry.promise or name in known:
            continue
        if entry.kind == "pointer":
            condition, fault = f"{name}.data_ptr() % {entry.promise} == 0", f"aligned to {entry.promise} bytes"
        elif entry.promise == ONE:
            condition, fault = f"{name} == 1", "1"
        else:
            condition, fault = f"{name} % {entry.promise} == 0", f"a multiple of {entry.promise}"
        yield Requirement(condition, f"the call breaks what the signature promises: '{name}' is not {fault}.", False)
