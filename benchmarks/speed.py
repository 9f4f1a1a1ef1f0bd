"""mad-eval beside vLLM, llama.cpp's server and padded `generate`, on the same work.

python -m benchmarks.speed --vllm PATH --llama-server PATH --gguf FOLDER [--rows debate,one]

Each measurement runs in a fresh process and is appended to the results file as it ends. The table
shows the file's latest measurement of each row and way.
"""

import argparse
import json
import subprocess
import sys
from dataclasses import asdict, replace
from pathlib import Path

from benchmarks.speed_rows import ROWS, Measure, Row

LLAMA_OPTIONS = "--flash-attn on --kv-unified --cache-ram 0"
"""Quicker, at 18 and 48 slots, than a cache for each slot, and at 48 than a bfloat16 cache."""
VLLM_OPTIONS = "--dtype float32 --block-size 32 --max-model-len 2048 --generation-config vllm"
"""The quickest on AVX2. Give a CPU that has AVX-512 bfloat16 that type."""
PEERS = {"vllm": "vLLM", "llama": "llama.cpp", "padded": "`generate`", "hf": "`hf`"}


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    names = ",".join(row.name for row in ROWS)
    parser.add_argument("--rows", default=names, help=f"some of {names}")
    parser.add_argument("--ways", default=",".join(["ours", *PEERS]))
    parser.add_argument("--questions", type=int, help="in place of each row's own number")
    parser.add_argument("--max-tokens", type=int, help="in place of each row's own limit")
    parser.add_argument("--first", type=int, help="the first question's place in the test set")
    parser.add_argument("--dtype", default="bfloat16", help="of all but the servers")
    parser.add_argument("--vllm", help="the vllm program of a CPU build")
    parser.add_argument("--vllm-options", default=VLLM_OPTIONS)
    parser.add_argument("--vllm-preload", default="", help="its LD_PRELOAD")
    parser.add_argument("--llama-server", help="a llama-server built for this CPU")
    parser.add_argument("--gguf", help="the folder that holds each MODEL-NAME.gguf")
    parser.add_argument("--llama-options", default=LLAMA_OPTIONS)
    parser.add_argument("--out", type=Path, default=Path("speed.jsonl"))
    parser.add_argument("--table", action="store_true", help="only print the file's table")
    parser.add_argument("--child", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if unknown := set(options.rows.split(",")) - set(names.split(",")):
        parser.error(f"no row {unknown.pop()}; choose from {names}")
    ways = set() if options.table else {way for _, way in chosen(options)}
    if "vllm" in ways and not options.vllm:
        parser.error("give --vllm, or leave vllm out of --ways")
    if "llama" in ways and not (options.llama_server and options.gguf):
        parser.error("give --llama-server and --gguf, or leave llama out of --ways")
    return options


def chosen(options: argparse.Namespace) -> list[tuple[Row, str]]:
    sizes = {name: getattr(options, name) for name in ("questions", "max_tokens", "first")}
    sizes = {name: size for name, size in sizes.items() if size is not None}
    return [
        (replace(row, **sizes), way)
        for row in ROWS
        for way in row.ways
        if row.name in options.rows.split(",") and way in options.ways.split(",")
    ]


def measure_here(options: argparse.Namespace) -> None:
    from benchmarks import speed_ways

    [(row, way)] = chosen(options)
    result = speed_ways.measure(row, way, options)
    line = {"row": row.name, "way": way, "questions": row.questions, "max_tokens": row.max_tokens}
    line |= asdict(result)
    if way == "ours":
        line["matrix_rate"] = speed_ways.matrix_rate(options.dtype)
    with options.out.open("a") as results:
        print(json.dumps(line), file=results)
    print(f"{row.name:10} {way:6} {result.seconds:7.1f} s {result.peak_bytes / 1e9:5.2f} GB")


def table(path: Path) -> str:
    lines = [json.loads(line) for line in path.read_text().splitlines()]
    rate = max((line.get("matrix_rate", 0) for line in lines), default=0)
    times = [
        "| Work | Questions × tokens | Ours, s | Peers, s | Speed-up | Matrix limit, s |",
        "|---" * 6 + "|",
    ]
    sizes = ["| Work | Way | Tokens read | Tokens written | Peak memory, GB |", "|---" * 5 + "|"]
    for row in ROWS:
        own = [line for line in lines if line["row"] == row.name]
        size = [(line["questions"], line["max_tokens"]) for line in own]
        ways = {
            line["way"]: Measure(**{name: line[name] for name in Measure.__annotations__})
            for line, its_size in zip(own, size, strict=True)
            if its_size == size[-1]
        }
        if ours := ways.get("ours"):
            peers = {label: ways[way].seconds for way, label in PEERS.items() if way in ways}
            limit = ours.matrix_flops / rate
            cells = [
                row.title,
                "{:,} × {}".format(*size[-1]),
                f"{ours.seconds:.1f}",
                ", ".join(f"{label} {seconds:.1f}" for label, seconds in peers.items()),
                ", ".join(f"{label} {s / ours.seconds:.1f}x" for label, s in peers.items()),
                "" if row.loading else f"{limit:.1f} ({limit / ours.seconds:.0%})",
            ]
            times.append(f"| {' | '.join(cells)} |")
        for way, m in ways.items():
            label, memory = PEERS.get(way, "ours"), m.peak_bytes / 1e9
            sizes.append(f"| {row.title} | {label} | {m.read:,} | {m.written:,} | {memory:.2f} |")
    note = f"The matrix limit is at this machine's best rate, {rate / 1e9:.0f} GFLOP/s."
    return "\n".join([*times, "", note, "", *sizes])


def main() -> None:
    options = parse()
    if options.child:
        measure_here(options)
        return
    log = options.out.with_suffix(".log")
    options.out.touch()
    for row, way in [] if options.table else chosen(options):
        only = ["--child", "--rows", row.name, "--ways", way]
        with log.open("a") as errors:
            command = [sys.executable, "-m", "benchmarks.speed", *sys.argv[1:], *only]
            if subprocess.run(command, stderr=errors, check=False).returncode:
                print(f"{row.name:10} {way:6} failed: see {log}", flush=True)
    print(f"\n{table(options.out)}")


if __name__ == "__main__":
    main()
