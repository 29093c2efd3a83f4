"""The look that all plots share."""

from collections.abc import Iterable
from itertools import cycle

from matplotlib.axes import Axes

# Okabe and Ito's colours, which people with any common colour blindness can tell apart.
BLUE, VERMILION, GREEN, ORANGE, SKY, PURPLE, GREY = (
    "#0072B2",
    "#D55E00",
    "#009E73",
    "#E69F00",
    "#56B4E9",
    "#CC79A7",
    "#777777",
)
_FIXED = {
    "early": BLUE,
    "late": VERMILION,
    "normal": GREEN,
    "I": BLUE,
    "II": GREEN,
    "III": VERMILION,
    "IV": PURPLE,
}


def colours(names: Iterable[str]) -> dict[str, str]:
    """A colour per class; stages keep theirs from plot to plot."""
    names = list(names)
    taken = {_FIXED[name] for name in names if name in _FIXED}
    free = cycle([colour for colour in (BLUE, VERMILION, GREEN, ORANGE, SKY, PURPLE, "black") if colour not in taken])
    return {name: _FIXED.get(name) or next(free) for name in names}


def literal(text: object) -> str:
    """Users' text, kept from being read as mathematics."""
    return str(text).replace("$", r"\$")


def axes(ax: Axes | None, size: tuple[float, float] = (5, 4)) -> Axes:
    """The given axes, or new ones."""
    if ax is None:
        import matplotlib.pyplot as plt

        ax = plt.figure(figsize=size, layout="constrained").add_subplot()
    ax.spines[["top", "right"]].set_visible(False)
    return ax
