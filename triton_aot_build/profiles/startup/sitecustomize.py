"""`triton-aot record` puts this folder on PYTHONPATH, so every Python that the command starts runs this file.

That may be any Python, with or without our package, so nothing more is imported until Triton is.
"""

import os
import sys

_HERE = os.path.dirname(os.path.abspath(__file__))
_ALIAS = "_triton_aot_recording"  # the program may import another copy under the real name


def _start_recorder() -> None:
    import importlib.util

    package = os.path.dirname(os.path.dirname(_HERE))
    spec = importlib.util.spec_from_file_location(_ALIAS, os.path.join(package, "__init__.py"))
    assert spec is not None and spec.loader is not None
    try:
        sys.modules[_ALIAS] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[_ALIAS])
        importlib.import_module(_ALIAS + ".profiles.recorder").install()
    except Exception as error:
        sys.stderr.write(f"triton-aot record: cannot record in {sys.executable}: {error!r}\n")


class _TritonWatcher:
    def find_spec(self, name, path=None, target=None):  # type: ignore[no-untyped-def]
        if name != "triton" or _ALIAS in sys.modules:
            return None
        others = (finder for finder in sys.meta_path if finder is not self and hasattr(finder, "find_spec"))
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        if spec is not None and spec.loader is not None and spec.origin:
            execute = spec.loader.exec_module

            def execute_then_record(module):  # type: ignore[no-untyped-def]
                execute(module)
                if module.__name__ == name:
                    _start_recorder()

            spec.loader.exec_module = execute_then_record  # type: ignore[method-assign]
        return spec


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


sys.meta_path.insert(0, _TritonWatcher())
_run_the_hidden_sitecustomize()
