import pytest
from sklearn.datasets import dump_svmlight_file

from fastbayes.cli import main


@pytest.fixture
def run(capfd, tmp_path, monkeypatch):
    """Run a command line in a scratch folder. Return its output or, if it is to fail, its one line of error."""
    monkeypatch.chdir(tmp_path)

    def run(line, *more, fails=False):
        code = main([*line.split(), *map(str, more)])
        out, err = capfd.readouterr()
        assert code == int(fails), err
        if fails:
            (out,) = [line for line in err.splitlines() if "compiling" not in line]
        return out

    return run


@pytest.fixture
def fitted(run, corpus):
    """train.svm, and model.fbm from it."""
    dump_svmlight_file(*corpus, "train.svm", multilabel=True)
    run("fit train.svm -o model.fbm")
