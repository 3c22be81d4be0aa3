"""One self-contained HTML page of headings, text, tables and plots. It has no script and no links."""

import base64
import io
import math
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from html import escape
from importlib.resources import files

from matplotlib import text as plot_text
from matplotlib.figure import Figure

from avatar.core.files.output import writing
from avatar.core.types import PathName

COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#666666")
"""Okabe and Ito's colours, which stay distinct for colour-blind readers."""
WIDTH = 10.0
"""The inches of a figure that fills the page."""


@dataclass(frozen=True)
class Heading:
    """The start of a section."""

    text: str

    def html(self) -> str:
        """The block, with all text escaped."""
        return f"<h2>{escape(self.text)}</h2>"


@dataclass(frozen=True)
class Text:
    """A paragraph."""

    text: str

    def html(self) -> str:
        """The block, with all text escaped."""
        return f"<p>{escape(self.text)}</p>"


class Finding:
    """What a report found, with which it opens: one sentence, and then the details."""

    def __init__(self, main: str, *details: str) -> None:
        self.main, self.details = main, details

    def html(self) -> str:
        """The block, with all text escaped."""
        details = "".join(f"<li>{escape(detail)}</li>" for detail in self.details)
        return f'<div class="finding"><strong>{escape(self.main)}</strong><ul>{details}</ul></div>'


@dataclass(frozen=True)
class Terms:
    """Names, each with its meaning or its value."""

    meanings: Mapping[str, str]

    def html(self) -> str:
        """The block, with all text escaped."""
        pairs = (f"<dt>{escape(term)}</dt><dd>{escape(text)}</dd>\n" for term, text in self.meanings.items())
        return f"<dl>{''.join(pairs)}</dl>"


@dataclass(frozen=True)
class ReportTable:
    """Rows of text and numbers. Floats get two decimals, and NaN a dash."""

    header: Sequence[str]
    rows: Sequence[tuple]

    def html(self) -> str:
        """The block, with all text escaped."""
        first = self.rows[0] if self.rows else self.header
        head = "".join(
            f"<th{_kind(value)}>{escape(name)}</th>" for name, value in zip(self.header, first, strict=True)
        )
        body = "".join(f"<tr>{''.join(map(_cell, row))}</tr>\n" for row in self.rows)
        return f'<div class="wide"><table><thead><tr>{head}</tr></thead>\n<tbody>{body}</tbody></table></div>'


@dataclass(frozen=True)
class Plot:
    """A Matplotlib figure, which is embedded as a picture."""

    figure: Figure
    caption: str = ""

    def html(self) -> str:
        """The block, with all text escaped."""
        for label in self.figure.findobj(plot_text.Text):
            label.set_parse_math(False)  # A `$` in someone's file name is not a formula.
        for axes in self.figure.axes:
            if axes.name == "rectilinear":
                axes.spines[["top", "right"]].set_visible(False)
        picture = io.BytesIO()
        with warnings.catch_warnings():
            warnings.filterwarnings(
                "ignore", "Glyph .* missing"
            )  # For a name in a script that the font lacks.
            self.figure.savefig(picture, format="png", dpi=150)
        source, caption = base64.b64encode(picture.getvalue()).decode(), escape(self.caption)
        image = f'<img alt="{caption}" src="data:image/png;base64,{source}">'
        return f"<figure>{image}<figcaption>{caption}</figcaption></figure>"


Block = Heading | Text | Finding | Terms | ReportTable | Plot


def figure(width: float = WIDTH, height: float = 3.5) -> Figure:
    """An empty figure, in inches. It needs no display."""
    return Figure(figsize=(width, height), layout="constrained")


def write_report(path: PathName, title: str, blocks: Iterable[Block]) -> None:
    """Write the page, whole or not at all."""
    style = files("avatar.reports").joinpath("page.css").read_text(encoding="utf-8")
    lines = [
        '<!doctype html><html lang="en"><head><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{escape(title)}</title><style>{style}</style></head>",
        f"<body><h1>{escape(title)}</h1>",
        *(block.html() for block in blocks),
        "</body></html>\n",
    ]
    with writing(path) as temporary:
        temporary.write_text("\n".join(lines), encoding="utf-8", errors="replace")


def _cell(value: object) -> str:
    text = str(value)
    if isinstance(value, float):
        text = "\N{EN DASH}" if math.isnan(value) else f"{value:.2f}"
    return f"<td{_kind(value)}>{escape(text)}</td>"


def _kind(value: object) -> str:
    """Words go to the left of their column, and numbers to the right."""
    return ' class="words"' * (isinstance(value, str) and not value.lstrip("-").isdecimal())
