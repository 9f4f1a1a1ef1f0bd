"""Stands in for `vllm serve`: its completions API, on transformers, greedy, a request at a time.

It notes each start in the file `STAND_IN_STARTS`.
`--fail` makes it end as vLLM does when it cannot load.
"""

import argparse
import asyncio
import json
import os
import subprocess
import sys
import time
from functools import cache

from aiohttp import web

FAILURE = """\
(EngineCore pid=7) ERROR 01-04 14:05:19 [core.py:1] Traceback (most recent call last):
(EngineCore pid=7) ERROR 01-04 14:05:19 [core.py:1] ValueError: No available memory for the cache blocks.
(APIServer pid=6) RuntimeError: Engine core initialization failed. See root cause above.
"""  # noqa: E501


@cache
def loaded():
    import transformers

    model = transformers.AutoModelForCausalLM.from_pretrained(options.model, dtype="float32")
    return model.requires_grad_(False), transformers.AutoTokenizer.from_pretrained(options.model)


def draw(body):
    import torch

    model, tokenizer = loaded()
    ids = []
    while len(ids) < body["max_tokens"]:
        logprobs = model(torch.tensor([body["prompt"] + ids])).logits[0, -1].log_softmax(-1)
        values, best = (column.tolist() for column in logprobs.topk(body["logprobs"] or 1))
        ids.append(best[0])
        top = {f"token_id:{id}": value for id, value in zip(best, values, strict=True)}
        yield best[0], values[0], top
        if best[0] in body["stop_token_ids"] or any(
            s in tokenizer.decode(ids) for s in body["stop"]
        ):
            break


def choice(body, drawn, finish):
    ids, values, tops = zip(*drawn, strict=True) if drawn else ((), (), ())
    columns = {
        "tokens": [f"token_id:{id}" for id in ids],
        "token_logprobs": values,
        "top_logprobs": tops,
    }
    return {
        "text": "",
        "token_ids": ids,
        "logprobs": body["logprobs"] and columns,
        "finish_reason": finish,
    }


async def models(request):
    return web.json_response(
        {"data": [{"id": options.served_model_name, "max_model_len": options.holds}]}
    )


async def complete(request):
    if request.headers.get("Authorization") != f"Bearer {os.environ['VLLM_API_KEY']}":
        return web.json_response({"error": "Unauthorized"}, status=401)
    if options.crash:
        print("torch.OutOfMemoryError: CUDA out of memory.", flush=True)
        os._exit(1)
    if options.hang:
        await asyncio.Event().wait()
    body = await request.json()
    drawn = list(draw(body))
    if not body.get("stream"):
        return web.json_response({"choices": [choice(body, drawn, "stop")]})
    chunks = [*(choice(body, [one], None) for one in drawn), choice(body, [], "stop")]
    events = "".join(f"data: {json.dumps({'choices': [chunk]})}\n\n" for chunk in chunks)
    return web.Response(text=events + "data: [DONE]\n\n", content_type="text/event-stream")


parser = argparse.ArgumentParser()
for name in ("serve", "model", "--host", "--served-model-name"):
    parser.add_argument(name)
parser.add_argument("--port", type=int)
parser.add_argument("--holds", type=int, default=1024)
for name in ("--fail", "--crash", "--hang"):
    parser.add_argument(name, action="store_true")
options, _ = parser.parse_known_args()

worker = subprocess.Popen([sys.executable, "-IS", "-c", "import time; time.sleep(600)"])
start = {"words": sys.argv[1:], "variables": dict(os.environ), "pids": [os.getpid(), worker.pid]}
with open(os.environ["STAND_IN_STARTS"], "a") as starts:  # noqa: PTH123
    print(json.dumps(start | {"time": time.time()}), file=starts)
if options.fail:
    sys.exit(FAILURE)
app = web.Application()
app.add_routes([web.get("/v1/models", models), web.post("/v1/completions", complete)])
web.run_app(app, host=options.host, port=options.port, shutdown_timeout=0.01)
