"""The process that holds Triton. It runs the functions that `process.Worker` names, one at a time."""

import fcntl
import gc
import importlib
import os
import select
import signal
import sys
import warnings
from multiprocessing.connection import Connection
from types import ModuleType

from ..support.errors import BuildError, reporting_bugs


def die_with_parent(lifeline: int) -> None:
    """Has the kernel kill our whole process group, ptxas included, when the parent's end of the pipe closes."""
    fcntl.fcntl(lifeline, fcntl.F_SETOWN, -os.getpgrp())
    fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
    fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
    watch = select.poll()
    watch.register(lifeline)
    if watch.poll(0):  # it closed while we were starting
        sys.exit(1)


def imported(name: str) -> ModuleType:
    """Imports a module with the garbage collector paused, since what imports make lives for good."""
    if name not in sys.modules:
        gc.disable()
        importlib.import_module(name)
        gc.freeze()
        gc.enable()
    return sys.modules[name]


def serve(connection: Connection) -> None:
    while True:
        try:
            module, function, arguments = connection.recv()
        except EOFError:
            return
        functions = imported(module)
        if function is None:
            continue
        try:
            with reporting_bugs():
                connection.send(getattr(functions, function)(*arguments))
        except (BuildError, OSError) as error:
            connection.send(error)


if __name__ == "__main__":
    channel, lifeline = map(int, sys.argv[1:])
    os.set_inheritable(channel, False)  # else a ptxas would hide our death from the parent
    die_with_parent(lifeline)
    warnings.simplefilter("ignore")
    serve(Connection(channel))
