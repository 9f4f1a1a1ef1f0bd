"""One row by one way, in a process of its own. Every way loads its tasks through the harness."""

import asyncio
import resource
import shlex
import sys
import tempfile
import time
from argparse import Namespace
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import lm_eval.evaluator
import torch
from lm_eval.tasks import TaskManager

from benchmarks.speed_rows import Measure, Row
from mad_eval.backends.backend import ModelInfo
from mad_eval.backends.pool import Backends
from mad_eval.config import Agent
from mad_eval.harness.models import MODELS
from mad_eval.records import Message, Prompt, Question, Reply, Request


def measure(row: Row, way: str, options: Namespace) -> Measure:
    torch.manual_seed(0)
    with tempfile.TemporaryDirectory() as folder:
        work = Work(row, options, Path(folder))
        result = {"ours": work.ours, "hf": work.hf}.get(way, lambda: work.peer(way))()
    unit = 1 if sys.platform == "darwin" else 1024
    result.peak_bytes += resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
    return result


def matrix_rate(dtype: str) -> float:
    """The best FLOP/s of one large product, with weights packed as the engine packs them."""
    from mad_eval.backends.local.cpu.linear import linear

    kind = torch.bfloat16 if dtype == "int8" else getattr(torch, dtype)
    weights = torch.nn.Linear(2048, 2048, bias=False, dtype=kind).requires_grad_(False)
    layer = linear(weights, int8=dtype == "int8")
    rows = torch.randn(512, 2048, dtype=kind)
    times = []
    for _ in range(200):
        started = time.perf_counter()
        layer(rows)
        times.append(time.perf_counter() - started)
    return 2 * 512 * 2048 * 2048 / min(times)


class Work:
    def __init__(self, row: Row, options: Namespace, folder: Path) -> None:
        self.row, self.options, self.folder = row, options, folder
        self.result = Measure()
        self.tasks = TaskManager().load(list(row.tasks))
        for task in self.tasks["tasks"].values():
            task.set_config("num_fewshot", row.shots)
            task.set_fewshot_seed(1234)

    def ours(self) -> Measure:
        backends = Counted(self.result)
        if not self.row.loading:
            for model in self.row.models:
                backend = Backends.get(backends, Agent(model=model, dtype=self.options.dtype))
                asyncio.run(backend.generate(Request(Prompt((Message("user", "Hi"),)), 2)))
        started = time.perf_counter()
        for method in self.row.methods:
            self.evaluate(self.model(method, backends))
        self.result.seconds = time.perf_counter() - started
        self.result.matrix_flops = backends.matrix_flops()
        return self.result

    def hf(self) -> Measure:
        """All questions in one batch: the best that `auto` could choose, without its search."""
        started = time.perf_counter()
        from lm_eval.models.huggingface import HFLM

        row = self.row
        model = HFLM(
            row.models[0], device="cpu", dtype=self.options.dtype, batch_size=row.questions
        )
        for task in self.tasks["tasks"].values():
            task.config.generation_kwargs["max_gen_toks"] = row.max_tokens
        if not row.loading:
            model.model.generate(torch.tensor([[1]]), max_new_tokens=2)
            started = time.perf_counter()
        samples = self.evaluate(model)["samples"]
        self.result.seconds = time.perf_counter() - started
        # A question is logged once for each filter.
        for sample in {s["doc_id"]: s for listed in samples.values() for s in listed}.values():
            self.result.read += len(model.tok_encode(sample["arguments"][0][0]))
            self.result.written += len(model.tok_encode(sample["resps"][0][0]))
        return self.result

    def peer(self, way: str) -> Measure:
        from benchmarks.speed_peers import Loop, Padded, Peer
        from benchmarks.speed_servers import Llama, Server, Vllm

        row, options, questions = self.row, self.options, self.questions()
        with ExitStack() as stack:
            peers: list[Peer] = []
            for model in row.models:
                if way == "padded":
                    peers.append(Padded(model, self.result, options.dtype))
                elif way == "vllm":
                    command = [options.vllm, "serve", model, *shlex.split(options.vllm_options)]
                    peers.append(Vllm(model, self.result, command, options.vllm_preload, stack))
                else:
                    slots = -(-len(questions) * row.agents // len(row.models))
                    command = self.llama_command(model, questions, slots)
                    peers.append(Llama(model, self.result, command, slots, stack))
            # One vLLM is kept fullest if no question waits for another. Several would fight.
            is_free = way == "vllm" and len(peers) == 1
            parts = [[question] for question in questions] if is_free else [questions]
            loops = [Loop(row, peers, part) for part in parts]
            started = time.perf_counter()
            with ThreadPoolExecutor(len(loops)) as pool:
                for method in row.methods:
                    list(pool.map(Loop.run, loops, [method] * len(loops)))
            self.result.seconds = time.perf_counter() - started
            self.result.peak_bytes = sum(p.peak_bytes() for p in peers if isinstance(p, Server))
        return self.result

    def llama_command(self, model: str, questions: list[Question], slots: int) -> list[str]:
        from mad_eval.protocols.conversation import Conversation

        row, options = self.row, self.options
        prompts = (Conversation(question).prompt() for question in questions)
        opening = max(sum(len(m.content) for m in prompt.messages) for prompt in prompts) // 3
        context = opening + 64 + (row.rounds - 1) * (row.agents * (row.max_tokens + 8) + 96)
        context = -(-(context + row.max_tokens) // 256) * 256
        weights = Path(options.gguf) / f"{Path(model).name}.gguf"
        return [
            *(options.llama_server, "--model", str(weights), "--ctx-size", str(context * slots)),
            *("--threads", str(torch.get_num_threads()), "--threads-http", str(slots + 2)),
            *shlex.split(options.llama_options),
        ]

    def questions(self) -> list[Question]:
        """As our models would get them from the harness."""
        found: list[Question] = []

        class Collected(Exception):
            pass

        def collect(requests: Any) -> None:
            from mad_eval.harness.questions import QuestionMaker

            for name, task in self.tasks["tasks"].items():
                maker = QuestionMaker(name, task, setup, None)
                found.extend(doc.questions[0] for doc in maker.documents(task.instances))
            raise Collected

        model = self.model("mad", Unused())
        setup = model._setup
        model.run_mad_evaluation = lambda evaluate, arguments: evaluate(**arguments)
        model.generate_until = model.loglikelihood = collect
        try:
            self.evaluate(model)
        except Collected:
            return found
        raise SystemExit("the harness asked for nothing")

    def model(self, method: str, backends: Backends) -> Any:
        row = self.row
        return MODELS[method](
            backends,
            agents=list(row.models),
            n_agents=row.agents,
            rounds=row.rounds,
            stop=row.stop,
            gate="mean_prob",
            show_confidence=False,
            max_tokens=row.max_tokens,
            think_tokens=row.think_tokens or None,
            dtype=self.options.dtype,
            store=self.folder / "runs.db",
        )

    def evaluate(self, model: Any) -> Any:
        row = self.row
        each = range(row.first, row.first + max(1, row.questions // len(row.tasks)))
        return lm_eval.evaluator.evaluate(
            lm=model,
            task_dict=self.tasks,
            samples={task: list(each) for task in row.tasks},
            apply_chat_template=True,
            bootstrap_iters=0,
        )


class Unused(Backends):
    def get(self, agent: Agent) -> Any:
        return SimpleNamespace(info=ModelInfo("unused", verified=False))


class Counted(Backends):
    """Adds up what each model really generates."""

    def __init__(self, result: Measure) -> None:
        self.result = result
        self.models: dict[str, _Counter] = {}

    def get(self, agent: Agent) -> Any:
        if agent.model not in self.models:
            self.models[agent.model] = _Counter(super().get(agent), self.result)
        return self.models[agent.model]

    def matrix_flops(self) -> float:
        """Every token goes through the layers, and only those written through the output head."""
        from transformers import AutoConfig

        flops = 0
        for name, counter in self.models.items():
            config = AutoConfig.from_pretrained(name)
            head = config.vocab_size * config.hidden_size
            layers = counter.info.parameters - head * (1 if config.tie_word_embeddings else 2)
            flops += 2 * (layers * counter.computed + head * counter.written)
        return flops


class _Counter:
    def __init__(self, backend: Any, result: Measure) -> None:
        self.backend, self.result = backend, result
        self.info, self.render, self.release = backend.info, backend.render, backend.release
        self.computed = self.written = 0

    async def generate(self, request: Request) -> Reply:
        reply = await self.backend.generate(request)
        self.result.read += reply.tokens_read
        self.result.written += reply.tokens_written
        self.written += reply.tokens_written
        self.computed += reply.tokens_computed - 1
        return reply
