"""Train the ready origin model from ../shared/data, in about seven minutes, and write it into the package.

python scripts/origin/build.py
"""

import numpy as np
import pandas as pd
from training_data import assemble, coding_genes

from renalis._core.origin.training import Effort, learn
from renalis._core.uncertainty.calibration import Calibration
from renalis._data.normaliser import Normaliser
from renalis._util.threads import one_blas_thread
from renalis._util.version import __version__
from renalis.models import OriginClassifier
from renalis.models._checks import Checks
from renalis.models._classifier import held_out_record
from renalis.models._provenance import Provenance, hashes
from renalis.models.ready import ORIGIN_FILE

SALT = "00" * 16  # the ids are public


def packaged(training, network, columns, held_out):
    """The network as an `OriginClassifier`, with the attributes that `fit` would set."""
    genes, rows, classes = coding_genes().iloc[training.genes[columns]], training.rows, training.classes
    real, calibration = rows[~rows["summary"]], Calibration.none(len(classes))
    sizes = rows["label"].value_counts().sort_index().to_dict()
    known = sorted(set(hashes(real["patient"], SALT)))
    attributes = held_out_record(calibration, held_out, training.cohort.codes, classes) | {
        "learner": network,
        "classes": classes,
        "calibration": calibration,
        "genes": pd.DataFrame({"panel": True}, genes.index),
        "means": network.centre,
        "normaliser": Normaliser("tpm", 1.0, False, genes[["length"]].assign(reference=np.nan), by_order=True),
        "imputer": None,
        "checks": Checks(None, None),
        "provenance": Provenance(__version__, "project", "tpm", sizes, {}, SALT, known),
        "notes": [],
        "card": {},
    }
    return OriginClassifier.restore({"method": "biopsies"} | {f"{name}_": value for name, value in attributes.items()})


if __name__ == "__main__":
    training = assemble()
    with one_blas_thread():
        packaged(training, *learn(training.cohort, training.rows["fold"].to_numpy(), 0, Effort())).save(ORIGIN_FILE)
    print(f"Wrote {ORIGIN_FILE.stat().st_size / 1e6:.2f} MB. Now run scripts/build_cards.py.")
