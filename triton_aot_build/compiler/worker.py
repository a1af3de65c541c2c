"""The process that holds Triton. It runs the functions that `process.Worker` names, one at a time."""

import fcntl
import importlib
import os
import signal
import sys
import warnings
from multiprocessing.connection import Connection

from ..errors import BuildError


def die_with_parent(lifeline: int) -> None:
    """The kernel signals our whole process group, ptxas included, when the parent's end closes."""
    signal.signal(signal.SIGIO, signal.SIG_DFL)
    fcntl.fcntl(lifeline, fcntl.F_SETOWN, -os.getpgrp())
    fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
    fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)


def serve(connection: Connection) -> None:
    while True:
        try:
            module, function, arguments = connection.recv()
        except EOFError:
            return
        try:
            reply = getattr(importlib.import_module(module, __package__), function)(*arguments)
        except BuildError as error:
            reply = error
        connection.send(reply)


if __name__ == "__main__":
    channel, lifeline = map(int, sys.argv[1:])
    os.set_inheritable(channel, False)  # else a ptxas would hide our death from the parent
    die_with_parent(lifeline)
    warnings.simplefilter("ignore")
    serve(Connection(channel))
