"""Templates to HTML, and figures to images inside it."""

import base64
import io
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jinja2
import matplotlib as mpl
import pandas as pd
from matplotlib.figure import Figure

from renalis._util.version import __version__


def svg(
    draw: Callable[..., object], size: tuple[float, float], frame: tuple[float, float, float, float] | None = None
) -> bytes:
    """Draw off screen. A fixed `frame` for the axes saves laying the figure out, which doubles the time."""
    figure = Figure(size, layout=None if frame else "constrained")
    draw(ax=figure.add_axes(frame) if frame else figure.add_subplot())
    image = io.BytesIO()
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


def write_page(path: Path, template: str, **content: Any) -> None:
    """Fill a template; all text in `content` is escaped."""
    path.write_text(_TEMPLATES.get_template(template).render(version=__version__, **content), encoding="utf-8")
