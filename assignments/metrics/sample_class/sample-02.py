"""No numpy at all."""


def confusion_matrix(y_true, y_pred):
    pairs = list(zip(y_true, y_pred))
    return [[pairs.count((0, 0)), pairs.count((0, 1))], [pairs.count((1, 0)), pairs.count((1, 1))]]


def divide(a, b):
    return a / b if b else 0.0


def accuracy(y_true, y_pred):
    return divide(sum(a == b for a, b in zip(y_true, y_pred)), len(y_true))


def precision(y_true, y_pred):
    return divide(confusion_matrix(y_true, y_pred)[1][1], sum(y_pred))


def recall(y_true, y_pred):
    return divide(confusion_matrix(y_true, y_pred)[1][1], sum(y_true))


def f1_score(y_true, y_pred):
    return divide(2 * confusion_matrix(y_true, y_pred)[1][1], sum(y_true) + sum(y_pred))


def roc_curve(y_true, scores):
    thresholds = [max(scores) + 1] + sorted(set(scores), reverse=True)
    xs, ys = [], []
    for t in thresholds:
        table = confusion_matrix(y_true, [int(s >= t) for s in scores])
        xs.append(table[0][1] / sum(table[0]))
        ys.append(table[1][1] / sum(table[1]))
    return xs, ys, thresholds


def roc_auc(y_true, scores):
    wins = []
    for label, s in zip(y_true, scores):
        for other_label, other in zip(y_true, scores):
            if label == 1 and other_label == 0:
                wins.append(1 if s > other else 0.5 if s == other else 0)
    return sum(wins) / len(wins)


def best_threshold(y_true, scores, cost_fp, cost_fn):
    def cost(t):
        table = confusion_matrix(y_true, [int(s >= t) for s in scores])
        return table[0][1] * cost_fp + table[1][0] * cost_fn

    return min(list(scores) + [float("inf")], key=cost)
