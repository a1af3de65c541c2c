"""The example's decoder, with a tiny random model, against torch."""

import pytest
from support.projects import built, run

pytest.importorskip("torch")
from support import llama

PROJECT = "tests/projects/decoder"
CONFIG = {
    "num_hidden_layers": 2,
    "hidden_size": 48,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 16,
    "intermediate_size": 80,
    "vocab_size": 96,
    "rms_norm_eps": 1e-5,
    "rope_theta": 100.0,
    "tie_word_embeddings": False,
}
PROMPT = [5, 0, 71]


def write_weights(folder, config=CONFIG):
    llama.convert.write_model(config, lambda name: llama.random_weight(config, name), folder)
    return folder / "weights.bin"


def decode(where, *arguments, check=True):
    project = built(PROJECT)
    return (run if where == "gpu" else project.emulate)(project.build_dir / "decoder/decoder", *arguments, check=check)


def assert_likeliest(output, count, config=CONFIG):
    tokens = [int(line) for line in output.splitlines() if line.isdecimal()]
    assert len(tokens) == count and len(set(tokens)) > 1
    logits = llama.logits(config, PROMPT + tokens[:-1])[len(PROMPT) - 1 :]
    assert (logits.max(1).values - logits[range(count), tokens]).max() < 0.02, (tokens, logits.argmax(1))


@pytest.mark.parametrize("where", ["emulator", pytest.param("gpu", marks=pytest.mark.gpu)])
def test_it_picks_torchs_tokens(where, tmp_path):
    weights, count = write_weights(tmp_path), 200 if where == "gpu" else 6
    assert_likeliest(decode(where, weights, "--count", count, *PROMPT).stdout, count)
    assert_likeliest(decode(where, weights, "--count", count, "--graph", *PROMPT).stdout, count)


def test_tuning_is_saved_and_loaded(tmp_path):
    config, tuning = CONFIG | {"tie_word_embeddings": True}, tmp_path / "tuning.txt"
    project, arguments = built(PROJECT), [write_weights(tmp_path, config), "--tuning", tuning, *PROMPT]

    def launches(count, *flags):
        trace = tmp_path / f"trace{count}"
        command = [project.build_dir / "decoder/decoder", *arguments, "--count", count]
        output = project.emulate(*command, flags=["--trace", trace, *flags]).stdout
        return output, trace.read_text().count('"launch"')

    each_step = 4 + 9 * config["num_hidden_layers"]
    assert launches(1, "--trace-only")[1] > 4 * each_step and "ops_step/linear_kernel" in tuning.read_text()
    output, count = launches(3)
    assert count == 5 * each_step
    assert_likeliest(output, 3, config)


def test_what_it_refuses(tmp_path):
    weights, other = write_weights(tmp_path), write_weights(tmp_path / "other", CONFIG | {"vocab_size": 64})
    (short := tmp_path / "short.bin").write_bytes(weights.read_bytes()[:-2])
    for arguments, saying in [
        ((weights, 96), "'96' is not a number below 96"),
        ((other, 1), "has another shape than this build"),
        ((short, 1), "is cut short"),
        ((tmp_path / "shape.cmake", 1), "is not a weights.bin"),
    ]:
        result = decode("emulator", *arguments, check=False)
        assert result.returncode == 1 and saying in result.stdout
    with pytest.raises(SystemExit, match="attention_bias is True"):
        write_weights(tmp_path / "biased", CONFIG | {"attention_bias": True})


def test_the_converter_writes_the_shape_that_the_build_reads(tmp_path):
    write_weights(tmp_path)
    tiny = built(PROJECT).source.parents[2] / "example_project/decoder/tiny.cmake"
    assert tiny.read_text().endswith((tmp_path / "shape.cmake").read_text())
