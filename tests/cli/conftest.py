import pytest
from sklearn.datasets import dump_svmlight_file


@pytest.fixture
def fitted(run, corpus):
    """train.svm, and model.fbm from it."""
    dump_svmlight_file(*corpus, "train.svm", multilabel=True)
    run("fit train.svm -o model.fbm")
