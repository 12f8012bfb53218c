"""Measures of a binary classifier, from scratch.

y_true, y_pred and scores have shape (n,). Labels are 0 and 1, and 1 is the positive class.
No function changes its arguments.
"""

import numpy as np


def confusion_matrix(y_true: np.ndarray, y_pred: np.ndarray) -> np.ndarray:
    """Return the counts [[TN, FP], [FN, TP]]: the row is the truth and the column is the prediction."""
    y_true, y_pred = np.asarray(y_true), np.asarray(y_pred)
    return np.array([[np.sum((y_true == row) & (y_pred == column)) for column in (0, 1)] for row in (0, 1)])


def accuracy(y_true: np.ndarray, y_pred: np.ndarray) -> float:
    """Return the fraction of all samples that are predicted rightly."""
    (tn, fp), (fn, tp) = confusion_matrix(y_true, y_pred)
    return _fraction(tn + tp, tn + fp + fn + tp)


def precision(y_true: np.ndarray, y_pred: np.ndarray) -> float:
    """Return the fraction of predicted positives that are positive, or 0.0 if there are none."""
    (_, fp), (_, tp) = confusion_matrix(y_true, y_pred)
    return _fraction(tp, tp + fp)


def recall(y_true: np.ndarray, y_pred: np.ndarray) -> float:
    """Return the fraction of positives that are predicted positive, or 0.0 if there are none."""
    _, (fn, tp) = confusion_matrix(y_true, y_pred)
    return _fraction(tp, tp + fn)


def f1_score(y_true: np.ndarray, y_pred: np.ndarray) -> float:
    """Return the harmonic mean of precision and recall, or 0.0 if both are zero."""
    p, r = precision(y_true, y_pred), recall(y_true, y_pred)
    return _fraction(2 * p * r, p + r)


def roc_curve(y_true: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return (fpr, tpr, thresholds), from (0, 0) to (1, 1). Both classes occur in y_true.

    Point i has the rates reached by calling a sample positive when its score is at least thresholds[i].
    """
    thresholds = _thresholds(scores)
    negatives, positives = _by_class(y_true, scores)
    fpr = 1 - _count_below(negatives, thresholds) / len(negatives)
    tpr = 1 - _count_below(positives, thresholds) / len(positives)
    return fpr, tpr, thresholds


def roc_auc(y_true: np.ndarray, scores: np.ndarray) -> float:
    """Return the area under the ROC curve. Both classes occur in y_true."""
    fpr, tpr, _ = roc_curve(y_true, scores)
    # A tie between the classes makes a sloping segment, so its trapezoid counts the tie as half.
    return float(np.trapezoid(tpr, fpr))


def best_threshold(y_true: np.ndarray, scores: np.ndarray, cost_fp: float, cost_fn: float) -> float:
    """Return a t that minimises cost_fp * FP + cost_fn * FN, when scores >= t is called positive."""
    thresholds = _thresholds(scores)
    negatives, positives = _by_class(y_true, scores)
    fp = len(negatives) - _count_below(negatives, thresholds)
    fn = _count_below(positives, thresholds)
    return float(thresholds[np.argmin(cost_fp * fp + cost_fn * fn)])


def _fraction(part: float, whole: float) -> float:
    return float(part / whole) if whole else 0.0


def _by_class(y_true: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    y_true, scores = np.asarray(y_true), np.asarray(scores)
    return scores[y_true == 0], scores[y_true == 1]


def _thresholds(scores: np.ndarray) -> np.ndarray:
    # Predictions change only at a score. Infinity comes first, and calls no sample positive.
    return np.append(np.inf, np.unique(scores)[::-1])


def _count_below(values: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    return np.searchsorted(np.sort(values), thresholds)
