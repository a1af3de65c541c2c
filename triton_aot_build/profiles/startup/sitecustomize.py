"""`triton-aot record` puts this folder on PYTHONPATH, so every Python that the command starts runs this file.

That may be any Python, with or without our package, so nothing more is imported until Triton is, or
with --arch, torch.
"""

import os
import sys

_HERE = os.path.dirname(os.path.abspath(__file__))
_ALIAS = "_triton_aot_recording"  # the program may import another copy under the real name


def _start_recorder():  # type: ignore[no-untyped-def]
    import importlib.util

    package = os.path.dirname(os.path.dirname(_HERE))
    spec = importlib.util.spec_from_file_location(_ALIAS, os.path.join(package, "__init__.py"))
    assert spec is not None and spec.loader is not None
    sys.modules[_ALIAS] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[_ALIAS])
    return importlib.import_module(_ALIAS + ".profiles.recorder").install()


class _ImportWatcher:
    def __init__(self) -> None:
        self._awaited = {"triton"} if os.environ.get("TRITON_AOT_RECORD_FOLDER") else set()
        if self._awaited and os.environ.get("TRITON_AOT_RECORD_ARCH"):
            self._awaited.add("torch")
        self._after_torch = None

    def find_spec(self, name, path=None, target=None):  # type: ignore[no-untyped-def]
        if name not in self._awaited:
            return None
        others = (finder for finder in sys.meta_path if finder is not self and hasattr(finder, "find_spec"))
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        if spec is not None and spec.loader is not None and spec.origin:
            execute = spec.loader.exec_module

            def execute_then_record(module):  # type: ignore[no-untyped-def]
                execute(module)
                if module.__name__ in self._awaited:
                    self._awaited.remove(module.__name__)
                    self._start(module.__name__)

            spec.loader.exec_module = execute_then_record  # type: ignore[method-assign]
        return spec

    def _start(self, imported: str) -> None:
        try:
            if imported == "triton":
                self._after_torch = _start_recorder()  # type: ignore[no-untyped-call]
            else:
                __import__("triton")  # whose stand-in driver says what the card is
                if self._after_torch:
                    self._after_torch()
        except Exception as error:
            sys.stderr.write(f"triton-aot record: cannot record in {sys.executable}: {error!r}\n")


def _run_the_hidden_sitecustomize() -> None:
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != _HERE]
    ours = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError as error:
        if error.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, ours)


sys.meta_path.insert(0, _ImportWatcher())
_run_the_hidden_sitecustomize()
