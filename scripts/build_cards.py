"""Measure the ready models, and write their cards and the manual's page of all cards.

python scripts/build_cards.py
"""

import json
import sys
from pathlib import Path

import anndata

import renalis as rn
from renalis._profile.cards import as_markdown, measured_card
from renalis.evaluation.verdict import with_range
from renalis.models._ready import KIDNEY_RECIPES
from renalis.models.ready import CARDS, ORIGIN, ORIGIN_FILE, READY, SURVIVAL

PAGE = Path(__file__).parents[1] / "docs" / "ready-models.md"
FIRST_CARD = "\n## " + READY[0]


def on_another_lab(model):
    miao = anndata.read_h5ad(Path(__file__).parents[2] / "shared/data/other_labs/kidney_miao.h5ad")
    rn.tl.evaluate(miao, model, refit=False)
    sizes, own = miao.uns["evaluate"]["class_sizes"]["n_samples"], miao.uns["evaluate"]["comparison"].loc["model"]
    return (
        f"Miao and colleagues' {sizes.sum()} patients with metastatic clear cell RCC have {sizes['Dead']} deaths and "
        f"no stage. From genes alone the C-index is {with_range(own, 'c_index')}, where 0.5 is chance."
    )


if __name__ == "__main__":
    sys.path.append(str(Path(__file__).with_name("origin")))
    from card import origin_card

    cohort = rn.datasets.kipan()
    source = (
        f"The bundled cohort of {cohort.n_obs} kidney tumours on {cohort.n_vars:,} genes. {cohort.uns['credit']} "
        "The model has the same terms."
    )
    cards = {name: {"Name": name} | measured_card(recipe, cohort, source) for name, recipe in KIDNEY_RECIPES.items()}
    cards[SURVIVAL]["Another lab"] = on_another_lab(KIDNEY_RECIPES[SURVIVAL].model().fit(cohort))
    cards[ORIGIN] = origin_card(rn.models.load(ORIGIN_FILE))
    CARDS.write_text(json.dumps(cards, indent=2) + "\n", encoding="utf-8")
    introduction = PAGE.read_text("utf-8").partition(FIRST_CARD)[0]
    PAGE.write_text("\n".join([introduction, *(as_markdown(cards[name], 2) for name in READY)]), "utf-8")
