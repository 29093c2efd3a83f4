"""Time ReliefF, the forest and COST-HDL's epoch beside their peers, on real data.

pip install fast-select skrebate
python benchmarks/learners.py [relief] [forest] [epoch]
"""

from functools import partial
from itertools import pairwise

import numpy as np
import pandas as pd
from common import FIVE, pooled, row, run, seconds

import renalis as rn


def panel(n_samples, n_genes):
    """The paper's size: well-expressed genes of five real cohorts."""
    adata = pooled(*FIVE)[:n_samples]
    genes = np.argsort(-adata.X[::9].mean(axis=0))[3000 : 3000 + n_genes]
    return np.ascontiguousarray(np.log2(adata.X[:, genes] + 1.0)), pd.factorize(adata.obs["project"])[0]


def compare(name, theirs, ours, repeats):
    ours()
    times = [seconds(work, repeats) for work in (theirs, ours)]
    row(name, *times, times[0] / times[1])


def relief():
    import fast_select
    import skrebate

    x, y = panel(2000, 599)
    peer = fast_select.ReliefF(n_neighbors=10, backend="cpu").fit(x, y)
    for step in (1, 10):
        given = np.ascontiguousarray(x[::step]), y[::step]
        name = f"ReliefF, {len(given[1]):,} x 599, beside fast-select"
        compare(name, lambda given=given: peer.fit(*given), lambda given=given: rn.models.ReliefF().fit(*given), 7)
    slow = skrebate.ReliefF(n_neighbors=10, n_jobs=-1)
    compare(
        "500 x 599, beside skrebate",
        lambda: slow.fit(x[::4], y[::4]),
        lambda: rn.models.ReliefF().fit(x[::4], y[::4]),
        1,
    )


def forest():
    from sklearn.ensemble import RandomForestClassifier

    for shape in ((2000, 599), (2000, 60)):
        x, y = panel(*shape)
        theirs, ours = RandomForestClassifier(500, n_jobs=-1), rn.models.ReliefFkRFw()
        compare(f"500 trees, {shape}, beside scikit-learn", partial(theirs.fit, x, y), partial(ours.fit, x, y), 1)


def plain_torch(x, y, epochs):
    """The paper's model as one would first write it."""
    import torch
    from torch import nn

    widths = [x.shape[1], 1000, 500, 100, 100, 2]
    layers = nn.ModuleList(nn.Linear(*pair) for pair in pairwise(widths))
    biases = nn.ParameterList(torch.zeros(width) for width in widths[:3])
    adam, x, y = torch.optim.Adam([*layers.parameters(), *biases], 1e-5), torch.as_tensor(x), torch.as_tensor(y)
    for rows in (rows for _ in range(epochs) for rows in torch.randperm(len(x)).split(128)):
        rebuilt = features = layers[2](layers[1](layers[0](x[rows]).relu()).relu())
        for depth in (2, 1, 0):
            rebuilt = rebuilt @ layers[depth].weight + biases[depth]
            rebuilt = rebuilt.relu() if depth else rebuilt.tanh()
        log_p = -nn.functional.cross_entropy(
            layers[4](nn.functional.dropout(layers[3](features).relu(), 0.2)), y[rows], reduction="none"
        )
        adam.zero_grad()
        (nn.functional.mse_loss(rebuilt, x[rows]) - ((1 - log_p.exp()) ** 2 * log_p).mean()).backward()
        adam.step()


def epoch():
    """The time of two more epochs, so that starting up is not counted."""
    from renalis._core.cost_hdl.full import solve_in_full
    from renalis._core.cost_hdl.runs import min_max_scale

    adata = pooled("luad", "lusc")[:914]
    x, y = np.log2(adata.X[:, np.ptp(adata.X, axis=0) > 0] + np.float32(1)), pd.factorize(adata.obs["project"])[0]
    x, nobody = min_max_scale(np.ascontiguousarray(x, np.float32))[2], np.zeros(len(y), dtype=bool)

    def ours(epochs):
        solve_in_full(x, y, nobody, rn.models.CostHDL(solver="full", epochs=epochs)._spec, None, "cpu", 0, -1)

    plain_torch(x[:2], y[:2], 1)
    times = [(seconds(partial(work, 3)) - seconds(partial(work, 1))) / 2 for work in (partial(plain_torch, x, y), ours)]
    row(f"COST-HDL epoch, {x.shape}, beside plain torch", *times, times[0] / times[1])


if __name__ == "__main__":
    row("Work", "Peer, s", "renalis, s", "Ratio")
    run(relief, forest, epoch)
