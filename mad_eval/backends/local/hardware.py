"""Which device and number type to use, and how much memory there is."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

import psutil
import torch

from mad_eval.errors import MadError

_CGROUP_FILES = {
    "": ("", "memory.max", "anon"),
    "memory": ("memory", "memory.limit_in_bytes", "total_rss"),
}
"""For cgroups v2 and v1: the mount, the limit's file, and the count that cannot be reclaimed."""


def choose_device(name: str, spare: Callable[[torch.device], int]) -> torch.device:
    """`auto` is this process's own GPU under a launcher, else the one with most memory `spare`."""
    gpus = [torch.device("cuda", index) for index in range(torch.cuda.device_count())]
    devices = {"cpu": torch.device("cpu"), **{str(gpu): gpu for gpu in gpus}}
    if torch.backends.mps.is_available():
        devices["mps"] = torch.device("mps")
    if gpus and name in ("auto", "cuda"):
        rank = os.environ.get("LOCAL_RANK")
        return max(gpus, key=spare) if rank is None else gpus[int(rank) % len(gpus)]
    if name == "auto":
        return devices.get("mps", devices["cpu"])
    if name not in devices:
        raise MadError(f"device={name}: not on this machine; use auto, {', '.join(devices)}")
    return devices[name]


def choose_dtype(name: str, device: torch.device, by_kernels: bool = False) -> torch.dtype:
    """`auto` is the fastest type that loses nothing against bfloat16.

    `by_kernels` says that a CPU's own kernels would do all the model's products. On AVX2 they do
    bfloat16 faster than float32, and torch does it far slower.
    """
    if name == "int8" and not (device.type == "cpu" and torch.cpu.get_capabilities().get("avx2")):
        raise MadError("dtype=int8 runs only on a CPU with AVX2: use dtype=auto")
    if name != "auto":
        return getattr(torch, name)
    if device.type == "cpu":
        has = torch.cpu.get_capabilities()
        is_quick = has.get("avx512_bf16") or (by_kernels and has.get("avx2"))
        return torch.bfloat16 if is_quick else torch.float32
    if device.type == "cuda" and torch.cuda.get_device_capability(device) < (8, 0):
        return torch.float16
    return torch.bfloat16


def free_memory(device: torch.device) -> int:
    """This process's share, in bytes, of what the device has free."""
    processes = int(os.environ.get("LOCAL_WORLD_SIZE", "1"))
    if device.type == "cuda":
        sharing = -(-processes // torch.cuda.device_count())
        return torch.cuda.mem_get_info(device)[0] // sharing
    free = [psutil.virtual_memory().available, *cgroup_headroom(Path("/"))]
    if device.type == "mps":
        free.append(torch.mps.recommended_max_memory())
    return min(free) // processes


def cgroup_headroom(root: Path) -> Iterator[int]:
    """What is left under each limit that a container or a cluster's scheduler has set."""
    membership = root / "proc/self/cgroup"
    for line in membership.read_text().splitlines() if membership.exists() else ():
        _, controller, group = line.split(":", 2)
        if controller not in _CGROUP_FILES:
            continue
        mount, limit, used = _CGROUP_FILES[controller]
        for level in (Path(group), *Path(group).parents):
            folder = root / "sys/fs/cgroup" / mount / level.relative_to("/")
            # A container sees only some levels, and "max" is no limit.
            with suppress(OSError, ValueError, KeyError):
                counts = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
                yield int((folder / limit).read_text()) - int(counts[used])


def is_out_of_memory(error: BaseException) -> bool:
    """Only CUDA's allocator has an error class; those of the CPU and MPS have their wording."""
    return isinstance(error, torch.OutOfMemoryError | MemoryError) or any(
        words in str(error) for words in ("can't allocate memory", "out of memory")
    )


def gigabytes(size: float) -> str:
    return f"{size / 1e9:.1f} GB"
