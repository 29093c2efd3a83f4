"""Measure the ready models, and write their cards and the manual's page of all cards.

python scripts/build_cards.py
"""

import json
import sys
from pathlib import Path

import renalis as rn
from renalis._profile.cards import as_markdown, measured_card
from renalis.models._ready import KIDNEY_RECIPES
from renalis.models.ready import CARDS, ORIGIN, ORIGIN_FILE, READY

PAGE = Path(__file__).parents[1] / "docs" / "ready-models.md"
FIRST_CARD = "\n## " + READY[0]

if __name__ == "__main__":
    sys.path.append(str(Path(__file__).with_name("origin")))
    from card import origin_card

    cohort = rn.datasets.kipan()
    source = (
        f"The bundled cohort of {cohort.n_obs} kidney tumours on {cohort.n_vars:,} genes. {cohort.uns['credit']} "
        "The model has the same terms."
    )
    cards = {name: {"Name": name} | measured_card(recipe, cohort, source) for name, recipe in KIDNEY_RECIPES.items()}
    cards[ORIGIN] = origin_card(rn.models.load(ORIGIN_FILE))
    CARDS.write_text(json.dumps(cards, indent=2) + "\n", encoding="utf-8")
    introduction = PAGE.read_text("utf-8").partition(FIRST_CARD)[0]
    PAGE.write_text("\n".join([introduction, *(as_markdown(cards[name], 2) for name in READY)]), "utf-8")
