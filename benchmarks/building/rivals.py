"""The same variants without this package: through triton.tools, and through plain triton.compile.

As a script it is `python -m triton.tools.compile` with a driver that says sm_90, so that it needs no GPU.
"""

import importlib.util
import os
import re
import runpy
import subprocess
import sys
import time


class Driver:
    def get_current_target(self):
        from triton.backends.compiler import GPUTarget

        return GPUTarget("cuda", 90, 32)

    def map_python_to_cpp_type(self, name):
        from triton.backends.nvidia.driver import ty_to_cpp

        return ty_to_cpp(name)


def stand_in():
    from triton.runtime import driver

    driver._default = Driver()
    driver.set_active(driver._default)


def tools_in_a_new_process(source, variant, folder):
    """Leaves a .c, a .h and a .o in `folder`. Returns the seconds that took."""
    start = time.monotonic()
    env = os.environ | {"TRITON_CACHE_DIR": str(folder / "cache")}
    subprocess.run([sys.executable, __file__, *_tools_arguments(source, variant, folder)], env=env, check=True)
    _compile_c(folder)
    return time.monotonic() - start


def tools_in_this_process(source, variant, folder):
    os.environ["TRITON_CACHE_DIR"] = str(folder / "cache")
    sys.argv[1:] = _tools_arguments(source, variant, folder)
    _run_tool()
    _compile_c(folder)


def _tools_arguments(source, variant, folder):
    name, entries, options = variant
    folder.mkdir(parents=True)
    signature = re.sub(r":[248]\b", ":16", ", ".join(entries.values()))  # the only multiple that it takes
    flags = ["-n", name, "-s", signature, "-g", "1,1,1", "-o", str(folder / name), "-on", name]
    return [str(source), *flags, "-w", options.get("num_warps", "4"), "-ns", options.get("num_stages", "3")]


def _run_tool():
    stand_in()
    runpy.run_module("triton.tools.compile", run_name="__main__")


def _compile_c(folder):
    include = os.path.dirname(importlib.util.find_spec("triton").origin) + "/backends/nvidia/include"
    subprocess.run(["cc", "-O2", "-fPIC", "-w", "-I", include, "-c", *folder.glob("*.c")], cwd=folder, check=True)


def serve_compiles(source, cache, variants, position, everyone_is_warm):
    """One process of the limit: takes the next variant until there is none."""
    os.environ.update(TRITON_DISABLE_LINE_INFO="1", TRITON_CACHE_DIR=cache, MLIR_DISABLE_MULTITHREADING="1")
    import triton

    stand_in()
    kernels = runpy.run_path(source)

    def compile_one(name, entries, options):
        kernel, signature, constants, hints = kernels[name], {}, {}, {}
        for index, (parameter, entry) in enumerate(entries.items()):
            kind, _, hint = entry.partition(":")
            signature[parameter] = "constexpr" if hint == "1" or kind.isdigit() else kind
            if signature[parameter] == "constexpr":
                constants[parameter] = int(hint or kind)
            elif hint:
                hints[index,] = [["tt.divisibility", int(hint)]]
        source = triton.compiler.ASTSource(kernel, signature, constants, hints)
        triton.compile(source, options={key: int(value) for key, value in options.items()})

    name, entries, _ = variants[-1]
    compile_one(name, entries | {"BLOCK": "1"}, {})
    everyone_is_warm.wait()
    while True:
        with position.get_lock():
            index, position.value = position.value, position.value + 1
        if index >= len(variants):
            os._exit(0)
        compile_one(*variants[index])


if __name__ == "__main__":
    _run_tool()
