"""The prognosis model."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from typing import ClassVar, Self, cast

import numpy as np
import pandas as pd
from anndata import AnnData

from renalis._core.cost_hdl.network import AUTOENCODERS, LOSSES, CostHDLNetwork, CostHDLSpec
from renalis._core.torch_runs import in_torch_process
from renalis._data.samples import Labelled
from renalis._data.stages import class_rows
from renalis._data.survival import VITAL_LABEL
from renalis._util.errors import InputError, check_choice, check_count, check_fraction
from renalis._util.files import StrPath, check_writable
from renalis._util.messages import info
from renalis.models._classifier import Classifier
from renalis.models._cohort import Cohort
from renalis.models._method import Block, Learned, Method

# The paper's schedule; and one for the row space, where held-out patients end the training long before the last epoch.
_EPOCHS = {"paper": 2000, "rowspace": 200}
_LEARNING_RATES = {"paper": 1e-5, "rowspace": 3e-4}
_SOLVERS = {"rowspace": "rowspace", "full": "paper"}
RANK, _NOISE = 256, 0.2
_HISTORY = ["mse", "focal", "total", "held_out"]


@dataclass(eq=False, repr=False, kw_only=True)
class CostHDL(Classifier):
    """COST-HDL: a tied autoencoder and a classifier, trained together on squared error plus focal loss.

    It learns any label column, such as vital status, sample type, diagnosis, or stage as I to IV.

    Parameters
    ----------
    method
        ``"rowspace"``, the default, takes seconds: the paper's layers and loss on the principal components, as four
        networks that stop early and are averaged. ``"paper"`` is the paper's schedule on every gene.
    solver
        The same choice by its solver: ``"rowspace"``, or ``"full"`` for the paper's.
    loss
        ``"total"``, or ``"focal"`` or ``"mse"`` alone as in the paper's Table 5.
    autoencoder
        ``"plain"``, ``"variational"`` or ``"denoising"``.
    noise
        The fraction of inputs that ``"denoising"`` drops; by default 0.2.
    hidden
        Widths of the encoder, the last being the number of deep features.
    head
        The width of the classifier's hidden layer.
    dropout
        Its dropout rate.
    gamma
        The exponent of the focal loss.
    epochs
        By default 2,000 for ``"paper"``, and at most 200 for ``"rowspace"``.
    learning_rate
        By default 1e-5 for ``"paper"``, and 3e-4 for ``"rowspace"``.
    batch_size
        Samples to a step.
    rank
        The most components that ``"rowspace"`` keeps, by default 256.
    calibrate
        Whether ``"paper"`` holds out a fifth of the patients to calibrate on, as by default; else it trains on all.
    device
        ``"cpu"``, ``"cuda"``, ``"cuda:1"``, ``"mps"`` or ``"auto"``.
    checkpoint
        A folder in which ``"paper"`` keeps its state, so that the same job resumes after being stopped.
    seed
        Of the inner folds and the training.
    n_jobs
        Cores to use; -1 is all. The result does not depend on it.

    Attributes
    ----------
    history_
        The losses of each epoch.
    best_epoch_
        The epoch whose weights were kept.

    Examples
    --------
    >>> import renalis as rn
    >>> cohort = rn.datasets.kipan()[:, :500]
    >>> model = rn.models.CostHDL(hidden=[64, 16], epochs=20).fit(cohort[1::2], "vital_status")
    >>> model.predict(cohort[:1]).columns.tolist()
    ['sample', 'prediction', 'status', 'candidates', 'p_Alive', 'p_Dead', 'reason', 'model']
    """

    kind: ClassVar[str] = "prognosis"
    default_label: ClassVar[str] = VITAL_LABEL
    methods: ClassVar = {
        "rowspace": Method(n_folds=4, rule="prevalence"),
        "paper": Method(n_folds=5, rule="prevalence", expressed_only=False),
    }
    history_: ClassVar[pd.DataFrame]
    best_epoch_: ClassVar[int]
    checkpoint_file_: ClassVar[Path | None]

    solver: str | None = None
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
        if self.solver is not None:
            check_choice("solver", self.solver, _SOLVERS)
            self._only_for(_SOLVERS[self.solver], ["solver"])
        super().__post_init__()
        self._only_for("paper", ["calibrate", "checkpoint"])
        self._only_for("rowspace", ["rank"])
        check_choice("loss", self.loss, LOSSES)
        check_choice("autoencoder", self.autoencoder, AUTOENCODERS)
        if self.noise is not None and self.autoencoder != "denoising":
            raise InputError("noise only applies to autoencoder='denoising'; use that, or leave it out.")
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
            _NOISE if self.noise is None else self.noise,
            _EPOCHS[str(self.method)] if self.epochs is None else self.epochs,
            _LEARNING_RATES[str(self.method)] if self.learning_rate is None else self.learning_rate, self.batch_size,
        )  # fmt: skip

    def targets(self, adata: AnnData, label: str = VITAL_LABEL) -> Labelled:
        """The labelled primary tumours, one per patient; or all tissues, if the label tells them apart."""
        return class_rows(adata, label)

    def fit(
        self, adata: AnnData, label: str | None = None, *, unit: str | None = None, layer: str | None = None
    ) -> Self:
        """As `Model.fit`, once the device and the checkpoint's folder are seen to work."""
        from renalis._core.cost_hdl.runs import check_device

        if self.device != "cpu":
            in_torch_process(check_device, self.device)
        if self.checkpoint is not None:
            check_writable(self.checkpoint, folder=True)
        return super().fit(adata, label, unit=unit, layer=layer)

    def _learn(self, cohort: Cohort) -> Learned:
        from renalis._core.cost_hdl.full import solve_in_full
        from renalis._core.cost_hdl.objectives import Classes
        from renalis._core.cost_hdl.row_space import solve_in_row_space

        running = (self.device, self.seed, self.n_jobs)
        if self.method == "paper":
            folder = None if self.checkpoint is None else Path(self.checkpoint).resolve()
            held = (cohort.folds == 0) & (self.calibrate is not False)
            trained = in_torch_process(solve_in_full, cohort.x, cohort.codes, held, self._spec, folder, *running)
        else:
            trained = in_torch_process(
                solve_in_row_space,
                cohort.x,
                Classes(cohort.codes),
                cohort.folds,
                self._spec,
                self.rank or RANK,
                *running,
            )
        history = pd.DataFrame(trained.history, range(1, len(trained.history) + 1), _HISTORY)
        info(f"Kept the weights of epoch {trained.best_epoch} of {len(history)}.")
        details = {"history": history, "best_epoch": trained.best_epoch, "checkpoint_file": trained.checkpoint}
        return Learned(
            trained.network, pd.DataFrame({"panel": True}, cohort.genes), cohort.x, trained.held_out, details
        )

    @property
    def _network(self) -> CostHDLNetwork:
        self._check_fitted()
        return cast(CostHDLNetwork, self.learner_)

    def _features(self, block: Block) -> np.ndarray:
        return self._network.features(block.x)

    def transform(self, adata: AnnData, *, unit: str | None = None, layer: str | None = None) -> np.ndarray:
        """The deep features of each sample.

        Parameters
        ----------
        adata
            Samples in rows, under any gene ids.
        unit
            The unit of the values, such as ``"counts"`` or ``"log2_tpm"``, unless the data state it.
        layer
            The layer that holds the values, if not ``X``.

        Returns
        -------
        ndarray
            Samples x features; NaN for a sample with too few genes.

        Examples
        --------
        >>> import renalis as rn
        >>> cohort = rn.datasets.kipan()[::4, :500]
        >>> model = rn.models.CostHDL(hidden=[32, 8], epochs=5).fit(cohort[3:])
        >>> model.transform(cohort[:3]).shape
        (3, 8)
        """
        return cast(np.ndarray, self.apply(adata, features=True, unit=unit, layer=layer).features)

    def gene_weights(self) -> pd.DataFrame:
        """The first layer's weights on the genes, scaled to [0, 1].

        Returns
        -------
        DataFrame
            A row per gene and a column per unit.

        Examples
        --------
        >>> import renalis as rn
        >>> model = rn.models.CostHDL(hidden=[32, 8], epochs=5).fit(rn.datasets.kipan()[::4, :500])
        >>> model.gene_weights().shape
        (498, 32)
        """
        return pd.DataFrame(self._network.gene_weights().T, self.genes_.index)
