"""What the vignettes share: where their figures go, and the switch to the papers' full cohorts."""

import os
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd

OUTPUT = Path(os.environ.get("RENALIS_VIGNETTE_OUTPUT", Path(__file__).parent / "output"))
FROM_GDC = bool(os.environ.get("RENALIS_VIGNETTE_GDC"))

pd.set_option("display.width", 130, "display.max_columns", 20, "display.precision", 3)


def save(name):
    OUTPUT.mkdir(parents=True, exist_ok=True)
    plt.savefig(OUTPUT / f"{name}.png", dpi=110, bbox_inches="tight")


def panels(count, width=4.3, height=4):
    return plt.subplots(1, count, figsize=(width * count, height), layout="constrained")[1]
