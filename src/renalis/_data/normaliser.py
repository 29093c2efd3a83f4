"""New samples on a model's genes and scale, whatever their ids, unit and depth. Each is normalised on its own."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import reduce
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from anndata import AnnData

from renalis._core.moments import gene_sums, moments
from renalis._data.conversion import LinearValues, check_convertible, divide_rows, own_lengths
from renalis._data.library_size import LibrarySize
from renalis._data.training_values import TrainingValues
from renalis._data.units import LOG
from renalis._data.values import Values, gather
from renalis._util.errors import InputError

# A well-expressed gene is scaled to this, so that 1 is about ten reads: below that pipelines disagree.
_WELL_EXPRESSED = 128
# A median of a thousand ratios is steady enough, and one of fewer than ten is not.
_MOST_REFERENCES, _LEAST_REFERENCES = 1000, 10
# A reference gene is expressed in this fraction of samples, so no real sample has this many of them at zero.
_ALWAYS, _PADDED_FRACTION = 0.95, 0.1


def _logs(x: np.ndarray, means: np.ndarray) -> np.ndarray:
    """log2, with its column's mean in place of each zero."""
    return np.log2(np.where(x > 0, x, means))


def _reference_genes(training: TrainingValues, genes: np.ndarray, counted: bool) -> np.ndarray:
    """Of these `genes`, the steadier half of the abundant ones that nearly every sample expresses.

    A small panel has none, unless its values are `counted` and so must be scaled by whatever there is.
    """
    always = genes[training.expressing[genes] >= _ALWAYS * training.expressing[genes].max()]
    abundant = always[training.mean[always] >= np.median(training.mean[always])]
    if len(abundant) < 2 * _LEAST_REFERENCES:
        return always if counted else always[:0]
    means = training.mean[abundant]

    def sums_of_ratios(x: np.ndarray, _: slice) -> np.ndarray:
        logs = _logs(x, means)
        return gene_sums(logs - logs.mean(axis=1, keepdims=True))

    _, variance = moments(reduce(np.add, training.map(sums_of_ratios, abundant)))
    return abundant[np.sort(np.argsort(variance, kind="stable")[: min(_MOST_REFERENCES, len(abundant) // 2)])]


def _size_factors(x: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """Each sample's median ratio to the `expected` values, over the reference genes that it expresses."""
    return np.array([np.median(row[row > 0] / expected[row > 0]) if (row > 0).any() else 0 for row in x])


class Expression(NamedTuple):
    """A block of samples, with NaN for a gene that was not measured. `inputs` is what the model's learner reads."""

    normalised: np.ndarray
    inputs: np.ndarray


@dataclass(frozen=True)
class Normaliser:
    """log2(1 + expression / size factor), where the size factor matches a sample's reference genes to training.

    `genes` holds each gene's `length` if known and, for a reference gene, its usual expression `reference`. A panel
    too small for reference genes is divided by `size`. `no_offset` says that no 1 had been added to the training
    logarithms. With a `library`, the learner reads the logarithms of the training unit instead, as in the papers.
    A learner that goes `by_order` within each sample reads the linear values as they are.
    """

    unit: str
    size: float
    no_offset: bool
    genes: pd.DataFrame
    library: LibrarySize | None = None
    by_order: bool = False

    @classmethod
    def learn(cls, adata: AnnData, samples: pd.Index, *, expressed_only: bool = True) -> tuple[Self, np.ndarray]:
        """The normaliser of these samples, and their normalised expression.

        Genes that never vary are dropped and, if `expressed_only`, those that hardly any sample has at twenty reads.
        """
        unit, n = adata.uns["unit"], len(samples)
        training = TrainingValues(Values(adata, None, samples), unit)
        order = adata.var_names.argsort()  # so that their order changes nothing
        kept = order[training.varies[order]]
        if not len(kept):
            raise InputError("No gene varies between these samples; check that the file holds expression values.")
        genes = pd.DataFrame({"length": own_lengths(adata.var), "reference": np.nan})
        if unit == "scaled":
            return cls(unit, 1.0, False, genes.iloc[kept]), training.columns(kept)

        factors: np.ndarray = np.ones(n, np.float32)
        if len(references := _reference_genes(training, kept, unit.removeprefix(LOG) == "counts")):
            values = training.columns(references)
            usual = np.exp2(_logs(values, training.mean[references]).mean(axis=0))
            genes.iloc[references, genes.columns.get_loc("reference")] = usual
            factors = _size_factors(values, usual).astype(np.float32)
        common = kept[training.expressing[kept] >= n / 2]
        mean = training.total(lambda x, rows: divide_rows(x, factors[rows], out=x)) / n
        size = float(np.quantile(mean[common if len(common) else kept], 0.75)) / _WELL_EXPRESSED
        genes["reference"] /= size
        factors = np.where(factors > 0, factors, 1) * size
        if expressed_only:
            often = training.total(lambda x, rows: x > 2 * factors[rows, None]) >= max(2, 0.02 * n)
            kept = kept[(often | genes["reference"].notna().to_numpy())[kept]]
        normalised = np.empty((n, len(kept)), np.float32)
        training.map(lambda x, rows: np.log2(divide_rows(x, factors[rows], out=x) + 1, out=normalised[rows]), kept)
        return cls(unit.removeprefix(LOG), size, training.no_offset, genes.iloc[kept]), normalised

    @property
    def references(self) -> np.ndarray:
        """Marks the reference genes among `genes`."""
        return self.genes["reference"].notna().to_numpy()

    def narrowed(self, kept: np.ndarray, library: LibrarySize | None = None) -> Self:
        """The same for only the `kept` genes, which must include the reference genes."""
        return replace(self, genes=self.genes[kept], library=library)

    def reader(self, adata: AnnData, unit: str, layer: str | None = None) -> Callable[[slice], Expression]:
        """Match the genes once, and return what reads and normalises any block of rows."""
        check_convertible(unit, self.unit)
        lengths = self.genes["length"]
        if self.library:
            lengths = lengths.combine_first(self.library.needed(unit)["length"])
        values = LinearValues(adata, unit, layer, lengths, self.unit, self.no_offset, self.by_order)
        converts = self.library or self.by_order or self.references.any()
        if not (converts or values.matched.empty or unit.removeprefix(LOG) == self.unit):
            raise InputError(f"This model has too few genes to convert {unit!r}; give the values in {self.unit!r}.")
        own, in_training_unit = values.columns(self.genes.index), self.library and self.library.reader(values)

        def read(rows: slice) -> Expression:
            given, linear = values.read(rows)
            inputs = in_training_unit(given, linear) if in_training_unit else None
            normalised = self._normalised(own(linear))
            return Expression(normalised, normalised if inputs is None else inputs)

        return read

    def _normalised(self, x: np.ndarray) -> np.ndarray:
        if self.unit == "scaled" or self.by_order:
            return x
        if not (references := self.references).any():
            return np.log2(x / self.size + 1)
        values = x.compress(references, axis=1)
        factors = _size_factors(values, self.genes["reference"].to_numpy()[references])
        # No tissue silences a reference gene, so a zero there was not measured. If many are, no zero can be believed.
        x[:, references] = np.where(values == 0, np.nan, values)
        padded = (values == 0).mean(axis=1) > _PADDED_FRACTION
        x[padded] = np.where(x[padded] == 0, np.nan, x[padded])
        x[factors == 0] = np.nan
        return np.log2(np.add(divide_rows(x, factors, out=x), 1, out=x), out=x)

    def rescaled(self, normalised: np.ndarray) -> np.ndarray:
        """Values that other reference genes had normalised, as these do."""
        return np.nan_to_num(self._normalised(np.exp2(normalised) - 1), copy=False)

    def apply(self, adata: AnnData) -> np.ndarray:
        """What the learner reads, for all of these samples."""
        read, genes = self.reader(adata, adata.uns["unit"]), self.library.inputs if self.library else self.genes
        return gather(lambda rows: read(rows).inputs, (adata.n_obs, len(genes)))


def standardised(train: AnnData, samples: pd.Index, test: AnnData) -> tuple[np.ndarray, np.ndarray]:
    """Z-scores of the training `samples`, and of all in `test` on the same scale, with 0 for a gap."""
    normaliser, x = Normaliser.learn(train, samples)
    mean = x.mean(axis=0)
    x -= mean
    sd = np.sqrt(np.einsum("ij,ij->j", x, x) / len(x)).clip(1e-3)
    x /= sd
    return x, np.nan_to_num((normaliser.apply(test) - mean) / sd, copy=False)
