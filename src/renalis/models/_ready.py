"""The ready models. Nothing trained on the bundled kidney cohort may ship, so those are built on first use."""

import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from anndata import AnnData

from renalis._data.stages import STAGE_LABEL
from renalis._data.tissues import CANCER_NAMES
from renalis._util.errors import InputError
from renalis._util.files import cache_folder
from renalis._util.messages import info, quiet
from renalis._util.threads import one_blas_thread
from renalis._util.version import __version__
from renalis.models._base import Model
from renalis.models._origin import OriginClassifier
from renalis.models._stage import StageClassifier
from renalis.models._survival import SurvivalModel
from renalis.models.ready import CARDS, ORIGIN, ORIGIN_FILE, STAGE_MODELS, SURVIVAL


class Recipe(NamedTuple):
    """A ready model: what it is for, its limits, the untrained model, and how often it is cross-validated."""

    use: str
    limits: str
    model: Callable[[], Model]
    repeats: int = 3

    def trained(self, cohort: AnnData, card: dict[str, str]) -> Model:
        """Fitted to the cohort, and with this card."""
        model = self.model().fit(cohort)
        model.card_ = card
        return model


def _stage_recipe(project: str) -> Recipe:
    return Recipe(
        f"Early against late pathological stage of a primary {CANCER_NAMES[project]}",
        "Its accuracy is unknown outside TCGA, whose samples are frozen, untreated and taken at surgery. The "
        "probabilities assume TCGA's mix of stages. A metastasis is staged as if it were the primary tumour.",
        lambda: StageClassifier(project=project, store_patients=True),
    )


KIDNEY_RECIPES = {name: _stage_recipe(project) for project, name in STAGE_MODELS.items()} | {
    SURVIVAL: Recipe(
        "Overall survival after surgery for a primary clear cell, papillary or chromophobe RCC (with stage and age "
        "in years, if given)",
        "Most of TCGA's patients were treated before immunotherapy, so today's may live longer. The curves do not "
        "hold for a metastasis, or from the start of a later treatment.",
        lambda: SurvivalModel(covariates=(STAGE_LABEL, "age")),
    )
}
ORIGIN_RECIPE = Recipe(
    "The primary site of a tumour or its metastasis, or the organ of normal tissue",
    "It learned from TCGA alone, and was not tested on samples of other labs.",
    OriginClassifier,
    repeats=1,
)


def _card(name: str) -> dict[str, str]:
    return dict(json.loads(CARDS.read_text("utf-8"))[name])


def ready_model(name: str, open_file: Callable[[Path], Model]) -> Model:
    """From the package, else from the cache, else built now; and then cached, if there is anywhere to write."""
    if name == ORIGIN:
        model = open_file(ORIGIN_FILE)
        model.card_ = _card(name)
        return model
    # A new install may have a new recipe under the same version.
    file_name = Path("models", f"{name}-{__version__}-{CARDS.stat().st_mtime_ns:x}.renalis")
    with suppress(InputError, OSError):  # absent or damaged
        return open_file(cache_folder() / file_name)
    from renalis.datasets import kipan

    info(f"Building {name} from the bundled cohort, which is done once.")
    with quiet(), one_blas_thread():
        model = KIDNEY_RECIPES[name].trained(kipan(), _card(name))
        with suppress(InputError, OSError):
            model.save(cache_folder() / file_name)
    return model
