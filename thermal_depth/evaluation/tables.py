"""Results as rows of text."""

from thermal_depth.evaluation.metrics import HEADINGS
from thermal_depth.evaluation.scoring import Evaluation

HEADER = ["model", "condition", "alignment", *HEADINGS]


def measured_rows(evaluations: list[Evaluation]) -> list[list[str]]:
    return [
        [evaluation.model, condition, alignment, *(f"{figure:.3f}" for figure in metrics)]
        for evaluation in evaluations
        for (condition, alignment), metrics in evaluation.rows().items()
    ]


def published_row(method: str, condition: str, alignment: str, figures: dict[str, float]) -> list[str]:
    return [f"{method} (published)", condition, alignment, *(str(figures.get(name, "-")) for name in HEADINGS)]


def as_text(rows: list[list[str]]) -> str:
    rows = [HEADER, *rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip() for row in rows
    )
