"""The staging model."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from anndata import AnnData

from renalis import pp, tl
from renalis._core.network import Network, NetworkSpec
from renalis._data.matrix import expression
from renalis._data.samples import Labelled, reference_normals
from renalis._data.scale import Scale
from renalis._data.stages import HALVES, MIN_PER_HALF, STAGE_LABEL, early_or_late, staged_tumours
from renalis._data.units import settle_unit
from renalis._r.session import resolve_backend
from renalis._util.errors import InputError, check_choice, check_count, check_share
from renalis._util.files import StrPath
from renalis._util.messages import hushed, note, progress, tell
from renalis.models._file import write_model
from renalis.models._provenance import Provenance

_GENE_COLUMNS = {
    "stage_panel": "panel", "substage_early": "substage_early", "substage_late": "substage_late",
    "stage_genes_p_stage": "p_stage", "stage_genes_pattern": "pattern", "lasso_frequency": "lasso_frequency",
}  # fmt: skip


@dataclass(eq=False, repr=False, kw_only=True)
class StageClassifier:
    """Calls a tumour early (I, II) or late (III, IV), and gives the stage of its nearest training patient.

    Parameters
    ----------
    method
        ``"paper"``: filter, Wilcoxon tests and intervals, stability lasso, network search, sub-stage genes.
    backend
        ``"python"``, ``"r"`` (glmnet) or ``"auto"``, for the lasso. Both get the same subsamples and folds.
    networks
        How many networks to search, or one `NetworkSpec` to use, such as `TABLE_4`.
    n_subsamples, n_fits, min_frequency, min_subsamples
        As in `tl.stability_lasso`.
    drop_zeros
        As in `tl.wilcoxon_intervals`.
    neighbour_share
        As in `tl.nearest_stage`.
    store_sample_ids
        Keep the ids of training samples, to name them in dendrograms. Otherwise they are numbered.

    Attributes
    ----------
    genes_
        A row per gene that prediction reads: its roles, and the evidence for it.
    gene_counts_, search_, notes_, provenance_
        Genes left after each step; the networks tried, best first; what departed from the recipe; the cohort.
    """

    kind: ClassVar[str] = "stage"

    method: str = "paper"
    backend: str = "python"
    networks: int | NetworkSpec = 400
    n_subsamples: int = 10
    n_fits: int = 100
    min_frequency: float = 0.2
    min_subsamples: int | None = None
    drop_zeros: bool = True
    neighbour_share: float = 0.2
    store_sample_ids: bool = False
    seed: int = 0
    n_jobs: int = -1

    def __post_init__(self) -> None:
        check_choice("method", self.method, ["paper"])
        check_share("neighbour_share", self.neighbour_share, one=True)
        if not isinstance(self.networks, NetworkSpec):
            check_count("networks", self.networks)

    def __repr__(self) -> str:
        changed = [f.name for f in fields(self) if f.name == "method" or getattr(self, f.name) != f.default]
        return f"StageClassifier({', '.join(f'{name}={getattr(self, name)!r}' for name in changed)})"

    def targets(self, adata: AnnData, label: str = STAGE_LABEL) -> Labelled:
        """The rows that train or are scored, each as early or late."""
        return early_or_late(adata, label)

    def fit(
        self, adata: AnnData, label: str = STAGE_LABEL, *, unit: str | None = None, layer: str | None = None
    ) -> Self:
        """Learn from the staged primary tumours, one per patient. Normals serve only to choose genes."""
        rows = early_or_late(adata, label, MIN_PER_HALF)
        unit = settle_unit(adata, unit, layer)
        backend = resolve_backend(self.backend, "glmnet")
        # Sorted ids make the result independent of the order of samples and genes.
        samples, genes = rows.labels.index.append(reference_normals(adata)), adata.var_names.sort_values()
        scale, x = Scale.learn(expression(adata, layer, samples=samples, genes=genes), unit, adata.var.loc[genes])
        tell(rows.describe())
        used = AnnData(x, adata.obs.loc[samples].copy(), pd.DataFrame(index=genes), {"unit": scale.unit})
        provenance = Provenance.of(used, rows, label=label, unit=unit, backend=backend)

        pp.filter_low_expression(used)
        lasso = {name: getattr(self, name) for name in ("n_subsamples", "n_fits", "min_frequency", "min_subsamples")}
        running: dict[str, Any] = {"seed": self.seed, "n_jobs": self.n_jobs}
        tl.stage_panel(
            used, label, mask_var="expressed", drop_zeros=self.drop_zeros, backend=backend, **lasso, **running
        )
        tl.search_networks(used, label, networks=self.networks, seed=self.seed, n_jobs=self.n_jobs)
        tl.substage_genes(used, label, mask_var="expressed")

        found = used.var[list(_GENE_COLUMNS)].rename(columns=_GENE_COLUMNS)
        needed = found.select_dtypes(bool).any(axis=1).to_numpy()
        stages = staged_tumours(used, label).labels
        # Ordered by their values, so that a number does not betray a place in a sorted list of ids.
        stages = stages.iloc[np.argsort(expression(used, samples=stages.index, genes=genes[needed]).sum(axis=1))]
        self.genes_ = found[needed].astype({"pattern": object}).fillna({"pattern": ""})
        self.gene_counts_ = {"given": adata.n_vars} | used.uns["stage_panel"]["counts"]
        self.search_ = used.uns["networks"]["table"]
        self.notes_ = used.uns["stage_panel"]["notes"] + used.uns["substage"]["notes"]
        self.provenance_, self.scale_ = provenance, scale
        self.network_ = Network.from_arrays(self.search_["activation"][0], used.uns["networks"]["weights"])
        names = stages.index if self.store_sample_ids else [f"ref {number + 1}" for number in range(len(stages))]
        self._set_reference(
            expression(used, samples=stages.index, genes=self._substage_genes), list(stages), list(names)
        )
        return self

    @property
    def _substage_genes(self) -> pd.Index:
        return self.genes_.index[self.genes_["substage_early"] | self.genes_["substage_late"]]

    def _set_reference(self, x: np.ndarray, stages: list[str], names: list[str]) -> None:
        obs = pd.DataFrame({STAGE_LABEL: stages, "sample_type": "Primary Tumor"}, index=names)
        self.reference_ = AnnData(x, obs, self.genes_.loc[self._substage_genes], {"unit": self.scale_.unit})

    def _check_fitted(self) -> None:
        if not hasattr(self, "reference_"):
            raise InputError("This model is not trained yet; call fit, or open one with renalis.models.load.")

    def _called(self, adata: AnnData, unit: str | None, layer: str | None) -> AnnData:
        """The model's genes on its scale, with the early-late call in `obs`."""
        self._check_fitted()
        x = self.scale_.apply(adata, self.genes_.index, unit, layer)
        late = self.network_.probabilities(x[:, self.genes_["panel"]])[:, 1]
        covered = np.ptp(x, axis=1) > 0  # an empty library is at the floor in every gene
        call = pd.Categorical.from_codes(np.where(covered, late > 0.5, -1), list(HALVES))
        obs = pd.DataFrame({"prediction": call, "p_late": np.where(covered, late, np.nan)}, adata.obs_names)
        return AnnData(x, obs, self.genes_[[]], {"unit": self.scale_.unit})

    def predict(self, adata: AnnData, *, unit: str | None = None, layer: str | None = None) -> pd.DataFrame:
        """Stage each sample on its own.

        Returns
        -------
        ``sample``; ``prediction`` (early or late); ``status`` (``ok``, or ``low_coverage`` and no call if none
        of the model's genes is expressed); ``p_early``, ``p_late``; ``substage``, the nearest patient's stage;
        and ``p_I`` to ``p_IV``, each half's probability divided as the sample's neighbours are.
        """
        called = self._called(adata, unit, layer)
        if seen := self.provenance_.trained_on(adata).sum():
            note(f"{seen} samples have the ids of training patients; their calls will look better than new ones.")
        tl.nearest_stage(called, self.reference_, "prediction", neighbour_share=self.neighbour_share)
        obs, shares = called.obs, called.obsm["substage"]
        chance = {"early": 1 - obs["p_late"], "late": obs["p_late"]}
        table = {
            "sample": obs.index,
            "prediction": obs["prediction"].astype(object),
            "status": np.where(obs["prediction"].isna(), "low_coverage", "ok"),
            **{f"p_{half}": chance[half] for half in HALVES},
            "substage": obs["substage"].astype(object),
            **{f"p_{stage}": chance[half] * shares[stage] for half, pair in HALVES.items() for stage in pair},
        }
        return pd.DataFrame(table).reset_index(drop=True)

    def dendrograms(
        self, adata: AnnData, *, unit: str | None = None, layer: str | None = None, **options: Any
    ) -> dict[str, AnnData]:
        """For each sample with a call, its neighbours with their bootstrapped tree, for `pl.dendrogram`.

        `options` go to `tl.bootstrap_cluster`: ``n_boot``, ``seed``, ``backend``.
        """
        called = self._called(adata, unit, layer)
        options.setdefault("n_jobs", self.n_jobs)
        trees = {}
        for sample, half in progress(list(called.obs["prediction"].dropna().items()), "Dendrograms"):
            trees[sample] = tl.stage_neighbours(
                called, self.reference_, sample, half=half, neighbour_share=self.neighbour_share
            )
            with hushed():
                tl.bootstrap_cluster(trees[sample], **options)
        return trees

    def save(self, path: StrPath) -> None:
        """Write one file of JSON and plain arrays, whole or not at all."""
        self._check_fitted()
        scale, scale_arrays = self.scale_.to_parts()
        header = {
            "settings": {name: value for name, value in asdict(self).items() if name != "n_jobs"},
            "unit": self.scale_.unit,
            "scale": scale,
            "genes": self.genes_.reset_index(names="gene").to_dict("list"),
            "gene_counts": self.gene_counts_,
            "notes": self.notes_,
            "provenance": asdict(self.provenance_),
            "search": self.search_.to_dict("list"),
            "reference": {
                "stages": list(self.reference_.obs[STAGE_LABEL]),
                "names": list(self.reference_.obs_names),
            },
        }
        arrays = self.network_.to_arrays() | {"reference": self.reference_.X}
        write_model(path, self.kind, header, arrays | scale_arrays)

    @classmethod
    def restore(cls, header: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> Self:
        """Rebuild a model from the contents of its file; `models.load` calls this."""
        settings = dict(header["settings"])
        if isinstance(settings["networks"], dict):
            settings["networks"] = NetworkSpec(**settings["networks"])
        model = cls(**settings)
        model.scale_ = Scale.from_parts(header["unit"], header["scale"], arrays)
        model.genes_ = pd.DataFrame(header["genes"]).set_index("gene").rename_axis(None)
        model.gene_counts_, model.notes_ = header["gene_counts"], header["notes"]
        model.provenance_ = Provenance(**header["provenance"])
        model.search_ = pd.DataFrame(header["search"])
        model.network_ = Network.from_arrays(model.search_["activation"][0], arrays)
        model._set_reference(arrays["reference"], **header["reference"])
        trial = model.network_.probabilities(np.zeros((1, model.genes_["panel"].sum())))
        if trial.shape != (1, len(HALVES)) or not np.isfinite(trial).all():
            raise ValueError("its network does not give two probabilities")
        return model
