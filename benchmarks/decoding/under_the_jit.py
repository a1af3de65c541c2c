"""The example's decoder under the JIT, doing what its main.cpp does: under_the_jit.py WEIGHTS COUNT TOKEN

It generates twice, the second time with a graph, and prints the tokens and the rate of each.
"""

import math
import sys
import time
from pathlib import Path

import torch

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "example_project/decoder"))
import convert
import model


def read_weights(path):
    """The arguments of `step` that follow the state, and the shape of one position's cache."""
    with open(path, "rb") as file:
        _, layers, width, heads, kv_heads, head, mlp, vocabulary, tied, eps = convert.HEADER.unpack(
            file.read(convert.HEADER.size)
        )
    data, offset = torch.from_file(path, size=Path(path).stat().st_size, dtype=torch.uint8), convert.HEADER.size

    def read(*shape, dtype=torch.bfloat16):
        nonlocal offset
        start, offset = offset, offset + math.prod(shape) * dtype.itemsize
        return data[start:offset].cuda().view(dtype).view(shape)

    weights = [read(head // 2, dtype=torch.float32), read(vocabulary, width)]
    weights += [
        read(layers, width),
        read(layers, (heads + 2 * kv_heads) * head, width),
        read(layers, width, heads * head),
    ]
    weights += [read(layers, width), read(layers, 2 * mlp, width), read(layers, width, mlp), read(width)]
    return [*weights, weights[1] if tied else read(vocabulary, width), eps], (layers, kv_heads, head)


def main():
    count, first = int(sys.argv[2]), int(sys.argv[3])
    weights, (layers, kv_heads, head) = read_weights(sys.argv[1])
    tokens, position = (torch.empty(shape, dtype=torch.int32, device="cuda") for shape in (count + 2, ()))
    keys, values = (weights[1].new_empty(layers, count + 1, kv_heads, head) for _ in range(2))

    def step():
        model.step(tokens, position, keys, values, *weights)

    def generate(step):
        position.zero_()
        tokens.fill_(-1)[0] = first
        for following in range(1, count + 1):
            step()
            print(tokens[following].item(), flush=True)
            if following == 1:
                start = time.perf_counter()
        print((count - 1) / (time.perf_counter() - start), "tokens/s", flush=True)

    generate(step)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        step()
    generate(graph.replay)


if __name__ == "__main__":
    main()
