"""Each mistake in a declaration is refused with its cause and its fix."""

import pytest

from triton_aot_build.support.errors import BuildError

GOOD = "add SIGNATURE '*fp32, *fp32, i32, 64'"
OPEN = "add SIGNATURE '*fp32, *fp32, i32'"


@pytest.mark.parametrize(
    ("arguments", "cause", "fix"),
    [
        ("add SIGNATUR x", "unknown keyword 'SIGNATUR'", "Did you mean 'SIGNATURE'?"),
        (f"{GOOD} GRIDS 1", "unknown keyword 'GRIDS'", "Did you mean 'GRID'?"),
        (f"{GOOD} grid 1", "unknown keyword 'grid'", "Did you mean 'GRID'?"),
        (f"{GOOD} WHERE 'n > 0' NUM_WARP 4", "unknown keyword 'NUM_WARP'", "Did you mean 'NUM_WARPS'?"),
        (f"{GOOD} GRID 1 GRID 2", "GRID is given twice", "Give it once"),
        (f"{GOOD} GRID", "GRID has no value", "variable unset"),
        (f"{GOOD} GRID ''", "GRID has an empty value", "variable unset"),
        (f"{GOOD} GRID n, 2", "GRID takes one value, but '2' follows it", "Quote"),
        (f"{GOOD} MODULE kernels", "SOURCE and MODULE are both given", "Give one"),
        (f"{GOOD} PROFILE kernel.py", "PROFILE: there is no file", "Did you mean 'kernels.py'?"),
        (f"{GOOD} ARCHS gfx94", "unknown architecture 'gfx94'", "Did you mean 'gfx942'?"),
        (f"{GOOD} SELECT estimated", "SELECT: 'estimated' is no way to pick a config", "Did you mean 'estimate'"),
        (f"{GOOD} MAX_VARIANTS lots", "MAX_VARIANTS: 'lots' is not a positive integer", "5000"),
        ("ad", "'ad'", "Did you mean 'add'?"),
        (OPEN, "SIGNATURE has no entry for 'BLOCK' (kernels.py:", '"BLOCK=128"'),
        ("strided SIGNATURE '*fp32, size=i32, arch=i32, A=1, B=1'", "no entry for 'stride_a'", '"stride*=i32"'),
        ("add SIGNATURE '*fp32, *fp32, i32, 64, 1'", "5 entries for 4 parameters", "x, out, n, BLOCK"),
        ("add SIGNATURE '*f32, *fp32, i32, 64'", "unknown type 'f32' in '*f32'", "Did you mean 'fp32'?"),
        ("add SIGNATURE '*float, *fp32, i32, 64'", "unknown type 'float'", "Did you mean 'fp32'?"),
        ("add SIGNATURE '*fp32, *fp32, i32, relu'", "unknown type 'relu'", "needs quotes"),
        ("add SIGNATURE '*fp32, *fp32, i32, i32'", "'BLOCK' is a tl.constexpr", "CHOICES"),
        ("add SIGNATURE '*fp32:7, *fp32, i32, 64'", "unknown hint ':7'", ":16"),
        ("add SIGNATURE '*fp32:1, *fp32, i32, 64'", "cannot have the hint ':1'", "for integers"),
        ("add SIGNATURE '*fp32,, i32, 64'", "item 2 of", "extra comma"),
        ("add SIGNATURE '(*fp32, *fp32, i32, 64'", "unbalanced brackets", "missing ')'"),
        ("add SIGNATURE 'x=*fp32, *fp32'", "follows a named one", "move it"),
        ("add SIGNATURE '*fp32, *fp32, i32, BLOK=64'", "'BLOK' matches no parameter", "Did you mean 'BLOCK'?"),
        ("add SIGNATURE '*fp32, *fp32, i32, 64, n=i64'", "both a positional and a named", "Remove one"),
        ("add SIGNATURE '*fp32|*fp16, *fp32, i32, 64'", "only a run-time type can be followed by '|None'", "*T"),
        (f"{GOOD} '*fp16, *fp32, i32, 64'", "'x' is *fp32 in one and *fp16 in another", 'CHOICES "T=fp16|fp32"'),
        (f"{GOOD} 'None, *fp32, i32, 64'", "'x' is *fp32 in one and a constant in another", "|None"),
        ("strided SIGNATURE '*fp32, i32, fp32, i32, i32, 1, 1'", "annotated i64", "Write i64"),
        ("strided SIGNATURE '*fp32, A=1, B=1, arch=i32, s*=i32, *e=i64'", "'size' matches both", "own entry"),
        (f"{GOOD} GRID 'cdiv(n, BLOCKS)'", "GRID 'cdiv(n, BLOCKS)': unknown name 'BLOCKS'", "Did you mean 'BLOCK'?"),
        (f"{GOOD} GRID 'n / BLOCK'", "uses '/'", "cdiv"),
        (f"{GOOD} GRID 'ceil_div(n, 2)'", "unknown function 'ceil_div'", "Did you mean 'cdiv'?"),
        (f"{GOOD} GRID '1, 1, 1, 1'", "has 4 axes", "one to three"),
        (f"{GOOD} GRID 'x + 1'", "'x' is not a number", "is None"),
        (f"{GOOD} GRID 'n * 0.5'", "'0.5' is a float", "only be compared"),
        (f"{GOOD} GRID 'n.shape[0]'", "unknown name 'n.shape[0]'", "Names"),
        (f"{GOOD} GRID '1); system(1'", "unbalanced brackets", "Nothing opens"),
        (f"{GOOD} GRID '{'-' * 70}n'", "nested more than 64 deep", "Simplify"),
        (f"{GOOD} WHERE 'True or typo'", "unknown name 'typo'", "Names"),
        (f"{GOOD} WHERE 'occupancy > 1'", "'occupancy' is known only", "GRID alone"),
        (f"{GOOD} WHERE 'BLOCK > 64'", "rule out every variant", "Loosen"),
        (f"{GOOD} OPTIONS maxreg=32", "unknown option 'maxreg'", "Did you mean 'maxnreg'?"),
        (f"{GOOD} OPTIONS waves_per_eu=2", "unknown option 'waves_per_eu'", "Options of this back end"),
        (f"{GOOD} OPTIONS instrumentation_mode=consan", "cannot be honoured", "Python launcher"),
        (f"{GOOD} OPTIONS launch_pdl=3", "launch_pdl is 3", "True or False"),
        (f"{GOOD} OPTIONS maxnreg", "not of the form name=value", "maxnreg=128"),
        (f"{GOOD} OPTIONS extern_libs=x.bc", "cannot read 'x.bc'", "libdevice"),
        (f"{GOOD} NUM_WARPS 3", "num_warps is 3", "power of 2"),
        (f"{GOOD} NUM_WARPS 'n // 32'", "cannot be worked out at build time", "HEURISTICS"),
        (f"{OPEN} CONFIGS BLOCK=64,num_warp=4", "CONFIGS sets 'num_warp'", "Did you mean 'num_warps'?"),
        (f"{GOOD} CONFIGS BLOCK=32", "'BLOCK' is set by both SIGNATURE and CONFIGS", "Remove one"),
        (f"{OPEN} CHOICES 'BLOCK=1|1.0'", "equal in C", "Remove one"),
        (f"{OPEN} CHOICES 'BLOCK=1|relu'", "do not fit one C type", "only numbers"),
        (f"{GOOD} CHOICES 'BLOK=1|2'", "CHOICES sets 'BLOK'", "Did you mean 'BLOCK'?"),
        (f"{OPEN} HEURISTICS 'BLOCK=next_power_of_2(n)'", "is not a boolean", 'CHOICES "BLOCK='),
        (f"{GOOD} EXTRA_ARGS n=i32", "which the kernel has already", "another name"),
        ("shaped SIGNATURE *fp32", "the heuristic for 'WIDE' cannot be evaluated in C", 'HEURISTICS "WIDE='),
        ("guided SIGNATURE '*fp32, *=i32' CONFIGS BLOCK=32", "set by both CONFIGS and a heuristic", "Remove one"),
        ("guided SIGNATURE 'x=*T, *=i32' CHOICES 'T=fp16|bf16'", "'T' is also a run-time parameter", "Rename"),
        (f"{GOOD} '*fp32:2gb, *fp32, i32, 64'", "only some signatures give 'x' the hint :2gb", "twice"),
        ("shaped SIGNATURE 'tensordesc<fp16[8, 8]>|None'", "cannot be evaluated in C", "overrides"),
        (
            "described SIGNATURE 'tensordesc<fp16[32, 64]>'",
            "[32, 64], but the pre_hook of the config (BLOCK=64",
            "names",
        ),
        ("add SIGNATURE *fp32, *fp32, i32, 64", "split SIGNATURE at its spaces", "quotes"),
        ("add SIGNATURE '*fp32, *fp32, 64'", "no entry for 'BLOCK'", "went to: x=*fp32, out=*fp32, n=64."),
        (f"{OPEN} CHOICES BLOCK=1,2", "holds a comma", "'|'"),
        ("hooked SIGNATURE *fp32", "zero_the_output", "IGNORE_HOOKS"),
        ("pruned SIGNATURE *fp32", "prunes its configs", "WHERE"),
        ("described SIGNATURE 'tensordesc<fp16[BLOCK + 1, 64]>'", "block shape [33, 64]", "power of 2"),
        ("described SIGNATURE 'tensordesc<fp16[1, 1, 1, 1, 1, 64]>'", "has rank 6", "1 to 5"),
        (
            "strided SIGNATURE '*fp32|None, *=i32' CHOICES 'A=1|2|3' 'B=True|False' MAX_VARIANTS 20",
            "at least 24 variants for sm_80, over the limit of 20: 2 (x) x 3 (A) x 2 (B) x at least 2 (spec",
            "MAX_VARIANTS",
        ),
    ],
)
def test_a_mistake(checked, arguments, cause, fix):
    with pytest.raises(BuildError) as error:
        checked(arguments)
    assert error.value.cause.startswith(f"triton_add_kernel({arguments.split()[0]}): ")
    assert cause in error.value.cause
    assert fix in error.value.fix
