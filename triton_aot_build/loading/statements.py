"""Running a module one top-level statement at a time, leaving out those that the build cannot run.

Whatever such a statement might have assigned or changed becomes unknown. So a kernel that does not
depend on it loads, and one that does gets an error with the statement's line.
"""

import __future__

import ast
import re
from importlib.metadata import PackageNotFoundError
from types import CodeType, ModuleType
from typing import Any

import triton

from ..capsule.libraries import is_users_file
from ..support.errors import shorten
from ..translation import unknown
from ..translation.unknown import Reason, UnknownValue
from ..triton_api import settings
from . import effects, failures, guards, mocks

_GPU_WORDS = re.compile(r"cuda|nvidia|rocm|\bgpu|StandInDriver", re.IGNORECASE)
_ABSENT = object()

left_out: dict[str, set[int]] = {}  # the lines of each file's statements that did not run, or whose test did not


class _DeadEnd(Exception):
    """A branch that refuses to go on, and so is not the one that a working program takes."""


class ModuleRun:
    def __init__(self, module: ModuleType, file: str, *, ignore_errors: bool) -> None:
        self._scope = vars(module)
        effects.module_scopes.append(self._scope)
        self._file = file
        self._flags = 0
        self._ignore_errors = ignore_errors  # whether to carry on past any error
        self._speculating: Reason | None = None  # set inside a branch that may not be the one taken

    def run(self, source: bytes) -> None:
        tree = ast.parse(source, self._file)
        self._scope["__doc__"] = ast.get_docstring(tree, clean=False)
        self._block(guards.Guards().visit(tree).body)

    def _block(self, statements: list[ast.stmt]) -> None:
        for statement in statements:
            match statement:
                case ast.Expr(ast.Constant()):
                    pass
                case ast.If(test, body, orelse):
                    taken = self._attempt(statement, self._compile(ast.Expression(test), "eval"))
                    if isinstance(taken, Reason):
                        self._both_branches(statement, taken)
                    else:
                        self._block(body if taken else orelse)
                case _:
                    outcome = self._attempt(statement, self._compile(ast.Module([statement], []), "exec"))
                    if isinstance(outcome, Reason):
                        self._leave_out(statement, outcome)

    def _compile(self, tree: Any, mode: str) -> CodeType:
        code: CodeType = compile(tree, self._file, mode, self._flags, dont_inherit=True)
        self._flags |= code.co_flags & __future__.annotations.compiler_flag
        return code

    def _attempt(self, statement: ast.stmt, code: CodeType) -> bool | Reason:
        """The truth of what `code` gives, or why the build cannot run it."""
        earlier = len(unknown.pending_reasons)
        try:
            truth = bool(eval(code, self._scope))
        except (Exception, SystemExit, unknown.Undecidable) as error:
            if len(unknown.pending_reasons) == earlier:
                if self._speculating and (isinstance(statement, ast.Raise | ast.Assert) or type(error) is SystemExit):
                    raise _DeadEnd from None
                if not (reason := self._reason_for(statement, error)):
                    raise
                unknown.pending_reasons.append(reason)
        if len(unknown.pending_reasons) == earlier:
            return truth
        left_out.setdefault(self._file, set()).add(statement.lineno)
        reason = unknown.pending_reasons[earlier]  # even if a bare `except` swallowed it
        del unknown.pending_reasons[earlier:]
        # After GPU work the rest is a script, which may fail in any way for want of its results.
        self._ignore_errors |= reason.what == unknown.GPU_WORK.what
        return reason.at(f"{self._file}:{statement.lineno}")

    def _reason_for(self, statement: ast.stmt, error: BaseException) -> Reason | None:
        """Why an error is not the user's fault, if it is not."""
        if isinstance(error, PackageNotFoundError) and (reason := mocks.reason_if_mocked(error.name)):
            return reason
        if not isinstance(error, ImportError | SyntaxError):
            if reason := effects.reason_among_inputs(statement, self._scope) or guards.reason_behind(error):
                return reason
            if _GPU_WORDS.search(str(error)) and _is_from_a_library(error):
                return unknown.GPU_WORK
        if self._speculating or not self._ignore_errors:
            return self._speculating
        what = f"a statement that raised {type(error).__name__}: {shorten(str(error))}"
        return Reason(what, "Mend that statement. If it imports what the build lacks, use MOCK_IMPORTS.")

    def _leave_out(self, statement: ast.stmt, reason: Reason) -> None:
        effects.Invalidator(reason).invalidate(statement, self._scope)
        for name in effects.bound_names(statement):
            self._scope[name] = UnknownValue(reason)

    def _both_branches(self, statement: ast.If, reason: Reason) -> None:
        """Keeps the names that end up the same whichever branch runs."""
        before, settings_before, ends = dict(self._scope), settings.changed(), []
        outer, self._speculating = self._speculating, reason
        for branch in (statement.body, statement.orelse):
            try:
                self._block(branch)
                ends.append(dict(self._scope))
            except _DeadEnd:
                pass
            for name in self._scope.keys() - before.keys():
                del self._scope[name]
            self._scope.update(before)
        self._speculating = outer
        if not ends:
            return self._leave_out(statement, reason)
        for name in {**ends[0], **ends[-1]}:
            first, last = ends[0].get(name, _ABSENT), ends[-1].get(name, _ABSENT)
            self._scope[name] = first if _same(first, last) else UnknownValue(reason)
        effects.Invalidator(reason).invalidate(statement, self._scope)
        if settings.changed() != settings_before:
            unknown.invalidate(triton.knobs, reason)


def _same(first: Any, second: Any) -> bool:
    if first is second or type(first) is not type(second):
        return first is second
    if type(first) is triton.language.constexpr:
        return _same(first.value, second.value)
    if type(first) in (tuple, list):
        return len(first) == len(second) and all(map(_same, first, second))
    return type(first) in (int, float, str) and repr(first) == repr(second)


def _is_from_a_library(error: BaseException) -> bool:
    """False for the user's own `raise`, and for a slip such as a misspelt name."""
    frame, is_raise = failures.origin_of(error)
    if not is_users_file(frame.f_code.co_filename):
        return True
    return not is_raise and (isinstance(error, RuntimeError) or "StandInDriver" in str(error))
