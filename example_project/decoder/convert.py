"""Converts a Llama checkpoint in Hugging Face's format: python convert.py CHECKPOINT_FOLDER OUTPUT_FOLDER

It writes shape.cmake, for the build, and weights.bin, for the program.
"""

import argparse
import json
import math
import struct
from pathlib import Path

import torch

# A mark with the format's version, the shape, whether the embedding is also the unembedding, and the norms' epsilon.
# The weights follow, in the order of `step`'s parameters.
HEADER = struct.Struct("<8s8if")
MARK = b"decoder1"


def shape_of(config):
    heads = config["num_attention_heads"]
    return {
        "LAYERS": config["num_hidden_layers"],
        "WIDTH": config["hidden_size"],
        "HEADS": heads,
        "KV_HEADS": config.get("num_key_value_heads") or heads,
        "HEAD": config.get("head_dim") or config["hidden_size"] // heads,
        "MLP": config["intermediate_size"],
        "VOCABULARY": config["vocab_size"],
    }


def check(config):
    wanted = {"model_type": "llama", "hidden_act": "silu", "attention_bias": False, "mlp_bias": False}
    for key, value in (wanted | {"quantization_config": None}).items():
        if config.get(key, value) != value:
            raise SystemExit(f"The checkpoint's {key} is {config[key]!r}, and this decoder needs {value!r}.")


def frequencies_of(config):
    """The angle by which each pair of a head's elements turns from one token to the next."""
    rope = {
        "rope_theta": config.get("rope_theta", 10000.0),
        **(config.get("rope_parameters") or config.get("rope_scaling") or {}),
    }
    head, kind = shape_of(config)["HEAD"], rope.get("rope_type", rope.get("type", "default"))
    frequencies = rope["rope_theta"] ** -(torch.arange(0, head, 2, dtype=torch.float64) / head)
    if kind == "llama3":  # slows the pairs that turn only a few times in the original context
        turns = rope["original_max_position_embeddings"] * frequencies / (2 * math.pi)
        kept = ((turns - rope["low_freq_factor"]) / (rope["high_freq_factor"] - rope["low_freq_factor"])).clamp(0, 1)
        frequencies *= kept + (1 - kept) / rope["factor"]
    elif kind != "default":
        raise SystemExit(f"The checkpoint's rope type is {kind!r}, and this decoder knows 'default' and 'llama3'.")
    return frequencies.float()


def weight_names(config):
    layers = [f"model.layers.{layer}" for layer in range(config["num_hidden_layers"])]
    stacks = [
        ["input_layernorm"],
        ["self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"],
        ["self_attn.o_proj"],
        ["post_attention_layernorm"],
        ["mlp.gate_proj", "mlp.up_proj"],
        ["mlp.down_proj"],
    ]
    stacked = [f"{layer}.{part}" for parts in stacks for layer in layers for part in parts]
    last = [] if config.get("tie_word_embeddings") else ["lm_head"]
    return [f"{name}.weight" for name in ("model.embed_tokens", *stacked, "model.norm", *last)]


def write_model(config, read_tensor, folder):
    check(config)
    shape, frequencies = shape_of(config), frequencies_of(config)
    folder.mkdir(parents=True, exist_ok=True)
    with open(folder / "weights.part", "wb") as file:
        file.write(HEADER.pack(MARK, *shape.values(), bool(config.get("tie_word_embeddings")), config["rms_norm_eps"]))
        file.write(frequencies.numpy())
        for name in weight_names(config):
            file.write(read_tensor(name).to("cpu", torch.bfloat16).contiguous().view(torch.int16).numpy())
    (folder / "weights.part").replace(folder / "weights.bin")
    (folder / "shape.cmake").write_text("".join(f"set({name} {value:d})\n" for name, value in shape.items()))


def main():
    from safetensors import safe_open

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint", type=Path, help="a folder with config.json and *.safetensors")
    parser.add_argument("output", type=Path)
    arguments = parser.parse_args()
    files = [safe_open(path, "pt") for path in sorted(arguments.checkpoint.glob("*.safetensors"))]
    if not files:
        parser.error(f"{arguments.checkpoint} has no *.safetensors")
    file_of = {name: file for file in files for name in file.keys()}  # noqa: SIM118
    config = json.loads((arguments.checkpoint / "config.json").read_bytes())
    write_model(config, lambda name: file_of[name].get_tensor(name), arguments.output)


if __name__ == "__main__":
    main()
