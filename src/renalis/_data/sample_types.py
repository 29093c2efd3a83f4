"""What kind of tissue a sample is: from the words that people use, a barcode, or the end of its id."""

import re
from collections.abc import Iterable
from functools import lru_cache
from unicodedata import normalize

import pandas as pd

from renalis._util.errors import InputError, listing

# OTHER is a metastasis or a recurrence. NO_TISSUE is blood, a swab, a xenograft or a cell line: it stands for no organ.
PRIMARY, NORMAL, OTHER, NO_TISSUE = "primary", "normal", "other", "no tissue"
BARCODE = re.compile(r"^(TCGA|TARGET)[-._]([A-Z0-9]{2})[-._]([A-Z0-9]{6}|[A-Z0-9]{4})(?:[-._](\d\d)?|$)")

_BARCODE_TYPES = {
    "01": "Primary Tumor", "02": "Recurrent Tumor", "03": "Primary Blood Derived Cancer - Peripheral Blood",
    "05": "Additional - New Primary", "06": "Metastatic", "07": "Additional Metastatic",
    "09": "Primary Blood Derived Cancer - Bone Marrow", "10": "Blood Derived Normal", "11": "Solid Tissue Normal",
    "12": "Buccal Cell Normal", "13": "EBV Immortalized Normal", "14": "Bone Marrow Normal", "50": "Cell Lines",
    "60": "Primary Xenograft Tissue", "61": "Cell Line Derived Xenograft Tissue",
}  # fmt: skip
_NORMAL = re.compile(
    r"(?<!ab)normal(?![ a-z]*like|i[sz])|\b(?:non|peri|para) ?(?:tumou?r|cancer|malignant|neoplas)"
    r"|adjacent|healthy|benign(?! neoplas| tumo)|^(?:n|nt|nat|adj|control|ctrl|11)$"
)
_NOT_SOLID = re.compile(r"blood|marrow|buccal|lymphoid|saliva|fibroblast|immortali|mononuclear|granulocyt|pbmc")
_CULTURED = re.compile(r"xenograft|pdx|cell lines?|cells|organoid|cancer model|control analyte")
_SPREAD = re.compile(r"metasta|recurr|relaps|additional|post |neoadjuvant|^(?:met|mets|tm|tr)$")
_TUMOUR = re.compile(r"^primary|tumou?r(?! free)|cancer|carcinoma|malignant|^(?:t|tp|01|\w*rcc)$")
_SUFFIX = re.compile(r"(?i)(.*?(?:\d|(?=[-_. ])))[-_. ]?(t|n|tumou?r|normal|nat)")


def _spaced(text: str) -> str:
    return " ".join(re.split(r"[\W_]+", normalize("NFKC", text).lower())).strip()


def names_normal_tissue(name: str) -> bool:
    """Whether a class or sample type says so. Normal-like is a subtype of breast cancer."""
    return "normal" in name.lower() and bool(_NORMAL.search(_spaced(name)))


@lru_cache(256)
def _stated_kind(sample_type: str) -> str | None:
    text = _spaced(sample_type)
    if _CULTURED.search(text) or (_NOT_SOLID.search(text) and not re.search("cancer|tumou?r", text)):
        return NO_TISSUE
    found = ((NORMAL, _NORMAL), (OTHER, _SPREAD), (PRIMARY, _TUMOUR))
    return next((kind for kind, pattern in found if pattern.search(text)), None)


def kind_of(sample_type: str) -> str:
    """`PRIMARY`, `NORMAL`, `NO_TISSUE` or, for anything else, `OTHER`."""
    return _stated_kind(sample_type) or OTHER


def gdc_sample_type(text: str) -> str:
    """The GDC's words for a solid tumour or its normal; any other type stays as it is."""
    known = {PRIMARY: "Primary Tumor", NORMAL: "Solid Tissue Normal"}
    return text if _NOT_SOLID.search(text.lower()) else known.get(kind_of(text), text)


def sample_type_column(columns: Iterable[pd.Series]) -> pd.Series | None:
    """The column of text that tells tumours from other tissue, whatever its name."""
    found = []
    for cells in columns:
        values, name = cells.dropna(), _spaced(str(cells.name)).removesuffix(" samples")
        if not 0 < values.nunique() <= 20:
            continue
        kinds = values.map(_stated_kind)
        if name in ("sample type", "definition") and kinds.notna().any():
            return cells
        # Only a column about tissue may say the same of all. Blood tests are Normal too, and diagnoses are carcinomas.
        about_tissue = bool(re.search("tissue|specimen|^(sample|type)", name)) and kinds.notna().all()
        differs = {PRIMARY, OTHER} & set(kinds) and {NORMAL} & set(kinds)
        spread = {PRIMARY, OTHER} <= set(kinds) and values.str.contains("(?i)^primary").any()
        if about_tissue or ((differs or spread) and kinds.notna().mean() >= 0.8):
            found.append((cells, kinds == NORMAL, kinds.nunique()))
    found.sort(key=lambda one: (not one[1].any(), -one[2]))
    normals = pd.DataFrame({at: normal for at, (_, normal, _) in enumerate(found) if normal.any()}).dropna()
    if (normals.nunique(axis=1) > 1).any():
        names = listing(found[at][0].name for at in normals)
        raise InputError(f"The columns {names} disagree on which samples are normal; name the right one sample_type.")
    return found[0][0] if found else None


def barcode_sample_types(ids: pd.Series) -> pd.Series:
    """The GDC's sample type for the barcodes among `ids` that are long enough to have one."""
    found = [BARCODE.match(str(name).upper()) for name in ids.tolist()]
    codes = pd.Series([barcode and barcode[4] for barcode in found], ids.index, object).dropna()
    return codes.map(lambda code: _BARCODE_TYPES.get(code, f"Other (code {code})"))


def paired_by_name(ids: pd.Index) -> pd.DataFrame:
    """``patient`` and ``sample_type`` of ids such as P1_T and P1_N, if most normals among them have their tumour."""
    found = {name: match.groups() for name in ids if (match := _SUFFIX.fullmatch(name)) and match[1]}
    pairs = pd.DataFrame.from_dict(found, "index", object, ["patient", "sample_type"])
    pairs["sample_type"] = pairs["sample_type"].map(gdc_sample_type)
    normal = pairs["sample_type"] == "Solid Tissue Normal"
    paired = pairs["patient"][normal].isin(pairs["patient"][~normal])
    return pairs if len(pairs) >= 0.8 * len(ids) and paired.sum() > len(paired) / 2 else pairs.iloc[:0]
