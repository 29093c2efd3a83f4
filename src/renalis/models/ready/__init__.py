"""The ready models' names, and the files that ship for them."""

from pathlib import Path

ORIGIN, SURVIVAL = "pan-cancer-origin", "kidney-survival"
STAGE_MODELS = {"TCGA-KIRC": "kirc-stage", "TCGA-KIRP": "kirp-stage"}
READY = (ORIGIN, *STAGE_MODELS.values(), SURVIVAL)
ORIGIN_FILE, CARDS = Path(__file__).with_name(f"{ORIGIN}.renalis"), Path(__file__).with_name("cards.json")
