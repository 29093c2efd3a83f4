"""The ready models' recipes, run on full cohorts from the GDC."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import anndata
import pandas as pd
from anndata import AnnData

from renalis._data.slots import column
from renalis._data.survival import DAYS_PER_YEAR
from renalis._data.tissues import CANCER_NAMES, KIDNEY_PROJECTS
from renalis._profile.cards import as_markdown, measured_card
from renalis._util.errors import InputError
from renalis._util.files import StrPath, atomic_write, check_writable
from renalis._util.messages import info
from renalis._util.version import __version__
from renalis.io.gdc.fetch import fetch_tcga
from renalis.models._load import load
from renalis.models._ready import KIDNEY_RECIPES, ORIGIN_RECIPE, Recipe
from renalis.models.ready import ORIGIN


def _coding_tpm(project: str, options: Mapping[str, Any]) -> AnnData:
    """One assay of the genes that every pipeline reports: an eighteenth of what the GDC's files hold."""
    whole = fetch_tcga(project, unit="tpm", **options)
    coding = (whole.var["gene_type"] == "protein_coding").to_numpy()
    return AnnData(whole.X[:, coding], whole.obs, whole.var[coding], {"unit": "tpm", "gdc": whole.uns["gdc"]})


def _fetched(projects: Sequence[str], options: Mapping[str, Any]) -> tuple[AnnData, str]:
    """The projects as one cohort, and its source in words."""
    parts = [_coding_tpm(project, options) for project in projects]
    releases = "; ".join(sorted({part.uns["gdc"]["data_release"] for part in parts}))
    obs = anndata.concat([part[:, :0] for part in parts], join="outer").obs
    cohort = anndata.concat(parts, merge="first", uns_merge="same")
    # The GDC counts age in days.
    days = column(obs, "age_at_diagnosis", "obs").astype(object)
    cohort.obs = obs.assign(age=pd.to_numeric(days, errors="coerce") // DAYS_PER_YEAR)
    return cohort, (
        f"{cohort.n_obs:,} samples of {len(projects)} TCGA projects on {cohort.n_vars:,} protein-coding genes, from "
        f"the GDC's open STAR counts ({releases}). They are the work of The Cancer Genome Atlas Research Network."
    )


def _is_built(path: Path, source: str) -> bool:
    with suppress(InputError):  # absent or damaged
        model = load(path)
        return (model.card_.get("Data"), model.provenance_.renalis_version) == (source, __version__)
    return False


def _build(folder: Path, recipes: Mapping[str, Recipe], cohort: AnnData, source: str) -> None:
    for name, recipe in recipes.items():
        path, page = folder / f"{name}.renalis", folder / f"{name}.md"
        if page.exists() and _is_built(path, source):
            info(f"{path} is up to date.")
            continue
        info(f"Evaluating and training {name}.")
        model = recipe.trained(cohort, {"Name": f"{name} (GDC)"} | measured_card(recipe, cohort, source))
        with atomic_write(page) as draft:
            draft.write_text(as_markdown(model.describe()), encoding="utf-8")
        model.save(path)
        info(f"Wrote {path} and its card. {model.card_['Accuracy']}")


def build_models(
    folder: StrPath,
    *,
    origin: bool = False,
    cache: StrPath | None = None,
    offline: bool = False,
    url: str | None = None,
) -> None:
    """Train the ready models anew, on all coding genes of the full TCGA cohorts at the GDC, and evaluate each.

    Such models are free of the bundled cohort's terms. A run that was stopped goes on where it was.

    Parameters
    ----------
    folder
        Gets ``<name>.renalis`` and the card ``<name>.md`` for each model. Give it to `profile` as `models`.
    origin
        Also build ``pan-cancer-origin`` from all 33 projects, a download of about 48 GB; without it, about 4 GB.
    cache
        A folder for the downloads; by default ``$RENALIS_CACHE`` or the user's cache folder.
    offline
        Use the cache and make no connection.
    url
        Another server with the GDC's API; by default ``$RENALIS_GDC_URL`` or the GDC.

    Examples
    --------
    >>> import renalis as rn
    >>> rn.build_models("models")
    >>> rn.models.load("models/kirc-stage.renalis").name
    'kirc-stage (GDC)'
    """
    check_writable(folder, folder=True)
    options = {"cache": cache, "offline": offline, "url": url}
    _build(Path(folder), KIDNEY_RECIPES, *_fetched(KIDNEY_PROJECTS, options))
    if origin:
        cohort, source = _fetched(list(CANCER_NAMES), options)
        # Expression does not tell these two apart.
        cohort.obs["project"] = (
            cohort.obs["project"].astype(object).mask(cohort.obs["project"] == "TCGA-READ", "TCGA-COAD")
        )
        _build(Path(folder), {ORIGIN: ORIGIN_RECIPE}, cohort, source)
