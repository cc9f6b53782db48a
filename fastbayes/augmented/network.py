"""What `TAN` and `BAN` show of their network."""

from typing import TYPE_CHECKING, Any

import numpy as np

from fastbayes._inputs.value_names import position_of, value_names
from fastbayes._support.lookup import find_named
from fastbayes._support.types import ColumnKey
from fastbayes._targets.alignment import refuse_other_kind
from fastbayes._targets.encoding import encode_labels
from fastbayes.augmented.discrete import DiscreteBayes
from fastbayes.augmented.scorers.network import NetworkScorer

if TYPE_CHECKING:
    import pandas as pd


class NetworkBayes(DiscreteBayes):
    """A model whose features form a directed graph."""

    @property
    def parents_(self) -> dict[ColumnKey, list[ColumnKey]]:
        """The parents of each feature beside the class: by name if X had names, else by position."""
        state = self.state_
        scorer = state.get_parameters(self._workers()).scorer
        assert isinstance(scorer, NetworkScorer)
        return scorer.graph.by_name(state.columns.keys())

    def log_likelihood(self, X: Any, y: Any) -> float:
        """Return the sum over the rows of ln P(x, y); -inf if y holds a class that the model never saw.

        Parameters
        ----------
        X : sparse matrix, array or dataframe of shape (n_rows, n_features)
        y : array of shape (n_rows,)
            The class of each row.

        Returns
        -------
        log_likelihood : float
        """
        state, parameters, rows, workers = self._prepared(X)
        target, labels = encode_labels(y, "single")
        if labels.n_rows != rows.n_rows:
            raise ValueError(f"X has {rows.n_rows} rows, but y has {labels.n_rows}")
        refuse_other_kind(target, state.target)
        positions = find_named(target.classes[0], state.target.classes[0])
        if -1 in positions:
            return -np.inf
        return float(parameters.scorer.scores_in(rows, positions[labels.indices], workers).sum())

    def probability_table(self, feature: ColumnKey) -> "pd.DataFrame":
        """Return P(value | class, parents) of one feature.

        Parameters
        ----------
        feature : a column's name or position

        Returns
        -------
        table : pandas dataframe
            A row for each class and each value of the parents, and a column for each value or bin. Each row sums to 1.
        """
        import pandas as pd

        state = self.state_
        scorer = state.get_parameters(self._workers()).scorer
        assert isinstance(scorer, NetworkScorer)
        keys = state.columns.keys()
        child = position_of(feature, state.columns)
        parents = scorer.graph.parents_of(child).tolist()
        *conditions, values = (
            value_names(state.columns, f, scorer.codebook.numbers_seen(f)) for f in [*parents, child]
        )
        index = pd.MultiIndex.from_product(
            [state.target.labels(), *conditions], names=["class", *(keys[f] for f in parents)]
        )
        probabilities = np.exp(scorer.log_table(child)).transpose(2, 0, 1).reshape(-1, len(values))
        return pd.DataFrame(
            probabilities, index if parents else index.get_level_values(0), pd.Index(values, name=keys[child])
        )
