"""From an imported module to the `Facts` of its kernels."""

import inspect
import itertools
import pkgutil
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from types import ModuleType
from typing import Any, cast

import triton
from triton.runtime import Autotuner, Heuristics

from ..capsule.capture import capture
from ..capsule.sources import describe
from ..model.facts import Facts, Heuristic, Hook, LoadRequest, Parameter
from ..spec.constants import spell
from ..spec.profile import is_a_call
from ..support.errors import BuildError, choose_from, did_you_mean, our_fault
from ..translation import unknown
from ..translation.heuristics import translate
from ..translation.literals import NoLiteral, Speller, literal
from ..triton_api import standin, versions
from . import failures, guards, hooks, recorded, wrappers
from .child import Retry, run_in_child
from .custom import CustomRequest
from .importer import Importer
from .location import Location
from .named_tuples import named_tuple_form

_ABSENT = object()
_SECONDS_FOR_OTHERS = 10


def read_kernels(
    importer: Importer, location: Location, requests: Mapping[int, LoadRequest]
) -> dict[int, Facts | BuildError]:
    try:
        module = importer.import_module(location)
    except BaseException as error:
        return dict.fromkeys(requests, failures.explain(error, location))
    apart = {
        index: _read_apart(importer, module, request)
        for index, request in requests.items()
        if request.for_others and len(wrappers.layers_of(vars(module).get(request.python_name)) or ()) > 1
    }
    # A function that makes a kernel may assign a global that the other kernels read.
    in_order = sorted(requests.items(), key=lambda each: is_a_call(each[1].found_as))
    outcomes = {index: apart.get(index) or _read(importer, module, request) for index, request in in_order}
    return {index: outcomes[index] for index in requests}


def _read(importer: Importer, module: ModuleType, request: LoadRequest) -> Facts | BuildError:
    try:
        if isinstance(request, CustomRequest):
            return cast(Facts, request.read(module, importer))
        return _Reading(module, request).facts(importer)
    except BuildError as error:
        return error
    except unknown.Undecidable as error:
        return unknown.refusal(f"'{request.python_name}'", error.args[0])
    except Exception as error:
        return our_fault(error)


def _read_apart(importer: Importer, module: ModuleType, request: LoadRequest) -> Facts | BuildError:
    """In a process of its own, as heuristics and hooks are the user's code. A failure only costs another import."""
    left_to_its_library = BuildError("it is read when a library asks for it.")

    def noted() -> object:  # what this process has to know of, and would not hear
        return importer.variables.names(()), standin.active().asked, len(guards.guesses)

    def read() -> Facts | BuildError:
        before = noted()
        outcome = _read(importer, module, request)
        return outcome if noted() == before else left_to_its_library

    try:
        return run_in_child(read, request.python_name, _SECONDS_FOR_OTHERS)
    except (BuildError, Retry):
        return left_to_its_library


def facts_of_bare_kernel(function: Any, speller: Speller, importer: Importer) -> Facts:
    """For a jit function that a traced function launches. `speller` has spelled the launch's constants."""
    holder = ModuleType(function.__name__)
    vars(holder).update(kernel=function, __file__=function.fn.__code__.co_filename)
    reading = _Reading(holder, LoadRequest(function.__name__, "kernel", "", "", ()), speller)
    return replace(reading.facts(importer), hooks=(), imports=(), notices=())


def kernels_in(owner: object) -> list[str]:
    return [name for name, value in list(vars(owner).items()) if wrappers.layers_of(value)]


def _known_configs(autotuner: Any) -> list[Any]:
    if unknown.why_unknown(autotuner.configs):
        return []
    return [each for each in autotuner.configs if isinstance(each, triton.Config) and type(each.kwargs) is dict]


def _holds_constexpr(value: object) -> bool:
    return any(map(_holds_constexpr, value)) if isinstance(value, tuple) else type(value) is triton.language.constexpr


def _plain(value: object) -> object:
    """What a parameter that is no tl.constexpr receives: an IntEnum is just an integer, and so gets a type."""
    if isinstance(value, tuple):
        return tuple(map(_plain, value))
    if isinstance(value, int | float) and not isinstance(value, bool):
        return int(value) if isinstance(value, int) else float(value)
    return value


class _Reading:
    def __init__(self, module: ModuleType, request: LoadRequest, speller: Speller | None = None) -> None:
        unknown.require_known(module, f"'{request.python_name}'")
        self._module = module
        self._file = getattr(module, "__file__", None) or module.__name__
        self._request = request
        self._speller = speller or Speller()
        self._layers = self._find_layers()
        self._function = self._layers[-1]
        self._line = versions.definition_line(self._function)
        self._place = f"{self._function.fn.__code__.co_filename}:{self._line}"

    def _look_up(self, dotted: str, subject: str) -> tuple[object, object]:
        """The value, or _ABSENT, and the object that holds or should hold it."""
        value: object = self._module
        for name in dotted.split("."):
            owner, value = value, getattr(value, name, _ABSENT)
            unknown.require_known(value, f"{subject} in {self._file}")
            if value is _ABSENT:
                break
        return value, owner if hasattr(owner, "__dict__") else self._module

    def _find_layers(self) -> list[Any]:
        name = self._request.python_name
        if self._request.bare:
            return [recorded.find_function(self._module, name, self._request.found_as)]
        value, owner = self._look_up(name, f"'{name}'")
        if layers := wrappers.layers_of(value):
            for layer in layers:
                unknown.require_known(layer, f"'{name}' in {self._file}")
            return layers
        fix = choose_from(name.rpartition(".")[2], kernels_in(owner), "Kernels there")
        if value is _ABSENT:
            raise BuildError(f"{self._file} has no kernel '{name}'.", f"{fix}\nKERNEL gives the Python name.")
        code = getattr(getattr(value, "fn", value), "__code__", None)
        place = f"{code.co_filename}:{code.co_firstlineno}" if code else self._file
        raise BuildError(
            f"'{name}' ({place}) is a {type(value).__name__}, not a @triton.jit kernel.",
            f"{fix}\nName one with KERNEL.",
        )

    def facts(self, importer: Importer) -> Facts:
        function = self._function
        autotuners = [layer for layer in self._layers if isinstance(layer, Autotuner)]
        own_configs = [config for autotuner in autotuners for config in _known_configs(autotuner)]
        parameters = tuple(self._parameter(parameter, own_configs) for parameter in function.params)
        configs, config_hooks = self._configs([] if self._request.own_configs else autotuners)
        if self._request.own_configs:
            config_hooks = list(hooks.of_replaced_configs(own_configs))
        heuristics, heuristic_files = self._heuristics()
        unknown.require_known(triton.knobs, "one of Triton's settings")
        named = self._speller.named | self._named()
        capsule, files = capture(function, named, importer)
        files |= heuristic_files | {getattr(self._module, "__file__", None) or function.fn.__code__.co_filename}
        own_hooks = [hook for autotuner in autotuners for hook in hooks.of_autotuner(autotuner)]
        only_configs = autotuners[0].configs if configs and len(autotuners) == 1 else []
        return Facts(
            python_name=function.__name__,
            file=function.fn.__code__.co_filename,
            line=self._line,
            doc=inspect.cleandoc(function.__doc__ or ""),
            parameters=parameters,
            options=self._options(importer),
            configs=configs,
            tune_key=self._names(autotuners, "keys") if autotuners else None,
            restored=self._names(autotuners, "reset_to_zero", "restore_value"),
            zeroed=self._names(autotuners, "reset_to_zero"),
            heuristics=heuristics,
            hooks=tuple(dict.fromkeys([*config_hooks, *own_hooks, *hooks.of_kernel(function)])),
            capsule=capsule,
            sources=tuple(sorted(files)),
            imports=tuple(sorted(files | importer.files_read())),  # a heuristic may have read more
            notices=self._notices(autotuners),
            block_shapes=tuple(hooks.block_shapes(config, function.arg_names) for config in only_configs),
            **recorded.fingerprint_fields(function, named),
        )

    def _parameter(self, parameter: Any, configs: list[Any]) -> Parameter:
        name, default = parameter.name, parameter.default
        if self._function.signature.parameters[name].kind.name.startswith("VAR_"):
            raise BuildError(
                f"the kernel takes *{name} ({self._place}), which a C function cannot.",
                "Declare a kernel that names its parameters, or takes a tuple, and calls this one.",
            )
        has_default = default is not inspect.Parameter.empty
        where = f"the default of '{name}' ({self._place})"
        given = [default, *(config.kwargs.get(name) for config in configs)]
        return Parameter(
            name=name,
            constexpr=parameter.is_constexpr,
            annotation=parameter.annotation_type,
            const=parameter.is_const,
            default=self._spell(name, default, where) if has_default else None,
            specialize=not parameter.do_not_specialize,
            specialize_alignment=not (parameter.do_not_specialize or parameter.do_not_specialize_on_alignment),
            given_constexpr=any(map(_holds_constexpr, given)),
            named_tuple=str(named_tuple_form(self._function.fn, name, () if parameter.is_constexpr else given) or ""),
        )

    def _spell(self, name: str, value: object, where: str) -> str:
        unknown.require_known(value, where)
        if any(each.name == name and not each.is_constexpr for each in self._function.params):
            with suppress(NoLiteral):
                return spell(literal(_plain(value), where))
        return self._speller.spell(name, value, where)

    def _options(self, importer: Importer) -> dict[str, str]:
        options = {"debug": "True"} if self._function.debug else {}
        if versions.chosen_fp_fusion() not in (importer.fusion_before, None):  # the file set it
            options["enable_fp_fusion"] = repr(versions.chosen_fp_fusion())
        return options

    def _configs(self, autotuners: list[Any]) -> tuple[tuple[dict[str, str], ...], list[Hook]]:
        where = f"the config list of @triton.autotune ({self._place})"
        lists, found_hooks = [], []
        for autotuner in autotuners:
            unknown.require_known(autotuner.configs, where)
            lists.append([self._config(config, where) for config in autotuner.configs])
            found_hooks += [hooks.of_config(c.pre_hook) for c in autotuner.configs if c.pre_hook is not None]
        combined = [{k: v for part in parts for k, v in part.items()} for parts in itertools.product(*lists)]
        return tuple(combined) if autotuners else (), found_hooks

    def _config(self, config: Any, where: str) -> dict[str, str]:
        unknown.require_known(config, where)
        if not hasattr(config, "all_kwargs"):
            raise BuildError(f"{where} holds a {type(config).__name__}.", "Make each entry a triton.Config.")
        unknown.require_known(config.kwargs, where)
        is_parameter = set(self._function.arg_names)
        return {
            name: self._spell(name, value, f"'{name}' in {where}")
            for name, value in config.all_kwargs().items()
            if value is not None or name in is_parameter
        }

    def _names(self, autotuners: list[Any], *attributes: str) -> tuple[str, ...]:
        """Parameters only: the JIT ignores other names in a key."""
        given = [name for a in autotuners for attribute in attributes for name in getattr(a, attribute) or ()]
        return tuple(dict.fromkeys(name for name in given if name in self._function.arg_names))

    def _heuristics(self) -> tuple[tuple[Heuristic, ...], set[str]]:
        supplied_by = [self._supplied_by(layer) for layer in self._layers]
        found: list[Heuristic] = []
        files: set[str] = set()
        for depth, layer in enumerate(self._layers):
            if not isinstance(layer, Heuristics):
                continue
            unknown.require_known(layer.values, f"@triton.heuristics ({self._place})")
            above = [name for names in supplied_by[:depth] for name in names]
            for position, (name, rule) in enumerate(layer.values.items()):
                earlier = {*above, *supplied_by[depth][:position]}
                later = {name for names in supplied_by[depth:] for name in names} - earlier
                found.append(translate(name, rule, self._function, earlier, later, files))
        return tuple(found), files

    @staticmethod
    def _supplied_by(layer: Any) -> list[str]:
        if isinstance(layer, Heuristics):
            return list(layer.values)
        if isinstance(layer, Autotuner):
            return [name for config in _known_configs(layer) for name in config.all_kwargs()]
        return []

    def _named(self) -> dict[str, object]:
        named = {}
        for name in self._request.named:
            value, owner = self._look_up(name, f"'@{name}'")
            if value is _ABSENT and "." in name:
                with suppress(ImportError, AttributeError, ValueError):
                    value = pkgutil.resolve_name(name)
                    unknown.require_known(value, f"'@{name}'")
            if value is _ABSENT:
                near = did_you_mean(name.rpartition(".")[2], vars(owner))
                raise BuildError(
                    f"'@{name}' is not defined in {self._file}.",
                    f"{near}After @ comes a global of that file, or a full name such as package.module.function.",
                )
            named[name] = value.value if isinstance(value, triton.language.constexpr) else value
        return named

    def _notices(self, autotuners: list[Any]) -> tuple[str, ...]:
        notices = list(filter(None, map(wrappers.notice_about, self._layers)))
        for autotuner in autotuners:
            if autotuner.perf_model is not None and not self._request.own_configs:
                model = describe(autotuner.perf_model)
                notices.append(f"the perf_model {model} is not used, so tuning times every config.")
        return tuple(dict.fromkeys(notices))
