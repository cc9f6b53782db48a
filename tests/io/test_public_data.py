import bz2
import re

import arff as liac
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn.datasets import load_svmlight_file

import fastbayes as fb

# Rows, features and label columns, as the sets' makers state them.
SHAPES = {
    "adult/adult.arff": (32561, 14, 1),
    "bibtex/bibtex-test.arff": (2515, 1836, 159),
    "bibtex/bibtex-train.arff": (4880, 1836, 159),
    "breast-w/breast.w.arff": (699, 9, 1),
    "car/car.arff": (1728, 6, 1),
    "credit-g/credit.g.arff": (1000, 20, 1),
    "delicious/delicious-test.arff": (3185, 500, 983),
    "delicious/delicious-train.arff": (12920, 500, 983),
    "emotions/emotions-test.arff": (202, 72, 6),
    "emotions/emotions-train.arff": (391, 72, 6),
    "emotions/emotions.arff": (593, 72, 6),
    "enron/Enron.arff.bz2": (1702, 1001, 53),
    "enron/enron-test.arff": (579, 1001, 53),
    "enron/enron-train.arff": (1123, 1001, 53),
    "flags/flags.arff": (194, 19, 7),
    "iris/iris.arff": (150, 4, 1),
    "kr-vs-kp/kr.vs.kp.arff": (3196, 36, 1),
    "letter/letter.arff": (20000, 16, 1),
    "medical/medical-test.arff": (645, 1449, 45),
    "medical/medical-train.arff": (333, 1449, 45),
    "mushroom/mushroom.arff": (8124, 22, 1),
    "music/Music.arff": (592, 71, 6),
    "music/Music_missing_classes.arff": (592, 71, 6),
    "ohsumed/OHSUMED-F.arff": (13929, 1002, 23),
    "scene/scene-test.arff": (1196, 294, 6),
    "scene/scene-train.arff": (1211, 294, 6),
    "slashdot/SLASHDOT-F.arff": (3782, 1079, 22),
    "solar_flare/solar_flare.arff": (323, 10, 3),
    "soybean/soybean.arff": (683, 35, 1),
    "thyroid/thyroid-L7.arff": (9172, 29, 7),
    "tmc2007-500/tmc2007-500-test.arff": (7077, 500, 22),
    "tmc2007-500/tmc2007-500-train.arff": (21519, 500, 22),
    "vote/vote.arff": (435, 16, 1),
    "yeast/yeast-test.arff": (917, 103, 14),
    "yeast/yeast-train.arff": (1500, 103, 14),
}


def read_by_liac(path, is_sparse):
    """All columns as a dataframe. liac-arff is strict, so the header is first put in the form that it wants."""
    text = (bz2.decompress if path.suffix == ".bz2" else bytes)(path.read_bytes()).decode().replace("\r", "")
    text = re.sub(r"(?im)^@relation.*$", "", text).replace(" [1,10]", "")
    parsed = liac.loads("@relation r\n" + text, return_type=liac.COO if is_sparse else liac.DENSE)
    if is_sparse:
        values, *places = parsed["data"]
        rows = sp.coo_array(
            (np.array(values, np.float32), places), (max(places[0]) + 1, len(parsed["attributes"]))
        ).toarray()
    return pd.DataFrame(rows if is_sparse else parsed["data"], columns=[name for name, _ in parsed["attributes"]])


@pytest.mark.parametrize("name", SHAPES)
def test_every_arff_file_equals_liac_arff(data_folder, name):
    data = fb.read(data_folder / name)
    assert (*data.X.shape, len(data.label_names)) == SHAPES[name]
    expected = read_by_liac(data_folder / name, sp.issparse(data.X))
    for ours, names in (data.X, data.feature_names), (data.Y, data.label_names):
        if ours is None:
            assert expected[names].isna().all(axis=None)
        elif sp.issparse(ours):
            assert (ours != sp.csr_array(expected[names].to_numpy(np.float32))).nnz == 0
        else:
            for column, (_, got) in zip(names, pd.DataFrame(ours).items(), strict=True):
                want = expected[column]
                assert got.isna().tolist() == want.isna().tolist()
                assert got.dropna().tolist() == list(map(type(got.dropna().tolist()[0]), want.dropna()))


def test_the_xml_wins_over_the_relation_and_columns_keep_their_order(data_folder):
    assert fb.read(data_folder / "medical/medical-train.arff").Y.sum() / 333 == pytest.approx(1.255, abs=5e-4)
    path = data_folder / "enron/enron-train.arff"
    assert fb.read(path).label_names == fb.read(path, labels=-53).label_names


@pytest.mark.parametrize("part", ["train", "test"])
def test_yeast_is_the_same_in_both_formats(data_folder, part):
    path = data_folder / f"yeast/yeast_{part}.txt"
    ours, twin = fb.read(path, zero_based=False), fb.read(data_folder / f"yeast/yeast-{part}.arff")
    assert (load_svmlight_file(path, multilabel=True, zero_based=False)[0] != ours.X).nnz == 0
    np.testing.assert_allclose(ours.X.toarray(), twin.X, atol=1e-6)
    assert (ours.Y != twin.Y).nnz == 0
