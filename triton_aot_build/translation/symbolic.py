"""Runs a Python function on terms: what is known is worked out, and the rest becomes an expression."""

import ast
import builtins
import functools
import inspect
import itertools
import operator
from collections import ChainMap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from types import BuiltinMethodType, FunctionType, MethodType
from typing import Any

import triton

from ..capsule import sources
from ..capsule.libraries import is_users_file
from ..spec import expressions
from ..support.errors import shorten
from ..triton_api.internals import ConstexprFunction
from . import operations, terms, unknown
from .operations import run
from .terms import FAILURE, Arguments, Real, Term, Untranslatable, conditional, is_known, syntax

Scope = ChainMap[str, Any]

_MOST_STEPS = 5000
_MOST_NODES = 2000
_MOST_TURNS = 56
_BEYOND_ANY_SIZE = 1 << 48
_OVERFLOW = Term(expressions.parse("1 << 64"))  # fails a call; unlike fail(), it leaves the values for CHOICES to list
_IGNORE_VALUES = ("get", "keys", "values", "items")
_EXPRESSION_FUNCTIONS = {triton.cdiv.fn: "cdiv", triton.next_power_of_2.fn: "next_power_of_2"}


@dataclass
class _Bind:
    """One turn of an unrolled loop."""

    target: ast.expr
    value: object


@dataclass
class _Again:
    """A `while` loop's test, which run-time values have decided `turns` times so far."""

    loop: ast.While
    turns: int


class _LoopEnd:
    pass


_Step = ast.stmt | _Bind | _Again | _LoopEnd
_Candidate = tuple[Term | bool, Any]  # a comprehension's item, after the test that keeps it


class Translator:
    """Translates Python by running it on terms.

    Every expression passes through `evaluate` and every call through `call`. A subclass overrides those to say what
    names mean and what may be called.
    """

    def __init__(self, files: set[str]) -> None:
        self.place = ""  # the file and line being read
        self._files = files
        self._file = ""
        self._steps = 0

    def call(self, function: Any, positional: list[Any], named: dict[str, Any]) -> Any:
        unknown.require_known(function, "it")
        if isinstance(function, functools.partial):
            return self.call(function.func, [*function.args, *positional], function.keywords | named)
        if isinstance(function, MethodType) and isinstance(function.__self__, Arguments):
            return run(function, *positional)
        owner = function.__self__ if isinstance(function, BuiltinMethodType) else None
        if isinstance(owner, dict) and function.__name__ == "get" and not is_known(positional[:1]):
            return operations.look_up(owner, *(*positional, None)[:2])
        if not is_known(owner) and not (isinstance(owner, dict) and function.__name__ in _IGNORE_VALUES):
            raise Untranslatable(f"it calls {function.__name__}() on a run-time value")
        if is_known(function) and is_known(positional) and is_known(named):
            for argument in (*positional, *named.values()):
                unknown.require_known(argument, "it")
            return run(function, *positional, **named)
        if isinstance(function, MethodType):
            return self.call(function.__func__, [function.__self__, *positional], named)
        if isinstance(function, ConstexprFunction):
            return self.call(function.fn, positional, named)
        if isinstance(function, functools._lru_cache_wrapper):
            return self.call(function.__wrapped__, positional, named)
        if isinstance(function, FunctionType):
            return self._inline(function, positional, named)
        if isinstance(method := inspect.getattr_static(type(function), "__call__", None), FunctionType):
            return self._inline(method, [function, *positional], named)
        if isinstance(function, operator.itemgetter) and isinstance(positional[0], Arguments):
            return self._item(positional[0], *function.__reduce__()[1])
        return operations.built_in(function, positional, named)

    def _inline(self, function: FunctionType, positional: list[Any], named: dict[str, Any]) -> object:
        bound = run(inspect.signature(function, follow_wrapped=False).bind, *positional, **named)
        bound.apply_defaults()
        if function in _EXPRESSION_FUNCTIONS:
            return terms.called(_EXPRESSION_FUNCTIONS[function], *bound.args)
        code = function.__code__
        if not is_users_file(code.co_filename) and not sources.is_generated(code.co_filename):
            raise Untranslatable(f"it calls {function.__name__}()")
        scope = ChainMap(dict(bound.arguments), sources.closure_of(function), function.__globals__, vars(builtins))
        node = sources.definition_of(code)
        self._files.add(code.co_filename)
        caller, self._file = (self._file, self.place), code.co_filename
        result = self.evaluate(node.body, scope) if isinstance(node, ast.Lambda) else self.execute(node.body, scope)
        self._file, self.place = caller if caller[0] else (self._file, self.place)
        return result

    def _step(self, node: ast.expr | ast.stmt) -> None:
        self.place = f"{self._file}:{node.lineno}"
        self._steps += 1
        _check_steps(self._steps)

    def execute(self, statements: Sequence[_Step], scope: Scope) -> object:
        """What the function returns from here. Each side of a branch goes on to the function's end."""
        for position, statement in enumerate(statements):
            rest = statements[position + 1 :]
            if isinstance(statement, _Bind):
                self._assign(statement.target, statement.value, scope)
                continue
            if isinstance(statement, _Again):
                return self._turn(statement, rest, scope)
            if isinstance(statement, _LoopEnd):
                continue
            self._step(statement)
            match statement:
                case ast.Return(value):
                    return self.evaluate(value, scope) if value else None
                case ast.Assign(targets, value):
                    result = self.evaluate(value, scope)
                    for target in targets:
                        self._assign(target, result, scope)
                case ast.AnnAssign(target, _, ast.expr() as value):
                    self._assign(target, self.evaluate(value, scope), scope)
                case ast.AugAssign(ast.Name() as target, op, value):
                    result = operations.binary(op, self.evaluate(target, scope), self.evaluate(value, scope))
                    self._assign(target, result, scope)
                case ast.If(test, body, orelse):
                    return self._branch(self._test(test, scope), [*body, *rest], [*orelse, *rest], scope)
                case ast.For(target, items, body, []):
                    turns: list[list[_Step]]
                    turns = [[_Bind(target, item), *body] for item in self._items(items, scope)]
                    return self.execute([*(step for turn in turns for step in turn), _LoopEnd(), *rest], scope)
                case ast.While(_, _, []):
                    return self._turn(_Again(statement, 0), [_LoopEnd(), *rest], scope)
                case ast.Break():
                    return self.execute([*itertools.dropwhile(lambda step: type(step) is not _LoopEnd, rest)], scope)
                case ast.Continue():
                    return self.execute([*itertools.dropwhile(lambda step: isinstance(step, ast.stmt), rest)], scope)
                case ast.Assert(test):
                    return self._branch(self._test(test, scope), rest, [ast.copy_location(ast.Raise(), test)], scope)
                case ast.Raise():
                    return FAILURE
                case ast.Pass() | ast.Expr(ast.Constant()):
                    pass
                case _:
                    raise Untranslatable(f"it has the statement '{shorten(ast.unparse(statement), 50)}'")
        return None

    def _branch(self, test: Term | bool, if_true: Sequence[_Step], if_false: Sequence[_Step], scope: Scope) -> object:
        if not isinstance(test, Term):
            return self.execute(if_true if test else if_false, scope)
        return _bounded(conditional(test, self.execute(if_true, scope.copy()), self.execute(if_false, scope.copy())))

    def _turn(self, again: _Again, rest: Sequence[_Step], scope: Scope) -> object:
        test = self._test(again.loop.test, scope)
        if again.turns > _MOST_TURNS:
            raise Untranslatable("it has a 'while' loop whose end the build cannot see")
        if again.turns and isinstance(test, Term) and _has_outgrown_sizes(again.loop, scope):
            return conditional(test, _OVERFLOW, self.execute(rest, scope))
        following = _Again(again.loop, again.turns + isinstance(test, Term))
        return self._branch(test, [*again.loop.body, following, *rest], rest, scope)

    def _assign(self, target: ast.expr, value: Any, scope: Scope) -> None:
        if isinstance(target, ast.Name):
            scope[target.id] = _bounded(value)
        elif isinstance(target, ast.Tuple) and isinstance(value, tuple | list) and len(value) == len(target.elts):
            for part, item in zip(target.elts, value, strict=True):
                self._assign(part, item, scope)
        else:
            raise Untranslatable(f"it assigns to '{ast.unparse(target)}'")

    def _test(self, node: ast.expr, scope: Scope) -> Term | bool:
        return operations.truth(self.evaluate(node, scope))

    def _items(self, node: ast.expr, scope: Scope) -> list[Any]:
        items = self.evaluate(node, scope)
        if isinstance(items, Term | Real | Arguments):
            raise Untranslatable(f"it loops over '{shorten(ast.unparse(node), 50)}'")
        unknown.require_known(items, "it")
        taken: list[Any] = run(list, run(itertools.islice, items, _MOST_STEPS + 1))
        _check_steps(len(taken))
        return taken

    def _values(self, nodes: list[ast.expr], scope: Scope) -> list[Any]:
        parts = (
            self._items(n.value, scope) if isinstance(n, ast.Starred) else [self.evaluate(n, scope)] for n in nodes
        )
        return [value for part in parts for value in part]

    def evaluate(self, node: ast.expr, scope: Scope) -> Any:
        """An expression's value if it is known, and otherwise a term."""
        self._step(node)
        match node:
            case ast.Constant(value):
                return value
            case ast.Name(name) if name in scope:
                return scope[name]
            case ast.Tuple(items):
                return tuple(self._values(items, scope))
            case ast.Set(items):
                return run(set, _hashable(self._values(items, scope)))
            case ast.List(items):
                return self._values(items, scope)
            case ast.Dict(keys, values) if None not in keys:
                hashed = _hashable(self._values(list(filter(None, keys)), scope))
                return run(dict, zip(hashed, self._values(values, scope), strict=True))
            case ast.Attribute(owner, name):
                return self._attribute(self.evaluate(owner, scope), name)
            case ast.Subscript(owner, index):
                return self._item(self.evaluate(owner, scope), self.evaluate(index, scope))
            case ast.Slice(lower, upper, step):
                return slice(*(part and self.evaluate(part, scope) for part in (lower, upper, step)))
            case ast.UnaryOp(op, operand):
                return operations.unary(op, self.evaluate(operand, scope))
            case ast.BinOp(left, op, right):
                return operations.binary(op, self.evaluate(left, scope), self.evaluate(right, scope))
            case ast.Compare(left, ops, rights):
                # Only searched, so its repeats do not matter and it may hold run-time values.
                if isinstance(ops[-1], ast.In | ast.NotIn) and isinstance(last := rights[-1], ast.Set):
                    rights = [*rights[:-1], ast.copy_location(ast.Tuple(last.elts, ast.Load()), last)]
                operands = self._values([left, *rights], scope)
                return operations.joined(ast.And(), map(operations.compare, operands, ops, operands[1:]))
            case ast.BoolOp(op, values):
                return operations.joined(op, (self.evaluate(value, scope) for value in values))
            case ast.IfExp(test, body, orelse):
                if isinstance(condition := self._test(test, scope), Term):
                    return conditional(condition, self.evaluate(body, scope), self.evaluate(orelse, scope))
                return self.evaluate(body if condition else orelse, scope)
            case ast.ListComp(element, [loop]) | ast.GeneratorExp(element, [loop]):
                candidates = [*self._comprehension(element, loop, scope.new_child())]
                if all(test is True for test, _ in candidates):
                    return [value for _, value in candidates]
            case ast.Call(function, [ast.ListComp(element, [loop]) | ast.GeneratorExp(element, [loop]), *_]) if (
                loop.ifs
            ):
                candidates = [*self._comprehension(element, loop, scope.new_child())]
                return self._pick(self.evaluate(function, scope), candidates, node, scope)
            case ast.Call(ast.Attribute(owner, "element_size"), [], []):
                return self._attribute(self._attribute(self.evaluate(owner, scope), "dtype"), "itemsize")
            case ast.Call(ast.Attribute(owner, "data_ptr" | "bit_length" as method), [], []):
                if isinstance(value := self.evaluate(owner, scope), Term):
                    return Term(ast.Call(ast.Attribute(value.node, method), [], []))
                return self.call(self._attribute(value, method), [], {})
            case ast.Call(function, positional, keywords):
                named = self._named(keywords, scope)
                return self.call(self.evaluate(function, scope), self._values(positional, scope), named)
            case ast.JoinedStr(parts):
                return run("".join, self._values(parts, scope))
            case ast.FormattedValue(value, -1, None) if is_known(known := self.evaluate(value, scope)):
                return format(known)
        raise Untranslatable(f"it uses '{shorten(ast.unparse(node), 50)}'")

    def _named(self, keywords: list[ast.keyword], scope: Scope) -> dict[str, Any]:
        named: dict[str, Any] = {}
        for keyword in keywords:
            value = self.evaluate(keyword.value, scope)
            named |= {keyword.arg: value} if keyword.arg else run(dict, value)
        return named

    def _comprehension(self, element: ast.expr, loop: ast.comprehension, scope: Scope) -> Iterator[_Candidate]:
        for item in self._items(loop.iter, scope):
            self._assign(loop.target, item, scope)
            tests = itertools.chain([True], (self._test(test, scope) for test in loop.ifs))
            if kept := operations.truth(operations.joined(ast.And(), tests)):
                yield kept, self.evaluate(element, scope)

    def _pick(self, function: Any, candidates: list[_Candidate], call: ast.Call, scope: Scope) -> object:
        """Calls `function` on a comprehension that has an `if`."""
        others, named = self._values(call.args[1:], scope), self._named(call.keywords, scope)
        values = [value for _, value in candidates]
        if function is next and not named:
            return terms.first_of(candidates, *others[:1])
        if all(test is True for test, _ in candidates):
            return self.call(function, [values, *others], named)
        if function in (min, max) and is_known(values) and not others and named.keys() <= {"default"}:
            ranked = run(sorted, candidates, key=operator.itemgetter(1), reverse=function is max)
            return terms.first_of(ranked, *named.values())
        raise Untranslatable(f"it uses '{shorten(ast.unparse(call), 50)}'")

    def _attribute(self, owner: Any, name: str) -> object:
        if isinstance(owner, Arguments) and name == "get":
            return owner.get
        if isinstance(owner, Term) and name in ("dtype", "shape", "strides"):
            return Term(ast.Attribute(owner.node, name))
        if isinstance(owner, Term) and name == "itemsize" and getattr(owner.node, "attr", "") == "dtype":
            return terms.element_size(owner)
        if isinstance(owner, Term | Real | Arguments):
            raise Untranslatable(f"it reads '.{name}' of an argument, which C does not receive")
        if not isinstance(owner, unknown.UnknownValue):
            unknown.require_known(owner, "it")
        if isinstance(file := inspect.getattr_static(owner, "__file__", None), str) and is_users_file(file):
            self._files.add(file)
        return run(getattr, owner, name)

    def _item(self, owner: Any, index: object) -> object:
        if isinstance(owner, Arguments):
            return owner.item(index)
        if not is_known(index):
            return operations.look_up(owner, index)
        if isinstance(owner, Term | Real):
            return Term(ast.Subscript(syntax(owner), syntax(index)))
        unknown.require_known(owner, "it")
        return run(operator.getitem, owner, index)


def _check_steps(count: int) -> None:
    if count > _MOST_STEPS:
        raise Untranslatable("it has too many branches or steps")


def _has_outgrown_sizes(loop: ast.While, scope: Scope) -> bool:
    """Whether a loop such as `while block < n: block *= 2` has been followed far enough."""
    tested = {node.id for node in ast.walk(loop.test) if isinstance(node, ast.Name)}
    stored = {node.id for node in ast.walk(loop) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    return any(type(value := scope.get(name)) is int and value >= _BEYOND_ANY_SIZE for name in tested & stored)


def _hashable(items: list[Any]) -> list[Any]:
    if not is_known(items):
        raise Untranslatable("it puts a run-time value in a set, or among a dictionary's keys")
    return items


def _bounded(value: Any) -> Any:
    """`x = x + x`, repeated, doubles an expression each time."""
    if isinstance(value, Term) and any(count > _MOST_NODES for count, _ in enumerate(ast.walk(value.node))):
        raise Untranslatable("its expression is too long")
    return value
