"""Where the parts of a dendrogram stand, for matplotlib and for the reports' own drawings."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from anndata import AnnData

from renalis._core.clustering.trees import members
from renalis._data.results import stored_result
from renalis.pl._style import GREY, colours


class Leaf(NamedTuple):
    """A sample's label."""

    text: str
    colour: str = "black"
    weight: str = "normal"


def _leaves(adata: AnnData, samples: list[str]) -> list[Leaf]:
    if not {"stage", "correlation", "role"} <= set(adata.obs.columns):
        return list(map(Leaf, samples))
    obs = adata.obs.loc[samples]
    colour = colours(obs["stage"].dropna().unique())
    leaves = []
    for name, stage, correlation, role in zip(samples, obs["stage"], obs["correlation"], obs["role"], strict=True):
        if role == "patient":
            leaves.append(Leaf(name, weight="bold"))
        else:
            text = f"Stage {stage}, r = {correlation:.2f} ({name}{', nearest' if role == 'nearest' else ''})"
            leaves.append(Leaf(text, colour.get(stage, GREY), "bold" if role == "nearest" else "normal"))
    return leaves


@dataclass(frozen=True)
class TreeLayout:
    """Points are a height and a row. `leaves` run from the top, and `branches` are merges x 4 corners x points."""

    leaves: list[Leaf]
    branches: np.ndarray
    supports: dict[str, list[tuple[float, float, str]]]  # AU and BP: each merge's point and percentage
    height: float
    caption: str

    @classmethod
    def of(cls, adata: AnnData, key: str | None = None) -> Self:
        """For the result of `tl.bootstrap_cluster`."""
        result = stored_result(adata, "bootstrap_cluster", key)
        tree, samples = np.asarray(result["linkage"]), list(result["samples"])
        order, merged = members(tree)[-1], tree[:, :2].astype(int)
        row = np.concatenate([np.argsort(order), np.zeros(len(tree))])
        height = np.concatenate([np.zeros(len(samples)), tree[:, 2]])
        for node, pair in enumerate(merged.tolist(), start=len(samples)):
            row[node] = (row[pair[0]] + row[pair[1]]) / 2
        nodes, (a, b) = np.arange(len(samples), len(row)), merged.T
        branches = np.array([height[[a, nodes, nodes, b]], row[[a, a, b, b]]]).T
        supports = {
            measure: [
                (height[node], row[node], f"{100 * value:.0f}")
                for node, value in zip(nodes[:-1], result["edges"][measure].to_numpy()[:-1], strict=True)
                if np.isfinite(value)
            ]
            for measure in ("au", "bp")
        }
        caption = f"Height ({result['params']['metric']}, {result['params']['linkage']})"
        return cls(
            _leaves(adata, [samples[leaf] for leaf in order]), branches, supports, 1.06 * height.max() or 1, caption
        )
