"""One run of a function at one sample. It patches torch and Triton for good, so each run has a process of its own."""

import linecache
import logging
import traceback
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, fields, is_dataclass, replace
from typing import Any

import sympy
import torch
from torch.utils._sympy.functions import Max
from triton.tools.tensor_descriptor import TensorDescriptor

from ..loading.failures import origin_of
from ..loading.importer import Importer
from ..loading.reading import facts_of_bare_kernel
from ..model.facts import Facts
from ..planning.function_binding import Binding
from ..spec.constants import Constant, Named, parse_constant
from ..spec.dtypes import DType
from ..spec.function_declaration import DROPPED, FunctionDeclaration
from ..spec.signature import Entry, Fixed, Tensor, Tuple
from ..spec.tensors import strides_of as declared_strides
from ..support.errors import BuildError, is_our_fault, shorten
from ..support.files import digest
from ..translation import unknown
from ..triton_api import standin
from . import python_stand_ins, refusal, repeating, symbols
from .cases import Case
from .deciding import Decider
from .exploring import Decision
from .fake_gpu import fake_gpu
from .identities import Identities
from .launches import Launches
from .lowering import Lowering
from .memory import TORCH_TYPES, Memory, shape_of, strides_of, type_name
from .numbers import Numbers, expr_of
from .operators import Methods, Operators
from .symbols import Sample
from .trace import Buffer, Returned, Step, Trace, rewritten


@dataclass(frozen=True)
class Subject:
    """The function, as it is loaded and declared."""

    call: Callable[[dict[str, Any]], Any]  # takes the arguments by name
    parameters: tuple[str, ...]
    look_up: Callable[[str], Any]  # a global of its file
    declaration: FunctionDeclaration
    binding: Binding
    importer: Importer
    captured: dict[object, Facts] = field(default_factory=dict)  # by earlier runs, which saves later ones the time


@dataclass(frozen=True)
class Report:
    """All that must leave the run's process."""

    decisions: list[Decision]
    trace: Trace
    files_run: set[str]
    files_read: set[str]
    variables: set[str]  # of the environment
    depends_on_arch: bool
    captured: dict[object, Facts]


def run(subject: Subject, case: Case, sample: Sample) -> Report:
    running = _Run(subject, case, sample)
    trace = running.trace()
    files = subject.importer.files_read()
    variables = subject.importer.variables.names(files)
    asked = standin.active().asked
    return Report(running.decisions, trace, running.python.files, files, variables, asked, running.captured)


class _Run:
    def __init__(self, subject: Subject, case: Case, sample: Sample) -> None:
        self._subject, self._case = subject, case
        self.decider = Decider(case.known, sample)
        self._numbers = Numbers(self.decider)
        self._memory = Memory(self._numbers)
        self._launches = Launches(self._numbers, self._memory)
        self._lowering = Lowering(self._numbers, self._memory, self._launches)
        self.captured: dict[object, Facts] = {}
        self.decisions: list[Decision] = []
        identities = Identities(self.decider, self._memory, subject.binding.written)
        self.python = python_stand_ins.Substitutes(self._numbers, identities.watch)

    def trace(self) -> Trace:
        self._numbers.install()
        self._launches.install()
        logging.getLogger("torch._subclasses.fake_tensor").disabled = True  # it logs each error that it raises
        standin.active().card_property = self._card_property
        _let_block_shapes_be_symbolic()
        operators = Operators(self._numbers, self._memory, self._lowering)
        with fake_gpu(self._numbers), torch.no_grad(), operators, self.python.installed():
            first = self._attempt()
            self.decisions = self.decider.start_again()
            self._launches.ends_elsewhere = True
            second = first if first.error else self._attempt()
        kernels = {key: self._facts(key) for key in {step.kernel for step in first.steps}}
        first = first if first.error else repeating.checked(first, second)
        names = {key: digest(repr(facts)) for key, facts in kernels.items()}
        return replace(
            first,
            steps=tuple(replace(step, kernel=names[step.kernel]) for step in first.steps),
            kernels={names[key]: facts for key, facts in kernels.items()},
            notices=tuple(self._launches.notices),
        )

    def _card_property(self, name: str) -> object:
        return self._numbers.wrap(symbols.NUM_SMS) if "processor_count" in name else unknown.card_property(name)

    def _facts(self, key: str) -> Facts:
        function, speller = self._launches.kernels[key]
        is_global = not (function.fn.__closure__ or speller.named)
        name = key, function.__module__, function.__qualname__, function.src
        if not is_global or name not in self._subject.captured:
            facts = facts_of_bare_kernel(function, speller, self._subject.importer)
            return self.captured.setdefault(name, facts) if is_global else facts
        return self._subject.captured[name]

    def _attempt(self) -> Trace:
        self._launches.steps = []
        self._memory.forget_arguments()
        earlier = len(unknown.pending_reasons)
        try:
            trace = self._call()
        except refusal.Refusal:
            raise refusal.refused[0] from None
        except unknown.Undecidable as error:
            raise _placed(unknown.refusal("it", error.args[0]), error) from None
        except BuildError as error:
            raise _placed(error, error) from None
        except Exception as error:
            trace = Trace(error=_error_text(error))
        if refusal.refused:
            raise refusal.refused[0]
        if len(unknown.pending_reasons) > earlier:  # a bare `except` swallowed it
            raise unknown.refusal("it", unknown.pending_reasons[earlier])
        return trace

    def _call(self) -> Trace:
        subject, constants = self._subject, self._case.constants
        arguments = {name: self._argument(name, entry) for name, entry in subject.binding.entries.items()}
        chosen = [name for name in subject.parameters if name in subject.declaration.choices]
        arguments |= {name: self._constant(constants[name]) for name in chosen}
        with Methods(self._numbers, self._memory):
            result = subject.call(arguments)
        if name := self._memory.reshaped_argument():
            raise BuildError(
                f"it gives the argument '{name}' other memory or another shape, which its caller would not see.",
                f"Store into it with {name}.copy_(...), or leave it as it is and use a view or a new tensor.",
            )
        for place, expr in self._numbers.formatted.items():
            if not python_stand_ins.is_in_a_message(place, self._launches.callers):
                _refuse_text(place, expr)
        names, taken = subject.declaration.returns, set[Buffer]()
        returned = [
            None if names and names[at : at + 1] in ((), (DROPPED,)) else self._returned(value, taken)
            for at, value in enumerate(_flattened(result))
        ]
        trace = Trace(tuple(map(self._with_pinned_config, self._launches.steps)), tuple(returned))
        return rewritten(trace, Buffer, self._for_any_config) if self._launches.config_counts else trace

    def _argument(self, name: str, entry: Entry) -> Any:
        case = self._case
        if isinstance(entry, Tuple):
            return entry.make([self._argument(f"{name}[{at}]", item) for at, item in enumerate(entry.items)])
        if isinstance(entry, Fixed):
            return self._constant(parse_constant(entry.text))
        if case.selection.get(name) == "None":
            return None
        if not isinstance(entry, Tensor):
            symbol = case.symbols[name]
            is_flag = case.dtype(entry).name == "i1"
            return self.decider.holds(sympy.Ne(symbol, 0)) if is_flag else self._numbers.wrap(symbol)
        shape, strides = (
            [self._numbers.wrap(case.count(text)) for text in each] for each in (entry.shape, declared_strides(entry))
        )
        tensor = torch.empty_strided(shape, strides, dtype=self._constant(case.dtype(entry)))
        self._memory.add_argument(tensor, name)
        return tensor

    def _constant(self, value: Constant) -> Any:
        if isinstance(value, DType):
            if value.name not in TORCH_TYPES:
                raise BuildError(f"torch has no type like {value.name}.", "Declare the tensor as u8.")
            return TORCH_TYPES[value.name]
        if isinstance(value, tuple):
            return tuple(map(self._constant, value))
        return self._subject.look_up(value.name) if isinstance(value, Named) else value

    def _returned(self, value: Any, taken: set[Buffer]) -> Returned | str | None:
        unknown.require_known(value, "a result")
        if not isinstance(value, torch.Tensor):
            return None if value is None else type(value).__name__.removeprefix("Sym").lower()
        buffer = self._memory.buffer(value)
        is_new = buffer.kind != "argument"
        configs = {each for expr in (*shape_of(value), *strides_of(value)) for each in expr.free_symbols}
        pinned = {each: self.decider.pin_config(each) for each in configs & self._launches.config_counts.keys()}
        if not is_new or buffer in taken or not self._fills(value, buffer):
            value = value.clone()
            buffer = self._memory.buffer(value)
        taken.add(buffer)
        shape, strides = (tuple(each.xreplace(pinned) for each in part(value)) for part in (shape_of, strides_of))
        return Returned(buffer, type_name(value.dtype), shape, strides, is_new)

    def _fills(self, tensor: Any, buffer: Buffer) -> bool:
        """Whether the tensor is the whole buffer, with each element once."""
        holds, filled = self.decider.holds, sympy.S.One
        size = expr_of(tensor.numel()) * tensor.element_size()
        if buffer.size.free_symbols & self._launches.config_counts.keys() or not holds(sympy.Eq(size, buffer.size)):
            return False
        if holds(sympy.Eq(size, 0)):
            return True
        dims = zip(shape_of(tensor), strides_of(tensor), strict=True)
        for extent, stride in sorted(dims, key=lambda dim: symbols.generic_value(dim[1])):
            if stride != filled and holds(sympy.Eq(extent, 1)):
                continue
            if not holds(sympy.Eq(stride, filled)):
                return False
            filled *= extent
        return True

    def _with_pinned_config(self, step: Step) -> Step:
        if (config := self.decider.pinned_configs.get(step.config_name)) is None:
            return step
        notice = f"for some sizes, the function's path depends on the best_config of the launch at {step.place}"
        self._launches.notices[f"{notice}. Those calls get only one of its configs."] = None
        return replace(step, calls=tuple(each for each in step.calls if each[0].config == config))

    def _for_any_config(self, buffer: Buffer) -> Buffer:
        size = buffer.size
        for symbol in size.free_symbols & self._launches.config_counts.keys():
            size = Max(*(size.xreplace({symbol: sympy.S(at)}) for at in range(self._launches.config_counts[symbol])))
        return replace(buffer, size=size)


def _let_block_shapes_be_symbolic() -> None:
    check = TensorDescriptor.__post_init__

    def check_the_rest(descriptor: Any) -> None:
        block = descriptor.block_shape
        descriptor.block_shape = [1 if isinstance(extent, torch.SymInt) else extent for extent in block]
        check(descriptor)
        descriptor.block_shape = block

    TensorDescriptor.__post_init__ = check_the_rest


def _flattened(value: Any) -> Iterator[Any]:
    if is_dataclass(value) and not isinstance(value, type):
        value = [getattr(value, each.name) for each in fields(value)]
    if isinstance(value, tuple | list | dict) and not isinstance(value, torch.Size):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _flattened(item)
    else:
        yield value


def _refuse_text(place: str, expr: symbols.Expr) -> None:
    raise BuildError(
        f"it turns '{shorten(symbols.text(expr))}' into text, and that number is not known until the call.",
        f"{refusal.quoted(place)}Fix its sizes in SIGNATURE, or list their values with CHOICES.",
    )


def _users_place(error: BaseException) -> str:
    frames = [(frame, line) for frame, line in traceback.walk_tb(error.__traceback__) if refusal.tells_the_user(frame)]
    return f"{frames[-1][0].f_code.co_filename}:{frames[-1][1]}" if frames else ""


def _placed(message: BuildError, error: BaseException) -> BuildError:
    return BuildError(message.cause, refusal.quoted(_users_place(error)) + message.fix)


def _error_text(error: Exception) -> str:
    """For an exception that Python would raise too. Any other may come of tracing, and fails the build."""
    frame, is_raise = origin_of(error)
    is_deliberate = is_raise and refusal.is_users(frame)
    is_usual = isinstance(error, AssertionError | RuntimeError | ValueError | LookupError | ArithmeticError)
    package, function = str(frame.f_globals.get("__name__")), frame.f_code.co_name
    if package.startswith(("sympy.", f"{__package__}.")) and not (is_raise and package.startswith(__package__)):
        is_usual &= function.startswith("__torch_")  # those call torch's C++
    place, words = _users_place(error), shorten(str(error).partition("\nException raised from")[0], 300)
    if not is_deliberate and (not is_usual or any(word in words for word in ("SymInt", "symbolic", "CUDA"))):
        if is_our_fault(error) and not (isinstance(error, TypeError) or function.startswith("__torch_")):
            raise error
        raise BuildError(
            f"tracing it raised {type(error).__name__}: {words.rstrip('.')}.",
            f"{refusal.quoted(place)}Check that SIGNATURE gives what the function expects. "
            "If that line needs a size as a plain number, fix the size there, or list its values with CHOICES.",
        )
    file, _, line = place.rpartition(":")
    words = words or shorten(linecache.getline(file, int(line or 0)))
    return f"{type(error).__name__}: {words} ({place})"
