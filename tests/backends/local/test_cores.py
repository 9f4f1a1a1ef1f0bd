from types import SimpleNamespace

import pytest
import torch

from mad_eval.backends.local import cores


@pytest.fixture
def machine(monkeypatch):
    """Eight cores, of which this process may use the first four, on a clock that the test moves."""
    state = SimpleNamespace(now=0.0, own=0.0, idle=[0.0] * 8, threads=4)
    clock = SimpleNamespace(monotonic=lambda: state.now, process_time=lambda: state.own)
    system = SimpleNamespace(
        cpu_times=lambda percpu: [SimpleNamespace(idle=idle) for idle in state.idle],
        Process=lambda: SimpleNamespace(cpu_affinity=lambda: [0, 1, 2, 3]),
    )
    monkeypatch.setattr(cores, "time", clock)
    monkeypatch.setattr(cores, "psutil", system)
    monkeypatch.setattr(torch, "get_num_threads", lambda: state.threads)
    monkeypatch.setattr(torch, "set_num_threads", lambda n: setattr(state, "threads", n))
    return state


def second(machine, team, own, idle):
    machine.now += 1
    machine.own += own
    machine.idle = [
        before + more for before, more in zip(machine.idle, idle + [1] * 4, strict=True)
    ]
    team.adapt()
    return machine.threads


def test_the_team_follows_the_cores_that_others_leave(machine):
    team = cores.Cores()
    assert second(machine, team, own=3.9, idle=[0, 0, 0, 0]) == 4
    assert second(machine, team, own=2.5, idle=[0.5, 0, 0, 0]) == 3
    assert second(machine, team, own=0.2, idle=[0, 0, 0, 0]) == 1
    assert second(machine, team, own=1, idle=[0, 1, 1, 1]) == 4


def test_the_users_own_limit_stands_and_comes_back(machine):
    machine.threads = 2
    team = cores.Cores()
    assert second(machine, team, own=2, idle=[0, 0, 1, 1]) == 2
    assert second(machine, team, own=1, idle=[0, 0, 0, 0]) == 1
    team.restore()
    assert machine.threads == 2
