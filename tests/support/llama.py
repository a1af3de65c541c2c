"""Random Llama weights under Hugging Face's names, and what torch computes with them."""

import sys
import zlib

import torch

from .projects import REPOSITORY

sys.path.insert(0, str(REPOSITORY / "example_project/decoder"))
import convert


def random_weight(config, name, device="cpu"):
    shape = convert.shape_of(config)
    width, queries, keys = shape["WIDTH"], shape["HEADS"] * shape["HEAD"], shape["KV_HEADS"] * shape["HEAD"]
    extents = {
        "embed_tokens": (shape["VOCABULARY"], width),
        "lm_head": (shape["VOCABULARY"], width),
        "q_proj": (queries, width),
        "k_proj": (keys, width),
        "v_proj": (keys, width),
        "o_proj": (width, queries),
        "gate_proj": (shape["MLP"], width),
        "up_proj": (shape["MLP"], width),
        "down_proj": (width, shape["MLP"]),
    }.get(name.split(".")[-2], (width,))
    generator = torch.Generator(device).manual_seed(zlib.crc32(name.encode()))
    values = torch.randn(extents, generator=generator, device=device)
    return (1 + values / 4 if len(extents) == 1 else values * 1.5 / extents[1] ** 0.5).bfloat16()


def logits(config, tokens):
    """For every position at once, with no cache. Keys and values are rounded to bf16, as the decoder stores them."""
    head = convert.shape_of(config)["HEAD"]
    angles = torch.arange(len(tokens))[:, None] / config["rope_theta"] ** (torch.arange(0, head, 2) / head)

    def weight(name):
        return random_weight(config, f"{name}.weight").float()

    def norm(x, name):
        return torch.nn.functional.rms_norm(x, x.shape[1:], weight(name), config["rms_norm_eps"])

    def heads(x, name):
        return (x @ weight(name).T).unflatten(1, (-1, head)).transpose(0, 1)

    def rotated(x):
        turned = torch.complex(*x.chunk(2, -1)) * torch.polar(torch.ones_like(angles), angles)
        return torch.cat([turned.real, turned.imag], -1)

    x = weight("model.embed_tokens")[tokens]
    for layer in (f"model.layers.{number}" for number in range(config["num_hidden_layers"])):
        q, k, v = (heads(norm(x, f"{layer}.input_layernorm"), f"{layer}.self_attn.{each}_proj") for each in "qkv")
        k, v = rotated(k).bfloat16().float(), v.bfloat16().float()
        mixed = torch.nn.functional.scaled_dot_product_attention(rotated(q), k, v, is_causal=True, enable_gqa=True)
        x = x + mixed.transpose(0, 1).flatten(1) @ weight(f"{layer}.self_attn.o_proj").T
        normed = norm(x, f"{layer}.post_attention_layernorm")
        gate, up = (normed @ weight(f"{layer}.mlp.{each}_proj").T for each in ("gate", "up"))
        x = x + (torch.nn.functional.silu(gate) * up) @ weight(f"{layer}.mlp.down_proj").T
    return norm(x, "model.norm") @ weight("model.embed_tokens" if config["tie_word_embeddings"] else "lm_head").T
