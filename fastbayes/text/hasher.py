"""Word counts that need no vocabulary."""

from dataclasses import dataclass
from typing import Any, Self

from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags

from fastbayes._inputs.hashing import Hashing
from fastbayes._inputs.texts import in_chunks
from fastbayes._support.migrations.steps import FORMAT_VERSION, migrated_attributes
from fastbayes._support.stored_names import built
from fastbayes._support.threads import Workers
from fastbayes._support.types import SparseMatrix


@dataclass(eq=False, repr=False, kw_only=True)
class TextHasher(TransformerMixin, BaseEstimator):
    """Counts each text's words in columns chosen by their hash. It learns nothing, so all shards agree.

    A word is two or more letters or digits of any script, or one Han or kana character. Case does not matter, nor
    whether accents are composed. A text gives the same columns on every machine and in every release.

    Parameters
    ----------
    n_features : int, default 2**20
        The number of columns. Words that share one cannot be told apart.
    ngrams : int from 1 to 8, default 1
        Also count the runs of up to so many words.
    subwords : int from 3 to 10, optional
        Also count each word's runs of so many characters, with its two ends marked: 4 gives `<bre`, `brea`, `read`
        and `ead>`. This helps in languages that inflect or compound their words.
    tokens : {"words", "all", "universal"}, default "words"
        "all" also keeps single letters and digits, `C#`, `C++` and emoji. It folds the width and compatibility forms
        of letters, and İ; and it ignores tatweel, Arabic vowel marks and marks of direction.
        "universal" also counts dotless i as i. In a script without spaces, such as Chinese, Japanese, Thai, Lao or
        Khmer, it counts each character and each pair of neighbours.
    fold_accents : bool, default False
        Ignore accents, so that `crème` counts as `creme`. Letters of their own, such as ø and ł, stay.
    n_jobs : int, optional
        Threads. None and -1 mean every core.
    verbose : bool, default False
        Show a progress bar.

    Examples
    --------
    >>> TextHasher().transform(["Bread, bread and a pan", None]).sum(axis=1).tolist()
    [4.0, 0.0]
    """

    n_features: int = 2**20
    ngrams: int = 1
    subwords: int | None = None
    tokens: str = "words"
    fold_accents: bool = False
    n_jobs: int | None = None
    verbose: bool | int = False

    def fit(self, X: Any = None, y: Any = None, sample_weight: Any = None) -> Self:
        """Check the arguments. There is nothing to learn.

        Parameters
        ----------
        X, y, sample_weight : ignored

        Returns
        -------
        self
        """
        Hashing.of(self)
        return self

    def transform(self, X: Any) -> SparseMatrix:
        """Count each text's hashed words.

        Parameters
        ----------
        X : list, array or column of strings
            The column may be of pandas, polars or Arrow. A missing text is an empty one.

        Returns
        -------
        counts : float32 `csr_array` of shape (n_rows, n_features)
        """
        return Hashing.of(self).counts(in_chunks(X), Workers(self.n_jobs, self.verbose))

    def __getstate__(self) -> dict[str, object]:
        return super().__getstate__() | {"_format": FORMAT_VERSION}

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        super().__setstate__(migrated_attributes(type(self), attributes, built))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.two_d_array = False
        tags.requires_fit = False
        return tags
