"""Listens for the processes of the emulated program, and gives each a session on its own thread."""

import os
import socket
import struct
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from .session import Machine, Session


@contextmanager
def serving(machine: Machine) -> Iterator[str]:
    """Yields the name of the socket. On the way out, every session and its interpreter has ended."""
    name = f"triton-aot-emulate-{os.urandom(12).hex()}"
    sessions: dict[socket.socket, threading.Thread] = {}

    def serve(connection: socket.socket) -> None:
        with connection:
            credentials = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
            pid, user, _ = struct.unpack("iII", credentials)
            if user == os.geteuid():  # an abstract socket has no file permissions
                Session(machine, connection, pid).serve()

    def accept() -> None:
        with suppress(OSError):  # how the shutdown below ends it
            while True:
                connection = listener.accept()[0]
                sessions[connection] = threading.Thread(target=serve, args=(connection,))
                sessions[connection].start()

    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(f"\0{name}")
        listener.listen(socket.SOMAXCONN)
        acceptor = threading.Thread(target=accept)
        acceptor.start()
        try:
            yield name
        finally:
            listener.shutdown(socket.SHUT_RDWR)
            acceptor.join()
            for connection, thread in sessions.items():
                with suppress(OSError):
                    connection.shutdown(socket.SHUT_RDWR)
                thread.join()
