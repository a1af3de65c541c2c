"""SIZES, as a declaration."""

import pytest

from triton_aot_build.support.errors import BuildError

UPDATING = "updating SIGNATURE '*fp16, *i64|None, *kfp32, i32' GRID 1"


def test_the_notice_names_what_sizes_lacks(checked):
    (both,), (one,) = checked(UPDATING).notices, checked(f"{UPDATING} SIZES out=n").notices
    assert 'cannot reset or restore out, state. Add SIZES "out=<elements>" "state=<elements>"' in both
    assert 'cannot reset or restore state. Add "state=<elements>" to SIZES' in one
    assert checked(f"{UPDATING} SIZES out=n state=n").notices == ()


def test_a_const_pointer_needs_no_size(checked):
    assert checked(f"{UPDATING.replace('*i64', '*ki64')} SIZES out=n state=n").notices == ()


def test_a_pointer_in_a_tuple_has_a_size(checked):
    kernel = checked(f"{UPDATING.replace('*kfp32', '(*kfp32, *fp32)')} SIZES 'x[1]=n'")
    assert kernel.interface.sized == ("x[1]",) and eval(kernel.archs[0].specs[0].sizes[0], {"n": 10}) == 40


def test_sizes_become_bytes_for_each_config(checked):
    kernel = checked(f"{UPDATING} SIZES 'out=n + BLOCK' state=3 x=n")
    assert (kernel.interface.sized, kernel.interface.zeroed) == (("out", "state"), ("out",))
    sizes = [[eval(text, {"n": 10}) for text in spec.sizes] for spec in kernel.archs[0].specs]
    assert sizes == [[84, 0], [148, 0], [84, 24], [148, 24]]


@pytest.mark.parametrize(
    ("sizes", "cause"),
    [
        ("outt=n", "SIZES names 'outt', which is no pointer argument"),
        ("n=n", "SIZES names 'n', which is no pointer argument"),
        ("out=m", "SIZES 'm': unknown name 'm'"),
        ("out=x", "SIZES: 'out': 'x' is not a number"),
        ("out=1.5", "is a float"),
        ("out=occupancy", "known only once a variant is picked"),
        ("out=n out=1", "'out' is given twice"),
        ("out", "not of the form name=value"),
    ],
)
def test_a_mistake(checked, sizes, cause):
    with pytest.raises(BuildError, match=cause):
        checked(f"{UPDATING} SIZES {sizes}")
