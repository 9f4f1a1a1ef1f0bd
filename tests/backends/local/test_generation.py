"""Whole replies from tiny models, against transformers' `generate`."""

import asyncio
import random

import pytest
import torch
import transformers

from mad_eval.backends.local import LocalModels, cpu, runner
from mad_eval.backends.local.cpu.model import CpuModel
from mad_eval.backends.local.engine import Engine
from mad_eval.backends.local.packed import PackedModel, Span
from mad_eval.config import Agent
from mad_eval.errors import ContextOverflow, MadError
from mad_eval.records import Sampling
from tests.backends.local import tiny
from tests.backends.local.tiny import ask, replies

WARM = Sampling(0.9)


def texts(count, seed=0):
    """Some share a long header, some all but their end, and some repeat themselves."""
    rng = random.Random(seed)
    words = ["".join(rng.choices("abcdefgh ", k=rng.randint(1, 90))) for _ in range(5)]
    return ["".join(rng.choices(words, k=rng.randint(1, 4))) for _ in range(count)]


def seeded_requests():
    samplings = [WARM, Sampling(0.7, top_p=0.8), Sampling(1.2, top_k=5), Sampling(1, 0.9, 20, 1.3)]
    return [ask("Hello", 20, sampling=samplings[n % 4], seed=n) for n in range(8)]


def generated(folder, prompts, max_tokens=12):
    model = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    found = []
    for prompt in prompts:
        tokens = torch.tensor([tokenizer.encode(prompt)])
        output = model.generate(
            tokens, attention_mask=torch.ones_like(tokens), max_new_tokens=max_tokens
        )
        found.append(tokenizer.decode(output[0, tokens.shape[1] :], skip_special_tokens=True))
    return found


def greedy(backend, prompts, max_tokens=12):
    return [r.text for r in replies(backend, *(ask(p, max_tokens, raw=True) for p in prompts))]


@pytest.fixture(params=["cpu", "portable"])
def path(request, monkeypatch):
    if request.param == "portable":
        monkeypatch.setattr(cpu, "model_class", lambda dtype: PackedModel)


def test_greedy_replies_equal_generate_in_a_crowded_batch(get, llama, path, monkeypatch):
    monkeypatch.setattr(runner, "_CPU_STEP_TOKENS", 50)
    prompts = texts(14)
    assert greedy(get(llama, batch_size=5), prompts, 30) == generated(llama, prompts, 30)


def test_replies_survive_a_cache_too_small_for_the_batch(get, llama, monkeypatch):
    monkeypatch.setattr(runner.ModelRunner, "wanted_cache", property(lambda self: 7 * self._page))
    prompts = [text[:60] + str(number) for number, text in enumerate(texts(6))]
    assert greedy(get(llama), prompts, 150) == generated(llama, prompts, 150)


def test_the_generation_configs_penalty_and_end_tokens_apply(get, tmp_path):
    rules = {"repetition_penalty": 1.5, "eos_token_id": [257, 258]}
    folder = tiny.save(tmp_path, generation=rules)
    prompts = texts(6)
    assert greedy(get(folder), prompts, 60) == generated(folder, prompts, 60)


HYBRID = {"layer_types": ["mamba", "attention"], "mamba_n_heads": 8, "mamba_chunk_size": 16}


@pytest.mark.parametrize(
    ("kind", "settings", "reason"),
    [
        ("bloom", {}, "bloom architecture"),
        ("mamba", {"initializer_range": 0.5}, "mamba architecture"),
        ("granitemoehybrid", HYBRID, "layers are recurrent"),
        ("llama", {"rope_parameters": {"rope_type": "dynamic", "factor": 2.0}}, "position"),
        ("llama", {"generation": {"no_repeat_ngram_size": 1}}, "no_repeat_ngram_size"),
    ],
)
def test_other_models_take_plain_generate_and_the_log_says_why(
    get, tmp_path, caplog, monkeypatch, kind, settings, reason
):
    folder = tiny.save(tmp_path, kind, **settings)
    prompts = [text[:40] for text in texts(4)]
    assert greedy(get(folder), prompts) == generated(folder, prompts)
    assert "plain batched generate" in caplog.text
    assert reason in caplog.text


def test_a_sampled_reply_depends_on_its_seed_and_not_on_its_batch(get, llama, path):
    requests = seeded_requests()
    backend = get(llama)
    alone = [replies(backend, request)[0].text for request in requests]
    assert [reply.text for reply in replies(backend, *requests)] == alone
    assert len(set(alone)) == len(alone)


def test_guessed_tokens_save_steps_and_change_nothing(llama, monkeypatch):
    request = ask("abcabcabc", 200, sampling=Sampling(0.05), seed=3)
    model_class, outcomes = CpuModel, []
    for spare_rows in (0, 12):
        steps = []
        monkeypatch.setattr(model_class, "spare_rows", spare_rows)
        monkeypatch.setattr(
            model_class,
            "logits",
            lambda self, spans, steps=steps: steps.append(1) or PackedModel.logits(self, spans),
        )
        models = LocalModels()
        [reply] = replies(models.get(Agent(model=llama, dtype="float32", device="cpu")), request)
        models.close()
        outcomes.append((len(steps), reply))
    (plain_steps, plain), (guessed_steps, guessed) = outcomes
    assert guessed.text == plain.text
    assert guessed.figures.logprob == pytest.approx(plain.figures.logprob, abs=1e-4)
    assert guessed.tokens_computed == plain.tokens_computed
    assert guessed_steps < plain_steps


def test_requests_that_arrive_together_compute_their_shared_prefix_once(get, llama):
    found = replies(get(llama), *(ask("x" * 150 + end, 1, raw=True) for end in "abc"))
    assert [reply.tokens_read for reply in found] == [151] * 3
    assert [reply.tokens_computed for reply in found] == [152, 2, 2]


def test_a_second_round_reuses_the_agents_own_reply(get, llama):
    backend = get(llama)
    first = next(
        reply
        for reply in replies(
            backend, *(ask("q" * 70, 3, True, sampling=WARM, seed=n) for n in range(40))
        )
        if len(tiny.tokenizer().encode(reply.text)) == 3 and "\ufffd" not in reply.text
    )
    [second] = replies(backend, ask("q" * 70 + first.text + "again", 1, raw=True))
    assert second.tokens_computed == len("again") + 2


def test_figures_are_those_of_the_models_own_distribution(get, llama):
    [reply] = replies(get(llama), ask("Hello", 1, raw=True))
    tokens = torch.tensor([tiny.tokenizer().encode("Hello")])
    expected = tiny.model()(tokens).logits[0, -1].log_softmax(-1)
    assert reply.figures.logprob[0] == pytest.approx(float(expected.max()), abs=1e-4)
    assert reply.figures.sampled_logprob == pytest.approx(reply.figures.logprob, abs=1e-5)
    assert reply.truncated


def test_streamed_text_ends_as_the_reply(get, llama):
    seen = []
    [reply] = replies(get(llama), ask("Hello", 20, on_text=seen.append))
    assert len(set(seen)) > 5
    assert seen[-1] == reply.text == "".join(reply.figures.pieces)


def test_a_prompt_too_long_for_its_reply_says_what_share_fits(get, llama):
    backend = get(llama, context=100)
    with pytest.raises(ContextOverflow, match="context of 100") as caught:
        replies(backend, ask("x" * 160, 20, raw=True))
    assert caught.value.fits == 0.5
    assert replies(backend, ask("x" * 80, 20, raw=True, think_tokens=4096))[0].tokens_read == 80


def test_out_of_memory_shrinks_the_batch_and_loses_nothing(get, llama, monkeypatch):
    logits = PackedModel.logits

    def cramped(self, spans):
        if len(spans) > 2:
            raise RuntimeError("DefaultCPUAllocator: can't allocate memory")
        return logits(self, spans)

    monkeypatch.setattr(PackedModel, "logits", cramped)
    prompts = texts(8)
    assert greedy(get(llama), prompts) == generated(llama, prompts)


def test_the_batch_grows_back_once_there_is_memory_again(get, llama, monkeypatch):
    logits, sizes = PackedModel.logits, []

    def cramped_at_first(self, spans):
        sizes.append(len(spans))
        if len(spans) > 2 and len(sizes) < 20:
            raise torch.OutOfMemoryError
        return logits(self, spans)

    monkeypatch.setattr(PackedModel, "logits", cramped_at_first)
    monkeypatch.setattr(Engine, "PATIENCE", 8)
    greedy(get(llama), [str(number) for number in range(16)], 100)
    assert max(sizes[20:]) > 4


def test_a_gpus_cache_takes_memory_only_as_it_fills():
    model = PackedModel(tiny.model())
    model.allocate(10**9)
    model.logits([Span(list(range(100)), 0, [0, 1], 1)])
    assert [layer.shape[1] for layer in model._layers] == [2, 2]


def test_out_of_memory_with_nothing_left_to_shrink_is_one_line(get, llama, monkeypatch):
    def full(self, spans):
        raise torch.OutOfMemoryError

    monkeypatch.setattr(PackedModel, "logits", full)
    with pytest.raises(MadError, match="out of memory with one reply at a time"):
        replies(get(llama), ask("Hello"))


@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "float16"])
def test_broken_weights_stop_the_run_and_give_no_answer(get, tmp_path, dtype):
    model = tiny.model()
    model.model.layers[0].mlp.down_proj.weight[0, 0] = torch.nan
    model.save_pretrained(tmp_path)
    tiny.tokenizer().save_pretrained(tmp_path)
    with pytest.raises(MadError, match="not numbers"):
        replies(get(tmp_path, dtype=dtype), ask("Hello", sampling=WARM))


def test_a_cancelled_request_stops_being_computed(get, llama):
    backend, seen = get(llama, batch_size=1), []

    async def cancel_then_ask():
        loop = asyncio.get_running_loop()
        started = asyncio.Event()

        def wrote(text):
            seen.append(text)
            loop.call_soon_threadsafe(started.set)

        task = asyncio.create_task(backend.generate(ask("abcabcabc", 900, on_text=wrote)))
        await started.wait()
        await backend.release()
        with pytest.raises(asyncio.CancelledError):
            await task
        written = len(seen)
        await backend.generate(ask("Hello", order=1))
        return written

    written = asyncio.run(cancel_then_ask())
    assert len(seen) <= written + 10
