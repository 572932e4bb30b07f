"""Writes reference.json: predictions with weights and ties, and scikit-learn's scores for them."""
import json

import numpy
from sklearn import metrics

rng = numpy.random.default_rng(0)
ROWS = 60


def weighted():
    return rng.choice([0, 0.5, 1, 1, 3], ROWS)


def classes(shares, weights, thresholds=None):
    count = len(shares)
    labels = rng.choice(count, ROWS, p=shares)
    odds = numpy.exp(rng.normal(size=(ROWS, count)) + numpy.eye(count)[labels]) * shares
    tenths = numpy.array([rng.multinomial(10 - count, row / row.sum()) + 1 for row in odds])  # so that many tie
    p = tenths / 10
    answers = (p / (thresholds or 1)).argmax(1)
    w = {"sample_weight": weights}
    parts = []
    for c, (precision, recall, f1, _) in enumerate(zip(*metrics.precision_recall_fscore_support(labels, answers, zero_division=0, **w))):
        parts.append({"precision": precision, "recall": recall, "f1": f1, "auc": metrics.roc_auc_score(labels == c, p[:, c], **w),
                      "average_precision": metrics.average_precision_score(labels == c, p[:, c], **w)})
    totals = numpy.bincount(labels, weights)
    scores = dict(parts[totals.argmin()])
    if count > 2:
        scores = dict(zip(["precision", "recall", "f1"], metrics.precision_recall_fscore_support(labels, answers, average="macro", zero_division=0, **w)))
        scores["auc"] = metrics.roc_auc_score(labels, p, multi_class="ovr", **w)
        scores["average_precision"] = metrics.average_precision_score(labels, p, **w)
    scores |= {"error": metrics.zero_one_loss(labels, answers, **w), "log_loss": metrics.log_loss(labels, p, **w)}
    baselines = {"error": metrics.zero_one_loss(labels, numpy.full(ROWS, totals.argmax()), **w),
                 "log_loss": metrics.log_loss(labels, numpy.tile(totals / totals.sum(), (ROWS, 1)), **w)}
    return {"outputs": count, "classes": list("abcd"[:count]), "labels": labels, "weights": weights, "predicted": p.ravel(),
            "thresholds": thresholds, "scores": scores, "baselines": baselines, "parts": parts}


def targets(count, weights):
    y = rng.integers(0, 9, (ROWS, count)) * [1, 100][:count] + 1e6
    p = y + rng.integers(-3, 4, (ROWS, count))
    w = {"sample_weight": weights}

    def score(y, p):
        return {"rmse": metrics.mean_squared_error(y, p, **w) ** 0.5, "mae": metrics.mean_absolute_error(y, p, **w), "r2": metrics.r2_score(y, p, **w),
                "interval_coverage": numpy.average((abs(y - p) <= 2).mean(1), weights=weights), "interval_width": 4}

    median = numpy.quantile(y, 0.5, axis=0, weights=weights, method="inverted_cdf")
    baselines = {"rmse": score(y, numpy.tile(numpy.average(y, 0, weights), (ROWS, 1)))["rmse"], "mae": score(y, numpy.tile(median, (ROWS, 1)))["mae"]}
    return {"outputs": count, "targets": y.ravel(), "weights": weights, "predicted": p.ravel(), "low": p.ravel() - 2, "high": p.ravel() + 2,
            "scores": score(y, p), "baselines": baselines, "parts": [score(y[:, [j]], p[:, [j]]) for j in range(count) if count > 1]}


cases = {
    "two classes": classes([0.75, 0.25], numpy.ones(ROWS)),
    "the first is rarer": classes([0.2, 0.8], weighted()),
    "a threshold": classes([0.8, 0.2], weighted(), [0.75, 0.25]),
    "one is never predicted": classes([0.4, 0.3, 0.2, 0.1], weighted(), [0.01, 0.011, 0.012, 0.967]),
    "three classes": classes([0.5, 0.3, 0.2], weighted()),
    "one target": targets(1, weighted()),
    "two targets": targets(2, weighted()),
}
with open("reference.json", "w") as file:
    file.write("{\n" + ",\n".join(json.dumps({name: case}, default=numpy.ndarray.tolist)[1:-1] for name, case in cases.items()) + "\n}\n")
