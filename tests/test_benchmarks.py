"""The benchmarks still run. Nothing here is timed."""

import json
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.real
def test_the_speed_benchmark_measures_a_row(tmp_path, offline_datasets):
    out = tmp_path / "speed.jsonl"
    options = ["--rows", "hundred", "--questions", "1", "--out", out]
    done = subprocess.run(
        [sys.executable, "-m", "benchmarks.speed", *options],
        cwd=Path(__file__).parents[1],
        capture_output=True,
        text=True,
    )
    assert "| Memory, SmolLM2-135M | 1 × 4 |" in done.stdout, out.with_suffix(".log").read_text()
    assert 0 < json.loads(out.read_text())["written"] <= 6 * 4
