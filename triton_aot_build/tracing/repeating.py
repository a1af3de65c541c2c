"""Compares a function's first call with its second, since the library keeps nothing from one call to the next."""

from dataclasses import replace

from ..support.errors import BuildError
from .exploring import unsteady
from .refusal import quoted
from .trace import Buffer, Step, Trace, rewritten


def checked(first: Trace, second: Trace) -> Trace:
    """The first, if doing it on every call gives what Python would.

    The second may leave out steps that filled a cached tensor. That tensor must not depend on the arguments' data, and
    the steps that remain must not store into it, which the caller checks once it has the kernels' IR.
    """
    if second.error or _anonymous(first.returned) != _anonymous(second.returned):
        raise unsteady("")
    remaining = list(second.steps)
    cached: set[Buffer] = set()
    repeated = set()
    of_the_first = {view.buffer for step in first.steps for _, view in step.views()}
    for position, step in reversed(list(enumerate(first.steps))):
        if remaining and _anonymous(step) == _anonymous(remaining[-1]):
            for (_, before), (_, now) in zip(step.views(), remaining.pop().views(), strict=True):
                if now.buffer != before.buffer and now.buffer in of_the_first:  # as in `total = total + x`
                    raise unsteady(step.place)
            repeated.add(position)
            continue
        buffers = {view.buffer for _, view in step.views()}
        if any(buffer.kind == "argument" for buffer in buffers):
            raise unsteady(step.place)
        cached |= buffers
    if remaining:
        raise unsteady(remaining[-1].place)
    reused = {view.buffer for step in second.steps for _, view in step.views()} & cached
    steps = [
        replace(step, cached=tuple(name for name, view in step.views() if view.buffer in reused and at in repeated))
        for at, step in enumerate(first.steps)
    ]
    return replace(first, steps=tuple(steps))


def stored_into_a_cache(step: Step, name: str) -> BuildError:
    return BuildError(
        f"a kernel stores through '{name}' into a tensor that is kept between calls, and the library keeps none.",
        f"{quoted(step.place)}Pass that tensor as an argument and list it in WRITES, or make it anew on each call.",
    )


def _anonymous(value: object) -> object:
    return rewritten(value, Buffer, lambda each: each if each.kind == "argument" else replace(each, name=""))
