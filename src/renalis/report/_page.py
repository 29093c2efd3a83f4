"""Templates to HTML, and figures to images inside it."""

import base64
import io
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from renalis._util.version import __version__


def svg(draw: Callable[..., object], size: tuple[float, float]) -> bytes:
    """Draw off screen."""
    import matplotlib as mpl
    from matplotlib.figure import Figure

    figure, image = Figure(size, layout="constrained"), io.BytesIO()
    draw(ax=figure.add_subplot())
    with mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": "renalis"}):
        figure.savefig(image, format="svg", metadata={"Date": None})
    return image.getvalue()


def _cell(value: object) -> str:
    if pd.isna(value):
        return "\N{EN DASH}"
    if isinstance(value, float):
        return f"{value:.1e}" if 0 < value < 1e-3 else f"{value:.3f}"
    return str(value)


_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("renalis.report"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
)
_TEMPLATES.filters["cell"] = _cell
_TEMPLATES.filters["share"] = lambda value: _cell(value) if pd.isna(value) else f"{value:.2f}"
_TEMPLATES.filters["percent"] = lambda value: _cell(value) if pd.isna(value) else f"{value:.0%}"
_TEMPLATES.filters["most_probable"] = lambda row, classes: sorted(classes, key=lambda name: -row[f"p_{name}"])
_TEMPLATES.filters["image"] = lambda image: f"data:image/svg+xml;base64,{base64.b64encode(image).decode()}"


def render(template: str, **content: Any) -> str:
    """Fill a template; all text in `content` is escaped."""
    return _TEMPLATES.get_template(template).render(version=__version__, **content)


def write_page(path: Path, template: str, **content: Any) -> None:
    """The same, to a file."""
    path.write_text(render(template, **content), encoding="utf-8")
