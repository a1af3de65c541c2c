"""The torch operators that a function may use. Torch works out each result's layout, and we note the launches."""

import math
import sys
from collections.abc import Callable
from functools import partial
from typing import Any, NoReturn

import sympy
import torch
from torch._dispatch.python import enable_python_dispatcher
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from ..translation import unknown
from .lowering import Lowering, Strided, working_type
from .memory import Address, Memory, shape_of
from .numbers import SYMBOLIC, Numbers, expr_of
from .refusal import refuse

_LARGEST_LITERAL = 16  # elements of a `torch.tensor([...])`, each of which takes a launch

_WITHOUT_DATA = (
    *("empty", "empty_like", "empty_strided", "empty_permuted", "new_empty", "new_empty_strided", "record_stream"),
    *("device", "dim", "layout", "sym_size", "sym_stride", "sym_numel", "sym_storage_offset", "is_same_size"),
    *("is_contiguous", "sym_is_contiguous", "is_strides_like_format", "is_non_overlapping_and_dense"),
    *("_unsafe_view", "unsafe_split", "unsafe_split_with_sizes"),
    *("squeeze_", "unsqueeze_", "transpose_", "t_", "as_strided_", "detach_"),
)
_FILLS = {"zeros": 0, "zeros_like": 0, "new_zeros": 0, "zero": 0, "ones": 1, "ones_like": 1, "new_ones": 1}
_UNARY = (
    *("neg", "abs", "relu", "reciprocal", "sqrt", "rsqrt", "logical_not", "bitwise_not"),
    *("exp", "exp2", "log", "log2", "log1p", "sin", "cos", "tanh", "sigmoid", "silu"),
)
_ROUNDINGS = ("floor", "ceil", "trunc", "round")
_SHIFTS = {
    **dict.fromkeys(("__lshift__", "__ilshift__", "bitwise_left_shift"), "shift_left"),
    **dict.fromkeys(("__rshift__", "__irshift__", "bitwise_right_shift"), "shift_right"),
}
# In terms of the others. Each takes its arguments by their names in torch's schema.
_COMPOSED: dict[str, Callable[..., Any]] = {
    "logical_and": lambda self, other, **_: (self != 0) & (other != 0),
    "logical_or": lambda self, other, **_: (self != 0) | (other != 0),
    "isnan": lambda self, **_: self != self,
    "isinf": lambda self, **_: self.abs() == math.inf,
    "sign": lambda self, **_: (self > 0).int() - (self < 0).int(),
    "any": lambda self, dim=None, keepdim=False, **_: _count(self != 0, dim, keepdim) > 0,
    "all": lambda self, dim=None, keepdim=False, **_: _count(self == 0, dim, keepdim) == 0,
}
_LAZY_VIEWS = ("_neg_view", "_conj")  # they change the values, but not the memory
_ARITHMETIC = ["add", "sub", "rsub", "mul", "div"]  # a number keeps its precision in these
_BINARY = ["maximum", "minimum", "bitwise_and", "bitwise_or", "bitwise_xor"]
_COMPARISONS = ["eq", "ne", "lt", "le", "gt", "ge"]
_READ_DEVICE_MEMORY = [
    "_local_scalar_dense",
    "item",
    "is_nonzero",
    "equal",
    "allclose",
    "nonzero",
    "masked_select",
    "unique",
]
_HOST_METHODS = ("item", "tolist", "cpu", "numpy", "__bool__", "__int__", "__float__", "__index__", "__array__")
_PRODUCTS = ["matmul", "mm", "bmm", "addmm", "baddbmm", "addbmm", "mv", "addmv", "dot", "_scaled_mm", "convolution"]

Arguments = dict[str, Any]  # by their names in the operator's schema


def _refuse_reading(what: str) -> NoReturn:
    refuse(
        f"{what} reads device memory on the host, and the library never waits for the GPU.",
        "Pass that value as an argument, or keep it on the device and load it in the kernel.",
    )


def _refuse_operator(name: str, detail: str = "") -> NoReturn:
    if name in _READ_DEVICE_MEMORY:
        _refuse_reading(f"torch's '{name}'")
    if name in _PRODUCTS:
        refuse(
            f"torch's '{name}' (a matrix product) needs cuBLAS or cuDNN, and the library links only the driver.",
            "Use a Triton kernel there, or declare the parts before and after it as two functions.",
        )
    refuse(
        f"torch's operator '{name}'{detail} is not one that we can compile.",
        "Do that step in a Triton kernel, or in the caller.",
    )


class Operators(TorchDispatchMode):  # type: ignore[misc]
    def __init__(self, numbers: Numbers, memory: Memory, lowering: Lowering) -> None:
        super().__init__()
        self._numbers, self._memory, self._lowering = numbers, memory, lowering
        self._handlers: dict[str, Callable[[str, Any, Arguments], None]] = {
            **dict.fromkeys((*_FILLS, "full", "full_like", "new_full", "fill", "scalar_tensor"), self._fill),
            **dict.fromkeys(("clone", "_to_copy", "copy"), self._copy),
            **dict.fromkeys(_UNARY, self._unary),
            **dict.fromkeys(_ROUNDINGS, self._rounding),
            **dict.fromkeys(_COMPOSED, self._composed),
            **dict.fromkeys(_ARITHMETIC, self._arithmetic),
            **dict.fromkeys((*_BINARY, *_COMPARISONS, *_SHIFTS, "floor_divide", "remainder"), self._binary),
            **dict.fromkeys(("clamp", "clamp_min", "clamp_max"), self._clamp),
            **dict.fromkeys(("where", "masked_fill"), self._where),
            **dict.fromkeys(("sum", "mean", "amax", "amin", "max", "min"), self._reduction),
            **dict.fromkeys(("cat", "stack"), self._cat),
            **dict.fromkeys(("_softmax", "_log_softmax"), self._softmax),
            "pow": self._pow,
            "arange": self._arange,
            "constant_pad_nd": self._pad,
            "repeat": self._repeat,
            "lift_fresh": self._literal,
        }

    def __torch_dispatch__(self, operator: Any, types: object, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        whole_name = operator.overloadpacket.__name__
        name = whole_name if whole_name in _SHIFTS else whole_name.removesuffix("_")
        if operator.namespace == "profiler":
            return operator(*args, **kwargs)
        handler = self._handlers.get(name) if operator.namespace == "aten" else None
        if not handler and whole_name not in _WITHOUT_DATA and operator._can_decompose():
            # Under inference_mode, `contiguous` and `to` arrive whole, and call themselves views even where they copy.
            with self:
                return operator.decompose(*args, **kwargs)
        if name in _LAZY_VIEWS or not (handler or operator.is_view or whole_name in _WITHOUT_DATA):
            _refuse_operator(whole_name if operator.namespace == "aten" else operator.name())
        with self._numbers.decider.for_the_path():
            if name != "lift_fresh":
                for tensor in _tensors_in((args, kwargs)):
                    self._memory.buffer(tensor)
            shape = shape_of(kwargs["out"]) if "out" in kwargs else ()
            result = _on_fake_tensors(operator, args, kwargs)
            if shape and not self._numbers.decider.holds(sympy.And(*map(sympy.Eq, shape, shape_of(result)))):
                refuse(f"torch's '{name}' would resize its 'out' tensor.", "Make that tensor with the result's shape.")
            for tensor in _tensors_in(result):
                self._memory.add(tensor)
            if handler:
                schema = operator._schema.arguments
                named = {each.name: each.default_value for each in schema} | kwargs
                self._lowering.operator = whole_name
                handler(name, result, named | {each.name: value for each, value in zip(schema, args, strict=False)})
            return result

    def _fill(self, name: str, out: Any, given: Arguments) -> None:
        value = _FILLS[name] if name in _FILLS else given[next(k for k in ("fill_value", "value", "s") if k in given)]
        self._lowering.copy(out, value)

    def _literal(self, name: str, out: Any, given: Arguments) -> None:
        out.constant = None  # else torch would compute with it, and need the value of any size that it meets
        with torch._subclasses.fake_tensor.unset_fake_temporarily(), torch._C.DisableTorchFunction():
            values = given["self"].flatten().tolist()
        if all(repr(value) == repr(values[0]) for value in values):
            return self._lowering.copy(out, values[0]) if values else None
        if len(values) > _LARGEST_LITERAL:
            refuse(f"it makes a tensor of {len(values)} values on the host.", "Pass that tensor as an argument.")
        whole = Strided(self._memory.view(out), (sympy.S(len(values)),), (sympy.S.One,))
        for index, value in enumerate(values):
            self._lowering.copy(whole.narrowed(0, index, sympy.S.One), value)

    def _copy(self, name: str, out: Any, given: Arguments) -> None:
        self._lowering.copy(out, given["src" if name == "copy" else "self"])

    def _unary(self, name: str, out: Any, given: Arguments) -> None:
        source = given["self"]
        op = "logical_not" if name == "bitwise_not" and source.dtype == torch.bool else name
        self._lowering.pointwise(op, out, [source], working_type(source.dtype if op == "logical_not" else out.dtype))

    def _rounding(self, name: str, out: Any, given: Arguments) -> None:
        if given.get("decimals"):
            _refuse_operator(name, ", to decimals,")
        self._unary(name if given["self"].is_floating_point() else "copy", out, given)

    def _composed(self, name: str, out: Any, given: Arguments) -> None:
        with self:
            out.copy_(_COMPOSED[name](**given))

    def _arithmetic(self, name: str, out: Any, given: Arguments) -> None:
        left, right, alpha = given["self"], given["other"], given.get("alpha", 1)
        if given.get("rounding_mode") == "floor":
            return self._binary("floor_divide", out, given)
        if given.get("rounding_mode"):
            _refuse_operator(name, ", rounding towards zero,")
        common = _common_type(left, right)
        if name == "div" and not common.is_floating_point:
            common = torch.get_default_dtype()
        if name == "rsub":
            name, left, right = "sub", right, left
        operands = [left, right]
        if type(alpha) not in (int, float) or alpha != 1:
            name, operands = "add_scaled", [left, right, alpha if name == "add" else -alpha]
        elif name == "div" and not isinstance(right, torch.Tensor):
            name = "times_reciprocal"  # as torch does on a GPU
        round_to = [common if isinstance(each, torch.Tensor) else None for each in operands]
        self._lowering.pointwise(name, out, operands, working_type(common), round_to)

    def _binary(self, name: str, out: Any, given: Arguments) -> None:
        operands = [given["self"], given["other"]]
        common = _common_type(*operands)
        if name in ("floor_divide", "remainder") and common.is_floating_point:
            _refuse_operator(name, " on floats")
        self._lowering.pointwise(_SHIFTS.get(name, name), out, operands, working_type(common), [common, common])

    def _pow(self, name: str, out: Any, given: Arguments) -> None:
        base, exponent = given["self"], given["exponent"]
        simple = {1: "copy", 2: "square", 0.5: "sqrt", -0.5: "rsqrt", -1: "reciprocal"}
        if type(exponent) in (int, float) and exponent in simple:
            return self._lowering.pointwise(simple[exponent], out, [base], working_type(out.dtype))
        if not out.dtype.is_floating_point:
            _refuse_operator(name, " on integers")
        self._lowering.pointwise(name, out, [base, exponent], working_type(out.dtype), [out.dtype] * 2)

    def _clamp(self, name: str, out: Any, given: Arguments) -> None:
        bounds = {op: given[key] for op, key in (("maximum", "min"), ("minimum", "max")) if given.get(key) is not None}
        op = "clamp" if len(bounds) == 2 else next(iter(bounds))
        self._lowering.pointwise(op, out, [given["self"], *bounds.values()], working_type(out.dtype))

    def _where(self, name: str, out: Any, given: Arguments) -> None:
        keys = ("condition", "self", "other") if name == "where" else ("mask", "value", "self")
        self._lowering.pointwise("where", out, [given[key] for key in keys], working_type(out.dtype))

    def _arange(self, name: str, out: Any, given: Arguments) -> None:
        compute = working_type(out.dtype) if out.dtype.is_floating_point else torch.int64
        self._lowering.pointwise(name, out, [given.get("start") or 0, given.get("step") or 1], compute)

    def _reduction(self, name: str, out: Any, given: Arguments) -> None:
        source, dims = given["self"], given.get("dim")
        op = "add" if name in ("sum", "mean") else "maximum" if "max" in name else "minimum"
        if "other" in given:
            return self._binary(op, out, given)
        if isinstance(out, tuple):
            out, indices = out
            self._memory.withhold(indices, f"the indices from torch's '{name}'")
        listed = [dims] if isinstance(dims, int) else dims or range(source.dim())
        dims = sorted({dim % source.dim() for dim in listed}) if source.dim() else []
        if op != "add" and any(self._numbers.decider.holds(sympy.Eq(shape_of(source)[dim], 0)) for dim in dims):
            raise RuntimeError(f"{name}() of no elements has no value")
        self._lowering.reduce(op, out, source, dims, is_mean=name == "mean")

    def _softmax(self, name: str, out: Any, given: Arguments) -> None:
        with self:
            if out.numel() != 0:
                values = given["self"].to(working_type(out.dtype))
                shifted = values - values.amax(given["dim"], keepdim=True)
                total = (powers := shifted.exp()).sum(given["dim"], keepdim=True)
                out.copy_(powers / total if name == "_softmax" else shifted - total.log())

    def _cat(self, name: str, out: Any, given: Arguments) -> None:
        whole, dim, start = self._lowering.strided(out), given["dim"] % out.dim(), sympy.S.Zero
        for part in given["tensors"]:
            part = part.unsqueeze(dim) if name == "stack" else part
            if part.dim() == out.dim():  # else it is torch.empty(0), which goes with any shape
                self._lowering.copy(whole.narrowed(dim, start, shape_of(part)[dim]), part)
                start += shape_of(part)[dim]

    def _pad(self, name: str, out: Any, given: Arguments) -> None:
        source, inside = given["self"], self._lowering.strided(out)
        pads = given["pad"]
        for dim, before, after in zip(reversed(range(out.dim())), pads[::2], pads[1::2], strict=False):
            cut, cut_after = (-pad if pad < 0 else 0 for pad in (before, after))
            source = source.narrow(dim, cut, source.shape[dim] - cut - cut_after)
            inside = inside.narrowed(dim, expr_of(before + cut), shape_of(source)[dim])
        self._lowering.copy(out, given["value"])
        self._lowering.copy(inside, source)

    def _repeat(self, name: str, out: Any, given: Arguments) -> None:
        source, whole = given["self"][(None,) * (out.dim() - given["self"].dim())], self._lowering.strided(out)
        shape = [each for pair in zip(map(expr_of, given["repeats"]), shape_of(source), strict=True) for each in pair]
        strides = [
            each for n, stride in zip(shape_of(source), whole.strides, strict=True) for each in (n * stride, stride)
        ]
        spaced = source[(None, slice(None)) * source.dim()]
        self._lowering.copy(Strided(whole.view, tuple(shape), tuple(strides)), spaced)


def _on_fake_tensors(operator: Any, args: Any, kwargs: Any) -> Any:
    try:
        with enable_python_dispatcher():  # many of torch's C++ rules for shapes take only plain sizes
            return operator(*args, **kwargs)
    except ValueError as error:
        if operator is not torch.ops.aten.view.default:
            raise
        raise RuntimeError(error) from None  # as for real tensors: code catches that, and copies instead


def _count(flags: Any, dim: Any, keepdim: bool) -> Any:
    return flags.long() if dim == [] else flags.sum(dim, keepdim=keepdim)


def _stand_in(value: Any) -> Any:
    """A plain number of the same type."""
    return value.node.pytype(1) if isinstance(value, SYMBOLIC) else value


def _listed(values: Any) -> list[Any]:
    return [each for item in values for each in _listed(item)] if isinstance(values, tuple | list) else [values]


def _has_symbols(values: Any) -> bool:
    return any(isinstance(each, SYMBOLIC) for each in _listed(values))


def _tensors_in(values: object) -> list[Any]:
    return [each for each in tree_leaves(values) if isinstance(each, torch.Tensor)]


def _common_type(left: Any, right: Any) -> Any:
    return torch.result_type(_stand_in(left), _stand_in(right))


class Methods(TorchFunctionMode):  # type: ignore[misc]
    """What must be seen before torch's dispatcher has it."""

    def __init__(self, numbers: Numbers, memory: Memory) -> None:
        super().__init__()
        self._decider, self._memory = numbers.decider, memory

    def __torch_function__(self, function: Any, types: object, args: Any = (), kwargs: Any = None) -> Any:
        kwargs, name = kwargs or {}, getattr(function, "__name__", "")
        if name.strip("_") in ("matmul", "rmatmul", "linear"):  # their C++ would fail on symbolic sizes first
            _refuse_operator("matmul")
        if name in _HOST_METHODS:
            _refuse_reading(f"'{name}'")
        if name == "to" and "cpu" in map(_device_type, (*args[1:], kwargs.get("device"))):
            _refuse_reading("copying to the CPU")
        for value in tree_leaves((args, kwargs)) if name != "__get__" else ():
            unknown.require_known(value, f"an argument of torch's '{name}'")
            if isinstance(value, Address):
                value.refuse()
        if python := _python_behind(function):
            with self:
                return python(*args, **kwargs)
        with self._decider.for_the_path():
            if name in ("tensor", "as_tensor", "new_tensor") and _has_symbols(args[-1:]):
                return _tensor_of_sizes(partial(function, *args[:-1], **kwargs), args[-1])
            return self._memory.address(args[0]) if name.endswith("data_ptr") else function(*args, **kwargs)


def _tensor_of_sizes(make: Callable[[Any], Any], values: Any) -> Any:
    """Torch would need the value of each symbolic number."""

    def plain(each: Any) -> Any:
        return list(map(plain, each)) if isinstance(each, tuple | list) else _stand_in(each)

    out = torch.empty_like(make(plain(values)))
    for index, value in enumerate(_listed(values)):
        out.view(-1)[index : index + 1].fill_(value)
    return out


def _device_type(value: object) -> object:
    return value.type if isinstance(value, torch.device) else value if isinstance(value, str) else None


def _python_behind(function: Any) -> Any:
    """The implementation of an operator from `torch.library.custom_op` or `triton_op`."""
    if isinstance(function, torch._ops.OpOverloadPacket):
        function = getattr(function, "default", None)
    if not isinstance(function, torch._ops.OpOverload):
        return None
    definition = sys.modules["torch._library.custom_ops"].OPDEFS.get(function.name())
    return definition and definition._init_fn
