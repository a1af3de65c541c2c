"""Writes a made-up profile for among_many: 100 keys for each type, at which its 25 configs win in turn."""

import sys
from pathlib import Path

from triton_aot_build.spec.profile import ArchRecord, Call, KernelRecord, Profile, profile_text
from triton_aot_build.support.files import write_if_changed

calls = [
    Call(
        f"{f'*{dtype}:16, ' * 3}i32:16, 1024, {tag}",
        "num_ctas=1, num_stages=3, num_warps=4",
        tuple({"n": 16 * (25 * turn + tag + 1)} for turn in range(4)),
    )
    for dtype in ("i32", "fp16", "bf16", "fp32")
    for tag in range(25)
]
record = KernelRecord(
    "among_many", "kernels", ("x", "y", "out", "n", "BLOCK", "TAG"), (), (ArchRecord("90", (), tuple(calls)),)
)
write_if_changed(Path(sys.argv[1]), profile_text(Profile(kernels=(record,))))
