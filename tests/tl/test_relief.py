import numpy as np
import pytest

import renalis as rn


@pytest.mark.parametrize(("uneven", "estimator"), [(True, "ReliefFk"), (False, "ReliefF")])
def test_the_masked_genes_get_the_estimators_weights(logged, uneven, estimator):
    mask, tumours = np.arange(600) % 2 == 0, logged[logged.obs["stage_group"].notna()]
    rn.tl.relief(logged, "stage_group", n_genes=7, uneven=uneven, mask_var=mask)
    expected = getattr(rn.models, estimator)(7).fit(tumours.X[:, mask], tumours.obs["stage_group"])
    np.testing.assert_allclose(logged.var["relief_weight"][mask], expected.feature_importances_)
    assert logged.var["relief_weight"][~mask].isna().all()
    assert set(logged.var.query("relief_selected").index) == set(logged.var["relief_weight"].nlargest(7).index)
    assert logged.uns["relief"]["params"]["method"] == estimator
