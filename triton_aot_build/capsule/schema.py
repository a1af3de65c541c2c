"""The shape of a capsule's JSON, which `capture` writes and `rebuild` reads.

An entry gets its index before its fields, since they may refer back to it. So no entry's type is total.
"""

from typing import Any, Literal, TypedDict

# A JSON scalar, or a list that starts with a tag:
#   ["object", index]               an entry of `objects`
#   ["import", module, path]        what every worker has
#   ["call", function, *arguments]  the result of that call
#   ["float" | "bytes", hex]
#   ["tuple" | "list" | "set" | "frozenset" | "dict", *items]
#   ["blank"]                       a name that only annotations use
#   ["left out", name]              a method that no captured code mentions
Value = Any
Names = dict[str, Value]

Kind = Literal["scope", "module", "function", "jit", "instance", "class", "environment"]
Place = tuple[str, int, int]  # a definition's file, line and indent


class ScopeEntry(TypedDict, total=False):
    """The globals that captured functions read."""

    kind: Literal["scope"]
    name: str | None
    names: Names


class ModuleEntry(TypedDict, total=False):
    kind: Literal["module"]
    name: str
    library: bool  # a worker imports what `names` lacks
    names: Names
    others: list[str]  # all its names, if it is used as a value


class EnvironmentEntry(TypedDict, total=False):
    """`os.environ` as the import left it, since a worker's own is neither that nor part of a job's key."""

    kind: Literal["environment"]
    variables: dict[str, str | None]  # each that the captured code may name


class FunctionEntry(TypedDict, total=False):
    kind: Literal["function", "jit"]
    module: str
    name: str
    qualname: str
    source: str
    defaults: Value
    keyword_defaults: Value
    scope: int
    # Of a plain function:
    home: str  # in place of `scope`: the library module whose globals it has
    cells: Names
    free: list[str]
    attributes: Names
    # Of a jit function:
    type: tuple[str, str] | None  # its class's module and name
    python: Value  # of a constexpr function, which has only this and `type`
    annotations: dict[str, str]
    flags: Names


class InstanceEntry(TypedDict, total=False):
    """An object, in the parts that pickle takes it to."""

    kind: Literal["instance"]
    make: Value
    state: Value
    items: Value
    pairs: Value


class DataclassParts(TypedDict):
    options: dict[str, bool]
    fields: dict[str, Names]  # the arguments of each `dataclasses.field`


class ClassEntry(TypedDict, total=False):
    kind: Literal["class"]
    module: str
    name: str
    qualname: str
    metaclass: Value
    bases: Value
    annotations: Value
    methods: Names
    data: Names
    # Each only for a class of that sort:
    aggregate: Names  # what was set on it after Triton's decorator
    enum: Names
    enum_state: dict[str, Names]
    namedtuple: Value  # its fields and their defaults
    dataclass: DataclassParts


Entry = ScopeEntry | ModuleEntry | EnvironmentEntry | FunctionEntry | InstanceEntry | ClassEntry


class Code(TypedDict):
    kernel: Value
    named: Names  # each `@name`
    settings: dict[str, Any]  # of Triton's, that its file changed
    objects: list[Entry]
