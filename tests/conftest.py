"""`@pytest.mark.on_device(project, ...)` runs a test beside a driver, with `ops`, `gpu` and `project` filled in.

It runs on the emulator and again on a real GPU, if there is one. Options: `only="emulator"` or `only="gpu"`;
`target` (default ops); `flags` for the emulator; `env`; and `fresh=True` for a process that no other test shares.
A test that has a parameter called `flags` gives the emulator those.

Tests are in three tiers: `quick`, `slow`, and the rest. A test takes its tier from where it lies (see `_TIERS`), unless
it has one of the two markers itself. A test that calls the project `basics` in a shared emulator is quick anywhere.
"""

import functools
import inspect
import os
import subprocess
import sys

import pytest
from support.projects import REPOSITORY, UNOPTIMISED, built
from support.remote import Remote

# The tests choose their own architectures and logging.
for variable in (
    "TRITON_AOT_ARCHS",
    "TORCH_CUDA_ARCH_LIST",
    "PYTORCH_ROCM_ARCH",
    "TRITON_AOT_LOG",
    "TRITON_AOT_SCHEDULER",
):
    os.environ.pop(variable, None)

# Optimising the runtime takes longer than all else in a small project. Those from `built` are still optimised.
for language in ("C", "CXX"):
    os.environ[f"CMAKE_{language}_COMPILER_LAUNCHER"] = str(UNOPTIMISED)

# By the start of a path under tests/. The first match counts, and None is the middle tier.
_TIERS = {
    "declarations/test_failures.py": None,
    "declarations/test_warnings.py": None,
    "declarations/": "quick",
    "loading/test_unknowns.py::test_an_installed_package_loads_alike": None,
    "loading/": "quick",
    "runtime/test_arithmetic.py::test_expressions_equal_pythons": None,
    "runtime/": "quick",
    "profiles/test_format.py": "quick",
    "docs/test_docs.py::test_links": "quick",
    "cmake/": "slow",
    "packaging/": "slow",
    "scaling/": "slow",
    "third_party/": "slow",
}
# CI leaves these out, to stay within half an hour of two cores. A test can also have the marker `exhaustive` itself.
_EXHAUSTIVE = (
    "calls/test_descriptors.py",
    "calls/test_lasting_tuning.py",
    "calls/test_launch_forms.py",
    "calls/test_linking.py",
    "calls/test_log_advice.py",
    "calls/test_partitions.py",
    "calls/test_specialisation.py",
    "cmake/test_architectures.py",
    "compiler/test_images.py",
    "emulator/test_cards.py",
    "emulator/test_scenarios.py",
    "example/test_attention.py",
    "example/test_program.py",
    "faults/test_limits.py",
    "faults/test_runtime.py",
    "faults/test_soak.py",
    "faults/test_text.py",
    "functions/test_faults.py",
    "packaging/test_cpp_packages.py",
    "packaging/test_example_wheel.py",
    "packaging/test_own_package.py",
    "packaging/test_setuptools.py",
    "packaging/test_wheels.py",
    "profiles/test_record.py",
    "profiles/test_record_libraries.py",
    "python_module/test_building.py",
    "scaling/test_cache.py",
    "scaling/test_cluster.py",
    "scaling/test_faults.py",
    "scaling/test_incremental.py",
    "scaling/test_parallel.py",
    "scaling/test_reproducible.py",
    "scaling/test_shared_files.py::test_edits_to_a_file_that_libraries_share[Unix",
    "third_party/",
    "tracing/test_launchers.py",
    "triton_tools/test_defects.py",
)
_QUICK_PROJECT = "tests/projects/basics"

_remotes = {}


@functools.cache
def _has_gpu():
    probe = "from support.device import has_gpu; raise SystemExit(not has_gpu())"
    return subprocess.run([sys.executable, "-c", probe], cwd=REPOSITORY / "tests").returncode == 0


def pytest_generate_tests(metafunc):
    if mark := metafunc.definition.get_closest_marker("on_device"):
        drivers = {"emulator": "emulator", "gpu": pytest.param("gpu", marks=pytest.mark.gpu)}
        metafunc.fixturenames += [] if "driver" in metafunc.fixturenames else ["driver"]
        metafunc.parametrize(
            "driver", [each for name, each in drivers.items() if mark.kwargs.get("only", name) == name]
        )


@pytest.hookimpl(tryfirst=True)  # before -m selects
def pytest_collection_modifyitems(items):
    for item in items:
        if item.nodeid.removeprefix("tests/").startswith(_EXHAUSTIVE) and not item.get_closest_marker("quick"):
            item.add_marker("exhaustive")
        if not any(map(item.get_closest_marker, ("quick", "slow", "gpu"))) and (tier := _tier_of(item)):
            item.add_marker(tier)


def _tier_of(item):
    on_device = item.get_closest_marker("on_device")
    if on_device and on_device.args[0] == _QUICK_PROJECT and not on_device.kwargs.get("fresh"):
        return "quick"
    place = item.nodeid.removeprefix("tests/")
    return next((tier for start, tier in _TIERS.items() if place.startswith(start)), None)


def pytest_configure(config):
    config.addinivalue_line("markers", "exhaustive: too costly for CI")
    config.addinivalue_line("markers", "quick: run by `scripts/test --quick`; see tests/conftest.py")
    config.addinivalue_line("markers", "slow: installs packages, builds many times, or compiles others' kernels")


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not _has_gpu():
        if os.environ.get("TRITON_AOT_PREBUILT"):
            pytest.fail("there is no GPU")
        pytest.skip("needs a GPU")


@pytest.fixture
def ops():
    """A support.library.Library, in the other process."""


@pytest.fixture
def gpu():
    """A support.device.Device, in the other process."""


@pytest.fixture
def project():
    """A support.projects.Project, in the other process."""


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem):
    mark = pyfuncitem.get_closest_marker("on_device")
    if mark is None:
        return None
    options, values = mark.kwargs, pyfuncitem.funcargs | pyfuncitem.callspec.params
    flags = values.get("flags", options.get("flags", "")).split() if values["driver"] == "emulator" else None
    settings = (built(mark.args[0]), options.get("target", "ops"), flags, options.get("env", {}))
    key = repr((mark.args[0], *settings[1:]))
    remote = (not options.get("fresh") and _remotes.pop(key, None)) or Remote(*settings)
    arguments = {name: values[name] for name in inspect.signature(pyfuncitem.function).parameters}
    failure = remote.run(str(pyfuncitem.path), pyfuncitem.originalname, arguments)
    if failure or options.get("fresh"):  # a failure may have left the context unusable
        remote.close()
    else:
        _remotes[key] = remote
    if failure:
        pytest.fail(failure, pytrace=False)
    return True


def pytest_runtest_teardown(item, nextitem):
    if nextitem is None or nextitem.path != item.path:
        while _remotes:
            _remotes.popitem()[1].close()
