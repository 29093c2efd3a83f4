"""The files of a cBioPortal study."""

import re
from pathlib import Path

from renalis._util.errors import InputError, listing
from renalis.io._names import unit_named
from renalis.io.formats.matrix import unit_by_name

_EXPRESSION = re.compile(r"data_m?rna_seq(?!.*(zscores|normal_samples|normals))", re.IGNORECASE)
_CLINICAL = re.compile(r"data_clinical_(patient|sample)")


def stated_unit(path: Path) -> str | None:
    """What the study's meta file says of an expression file's unit."""
    for meta in sorted(path.parent.glob("meta_*.txt")):
        lines = meta.read_text("utf-8", "replace").splitlines()
        fields = {key.strip(): value.strip() for key, _, value in (line.partition(":") for line in lines)}
        if fields.get("data_filename") == path.name:
            return unit_named(f"{fields.get('profile_name', '')} {fields.get('profile_description', '')}")[0]
    return None


def study_files(files: list[Path], unit: str | None) -> list[Path] | None:
    """Of a study's folder: its clinical tables, and the expression in `unit`, by default counts. Else None."""
    if not any(path.name == "meta_study.txt" or path.name.startswith("data_mrna") for path in files):
        return None
    units = {path: stated_unit(path) or unit_by_name(path.name) for path in files if _EXPRESSION.match(path.name)}
    wanted = [unit] if unit else ["counts", "normalized_counts", "tpm", "fpkm"]
    chosen = [path for one in wanted for path, own in units.items() if own == one][:1]
    if not chosen and len(units) > 1:
        raise InputError(f"No one of {listing(path.name for path in units)} is in that unit; give the file to read.")
    return (chosen or list(units)) + [path for path in files if _CLINICAL.match(path.name)]
