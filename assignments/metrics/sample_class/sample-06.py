import numpy as np
import matplotlib.pyplot as plt

labels, outputs = np.loadtxt("predictions.csv", delimiter=",", unpack=True)


def confusion_matrix(y_true, y_pred):
    tp = np.sum((y_true == 1) & (y_pred == 1))
    tn = np.sum((y_true == 0) & (y_pred == 0))
    fp = np.sum((y_true == 0) & (y_pred == 1))
    fn = np.sum((y_true == 1) & (y_pred == 0))
    return np.array([[tn, fp], [fn, tp]])


def accuracy(y_true, y_pred):
    return np.mean(y_true == y_pred)


def precision(y_true, y_pred):
    (tn, fp), (fn, tp) = confusion_matrix(y_true, y_pred)
    return tp / (tp + fp) if tp + fp else 0.0


def recall(y_true, y_pred):
    (tn, fp), (fn, tp) = confusion_matrix(y_true, y_pred)
    return tp / (tp + fn) if tp + fn else 0.0


def f1_score(y_true, y_pred):
    p, r = precision(y_true, y_pred), recall(y_true, y_pred)
    return 2 * p * r / (p + r) if p + r else 0.0


def roc_curve(y_true, scores):
    order = np.argsort(scores)[::-1]
    hits = y_true[order]
    tpr = np.concatenate([[0], np.cumsum(hits) / hits.sum()])
    fpr = np.concatenate([[0], np.cumsum(1 - hits) / (1 - hits).sum()])
    return fpr, tpr, np.concatenate([[np.inf], scores[order]])


def roc_auc(y_true, scores):
    fpr, tpr, _ = roc_curve(y_true, scores)
    return np.trapezoid(tpr, fpr)


def best_threshold(y_true, scores, cost_fp, cost_fn):
    candidates = np.append(np.unique(scores), np.inf)
    costs = []
    for t in candidates:
        (tn, fp), (fn, tp) = confusion_matrix(y_true, (scores >= t).astype(int))
        costs.append(cost_fp * fp + cost_fn * fn)
    return candidates[np.argmin(costs)]


fpr, tpr, _ = roc_curve(labels, outputs)
plt.plot(fpr, tpr)
plt.title("AUC %.3f" % roc_auc(labels, outputs))
plt.show()
