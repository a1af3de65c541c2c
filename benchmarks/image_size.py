"""Weighs ways of compressing images, and our library against the one that triton.tools makes of the same variants.

    PYTHONPATH=tests python benchmarks/image_size.py [--variants 200]

Rows that need `fatbinary` or `zstd` are left out if it is not on PATH.
"""

import argparse
import lzma
import os
import shutil
import subprocess
import tempfile
import zlib
from pathlib import Path

from building import rivals, workload

from triton_aot_build.spec.signature import spell_entries


def variants_of(project):
    """Each as `rivals` takes it, and the distinct cubins."""
    manifest, blob = project.manifest(), (project.folder() / "images.bin").read_bytes()
    variants = [
        (kernel.interface.name, spell_entries(variant.entries), instance.options)
        for kernel in manifest.kernels
        for case in kernel.builds[0].cases
        for instance in case.instances
        for variant in instance.variants
    ]
    return variants, [blob[extent.offset : extent.offset + extent.size] for extent in manifest.extents.values()]


def fatbin(cubin, root, *flags):
    (root / "in.cubin").write_bytes(cubin)
    command = ["fatbinary", "--create=out.fatbin", "-64", "--image3=kind=elf,sm=90a,file=in.cubin", "--compress-all"]
    subprocess.run([*command, *flags], cwd=root, check=True)
    return (root / "out.fatbin").read_bytes()


def codecs(root):
    yield "None", lambda cubin: cubin
    if shutil.which("fatbinary"):
        yield "NVIDIA's fatbin, `--compress-mode=speed`", lambda cubin: fatbin(cubin, root, "--compress-mode=speed")
        yield "NVIDIA's fatbin, `--compress-mode=size`", lambda cubin: fatbin(cubin, root, "--compress-mode=size")
    if shutil.which("zstd"):
        yield "zstd -19", lambda cubin: subprocess.check_output(["zstd", "-19", "-c"], input=cubin)
    yield "xz", lzma.compress


def stripped_size(library):
    subprocess.run(["strip", library], check=True)
    return library.stat().st_size


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--variants", type=int, default=workload.MOST_MIXED)
    count = min(parser.parse_args().variants, workload.MOST_MIXED)
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        project = workload.mixed_project(root, count)
        workload.configure(project, os.cpu_count())
        project.build()
        variants, streams = variants_of(project)
        cubins, packed = list(map(zlib.decompress, streams)), sum(map(len, streams))
        print(f"| {len(cubins)} distinct cubins, each compressed alone | KiB | Against ours |\n|---|---|---|")
        print(f"| zlib (ours) | {packed >> 10} | 1.00 |")
        for name, compress in codecs(root):
            size = sum(len(compress(cubin)) for cubin in cubins)
            print(f"| {name} | {size >> 10} | {size / packed:.2f} |", flush=True)

        for number, variant in enumerate(variants):
            rivals.tools_in_this_process(project.source / "kernels.py", variant, root / "tools" / str(number))
        # Without the dispatchers of triton.tools.link, which cannot tell types apart.
        subprocess.run(["cc", "-shared", "-o", root / "tools.so", *root.glob("tools/*/*.o")], check=True)
        ours, theirs = stripped_size(project.build_dir / "libops.so"), stripped_size(root / "tools.so")
        print(f"\n| Stripped library of {len(variants)} variants | Measured | Target | Met |\n|---|---|---|---|")
        print(f"| triton.tools | {theirs >> 10} KiB | | |\n| Ours | {ours >> 10} KiB | | |")
        print(f"| Ours / triton.tools | {ours / theirs:.3f} | at most 0.25 | {'yes' if 4 * ours <= theirs else 'NO'} |")


if __name__ == "__main__":
    main()
