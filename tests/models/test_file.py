import io
import json
import zipfile
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import renalis as rn

STORED = Path(__file__).parents[1] / "stored"


@pytest.fixture(scope="module")
def saved(model, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "stager"
    model.save(path)
    return path


def contents(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def rewritten(source, target, **header):
    members = contents(source)
    members["model.json"] = json.dumps(json.loads(members["model.json"]) | header)
    with zipfile.ZipFile(target, "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return target


def test_a_model_comes_back_whole(model, saved, held_out, tmp_path):
    loaded = rn.models.load(saved)
    pd.testing.assert_frame_equal(loaded.predict(held_out), model.predict(held_out), check_exact=True)
    pd.testing.assert_frame_equal(loaded.genes_, model.genes_)
    assert repr(loaded) == repr(model)
    loaded.save(tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == saved.read_bytes()


def test_ids_are_stored_only_on_request_yet_training_patients_are_recognised(quick, saved, simulated_split, tmp_path):
    training, held_out = simulated_split
    assert b"P0" not in contents(saved)["model.json"]
    provenance = rn.models.load(saved).provenance_
    assert provenance.trained_on(training).all()
    assert not provenance.trained_on(held_out).any()

    quick(store_sample_ids=True).fit(training).save(tmp_path / "named")
    (tree,) = rn.models.load(tmp_path / "named").dendrograms(held_out[:1], n_boot=5).values()
    assert tree.obs_names[:-1].isin(training.obs_names).all()


@given(st.floats(0, 1, exclude_max=True), st.booleans())
def test_a_cut_or_altered_file_is_refused_or_unharmed(saved, where, cut):
    data = bytearray(saved.read_bytes())
    position = int(where * len(data))
    data[position] ^= 0x55
    damaged = saved.with_name("damaged")
    damaged.write_bytes(data[:position] if cut else data)
    try:
        rn.models.load(damaged).save(damaged)
    except rn.InputError as error:
        outcome = "copy it again" in str(error)
    else:
        outcome = not cut and damaged.read_bytes() == saved.read_bytes()
    assert outcome


@pytest.mark.parametrize(
    ("header", "message"),
    [
        ({"format_version": 99}, "version 99.*upgrade"),
        ({"kind": "other"}, "upgrade"),
        ({"model": {}}, "damaged"),
    ],
)
def test_a_newer_or_inconsistent_file_is_named(saved, tmp_path, header, message):
    with pytest.raises(rn.InputError, match=message):
        rn.models.load(rewritten(saved, tmp_path / "other", **header))


@pytest.mark.parametrize("path", sorted(STORED.glob("*.renalis")), ids=lambda path: path.stem)
@settings(max_examples=25)
@given(st.data())
def test_a_file_with_one_part_swapped_is_refused_or_still_predicts(tmp_path_factory, path, data):
    calls = "survival-calls-v3" if "survival" in path.stem else f"calls-{path.stem[-2:]}"
    members, samples = contents(path), anndata.read_h5ad(STORED / f"{calls}.h5ad")[:3]
    assert rn.models.load(path).predict(samples).filter(regex="^p_|risk_score").notna().any(axis=1).all()
    name = data.draw(st.sampled_from(sorted(members)) | st.just("model.json"))
    if name == "model.json":
        part = header = json.loads(members[name])
        while (
            isinstance(part[key := data.draw(st.sampled_from(sorted(part)))], dict)
            and part[key]
            and data.draw(st.booleans())
        ):
            part = part[key]
        part[key] = data.draw(st.sampled_from([None, -1, 1e308, "x", [], [1, 2], {}]))
        members[name] = json.dumps(header)
    else:
        array = np.load(io.BytesIO(members[name]))
        swaps = [
            array.ravel()[:-1],
            array[None],
            np.full(array.shape, np.nan),
            np.full(array.shape, 10**6),
            np.array("x"),
        ]
        np.save(buffer := io.BytesIO(), swaps[data.draw(st.integers(0, len(swaps) - 1))])
        members[name] = buffer.getvalue()
    altered = tmp_path_factory.getbasetemp() / "altered"
    with zipfile.ZipFile(altered, "w") as archive:
        for member, content in members.items():
            archive.writestr(member, content)
    with np.errstate(all="ignore"):
        try:
            loaded = rn.models.load(altered)
        except rn.InputError as error:
            outcome = "copy it again" in str(error) or "upgrade renalis" in str(error)
        else:
            outcome = loaded.predict(samples)["sample"].tolist() == samples.obs_names.tolist()
    assert outcome


def test_a_pickled_array_is_not_loaded(saved, tmp_path):
    path = rewritten(saved, tmp_path / "pickled")
    with zipfile.ZipFile(path, "a") as archive, archive.open("extra.npy", "w") as member:
        np.save(member, np.array([{}]), allow_pickle=True)
    with pytest.raises(rn.InputError, match="allow_pickle"):
        rn.models.load(path)


def test_a_failed_save_keeps_the_old_file(model, tmp_path, monkeypatch):
    (tmp_path / "model").write_text("old")

    def full_disk(*args, **kwargs):
        raise OSError("No space left on device")

    monkeypatch.setattr(np, "save", full_disk)
    with pytest.raises(OSError, match="No space"):
        model.save(tmp_path / "model")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_default_stage_model_saves_no_patients_values_unless_asked(simulated_split, tmp_path, caplog, model):
    training, held_out = simulated_split
    for asked in (False, True):
        trained = rn.models.StageClassifier(store_patients=asked).fit(training)
        trained.save(tmp_path / "model")
        arrays = [np.load(io.BytesIO(data)) for name, data in contents(tmp_path / "model").items() if ".npy" in name]
        assert (
            any(120 in array.shape for array in arrays)
            == asked
            == (b'"III"' in contents(tmp_path / "model")["model.json"])
        )
        rn.report.patient(held_out[:1], rn.models.load(tmp_path / "model"), tmp_path / "page.html")
        assert ("Dendrogram of" in (tmp_path / "page.html").read_text()) == asked
    model.save(tmp_path / "paper")
    assert "holds each one's stage and values" in caplog.text


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("StageClassifier", {"method": "ordinal", "n_fits": 100}),
        ("StageClassifier", {"method": "ordinal", "backend": "r"}),
        ("OriginClassifier", {"method": "ranks", "n_genes": 60}),
        ("CostHDL", {"noise": 0.2}),
        ("CostHDL", {"checkpoint": "folder"}),
        ("CostHDL", {"solver": "full", "rank": 256}),
    ],
)
def test_a_setting_that_would_be_ignored_is_refused(kind, settings):
    with pytest.raises(rn.InputError, match="leave (it|them) out"):
        getattr(rn.models, kind)(**settings)


def test_a_setting_of_a_paper_implies_its_method_at_any_value():
    assert rn.models.StageClassifier(n_fits=100).method == rn.models.OriginClassifier(n_genes=60).method == "paper"
