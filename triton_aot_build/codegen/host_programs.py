"""One case of a function as the body of a C function: its requirements, then a branch for each path."""

from collections.abc import Iterator, Sequence
from functools import reduce

from ..model.functions import HostCase, KernelUse
from ..model.manifest import FunctionInterface
from ..model.program import Launch, Path, Pointer, Result
from ..model.workspace import regions
from ..spec.c_names import parameter_names
from . import c_text
from .arguments import CArgument
from .c_host_expressions import HostExpressionWriter
from .tables import KernelTables

_OWN_NAMES = ("run", "env", "bytes", "offsets", "workspace", "results", "dtypes", "descriptors")
_NO_PATH = "no path was traced for these sizes. Widen WHERE, or add the values to CHOICES."
_NO_RESULT = "{NULL, -1, 0, {0}, {0}}"


class HostProgram:
    def __init__(
        self,
        prefix: str,
        interface: FunctionInterface,
        arguments: Sequence[CArgument],
        case: HostCase,
        uses: Sequence[tuple[KernelUse, KernelTables]],
    ) -> None:
        self._runtime = f"{prefix}_aot_"
        self._interface = interface
        self._arguments = {argument.declared.name: argument for argument in arguments}
        self._result_arguments = {result.name: result.argument for result in interface.results}
        self._uses = uses
        self._locals = _local_names(self._arguments, case)
        self._used: set[str] = set()  # the arguments that need a local variable
        self._configs: set[str] = set()  # the config names of the path being written
        self._temporaries: dict[str, int] = {}  # the part of the workspace that each of that path's lies in
        narrow = [name for name, argument in self._arguments.items() if argument.read.endswith(".f")]
        self._writer = HostExpressionWriter(self._read, interface.real_names, narrow)
        body = list(self._case(case))
        self.lines = [*self._declarations(), *body]

    def _declarations(self) -> Iterator[str]:
        yield "taot_env *env = &run->env;"
        for name, argument in self._arguments.items():
            if name in self._used:
                yield self._declaration(argument)
        yield "(void)env;"
        yield ""

    def _declaration(self, argument: CArgument) -> str:
        name, entry = self._locals["argument", argument.declared.name], argument.entry
        if entry and entry.kind == "pointer":
            return f"const uintptr_t {name} = (uintptr_t){argument.read};"
        if argument.declared.name in self._interface.real_names:
            return f"const double {name} = {argument.read};"
        if entry and entry.element == "u64":
            return f"const uint64_t {name} = env->args[{argument.index}].u;"
        return f"const int64_t {name} = {argument.read};"

    def _argument(self, name: str) -> str:
        self._used.add(name)
        return self._locals["argument", name]

    def _read(self, name: str) -> str:
        if name in self._configs:
            return self._locals["config", name]
        if name.endswith(".data_ptr()"):
            return f"taot_unsigned(env, {self._argument(name.removesuffix('.data_ptr()'))})"
        if name not in self._arguments:
            assert name == "num_sms", name
            return "env->num_sms"
        is_unsigned = self._arguments[name].declared.type == "u64"
        return f"taot_unsigned(env, {self._argument(name)})" if is_unsigned else self._argument(name)

    def _refusal(self, status: str, message: str) -> str:
        return f"return {self._runtime}refuse(run, TRITON_AOT_ERROR_{status}, {c_text.string(message)});"

    def _case(self, case: HostCase) -> Iterator[str]:
        for requirement in case.requirements:
            yield f"if ({self._writer.condition(requirement.condition, negated=True)})"
            yield "    " + self._refusal(
                "INVALID_ARGUMENT" if requirement.invalid else "NO_VARIANT", requirement.message
            )
        for path in case.paths:
            lines = [self._refusal("INVALID_ARGUMENT", path.error)] if path.error else list(self._path(path))
            if path.condition == "True":
                yield from lines
                return
            yield f"if ({self._writer.condition(path.condition)}) {{"
            yield from _indented(lines)
            yield "}"
        yield self._refusal("NO_VARIANT", _NO_PATH)

    def _path(self, path: Path) -> Iterator[str]:
        parts = regions(path.temporaries)
        self._configs = {launch.config_name for launch in path.launches if launch.config_name}
        self._temporaries = {temporary.name: number for number, part in enumerate(parts) for temporary in part}
        yield f"int64_t bytes = 0, offsets[{len(parts)}];" if parts else "const int64_t bytes = 0;"
        for number, part in enumerate(parts):
            sizes = dict.fromkeys(self._writer.write(temporary.size) for temporary in part)
            size = reduce(lambda left, right: f"taot_max({left}, {right})", sizes)
            yield f"offsets[{number}] = taot_reserve(env, &bytes, {size});"
        yield from self._description(path)
        for result in path.results:
            yield from self._null_check(result)
        begin = f"{self._runtime}begin(run, {len(path.launches)}, bytes);"
        yield f"const uintptr_t workspace = {begin}" if parts else begin
        pointed_at = {
            pointer.buffer
            for launch in path.launches
            for pointer in _pointers(launch).values()
            if pointer.kind == "temporary"
        }
        for name, number in self._temporaries.items():
            if name in pointed_at:
                yield f"const uintptr_t {self._locals['temporary', name]} = workspace + offsets[{number}];"
        if parts and not pointed_at:
            yield "(void)workspace, (void)offsets;"
        yield from self._launches(path.launches)
        yield "return 0;"

    def _description(self, path: Path) -> Iterator[str]:
        results = {result.name: result for result in path.results}
        rows = [
            self._tensor("NULL", results[name].shape, results[name].strides) if name in results else _NO_RESULT
            for name in self._result_arguments
        ]
        if not rows:
            yield f"if (run->purpose == TAOT_DESCRIBING) return {self._runtime}describe(run, NULL, NULL, 0, bytes);"
            return
        yield "if (run->purpose == TAOT_DESCRIBING) {"
        yield "    const triton_aot_tensor results[] = {"
        yield from (f"        {row}," for row in rows)
        yield "    };"
        types = [
            f"TRITON_AOT_{results[name].dtype.upper()}" if name in results else -1 for name in self._result_arguments
        ]
        yield f"    static const int dtypes[] = {c_text.initializer(types)};"
        yield f"    return {self._runtime}describe(run, results, dtypes, {len(rows)}, bytes);"
        yield "}"

    def _tensor(self, base: str, shape: Sequence[str], strides: Sequence[str], nan_padding: bool = False) -> str:
        extents, steps = ([self._writer.write(text) for text in texts] or ["0"] for texts in (shape, strides))
        return c_text.initializer((base, len(shape), int(nan_padding), extents, steps))

    def _null_check(self, result: Result) -> Iterator[str]:
        if "0" not in result.shape:
            name = self._result_arguments[result.name]
            sized = [f"{self._writer.write(extent)} != 0" for extent in result.shape if not extent.isdecimal()]
            yield f"if ({' && '.join([f'!{self._argument(name)}', *dict.fromkeys(sized)])})"
            yield "    " + self._refusal("INVALID_ARGUMENT", f"the result '{name}' is NULL. Allocate it.")

    def _launches(self, launches: Sequence[Launch]) -> Iterator[str]:
        """They run in order of number. A launch is prepared before its pre_hook, which follows its config."""
        order = (
            each for number, launch in enumerate(launches) for each in (launch.hook_of, number) if each is not None
        )
        for number in dict.fromkeys(order):
            launch = launches[number]
            use, kernel = self._uses[launch.kernel]
            yield c_text.comment(f"{kernel.interface.name.partition('/')[2]}, at {use.place}")
            if launch.config_name:
                yield f"int64_t {self._locals['config', launch.config_name]} __attribute__((unused)) = 0;"
            lines = list(self._launch(number, launch))
            if launch.condition != "True":
                yield from (f"if ({self._writer.condition(launch.condition)}) {{", *_indented(lines), "}")
            else:
                yield from ("{", *_indented(lines), "}") if launch.descriptors else lines
            if hook := [earlier for earlier, each in enumerate(launches) if each.hook_of == number]:
                yield f"{self._runtime}note_hook(run, {number}, {hook[0]});"

    def _launch(self, number: int, launch: Launch) -> Iterator[str]:
        use, kernel = self._uses[launch.kernel]
        if launch.descriptors:
            yield "const triton_aot_tensor descriptors[] = {"
            for each in launch.descriptors.values():
                base = self._cast("void *", each.base)
                yield f"    {self._tensor(base, each.shape, each.strides, each.nan_padding)},"
            yield "};"
        values = [self._passed(argument, launch, use) for argument in kernel.arguments]
        call = f"{kernel.private}prepare({', '.join(['run', str(number), *values])});"
        yield f"{self._locals['config', launch.config_name]} = {call}" if launch.config_name else call
        for name, pointer in _pointers(launch).items():
            if launch.hook_of is not None and name in use.stores:
                memory = f"{self._address(pointer)}, {self._writer.write(pointer.span)}"
                yield f"{self._runtime}note_hook_store(run, {launch.hook_of}, {memory});"

    def _passed(self, argument: CArgument, launch: Launch, use: KernelUse) -> str:
        name = argument.declared.name
        if name in launch.descriptors:
            return f"taot_keep(run, &descriptors[{list(launch.descriptors).index(name)}])"
        if name in launch.pointers or name in use.bases:
            return self._cast(argument.c_type, _pointers(launch)[use.bases.get(name, name)])
        if name in use.spans:
            return self._writer.write(_pointers(launch)[use.spans[name]].span)
        text = use.extras[name] if name in use.extras else launch.scalars[name]
        if argument.declared.type == "u64" and text in self._arguments:  # a seed may use all 64 bits
            return self._argument(text)
        if argument.declared.type == "i1":
            return f"(bool){self._writer.write(text)}"
        return self._writer.write(text)

    def _cast(self, c_type: str, pointer: Pointer) -> str:
        address = self._address(pointer)
        return f"({c_type}){address}" if pointer.offset == "0" else f"({c_type})({address})"

    def _address(self, pointer: Pointer) -> str:
        if pointer.kind == "temporary":
            base = self._locals["temporary", pointer.buffer]
        else:
            base = self._argument(
                self._result_arguments[pointer.buffer] if pointer.kind == "result" else pointer.buffer
            )
        return base if pointer.offset == "0" else f"{base} + {self._writer.write(pointer.offset)}"


def _pointers(launch: Launch) -> dict[str, Pointer]:
    return launch.pointers | {name: descriptor.base for name, descriptor in launch.descriptors.items()}


def _local_names(arguments: dict[str, CArgument], case: HostCase) -> dict[tuple[str, str], str]:
    """A distinct C name for each argument, temporary and config, by its kind and its name."""
    keys = [("argument", name) for name in arguments]
    for path in case.paths:
        keys += [("temporary", temporary.name) for temporary in path.temporaries]
        keys += [("config", launch.config_name) for launch in path.launches if launch.config_name]
    keys = list(dict.fromkeys(keys))
    names = parameter_names([*_OWN_NAMES, *(name for _, name in keys)])
    return dict(zip(keys, names[len(_OWN_NAMES) :], strict=True))


def _indented(lines: Sequence[str]) -> Iterator[str]:
    return (f"    {line}" for line in lines)
