"""Templates to HTML, and figures to images inside it."""

import base64
import io
import re
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from renalis._data.tissues import in_words
from renalis._util.version import __version__
from renalis.report._cards import percent


def svg(draw: Callable[..., object], size: tuple[float, float], stem: Path | None = None) -> bytes:
    """Draw off screen; with a `stem`, also to a PDF and a PNG file."""
    import matplotlib as mpl
    from matplotlib.figure import Figure

    figure, image = Figure(size, layout="constrained"), io.BytesIO()
    draw(ax=figure.add_subplot())
    with mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": "renalis"}):
        figure.savefig(image, format="svg", metadata={"Date": None})
    if stem:
        figure.set_layout_engine("none")  # laying it out anew would double the time
        with mpl.rc_context({"pdf.fonttype": 42}):  # text that journals can edit
            figure.savefig(f"{stem}.pdf", metadata={"CreationDate": None})
        figure.savefig(f"{stem}.png", dpi=300, pil_kwargs={"compress_level": 1})
    return image.getvalue()


def file_names(names: Iterable[str]) -> list[str]:
    """For users' text, names that are safe, and unique even where case is ignored."""
    taken: dict[str, str] = {}
    for text in names:
        name = stem = re.sub(r"[^\w.-]", "_", text, flags=re.ASCII).lstrip(".-")[:100] or "sample"
        copies = 1
        while name.lower() in taken:
            copies += 1
            name = f"{stem}_{copies}"
        taken[name.lower()] = name
    return list(taken.values())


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
_TEMPLATES.filters |= {"chance": percent, "total": Counter.total, "in_words": in_words}
_TEMPLATES.filters["image"] = lambda image: f"data:image/svg+xml;base64,{base64.b64encode(image).decode()}"


def render(template: str, **content: Any) -> str:
    """Fill a template; all text in `content` is escaped."""
    return _TEMPLATES.get_template(template).render(version=__version__, **content)


def write_page(path: Path, template: str, **content: Any) -> None:
    """The same, to a file."""
    path.write_text(render(template, **content), encoding="utf-8")
