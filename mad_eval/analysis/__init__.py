"""Numbers worked out from the store. The CLI and the TUI compute none of their own.

Each name's module loads when it is first asked for, so that listing runs waits for no SciPy.
"""

lazy from mad_eval.analysis.comparison import compare
lazy from mad_eval.analysis.debates import list_debates
lazy from mad_eval.analysis.listing import list_runs
lazy from mad_eval.analysis.loaded import load_run
lazy from mad_eval.analysis.pairing import disagreements
lazy from mad_eval.analysis.rounds import dynamics
lazy from mad_eval.analysis.summary import summarize
lazy from mad_eval.analysis.thresholds import gate_curve
lazy from mad_eval.analysis.transcripts import transcript
lazy from mad_eval.analysis.votes import vote_curve

__all__ = [
    "compare",
    "disagreements",
    "dynamics",
    "gate_curve",
    "list_debates",
    "list_runs",
    "load_run",
    "summarize",
    "transcript",
    "vote_curve",
]
