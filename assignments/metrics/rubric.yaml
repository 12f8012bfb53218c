title: Measuring a classifier
submission: metrics.py
forbid: [sklearn, scipy, statsmodels, torch, tensorflow, keras, jax]
# Wide enough for float32, and for a small epsilon in a denominator.
tolerance: {rtol: 1e-5, atol: 1e-6}
limits: {cpu_seconds: 1}

questions:
  confusion_matrix:
    title: The confusion matrix
    points: 15
    changing_inputs: fail
    public:
      - test_public.py::test_matrix
      - {select: "test_public.py::test_matrix_*", kind: edge}
    checks:
      - {select: "test_counts.py::test_matrix", weight: 4}
      - {select: "test_counts.py::test_matrix_*", kind: edge}

  accuracy:
    title: Accuracy
    points: 5
    changing_inputs: fail
    public: test_public.py::test_accuracy
    checks:
      - {select: "test_counts.py::test_accuracy", weight: 4}
      - {select: "test_counts.py::test_accuracy_*", kind: edge}

  precision:
    title: Precision
    points: 10
    changing_inputs: fail
    public:
      - test_public.py::test_precision
      - {select: "test_public.py::test_precision_*", kind: edge}
    checks:
      - {select: "test_counts.py::test_precision", weight: 4}
      - {select: "test_counts.py::test_precision_*", kind: edge}

  recall:
    title: Recall
    points: 10
    changing_inputs: fail
    public:
      - test_public.py::test_recall
      - {select: "test_public.py::test_recall_*", kind: edge}
    checks:
      - {select: "test_counts.py::test_recall", weight: 4}
      - {select: "test_counts.py::test_recall_*", kind: edge}

  f1_score:
    title: The F1 score
    points: 10
    changing_inputs: fail
    public:
      - test_public.py::test_f1
      - {select: "test_public.py::test_f1_*", kind: edge}
    checks:
      - {select: "test_counts.py::test_f1", weight: 4}
      - {select: "test_counts.py::test_f1_*", kind: edge}

  roc_curve:
    title: The ROC curve
    points: 20
    changing_inputs: fail
    public:
      - test_public.py::test_curve
      - {select: "test_public.py::test_curve_*", kind: edge}
    checks:
      - {select: "test_curve.py::test_distinct_scores", weight: 4}
      - {select: "test_curve.py::test_tied_scores", weight: 3}
      - {select: "test_curve.py::test_thresholds", kind: edge}
      - {select: "test_curve.py::test_close_scores", kind: edge}
      - {select: "test_curve.py::test_any_real_scores", kind: edge}

  roc_auc:
    title: The area under the curve
    points: 15
    changing_inputs: fail
    public: test_public.py::test_area*
    checks:
      - {select: "test_area.py::test_distinct_scores", weight: 7}
      - {select: "test_area.py::test_tied_scores", weight: 5}
      - {select: "test_area.py::test_close_scores", kind: edge, weight: 2}
      - {select: "test_area.py::test_any_real_scores", kind: edge}

  best_threshold:
    title: The cheapest threshold
    points: 15
    changing_inputs: fail
    public:
      - test_public.py::test_threshold
      - {select: "test_public.py::test_threshold_*", kind: edge}
    checks:
      - {select: "test_threshold.py::test_*", kind: edge}
      - {select: "test_threshold.py::test_costs", kind: ordinary, weight: 8}
      - {select: "test_threshold.py::test_tied_scores", kind: edge, weight: 2}
      - {select: "test_threshold.py::test_nothing_positive", kind: edge, weight: 2}
