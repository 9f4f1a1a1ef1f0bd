"""The local engine on a CUDA GPU, against transformers on the CPU."""

import gc
import logging

import lm_eval
import pytest
import torch

from mad_eval.backends.local import memory
from mad_eval.backends.local.plain import PACKED_TYPES
from mad_eval.backends.vllm.program import list_gpus
from tests.backends.local import tiny
from tests.backends.local.test_generation import HYBRID, generated, greedy, seeded_requests, texts
from tests.backends.local.test_logits import SETTINGS, errors
from tests.backends.local.tiny import replies

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


@pytest.mark.parametrize("kind", PACKED_TYPES)
def test_packed_logits_equal_those_of_transformers(kind):
    model = tiny.model(kind, **SETTINGS.get(kind, {}))
    assert errors(model, "portable", device="cuda").max() < 1e-4
    for dtype in (torch.bfloat16, torch.float16):
        on_cpu, on_gpu = (errors(model, "portable", dtype, device) for device in ("cpu", "cuda"))
        assert on_gpu.mean() < 1.5 * on_cpu.mean()


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("llama", {}),
        ("llama", {"generation": {"repetition_penalty": 1.5}}),
        ("bloom", {}),
        ("granitemoehybrid", HYBRID),
    ],
)
def test_greedy_replies_equal_generate(get, tmp_path, kind, settings):
    folder, prompts = tiny.save(tmp_path, kind, **settings), texts(14)
    backend = get(folder, device="cuda", batch_size=5)
    assert greedy(backend, prompts, 30) == generated(folder, prompts, 30)


def test_a_seed_draws_the_reply_that_it_draws_on_the_cpu(get, llama):
    requests = seeded_requests()
    on_cpu, on_gpu = (replies(get(llama, device=name), *requests) for name in ("cpu", "cuda"))
    for expected, found in zip(on_cpu, on_gpu, strict=True):
        assert found.text == expected.text
        assert found.figures.logprob == pytest.approx(expected.figures.logprob, abs=1e-3)


@pytest.fixture
def cramp():
    """Lets this process's allocator take only so many more bytes."""

    def limit(more):
        gc.collect()
        torch.cuda.empty_cache()
        total = torch.cuda.mem_get_info()[1]
        torch.cuda.set_per_process_memory_fraction((torch.cuda.memory_reserved() + more) / total)

    yield limit
    torch.cuda.set_per_process_memory_fraction(1.0)


@pytest.mark.parametrize("wide", [{"intermediate_size": 2**14}, {"head_dim": 2**11}], ids=str)
def test_running_out_of_memory_loses_nothing(get, tmp_path, cramp, caplog, wide):
    """The first fills memory with a step's work, and the second with the cache."""
    folder = tiny.save(tmp_path, initializer_range=0.05, **wide)
    backend = get(folder, device="cuda:0")
    prompts = [f"{number}{text}" for number, text in enumerate(texts(32))]
    greedy(backend, ["Load"])
    cramp(200 * 2**20)
    assert greedy(backend, prompts) == generated(folder, prompts)
    assert "the batch shrinks" in caplog.text


def test_models_that_do_not_fit_together_take_turns_and_give_memory_back(
    get, local, tmp_path, monkeypatch, caplog
):
    folders = [tiny.save(tmp_path / str(n), seed=n, intermediate_size=2**16) for n in range(2)]
    monkeypatch.setattr(memory, "free_memory", lambda device: 180 * 2**20)
    backends, held = [get(folder, device="cuda:0") for folder in folders], []
    with caplog.at_level(logging.INFO, "mad_eval"):
        for backend in backends * 2:
            greedy(backend, ["Hello"])
            held.append(torch.cuda.memory_allocated())
    local.close()
    assert caplog.text.count("Loaded") == 4
    assert max(held) - min(held) < 2**20
    assert held[-1] - torch.cuda.memory_allocated() > 90 * 2**20


def test_the_harness_debates_on_the_gpu_by_default(tmp_path, store):
    arguments = {"pretrained": tiny.save(tmp_path), "backend": "local", "max_tokens": 16}
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    results = lm_eval.simple_evaluate("mad", arguments, tasks=["mad_arithmetic"], limit=4)
    assert results["config"]["mad"]["calls"] == 24
    assert torch.cuda.max_memory_allocated() > before


def test_the_gpus_that_vllm_would_get_are_listed_with_their_memory():
    gpus = list_gpus()
    assert len(gpus) == torch.cuda.device_count()
    assert 0 < gpus[0].free <= gpus[0].total == torch.cuda.mem_get_info(0)[1]
