import numpy as np
import pandas as pd
import pytest

import renalis as rn
from renalis.tl.staging.networks import choose_network


def test_the_network_that_can_learn_wins_and_is_the_one_stored(logged):
    stifled, free = rn.models.NetworkSpec(epochs=1, l1=0.9), rn.models.NetworkSpec((10,), "tanh", epochs=30)
    mask, tumours = logged.var["planted"] == "stage", logged[logged.obs["stage_group"].notna()]
    x, codes = tumours.X[:, mask], tumours.obs["stage_group"].cat.codes.to_numpy()
    found = choose_network(x, codes, [stifled, free], seed=0, n_jobs=1)
    assert found.spec == free
    assert found.table["hidden"].tolist() == ["10", "5-5"]
    assert found.table["accuracy"][0] == pytest.approx(found.accuracy_by_fold.mean())
    assert (found.network.scores(x).argmax(axis=1) == codes).mean() > 0.9

    rn.tl.search_networks(logged, networks=[stifled, free], mask_var=mask)
    pd.testing.assert_frame_equal(logged.uns["search_networks"]["table"], found.table)
    np.testing.assert_array_equal(logged.uns["search_networks"]["weights"]["layer_1"], found.network.layers[1])
