"""Measures of a binary classifier, from scratch.

y_true, y_pred and scores have shape (n,). Labels are 0 and 1, and 1 is the positive class.
No function changes its arguments.
"""

import numpy as np


def confusion_matrix(y_true: np.ndarray, y_pred: np.ndarray) -> np.ndarray:
    """Return the counts [[TN, FP], [FN, TP]]: the row is the truth and the column is the prediction."""
    raise NotImplementedError


def accuracy(y_true: np.ndarray, y_pred: np.ndarray) -> float:
    """Return the fraction of all samples that are predicted rightly."""
    raise NotImplementedError


def precision(y_true: np.ndarray, y_pred: np.ndarray) -> float:
    """Return the fraction of predicted positives that are positive, or 0.0 if there are none."""
    raise NotImplementedError


def recall(y_true: np.ndarray, y_pred: np.ndarray) -> float:
    """Return the fraction of positives that are predicted positive, or 0.0 if there are none."""
    raise NotImplementedError


def f1_score(y_true: np.ndarray, y_pred: np.ndarray) -> float:
    """Return the harmonic mean of precision and recall, or 0.0 if both are zero."""
    raise NotImplementedError


def roc_curve(y_true: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return (fpr, tpr, thresholds), from (0, 0) to (1, 1). Both classes occur in y_true.

    Point i has the rates reached by calling a sample positive when its score is at least thresholds[i].
    """
    raise NotImplementedError


def roc_auc(y_true: np.ndarray, scores: np.ndarray) -> float:
    """Return the area under the ROC curve. Both classes occur in y_true."""
    raise NotImplementedError


def best_threshold(y_true: np.ndarray, scores: np.ndarray, cost_fp: float, cost_fn: float) -> float:
    """Return a t that minimises cost_fp * FP + cost_fn * FN, when scores >= t is called positive."""
    raise NotImplementedError
