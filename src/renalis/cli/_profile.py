"""`renalis profile`."""

from argparse import Namespace

import pandas as pd

from renalis import report
from renalis._data.stages import STAGE_LABEL
from renalis._util.errors import InputError, listing
from renalis._util.messages import info
from renalis.cli._shared import check_outputs, read_cohorts
from renalis.report._cards import percent

_MOST_SHOWN = 20


def _answer(row: pd.Series, kind: str, text: str) -> str:
    """Without a call, an answer is its reason."""
    status, reason = row[f"{kind}_status"], row[f"{kind}_reason"]
    return f"{text} [{status}]" if status in ("ok", "uncertain") else f"no call [{reason}]"


def _line(row: pd.Series) -> str:
    answers = {
        "origin": f"{row['origin_name']}, {percent(row['origin_probability'])}",
        "stage": f"{row['stage']} stage, {percent(row['p_late'])} late",
        "survival": f"{row['risk_group']} risk"
        + f", {percent(row['survival_5y'])} alive at 5 years" * pd.notna(row["survival_5y"]),
    }
    asked = [_answer(row, kind, text) for kind, text in answers.items() if pd.notna(row[f"{kind}_status"])]
    return f"{row['sample']}: {'; '.join(asked)}"


def run(arguments: Namespace) -> None:
    """Write the table and the report, and say the first answers."""
    outputs = [arguments.output / name for name in ("profile.csv", "genes.csv", "pathways.csv", "report.html")]
    check_outputs(outputs, [*arguments.inputs, *arguments.clinical, arguments.tx2gene, arguments.gene_sets])
    (adata,) = read_cohorts(arguments, [STAGE_LABEL, "age"])
    if arguments.clinical and adata.uns["read"]["n_without_clinical"] == adata.n_obs:
        raise InputError(
            f"--clinical has a row for none of the samples, which are named like {listing(adata.obs_names[:2])}; "
            "give it those ids, or leave it out."
        )
    table = report.profile(adata, arguments.output, models=arguments.models, gene_sets=arguments.gene_sets)
    for _, row in table[:_MOST_SHOWN].iterrows():
        info(_line(row))
    rest = f"all {len(table):,} samples in " * (len(table) > _MOST_SHOWN)
    info(f"Wrote {rest}{arguments.output / 'profile.csv'}. Open {arguments.output / 'report.html'}.")
