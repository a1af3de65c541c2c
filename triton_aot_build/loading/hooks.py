"""The Python that the JIT runs around a launch."""

import ast
import functools
from collections.abc import Iterable, Iterator
from types import FunctionType
from typing import Any

from triton.tools.tensor_descriptor import TensorDescriptor

from ..capsule import sources
from ..model.facts import Hook, HookKind
from ..support.errors import BuildError

_HARMLESS_CALLS = {
    *("isinstance", "hasattr", "len", "min", "max", "int", "list", "tuple"),
    *("get", "cdiv", "next_power_of_2"),
}


def of_autotuner(autotuner: Any) -> Iterator[Hook]:
    if autotuner.user_defined_pre_hook:
        yield Hook("pre_hook", f"the autotuner's pre_hook {sources.describe(autotuner.pre_hook)}")
    if autotuner.user_defined_post_hook:
        yield Hook("pre_hook", f"the autotuner's post_hook {sources.describe(autotuner.post_hook)}")
    if autotuner.early_config_prune is not None:
        yield Hook("prune", f"early_config_prune {sources.describe(autotuner.early_config_prune)}")


def of_config(pre_hook: object) -> Hook:
    kind: HookKind = "block_shape" if _only_sets_block_shapes(pre_hook) else "pre_hook"
    return Hook(kind, f"a config's pre_hook {sources.describe(pre_hook)}")


def of_replaced_configs(configs: Iterable[Any]) -> Iterator[Hook]:
    """The signature's block shapes stand in for a hook that only sets those."""
    for config in configs:
        if config.pre_hook is not None and not _only_sets_block_shapes(config.pre_hook):
            yield Hook("replaced", f"the pre_hook {sources.describe(config.pre_hook)}")


def of_kernel(function: Any) -> Iterator[Hook]:
    for hook in function.pre_run_hooks:
        yield Hook("pre_hook", f"the pre-run hook {sources.describe(hook)}")


@functools.cache
def _sets_nothing_else(function: FunctionType) -> bool:
    try:
        nodes = list(ast.walk(sources.definition_of(function.__code__)))
    except BuildError:
        return False
    sets_one = False
    for node in nodes:
        match node:
            case ast.Attribute(attr="block_shape", ctx=ast.Store()):
                sets_one = True
            case ast.Call(ast.Name(name) | ast.Attribute(attr=name)) if name in _HARMLESS_CALLS:
                pass
            case ast.Attribute(ctx=ast.Store() | ast.Del()) | ast.Subscript(ctx=ast.Store() | ast.Del()):
                return False
            case ast.Call() | ast.AugAssign() | ast.Global() | ast.Nonlocal() | ast.Raise() | ast.Assert():
                return False
    return sets_one


def _only_sets_block_shapes(hook: object) -> bool:
    while isinstance(hook, functools.partial):
        hook = hook.func
    return isinstance(hook, FunctionType) and _sets_nothing_else(hook)


class _Unseen(TensorDescriptor):  # type: ignore[misc]
    """Stands for any argument that the config does not set."""

    def __init__(self) -> None:
        pass

    def __bool__(self, *_: object) -> bool:
        raise TypeError("the hook's shapes depend on an argument")

    __eq__ = __ne__ = __bool__


def block_shapes(config: Any, parameters: Iterable[str]) -> dict[str, tuple[int, ...]]:
    """What the config's hook sets, as far as the config alone decides it. An extent of 0 is unknown."""
    if not _only_sets_block_shapes(config.pre_hook):
        return {}
    unseen = {name: _Unseen() for name in parameters}
    try:
        config.pre_hook(unseen | config.all_kwargs())
        shapes = {name: vars(each)["block_shape"] for name, each in unseen.items() if "block_shape" in vars(each)}
        return {name: tuple(size if type(size) is int else 0 for size in shape) for name, shape in shapes.items()}
    except Exception:
        return {}
