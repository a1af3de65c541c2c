"""Missing modules are named all at once, and their mocks bear what host code does with them."""

import pytest

KERNEL = "@triton.jit\ndef kernel(out, B: tl.constexpr = N):\n    tl.store(out, B)\n"
MOCKED = {"mock_imports": ("absent",)}
IMPORTS = "import abc, absent, contextlib, dataclasses, enum, functools, typing\nT = typing.TypeVar('T')\n"


def test_one_attempt_names_every_missing_module(project):
    project.write("big/__init__.py", "")
    project.write("big/config.py", "import absent_b.sub\nfrom big._C import op\nclass A(absent_b.sub.Base[int]): ...\n")
    text = """
        import absent, absent_a
        try:
            import optional_one
        except ImportError:
            N = 2
        import big.config
        try:
            import absent_c
        except ImportError as error:
            raise RuntimeError("please install it") from error
        """.replace("\n        ", "\n")
    message = project.error(text + KERNEL, **MOCKED)
    assert "kernels.py:2 imports 'absent_a'" in message
    assert message.endswith("MOCK_IMPORTS absent absent_a absent_b big._C absent_c")
    assert project.load(mock_imports=tuple(message.rpartition("MOCK_IMPORTS")[2].split())).parameters[1].default == "2"


def test_the_advice_says_when_a_mock_cannot_do(project):
    assert "That alone will not do: the default of 'B'" in project.error("from absent import N\n" + KERNEL)


USES = [
    "class A(absent.Base[T], typing.Generic[T]): ...\nclass B(A[int]): ...",
    "class A(absent.Base): ...\nclass B(A[int], absent.Other, abc.ABC, flag=True): ...\nx: A | None = None",
    "class A(absent.Base, typing.Protocol): ...\nclass B(metaclass=absent.Meta): ...",
    "class E(absent.Mixin, enum.Enum):\n    A = 1\nclass F(enum.IntEnum):\n    A = absent.A\nF.A",
    "class E(enum.Enum):\n    A = absent.A\n    B = absent.B\nE.A.value",
    "@absent.register('x')\nclass A: ...\n@absent.wrap\ndef f(): ...\n@functools.wraps(absent.f)\ndef g(): ...",
    "def f(a: absent.A | None, b: None | absent.B, c: int | absent.C[int], d: list[absent.D] | None): ...",
    "U = typing.Union[absent.A, int]\nV = typing.TypeVar('V', bound=absent.A)\nL = typing.Literal[absent.A]",
    "@dataclasses.dataclass(frozen=True)\nclass D(absent.Base):\n    a: absent.A = absent.Field(1)\nd = D(a=1)",
    "class P(typing.NamedTuple):\n    a: absent.A = absent.X\nclass Q(typing.TypedDict):\n    a: absent.A | None",
    "ok = isinstance(1, absent.A) or issubclass(int, (absent.A, str))",
    "major, minor = map(int, absent.__version__.split('.')[:2])\nassert major >= 2",
    "import importlib.metadata\nversion = importlib.metadata.version('absent')",
    "for x in absent.items():\n    print(x)\na, b = absent.pair\nc = {**absent.table}\nd = [*absent.things]",
    "with absent.context() as c, contextlib.suppress(absent.Error):\n    c.run()",
    "class Error(absent.Error): ...\ntry:\n    int('a')\nexcept (absent.Error, ValueError):\n    pass",
    "class A(absent.Base):\n    def __init__(self):\n        super().__init__(1)\n    @absent.Base.p.setter\n"
    "    def p(self, v): ...\nA().go()\nA.register(int)",
    "import os, pathlib\nhome = os.path.dirname(absent.__file__)\ndata = pathlib.Path(absent.__path__[0])",
    "@functools.singledispatch\ndef f(x): ...\n@f.register\ndef _(x: absent.A): ...",
    "def where():\n    return absent.__file__\nhome = where()",
    "import logging\nlogging.getLogger(absent.NAME).setLevel(absent.LEVEL)",
]


@pytest.mark.parametrize("use", USES)
def test_ordinary_uses_of_a_mock(project, use):
    assert project.load(f"{IMPORTS}{use}\nN = 3\n{KERNEL}", **MOCKED).parameters[1].default == "3"


@pytest.mark.parametrize(
    "use",
    [
        "class A(absent.Base): ...\nN = A[int].SIZE",
        "from absent import *\nN = SIZE",
    ],
)
def test_a_mocks_value_never_reaches_a_kernel(project, use):
    message = project.error(f"{IMPORTS}{use}\n{KERNEL}", **MOCKED)
    assert "MOCK_IMPORTS leaves unknown" in message or "one of these mocks: absent" in message


@pytest.mark.parametrize(
    "use",
    [
        "N = {'fast': 64}.get(absent.MODE, 32)",
        "N = 64 if absent.MODE in {'fast', 'faster'} else 32",
        "N = 64 if True is absent.FLAG else 32",
        "match absent.MODE:\n    case None: N = 64\n    case _: N = 32",
    ],
)
def test_a_guess_about_a_mock_builds_with_a_warning(project, use):
    facts = project.load(f"import absent\n{use}\n{KERNEL}", **MOCKED)
    assert facts.parameters[1].default == "32"
    (warning,) = facts.warnings
    assert warning.startswith(f"{project.file}:3 looks up or compares absent.")


@pytest.mark.parametrize(
    "use",
    [
        "N = {torch.float16: 64}.get(torch.float16, 32)",
        "N = 64 if None is not absent else 32",
        "N = 64\nfast = absent.MODE in ['fast']",
    ],
)
def test_no_warning_where_nothing_is_guessed(project, use):
    facts = project.load(f"import absent, torch\n{use}\n{KERNEL}", mock_imports=("absent", "torch"))
    assert (facts.parameters[1].default, facts.warnings) == ("64", ())


def test_one_notice_lists_the_statements_that_did_not_run(project):
    text = f"import absent\nN = 3\nsize = int(absent.SIZE)\nif absent.FLAG:\n    pass\n{KERNEL}kernel[(1,)](0)\n"
    (notice,) = project.load(text, **MOCKED).notices
    assert f"statements at {project.file}:4, 5, 10." in notice
