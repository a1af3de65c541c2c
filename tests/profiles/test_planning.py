"""What a profile keeps and says, with a compiler that only pretends."""

import itertools
import random
from dataclasses import replace
from types import SimpleNamespace

import pytest

from triton_aot_build.model.facts import Capsule, Facts, Parameter
from triton_aot_build.model.jobs import Failure, Guess, Option, Outcome, Result, Usage
from triton_aot_build.planning.checking import check_kernel
from triton_aot_build.planning.coverage import is_covered
from triton_aot_build.planning.plan import plan_library
from triton_aot_build.spec.archs import parse_archs
from triton_aot_build.spec.declaration import declare
from triton_aot_build.spec.hints import implies
from triton_aot_build.spec.kernel import Kernel
from triton_aot_build.spec.library_record import LibraryArch, LibraryCall, LibraryRecord, hints_text
from triton_aot_build.spec.profile import ArchRecord, Call, KernelRecord, Profile, profile_text
from triton_aot_build.spec.settings import Settings
from triton_aot_build.spec.signature import spell_entries
from triton_aot_build.support.errors import BuildError

NAMES = ("x", "m", "stride", "STAGE", "B")
CONFIGS = tuple(f"B={block}" for block in range(1, 41))
OPTIONS = {"num_warps": Option("int", "4"), "num_stages": Option("int", "3"), "num_ctas": Option("int", "1")}
FACTS = Facts(
    python_name="k",
    file="/project/ops/kernels.py",
    line=1,
    doc="",
    parameters=tuple(Parameter(name, name.isupper(), "", False, None, True, True) for name in NAMES),
    options={},
    configs=tuple({"B": str(block)} for block in range(1, 41)),
    tune_key=("m",),
    restored=(),
    heuristics=(),
    hooks=(),
    capsule=Capsule("", ""),
    sources=(),
    imports=(),
    notices=(),
)
WON = Call("*fp16:16, i32:1, i32:1, 0, 7", keys=({"m": 1},))


def compiler(fails):
    def result(job):
        if job.kind == "usage":
            best = Guess(
                {"x": 16, "stride": 1, "m": 8} if "any" not in str(job.entries["m"]) else {"x": 16}, 1.0, False
            )
            guesses = (best, Guess({"stride": 1}, 2.0, True), Guess({"x": 16, "stride": 1}, 1.1, False))
            return Result(Outcome(usage=Usage(guesses, (best,), best.assumes, (), True, False)))
        if fails(spell_entries(job.entries)):
            return Result(Outcome(failure=Failure("no", lasting=True)))
        return Result(Outcome(binary=SimpleNamespace(shared=0, threads=128, tensor_memory=0, memory_instructions=1)))

    return SimpleNamespace(expect=lambda jobs: None, result=result)


def recorded(*calls, name="k", module="kernels", parameters=NAMES, configs=CONFIGS):
    return KernelRecord(name, module, parameters, (), (ArchRecord("90", configs, calls),))


@pytest.fixture
def plan(tmp_path):
    def plan(*kernels, calls=None, arch="90", fails=lambda entries: False, **keywords):
        libraries = () if calls is None else (LibraryRecord("k", NAMES[:3], (LibraryArch("90", tuple(calls)),)),)
        (tmp_path / "k.json").write_text(profile_text(Profile(kernels=kernels, libraries=libraries)))
        keywords = {
            "signature": "*fp16, i32, i32, 0",
            "grid": "m",
            "profile": "k.json" if kernels or libraries else None,
        } | keywords
        declaration = declare(Kernel("k", module="ops.kernels", **keywords), tmp_path)
        checked = check_kernel(declaration, parse_archs(arch), {arch: FACTS}, OPTIONS)
        (instance_plans,) = plan_library([checked], Settings(), compiler(fails))[0].instance_plans
        blocks = [int(each.spec.constants["B"]) for each in instance_plans]
        return SimpleNamespace(
            instance_plans=instance_plans, blocks=blocks, said="\n".join(checked.notices), c=checked.interface
        )

    return plan


def test_a_profile_drops_losers_and_leaves_the_interface(plan):
    profiled = plan(recorded(WON))
    assert (profiled.blocks, profiled.said, profiled.c) == ([7], "", plan().c)


def test_max_variants_counts_what_is_left(plan):
    with pytest.raises(BuildError, match="over the limit of 2"):
        plan(max_variants=2)
    (instance_plan,) = plan(recorded(WON), max_variants=2).instance_plans
    assert [variant.hints for variant in instance_plan.variants] == [{"x": 16, "m": 1, "stride": 1}, {}]
    with pytest.raises(BuildError, match="over the limit of 1"):
        plan(recorded(WON), max_variants=1)


def test_a_winner_with_no_fallback_gets_the_first_stand_in_that_has_one(plan):
    assert plan(recorded(WON), fails=lambda each: each["B"] in ("1", "7") and each["x"] == "*fp16").blocks == [1, 2, 7]


def test_signatures_that_differ_in_a_constant_lose_nothing(plan):
    assert len(plan(recorded(WON), signature=["*fp16, i32, i32, 0", "*fp16, i32, i32, 1"]).blocks) == 80


def test_any_outranks_the_profile(plan):
    (instance_plan,) = plan(recorded(WON), signature="*fp16, i32:any, i32, 0").instance_plans
    assert not any("m" in variant.hints for variant in instance_plan.variants)


def test_recorded_calls_get_their_own_variant_and_others_keep_what_matters(plan):
    """The JIT sees no difference between a multiple of 8 and an odd number, so both get its variant."""
    calls = list(itertools.product([0, 16], [0, 8, 16, 1], [0, 16, 1]))

    def as_the_jit(call):
        return {name: value for name, value in zip(NAMES, call, strict=False) if value in (1, 16)}

    def picked(instance_plan, call):
        facts = dict(zip(NAMES, call, strict=False))
        return next(variant.hints for variant in instance_plan.variants if implies(facts, variant.hints))

    chance = random.Random(5)
    for _ in range(40):
        seen = list(map(as_the_jit, chance.sample(calls, chance.randint(1, 6))))
        texts = ["*fp16:{}, i32:{}, i32:{}, 0, 7".format(*(call.get(name, "") for name in NAMES)) for call in seen]
        (instance_plan,) = plan(recorded(*(Call(text.replace(":,", ",")) for text in texts))).instance_plans
        for call in calls:
            if as_the_jit(call) in seen:
                assert picked(instance_plan, call) == as_the_jit(call)
            if (call[0], call[2]) == (16, 1):
                assert picked(instance_plan, call).items() >= {"x": 16, "stride": 1}.items()


@pytest.mark.parametrize(
    ("kernel", "keywords", "blocks", "saying"),
    [
        (recorded(WON), {"arch": "80"}, [1], "no calls on sm_80 (it has 90), so only its first working config"),
        (recorded(WON), {"where": "B != 7"}, [1], "the winner (B=7) is no longer a config, or WHERE"),
        (recorded(WON, configs=CONFIGS[:-1]), {}, [7, 40], "did not try algo 39"),
        (recorded(Call(WON.signature, "num_warps=8", WON.keys)), {}, [7], "the JIT ran it with num_warps=8"),
        (recorded(WON), {"num_stages": 2}, [7], "the JIT ran it with num_stages=3"),
        (recorded(WON), {"signature": "*fp16, i32:16, i32, 0"}, [1], "'m' breaks the promise"),
        (recorded(WON), {"signature": "*fp16, i32, i32, 2"}, [1], "'STAGE' is 0, where the declaration has 2"),
        (recorded(Call("*fp16, i64, i32, 0, 7", keys=WON.keys)), {}, [7], "'m' is i32, but the JIT compiled"),
        (recorded(Call(WON.signature, keys=({"stride": 1},))), {}, [7], "keys lack m"),
    ],
)
def test_a_difference_is_told(plan, kernel, keywords, blocks, saying):
    planned = plan(kernel, **keywords)
    assert planned.blocks == blocks and saying in planned.said, planned.said


@pytest.mark.parametrize(
    ("kernels", "saying"),
    [
        ([recorded(WON, name="kk")], "has no kernel 'k'.*Did you mean 'kk'"),
        ([recorded(WON, parameters=("y", *NAMES[1:]))], "other parameters: 'x' is new, 'y' is gone"),
        ([recorded(Call("*bf16, i32, i32, 0, 7"))], r"'x' is \*bf16, where the declaration has \*fp16"),
        ([recorded(WON, module="a"), recorded(WON, module="b")], "from a, b, and it is not clear which"),
    ],
)
def test_a_profile_that_does_not_fit_is_refused(plan, kernels, saying):
    with pytest.raises(BuildError, match=rf"(?s)triton_add_kernel\(k\): .*{saying}"):
        plan(*kernels)


def test_namesakes_are_told_apart_by_their_module(plan):
    other = recorded(Call("*fp16, i32, i32, 0, 9"), module="old.kernels")
    assert plan(other, recorded(WON, module="ops.kernels")).blocks == [7]


def test_estimated_configs_are_built_and_none_is_a_winner(plan):
    calls = [Call(f"*fp16:16, i32:16, i32:1, 0, {block}", estimated=True) for block in (4, 6)]
    planned = plan(recorded(*calls))
    assert (planned.blocks, planned.said) == ([4, 6], "") and not any(each.keys for each in planned.instance_plans)


def ran(entry_point, block, hints="x:16, m:8, stride:1", **fields):
    return LibraryCall(entry_point, hints=hints, algo=block - 1, constants=f"STAGE=0, B={block}", **fields)


@pytest.mark.parametrize(
    ("kernels", "calls", "blocks", "saying"),
    [
        ([], [ran("plain", 3), ran("algo", 9)], [3, 9], ""),
        ([], [ran("plain", 3), ran("tune", 9, keys=({"m": 8},))], [9], ""),
        ([recorded(WON)], [ran("plain", 3), LibraryCall("tune")], [7], ""),
        ([], [LibraryCall("tune")], list(range(1, 41)), ""),
        ([], [LibraryCall("algo", algo=4)], [5], ""),
        ([], [replace(ran("tune", 9), algo=20)], [9], ""),
        ([], [ran("tune", 99)], list(range(1, 41)), "algo 98 (STAGE=0, B=99) is no longer a config"),
        ([], [], [1], "no calls on sm_90"),
    ],
)
def test_the_configs_that_a_librarys_calls_keep(plan, kernels, calls, blocks, saying):
    planned = plan(*kernels, calls=calls)
    assert planned.blocks == blocks and saying in planned.said and bool(saying) == bool(planned.said), planned.said


def test_every_library_call_gets_a_fast_variant_and_every_variant_a_call(plan):
    values = itertools.product([2, 8, 16], [0, 2, 8, 16, 1], [0, 4, 1])
    calls = [{name: value for name, value in zip(NAMES, each, strict=False) if value} for each in values]
    chance = random.Random(5)
    for _ in range(40):
        seen, jit = chance.sample(calls, chance.randint(1, 6)), chance.choice([[], [recorded(WON)]])
        (instance_plan,) = plan(*jit, calls=[ran("plain", 7, hints_text(call)) for call in seen]).instance_plans
        picks = [next(each for each in instance_plan.variants if implies(call, each.hints)) for call in seen]
        for call, pick in zip(seen, picks, strict=True):
            assert pick.fast and pick.recorded
            if implies(call, best := {"x": 16, "stride": 1, "m": 8}):
                assert implies(pick.hints, best)
        assert instance_plan.variants[-1].hints == {}
        assert jit or all(each in picks for each in instance_plan.variants[:-1])


def test_coverage_agrees_with_trying_every_call():
    chance = random.Random(5)
    tests = ["a > 0", "b > 0", "c > 0", "d > 0"]
    calls = [dict(zip(tests, values, strict=True)) for values in itertools.product((0, 1), repeat=4)]
    for _ in range(500):
        wanted, *offers = (
            {t: chance.randint(0, 1) for t in chance.sample(tests, chance.randint(1, 3))} for _ in range(6)
        )
        served = [
            any(offer.items() <= call.items() for offer in offers) for call in calls if wanted.items() <= call.items()
        ]
        assert is_covered(wanted, offers) == all(served)
    assert not is_covered({}, [{"n % 3": 0}, {"n % 3": 1}])
