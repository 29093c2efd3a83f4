import inspect
import subprocess
from functools import partial

import anndata
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import scanpy as sc
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

import renalis as rn

TOOLS = {name: getattr(module, name) for module in (rn.pp, rn.tl) for name in module.__all__}
del TOOLS["stage_neighbours"]  # it stores nothing
SURVIVAL_PLOTS = {"auc_over_time", "hazard_ratios", "panel_sizes", "survival_curves"}  # tested with their model
PLOTS = sorted(set(rn.pl.__all__) - {"loss_curves", "gene_contributions"} - SURVIVAL_PLOTS)


@pytest.mark.parametrize("name", TOOLS)
def test_tools_have_scanpys_shape(name):
    parameters = inspect.signature(TOOLS[name]).parameters
    assert next(iter(parameters)) == "adata"
    assert sum(parameter.kind == parameter.POSITIONAL_OR_KEYWORD for parameter in parameters.values()) <= 3
    assert (parameters["key_added"].default, parameters["copy"].default) == (None, False)


@pytest.fixture(scope="module")
def pipeline(model, quick, small_network):
    """Every tool in turn: the data after the last, and each tool's last call, ready to be made again."""
    adata = rn.datasets.simulate(150, 30, 600, seed=1)
    adata.obs["vital_status"] = np.where(adata.obs["ajcc_pathologic_stage"] > "Stage II", "Dead", "Alive")
    adata.obs["survival_days"] = np.random.default_rng(0).uniform(1, 2000, adata.n_obs)
    adata.obs["project"] = np.where(adata.obs["vital_status"] == "Dead", "with/slash", "other")
    network = small_network(epochs=2).fit(adata)
    adata.obs.loc[adata.obs_names[:3], "ajcc_pathologic_stage"] = None
    others = rn.pp.log2(rn.datasets.simulate(190, 0, 600, seed=1)[150:], copy=True)
    rn.tl.substage_genes(others)
    calls = {}
    for tool, arguments, options in [
        (rn.pp.filter_low_expression, [], {}),
        (rn.pp.identify_genes, [], {}),
        (rn.pp.convert_unit, ["cpm"], {"key_added": "per_million"}),
        (rn.pp.log2, [], {}),
        (rn.pp.stage_labels, [], {}),
        (rn.pp.split, ["stage_group"], {}),
        (rn.tl.mds, [], {}),
        (rn.tl.wilcoxon, ["sample_type"], {}),
        (rn.tl.wilcoxon_intervals, ["stage_number"], {}),
        (rn.tl.cv_lasso, ["stage_number"], {"folds": 3}),
        (rn.tl.stage_genes, [], {}),
        (rn.tl.stability_lasso, ["stage_group"], {"n_subsamples": 1, "n_fits": 1}),
        (rn.tl.stage_panel, [], {"n_subsamples": 2, "n_fits": 2}),
        (rn.tl.panel_overlap, [], {"n_splits": 2}),
        (rn.tl.search_networks, [], {"networks": 2}),
        (rn.tl.substage_genes, [], {}),
        (rn.tl.nearest_stage, [others, "stage_group"], {}),
        (rn.tl.compare_classifiers, [others], {"networks": 2, "n_settings": 1, "folds": 2, "n_jobs": 1}),
        (rn.tl.bootstrap_cluster, [], {"n_boot": 10, "mask_var": "stage_panel"}),
        (rn.tl.pick_clusters, [], {}),
        (rn.pp.horizon_label, [3], {}),
        (rn.tl.degs, [], {}),
        (rn.tl.relief, ["project"], {}),
        (rn.tl.origin_panel, [], {}),
        (rn.tl.compare_origin, [], {"folds": 2, "n_trees": 5}),
        (rn.tl.feature_maps, [network], {}),
        (rn.tl.compare_prognosis, [network, "vital_status"], {"folds": 2}),
        (rn.tl.annotate, [network], {"key_added": "deep"}),
        (rn.tl.evaluate, [network, "project"], {"folds": 2, "repeats": 1, "key_added": "slashed"}),
        (rn.tl.annotate, [model], {}),
        (rn.tl.stage_unstaged, [model], {}),
        (rn.tl.evaluate, [quick(), "ajcc_pathologic_stage"], {"folds": 2, "repeats": 1}),
    ]:
        before = repr(adata), adata.X.sum()
        result = tool(adata, *arguments, **options, copy=True)
        assert (repr(adata), adata.X.sum()) == before
        calls[tool.__name__] = partial(tool, adata, *arguments, **options, copy=True), set(result.uns) - set(adata.uns)
        adata = result
    return adata, calls


@pytest.fixture(scope="module")
def analysed(pipeline):
    return pipeline[0]


@pytest.mark.parametrize("name", TOOLS)
def test_a_result_stands_under_its_functions_name(pipeline, name):
    _, added = pipeline[1][name]
    assert added - {"layer_units"} == {name}


def keys_of(adata):
    return {key for slot in ("obs", "var", "obsm", "varm", "layers", "uns") for key in getattr(adata, slot)}


@pytest.mark.parametrize("name", sorted(set(TOOLS) - {"log2", "convert_unit"}))  # their key names a layer
def test_a_given_key_names_everything_that_a_tool_adds(pipeline, name):
    call, _ = pipeline[1][name]
    result = call(key_added="own")
    assert "own" in result.uns
    assert all(key.removeprefix("X_").startswith("own") for key in keys_of(result) - keys_of(call.args[0]))


def assert_same(found, expected):
    if isinstance(expected, dict):
        assert found.keys() == expected.keys()
        for key in expected:
            assert_same(found[key], expected[key])
    elif isinstance(expected, pd.DataFrame):
        pd.testing.assert_frame_equal(found, expected, check_index_type=False)
    else:
        np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize("order", "CF")
def test_every_result_survives_h5ad(analysed, tmp_path, order):
    analysed = analysed.copy()
    analysed.raw, analysed.X = analysed, np.array(analysed.X, order=order)
    rn.io.write(analysed, tmp_path / "all.h5ad")
    back = anndata.read_h5ad(tmp_path / "all.h5ad")
    assert_same({"X": back.X, "raw": back.raw.X}, {"X": analysed.X, "raw": analysed.X})
    for slot in ("uns", "obsm", "varm", "layers"):
        assert_same(dict(getattr(back, slot)), dict(getattr(analysed, slot)))
    assert_same(back.var, analysed.var)


def plot_of(name, analysed):
    panel = analysed.var_names[analysed.var["stage_panel"]]
    arguments = {"intervals": [panel], "mds": ["stage_group"], "volcano": ["with/slash"]}.get(name, [])
    return lambda adata, **options: getattr(rn.pl, name)(adata, *arguments, **options)


@pytest.mark.parametrize("name", PLOTS)
def test_plots_draw_on_the_axes_given(analysed, name):
    figure, ax = plt.subplots()
    assert inspect.signature(getattr(rn.pl, name)).parameters["key"].default is None
    assert plot_of(name, analysed)(analysed, ax=ax) is ax
    figure.canvas.draw()
    assert ax.has_data()
    plt.close(figure)
    with pytest.raises(rn.InputError, match=r"run renalis\.tl"):
        plot_of(name, analysed)(anndata.AnnData(np.ones((2, 2))))


def pixels(plot, adata, **options):
    canvas = FigureCanvasAgg(Figure())
    plot(adata, ax=canvas.figure.add_subplot(), **options)
    return canvas.print_to_buffer()[0]


@pytest.mark.parametrize(
    ("name", "tool", "earlier_key", "key"),
    [
        ("mds", "mds", "X_mds", None),
        ("lasso_frequency", "stability_lasso", "lasso", None),
        ("feature_map", "feature_maps", "tsne_maps", None),
        ("intervals", "wilcoxon_intervals", "intervals", "intervals"),
        ("intervals", "wilcoxon_intervals", "intervals", "wilcoxon_intervals"),
    ],
)
def test_results_under_the_keys_of_0_3_give_the_same_plot(analysed, name, tool, earlier_key, key):
    earlier, plot = analysed.copy(), plot_of(name, analysed)
    earlier.uns[earlier_key] = earlier.uns.pop(tool)
    assert pixels(plot, earlier, key=key) == pixels(plot, analysed, key=key)


@pytest.mark.parametrize(
    ("name", "tool"),
    [
        ("mds", "mds"), ("cv_lasso", "cv_lasso"), ("lasso_frequency", "stability_lasso"), ("relief_weights", "relief"),
        ("intervals", "stage_genes"), ("panel_overlap", "panel_overlap"), ("volcano", "degs"), ("deg_overlap", "degs"),
        ("dendrogram", "bootstrap_cluster"), ("feature_map", "feature_maps"),
    ],
)  # fmt: skip
def test_a_result_under_a_given_key_gives_the_same_plot(pipeline, name, tool):
    (call, _), plot = pipeline[1][tool], plot_of(name, pipeline[0])
    assert pixels(plot, call(key_added="own"), key="own") == pixels(plot, call())


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")  # from within scanpy
def test_scanpy_plots_the_calls(analysed):
    ax = sc.pl.embedding(analysed.copy(), "mds", color="renalis_prediction", show=False)
    assert [text.get_text() for text in ax.get_legend().get_texts()][:2] == ["early", "late"]
    plt.close("all")


def test_a_backed_file_is_written_reported_and_left_where_it_is(model, held_out, tmp_path):
    held_out.write_h5ad(tmp_path / "in.h5ad")
    backed = anndata.read_h5ad(tmp_path / "in.h5ad", backed="r")
    for adata in (backed, backed[:3]):
        rn.io.write(adata, tmp_path / "out.h5ad")
        np.testing.assert_array_equal(anndata.read_h5ad(tmp_path / "out.h5ad").X, held_out.X[: adata.n_obs])
        rn.report.patient(adata, model, tmp_path / "page.html", sample=adata.obs_names[1], n_boot=2)
        assert adata.obs_names[1] in (tmp_path / "page.html").read_text()
    assert backed.filename == tmp_path / "in.h5ad"
    backed.file.close()


@pytest.fixture
def after_scanpy(tissues):
    adata = anndata.AnnData(tissues.X.astype(float), tissues.obs, tissues.var, layers={"counts": tissues.X})
    sc.pp.normalize_total(adata, target_sum=1e6)
    sc.pp.log1p(adata)
    return adata


def test_fold_changes_of_scanpys_natural_logarithms_are_in_log2(after_scanpy, tissues):
    found, expected = (rn.tl.degs(adata, copy=True) for adata in (after_scanpy, rn.pp.log2(tissues, copy=True)))
    np.testing.assert_allclose(found.varm["degs_log2_change"], expected.varm["degs_log2_change"], atol=1e-9)
    with pytest.raises(rn.InputError, match="too high for logarithms"):
        rn.tl.degs(anndata.AnnData(tissues.X, tissues.obs))


def test_the_counts_that_scanpy_kept_are_named_and_can_replace_its_logarithms(after_scanpy):
    for unit in (None, "counts", "log2_cpm"):
        with pytest.raises(rn.InputError, match="pass layer='counts'"):
            rn.models.StageClassifier().fit(after_scanpy, unit=unit)
    rn.pp.log2(after_scanpy, layer="counts")
    assert rn.models.StageClassifier().fit(after_scanpy).provenance_.unit == "log2_cpm"


@pytest.mark.parametrize(("stale", "unit"), [({}, None), ({}, "counts"), ({"unit": "counts"}, None)])
def test_a_file_from_scanpy_is_read_by_its_counts(after_scanpy, tissues, tmp_path, stale, unit):
    after_scanpy.uns |= stale
    after_scanpy.write_h5ad(tmp_path / "scanpy.h5ad")
    found = rn.io.read(tmp_path / "scanpy.h5ad", unit)
    assert found.uns["unit"] == "counts"
    np.testing.assert_array_equal(found.X, tissues.X)


@pytest.mark.r
def test_every_result_reads_in_r(analysed, tmp_path, r_package):
    r_package("rhdf5")
    rn.io.write(analysed, tmp_path / "all.h5ad")
    code = 'cat(format(rhdf5::h5read(commandArgs(TRUE), "/")$uns$evaluate$auroc, digits = 15))'
    found = subprocess.check_output(["Rscript", "-e", code, tmp_path / "all.h5ad"])
    assert float(found) == pytest.approx(analysed.uns["evaluate"]["auroc"])
