"""A model's files: found, checked and identified without touching the weights, then loaded."""

import copy
import hashlib
import json
import logging
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import huggingface_hub as hub
import torch
import transformers
from huggingface_hub import errors as hub_errors
from transformers.utils.logging import set_tqdm_hook
lazy from mistral_common.integrations.chat_templates import chat_templates

from mad_eval.errors import MadError
from mad_eval.records import digest

log = logging.getLogger(__name__)

_WEIGHTS = (
    "model.safetensors",
    "model.safetensors.index.json",
    "pytorch_model.bin",
    "pytorch_model.bin.index.json",
)
_MODEL_FILES = {".safetensors", ".bin", ".json", ".jinja", ".txt", ".model", ".tiktoken", ".py"}
_LARGE_FILE = 64 * 2**20
_LOADING = threading.Lock()
"""transformers changes global state as it loads, and each device has a thread."""


def identify(model: str, revision: str | None) -> str:
    """A hub model's commit, or a hash of a folder's contents."""
    folder = Path(model).expanduser()
    if folder.is_dir():
        if not (folder / "config.json").exists():
            raise MadError(f"{model}: no config.json here; give a folder made by save_pretrained")
        files = sorted(file for file in folder.iterdir() if file.suffix in _MODEL_FILES)
        return digest([(file.name, _file_hash(file)) for file in files if file.is_file()])
    with _explained(model):
        return Path(hub.hf_hub_download(model, "config.json", revision=revision)).parent.name


def _file_hash(file: Path) -> str:
    """A large file is read once. Its change time, which no copying tool can set, guards that."""
    stat = file.stat()
    memo = None
    if stat.st_size > _LARGE_FILE:
        stamp = digest(str(file.resolve()), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
        with suppress(OSError):
            memo = hub.cached_assets_path("mad-eval", "hashes") / stamp
            if known := memo.read_text():
                return known
        log.info("Reading %s once, to tell it from other weights", file)
    with file.open("rb") as stream:
        found = hashlib.file_digest(stream, "sha256").hexdigest()
    if memo:
        with suppress(OSError):
            memo.write_text(found)
    return found


class Checkpoint:
    def __init__(self, name: str, identity: str, trust_remote_code: bool) -> None:
        self.name = name
        self.identity = identity
        folder = Path(name).expanduser()
        self._on_hub = not folder.is_dir()
        self.source = name if self._on_hub else str(folder.resolve())
        self._options: dict[str, Any] = {"trust_remote_code": trust_remote_code}
        self.revision = identity if self._on_hub else None
        if self._on_hub:
            self._options["revision"] = identity
        with _explained(name):
            self.config = transformers.AutoConfig.from_pretrained(self.source, **self._options)
            with torch.device("meta"):
                outline = self._loader.from_config(
                    copy.deepcopy(self.config), trust_remote_code=trust_remote_code
                )
            self.parameters = _text_parameters(outline)
            self.matrices = {tuple(p.shape) for p in outline.parameters() if p.ndim > 1}
            self.has_own_code = not type(outline).__module__.startswith("transformers.models.")
            self.tokenizer = self._tokenizer()
            self.generation = self._generation_config()
        if not self._on_hub or hub.is_offline_mode():
            self._check_weights(folder)

    @property
    def context(self) -> int:
        """As the harness finds it for `--model hf`."""
        text = self.config.get_text_config()
        for name in ("n_positions", "max_position_embeddings", "n_ctx"):
            if length := getattr(text, name, None):
                return length
        length = self.tokenizer.model_max_length
        return length if length < 10**9 else 2048

    def size(self, dtype: torch.dtype) -> int:
        """The weights' bytes once loaded."""
        # int8 has scales beside its weights, and leaves the embedding in bfloat16.
        each = 1.3 if dtype == torch.int8 else dtype.itemsize
        if quantised := getattr(self.config, "quantization_config", None):
            is_four = re.search(r"bits': 4|4bit': True|fp4", str(quantised))
            each = 0.6 if is_four else 1.1
        return int(self.parameters * each)

    def load(self, dtype: torch.dtype, device: torch.device) -> Any:
        with _LOADING, _explained(self.name), _no_loading_bar():
            if self._on_hub:
                self._download()
            loaded: Any = self._loader.from_pretrained(
                self.source,
                dtype=dtype,
                device_map=None if device.type == "cpu" else device,
                output_loading_info=True,
                **self._options,
            )
        model, report = loaded
        if missing := sorted(report["missing_keys"]):
            raise MadError(
                f"{self.name}: its files lack {len(missing)} weights, such as {missing[0]}, which "
                "would be random; use a whole text-generation checkpoint"
            )
        return model.eval().requires_grad_(False)

    @property
    def _loader(self) -> Any:
        """Mistral 3 comes only with its vision tower."""
        kind = type(self.config)
        is_text = kind in transformers.MODEL_FOR_CAUSAL_LM_MAPPING
        if not is_text and kind in transformers.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING:
            return transformers.AutoModelForImageTextToText
        return transformers.AutoModelForCausalLM

    def _tokenizer(self) -> Any:
        """Never mistral-common's own, which has no template and cannot encode a template's text."""
        options = self._options | {"mistral_format": False}
        tokenizer: Any = transformers.AutoTokenizer.from_pretrained(self.source, **options)
        vocabulary = Path(getattr(tokenizer, "vocab_file", None) or "none")
        if vocabulary.name == "tekken.json" and not tokenizer.chat_template:
            tokenizer.chat_template = chat_templates.convert_tokenizer_to_chat_template(vocabulary)
            tokenizer.add_special_tokens({"bos_token": "<s>", "eos_token": "</s>"})
            tokenizer.add_bos_token = True
        return tokenizer

    def _generation_config(self) -> Any:
        try:
            return transformers.GenerationConfig.from_pretrained(
                self.source, revision=self._options.get("revision", "main")
            )
        except OSError:
            return transformers.GenerationConfig.from_model_config(self.config)

    def _check_weights(self, folder: Path) -> None:
        if self._on_hub:
            folder = self._fetch("config.json").parent
        if not any((folder / name).exists() for name in _WEIGHTS):
            raise MadError(f"{self.name}: no weights in {folder}; download or save them first")

    def _download(self) -> None:
        """transformers fetches shards on threads that Python waits for at exit, even on Ctrl-C."""
        with suppress(hub_errors.EntryNotFoundError):
            index = json.loads(self._fetch(_WEIGHTS[1]).read_bytes())
            for shard in sorted(set(index["weight_map"].values())):
                self._fetch(shard)

    def _fetch(self, file: str) -> Path:
        return Path(hub.hf_hub_download(self.name, file, revision=self.identity))


def _text_parameters(model: Any) -> int:
    """Those that text passes through, and so cost FLOPs."""
    named = model.named_parameters()
    return sum(p.numel() for name, p in named if not re.search("vision|visual|multi_modal", name))


@contextmanager
def _no_loading_bar() -> Iterator[None]:
    """It would break into the run's own bar. Downloads keep theirs, which are the hub's."""
    previous = set_tqdm_hook(lambda bar, args, options: bar(*args, **options | {"disable": True}))
    try:
        yield
    finally:
        set_tqdm_hook(previous)


@contextmanager
def _explained(model: str) -> Iterator[None]:
    """Turn the libraries' paragraphs into one line."""
    try:
        yield
    except Exception as error:
        raise MadError(f"{model}: {_explain(error, model)}") from error


def _explain(error: Exception, model: str) -> str:
    match error.__cause__ if isinstance(error.__cause__, hub_errors.HfHubHTTPError) else error:
        case hub_errors.GatedRepoError():
            return (
                f"this repository is gated; ask for access at https://huggingface.co/{model}, "
                "then set HF_TOKEN or run `hf auth login`"
            )
        case hub_errors.RepositoryNotFoundError() | hub_errors.HFValidationError():
            return "no such folder or hub model; check the name, or set HF_TOKEN if it is private"
        case hub_errors.RevisionNotFoundError():
            return "no such revision; give a branch, tag or commit of this repository"
        case hub_errors.LocalEntryNotFoundError():
            return (
                "not a folder, not downloaded, and the hub cannot be reached; check the name, or "
                f"run `hf download {model}` where there is a network"
            )
        case hub_errors.RemoteEntryNotFoundError():
            return "no config.json in this repository; give a transformers model, or NAME@URL"
    if "trust_remote_code" in str(error):
        return "it runs code of its own; if you trust that code, pass trust_remote_code=true"
    cause = (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".")
    return f"cannot be loaded as a text-generation model ({cause}); check its files"
