"""What torch calls Triton's scalar types."""

from ..spec import dtypes

# By their names in signatures. Torch has no fp8e4b15.
TORCH_NAMES = {
    **{each.name: each.triton_name for each in dtypes.ALL if not each.name.startswith("fp8")},
    "i1": "bool",
    "fp8e4nv": "float8_e4m3fn",
    "fp8e5": "float8_e5m2",
    "fp8e4b8": "float8_e4m3fnuz",
    "fp8e5b16": "float8_e5m2fnuz",
}
