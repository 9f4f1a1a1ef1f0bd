"""One backend for each model, however many agents and runs use it."""

import logging
from collections.abc import Sequence
from functools import cached_property

from mad_eval.backends.vllm.program import why_local
lazy from mad_eval.backends.backend import Backend
lazy from mad_eval.backends.local import LocalModels
lazy from mad_eval.backends.server import Servers
lazy from mad_eval.backends.vllm.models import VllmModels
lazy from mad_eval.config import Agent

log = logging.getLogger(__name__)


class Backends:
    """Runs that share one of these, as a sweep's do, load each model once."""

    def get(self, agent: Agent) -> Backend:
        if agent.urls:
            return self._servers.get(agent)
        reason = why_local(agent)
        choice = f"{agent.model} runs on " + (f"the local engine ({reason})" if reason else "vLLM")
        if choice not in self._told:
            self._told.add(choice)
            log.info(choice)
        return (self._local if reason else self._vllm).get(agent)

    def seat(self, agents: Sequence[Agent]) -> list[Backend]:
        """For the panel that runs next, whose vLLM servers must fit the GPUs together."""
        backends = list(map(self.get, agents))
        if "_vllm" in vars(self):
            self._vllm.seat([a for a in dict.fromkeys(agents) if not (a.urls or why_local(a))])
        return backends

    def close(self) -> None:
        """Free the local models' memory, and stop our vLLM servers."""
        for name in ("_local", "_vllm"):
            if models := vars(self).pop(name, None):
                models.close()

    @cached_property
    def _told(self) -> set[str]:
        return set()

    @cached_property
    def _vllm(self) -> VllmModels:
        return VllmModels()

    @cached_property
    def _local(self) -> LocalModels:
        return LocalModels()

    @cached_property
    def _servers(self) -> Servers:
        return Servers()
