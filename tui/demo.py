"""Recorded debates to look round in, opened in a store of their own."""

import gzip
from pathlib import Path

from mad_eval.store import Store, jsonl

RECORDED = Path(__file__).with_name("demo.jsonl.gz")


def unpack(store: Path) -> None:
    with Store(store, create=True) as opened, gzip.open(RECORDED) as lines:
        jsonl.load(opened, lines, RECORDED.name)
