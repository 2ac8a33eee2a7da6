"""One self-contained HTML page: the table, error against distance, and the best and worst frames."""

from base64 import b64encode
from html import escape

import numpy as np

from thermal_depth.evaluation.scoring import DISTANCES, EXAMPLES, Evaluation, Example
from thermal_depth.evaluation.tables import HEADER
from thermal_depth.imaging.preview import encode

STYLE = """
body { font: 15px system-ui, sans-serif; max-width: 1000px; margin: 2em auto; padding: 0 1em; color: #1c2024 }
table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums }
td, th { padding: .3em .6em; border-bottom: 1px solid #dde; text-align: left; overflow-wrap: anywhere }
th, td:not(:first-child) { white-space: nowrap }
.bar { display: inline-block; height: .8em; background: #3b6fd4; margin-right: .5em }
figure { margin: 0 0 1em } img { max-width: 100% } figcaption, small { color: #556 }
"""
BAR_LENGTH = 420  # pixels, for the largest error on the page


def report(title: str, rows: list[list[str]], evaluations: list[Evaluation]) -> str:
    largest = max(np.max(each.errors[0] / np.maximum(each.errors[1], 1)) for each in evaluations) or 1
    return (
        f'<!doctype html><html lang="en"><meta charset="utf-8"><title>{escape(title)}</title><style>{STYLE}</style>'
        f"<h1>{escape(title)}</h1>{_table(HEADER, [list(map(escape, row)) for row in rows])}"
        "<p><small>Means over frames, on the measured pixels that got an answer; coverage is their share.</small></p>"
        + "".join(_section(each, largest) for each in evaluations)
        + "</html>"
    )


def _table(header: list[str], rows: list[list[str]]) -> str:
    body = "".join(f"<tr><td>{'</td><td>'.join(row)}</td></tr>" for row in rows)
    return f"<table><tr><th>{'</th><th>'.join(header)}</th></tr>{body}</table>"


def _section(evaluation: Evaluation, largest: float) -> str:
    by_distance = [
        [
            f"{near:g} to {far:g} m",
            f'<span class="bar" style="width:{BAR_LENGTH * total / count / largest:.0f}px"></span>{total / count:.3f}',
            f"{count / evaluation.errors[1].sum():.1%}",
        ]
        for near, far, total, count in zip(DISTANCES[:-1], DISTANCES[1:], *evaluation.errors, strict=True)
        if count
    ]
    return (
        f"<h2>{escape(evaluation.model)}, alignment: {evaluation.alignment}</h2><h3>Error against distance</h3>"
        + _table(["true distance", "AbsRel", "share of pixels"], by_distance)
        + "<h3>Best frames</h3>"
        + "".join(map(_figure, evaluation.examples[:EXAMPLES]))
        + "<h3>Worst frames</h3>"
        + "".join(map(_figure, evaluation.examples[::-1][:EXAMPLES]))
    )


def _figure(example: Example) -> str:
    data, caption = b64encode(encode(example.picture, ".jpg")).decode(), escape(example.name)
    return (
        f'<figure><img alt="input, depth and truth" src="data:image/jpeg;base64,{data}">'
        f"<figcaption>{caption}: AbsRel {example.abs_rel:.3f}</figcaption></figure>"
    )
