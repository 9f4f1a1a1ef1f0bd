import json
import logging
import os
import shlex
import signal
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

from mad_eval.cli import main
from mad_eval.store import Store

SHARED = Path(__file__).resolve().parents[2] / "shared" / "data"

# Tests run side by side, and threads that spin while they wait would starve each other.
os.environ.setdefault("GOMP_SPINCOUNT", "1000")

# Behind a mirror this may be set to years, which overflows the wait of the hub client's sockets.
if int(os.environ.get("HF_HUB_ETAG_TIMEOUT") or 0) > 86_400:
    os.environ["HF_HUB_ETAG_TIMEOUT"] = "86400"

# A shell's background jobs ignore Ctrl-C, and the tests' own processes would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def store_path(tmp_path, monkeypatch):
    """Each test has a store of its own, which is the default one."""
    path = tmp_path / "runs.db"
    monkeypatch.setenv("MAD_STORE", str(path))
    return path


@pytest.fixture
def store(store_path):
    with Store(store_path, create=True) as opened:
        yield opened


@pytest.fixture(autouse=True)
def usual_logging():
    """The harness's command line turns its log away from pytest's, and ours follows it."""
    yield
    for name in ("lm_eval", "mad_eval"):
        logger = logging.getLogger(name)
        logger.handlers, logger.propagate = [], True
        logger.setLevel(logging.NOTSET)


@pytest.fixture(autouse=True)
def skip_machine_report(monkeypatch):
    """The harness ends each evaluation by listing the installed packages, which takes seconds."""
    if "lm_eval" in sys.modules:
        monkeypatch.setattr("lm_eval.evaluator.add_env_info", lambda results: None)


@pytest.fixture(scope="session")
def shared():
    """The folder of reference data that lies beside the checkout."""
    if not SHARED.is_dir():
        pytest.skip("needs the reference data in ../shared/data")
    return SHARED


@pytest.fixture(scope="session")
def offline_variables(shared):
    exports = subprocess.run(
        [shared / "offline-datasets"],
        env=os.environ | {"PYTHON": sys.executable},
        check=True,
        capture_output=True,
        text=True,
    ).stdout
    return dict(word.split("=", 1) for word in shlex.split(exports) if "=" in word)


@pytest.fixture
def offline_datasets(offline_variables, monkeypatch):
    """Stock gsm8k, mmlu, BBH, IFEval and MATH-500 load, here and in child processes."""
    import datasets

    for name, value in offline_variables.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(
        datasets.config, "HF_DATASETS_CACHE", offline_variables["HF_DATASETS_CACHE"]
    )
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)


@pytest.fixture
def made_up_datasets(monkeypatch):
    """The same tasks load in this process, on rows of our own."""
    from tests.made_up import load_dataset

    monkeypatch.setattr("datasets.load_dataset", load_dataset)


@dataclass
class Ran:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(capsys):
    def run(*words):
        capsys.readouterr()
        return Ran(main([str(word) for word in words]), *capsys.readouterr())

    return run
