"""The example's decoder in C++ against the same Python under the JIT, at Llama-3.2-1B's shape, with random weights.

Needs a Hopper GPU, and 2.5 GB for the weights, which are kept if a folder is named. Run from the repository's root:
PYTHONPATH=tests python benchmarks/decoder_speed.py [FOLDER]
"""

import operator
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from measuring import Report
from support.projects import REPOSITORY, built

COUNT, FIRST_TOKEN = 256, 1
LEAST_PLAIN, LEAST_ESTIMATED, LEAST_TUNED = 2, 0.9, 0.98
CONFIG = {
    "num_hidden_layers": 16,
    "hidden_size": 2048,
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
    "intermediate_size": 8192,
    "vocab_size": 128256,
    "rms_norm_eps": 1e-5,
    "rope_theta": 500000.0,
    "tie_word_embeddings": True,
}


@dataclass
class Run:
    first_token: float  # seconds from the start of the process
    tokens: list
    rates: list


def write_weights(folder):
    from support.llama import convert, random_weight

    convert.write_model(CONFIG, lambda name: random_weight(CONFIG, name, "cuda"), Path(folder))


def run(*command, env=None):
    start = time.perf_counter()
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(list(map(str, command)), env=os.environ | (env or {}), **pipes) as process:
        arrivals = [(line.strip(), time.perf_counter() - start) for line in process.stdout]
    assert process.returncode == 0, "\n".join(line for line, _ in arrivals)
    tokens = [(int(line), arrival) for line, arrival in arrivals if line.isdecimal()]
    rates = [float(line.split()[0]) for line, _ in arrivals if line.endswith("tokens/s")]
    return Run(tokens[0][1], [token for token, _ in tokens[:COUNT]], rates)


def measure(weights, scratch):
    decoder = [
        built("benchmarks/projects/decoder").build_dir / "decoder/decoder",
        weights,
        "--count",
        COUNT,
        FIRST_TOKEN,
    ]
    tuned = [*decoder, "--graph", "--tuning", scratch / "tuning.txt"]
    python = [sys.executable, REPOSITORY / "benchmarks/decoding/under_the_jit.py", weights, COUNT, FIRST_TOKEN]
    caches = {"TRITON_CACHE_DIR": str(scratch / "cache"), "TRITON_CACHE_AUTOTUNING": "1"}
    yield "C++", run(*decoder)
    yield "C++, graph", run(*decoder, "--graph")
    yield "C++, graph, tuning", run(*tuned)
    yield "C++, graph, tuning loaded", run(*tuned)
    yield "JIT, empty caches", run(*python, env=caches)
    yield "JIT, compiles and tuning cached", run(*python, env=caches)


def main():
    report, runs = Report(), {}
    with tempfile.TemporaryDirectory() as scratch:
        weights = Path(sys.argv[1] if sys.argv[1:] else scratch, "weights.bin")
        if not weights.exists():
            write_weights(weights.parent)
        report.table(
            f"Generating {COUNT} tokens",
            "Program",
            "First token, s",
            "Tokens/s (JIT: plain, graph)",
            "Same first tokens",
        )
        for name, result in measure(weights, Path(scratch)):
            runs[name] = result
            same = sum(takewhile(bool, map(operator.eq, result.tokens, runs["C++"].tokens)))
            report.row(name, result.first_token, ", ".join(f"{rate:.0f}" for rate in result.rates), same)
    plain, graph = map(
        max, zip(*(result.rates for name, result in runs.items() if name.startswith("JIT")), strict=True)
    )
    for name, jit, least in [
        ("C++", plain, LEAST_PLAIN),
        ("C++, graph", graph, LEAST_ESTIMATED),
        ("C++, graph, tuning loaded", graph, LEAST_TUNED),
    ]:
        ratio = runs[name].rates[0] / jit
        report.target(f"{name}: {ratio:.3f} x the JIT's better run; at least {least}", ratio >= least)
    report.finish()


if __name__ == "__main__":
    main()
