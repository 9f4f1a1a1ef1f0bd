"""The work that `benchmarks.speed` times."""

from dataclasses import dataclass

SMALLEST = "HuggingFaceTB/SmolLM2-135M-Instruct"
SMOL = "HuggingFaceTB/SmolLM2-360M-Instruct"
LARGE_SMOL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
OLMO = "allenai/OLMo-2-0425-1B-Instruct"
THINKER = "HuggingFaceTB/SmolLM3-3B"
SUBJECTS = ("mmlu_astronomy", "mmlu_high_school_psychology")


@dataclass(frozen=True)
class Row:
    name: str
    title: str
    questions: int
    max_tokens: int
    first: int = 0
    """The first question's place in each task's test set."""
    tasks: tuple[str, ...] = ("gsm8k",)
    shots: int = 0
    models: tuple[str, ...] = (SMOL,)
    think_tokens: int = 0
    agents: int = 3
    rounds: int = 2
    stop: str = "never"
    methods: tuple[str, ...] = ("mad",)
    ways: tuple[str, ...] = ("ours", "padded", "llama", "vllm")
    loading: bool = False
    """Time everything from making the model, where other rows start with its weights loaded."""


FIVE = ("mad_single", "mad_reflect", "mad_majority", "mad", "mad_down")
ROWS = (
    Row("debate", "Zero-shot GSM8K", 16, 160),
    Row("five-shot", "Stock 5-shot `gsm8k`", 6, 96, shots=5),
    Row("mmlu", "`mmlu`, zero-shot", 12, 64, tasks=SUBJECTS),
    Row("mmlu-shots", "`mmlu`, 5-shot", 8, 64, tasks=SUBJECTS, shots=5),
    Row("panel", "A mixed panel", 8, 64, 100, models=(OLMO, LARGE_SMOL, SMOL)),
    Row("long", "5 agents, 4 rounds", 4, 64, agents=5, rounds=4),
    Row("methods", "Five methods", 8, 96, stop="consensus", methods=FIVE),
    Row("one", "One question", 1, 160),
    Row(
        "single",
        "`mad_single`",
        16,
        160,
        methods=("mad_single",),
        ways=("ours", "padded", "hf"),
    ),
    Row(
        "start",
        "Start-up, with loading",
        1,
        1,
        methods=("mad_single",),
        ways=("ours", "hf"),
        loading=True,
    ),
    Row("olmo", "OLMo-2-1B", 6, 64, 200, models=(OLMO,)),
    Row("large", "SmolLM2-1.7B", 6, 64, 300, models=(LARGE_SMOL,)),
    Row("thinking", "SmolLM3-3B, thinking", 2, 32, models=(THINKER,), think_tokens=64),
    Row("hundred", "Memory, SmolLM2-135M", 100, 4, models=(SMALLEST,), ways=("ours",)),
    Row("thousand", "Memory, SmolLM2-135M", 1000, 4, models=(SMALLEST,), ways=("ours",)),
)


@dataclass
class Measure:
    seconds: float = 0.0
    read: int = 0
    written: int = 0
    """Both count only turns that were generated, not those found in a store."""
    peak_bytes: int = 0
    matrix_flops: float = 0.0
    """Of the weights' products for the tokens really computed. Only we report it."""
