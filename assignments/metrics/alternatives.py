"""Correct solutions. Each section follows the reference's source, and replaces the names that it defines."""

# %% Masks, and a loop over the thresholds
import numpy as np


def confusion_matrix(y_true, y_pred):
    tp, tn = np.sum((y_true == 1) & (y_pred == 1)), np.sum((y_true == 0) & (y_pred == 0))
    fp, fn = np.sum(y_pred > y_true), np.sum(y_pred < y_true)
    return np.array([[tn, fp], [fn, tp]])


def accuracy(y_true, y_pred):
    return np.mean(y_true == y_pred)


def precision(y_true, y_pred):
    return y_true[y_pred == 1].mean() if y_pred.any() else 0.0


def recall(y_true, y_pred):
    return precision(y_pred, y_true)


def f1_score(y_true, y_pred):
    p, r = precision(y_true, y_pred), recall(y_true, y_pred)
    return 2 / (1 / p + 1 / r) if p and r else 0


def roc_curve(y_true, scores):
    thresholds = np.r_[scores.max() + 1, np.unique(scores)[::-1]]
    fpr = [np.mean(scores[y_true == 0] >= t) for t in thresholds]
    return fpr, [recall(y_true, (scores >= t).astype(int)) for t in thresholds], thresholds


def roc_auc(y_true, scores):
    fpr, tpr, _ = roc_curve(y_true, scores)
    return sum((fpr[i] - fpr[i - 1]) * (tpr[i] + tpr[i - 1]) / 2 for i in range(1, len(fpr)))


def best_threshold(y_true, scores, cost_fp, cost_fn):
    def cost(t):
        counts = confusion_matrix(y_true, (scores >= t).astype(int))
        return cost_fp * counts[0, 1] + cost_fn * counts[1, 0]

    return min([*scores, scores.max() + 1], key=cost)


# %% Python loops and lists
from itertools import groupby


def confusion_matrix(y_true, y_pred):
    counts = [[0, 0], [0, 0]]
    for truth, guess in zip(y_true, y_pred, strict=True):
        counts[truth][guess] += 1
    return counts


def roc_curve(y_true, scores):
    positives = sum(y_true)
    fpr, tpr, thresholds = [0], [0], [None]
    for score, pairs in groupby(sorted(zip(scores, y_true, strict=True), reverse=True), lambda pair: pair[0]):
        labels = [label for _, label in pairs]
        fpr.append(fpr[-1] + labels.count(0) / (len(y_true) - positives))
        tpr.append(tpr[-1] + labels.count(1) / positives)
        thresholds.append(score)
    return [fpr, tpr, thresholds]


# %% Epsilons in the denominators
def precision(y_true, y_pred):
    return y_true @ y_pred / (y_pred.sum() + 1e-7)


def recall(y_true, y_pred):
    return y_true @ y_pred / (y_true.sum() + 1e-7)


def f1_score(y_true, y_pred):
    p, r = precision(y_true, y_pred), recall(y_true, y_pred)
    return 2 * p * r / (p + r + 1e-7)


# %% Zero division caught afterwards
def precision(y_true, y_pred):
    try:
        return int(y_true @ y_pred) / int(y_pred.sum())
    except ZeroDivisionError:
        return 0


def recall(y_true, y_pred):
    return np.nan_to_num(np.sum(y_true * y_pred) / np.sum(y_true))


def f1_score(y_true, y_pred):
    return 2 * np.sum(y_true & y_pred) / max(y_true.sum() + y_pred.sum(), 1)


# %% bincount and cumulative sums
def confusion_matrix(y_true, y_pred):
    return np.bincount(2 * y_true + y_pred, minlength=4).reshape(2, 2)


def roc_curve(y_true, scores):
    order = np.argsort(-scores)
    last = np.r_[np.flatnonzero(np.diff(scores[order])), len(scores) - 1]
    fp, tp = np.cumsum(1 - y_true[order])[last], np.cumsum(y_true[order])[last]
    return np.r_[0, fp / fp[-1]], np.r_[0, tp / tp[-1]], np.r_[np.inf, scores[order][last]]


# %% Only the corners of the curve
every_point = roc_curve


def roc_curve(y_true, scores):
    fpr, tpr, thresholds = every_point(y_true, scores)
    dx, dy = np.diff(fpr), np.diff(tpr)
    keep = np.r_[True, np.abs(dx[:-1] * dy[1:] - dx[1:] * dy[:-1]) > 1e-12, True]
    return fpr[keep], tpr[keep], thresholds[keep]


# %% One point for each sample, both ends repeated, in one array
def roc_curve(y_true, scores):
    thresholds = np.r_[np.inf, scores.max() + 1, np.sort(scores)[::-1], -np.inf]
    called = scores >= thresholds[:, None]
    return np.array([called[:, y_true == 0].mean(axis=1), called[:, y_true == 1].mean(axis=1), thresholds])


# %% Thresholds halfway between the scores
def midpoints(scores):
    levels = np.unique(scores)[::-1]
    return np.r_[levels[0] + 1, (levels[1:] + levels[:-1]) / 2, levels[-1] - 1]


def roc_curve(y_true, scores):
    counts = np.array([confusion_matrix(y_true, scores > t) for t in midpoints(scores)])
    rates = counts[:, :, 1] / counts.sum(axis=2)
    return rates[:, 0], rates[:, 1], midpoints(scores)


def best_threshold(y_true, scores, cost_fp, cost_fn):
    prices = np.array([[0, cost_fp], [cost_fn, 0]])
    return min(midpoints(scores), key=lambda t: np.sum(prices * confusion_matrix(y_true, scores >= t)))


# %% A curve drawn with a strict comparison
def roc_curve(y_true, scores):
    thresholds = [*sorted(set(scores), reverse=True), -np.inf]
    fpr, tpr = ([np.mean(scores[y_true == label] > t) for t in thresholds] for label in (0, 1))
    return fpr, tpr, thresholds


# %% No threshold for the origin
def roc_curve(y_true, scores):
    thresholds = np.unique(scores)[::-1]
    fpr, tpr = ([0.0] + [np.mean(scores[y_true == label] >= t) for t in thresholds] for label in (0, 1))
    return fpr, tpr, thresholds


# %% The area from all pairs
def roc_auc(y_true, scores):
    gaps = scores[y_true == 1][:, None] - scores[y_true == 0]
    return np.mean((gaps > 0) + 0.5 * (gaps == 0))


# %% The area from average ranks
def roc_auc(y_true, scores):
    _, level, counts = np.unique(scores, return_inverse=True, return_counts=True)
    ranks = (np.cumsum(counts) - (counts - 1) / 2)[level]
    positives, negatives = y_true.sum(), (1 - y_true).sum()
    return (ranks[y_true == 1].sum() - positives * (positives + 1) / 2) / (positives * negatives)


# %% The threshold read from the curve
def best_threshold(y_true, scores, cost_fp, cost_fn):
    fpr, tpr, thresholds = roc_curve(y_true, scores)
    costs = cost_fp * fpr * np.sum(y_true == 0) + cost_fn * (1 - tpr) * np.sum(y_true == 1)
    return thresholds[[np.argmin(costs)]]


# %% Thresholds just above each score
def best_threshold(y_true, scores, cost_fp, cost_fn):
    best, lowest = -np.inf, cost_fp * np.sum(y_true == 0)
    for t in np.nextafter(scores, np.inf):
        cost = np.where(y_true == 1, cost_fn * (scores < t), cost_fp * (scores >= t)).sum()
        if cost <= lowest:
            best, lowest = t, cost
    return best


# %% pandas
import pandas as pd


def confusion_matrix(y_true, y_pred):
    return pd.crosstab(y_true, y_pred).reindex(index=[0, 1], columns=[0, 1], fill_value=0)


def accuracy(y_true, y_pred):
    return pd.Series(y_true).eq(y_pred).mean()


def precision(y_true, y_pred):
    return pd.Series(y_true).groupby(y_pred).mean().get(1, 0.0)


def recall(y_true, y_pred):
    return pd.Series(y_pred).groupby(y_true).mean().get(1, 0.0)


def roc_curve(y_true, scores):
    counts = pd.DataFrame({"fp": 1 - y_true, "tp": y_true}).groupby(scores).sum()
    counts.loc[np.inf] = 0
    rates = counts.sort_index(ascending=False).cumsum() / counts.sum()
    return rates["fp"], rates["tp"], rates.index.to_series()


# %% np.matrix and columns
def confusion_matrix(y_true, y_pred):
    return np.asmatrix([1 - y_true, y_true]) * np.asmatrix([1 - y_pred, y_pred]).T


def accuracy(y_true, y_pred):
    return confusion_matrix(y_true, y_pred).trace() / len(y_true)


def precision(y_true, y_pred):
    return (np.asmatrix(y_true) * np.asmatrix(y_pred).T)[0, 0] / max(y_pred.sum(), 1)


def recall(y_true, y_pred):
    return precision(y_pred, y_true)


def roc_curve(y_true, scores):
    thresholds = np.append(np.inf, -np.unique(-scores)).reshape(-1, 1)
    fpr, tpr = ((scores[y_true == label] >= thresholds).mean(axis=1, keepdims=True) for label in (0, 1))
    return fpr, tpr, thresholds


def roc_auc(y_true, scores):
    fpr, tpr, _ = roc_curve(y_true, scores)
    return np.diff(fpr, axis=0).T @ (tpr[1:] + tpr[:-1]) / 2


# %% float32 throughout
def confusion_matrix(y_true, y_pred):
    counts = np.zeros((2, 2), dtype=np.float32)
    np.add.at(counts, (y_true, y_pred), 1)
    return counts


def roc_curve(y_true, scores):
    scores = scores.astype(np.float32)
    thresholds = np.append(np.float32("inf"), np.unique(scores)[::-1])
    called = (scores >= thresholds[:, None]).astype(np.float32)
    return called[:, y_true == 0].mean(axis=1), called[:, y_true == 1].mean(axis=1), thresholds
