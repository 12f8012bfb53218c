title: Logistic regression from scratch
submission: logreg.py
forbid: [sklearn, scipy, statsmodels, torch, tensorflow, keras, jax]
# Wide enough for float32, and for an epsilon of 1e-7 inside a logarithm, at logits up to 8.
tolerance: {rtol: 1e-4, atol: 1e-6}
limits: {cpu_seconds: 1}

questions:
  sigmoid:
    title: The sigmoid
    points: 15
    changing_inputs: fail
    public:
      - test_public.py::test_sigmoid
      - {select: "test_public.py::test_sigmoid_of_*", kind: edge}
      - {select: "test_public.py::test_sigmoid_at_extremes", kind: stability}
    checks:
      - {select: "test_sigmoid.py::test_values", weight: 7}
      - {select: "test_sigmoid.py::test_numbers", kind: edge, weight: 2}
      - {select: "test_sigmoid.py::test_integers", kind: edge, weight: 2}
      - {select: "test_sigmoid.py::test_shape", kind: edge, weight: 2}
      - {select: "test_sigmoid.py::test_extremes", kind: stability, weight: 2}

  sigmoid_derivative:
    title: The sigmoid's slope
    points: 10
    changing_inputs: fail
    public: test_public.py::test_derivative
    checks:
      - {select: "test_derivative.py::test_values", weight: 4}
      - {select: "test_derivative.py::test_other_forms", kind: edge}

  predict_proba:
    title: Probabilities
    points: 10
    changing_inputs: fail
    public: test_public.py::test_probabilities
    checks:
      - {select: "test_prediction.py::test_probabilities", weight: 4}
      - {select: "test_prediction.py::test_one_probability", kind: edge}

  predict:
    title: Labels
    points: 10
    changing_inputs: fail
    public: test_public.py::test_labels*
    checks:
      - test_prediction.py::test_default_threshold
      - test_prediction.py::test_other_thresholds

  compute_loss:
    title: The loss
    points: 20
    changing_inputs: fail
    public:
      - test_public.py::test_loss
      - {select: "test_public.py::test_loss_at_extremes", kind: stability}
    checks:
      - {select: "test_loss.py::test_values", weight: 14}
      - {select: "test_loss.py::test_one_sample", kind: edge, weight: 3}
      - {select: "test_loss.py::test_confident*", kind: stability}

  compute_gradient:
    title: The gradient
    points: 20
    changing_inputs: fail
    # An entry can be near zero while its terms are not, and float32 rounds the terms.
    tolerance: {atol: 1e-5}
    public: test_public.py::test_gradient
    checks:
      - {select: "test_gradient.py::test_values", weight: 4}
      - {select: "test_gradient.py::test_one_sample", kind: edge}

  gradient_descent_logistic:
    title: Gradient descent
    points: 15
    changing_inputs: fail
    tolerance: {atol: 1e-5}
    public:
      - test_public.py::test_training
      - {select: "test_public.py::test_training_*", kind: edge}
    checks:
      - {select: "test_training.py::test_weights", weight: 7}
      - {select: "test_training.py::test_losses", weight: 4}
      - {select: "test_training.py::test_no_early_stop", kind: edge, weight: 2}
      - {select: "test_training.py::test_no_steps", kind: edge}
      - {select: "test_training.py::test_defaults", kind: edge}
