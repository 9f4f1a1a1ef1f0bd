"""The app's own dark and light themes."""

from textual.theme import Theme

_SERIES = (
    ("#8fb6ff", "#2458c5"),
    ("#4fd1c5", "#0b7670"),
    ("#c9a0ff", "#7d3cc8"),
    ("#f2c063", "#946000"),
    ("#ff9fd6", "#b5267e"),
    ("#c5d86d", "#647400"),
    ("#ffa56b", "#b84a0c"),
    ("#b4bfd0", "#4d596e"),
)
"""On a dark ground, and on a light one."""


def _variables(key: str, cursor: str, resting: str, line: str, muted: str) -> dict[str, str]:
    return {
        "footer-key-foreground": key,
        "block-cursor-background": cursor,
        "block-cursor-blurred-background": resting,
        "block-cursor-text-style": "none",
        "input-selection-background": cursor,
        "border-blurred": line,
        "text-muted": muted,
        "scrollbar": line,
        "scrollbar-hover": muted,
        "scrollbar-active": key,
        "scrollbar-background": resting,
        "scrollbar-background-hover": resting,
        "scrollbar-background-active": resting,
    }


DARK = Theme(
    name="mad-dark",
    primary="#7aa7ff",
    secondary="#4fd1c5",
    accent="#c9a0ff",
    success="#5fd38d",
    warning="#f2c063",
    error="#ff7b86",
    foreground="#dde2ee",
    background="#12151d",
    surface="#1b202c",
    panel="#252c3b",
    variables=_variables("#7aa7ff", "#2c4170", "#252c3b", "#39425a", "#8d97ad")
    | {"block-cursor-foreground": "#ffffff"},
)
LIGHT = Theme(
    name="mad-light",
    primary="#2458c5",
    secondary="#0b7f78",
    accent="#7d3cc8",
    success="#17803d",
    warning="#a56200",
    error="#c62838",
    foreground="#1f2533",
    background="#fbfbf9",
    surface="#eff1f4",
    panel="#e2e6ed",
    dark=False,
    variables=_variables("#2458c5", "#cddcfb", "#e2e6ed", "#bfc6d4", "#616b80")
    | {"block-cursor-foreground": "#10141d"},
)


def series_variables(dark: bool) -> dict[str, str]:
    """For any theme. None is the green of a right answer or the red of a wrong one."""
    return {f"series-{place}": pair[not dark] for place, pair in enumerate(_SERIES)}


def colour_of(place: int) -> str:
    """Tells seats apart, and the runs of a comparison. A number or letter always goes with it."""
    return f"$series-{place % len(_SERIES)}"
