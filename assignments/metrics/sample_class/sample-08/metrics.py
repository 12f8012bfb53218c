import numpy as np

from counts import *


def roc_curve(y_true, scores):
    thresholds = np.linspace(1, 0, 101)
    fpr = np.array([np.mean(scores[y_true == 0] >= t) for t in thresholds])
    tpr = np.array([np.mean(scores[y_true == 1] >= t) for t in thresholds])
    return fpr, tpr, thresholds


def roc_auc(y_true, scores):
    fpr, tpr, _ = roc_curve(y_true, scores)
    return np.trapezoid(tpr, fpr)


def best_threshold(y_true, scores, cost_fp, cost_fn):
    candidates = np.unique(scores)
    costs = []
    for t in candidates:
        (tn, fp), (fn, tp) = confusion_matrix(y_true, (scores >= t).astype(int))
        costs.append(cost_fp * fp + cost_fn * fn)
    return candidates[np.argmin(costs)]
