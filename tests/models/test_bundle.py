import json
import shutil
from unittest import mock

import numpy as np
import pytest

from fraudcore.errors import SetupError
from models import bundle
from models.manifest import format_manifest, parse_manifest
from models.saving import save
from tests.models.kaggle_rows import SCHEMA, read_kaggle
from tests.support.processes import ROOT


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(bundle.SHIPPED / "forest", tmp_path / "model")


def parts(folder):
    manifest = bundle.load(str(folder)).manifest
    return manifest, dict(np.load(folder / "model.npz")), dict(np.load(folder / "probes.npz"))


@pytest.mark.parametrize(("is_a_link", "expected"), [(True, "forest"), (False, "dnn")])
def test_a_bundle_that_is_replaced_while_it_loads_is_not_damaged(copy, is_a_link, expected):
    path, new = (
        copy.with_name("live"),
        shutil.copytree(bundle.SHIPPED / "dnn", copy.with_name("new")),
    )
    if is_a_link:
        path.symlink_to(copy)
    else:
        copy.rename(path)

    def replace_and_parse(content):
        if new.exists():
            path.rename(copy.with_name("old"))
            new.rename(path)
        return parse_manifest(content)

    with mock.patch.object(bundle, "parse_manifest", replace_and_parse):
        assert bundle.load(str(path)).name == expected


@pytest.mark.parametrize("name", ["manifest.json", "model.npz", "probes.npz"])
def test_a_cut_file_is_refused(copy, name):
    (copy / name).write_bytes((copy / name).read_bytes()[:-9])
    with pytest.raises(SetupError, match="damaged"):
        bundle.load(str(copy))


def test_an_edited_manifest_is_refused_and_a_newer_format_asks_for_an_upgrade(copy):
    manifest = json.loads((copy / "manifest.json").read_text())
    manifest["threshold"]["value"] = 2
    for version, words in ((1, "checksum"), (3, "upgrade")):
        (copy / "manifest.json").write_text(json.dumps(manifest | {"format_version": version}))
        with pytest.raises(SetupError, match=words):
            bundle.load(str(copy))


@pytest.mark.parametrize("kind", ["forest", "dnn", "ensemble"])
def test_a_manifest_of_format_1_says_the_same_once_it_is_written_in_the_present_format(kind):
    folder = ROOT / "tests/releases/0.1.0" / kind
    manifest = bundle.load(str(folder)).manifest
    assert parse_manifest(format_manifest(manifest).encode()).manifest == manifest


def test_arrays_in_the_other_byte_order_score_the_same(copy, tmp_path):
    manifest, arrays, probes = parts(copy)
    swapped = {name: a.astype(a.dtype.newbyteorder()) for name, a in arrays.items()}
    other = save(tmp_path / "other", manifest, swapped, probes, overwrite=False)
    assert other.score(probes["rows"]) == pytest.approx(probes["scores"], abs=1e-12)


def test_the_probes_stop_a_wrong_model_from_replacing_a_right_one(copy):
    manifest, arrays, probes = parts(copy)
    arrays["threshold"] = arrays["threshold"].byteswap()
    with pytest.raises(SetupError, match="probe rows"):
        save(copy, manifest, arrays, probes, overwrite=True)
    assert bundle.load(str(copy)).hash == bundle.load("forest").hash
    assert list(copy.parent.iterdir()) == [copy]


def test_a_crash_while_writing_leaves_nothing(copy, tmp_path):
    with mock.patch("numpy.savez_compressed", side_effect=OSError), pytest.raises(OSError):  # noqa: PT011
        save(tmp_path / "new", *parts(copy), overwrite=False)
    assert list(tmp_path.iterdir()) == [copy]


def test_the_shipped_bundles_are_small():
    sizes = {p.name: sum(f.stat().st_size for f in p.iterdir()) for p in bundle.SHIPPED.iterdir()}
    assert sizes["forest"] + sizes["dnn"] < 5e6
    assert sum(sizes.values()) < 10e6


@pytest.mark.parametrize("name", ["forest", "dnn", "ensemble"])
def test_a_kaggle_model_does_on_the_held_out_rows_what_its_card_says(kaggle, name):
    from sklearn.metrics import average_precision_score

    model = bundle.load(name)
    assert model.schema == SCHEMA
    rows = read_kaggle(kaggle)
    held_out = rows[rows.times > model.last_training_time]
    assert (len(held_out), held_out.frauds.sum()) == (56_962, 75)
    scores = model.score(held_out.features)
    auprc = average_precision_score(held_out.frauds, scores)
    precision = held_out.frauds[model.alerts(scores)].mean()
    assert auprc >= 0.78
    assert precision >= 0.80
    card = model.manifest.test
    assert (auprc, precision) == pytest.approx((card.auprc, card.precision), abs=1e-3)
