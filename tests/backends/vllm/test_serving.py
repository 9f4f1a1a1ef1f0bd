"""Our own `vllm serve`. If `MAD_TEST_VLLM` names the real program, its replies are checked too."""

import math
import os
import signal
import subprocess
import sys
import time
from dataclasses import replace

import psutil
import pytest

from mad_eval.backends.vllm.writer import drawn
from mad_eval.config import Agent
from mad_eval.errors import ContextOverflow, MadError
from mad_eval.records import Sampling
from tests.backends.local import tiny
from tests.backends.local.tiny import ask
from tests.backends.server.asking import ask_all
from tests.scripted import evaluate, quiz, sums
from tests.sweep.world import run

THINKING = tiny.TEMPLATE + "<think>\n"


def agent(model, words=None, **settings):
    return Agent(model=model, dtype="float32", backend="vllm", vllm_args=words, **settings)


def is_alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def wait_until(holds):
    deadline = time.monotonic() + 120
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def all_end(starts):
    wait_until(lambda: not any(is_alive(pid) for start in starts() for pid in start["pids"]))
    return bool(starts())


@pytest.mark.real
@pytest.mark.parametrize("program", ["stand-in", "vLLM"])
def test_replies_are_the_local_engines(program, starts, backends, tmp_path, monkeypatch):
    """Its closing tag is a token of its own, so its thinking is fetched without figures."""
    if program == "vLLM":
        real = os.environ.get("MAD_TEST_VLLM") or pytest.skip("needs MAD_TEST_VLLM")
        monkeypatch.setenv("MAD_VLLM", real)
    model = tiny.save(tmp_path / "model", template=THINKING, head_dim=32, vocab_size=321)
    closing = tiny.tokenizer(THINKING)
    closing.add_tokens(["</think>"])
    closing.save_pretrained(model)
    local = backends.get(Agent(model=model, dtype="float32", backend="local", device="cpu"))
    served = backends.get(agent(model, "--enforce-eager"))
    [plain] = ask_all(local, [ask("Hello", 30)])
    shown = []
    requests = [
        ask("Hello", 30),
        ask("Hello", 30, stop=(plain.text[12:15],)),
        ask("Hello", 30, stop=("1", "2", "3", "4", plain.text[12:15])),
        ask("Hello", 9, think_tokens=20),
        ask("Hello", 9, think_tokens=20, on_text=shown.append),
        ask("Once upon", raw=True),
        ask("Which?", prefill="The answer is"),
    ]
    theirs = ask_all(served, requests)
    assert shown[-1] == theirs[4].text and theirs[3].thinking and theirs[3].truncated
    for one, other in zip(ask_all(local, requests), theirs, strict=True):
        timeless = {"seconds": 0, "figures": None, "tokens_computed": 0}
        assert replace(one, **timeless) == replace(other, **timeless)
        assert one.figures.pieces == other.figures.pieces
        assert list(other.figures.logprob) == pytest.approx(list(one.figures.logprob), abs=1e-3)
        assert all(
            map(
                lambda a, b: a <= b + 1e-3, other.figures.entropy, one.figures.entropy, strict=False
            )
        )
    assert served.info.identity != local.info.identity


@pytest.mark.real
def test_a_vote_after_a_debate_starts_no_server(starts, llama):
    arguments = {"pretrained": llama, "backend": "vllm", "max_tokens": 6}
    debate = evaluate("mad", None, [sums(), quiz()], **arguments)
    assert all_end(starts) and debate.totals["flops"] > 0 and debate.totals["forced_turns"]
    vote = evaluate("mad_majority", None, [sums(), quiz()], **arguments)
    assert (vote.totals["tokens_computed"], len(starts())) == (0, 1)


@pytest.mark.real
def test_a_sweep_keeps_its_server_up(starts, llama):
    arguments = {"pretrained": llama, "backend": "vllm", "max_tokens": 4}
    run(None, model_args=arguments, methods=["mad_reflect", "mad"], sample=1, seeds=[0, 1])
    assert all_end(starts) and len(starts()) == 1


@pytest.mark.real
def test_servers_get_their_gpus_a_key_of_their_own_and_no_reports(
    starts, gpus, backends, llama, tmp_path
):
    gpus(80, 80, 80)
    other = tiny.save(tmp_path / "other", seed=1)
    lead, _, peer = backends.seat([agent(llama, "--crash")] * 2 + [agent(other, "--crash -O1")])
    for backend, order in ((lead, 0), (lead, 1), (peer, 0)):
        with pytest.raises(
            MadError, match=r"vLLM stopped for .* on cuda:\d: torch.OutOfMemoryError"
        ):
            ask_all(backend, [ask("Hello", order=order)])
    variables = [start["variables"] for start in starts()]
    assert [own["CUDA_VISIBLE_DEVICES"] for own in variables] == ["GPU-0", "GPU-2", "GPU-1"]
    assert len({own["VLLM_API_KEY"] for own in variables}) == 3
    assert all(own["VLLM_NO_USAGE_STATS"] == "1" for own in variables)
    words = " ".join(starts()[2]["words"])
    assert "--gpu-memory-utilization 0.900 --crash -O1 --host 127.0.0.1" in words
    assert variables[2]["VLLM_API_KEY"] not in words and all_end(starts)


def test_a_panel_that_cannot_fit_is_refused_before_any_server_starts(starts, gpus, backends, llama):
    gpus(2)
    with pytest.raises(MadError, match="does not fit the GPUs"):
        backends.seat([agent(llama)])
    spread = "--tensor-parallel-size 8 --distributed-executor-backend ray"
    assert backends.seat([agent(llama, spread)]) and not starts()


def test_a_server_that_cannot_load_gives_its_own_error(starts, backends, llama):
    with pytest.raises(
        MadError, match=r": ValueError: No available memory for the cache blocks\. \(its log"
    ):
        ask_all(backends.get(agent(llama, "--fail")), [ask("Hello")] * 3)
    assert all_end(starts) and len(starts()) == 1


def test_a_prompt_past_what_its_memory_holds_is_shortened(starts, backends, llama):
    with pytest.raises(ContextOverflow) as overflow:
        ask_all(backends.get(agent(llama, "--holds 100")), [ask("x" * 200, 20, raw=True)])
    assert overflow.value.fits == 0.4


@pytest.mark.real
@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGKILL])
def test_no_process_is_left_after_a_signal(starts, llama, sent):
    arguments = f"pretrained={llama},backend=vllm,vllm_args=--hang,max_tokens=6"
    command = [sys.executable, "-m", "mad_eval.cli", "ask", "-a", arguments, "Why?"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        wait_until(lambda: starts() or child.poll() is not None)
        child.send_signal(sent)
        assert b"Traceback" not in child.communicate()[1]
    assert all_end(starts)


@pytest.mark.parametrize(
    ("sampling", "chance"),
    [
        (Sampling(), 0.3),
        (Sampling(1.0), 0.3),
        (Sampling(0.5), 0.09 / (0.36 + 0.09 + 0.0064)),
        (Sampling(1.0, top_k=2), 1 / 3),
        (Sampling(1.0, top_p=0.8), 1 / 3),
    ],
)
def test_the_sampled_probability_follows_from_the_likeliest_tokens(sampling, chance):
    likeliest = {str(p): math.log(p) for p in (0.6, 0.3, 0.08)}
    token = drawn(7, math.log(0.3), likeliest, sampling)
    assert math.exp(token.sampled_logprob) == pytest.approx(chance)
    assert token.entropy == pytest.approx(-sum(p * math.log(p) for p in (0.6, 0.3, 0.08, 0.02)))
