"""`renalis demo`: profiles of bundled patients whom the models did not learn from; then the staging paper's part."""

from argparse import Namespace
from pathlib import Path

import numpy as np
import pandas as pd

from renalis import datasets, models
from renalis._data.stages import STAGE_LABEL, early_or_late
from renalis._data.survival import DAYS_PER_YEAR
from renalis._data.tissues import in_words
from renalis._profile.profile import Profile
from renalis._util.files import atomic_write
from renalis._util.messages import info, quiet
from renalis._util.threads import one_blas_thread
from renalis.cli._demo_staging import write_staging
from renalis.models._ready import KIDNEY_RECIPES
from renalis.models.ready import ORIGIN
from renalis.report._profile import write_profile
from renalis.report._samples_page import N_GENES

_HELD_OUT = 60


def _write_profiles(folder: Path) -> str:
    """Train the kidney models without some patients, and profile those. Returns how the calls compare with truth."""
    cohort = datasets.kipan()
    unseen = cohort.obs_names[~models.load(ORIGIN).provenance_.trained_on(cohort)]
    held = cohort.obs_names.isin(np.random.default_rng(0).choice(unseen, _HELD_OUT, replace=False))
    new, training = cohort[held].copy(), cohort[~held].copy()
    info(f"Training the kidney models on {training.n_obs} TCGA patients, to profile {new.n_obs} others.")
    with quiet(), one_blas_thread():
        for name, recipe in KIDNEY_RECIPES.items():
            recipe.trained(training, {"Name": f"{name} (demo)"}).save(folder / "models" / f"{name}.renalis")
        found = Profile.of(new, folder / "models", n_genes=N_GENES)

    table, obs = found.table.set_index("sample"), new.obs
    staged = pd.concat([table["stage"], early_or_late(new, STAGE_LABEL).labels], axis=1).dropna().to_numpy()
    outcome = (
        f"The subtype is named rightly for {(table['origin'] == obs['project'].astype(object)).sum()} of {len(table)} "
        f"held-out patients, and the stage group for {(staged[:, 0] == staged[:, 1]).sum()} of the {len(staged)} with "
        "a stage and a call."
    )
    years = (obs["survival_days"] / DAYS_PER_YEAR).round(1).astype(str)
    truth = {
        "true_subtype": obs["project"].astype(object).map(in_words),
        "true_stage": obs[STAGE_LABEL].astype(object),
        "follow-up": (obs["vital_status"].astype(str) + " at " + years + " years").where(obs["survival_days"].notna()),
    }
    summary = [
        f"{outcome} These are real TCGA patients, none of whose samples trained any of these models; the origin model "
        "did learn from each cancer's median over all of TCGA. The outlook uses their true stage and age.",
        cohort.uns["credit"],
    ]
    write_profile(found, folder, [], summary=summary, further=pd.DataFrame(truth))
    return outcome


def run(arguments: Namespace) -> None:
    """Write both parts, whole or not at all."""
    with atomic_write(arguments.output, folder=True) as folder:
        findings = [_write_profiles(folder), write_staging(folder)[0]]
    info(findings[0])
    info(f"The staging paper's recipe: {findings[1]}")
    info(f"Open {arguments.output / 'report.html'} for the profiles, and staging.html beside it for the paper's part.")
