"""The report of a model's calls."""

import re
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

import pandas as pd
from anndata import AnnData

from renalis import pl
from renalis._util.files import StrPath, staged
from renalis._util.messages import progress
from renalis.models._stage import StageClassifier
from renalis.pl._dendrogram import dendrogram_size
from renalis.report._page import svg, write_page


def _draw(tree: AnnData) -> bytes:
    width, height = dendrogram_size(tree.n_obs)
    labels = 1.9 + 0.075 * max(map(len, tree.obs_names[:-1]))
    labels = max(labels, 0.2 + 0.085 * len(tree.obs_names[-1]))
    total = width - 2.4 + labels
    frame = (0.15 / total, 0.55 / height, (width - 2.55) / total, 1 - 0.65 / height)
    return svg(lambda ax: pl.dendrogram(tree, ax=ax), (total, height), frame)


def _write_images(images: Mapping[str, bytes], folder: Path) -> None:
    """A file per sample, under a name that is safe and unique even where case is ignored."""
    taken = set()
    for sample, image in images.items():
        name = stem = re.sub(r"[^\w.-]", "_", sample, flags=re.ASCII).lstrip(".-")[:100] or "sample"
        copies = 1
        while name.lower() in taken:
            copies += 1
            name = f"{stem}_{copies}"
        taken.add(name.lower())
        (folder / f"{name}.svg").write_bytes(image)


def predictions(
    table: pd.DataFrame,
    model: StageClassifier,
    path: StrPath,
    *,
    trees: Mapping[str, AnnData] | None = None,
    dendrogram_folder: StrPath | None = None,
    title: str = "Stage calls",
    summary: Sequence[str] = (),
    maps: Mapping[str, AnnData] | None = None,
) -> None:
    """Write the calls, each patient's dendrogram and the model behind them as one HTML file.

    Parameters
    ----------
    table, trees
        From ``model.predict``, with any further columns, and from ``model.dendrograms``.
    dendrogram_folder
        Also write each dendrogram there as an SVG file.
    summary
        Paragraphs to open with.
    maps
        Captions with the samples to draw under them, after `pp.stage_labels` and `tl.mds`.
    """
    images = {sample: _draw(tree) for sample, tree in progress(list((trees or {}).items()), "Drawing")}
    figures = {
        caption: svg(partial(lambda samples, ax: pl.mds(samples, "stage_group", ax=ax), samples), (4.4, 3.6))
        for caption, samples in (maps or {}).items()
    }
    with staged(path) as draft:
        write_page(
            draft,
            "predictions.html",
            title=title,
            summary=summary,
            table=table,
            model=model,
            images=images,
            figures=figures,
        )
        if dendrogram_folder is not None:
            with staged(dendrogram_folder, folder=True) as folder:
                _write_images(images, folder)
