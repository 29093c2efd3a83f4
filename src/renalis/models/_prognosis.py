"""The prognosis model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from typing import Any, ClassVar, cast

import numpy as np
import pandas as pd
from anndata import AnnData

from renalis._core.cost_hdl.network import AUTOENCODERS, LOSSES, CostHDLNetwork, CostHDLSpec
from renalis._data.samples import Labelled
from renalis._data.stages import class_rows
from renalis._data.survival import VITAL_LABEL
from renalis._util.errors import InputError, check_choice, check_count, check_fraction
from renalis._util.files import StrPath, check_writable
from renalis._util.messages import info
from renalis.models._base import Model
from renalis.models._cohort import Cohort
from renalis.models._recipe import Learned, Reading, Recipe

_RECIPES = {
    "rowspace": Recipe(CostHDLNetwork, n_folds=4, rule="prevalence"),
    "full": Recipe(CostHDLNetwork, n_folds=5, rule="prevalence", expressed_only=False),
}
_EPOCHS = {"rowspace": 200, "full": 2000}
_LEARNING_RATES = {"rowspace": 3e-4, "full": 1e-5}
_HISTORY = ["mse", "focal", "total", "held_out"]


@dataclass(eq=False, repr=False, kw_only=True)
class CostHDL(Model):
    """COST-HDL: a tied autoencoder and a classifier, trained together on squared error plus focal loss.

    It learns any label column, such as vital status, sample type, diagnosis, or stage as I to IV.

    Parameters
    ----------
    solver
        ``"full"`` is the paper's schedule on every gene. ``"rowspace"`` is a variant that takes seconds: the same
        layers and loss on the training matrix's main axes, as four networks that stop early and are averaged.
    loss
        ``"total"``, or ``"focal"`` or ``"mse"`` alone as in the paper's Table 5.
    autoencoder, noise
        ``"plain"``, ``"variational"`` or ``"denoising"``; the share of inputs that the last drops, by default 0.2.
    hidden, head, dropout, gamma
        Widths of the encoder, the last being the deep features; the head's width and dropout; the focal exponent.
    epochs, learning_rate, batch_size
        By default 2,000 epochs at 1e-5 for ``"full"``, and at most 200 at 3e-4 for ``"rowspace"``.
    rank
        The most axes that ``"rowspace"`` keeps, by default 256.
    calibrate
        Whether ``"full"`` holds out a fifth of the patients to calibrate on, as by default; else it trains on all.
    device
        ``"cpu"``, ``"cuda"``, ``"cuda:1"``, ``"mps"`` or ``"auto"``.
    checkpoint
        A folder in which ``"full"`` keeps its state, so that the same job resumes after being stopped.

    Attributes
    ----------
    history_, best_epoch_
        The losses of each epoch, and the epoch whose weights were kept.
    """

    kind: ClassVar[str] = "prognosis"
    default_label: ClassVar[str] = VITAL_LABEL

    solver: str = "rowspace"
    loss: str = "total"
    autoencoder: str = "plain"
    noise: float | None = None
    hidden: Sequence[int] = (1000, 500, 100)
    head: int = 100
    dropout: float = 0.2
    gamma: float = 2.0
    epochs: int | None = None
    learning_rate: float | None = None
    batch_size: int = 128
    rank: int | None = None
    calibrate: bool | None = None
    device: str = "cpu"
    checkpoint: StrPath | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("solver", self.solver, _RECIPES)
        check_choice("loss", self.loss, LOSSES)
        check_choice("autoencoder", self.autoencoder, AUTOENCODERS)
        self._refuse_unless(self.solver == "full", ["calibrate", "checkpoint"], "solver='full' (--method paper)")
        self._refuse_unless(self.solver == "rowspace", ["rank"], "solver='rowspace'")
        self._refuse_unless(self.autoencoder == "denoising", ["noise"], "autoencoder='denoising'")
        self.hidden = tuple(np.ravel(self.hidden).tolist())
        check_count("len(hidden)", len(self.hidden), 2)
        spec = self._spec
        counts = [*(("hidden", width) for width in spec.hidden), ("head", spec.head), ("epochs", spec.epochs)]
        for name, count in [*counts, ("batch_size", spec.batch_size), *self._given(["rank"]).items()]:
            check_count(name, count)
        for name in ("noise", "dropout"):
            check_fraction(name, getattr(spec, name), zero=True)
        if not (isinstance(spec.learning_rate, Real) and 0 < spec.learning_rate < np.inf):
            raise InputError(f"learning_rate={self.learning_rate!r} cannot be used; give a number above 0.")
        if not (isinstance(self.gamma, Real) and 0 <= self.gamma < np.inf):
            raise InputError(f"gamma={self.gamma!r} cannot be used; give a number of at least 0.")

    @property
    def _spec(self) -> CostHDLSpec:
        return CostHDLSpec(
            tuple(self.hidden), self.head, self.dropout, self.gamma, self.loss, self.autoencoder,
            0.2 if self.noise is None else self.noise,
            _EPOCHS[self.solver] if self.epochs is None else self.epochs,
            _LEARNING_RATES[self.solver] if self.learning_rate is None else self.learning_rate, self.batch_size,
        )  # fmt: skip

    @property
    def recipe(self) -> Recipe:
        """How the shared steps treat the chosen solver."""
        return _RECIPES[self.solver]

    def targets(self, adata: AnnData, label: str = VITAL_LABEL) -> Labelled:
        """The labelled primary tumours, one per patient; or all tissues, if the label tells them apart."""
        return class_rows(adata, label)

    def _fit(self, adata: AnnData, label: str, unit: str | None, layer: str | None) -> None:
        from renalis._core.cost_hdl.runs import check_device
        from renalis._core.torch_runs import in_torch_process

        if self.device != "cpu":
            in_torch_process(check_device, self.device)
        if self.checkpoint is not None:
            check_writable(self.checkpoint, folder=True)
        super()._fit(adata, label, unit, layer)

    def _learn(self, cohort: Cohort) -> Learned:
        from renalis._core.cost_hdl.full import solve_in_full
        from renalis._core.cost_hdl.row_space import solve_in_row_space
        from renalis._core.torch_runs import in_torch_process

        running = (self.device, self.seed, self.n_jobs)
        if self.solver == "full":
            folder = None if self.checkpoint is None else Path(self.checkpoint).resolve()
            held = (cohort.folds == 0) & (self.calibrate is not False)
            trained = in_torch_process(solve_in_full, cohort.x, cohort.codes, held, self._spec, folder, *running)
        else:
            trained = in_torch_process(
                solve_in_row_space, cohort.x, cohort.codes, cohort.folds, self._spec, self.rank or 256, *running
            )
        self._set_history(trained.history, trained.best_epoch)
        self.checkpoint_file_ = trained.checkpoint
        info(f"Kept the weights of epoch {self.best_epoch_} of {len(self.history_)}.")
        genes = pd.DataFrame({"panel": True}, cohort.profile.genes.index)
        return Learned(trained.network, genes, cohort.x, trained.held_out)

    def _set_history(self, losses: np.ndarray, best_epoch: int) -> None:
        self.history_ = pd.DataFrame(losses, pd.RangeIndex(1, len(losses) + 1, name="epoch"), _HISTORY)
        self.best_epoch_ = best_epoch

    @property
    def _network(self) -> CostHDLNetwork:
        self._check_fitted()
        return cast(CostHDLNetwork, self.learner_)

    def transform(self, adata: AnnData, *, unit: str | None = None, layer: str | None = None) -> np.ndarray:
        """The deep features, a row per sample; NaN for one with too few of the model's genes."""

        def of_block(reading: Reading) -> np.ndarray:
            return np.where(reading.covered[:, None], self._network.features(reading.x), np.nan)

        return np.vstack(self._read(adata, unit, layer, of_block))

    def gene_weights(self) -> pd.DataFrame:
        """The first layer's weights on the genes, scaled to [0, 1]: a row per gene and a column per unit."""
        return pd.DataFrame(self._network.gene_weights().T, self.genes_.index)

    def _own_parts(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        return {"best_epoch": self.best_epoch_}, {"history": self.history_.to_numpy()}

    def _restore_own(self, header: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> None:
        self._set_history(arrays["history"], header["best_epoch"])
