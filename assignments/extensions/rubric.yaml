title: Beyond two classes and the plain loss
submission: extensions.py
forbid: [sklearn, scipy, statsmodels, torch, tensorflow, keras, jax]
# Wide enough for float32, and for an epsilon of 1e-7 inside a logarithm.
tolerance: {rtol: 1e-4, atol: 1e-5}
limits: {cpu_seconds: 2}
tracks: [core, advanced]
default_track: advanced

questions:
  log_likelihood:
    title: The log-likelihood
    points: {advanced: 7}
    changing_inputs: fail
    public: test_public.py::test_log_likelihood
    checks:
      - {select: "test_likelihood.py::test_log_likelihood", weight: 4}
      - {select: "test_likelihood.py::test_one_class", kind: edge}

  likelihood_from_loss:
    title: From the loss to the likelihood
    points: {advanced: 3}
    tolerance: {atol: 0}
    public: test_public.py::test_likelihood_from_loss
    checks: test_likelihood.py::test_from_loss

  l2_loss:
    title: The L2 loss
    points: {core: 25, advanced: 8}
    changing_inputs: fail
    public: test_public.py::test_l2_loss
    checks:
      - {select: "test_penalties.py::test_l2_loss", weight: 4}
      - {select: "test_penalties.py::test_l2_loss_limits", kind: edge}

  l2_gradient:
    title: The L2 gradient
    points: {core: 30, advanced: 10}
    changing_inputs: fail
    public: test_public.py::test_l2_gradient
    checks:
      - {select: "test_penalties.py::test_l2_gradient", weight: 2}
      - {select: "test_penalties.py::test_l2_slopes", weight: 2}
      - {select: "test_penalties.py::test_l2_gradient_limits", kind: edge}

  l1_loss:
    title: The L1 loss
    points: {advanced: 6}
    changing_inputs: fail
    public: test_public.py::test_l1_loss
    checks:
      - {select: "test_penalties.py::test_l1_loss", weight: 4}
      - {select: "test_penalties.py::test_l1_loss_limits", kind: edge}

  l1_step:
    title: The proximal step
    points: {advanced: 10}
    changing_inputs: fail
    public: test_public.py::test_l1_step
    checks:
      - {select: "test_penalties.py::test_l1_step", weight: 3}
      - {select: "test_penalties.py::test_exact_zeros", kind: edge}
      - {select: "test_penalties.py::test_l1_step_limits", kind: edge}

  softmax:
    title: Softmax
    points: {advanced: 8}
    changing_inputs: fail
    public:
      - test_public.py::test_softmax
      - {select: "test_public.py::test_softmax_at_extremes", kind: stability}
    checks:
      - {select: "test_softmax.py::test_values", weight: 5}
      - {select: "test_softmax.py::test_other_forms", kind: edge, weight: 1.5}
      - {select: "test_softmax.py::test_extremes", kind: stability, weight: 1.5}

  softmax_loss:
    title: The softmax loss
    points: {advanced: 8}
    changing_inputs: fail
    public: test_public.py::test_softmax_loss
    checks:
      - {select: "test_softmax.py::test_loss", weight: 3}
      - {select: "test_softmax.py::test_loss_with_absent_classes", kind: edge}

  softmax_gradient:
    title: The softmax gradient
    points: {advanced: 8}
    changing_inputs: fail
    public: test_public.py::test_softmax_gradient
    checks:
      - {select: "test_softmax.py::test_gradient", weight: 3}
      - {select: "test_softmax.py::test_gradient_with_absent_classes", kind: edge}

  train_softmax:
    title: Training the softmax model
    points: {advanced: 7}
    changing_inputs: fail
    public: test_public.py::test_train_softmax
    checks:
      - {select: "test_softmax.py::test_training", weight: 6}
      - {select: "test_softmax.py::test_short_training", kind: edge}

  train_one_vs_rest:
    title: Training one against the rest
    points: {core: 30, advanced: 10}
    changing_inputs: fail
    # Any optimiser may be used, and each stops a little short of the minimum.
    tolerance: {rtol: 2e-3, atol: 2e-3}
    public: test_public.py::test_train_one_vs_rest
    checks:
      - {select: "test_one_vs_rest.py::test_minimum", weight: 4}
      - {select: "test_one_vs_rest.py::test_two_classes", kind: edge}

  predict_one_vs_rest:
    title: Choosing a class
    points: {core: 15, advanced: 5}
    changing_inputs: fail
    public: test_public.py::test_predict_one_vs_rest
    checks:
      - {select: "test_one_vs_rest.py::test_prediction", weight: 4}
      - {select: "test_one_vs_rest.py::test_one_sample", kind: edge}

  ordinal_proba:
    title: Ordered classes
    points: {advanced: 10}
    changing_inputs: fail
    public: test_public.py::test_ordinal_proba
    checks:
      - {select: "test_ordinal.py::test_probabilities", weight: 4}
      - {select: "test_ordinal.py::test_smallest", kind: edge}

  equivalent_c:
    title: From lambda to scikit-learn's C
    points: 4
    extra_credit: true
    public: test_public.py::test_equivalent_c
    checks: test_penalties.py::test_equivalent_c
