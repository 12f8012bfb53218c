title: A classifier of your own
submission: classifier.py
forbid: [sklearn, scipy, statsmodels, torch, tensorflow, keras, jax]
# Every start stops at a slightly different distance from the optimum.
tolerance: {rtol: 1e-3, atol: 1e-3}
limits: {cpu_seconds: 2}

questions:
  fit:
    title: Training
    points: 65
    names: [LogisticRegression.fit]
    changing_inputs: fail
    public:
      - test_public.py::test_fit_*
      - {select: "test_public.py::test_fit_with_large_scores", kind: stability}
    checks:
      - {select: "test_fit.py::test_optimum", weight: 20}
      - {select: "test_fit.py::test_pace", weight: 8}
      - {select: "test_fit.py::test_one_loss_for_each_step", weight: 4}
      - {select: "test_fit.py::test_recorded_loss", weight: 6}
      - {select: "test_fit.py::test_loss_falls", weight: 6}
      - {select: "test_fit.py::test_second_fit", weight: 6}
      - {select: "test_fit.py::test_two_instances", weight: 6}
      - {select: "test_fit.py::test_integers", kind: edge, weight: 2}
      - {select: "test_fit.py::test_defaults", kind: edge, weight: 2}
      - {select: "test_fit.py::test_extremes", kind: stability, weight: 5}

  predict_proba:
    title: Probabilities
    points: 15
    names: [LogisticRegression.predict_proba]
    changing_inputs: fail
    public: test_public.py::test_probabilities
    checks:
      - {select: "test_prediction.py::test_probabilities", weight: 4}
      - {select: "test_prediction.py::test_one_probability", kind: edge}

  predict:
    title: Predictions
    points: 20
    names: [LogisticRegression.predict]
    changing_inputs: fail
    public: test_public.py::test_classes
    checks:
      - {select: "test_prediction.py::test_classes", weight: 6}
      - {select: "test_prediction.py::test_held_out", weight: 3}
      - {select: "test_prediction.py::test_one_class", kind: edge}
