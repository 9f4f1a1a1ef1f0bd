"""llama.cpp and `transformers serve`, each with SmolLM2-135M."""

import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from types import SimpleNamespace

import httpx2
import psutil
import pytest

from mad_eval.errors import ContextOverflow, MadError
from mad_eval.records import Sampling
from tests.backends.server.asking import ask, ask_all, connect, request
from tests.backends.server.gguf_model import MODEL, cached_gguf
from tests.faults.jobs import evaluate, outcomes

pytestmark = pytest.mark.real

CONTEXT = 512
CAPITAL = "What is the capital of France?"


@contextmanager
def serving(command, log):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [*map(str, command), "--host", "127.0.0.1", "--port", str(port)]
    with log.open("w") as output:
        process = psutil.Popen(command, stdout=output, stderr=subprocess.STDOUT)
    try:
        deadline = time.monotonic() + 300
        while not is_healthy(port):
            assert process.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.2)
        yield SimpleNamespace(url=f"http://127.0.0.1:{port}/v1")
    finally:
        if process.poll() is None:
            for each in [*process.children(recursive=True), process]:
                each.kill()
        process.wait()


def is_healthy(port):
    try:
        return httpx2.get(f"http://127.0.0.1:{port}/health", trust_env=False).is_success
    except httpx2.TransportError:
        return False


@pytest.fixture(scope="module")
def llama_cpp(tmp_path_factory):
    if not shutil.which("llama-server"):
        pytest.skip("needs llama-server on PATH; .ci/llama-server fetches one")
    command = ["llama-server", "-m", cached_gguf(), "-a", MODEL, "-c", CONTEXT, "-np", 1, "-t", 1]
    with serving(command, tmp_path_factory.mktemp("llama") / "log") as server:
        yield server


@pytest.fixture(scope="module")
def transformers_serve(tmp_path_factory):
    command = [sys.executable, "-m", "transformers.cli.transformers", "serve", MODEL]
    command += ["--device", "cpu", "--dtype", "float32", "--max-model-len", CONTEXT]
    with serving(command, tmp_path_factory.mktemp("transformers") / "log") as server:
        yield server


@pytest.fixture(scope="module", params=["llama_cpp", "transformers_serve"])
def backend(request):
    return connect(request.getfixturevalue(request.param), MODEL)


def test_both_give_the_same_greedy_reply_and_counts_streamed_or_not(backend):
    shown = []
    for on_text in (None, shown.append):
        reply = ask(backend, CAPITAL, 7, on_text=on_text)
        assert (reply.text, reply.truncated) == ("The capital of France is Paris.", True)
        assert (reply.tokens_read, reply.tokens_written) == (37, 7)
    assert shown[-1] == reply.text
    assert not backend.info.thinks


def test_a_stop_string_is_left_out(backend):
    reply = ask(backend, CAPITAL, 20, stop=(" is",))
    assert (reply.text, reply.truncated) == ("The capital of France", False)
    assert reply.tokens_written == 5


def test_sampling_follows_the_seed(backend):
    hot = [request("Name a word.", 5, sampling=Sampling(1.5), seed=seed) for seed in (1, 2, 1)]
    first, second, again = (ask_all(backend, [each])[0].text for each in hot)
    assert first == again != second


def test_a_prompt_past_the_context_says_how_much_fits(backend):
    with pytest.raises(ContextOverflow) as overflow:
        ask(backend, "word " * 970, 12)
    assert overflow.value.fits == pytest.approx(0.5, abs=0.01)


def test_llama_cpp_gives_the_models_own_probabilities_before_temperature(llama_cpp):
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    backend = connect(llama_cpp, MODEL)
    reply = ask(backend, CAPITAL, 7, sampling=Sampling(0.2, top_k=1))
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    chat = tokenizer.apply_chat_template(
        [{"role": "user", "content": CAPITAL}], add_generation_prompt=True, tokenize=False
    )
    ids = tokenizer(chat + reply.text, return_tensors="pt").input_ids[0]
    with torch.no_grad():
        logits = AutoModelForCausalLM.from_pretrained(MODEL, dtype="float32")(ids[None]).logits[0]
    expected = logits[:-1].log_softmax(-1).gather(1, ids[1:, None])[-7:, 0]
    assert "".join(reply.figures.pieces) == reply.text
    assert list(reply.figures.logprob) == pytest.approx(expected.tolist(), abs=0.02)
    assert backend.info.parameters == 134_515_008


def test_transformers_serve_gives_no_probabilities_and_knows_its_model(transformers_serve):
    assert ask(connect(transformers_serve, MODEL), CAPITAL, 3).figures is None
    with pytest.raises(MadError, match="does not list that model"):
        connect(transformers_serve, "other")


def test_the_two_servers_hold_a_gated_debate_through_the_harness(
    llama_cpp, transformers_serve, store_path
):
    agents = f"{MODEL}@{llama_cpp.url}+{MODEL}@{transformers_serve.url}"
    arguments = {"agents": agents, "max_tokens": 4, "threshold": 0.999, "stop": "never"}
    arguments |= {"gate": "mean_prob", "decide": "lead"}
    totals = evaluate(arguments, "mad_hetero", questions=1)["config"]["mad"]
    assert (totals["calls"], totals["gated"]) == (4, 0)
    ((_, turns),) = outcomes(store_path)
    measured = {(seat, confidence is not None) for _, _, seat, _, confidence, *_ in turns}
    assert measured == {(0, True), (1, False)}
