"""The CPU's kernels against torch, at sizes that leave tiles and blocks unfilled."""

import os
import random
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from mad_eval.backends.local.cpu import lanes, linear, system
from mad_eval.backends.local.cpu.model import KernelAttention
from mad_eval.backends.local.packed import Layout, Span, TorchAttention
from mad_eval.backends.local.pages import PAGE

AVX2 = torch.cpu.get_capabilities().get("avx2")
KINDS = [linear.Linear, linear.PanelLinear, linear.AmxLinear, "narrow"]


def layer_and_parts(kind, dtype, inputs):
    torch.manual_seed(0)
    parts = [torch.nn.Linear(inputs, n, dtype=dtype).requires_grad_(False) for n in (128, 64)]
    return kind([part.weight.data for part in parts], torch.cat([p.bias for p in parts])), parts


@pytest.mark.parametrize(("rows", "inputs"), [(0, 64), (1, 2), (7, 1030), (50, 2560)])
@pytest.mark.parametrize(("dtype", "error"), [(torch.float32, 1e-4), (torch.bfloat16, 2e-2)])
@pytest.mark.parametrize("kind", KINDS)
def test_every_linear_layer_computes_what_torch_does(kind, dtype, error, rows, inputs, monkeypatch):
    if kind is linear.AmxLinear and not torch.cpu.get_capabilities().get("avx512_bf16"):
        pytest.skip("oneDNN packs bfloat16 only for CPUs that have it")
    if kind == "narrow":
        if not AVX2:
            pytest.skip("needs AVX2")
        kind = linear.NarrowLinear if dtype == torch.float32 else linear.Int16Linear
    monkeypatch.setattr(system, "threads", lambda: 5)
    layer, parts = layer_and_parts(kind, dtype, inputs)
    x = torch.randn(1, rows, inputs, dtype=dtype) * 3
    other = torch.randn(1, rows, 192, dtype=dtype)
    expected = torch.cat([part.float()(x.float()) for part in parts], dim=-1)
    for found, wanted in [
        (layer(x), expected),
        (layer.silu(x), torch.nn.functional.silu(expected)),
        (layer.times(x, other.clone()), expected * other),
    ]:
        torch.testing.assert_close(found.float(), wanted, atol=error, rtol=error)


@pytest.mark.skipif(not AVX2, reason="needs AVX2")
@pytest.mark.parametrize(("kind", "error"), [(linear.Int16Linear, 4e-3), (linear.Int8Linear, 4e-2)])
def test_integer_products_never_overflow_and_keep_the_weights(kind, error):
    """Each row meets itself, which gives the largest sums that there can be."""
    torch.manual_seed(0)
    weight = torch.randn(64, 320)
    weight[:8] = weight[:8].sign()
    weight[8:16], weight[16:24], weight[24] = 1, -1, 0
    weight[25:32, ::64] = weight[25:32, 1::64] = 3000
    weight[32:40] *= 1e-9
    weight = weight.bfloat16()
    layer, exact = kind([weight.clone()], None), weight.double()
    lengths = exact.norm(dim=1)
    assert ((layer(weight) - exact @ exact.T).abs() <= error * lengths.outer(lengths)).all()
    assert ((layer.rows(torch.arange(64)) - exact).norm(dim=1) <= error * lengths).all()


@pytest.mark.skipif(not AVX2, reason="needs AVX2")
@pytest.mark.parametrize(("rows", "inputs"), [(1, 64), (7, 1088), (50, 2560)])
def test_an_int8_row_is_near_torchs_and_the_same_in_any_batch(rows, inputs, monkeypatch):
    monkeypatch.setattr(system, "threads", lambda: 5)
    layer, parts = layer_and_parts(linear.Int8Linear, torch.bfloat16, inputs)
    x = torch.randn(rows, inputs, dtype=torch.bfloat16)
    expected = torch.cat([part.float()(x.float()) for part in parts], dim=-1)
    assert ((layer(x) - expected).norm(dim=1) < 0.025 * expected.norm(dim=1)).all()
    assert torch.equal(layer(x), torch.cat([layer(row[None]) for row in x]))


@pytest.mark.parametrize("sharing", range(1, 8))
@pytest.mark.parametrize(("dtype", "error"), [(torch.float32, 1e-4), (torch.bfloat16, 3e-2)])
def test_attention_computes_what_torch_does(dtype, error, sharing):
    rng = random.Random(sharing)
    torch.manual_seed(sharing)
    width, whole = [(64, 64), (80, 128), (16, 64)][sharing % 3]
    rules = (width**-0.5, rng.choice([0, 70]), rng.choice([0.0, 2.0]))
    paged, plain = torch.zeros(8, 1, 2, 2, whole * PAGE), [torch.zeros(2, 8, PAGE, 2, width)]
    paged, pages, lengths = paged.to(dtype), rng.sample(range(8), 8), [0, 0]
    for counts in [(131, 1), (1, 63), (2, 1), (rng.randint(3, 60), 5), (1, 1)]:
        spans = [Span([0] * counts[n], lengths[n], pages[n::2], 1) for n in range(2)]
        lengths = [span.start + len(span.tokens) for span in spans]
        qkv = [torch.randn(sum(counts), heads, width).to(dtype) for heads in (2 * sharing, 2, 2)]
        found = KernelAttention(paged, Layout(spans))(0, *qkv, *rules)
        wanted = TorchAttention(plain, Layout(spans))(0, *(x.float() for x in qkv), *rules)
        torch.testing.assert_close(found.float(), wanted, atol=error, rtol=error)


GENERIC_PRODUCT = """
import torch
from mad_eval.backends.local.cpu.linear import PanelLinear
torch.manual_seed(0)
weight, x = torch.randn(64, 40).bfloat16(), torch.randn(7, 40).bfloat16()
expected = (x.float() @ weight.float().T).bfloat16()
torch.testing.assert_close(PanelLinear([weight], None)(x), expected)
"""


@pytest.mark.real
def test_bfloat16_kernels_compile_for_a_cpu_without_such_instructions(tmp_path):
    generic = {
        "NUMBA_CPU_NAME": "generic",
        "NUMBA_CPU_FEATURES": "",
        "NUMBA_CACHE_DIR": str(tmp_path),
    }
    command = [sys.executable, "-c", GENERIC_PRODUCT]
    subprocess.run(command, env=os.environ | generic, cwd=Path(__file__).parents[3], check=True)


@pytest.mark.real
@pytest.mark.skipif(not lanes.VNNI, reason="without VNNI, the tests above take this path")
def test_int8_is_also_right_without_vnni(tmp_path):
    avx2 = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma"}
    command = [sys.executable, "-m", "pytest", "-n0", "-k", "an_int8_row or integer", __file__]
    subprocess.run(command, env=os.environ | avx2 | {"NUMBA_CACHE_DIR": str(tmp_path)}, check=True)
