"""Finding vLLM and the GPUs, and choosing between it and the local engine."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass

lazy import torch

from mad_eval.config import Agent
from mad_eval.errors import MadError

_LIST_GPUS = """
import json, torch
print(json.dumps([torch.cuda.mem_get_info(n) for n in range(torch.cuda.device_count())]))
"""


@dataclass(frozen=True)
class Gpu:
    name: str
    """As `CUDA_VISIBLE_DEVICES` takes it."""
    free: int
    total: int


def find_program() -> str | None:
    named = os.environ.get("MAD_VLLM")
    found = shutil.which(os.path.expanduser(named or "vllm"))  # noqa: PTH111
    if named and not found:
        raise MadError(f"MAD_VLLM={named}: no such program; give the path of `vllm`")
    return found


def count_gpus() -> int:
    return torch.cuda.device_count()


def list_gpus() -> list[Gpu]:
    """Asked in a child process, since asking takes some memory on each GPU for good."""
    if not count_gpus():
        return []
    asked = subprocess.run([sys.executable, "-P", "-c", _LIST_GPUS], capture_output=True, text=True)
    if asked.returncode:
        raise MadError(f"cannot list the GPUs: {asked.stderr.strip().rpartition(chr(10))[2]}")
    sizes = json.loads(asked.stdout.splitlines()[-1])
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    names = visible.split(",") if visible else map(str, range(len(sizes)))
    return [Gpu(name.strip(), *size) for name, size in zip(names, sizes, strict=False)]


def why_local(agent: Agent) -> str | None:
    """`None` if the agent runs on vLLM."""
    launched = int(os.environ.get("WORLD_SIZE", "1")) > 1
    if agent.backend == "local":
        return "backend=local"
    if agent.backend == "vllm" or agent.vllm_args or agent.tensor_parallel:
        if launched:
            raise MadError("vLLM uses every GPU by itself: start lm_eval without a launcher")
        if not find_program():
            raise MadError("no `vllm` program: put it on PATH, or its path in MAD_VLLM")
        return None
    if agent.dtype == "int8" or agent.device in ("cpu", "mps") or not count_gpus():
        return "not on a CUDA GPU"
    if launched:
        return "under a launcher"
    return None if find_program() else "no `vllm` program is on PATH or in MAD_VLLM"
