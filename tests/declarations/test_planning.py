"""What a good declaration comes to."""

import pytest

from triton_aot_build.planning import instances
from triton_aot_build.support.errors import BuildError


def specs(checked, arch="90"):
    return next(part for part in checked.archs if part.arch.name == arch).specs


def entries(checked):
    return {name: str(entry) for name, entry in specs(checked)[0].signatures[0].items()}


def test_an_exact_name_beats_a_glob_and_a_long_glob_a_short_one(checked):
    planned = checked("strided SIGNATURE '*FP16, *=i32:16, stride_*=u32, size=I8, ?=4'")
    assert list(entries(planned).values()) == ["*fp16", "u32", "i64", "i8", "i32:16", "4", "4"]


@pytest.mark.parametrize("signature", ["*fp32:16,*fp32:16,i32:1,0064", "*fp32:16 ,\r\n\t*fp32 : 16, i32:1, 64:16,"])
def test_other_spellings(checked, signature):
    assert list(entries(checked(f"add SIGNATURE '{signature}'")).values()) == ["*fp32:16", "*fp32:16", "i32:1", "64"]


def test_a_parameter_hides_a_built_in_name(checked):
    planned = checked("strided SIGNATURE '*fp32, A=1, B=1, *=i32' GRID '(arch, num_sms)'")
    assert specs(planned)[0].grid == ("arch", "num_sms")
    planned = checked("add SIGNATURE '*fp32, *fp32, i32, 64' GRID arch NUM_STAGES '4 if arch >= 90 else 2'")
    assert [(part.specs[0].grid, part.specs[0].options) for part in planned.archs] == [
        (("80",), {"num_stages": "2"}),
        (("90",), {"num_stages": "4"}),
    ]


def test_options_of_every_kind(checked):
    planned = checked(
        "add SIGNATURE '*fp32, *fp32, i32, 64' OPTIONS 'ptx_options=-O2 --warn-on-spills' enable_fp_fusion=OFF "
        "default_dot_input_precision=ieee allowed_dot_input_precisions=ieee,tf32 maxnreg=BLOCK*2"
    )
    assert specs(planned)[0].options == {
        "allowed_dot_input_precisions": "('ieee', 'tf32')",
        "default_dot_input_precision": "'ieee'",
        "enable_fp_fusion": "False",
        "maxnreg": "128",
        "ptx_options": "'-O2 --warn-on-spills'",
    }


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ("HEURISTICS 'A=size > 4' 'B=arch > 4'", ["TT", "TF", "FT", "FF"]),
        ("HEURISTICS 'A=size % 4 == 0' 'B=size % 4 != 0'", ["TF", "FT"]),
        ("HEURISTICS 'A=size > 4' 'B=A and arch > 4'", ["TT", "TF", "FF"]),
        ("HEURISTICS 'A=size > 4' 'B=x is None' WHERE 'size > 4'", ["TF"]),
        ("CHOICES 'A=True|False' 'B=True|False' WHERE 'A or not B'", ["TT", "TF", "FF"]),
    ],
)
def test_what_the_rules_exclude_is_not_built(checked, rules, expected):
    planned = checked(f"strided SIGNATURE '*fp32, *=i32' {rules}")
    assert [spec.constants["A"][0] + spec.constants["B"][0] for spec in specs(planned)] == expected


def test_a_fixed_heuristic_is_still_checked(checked):
    planned = checked("strided SIGNATURE '*fp32, A=True, B=1, *=i32' HEURISTICS 'A=size > 4'")
    assert [(check.expression, check.value) for spec in specs(planned) for check in spec.checks] == [("size > 4", 1)]


def test_equal_configs_are_one_algo_and_where_keeps_the_numbers(checked):
    planned = checked("pruned SIGNATURE *fp32 WHERE 'BLOCK > 64 or arch < 90' GRID 1")
    assert len(planned.interface.algos) == 2
    assert [[spec.algo for spec in part.specs] for part in planned.archs] == [[0, 1], [1]]
    assert specs(planned)[0].options["num_warps"] == "4"


def test_the_declaration_outranks_the_files_configs(checked):
    planned = checked("pruned SIGNATURE *fp32 NUM_WARPS 8 IGNORE_HOOKS")
    assert [spec.options["num_warps"] for spec in specs(planned)] == ["8", "8"]
    planned = checked("pruned SIGNATURE *fp32 NUM_WARPS 8 CONFIGS BLOCK=1 BLOCK=2,num_warps=1 IGNORE_HOOKS")
    assert [spec.options["num_warps"] for spec in specs(planned)] == ["8", "1"]


def test_a_config_list_made_from_the_target(checked):
    planned = checked("by_card SIGNATURE *fp32 GRID 1")
    assert [[spec.constants["BLOCK"] for spec in part.specs] for part in planned.archs] == [
        ["32"],
        ["256", "128", "64"],
    ]


def test_block_shapes_stand_in_for_their_pre_hook(checked):
    planned = checked("described SIGNATURE 'tensordesc<fp16[BLOCK, 64]>' GRID 1")
    assert [str(spec.signatures[0]["tiles"]) for spec in specs(planned)] == [
        "tensordesc<fp16[32, 64]>",
        "tensordesc<fp16[64, 64]>",
    ]
    assert "set_block_shape" in planned.notices[0]


def test_an_override_replaces_an_untranslatable_heuristic(checked):
    planned = checked("shaped SIGNATURE *fp32 HEURISTICS 'WIDE=cols > 64' EXTRA_ARGS cols=i64")
    assert [argument.name for argument in planned.interface.arguments] == ["x", "cols"]


def test_a_declared_option_outranks_the_files_heuristic(checked):
    planned = checked("guided SIGNATURE '*fp32, i32, warp_size=64' NUM_STAGES 'num_warps // 2'")
    assert [spec.options for spec in specs(planned)] == [
        {"num_stages": "4", "num_warps": "8"},
        {"num_stages": "2", "num_warps": "4"},
    ]
    assert [spec.options for spec in specs(checked("guided SIGNATURE '*fp32, i32' NUM_WARPS 2"))] == [
        {"num_warps": "2"}
    ] * 2


def test_heuristics_over_flags_options_and_tuples(checked):
    rules = "EXTRA_ARGS flag=i1 HEURISTICS 'A=flag and x is not None' 'B=32 * num_warps'"
    planned = checked(f"strided SIGNATURE '(*fp32, (5)), *=i32' {rules}")
    assert [(spec.constants["A"], spec.constants["B"]) for spec in specs(planned)] == [
        ("True", "128"),
        ("False", "128"),
    ]
    assert entries(planned)["x"] == "(*fp32, 5)"


def test_a_bare_type_name_is_a_type(checked):
    planned = checked("strided SIGNATURE '*fp32, B=1, *=i32' CHOICES 'A=float16|bf16'")
    assert [spec.constants["A"] for spec in specs(planned)] == ["tl.float16", "tl.bfloat16"]


@pytest.mark.parametrize("signature", ["*fp32, *fp32, i32:16?, 64, n=i32:any", "BLOCK=64, n=i32, *=*fp32, n=i32:any"])
def test_the_hint_that_the_log_advises_can_be_added_to_any_signature(checked, signature):
    assert entries(checked(f"add SIGNATURE '{signature}'"))["n"] == "i32:any"


def test_exactly_the_limit_of_combinations(checked, monkeypatch):
    monkeypatch.setattr(instances, "_MAX_SELECTIONS_TRIED", 1000)

    def choices(count):
        values = {"A": range(count), "B": range(10), "size": range(10)}
        return " ".join(f"'{name}={'|'.join(map(str, each))}'" for name, each in values.items())

    declaration = "strided SIGNATURE '*fp32, *=i32' WHERE 'A + B + size == 0' CHOICES "
    assert len(specs(checked(declaration + choices(10)))) == 1
    with pytest.raises(BuildError, match="more than 1000 combinations"):
        checked(declaration + choices(11))


@pytest.mark.parametrize(
    ("signature", "advice"),
    [("*u8, *u8, 3, 64", "i32(3)"), ("*fp16, *fp32, 0.5, 64", "fp32(0.5)"), ("*fp32, *fp32, 3, 64", None)],
)
def test_a_bare_number_beside_narrow_data_gets_a_notice(checked, signature, advice):
    notices = checked(f"add SIGNATURE '{signature}'").notices
    assert [notice.rpartition("write ")[2] for notice in notices] == ([f"{advice}."] if advice else [])
