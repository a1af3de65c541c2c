"""The interpreter's process. Its arguments are its channel, the memory file and that file's address."""

import os
import pickle
import socket
import sys
import threading
import warnings

from ..status import DriverError
from . import launch
from .builder import builder
from .install import install
from .memory import Memory


def main(channel: int, memory: int, base: int) -> None:
    threading.Thread(target=_end_with_parent, daemon=True).start()
    warnings.simplefilter("ignore")  # the build has shown Triton's warnings already
    install()
    builder.memory = Memory(memory, base)
    with socket.socket(fileno=channel) as connection, connection.makefile("rb") as jobs:
        while jobs.peek(1):
            outcome = None
            try:
                launch.run(pickle.load(jobs))
            except DriverError as error:
                outcome = error
            connection.sendall(pickle.dumps(outcome))


def _end_with_parent() -> None:
    os.read(0, 1)
    os._exit(1)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
