"""The look that all plots share."""

from collections.abc import Iterable
from itertools import cycle
from typing import TYPE_CHECKING, Any

import pandas as pd

from renalis._data.genes import symbols

if TYPE_CHECKING:  # the reports take the colours, and need not wait for matplotlib
    from matplotlib.axes import Axes

# Okabe and Ito's colours, which people with any common colour blindness can tell apart.
_PALETTE = ("#0072B2", "#D55E00", "#009E73", "#E69F00", "#56B4E9", "#CC79A7", "black")
BLUE, VERMILION, GREEN, ORANGE, SKY, PURPLE, _ = _PALETTE
GREY, PALE = "#777777", "#CCCCCC"
_FIXED = {
    "Alive": BLUE, "Dead": VERMILION,
    "low": BLUE, "intermediate": ORANGE, "high": VERMILION,
    "early": BLUE, "late": VERMILION, "normal": GREEN,
    "I": BLUE, "II": GREEN, "III": VERMILION, "IV": PURPLE,
}  # fmt: skip


def colours(names: Iterable[str]) -> dict[str, str]:
    """A colour per class; stages keep theirs from plot to plot."""
    names = list(names)
    taken = {_FIXED[name] for name in names if name in _FIXED}
    free = cycle([colour for colour in _PALETTE if colour not in taken])
    return {name: _FIXED.get(name) or next(free) for name in names}


def _once_colours_repeat(names: Iterable[str], styles: str | list[str]) -> dict[str, Any]:
    return {name: styles[at // len(_PALETTE) % len(styles)] for at, name in enumerate(names)}


def markers(names: Iterable[str]) -> dict[str, Any]:
    """A shape per class, which tells apart classes of one colour."""
    return _once_colours_repeat(names, "o^sDv")


def dashes(names: Iterable[str]) -> dict[str, Any]:
    """The same for lines."""
    return _once_colours_repeat(names, ["-", "--", "-.", ":"])


def legend(ax: "Axes", place: Any) -> "Axes":
    """A legend that shrinks as its entries grow in number."""
    count = len(ax.get_legend_handles_labels()[0])
    ax.legend(frameon=False, loc=place, fontsize=9 if count < 6 else 7 if count < 16 else 5, ncols=1 + count // 16)
    return ax


def literal(text: object) -> str:
    """Users' text, kept from being read as mathematics."""
    return str(text).replace("$", r"\$")


def axes(ax: "Axes | None", size: tuple[float, float] = (5, 4)) -> "Axes":
    """The given axes, or new ones."""
    if ax is None:
        import matplotlib.pyplot as plt

        ax = plt.figure(figsize=size, layout="constrained").add_subplot()
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def gene_rows(ax: "Axes | None", genes: Iterable[str]) -> "Axes":
    """Axes with a row for each gene, from the top, under its symbol if it has one."""
    names = symbols(pd.Index(genes))
    ax = axes(ax, (6, 1.2 + 0.25 * len(names)))
    ax.set_yticks(range(len(names)), map(literal, names), size=8)
    ax.set_ylim(len(names) - 0.5, -0.5)
    return ax
