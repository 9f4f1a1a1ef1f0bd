"""Finding, identifying, loading and unloading models."""

import json
import os
import shutil
import signal
import subprocess
import sys
import weakref
from pathlib import Path

import httpx2
import pytest
import torch
from huggingface_hub import errors

from mad_eval.backends.local import checkpoint, hardware, memory
from mad_eval.backends.local.checkpoint import Checkpoint
from mad_eval.errors import MadError
from tests.backends.local import tiny
from tests.backends.local.tiny import ask, replies


@pytest.fixture
def loads(monkeypatch):
    names, load = [], Checkpoint.load
    monkeypatch.setattr(
        Checkpoint, "load", lambda self, *args: names.append(self.name) or load(self, *args)
    )
    return names


def refusal(get, *args, **options):
    with pytest.raises(MadError) as caught:
        get(*args, **options)
    assert "\n" not in str(caught.value)
    return str(caught.value)


def test_weights_load_on_the_first_request_and_once_for_all_seats(get, llama, loads):
    seats = [get(llama), get(llama, temperature=1), get(llama, context=99)]
    assert seats[0] is seats[1]
    assert seats[0].info.parameters == tiny.model().num_parameters()
    assert not loads
    for seat in seats:
        replies(seat, ask("Hello"))
    assert loads == [llama]


def test_a_closed_model_loads_again_when_asked(local, get, llama, loads):
    backend = get(llama)
    [before] = replies(backend, ask("Hello"))
    local.close()
    local.close()
    assert replies(backend, ask("Hello"))[0].text == before.text
    assert len(loads) == 2


@pytest.mark.parametrize("kind", ["llama", "gemma2", "bloom"])
def test_closing_frees_a_model_without_waiting_for_the_collector(local, get, tmp_path, kind):
    replies(get(tiny.save(tmp_path, kind)), ask("Hello"))
    model = local._memory.runners[0].engine._model
    model = weakref.ref(getattr(model, "model", model))
    local.close()
    assert model() is None


def test_identity_follows_a_folders_contents_and_not_its_name(get, llama, tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoint, "_LARGE_FILE", 100_000)
    monkeypatch.setattr(checkpoint.hub, "cached_assets_path", lambda *_: tmp_path)
    copy = shutil.copytree(llama, tmp_path / "copy")
    seen = [get(copy).info.identity]
    assert seen == [get(llama).info.identity]

    weights = copy / "model.safetensors"
    stat = weights.stat()
    weights.write_bytes(weights.read_bytes()[:-3] + b"\x01\x02\x03")
    os.utime(weights, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    seen.append(get(copy).info.identity)
    (copy / "chat_template.jinja").write_text("Hi " + tiny.TEMPLATE)
    seen.append(get(copy).info.identity)
    seen += [get(copy, dtype="bfloat16").info.identity, get(copy, thinking=True).info.identity]
    assert len(set(seen)) == len(seen)


def test_models_that_do_not_fit_together_take_turns(local, get, tmp_path, loads, monkeypatch):
    folders = [
        tiny.save(tmp_path / str(seed), seed=seed, intermediate_size=4096) for seed in (1, 2)
    ]
    monkeypatch.setattr(memory, "free_memory", lambda device: 12_000_000)
    backends = [get(folder) for folder in folders]

    class Either:
        def generate(self, request):
            return backends[request.order % 2].generate(request)

    found = replies(Either(), *(ask("Hello", order=order) for order in range(8)))
    assert len({reply.text for reply in found[::2]}) == 1
    assert found[0].text != found[1].text
    assert sorted(loads) == folders
    assert sum(bool(runner.engine) for runner in local._memory.runners) == 1


def test_a_model_too_large_for_memory_is_refused_before_loading(get, llama, tmp_path):
    copy = shutil.copytree(llama, tmp_path / "huge")
    config = json.loads((copy / "config.json").read_text()) | {"intermediate_size": 10**10}
    (copy / "config.json").write_text(json.dumps(config))
    assert "needs 15360.0 GB on cpu" in refusal(get, copy)


def test_mistakes_about_a_model_get_one_line(get, llama, tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    assert "not downloaded" in refusal(get, "nobody/no-such-model")
    assert "no such folder" in refusal(get, "./no/such/folder")
    assert "no config.json" in refusal(get, tmp_path)
    assert "device=cuda:99" in refusal(get, llama, device="cuda:99")
    copy = shutil.copytree(llama, tmp_path / "copy")
    (copy / "model.safetensors").unlink()
    assert "no weights" in refusal(get, copy)
    (copy / "config.json").write_text("{")
    assert "cannot be loaded" in refusal(get, copy)


def test_a_gated_repository_says_where_to_ask(get, monkeypatch):
    def gated(*args, **options):
        request = httpx2.Request("HEAD", "http://127.0.0.1/config.json")
        raise errors.GatedRepoError("401", response=httpx2.Response(401, request=request))

    monkeypatch.setattr(checkpoint.hub, "hf_hub_download", gated)
    assert "gated; ask for access at https://huggingface.co/a/b" in refusal(get, "a/b")


def test_a_models_own_code_does_not_run_untrusted(get, tmp_path):
    config = {"model_type": "mine", "auto_map": {"AutoConfig": "mine.Config"}}
    (tmp_path / "config.json").write_text(json.dumps(config))
    (tmp_path / "mine.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    assert "trust_remote_code=true" in refusal(get, tmp_path)
    assert not (tmp_path / "ran").exists()


def test_a_checkpoint_that_lacks_weights_is_not_filled_with_random_ones(get, tmp_path):
    tiny.model().model.save_pretrained(tmp_path)
    tiny.tokenizer().save_pretrained(tmp_path)
    assert "lm_head.weight" in refusal(replies, get(tmp_path), ask("Hello"))


@pytest.mark.parametrize(
    ("line", "folder", "limit", "used"),
    [
        ("0::/job/step", "job", "memory.max", "anon"),
        ("4:memory:/job/step", "memory/job", "memory.limit_in_bytes", "total_rss"),
    ],
)
def test_a_limit_on_an_enclosing_cgroup_counts(tmp_path, line, folder, limit, used):
    (tmp_path / "proc/self").mkdir(parents=True)
    (tmp_path / "proc/self/cgroup").write_text(f"1:cpu:/\n{line}\n")
    job = tmp_path / "sys/fs/cgroup" / folder
    for level, value in ((job, "1000"), (job / "step", "max")):
        level.mkdir(parents=True)
        (level / limit).write_text(f"{value}\n")
        (level / "memory.stat").write_text(f"{used} 300\nfile 500\n")
    assert list(hardware.cgroup_headroom(tmp_path)) == [700]


@pytest.mark.parametrize(
    ("features", "kind", "settings", "dtype"),
    [
        (["avx2"], "llama", {"num_key_value_heads": 4}, "bfloat16"),
        (["avx2"], "llama", {"intermediate_size": 100, "vocab_size": 323}, "bfloat16"),
        (["avx2"], "llama", {"intermediate_size": 101}, "float32"),
        (["avx2"], "mixtral", {"num_key_value_heads": 4}, "float32"),
        (["avx2"], "gpt2", {}, "float32"),
        (["avx2", "avx512_bf16"], "gpt2", {}, "bfloat16"),
        ([], "llama", {"num_key_value_heads": 4}, "float32"),
    ],
)
def test_a_cpu_takes_bfloat16_only_where_that_is_quicker(
    get, tmp_path, monkeypatch, features, kind, settings, dtype
):
    folder = tiny.save(tmp_path, kind, **settings)
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: dict.fromkeys(features, True))
    assert get(folder, dtype="auto").info.dtype == dtype


def test_launched_processes_take_their_own_gpu_and_share_memory(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 4)
    monkeypatch.setattr(hardware, "cgroup_headroom", lambda root: [800])
    assert str(hardware.choose_device("auto", lambda gpu: gpu.index == 1)) == "cuda:1"
    monkeypatch.setenv("LOCAL_RANK", "2")
    monkeypatch.setenv("LOCAL_WORLD_SIZE", "4")
    assert str(hardware.choose_device("auto", lambda gpu: 0)) == "cuda:2"
    assert hardware.free_memory(torch.device("cpu")) == 200


ENDLESS_STEP = """
import sys, torch
from mad_eval.backends.local import LocalModels
from mad_eval.backends.local.checkpoint import Checkpoint
from mad_eval.config import Agent
from tests.backends.local import tiny

def load(*_):
    print("busy", flush=True)
    while True:
        torch.ones(300, 300) @ torch.ones(300, 300)

Checkpoint.load = load
try:
    tiny.replies(LocalModels().get(Agent(model=sys.argv[1])), tiny.ask("Hello"))
except KeyboardInterrupt:
    sys.exit(130)
"""


@pytest.mark.real
def test_an_interrupt_in_the_middle_of_long_work_exits_cleanly(llama):
    with subprocess.Popen(
        [sys.executable, "-c", ENDLESS_STEP, llama],
        cwd=Path(__file__).parents[3],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        assert process.stdout.readline() == "busy\n"
        process.send_signal(signal.SIGINT)
        assert (process.communicate()[1], process.returncode) == ("", 130)
