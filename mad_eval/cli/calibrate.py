"""`mad-eval calibrate`"""

from pathlib import Path

from mad_eval.cli.shared import Required, Several, Shared
from mad_eval.errors import MadError
from mad_eval.report.files import writing
from mad_eval.store import Store
lazy from mad_eval.calibration import calibrate
lazy from mad_eval.calibration.figure import images
lazy from mad_eval.calibration.tables import calibration_text


def run(
    *runs: Required,
    test: Several = (),
    gate: str = "fitted",
    budget: float = 0.4,
    size: int = 3,
    out: str | None = None,
    figure: str | None = None,
    shared: Shared,
) -> None:
    """
    Args:
        runs: To fit on: an ungated debate, and any others.
        test: Report on these runs, which must hold other questions.
        gate: The gate to fit a threshold for. By default fitted.
        budget: As a share of the ungated debate's cost. By default 0.4.
        size: Of the panels to rank. By default 3.
        out: Write a panel file, FILE.yaml.
        figure: Draw the gates' curves, as FILE.png or FILE.pdf.
    """
    kind = Path(figure or "").suffix[1:].lower()
    if figure and kind not in ("png", "pdf"):
        raise MadError(f"--figure {figure}: need a name that ends in .png or .pdf")
    with Store(shared.store) as store:
        found = calibrate(store, runs, test, gate, budget, size)
    if out:
        if found.panel_file is None:
            raise MadError(f"no panel file to write: {found.problem}")
        with writing(out) as file:
            file.write(found.panel_file)
    if figure:
        with writing(figure) as file:
            file.buffer.write(images(found)[kind])
    shared.print(found, calibration_text)
