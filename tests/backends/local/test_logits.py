"""The packed model against transformers' own forward pass."""

import copy
import random
from types import SimpleNamespace

import pytest
import torch

from mad_eval.backends.local import cpu
from mad_eval.backends.local.cpu.linear import PaddedLinear
from mad_eval.backends.local.packed import PackedModel, Span
from mad_eval.backends.local.plain import PACKED_TYPES, obstacle
from tests.backends.local import tiny

MIXED = {"sliding_window": 24, "layer_types": ["sliding_attention", "full_attention"]}
SETTINGS = {
    "gemma2": {**MIXED, "attn_logit_softcapping": 2.0, "query_pre_attn_scalar": 9},
    "gemma3_text": MIXED,
    "gpt_neox": {"num_key_value_heads": 4},
    "granite": {"attention_multiplier": 0.3, "logits_scaling": 2.0},
    "granitemoehybrid": {
        "attention_multiplier": 0.3,
        "layer_types": ["attention"] * 2,
        "num_local_experts": 0,
        "position_embedding_type": "rope",
        "residual_multiplier": 0.5,
        "shared_intermediate_size": 128,
    },
    "llama": {"attention_bias": True, "mlp_bias": True, "tie_word_embeddings": True},
    "mistral": {"sliding_window": 70},
    "mixtral": {"sliding_window": 70, "num_local_experts": 4},
    "olmo3": MIXED,
    "phi3": {"sliding_window": 70},
    "qwen2": {**MIXED, "use_sliding_window": True},
    "qwen3": {**MIXED, "use_sliding_window": True, "head_dim": 128},
    "qwen3_moe": {"num_experts": 4, "num_experts_per_tok": 2, "moe_intermediate_size": 32},
    "smollm3": {**MIXED, "use_sliding_window": True, "no_rope_layers": [1, 0]},
}
PATHS = {"portable": lambda dtype: PackedModel, "cpu": cpu.model_class}


def errors(reference, path, dtype=torch.float32, device="cpu"):
    """Feed three sequences in ragged chunks and single tokens, through scattered pages."""
    rng = random.Random(0)
    texts = [[rng.randrange(256) for _ in range(length)] for length in (150, 67, 9)]
    expected = [reference(torch.tensor([text])).logits[0] for text in texts]
    under_test = copy.deepcopy(reference)
    for parameter in under_test.parameters():
        parameter.data = parameter.data.to(torch.bfloat16 if dtype == torch.int8 else dtype)
    packed = PATHS[path](dtype)(under_test.to(device))
    packed.allocate(6)
    tables, done, found = [[4, 0, 2], [5, 1], [3]], [0, 0, 0], []
    while live := [row for row in range(3) if done[row] < len(texts[row])]:
        spans, wanted = [], []
        for row in live:
            chunk = texts[row][done[row] : done[row] + rng.choice([1, 1, 1, 3, 50])]
            count = rng.randint(0, len(chunk))
            spans.append(Span(chunk, done[row], tables[row], count))
            done[row] += len(chunk)
            wanted.append(expected[row][done[row] - count : done[row]])
        with torch.inference_mode():
            found.append((packed.logits(spans).float().cpu() - torch.cat(wanted)).flatten())
    return torch.cat(found).abs() / expected[0].abs().max()


def largest_error(reference, path, dtype=torch.float32):
    return errors(reference, path, dtype).max()


@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize("kind", PACKED_TYPES)
def test_packed_logits_equal_those_of_transformers(kind, path):
    model = tiny.model(kind, **SETTINGS.get(kind, {}))
    files = SimpleNamespace(config=model.config, generation=None, has_own_code=False)
    assert obstacle(files) is None
    assert largest_error(model, path) < 2e-5


@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize(
    ("heads", "key_heads", "width"), [(3, 1, 64), (2, 2, 80), (7, 1, 32), (4, 2, 256)]
)
def test_any_grouping_and_width_of_heads_is_exact(path, heads, key_heads, width):
    shape = {"num_attention_heads": heads, "num_key_value_heads": key_heads, "head_dim": width}
    assert largest_error(tiny.model("mistral", **shape), path) < 2e-5


@pytest.mark.parametrize("kind", ["llama", "qwen3", "olmo2", "gemma2", "granitemoehybrid"])
def test_cpu_kernels_in_bfloat16_are_as_close_as_torch_is(kind):
    reference = tiny.model(kind, **SETTINGS.get(kind, {}))
    torchs, ours = (errors(reference, path, torch.bfloat16) for path in PATHS)
    assert ours.mean() < 1.1 * torchs.mean() and ours.max() < 0.3


@pytest.mark.parametrize("tied", [False, True])
@pytest.mark.parametrize("kind", ["granite", "gemma2"])
def test_a_vocabulary_of_any_size_is_multiplied_by_the_kernels(kind, tied):
    model = tiny.model(kind, vocab_size=323, tie_word_embeddings=tied)
    assert largest_error(model, "cpu") < 2e-5
    if torch.cpu.get_capabilities().get("avx2"):
        assert type(cpu.model_class(torch.float32)(model).model.lm_head) is PaddedLinear


@pytest.mark.skipif(not torch.cpu.get_capabilities().get("avx2"), reason="needs AVX2")
def test_int8_logits_stay_near_with_tied_weights_and_biases():
    assert largest_error(tiny.model("llama", **SETTINGS["llama"]), "cpu", torch.int8) < 0.25
