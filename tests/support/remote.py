"""Runs test functions in another process, which has the emulated driver or the real one."""

import ast
import contextlib
import functools
import importlib.util
import os
import socket
import subprocess
import sys
import tempfile
import time
import traceback
from multiprocessing.connection import Connection
from pathlib import Path

from _pytest.assertion.rewrite import rewrite_asserts

from .projects import REPOSITORY, TRITON_AOT, Project

_START_UP_SECONDS = 300


class Remote:
    def __init__(self, project, target, emulator_flags, env):
        """With `emulator_flags` None, it uses the real GPU."""
        self._scratch = tempfile.TemporaryDirectory()
        address, trace = (os.path.join(self._scratch.name, name) for name in ("socket", "trace"))
        command = [sys.executable, "-m", "support.remote", address, project.source, project.build_dir, target]
        if emulator_flags is not None:
            emulate = [*TRITON_AOT, "emulate", "--build-dir", project.build_dir, "--trace", trace, *emulator_flags]
            command = [*emulate, "--", *command, trace]
        search_path = os.pathsep.join(filter(None, [str(REPOSITORY / "tests"), os.environ.get("PYTHONPATH")]))
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(address)
            listener.listen()
            self._process = subprocess.Popen(command, env=os.environ | env | {"PYTHONPATH": search_path})
            self._connection = self._accept(listener)

    def _accept(self, listener):
        """Wait for the process to connect, and fail as soon as it exits without having done so."""
        listener.settimeout(0.1)
        deadline = time.monotonic() + _START_UP_SECONDS
        while self._process.poll() is None:
            with contextlib.suppress(TimeoutError):
                return Connection(listener.accept()[0].detach())
            if time.monotonic() > deadline:
                self._process.terminate()
                raise TimeoutError(f"the test's process did not connect in {_START_UP_SECONDS} s")
        raise RuntimeError(f"the test's process exited at start-up with status {self._process.returncode}; see stderr")

    def run(self, path, function, arguments):
        """Returns the traceback of a failure, or None."""
        self._connection.send((path, function, arguments))
        try:
            return self._connection.recv()
        except (EOFError, ConnectionError):
            return f"the test's process died with status {self._process.wait()}"

    def close(self):
        self._connection.close()
        self._process.wait()
        self._scratch.cleanup()


@functools.cache
def import_file(path):
    spec = importlib.util.spec_from_file_location(f"{Path(path).parent.name}_{Path(path).stem}", path)
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    source = Path(path).read_bytes()
    tree = ast.parse(source, path)
    rewrite_asserts(tree, source, path)  # so that a failed assertion shows its values
    exec(compile(tree, path, "exec"), vars(module))
    return module


def _serve(address, source, build_dir, target, trace=None):
    with socket.socket(socket.AF_UNIX) as client:
        client.connect(address)
        connection = Connection(client.detach())

    from .device import Device
    from .library import Library

    project = Project(source, build_dir)
    provided = {
        "project": project,
        "ops": None if (project.build_dir / f"{target}.abi3.so").exists() else Library(project, target),
        "gpu": Device(trace, project.manifest(target).vendor),
    }
    while True:
        try:
            path, function, arguments = connection.recv()
        except EOFError:
            return
        try:
            provided["gpu"].use(0)
            if trace:
                provided["gpu"].events()
            getattr(import_file(path), function)(
                **{name: provided.get(name, value) for name, value in arguments.items()}
            )
            connection.send(None)
        except BaseException:
            connection.send(traceback.format_exc())


if __name__ == "__main__":
    _serve(*sys.argv[1:])
