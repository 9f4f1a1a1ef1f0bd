"""The harness's task names. Listing them takes seconds and imports torch, so a child does it."""

import asyncio
import json
import sys
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

from platformdirs import user_cache_path
lazy from lm_eval.tasks import TaskManager

import mad_eval.tasks
from mad_eval.errors import MadError
from mad_eval.records import digest
from mad_eval.tui.launching.launcher import failure_in


def cache_file() -> Path:
    ours = sorted(path.name for path in Path(mad_eval.tasks.__file__).parent.rglob("*.yaml"))
    return user_cache_path("mad-eval") / f"tasks-{digest(version('lm_eval'), ours)}.json"


async def task_kinds() -> dict[str, str]:
    """Each name that `--tasks` takes, and whether it is a task, a group or a tag."""
    cache = await asyncio.to_thread(cache_file)
    with suppress(OSError, ValueError):
        return json.loads(cache.read_bytes())
    pipe = asyncio.subprocess.PIPE
    child = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", __name__),
        stdin=asyncio.subprocess.DEVNULL,
        stdout=pipe,
        stderr=pipe,
    )
    try:
        output, log = await child.communicate()
    except asyncio.CancelledError:
        child.kill()
        await child.wait()
        raise
    if child.returncode:
        raise MadError(f"cannot list the tasks: {failure_in(log.decode(errors='replace'))}")
    listing = output.splitlines()[-1]
    with suppress(OSError):
        cache.parent.mkdir(parents=True, exist_ok=True)
        cache.write_bytes(listing)
    return json.loads(listing)


def _print_index() -> None:
    index = TaskManager()
    kinds = {"task": index.all_subtasks, "group": index.all_groups, "tag": index.all_tags}
    print(json.dumps({name: kind for kind, names in kinds.items() for name in names}))


if __name__ == "__main__":
    _print_index()
