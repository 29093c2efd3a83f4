import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import renalis as rn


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
        ({"genes": {}}, "damaged"),
    ],
)
def test_a_newer_or_inconsistent_file_is_named(saved, tmp_path, header, message):
    with pytest.raises(rn.InputError, match=message):
        rn.models.load(rewritten(saved, tmp_path / "other", **header))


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
