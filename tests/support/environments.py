"""A wheelhouse, and virtual environments filled from it, so that installing needs no network."""

import fcntl
import importlib.metadata
import importlib.util
import os
import shutil
import sys
import zipfile
from pathlib import Path

from packaging.requirements import Requirement

from .projects import REPOSITORY, TRITON_AOT, Project, run

UV = shutil.which("uv", path=f"{Path(sys.executable).parent}:{os.environ['PATH']}")
_BUILD_TOOLS = ("triton", "jinja2", "scikit-build-core", "hatchling", "editables", "nanobind", "setuptools")


def once(tmp_path_factory, name, make):
    """A folder that `make` fills once a run, however many processes share the tests."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if os.environ.get("PYTEST_XDIST_WORKER") else base) / name
    with open(f"{folder}.lock", "a+") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not os.path.getsize(lock.name):
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            make(folder)
            lock.write("done")
    return folder


def wheelhouse_of(tmp_path_factory):
    """Our wheel and sdist, and the test environment's own copies of what builds need."""

    def fill(folder):
        run(sys.executable, "-m", "hatchling", "build", "-d", folder, cwd=REPOSITORY)
        _link_tools(folder / "bin")
        wanted, done = list(_BUILD_TOOLS), set()
        while wanted:
            distribution = importlib.metadata.distribution(wanted.pop())
            if distribution.name not in done:
                done.add(distribution.name)
                _repack(distribution, folder)
                needs = map(Requirement, distribution.requires or ())
                wanted += [need.name for need in needs if not need.marker or need.marker.evaluate({"extra": ""})]

    return once(tmp_path_factory, "wheelhouse", fill)


def installed_of(tmp_path_factory):
    """An environment with our wheel. Tests share it, so they must not change it."""
    wheelhouse = wheelhouse_of(tmp_path_factory)

    def fill(folder):
        Environment(folder, wheelhouse).create().install("triton-aot-build", "setuptools")

    return Environment(once(tmp_path_factory, "installed", fill), wheelhouse)


def _link_tools(folder):
    """CMake and Ninja may be in the test environment, behind scripts that do not run in an isolated build."""
    folder.mkdir()
    (folder / "where.cmake").write_text('message("${CMAKE_COMMAND}")')
    (folder / "cmake").symlink_to(run("cmake", "-P", folder / "where.cmake").stdout.strip())
    (folder / "ninja").symlink_to(shutil.which("ninja"))


def _repack(distribution, folder):
    files = {str(file): file.locate() for file in distribution.files if file.parts[0] != ".." and file.suffix != ".pyc"}
    info = next(name for name in files if name.endswith(".dist-info/WHEEL") and name.count("/") == 1).split("/")[0]
    tag = distribution.read_text("WHEEL").rpartition("Tag: ")[2].split()[0]
    bookkeeping = {f"{info}/{name}" for name in ("RECORD", "INSTALLER", "REQUESTED", "direct_url.json")}
    with zipfile.ZipFile(folder / f"{info.removesuffix('.dist-info')}-{tag}.whl", "w") as wheel:
        if distribution.name == "triton":  # a gigabyte, so its wheel only points at it
            files = {name: path for name, path in files.items() if name.startswith(info)}
            (folder / "linked").mkdir()
            (folder / "linked/triton").symlink_to(Path(importlib.util.find_spec("triton").origin).parent)
            wheel.writestr("triton.pth", f"{folder / 'linked'}\n")
        for name in sorted(files.keys() - bookkeeping):
            wheel.writestr(name, files[name].read_bytes())
        wheel.writestr(f"{info}/RECORD", "".join(f'"{name}",,\n' for name in [*wheel.namelist(), f"{info}/RECORD"]))


class Environment:
    def __init__(self, root, wheelhouse):
        self.root, self.wheelhouse = Path(root), wheelhouse
        self.python, self.triton_aot = self.root / "bin/python", self.root / "bin/triton-aot"
        # No other environment may show through, or a test of finding this one would prove nothing.
        others = [each for each in os.environ["PATH"].split(":") if not Path(each, "../pyvenv.cfg").exists()]
        others.insert(0, str(wheelhouse / "bin"))
        self.inactive = {"PATH": ":".join(others), "VIRTUAL_ENV": "", "PYTHONPATH": ""}
        self.inactive["PYTHONDONTWRITEBYTECODE"] = ""  # a build starts Python many times
        self.active = self.inactive | {"PATH": ":".join([f"{self.root}/bin", *others]), "VIRTUAL_ENV": self.root}

    def create(self):
        run(sys.executable, "-m", "venv", "--without-pip", self.root)
        return self

    def borrow(self, package):
        """Also sees, after its own, the folder where the test environment has `package`."""
        (site,) = self.root.glob("lib/*/site-packages")
        (site / f"{package}.pth").write_text(f"{Path(importlib.util.find_spec(package).origin).parents[1]}\n")
        return self

    def pip(self, command, *arguments, **options):
        return self._tool(sys.executable, "-m", "pip", "--python", self.python, command, *arguments, **options)

    def uv(self, *arguments, **options):
        cache = self.wheelhouse / "uv-cache"
        return self._tool(UV, *arguments, "--python", self.python, "--cache-dir", cache, **options)

    def install(self, *arguments, **options):
        return self.uv("pip", "install", *arguments, **options)

    def run(self, *arguments, env=None, **options):
        """Runs its Python, away from the checkout."""
        return run(self.python, *arguments, env=self.inactive | (env or {}), **{"cwd": self.root} | options)

    def emulate(self, build_dir, *arguments, **options):
        clean = ["env", *(f"{name}={value}" for name, value in self.inactive.items()), self.python]
        return run(*TRITON_AOT, "emulate", "--build-dir", build_dir, "--", *clean, *arguments, **options)

    def _tool(self, *command, env=None, **options):
        offline = ["--no-index", "--find-links", self.wheelhouse]
        alone = {"PIP_CONFIG_FILE": os.devnull, "PIP_FIND_LINKS": "", "PIP_NO_CACHE_DIR": 1, "UV_NO_CONFIG": 1}
        return run(*command, *offline, env=self.inactive | alone | (env or {}), **{"cwd": self.root} | options)


class InstalledProject(Project):
    """A CMake project that finds us as users do: through an active environment, with no hints."""

    def __init__(self, source, build_dir, environment, cmake="cmake"):
        super().__init__(source, build_dir)
        self.environment, self.cmake = environment, shutil.which(cmake)

    def configure(self, *arguments, generator="Ninja", active=True, env=None, **options):
        variables = (self.environment.active if active else self.environment.inactive) | (env or {})
        if not (self.build_dir / "CMakeCache.txt").exists():
            tool = shutil.which("ninja" if "Ninja" in generator else "make")
            arguments = ("-G", generator, f"-DCMAKE_MAKE_PROGRAM={tool}", *arguments)
        return run(self.cmake, "-S", self.source, "-B", self.build_dir, *arguments, env=variables, **options)

    def build(self, *arguments, **options):
        return super().build(*arguments, cmake=self.cmake, env=self.environment.inactive, **options)

    def edit(self, name, old, new):
        text = (self.source / name).read_text()
        assert old in text
        (self.source / name).write_text(text.replace(old, new))
