"""The image decoder against zlib, under the address and undefined-behaviour sanitizers."""

import random
import struct
import zlib

from support.projects import run

from triton_aot_build.support.locations import RUNTIME_DIR

DRIVER = """
#include <stdio.h>
#include <stdlib.h>
#include "inflate.c"

/* Reads records of two sizes and a stream; writes a flag for each, and the bytes of those that unpack. */
int main(void) {
    FILE *from = fopen("streams", "rb"), *to = fopen("results", "wb");
    for (uint32_t sizes[2]; fread(sizes, 4, 2, from) == 2;) {
        uint8_t *input = malloc(sizes[0]), *output = malloc(sizes[1]);
        bool good = fread(input, 1, sizes[0], from) == sizes[0] && inflate_exactly(input, sizes[0], output, sizes[1]);
        fputc(good, to);
        if (good) fwrite(output, 1, sizes[1], to);
        free(input);
        free(output);
    }
    return fclose(from) | fclose(to);
}
"""


def random_stream(generator):
    size = generator.choice([0, 1, 300, 300, 5000, 5000, 150_000 if generator.random() < 0.1 else 40])
    words = [generator.randbytes(generator.choice([1, 1, 3, 40, 400])) for _ in range(generator.choice([1, 20, 500]))]
    data = b"".join(generator.choices(words, [1 / rank**2 for rank in range(1, len(words) + 1)], k=size))[:size]
    packer = zlib.compressobj(
        generator.choice([0, 1, 9, 9]), strategy=generator.choice([0, 0, zlib.Z_FIXED, zlib.Z_HUFFMAN_ONLY])
    )
    return data, packer.compress(data) + packer.flush()


def test_streams_unpack_and_damaged_ones_never_give_other_bytes(tmp_path):
    generator, records = random.Random(0), []
    for _ in range(300):
        data, stream = random_stream(generator)
        records.append((stream, len(data), data, True))
        records += [(stream, len(data) + 1, None, False), (stream[:-1], len(data), None, False)]
        for _ in range(30 if len(data) < 10_000 else 2):
            damaged = bytearray(stream)
            damaged[generator.randrange(min(len(stream), generator.choice([60, 10**6])))] ^= 1 << generator.randrange(8)
            records.append((bytes(damaged), len(data), data, False))
    (tmp_path / "streams").write_bytes(
        b"".join(struct.pack("<II", len(each), size) + each for each, size, *_ in records)
    )
    (tmp_path / "main.c").write_text(DRIVER)
    flags = ["-O1", "-Wall", "-Wextra", "-Werror", "-fsanitize=address,undefined", "-fno-sanitize-recover"]
    run("cc", *flags, f"-I{RUNTIME_DIR}", "main.c", "-o", "main", cwd=tmp_path)
    run("./main", cwd=tmp_path)
    with open(tmp_path / "results", "rb") as results:
        for _, size, data, intact in records:
            if results.read(1) == b"\1":
                assert results.read(size) == data
            else:
                assert not intact
