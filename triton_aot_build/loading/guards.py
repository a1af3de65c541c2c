"""Rewrites the few things that Python would decide about an unknown value without asking it."""

import ast
import builtins
import sys
import traceback
from collections.abc import Callable

from ..translation import unknown
from ..translation.terms import torch_type
from ..translation.unknown import Reason, UnknownValue
from .mocks import MockedName

_INSPECTORS = ("hasattr", "isinstance", "issubclass", "callable", "type")

_WRONG_TYPE = Reason(
    "a value that the build cannot know, such as a mocked module's",
    "Install that module and take it out of MOCK_IMPORTS, or write the value out.",
)

# Each file and line that took an unknown value to match nothing. Projects build with that, so it only warns.
guesses: dict[tuple[str, int, Reason], None] = {}


def _aot_inspected(value: object) -> object:
    if isinstance(value, UnknownValue):
        unknown.give_up(value._unknown_reason)
    return value


def _aot_compared(value: object) -> object:
    return value if _is_imported(value) else _aot_inspected(value)


def _is_imported(value: object) -> bool:
    """Whether a mock is surely a module, and so not None."""
    return isinstance(value, MockedName) and value.__spec__ is not None


def _aot_key(value: object) -> object:
    """Notes the guess that a table lacks a mock. Only torch's types stand for themselves."""
    if isinstance(value, MockedName) and not torch_type(value):
        _note_guess(value)
    return value


def _aot_right_of_is(value: object) -> object:
    """Notes the guess that an unknown value is not the object on the left."""
    if isinstance(value, UnknownValue) and not _is_imported(value) and not torch_type(value):
        _note_guess(value)
    return value


def _aot_matched(subject: object) -> object:
    """Notes the guess that an unknown value is not None, and of no class that a `case` names."""
    for value in subject if type(subject) is tuple else (subject,):
        if isinstance(value, UnknownValue) and not torch_type(value):
            _note_guess(value)
    return subject


def _note_guess(value: UnknownValue) -> None:
    user = sys._getframe(2)
    guesses[user.f_code.co_filename, user.f_lineno, value._unknown_reason] = None


def _aot_caught() -> None:
    """A handler must not supply a default because an unknown value was of the wrong type."""
    error = sys.exc_info()[1]
    if error and not isinstance(error, ImportError) and (reason := reason_behind(error)):
        unknown.give_up(reason)


def _aot_configs(make: Callable[[], object]) -> object:
    """The kernel outlives a config list that cannot be known, since CONFIGS may replace it."""
    earlier = len(unknown.pending_reasons)
    try:
        configs = _aot_inspected(make())
    except unknown.Undecidable:
        configs = None
    if len(unknown.pending_reasons) == earlier:
        return configs
    caller = sys._getframe(1)
    reason = unknown.pending_reasons[earlier].at(f"{caller.f_code.co_filename}:{caller.f_lineno}")
    del unknown.pending_reasons[earlier:]
    return [UnknownValue(reason)]


def reason_behind(error: BaseException) -> Reason | None:
    """The unknown value that an ordinary exception came of, judging by its frames and its message."""
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)][1:]  # less the one that caught it
    held = [value for f in frames if f.f_code.co_name != "<module>" for value in f.f_locals.values()]
    for value in (*error.args, *held):
        if isinstance(value, UnknownValue):
            return value._unknown_reason
    words = " ".join(part for part in error.args if isinstance(part, str))
    return _WRONG_TYPE if UnknownValue.__name__ in words or MockedName.__name__ in words else None


def install() -> None:
    for guard in (_aot_inspected, _aot_compared, _aot_key, _aot_right_of_is, _aot_matched, _aot_caught, _aot_configs):
        setattr(builtins, guard.__name__, guard)


def _call(guard: Callable[..., object], at: ast.AST, *arguments: ast.expr) -> ast.Call:
    name = ast.copy_location(ast.Name(guard.__name__, ast.Load()), at)
    return ast.copy_location(ast.Call(name, list(arguments), []), at)


class Guards(ast.NodeTransformer):
    def __init__(self) -> None:
        self._in_class = False

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        self.generic_visit(node)
        if isinstance(node.ops[0], ast.Is | ast.IsNot):
            node.left = _call(_aot_compared, node.left, node.left)
            node.comparators[0] = _call(_aot_right_of_is, node.comparators[0], node.comparators[0])
        elif isinstance(node.ops[0], ast.In | ast.NotIn):
            node.left = _call(_aot_key, node.left, node.left)
        return node

    def visit_Call(self, node: ast.Call) -> ast.expr:
        self.generic_visit(node)
        match node:
            case ast.Call(ast.Name(name), [first, *_]) if name in _INSPECTORS:
                if not isinstance(first, ast.Starred):
                    node.args[0] = _call(_aot_inspected, first, first)
            case ast.Call(ast.Attribute(_, "get"), [first, *_]) if not isinstance(first, ast.Starred):
                node.args[0] = _call(_aot_key, first, first)
        return node

    def visit_Match(self, node: ast.Match) -> ast.AST:
        self.generic_visit(node)
        node.subject = _call(_aot_matched, node.subject, node.subject)
        return node

    def visit_ExceptHandler(self, node: ast.ExceptHandler) -> ast.AST:
        self.generic_visit(node)
        node.body.insert(0, ast.copy_location(ast.Expr(_call(_aot_caught, node)), node))
        return node

    def visit_Lambda(self, node: ast.Lambda) -> ast.expr:
        return node  # its code is how its source is found again

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.AST:
        outer, self._in_class = self._in_class, True
        self.generic_visit(node)
        self._in_class = outer
        return node

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        for position, decorator in enumerate(node.decorator_list):
            node.decorator_list[position] = self.visit(decorator)
            if isinstance(decorator, ast.Call) and "autotune" in _last_name(decorator) and not self._in_class:
                decorator.args[:1] = map(_deferred, decorator.args[:1])
                for keyword in decorator.keywords:
                    if keyword.arg == "configs":
                        keyword.value = _deferred(keyword.value)
        if not any(_last_name(decorator) == "jit" for decorator in node.decorator_list):  # Python never runs those
            node.body = [self.visit(statement) for statement in node.body]
        return node


def _last_name(node: ast.expr) -> str:
    node = node.func if isinstance(node, ast.Call) else node
    return str(getattr(node, "attr", None) or getattr(node, "id", ""))


def _deferred(configs: ast.expr) -> ast.expr:
    if isinstance(configs, ast.Starred):
        return configs
    make = ast.Lambda(ast.arguments([], [], None, [], [], None, []), configs)
    return _call(_aot_configs, configs, ast.copy_location(make, configs))
