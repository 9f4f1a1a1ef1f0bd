"""The peers that are servers: llama.cpp's and vLLM's."""

import json
import math
import os
import signal
import socket
import subprocess
import sys
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path
from statistics import fmean

import psutil

from benchmarks.speed_peers import Call, Peer
from benchmarks.speed_rows import Measure

_VLLM_ALONE = {
    "VLLM_NO_USAGE_STATS": "1",
    "VLLM_HOST_IP": "127.0.0.1",
    "GLOO_SOCKET_IFNAME": "lo",
}


class Server(Peer):
    """Started with `command`, and killed with the `stack`."""

    path = ""

    def __init__(
        self, model: str, measure: Measure, command: list[str], stack: ExitStack, **env: str
    ) -> None:
        super().__init__(model, measure)
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        self.url = f"http://127.0.0.1:{port}{self.path}"
        command = [*command, "--host", "127.0.0.1", "--port", str(port)]
        started = subprocess.Popen(
            command, stdout=sys.stderr, env=env | os.environ, start_new_session=True
        )
        self.server = stack.enter_context(started)
        stack.callback(os.killpg, self.server.pid, signal.SIGKILL)
        while self.server.poll() is None:
            with suppress(OSError):
                self.warm_up()
                return
            time.sleep(0.2)
        raise SystemExit(f"this did not start: {' '.join(command)}")

    def generate(self, calls: list[Call], limit: int, stop: tuple[str, ...], gated: bool) -> None:
        def ask(call: Call) -> None:
            body = {"prompt": self.encode(call), "stop": stop, "temperature": call.temperature}
            call.text, written, logprobs = self.complete(body, limit, gated, call.slot)
            call.confidence = fmean(map(math.exp, logprobs or [-math.inf]))
            self.measure.written += written

        with ThreadPoolExecutor(len(calls)) as pool:
            list(pool.map(ask, calls))

    def warm_up(self) -> None:
        self.complete({"prompt": [1]}, 2, False, 0)

    def complete(self, body: dict, limit: int, gated: bool, slot: int) -> tuple[str, int, list]:
        """The text, its length in tokens, and if `gated` their log-probabilities."""
        raise NotImplementedError

    def peak_bytes(self) -> int:
        first = psutil.Process(self.server.pid)
        return sum(map(_peak_bytes, [first, *first.children(recursive=True)]))

    def post(self, body: dict) -> dict:
        headers = {"Content-Type": "application/json"}
        request = urllib.request.Request(self.url, json.dumps(body).encode(), headers)
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(request) as response:
            return json.load(response)


class Llama(Server):
    path = "/completion"

    def __init__(
        self, model: str, measure: Measure, command: list[str], slots: int, stack: ExitStack
    ) -> None:
        self.slots = slots
        super().__init__(model, measure, [*command, "--parallel", str(slots)], stack)

    def complete(self, body: dict, limit: int, gated: bool, slot: int) -> tuple[str, int, list]:
        body |= {"id_slot": slot % self.slots, "n_predict": limit, "samplers": ["temperature"]}
        reply = self.post(body | {"seed": slot, "n_probs": int(gated), "cache_prompt": True})
        logprobs = [token["logprob"] for token in reply.get("completion_probabilities") or ()]
        return reply["content"], reply["tokens_predicted"], logprobs


class Vllm(Server):
    path = "/v1/completions"

    def __init__(
        self, model: str, measure: Measure, command: list[str], preload: str, stack: ExitStack
    ) -> None:
        every_core = ",".join(map(str, sorted(os.sched_getaffinity(0))))
        tuned = {"VLLM_CPU_OMP_THREADS_BIND": every_core, "LD_PRELOAD": preload}
        super().__init__(model, measure, command, stack, **_VLLM_ALONE, **tuned)

    def warm_up(self) -> None:
        """Its sampler is compiled at the first batch, and again at the first of another size."""
        for size in (1, 4, 9):
            body = {"prompt": [[1, 2, number] for number in range(size)], "temperature": 0.7}
            self.complete(body, 4, size == 4, 0)

    def complete(self, body: dict, limit: int, gated: bool, slot: int) -> tuple[str, int, list]:
        reply = self.post(body | {"max_tokens": limit, "logprobs": 0 if gated else None})
        choice = reply["choices"][0]
        logprobs = choice["logprobs"]["token_logprobs"] if gated else []
        return choice["text"], reply["usage"]["completion_tokens"], logprobs


def _peak_bytes(process: psutil.Process) -> int:
    status = Path(f"/proc/{process.pid}/status")
    if status.exists():
        return int(status.read_text().split("VmHWM:")[1].split()[0]) * 1024
    return process.memory_info().rss
