import numpy as np


def multinomial_joint(X, members, weights, queries, alpha=1.0):
    """ln P(x, k) for the classes whose rows the columns of `members` mark."""
    columns = []
    for member in members.T:
        counts = (weights * member) @ X + alpha
        with np.errstate(divide="ignore"):
            prior = np.log(weights @ member / weights.sum())
        columns.append(prior + queries @ np.log(counts / counts.sum()))
    return np.column_stack(columns)


def bernoulli_joint(X, members, weights, queries, alpha=1.0):
    columns = []
    for member in members.T:
        p = ((weights * member) @ (X > 0) + alpha) / (weights @ member + 2 * alpha)
        with np.errstate(divide="ignore"):
            prior = np.log(weights @ member / weights.sum())
        columns.append(prior + np.where(queries > 0, np.log(p), np.log1p(-p)).sum(axis=1))
    return np.column_stack(columns)


def one_against_the_rest(joint, X, Y, weights, queries, alpha=1.0):
    """The log-odds of each label, from a classifier of its own."""
    return joint(X, Y, weights, queries, alpha) - joint(X, 1 - Y, weights, queries, alpha)


def top_k(scores, k):
    return np.argsort(-scores, axis=1, kind="stable")[:, :k]


def categorical_joint(X, members, weights, queries, alpha=1.0, *, seen_only=False):
    """A feature's categories are 0 up to its largest, or only those seen. Any other value is left out."""
    with np.errstate(divide="ignore"):
        joint = np.tile(np.log(weights @ members / weights.sum()), (len(queries), 1))
    for column, asked in zip(X.T, queries.T, strict=True):
        there = ~np.isnan(column)
        categories = np.unique(column[there]) if seen_only else np.arange(column[there].max(initial=-1) + 1)
        for value in categories:
            counts, totals = (weights * (column == value)) @ members, (weights * there) @ members
            joint[asked == value] += np.log((counts + alpha) / (totals + alpha * len(categories)))
    return joint


def within_bounds(scores, is_on, at_least, at_most, allowed=None):
    """Keep each row's best labels that are on, and add its best others while it has too few."""
    kept = np.zeros_like(is_on)
    for row, ranking in enumerate(top_k(scores, scores.shape[1])):
        ranking = ranking if allowed is None else ranking[allowed[ranking]]
        on = ranking[is_on[row, ranking]][:at_most]
        kept[row, on] = kept[row, ranking[~is_on[row, ranking]][: max(at_least - len(on), 0)]] = True
    return kept
